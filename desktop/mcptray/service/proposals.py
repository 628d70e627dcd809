"""From a draft to plans that are proven to work. A check that fails leaves nothing stored."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from mcptray.catalog import client_entry, trials
from mcptray.catalog.draft import Draft
from mcptray.catalog.runtimes import require_runtime
from mcptray.clients.editing.plan import Plan
from mcptray.clients.reading import snapshot_of
from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.bridge import bridged_entry, check_remote, secret_places
from mcptray.clients.wrapping.managed import is_managed, managed_entry, stored_keys, with_keys
from mcptray.clients.wrapping.relay import behind_relay, relay_invocation, spelt_out, without_relay
from mcptray.common.bundled.kinds import kinds
from mcptray.common.errors import McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import redact
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.service.bundled import BundledService
from mcptray.service.configs import ConfigService
from mcptray.service.verdicts import VerdictStore
from mcptray.system.host import Host
from mcptray.system.launchers import is_package_launcher

if TYPE_CHECKING:
    from mcptray.doctor.findings import Progress, Report
    from mcptray.service.doctor import DoctorService
    from mcptray.service.locking import Outcome


@dataclass(frozen=True)
class Request:
    draft: Draft
    clients: Sequence[str]
    # As typed, for the draft's fields.
    values: Mapping[str, Any] = field(default_factory=dict)
    project: Path | None = None
    # Replace a different entry of that name.
    force: bool = False
    # Change a bundled server's settings although clients have it.
    confirmed: bool = False
    # Forces Windows' `cmd /c` on or off.
    cmd: bool | None = None
    # Write credentials as they are, even into a project's file.
    allow_secret: bool = False
    # Install it managed, where it can be. So is a copy of a managed entry, and what replaces one.
    manage: bool = False
    # The version at which to lock a managed package, if not the newest.
    version: str = ""
    enabled: bool = True
    # Fields in the clients' own words, which are written as they are.
    own_fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PlannedEntry:
    entry: Entry
    plan: Plan
    # What the entry reaches through our bridge, if the client cannot reach it by itself.
    bridged: Entry | None
    # What will run, with secrets masked.
    shown: str


@dataclass(frozen=True)
class Proposal:
    """What a request would write. Making one runs nothing and stores nothing."""

    request: Request
    values: Mapping[str, Any] = field(repr=False)
    targets: tuple[PlannedEntry, ...]

    @property
    def plans(self) -> list[Plan]:
        return [target.plan for target in self.targets]


@dataclass(frozen=True)
class Ready:
    """Everything that the entries need is in place. Applying the plans is all that is left."""

    plans: tuple[Plan, ...]
    # None if it was not checked.
    tools: int | None
    # At which version it is locked. Why it is not is among the first plan's warnings.
    locked: tuple[str, ...] = ()


class CheckFailedError(McptrayError):
    def __init__(self, report: Report) -> None:
        self.report = report
        self.finding = next(finding for finding in report.findings if finding.severity == "error")
        title = tr(
            "{name} would not work in {client}, so nothing was written.",
            name=report.server,
            client=client_by_id(report.client).title,
        )
        lines = (f"{self.finding.title} [{self.finding.id}]", self.finding.evidence, self.finding.remedy)
        super().__init__(title, "\n".join(filter(None, lines)))


class Manager(Protocol):
    """What installing needs of the managing service."""

    def obstacle(self, installed: Installed) -> McptrayError | None: ...
    async def remember(
        self, plan: Plan, name: str, on_progress: Callable[[Progress], None] | None, *, version: str
    ) -> list[Outcome]: ...


@dataclass(eq=False)
class Proposer:
    """The second half of adding a server. `InstallService` adds the ways to come by a draft."""

    _host: Host
    _configs: ConfigService
    _bundled: BundledService
    # Called only for a check, since the doctor is slow to import.
    _doctor: Callable[[], DoctorService]
    _managing: Manager

    def propose(self, request: Request) -> Proposal:
        draft = request.draft
        if not draft.name.strip():
            raise UsageError(tr("Give the server a name."))
        files = dict.fromkeys(self._configs.file_with(draft.name, it, request.project) for it in request.clients)
        if draft.kind:
            saved = {item.key: item.default for item in draft.fields}
            values = self._bundled.checked(draft.name, draft.kind, {**saved, **request.values})
            if not request.confirmed:
                self._bundled.require_unshared(draft.name, values)
        else:
            values = client_entry.checked_values(draft, request.values)
        if not files:
            raise UsageError(tr("Choose at least one client."))
        return Proposal(request, values, tuple(self._target(request, values, file) for file in files))

    async def get_ready(
        self, proposal: Proposal, *, check: bool = True, on_progress: Callable[[Progress], None] | None = None
    ) -> Ready:
        """Checks that it lists tools, then stores the settings, secrets or bundle that its entries need."""
        import asyncio

        draft = proposal.request.draft
        with contextlib.ExitStack() as undo:
            staging = asyncio.ensure_future(asyncio.to_thread(self._stage, proposal, undo, check))
            try:
                proposal = await asyncio.shield(staging)
            except asyncio.CancelledError:
                await asyncio.wait([staging])  # A thread cannot be stopped, and what it stores has to be undone.
                raise
            checked = await self._check(proposal, on_progress) if check else Ready(tuple(proposal.plans), None)
            undo.pop_all()
        locks: list[Outcome] = []
        for target in proposal.targets if check else ():
            version = proposal.request.version
            locks += await self._managing.remember(target.plan, target.entry.name, on_progress, version=version)
        notices = await asyncio.to_thread(self._save_settings if draft.kind else self._save_headers, proposal)
        locked = tuple(dict.fromkeys(it.message for it in locks if it.version))
        return _with_notices(
            replace(checked, locked=locked), [*(it.message for it in locks if not it.version), *notices]
        )

    def _target(self, request: Request, values: Mapping[str, Any], file: ConfigFile) -> PlannedEntry:
        host, draft = self._host, request.draft
        copied = relay_invocation(draft.entry) if is_managed(draft.entry) else None
        secrets = [*draft.secrets(values), *(stored_keys(host, draft.entry).values() if copied else ())]
        if copied:
            draft = replace(draft, entry=without_relay(draft.entry))
        entry, notes = client_entry.fitted(host, draft, values, file, request.cmd)
        entry = replace(entry, enabled=request.enabled, extra={**entry.extra, **request.own_fields})
        shown, bridged = client_entry.shown(host, entry, secrets), None
        if client_entry.needs_bridge(draft, file):
            bridged, entry = entry, bridged_entry(host, entry, store=False)
        elif entry.is_remote and not client_by_id(file.client).variables.find(entry.url):
            check_remote(entry)
        if copied and copied.mends:
            entry = behind_relay(host, file.client, entry, copied.mends)
        old = next((it.entry for it in self._configs.read(file).servers if it.entry.name == entry.name), None)
        written, overwrite = entry, request.force
        if (request.manage or copied or (old and is_managed(old))) and not (draft.kind or bridged or entry.is_remote):
            if obstacle := self._managing.obstacle(Installed(file, entry)):
                notes = [*notes, obstacle.title]
            else:
                written = managed_entry(host, file.client, spelt_out(host, Installed(file, entry)))
                overwrite |= old == entry
        plan = self._configs.plan.put(
            file, written, overwrite=overwrite, secrets=secrets, allow_secret=request.allow_secret
        )
        return PlannedEntry(with_keys(host, entry), plan.with_warnings(notes), bridged, shown)

    def _stage(self, proposal: Proposal, undo: contextlib.ExitStack, check: bool) -> Proposal:
        """Puts in place what the entries need in order to start."""
        host, draft = self._host, proposal.request.draft
        if check and not draft.kind:
            require_runtime(host, draft.filled(proposal.values))
        if draft.bundle:
            from mcptray.catalog.archives import unpack

            if unpack(draft.bundle):
                undo.callback(shutil.rmtree, draft.bundle.folder, ignore_errors=True)
            # Only now can its program be looked at, to see what it needs on PATH.
            proposal = self.propose(proposal.request)
        return proposal

    async def _check(self, proposal: Proposal, on_progress: Callable[[Progress], None] | None) -> Ready:
        import asyncio

        if proposal.request.draft.kind:
            return await self._check_bundled(proposal, on_progress)
        plans = []
        # One after another, since two first downloads of one package spoil each other.
        for target in proposal.targets:
            file, entry = target.plan.file, target.bridged or target.entry
            report = await self._passed(proposal, Installed(file, entry), on_progress, bool(target.bridged))
            warnings = (f"{it.title}\n{it.remedy}".strip() for it in report.findings if it.severity == "warning")
            plans.append(target.plan.with_warnings(warnings))
            await asyncio.to_thread(self._remember_verdict, target, report)
        return Ready(tuple(plans), len(report.tools))

    def _remember_verdict(self, target: PlannedEntry, report: Report) -> None:
        for installed in snapshot_of(target.plan.file, target.plan.after).installed():
            if installed.entry.name == target.entry.name:
                VerdictStore(self._host).remember_trial(report, installed)

    async def _check_bundled(self, proposal: Proposal, on_progress: Callable[[Progress], None] | None) -> Ready:
        """The relay would serve the saved settings, so the server is started directly with the new ones."""
        name, kind = proposal.request.draft.name, kinds()[proposal.request.draft.kind]
        notices: list[str] = []
        if kind.has_test:
            # First, since the server knows what is wrong with its settings, which the doctor could only guess.
            tested = await trials.test_settings(self._host, kind, proposal.values)
            if not tested.ok and not kind.reconnects:
                raise McptrayError(tested.message, tr("Nothing was saved."))
            notices = [*([] if tested.ok else [tested.message]), *tested.warnings]
        file = self._configs.file(proposal.targets[0].plan.file.client)
        trial = Installed(file, trials.trial_entry(name, kind, proposal.values))
        report = await self._passed(proposal, trial, on_progress)
        return _with_notices(Ready(tuple(proposal.plans), len(report.tools)), notices)

    async def _passed(
        self,
        proposal: Proposal,
        installed: Installed,
        on_progress: Callable[[Progress], None] | None,
        is_bridged: bool = False,
    ) -> Report:
        # The doctor knows a secret by its variable's name, and only the draft knows the others.
        secrets = proposal.request.draft.secrets(proposal.values)

        def tell(progress: Progress) -> None:
            if on_progress:
                on_progress(replace(progress, stderr=redact(progress.stderr, secrets)))

        report = await self._doctor().check(installed, bridged=is_bridged, on_progress=tell)
        words = (installed.entry.command, *installed.entry.args)
        if is_package_launcher(words) and any(finding.id == "slow-start" for finding in report.findings):
            # That start included the download. The client will find the package in the launcher's cache.
            report = await self._doctor().check(installed, on_progress=tell)
        findings = tuple(
            replace(it, title=redact(it.title, secrets), evidence=redact(it.evidence, secrets))
            for it in report.findings
        )
        if (report := replace(report, findings=findings)).verdict == "broken":
            raise CheckFailedError(report)
        return report

    def _save_headers(self, proposal: Proposal) -> list[str]:
        entries = [bridged_entry(self._host, target.bridged) for target in proposal.targets if target.bridged]
        is_in_file = any("file" in secret_places(self._host, entry) for entry in entries)
        return [self._bundled.no_keychain_notice()] if is_in_file else []

    def _save_settings(self, proposal: Proposal) -> list[str]:
        bundled, request, name = self._bundled, proposal.request, proposal.request.draft.name
        affected, before = bundled.affected_clients(name, proposal.values), bundled.get(name)
        server = bundled.save(name, request.draft.kind, proposal.values, confirmed=request.confirmed)
        notices = bundled.secret_notices(server) if server != before or affected else []
        if affected:
            notices.append(
                tr("The new settings of {name} also apply in {clients}.", name=name, clients=", ".join(affected))
            )
        return notices


def _with_notices(ready: Ready, notices: Sequence[str]) -> Ready:
    """What is true for every client is said once."""
    first, *others = ready.plans
    return replace(ready, plans=(first.with_warnings(notices), *others))
