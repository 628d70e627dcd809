"""Managing other people's servers: putting the relay in front, taking it off, and what the user chooses for each."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcptray.clients.editing.plan import Plan
from mcptray.clients.layers import left_alone
from mcptray.clients.reading import snapshot_of
from mcptray.clients.table import client_by_id, is_shared
from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.clients.wrapping.managed import as_meant, is_managed, key_labels, managed_entry
from mcptray.clients.wrapping.relay import behind_relay, relay_invocation, spelt_out, without_relay
from mcptray.common.errors import McptrayError, NotFoundError, UsageError
from mcptray.common.i18n import tr
from mcptray.common.managed.options import Options
from mcptray.model import Installed
from mcptray.service.configs import ConfigService
from mcptray.service.managed_options import OptionStore
from mcptray.service.recording import RecordingService
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.doctor.findings import Progress
    from mcptray.service.doctor import DoctorService
    from mcptray.service.locking import LockService, Outcome
    from mcptray.service.logs import LogService

_LONGEST_IDLE_MINUTES = 365 * 24 * 60


@dataclass
class Prepared:
    """Applying the plans is all that is left. An entry that failed its check has no plan."""

    plans: list[Plan] = field(default_factory=list)
    failures: list[McptrayError] = field(default_factory=list)
    # At which version each npx or uvx server is locked, or why it is not.
    locks: list[Outcome] = field(default_factory=list)


class ManagingService:
    def __init__(
        self,
        host: Host,
        configs: ConfigService,
        recording: RecordingService,
        doctor: Callable[[], DoctorService],
        logs: Callable[[], LogService],
        locking: Callable[[], LockService],
    ) -> None:
        self._host = host
        self._configs = configs
        self._recording = recording
        # Called only for a check, since they are slow to import.
        self._doctor, self._logs, self._locking = doctor, logs, locking
        self._options = OptionStore(host)

    def entries(self, name: str | None, clients: Sequence[str] = (), project: Path | None = None) -> list[Installed]:
        """Those of one server, or with None of all. With `project`, only that project's."""
        listings = self._configs.listings(clients, project)
        found = [it for listing in listings for it in listing.servers if name in (None, it.entry.name)]
        found = [it for it in found if it.file.project or not project]
        if found or name is None:
            return found
        if error := next((listing.error for listing in listings if listing.error and clients), None):
            raise error
        title = tr("No client has a server called {name}.", name=name)
        if clients:
            titles = ", ".join(client_by_id(client).title for client in clients)
            title = tr("{client} has no server called {name}.", client=titles, name=name)
        raise NotFoundError(title, tr("Run `mcptray list` to see the names."))

    def obstacle(self, installed: Installed, *, allow_project: bool = False) -> McptrayError | None:
        """Why an entry is left as it is. None if it is managed, or can be."""
        entry, invocation = installed.entry, relay_invocation(installed.entry)
        if reason := left_alone(installed):
            return McptrayError(reason)
        if invocation and invocation.is_bundled:
            return McptrayError(tr("{name} is a bundled server, which mcptray always manages.", name=entry.name))
        if entry.is_remote or not entry.command or bridge_invocation(without_relay(entry)):
            return McptrayError(
                tr("{name} is not a program on this computer, so it has no process to manage.", name=entry.name)
            )
        if is_shared(installed.file) and not (allow_project or is_managed(entry)):
            return McptrayError(
                tr(
                    "{name} is left direct in {path}: teams share that file, and a managed entry names this "
                    "computer's paths.",
                    name=entry.name,
                    path=installed.file.path,
                ),
                tr("To manage it there anyway, add --allow-project."),
            )
        return None

    def unmanaged(self, entries: Iterable[Installed]) -> list[Installed]:
        """Those that Manage all takes: enabled, still direct, and with no obstacle."""
        return [it for it in entries if it.entry.enabled and not is_managed(it.entry) and not self.obstacle(it)]

    def plan_manage(self, installed: Installed, *, allow_project: bool = False) -> Plan:
        """Starts nothing and stores nothing. `get_ready` also checks the server."""
        if obstacle := self.obstacle(installed, allow_project=allow_project):
            raise obstacle
        file, entry = installed.file, installed.entry
        if not is_managed(entry):
            entry = managed_entry(self._host, file.client, spelt_out(self._host, installed))
        summary = tr("Started managing {name} in {client}", name=entry.name, client=client_by_id(file.client).title)
        plan = self._configs.plan.put(file, entry, overwrite=True, summary=summary)
        shared = tr("The entry now names a program on this computer. Turn managing off before you share this file.")
        return plan.with_warnings([shared] if is_shared(file) and not plan.is_empty else [])

    def plan_unmanage(self, installed: Installed, *, keep_relay: bool = True) -> Plan:
        """Gives back its own command and its present keys. The plan is empty if it is not managed.

        With `keep_relay`, an entry that has mends, or was recorded before, goes on being recorded.
        """
        file, entry, invocation = installed.file, installed.entry, relay_invocation(installed.entry)
        if not (invocation and invocation.is_managed):
            return self._configs.plan.put(file, entry, overwrite=True)
        plain, earlier = as_meant(self._host, entry), self._recording.earlier_entries(installed)
        before = next((it.entry for it in earlier if not is_managed(it.entry)), None)
        if keep_relay and (invocation.mends or (before and relay_invocation(before))):
            plain = behind_relay(self._host, file.client, plain, invocation.mends)
        else:
            plain = self._recording.as_first_written(replace(installed, entry=plain))
        summary = tr("Stopped managing {name} in {client}", name=entry.name, client=client_by_id(file.client).title)
        # A shared file that had the key before gets it back. Any other gets a variable.
        had_keys = before is not None and without_relay(before).texts == without_relay(plain).texts
        plan = self._configs.plan.put(file, plain, overwrite=True, summary=summary, allow_secret=had_keys)
        exposed = tr("The keys of {name} are now in {path} as plain text.", name=entry.name, path=file.path)
        return plan.with_warnings([exposed] if key_labels(entry) and (had_keys or not is_shared(file)) else [])

    async def get_ready(
        self,
        entries: Sequence[Installed],
        options: Mapping[str, Any] | None = None,
        *,
        allow_project: bool = False,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> Prepared:
        """Checks that each entry lists tools, locks it, and has its lists remembered. A disabled one is not started.

        `options` are fields of Options, which are stored for each server that passes.
        """
        import asyncio

        results: dict[int, Plan | McptrayError] = {}
        locks: list[Outcome] = []
        turns = asyncio.Semaphore(os.cpu_count() or 2)

        async def prepare(name: str) -> None:
            # One server's entries in turn, since its processes may need the same port or download.
            async with turns:
                for index, installed in enumerate(entries):
                    if installed.entry.name == name:
                        try:
                            results[index], outcomes = await self._ready_plan(
                                installed, options or {}, allow_project, on_progress
                            )
                            locks.extend(it for it in outcomes if it not in locks)
                        except McptrayError as error:
                            results[index] = error

        await asyncio.gather(*map(prepare, dict.fromkeys(it.entry.name for it in entries)))
        ordered = [results[index] for index in sorted(results)]
        return Prepared(
            [it for it in ordered if isinstance(it, Plan)], [it for it in ordered if not isinstance(it, Plan)], locks
        )

    async def ready_plan(self, installed: Installed, on_progress: Callable[[Progress], None] | None = None) -> Plan:
        """`get_ready` for one entry, which raises its failure."""
        prepared = await self.get_ready([installed], on_progress=on_progress)
        if prepared.failures:
            raise prepared.failures[0]
        return prepared.plans[0].with_warnings(lock.message for lock in prepared.locks if not lock.version)

    def options(self, name: str) -> Options:
        """Raises StoredFileError, which names a damaged file."""
        return self._options.read(name)

    def checked_options(self, **changes: Any) -> dict[str, Any]:
        """The changes as they would be stored. Raises UsageError."""
        if not 0 <= changes.get("idle_minutes", 0) <= _LONGEST_IDLE_MINUTES:
            raise UsageError(tr("The idle time must be a number of minutes up to a year, or 0 for never."))
        if folder := changes.get("watch"):
            changes["watch"] = os.path.abspath(os.path.expanduser(folder))
            if not os.path.isdir(changes["watch"]):
                raise UsageError(tr("There is no folder {path}.", path=changes["watch"]))
        return changes

    def set_options(self, name: str, **changes: Any) -> Options:
        """`changes` are fields of Options. Open sessions follow within a second."""
        changes = self.checked_options(**changes)
        with self._options.changing(name) as options:
            vars(options).update(changes)
        return options

    async def _ready_plan(
        self,
        installed: Installed,
        options: Mapping[str, Any],
        allow_project: bool,
        on_progress: Callable[[Progress], None] | None,
    ) -> tuple[Plan, list[Outcome]]:
        import asyncio

        from mcptray.service.proposals import CheckFailedError
        from mcptray.service.verdicts import VerdictStore

        plan = await asyncio.to_thread(self.plan_manage, installed, allow_project=allow_project)
        await asyncio.to_thread(self.options, installed.entry.name)
        report = None
        if installed.entry.enabled:
            report = await self._doctor().check(installed, on_progress=on_progress)
            faults = [found.id for found in report.findings if found.severity == "error"]
            # Managing is the cure for a server that lists its tools, only too late.
            if faults and not (faults == ["slow-start"] and report.seconds is not None):
                raise CheckFailedError(report)
        if options:
            await asyncio.to_thread(self.set_options, installed.entry.name, **options)
        outcomes = await self.remember(plan, installed.entry.name, on_progress)
        if options.get("lock") is False:
            # After that run, in which npx may have replaced the install that the server's files go back to.
            await self._locking().release(installed.entry.name)
        # A warning may be one that managing cures, so only the next diagnosis can judge that.
        if report and report.verdict == "healthy":
            for managed in _managed_in(plan, installed.entry.name):
                await asyncio.to_thread(VerdictStore(self._host).remember_trial, report, managed)
        return plan, outcomes

    async def lock_as_released(
        self, installed: Installed, on_progress: Callable[[Progress], None] | None = None
    ) -> Plan:
        """Locks it with the dependencies of its release day, which a trial must prove. The plan then manages it."""
        import asyncio

        from mcptray.doctor.findings import notes_to

        name, plan = installed.entry.name, await asyncio.to_thread(self.plan_manage, installed)
        entries, tell = _managed_in(plan, name), notes_to(on_progress, plan.file, name)
        for outcome in await self._locking().lock(name, entries, tell, keys=plan.keys, as_released=True):
            if outcome.failed or not outcome.version:
                raise McptrayError(*outcome.message.split("\n", 1))
        await asyncio.to_thread(self.set_options, name, lock=True)
        await self.remember(plan, name, on_progress)
        return plan

    async def remember(
        self, plan: Plan, name: str, on_progress: Callable[[Progress], None] | None = None, *, version: str = ""
    ) -> list[Outcome]:
        """Locks the managed entry that `plan` leaves in its file, and has its lists remembered. No key stays stored."""
        import asyncio

        from mcptray.doctor.findings import notes_to
        from mcptray.service.remembering import remember

        entries, tell = _managed_in(plan, name), notes_to(on_progress, plan.file, name)
        outcomes = await self._locking().lock(name, entries, tell, keys=plan.keys, version=version)
        for installed in entries:
            if installed.entry.enabled:
                others = await asyncio.to_thread(self._configs.find, name)
                env = await asyncio.to_thread(self.client_environment, installed)
                await remember(self._host, plan, installed, others, env)
        return outcomes

    def client_environment(self, installed: Installed) -> Mapping[str, str]:
        from mcptray.doctor.history.client_views import Views

        from_desktop = self._doctor().started_from_desktop
        views = Views(self._host, [installed], self._logs(), self._configs.history, from_desktop=from_desktop)
        return views.of(installed).env


def _managed_in(plan: Plan, name: str) -> list[Installed]:
    entries = snapshot_of(plan.file, plan.after).installed()
    return [it for it in entries if it.entry.name == name and is_managed(it.entry)]


def caution(option: str) -> str:
    """When one of the Options is wrong for a server. Empty for one that never is."""
    return {
        "share": tr(
            "Sharing is wrong for a server that keeps one session's state or works in its folder, "
            "such as a browser or a repository."
        ),
        "idle_minutes": tr(
            "An idle stop is wrong for a server that keeps state in memory, such as a login or an open page, "
            "since that is lost."
        ),
        "eager": tr(
            "An eager start is wrong unless the server must run before any call, to listen or to index: "
            "it takes its memory in every session."
        ),
    }.get(option, "")
