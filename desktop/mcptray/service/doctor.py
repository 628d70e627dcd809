"""Diagnosing entries and fixing them."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from mcptray.clients.editing.plan import Applied, Plan
from mcptray.clients.table import client_by_id
from mcptray.clients.translation import translate
from mcptray.common.errors import McptrayError, NotFoundError, UsageError
from mcptray.common.i18n import tr
from mcptray.doctor import fixes, fixing
from mcptray.doctor.config.check import FileCheck, check_file
from mcptray.doctor.config.evidence import files_with_decoys
from mcptray.doctor.diagnosis import Diagnosis
from mcptray.doctor.examination import ExaminationOptions
from mcptray.doctor.findings import Finding, Progress, Report, notes_to
from mcptray.doctor.fixes import Fix
from mcptray.doctor.glance import glance
from mcptray.doctor.history.client_views import Views
from mcptray.doctor.ids import FindingId
from mcptray.doctor.muting import Mutes
from mcptray.doctor.reporting import markdown, with_muted
from mcptray.model import Installed
from mcptray.service.configs import ConfigService
from mcptray.service.locking import LockService
from mcptray.service.logs import LogService
from mcptray.service.supervision import SupervisionService
from mcptray.service.verdicts import VerdictStore
from mcptray.system.host import Host

OnProgress = Callable[[Progress], None]
# For the faults that other faults hide.
_SPARE_ROUNDS = 20


@dataclass(frozen=True)
class PlannedFix:
    """A fix that has been tried and not yet applied."""

    report: Report
    treatment: fixing.Treatment
    # The edit. None for an action outside the config, such as a restart.
    plan: Plan | None

    @property
    def finding(self) -> Finding:
        return self.treatment.steps[0].finding

    @property
    def fix(self) -> Fix:
        return self.treatment.steps[0].fix

    @property
    def summary(self) -> str:
        """What it does, with the fixes for the faults that turned up behind the first."""
        return "; ".join(step.fix.summary for step in self.treatment.steps)

    @property
    def trial(self) -> Report | None:
        """The diagnosis of the entry as the fix would leave it; None where there is nothing to try."""
        return self.treatment.trial

    @property
    def works(self) -> bool:
        """Whether the trial was rid of the finding. Another fault may remain."""
        return self.treatment.works

    @property
    def lists_tools(self) -> bool:
        """Whether the client gets the server's tools with this fix. Only then is it called fixed."""
        return self.works and bool((self.trial or self.report).tools)

    @property
    def diff(self) -> str:
        return self.plan.diff if self.plan else ""


@dataclass(frozen=True)
class AppliedFix:
    planned: PlannedFix
    # With the change id, for undo. None for an action, and in a dry run.
    applied: Applied | None


@dataclass(frozen=True)
class FixRun:
    fixed: tuple[AppliedFix, ...]
    # A sentence for each fix that could not be applied.
    problems: tuple[str, ...]
    # The diagnosis afterwards.
    reports: tuple[Report, ...]


class Manager(Protocol):
    """The managing service, which itself needs the doctor for its check."""

    def plan_manage(self, installed: Installed) -> Plan: ...
    async def ready_plan(self, installed: Installed, on_progress: OnProgress | None) -> Plan: ...
    async def lock_as_released(self, installed: Installed, on_progress: OnProgress | None) -> Plan: ...


class DoctorService:
    manager: Callable[[], Manager]
    locking: Callable[[], LockService]

    def __init__(self, host: Host, configs: ConfigService, logs: LogService, supervision: SupervisionService) -> None:
        self._host = host
        self._configs = configs
        self._logs = logs
        self._supervision = supervision
        self._mutes = Mutes(host.data_dir)
        self._verdicts = VerdictStore(host)
        # The window sets this: its PATH is the desktop's, while most clients have the login shell's.
        self.started_from_desktop = False

    async def diagnose(
        self,
        name: str | Set[str] | None = None,
        clients: Sequence[str] = (),
        *,
        project: Path | None = None,
        timeout: float | None = None,
        deep: bool = False,
        consent: bool = False,
        on_progress: OnProgress | None = None,
    ) -> list[Report]:
        """`consent` allows entries from a project's file to be started."""
        _, reports = await self._begin(name, clients, project, ExaminationOptions(timeout, deep, on_progress), consent)
        await asyncio.to_thread(self._verdicts.remember, reports)
        return reports

    def glance(self) -> list[Report]:
        """What is wrong as far as files, processes and logs show. Starts no server, and stores nothing."""
        servers = [server for check in self._checks(None, (), None) for server in check.servers]
        views, muted, reports = self._views([it.installed for it in servers]), self._mutes.all(), []
        for server in servers:
            try:
                reports.append(
                    with_muted(glance(self._host, server, views.of), muted.get(server.installed.entry.name, ()))
                )
            except Exception:  # Nobody asked, and a real diagnosis of this entry reports what trips the doctor.
                logging.getLogger(__name__).exception("Could not look at an entry")
        return reports

    async def check(
        self,
        installed: Installed,
        *,
        bridged: bool = False,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
    ) -> Report:
        """Diagnoses an entry that is not written yet. `bridged` judges a remote one as our bridge would reach it."""
        diagnosis = await self._diagnosis([installed], ExaminationOptions(timeout, on_progress=on_progress))
        return await diagnosis.trial(installed, bridged=bridged)

    async def plan_fix(
        self,
        report: Report,
        finding: Finding,
        answers: Mapping[str, Any] | None = None,
        *,
        fix: Fix | None = None,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
    ) -> PlannedFix:
        """Tries one of `finding.fixes`, by default the first, and writes nothing."""
        if not finding.fixes:
            raise McptrayError(tr("There is no fix for this that mcptray can apply."), finding.remedy)
        step = fixing.Step(finding, fixing.answered(fix or finding.fixes[0], answers or {}))
        options = ExaminationOptions(timeout, finding.id in (FindingId.LATE_TOOLS, FindingId.ORPHANS), on_progress)
        diagnosis = await self._diagnosis([report.installed] if report.installed else [], options)
        return await self._planned(report, await fixing.treat(diagnosis, report, step, warnings_too=False))

    async def apply_fix(
        self,
        planned: PlannedFix,
        *,
        restart: bool = False,
        allow_secret: bool = False,
        on_progress: OnProgress | None = None,
    ) -> AppliedFix:
        """With `restart`, a client that would overwrite the edit is quit first and started again afterwards."""
        configs, change, plan = self._configs, planned.fix.change, planned.plan
        if plan is None:
            await self._act(planned.report, change, on_progress)
            return AppliedFix(planned, None)
        if isinstance(change, fixes.ManageEntry) and planned.report.installed:
            plan = await self.manager().ready_plan(planned.report.installed, on_progress)
        if isinstance(change, fixes.LockAsReleased) and planned.report.installed:
            plan = await self.manager().lock_as_released(planned.report.installed, on_progress)
        if isinstance(change, fixes.BridgeEntry):
            from mcptray.clients.wrapping.bridge import bridged_entry

            await asyncio.to_thread(bridged_entry, self._host, change.entry)  # Only now are its secrets stored.
        plan = plan.allowing_secret() if allow_secret else plan
        return AppliedFix(planned, await asyncio.to_thread(configs.apply, plan, restart=restart))

    async def fix_all(
        self,
        name: str | None = None,
        clients: Sequence[str] = (),
        *,
        project: Path | None = None,
        timeout: float | None = None,
        deep: bool = False,
        consent: bool = False,
        dry_run: bool = False,
        restart: bool = False,
        on_progress: OnProgress | None = None,
    ) -> FixRun:
        """Applies every automatic fix, and those for the faults that were hidden behind them."""
        diagnosis, reports = await self._begin(
            name, clients, project, ExaminationOptions(timeout, deep, on_progress), consent
        )
        fixed: list[AppliedFix] = []
        problems: dict[tuple[object, ...], str] = {}
        for _ in range(_SPARE_ROUNDS + sum(len(report.findings) for report in reports)):
            before = len(fixed), len(problems)
            async with asyncio.TaskGroup() as group:
                treating = [
                    (report, step, group.create_task(fixing.treat(diagnosis, report, step, warnings_too=True)))
                    for report, step in fixing.next_round(reports, problems.keys())
                ]
            for report, step, task in treating:
                try:
                    planned = await self._proven(report, task.result())
                    fixed.append(
                        AppliedFix(planned, None) if dry_run else await self.apply_fix(planned, restart=restart)
                    )
                except McptrayError as error:
                    problems[step.key(report)] = f"{report.subject} ({report.client_title}): {error.title}"
                    continue
                match step.fix.change:
                    case fixes.RenameEntry(new_name) if name:
                        name = new_name
                    case fixes.SetSetting():
                        diagnosis.forget(report.file)
            if dry_run or (len(fixed), len(problems)) == before:
                break
            checks = await asyncio.to_thread(self._checks, name, clients, project)
            reports = await diagnosis.of_files(checks, consent=consent)
        await asyncio.to_thread(self._verdicts.remember, reports)
        return FixRun(tuple(fixed), tuple(problems.values()), tuple(reports))

    def mute(self, name: str, finding_id: str, is_muted: bool = True) -> None:
        """A muted warning no longer counts in that server's verdict, in any client. An error always does."""
        if finding_id not in list(FindingId) or finding_id == FindingId.NEEDS_CONSENT:
            raise UsageError(
                tr("{id} is not a warning that can be muted.", id=finding_id),
                tr("`mcptray doctor` shows each finding's id in brackets."),
            )
        if name not in self._mutes.all():
            self._checks(name, (), None)  # Raises NotFoundError.
        self._mutes.set(name, finding_id, is_muted)
        self._verdicts.rejudge(name, self._mutes.all().get(name, ()))

    def markdown(self, reports: Sequence[Report]) -> str:
        return markdown(self._host, reports)

    async def _begin(
        self,
        name: str | Set[str] | None,
        clients: Sequence[str],
        project: Path | None,
        options: ExaminationOptions,
        consent: bool,
    ) -> tuple[Diagnosis, list[Report]]:
        checks = await asyncio.to_thread(self._checks, name, clients, project)
        servers = [server.installed for check in checks for server in check.servers]
        diagnosis = await self._diagnosis(servers, replace(options, asks_health=True))
        return diagnosis, await diagnosis.of_files(checks, consent=consent)

    def _checks(self, name: str | Set[str] | None, clients: Sequence[str], project: Path | None) -> list[FileCheck]:
        if isinstance(name, Set):
            return [
                replace(check, servers=servers)
                for check in self._checks(None, clients, project)
                if (servers := tuple(it for it in check.servers if it.installed.entry.name in name))
            ]
        configs = self._configs
        listings = {listing.file: listing for listing in configs.listings(clients, project)}
        if project is None and not self.started_from_desktop:
            with contextlib.suppress(FileNotFoundError):
                project = Path(os.getcwd())
                listings |= {listing.file: listing for listing in configs.listings(clients, project)}
        for file in files_with_decoys(self._host, clients, project) if project else ():
            listings.setdefault(file, configs.read(file))
        gone = {found.file: found.entries for found in configs.vanished(list(listings.values()), remember=False)}
        checks = []
        for file, listing in listings.items():
            dialect = client_by_id(file.client).dialect
            vanished = [dialect.read(key, raw) for key, raw in gone.get(file, {}).items() if name in (None, key)]
            check = check_file(self._host, file, listing, vanished)
            servers = tuple(server for server in check.servers if name in (None, server.installed.entry.name))
            # A file from which nothing can be read may well be the one that has the entry.
            if name is None or servers or vanished or not (check.is_readable or check.servers):
                checks.append(replace(check, servers=servers))
        if name is not None and not checks:
            raise NotFoundError(
                tr("No client has a server called {name}.", name=name), tr("Run `mcptray list` to see the names.")
            )
        return checks

    async def _diagnosis(self, servers: Sequence[Installed], options: ExaminationOptions) -> Diagnosis:
        options = replace(options, muted=await asyncio.to_thread(self._mutes.all))
        return Diagnosis(
            self._host, replace(options, locks=self.locking()), (await asyncio.to_thread(self._views, servers)).of
        )

    def _views(self, servers: Sequence[Installed]) -> Views:
        return Views(self._host, servers, self._logs, self._configs.history, from_desktop=self.started_from_desktop)

    async def _proven(self, report: Report, treatment: fixing.Treatment) -> PlannedFix:
        planned = await self._planned(report, treatment)
        if not planned.works or (planned.plan and planned.plan.is_empty):
            raise McptrayError(tr("“{fix}” was tried, and did not help.", fix=planned.fix.summary))
        return planned

    async def _planned(self, report: Report, treatment: fixing.Treatment) -> PlannedFix:
        unplanned = PlannedFix(report, treatment, None)
        return replace(unplanned, plan=await asyncio.to_thread(self._plan, unplanned))

    def _plan(self, planned: PlannedFix) -> Plan | None:
        configs, report = self._configs, planned.report
        file, name = planned.trial.file if planned.trial else report.file, report.server or ""
        words = {"name": report.subject, "client": report.client_title, "fix": planned.summary}
        if planned.lists_tools:
            summary = tr("Fixed {name} in {client}: {fix}", **words)
        else:
            summary = tr("Changed {name} in {client}: {fix}", **words)
        match planned.treatment.steps[-1].fix.change:
            case fixes.PutEntry(entry, other_file):
                return configs.plan.put(other_file or file, entry, overwrite=True, summary=summary)
            case fixes.BridgeEntry(entry):
                from mcptray.clients.wrapping.bridge import bridged_entry

                entry, notes = translate(self._host, entry, file.client, file.client, bridged=True)
                entry = bridged_entry(self._host, entry, store=False)
                return configs.plan.put(file, entry, overwrite=True, summary=summary).with_warnings(notes)
            case fixes.RewriteFile(other_file) as repair:
                return configs.plan.rewrite(other_file, repair.rewrite, summary)
            case fixes.SetSetting() as setting:
                return configs.plan.rewrite(
                    file, partial(setting.applied_to, client_by_id(file.client).syntax), summary
                )
            case fixes.RenameEntry(new_name):
                return configs.plan.rename(file, name, new_name)
            case fixes.ManageEntry() | fixes.LockAsReleased() if report.installed:
                return self.manager().plan_manage(report.installed)
            case fixes.EnableEntry():
                return configs.plan.switch(file, name, True)
            case fixes.RestoreFile():
                return configs.plan.restore_file(file)
            case fixes.RemoveEntry(removed):
                return configs.plan.remove(file, removed)
            case fixes.StartAfresh():
                return configs.plan.start_afresh(file)
            case fixes.RestoreEntries(entries):
                return configs.plan.restore(file, [entry.name for entry in entries])
        return None

    async def _act(self, report: Report, change: fixes.FixChange, on_progress: OnProgress | None) -> None:
        match change:
            case fixes.RestartClient():
                await asyncio.to_thread(self._configs.restart_client, report.client)
            case fixes.StartServer(name):
                await self._supervision.start(name)
            case fixes.EndProcesses(processes):
                for copy in await asyncio.to_thread(self._supervision.copies):
                    if (copy.pid, copy.started_at) in processes:
                        await asyncio.to_thread(self._supervision.end_leftover, copy)
            case fixes.ClearCache(folder) if report.installed:
                await asyncio.to_thread(fixing.clear_cache, folder)
                await self.check(report.installed)  # Lets the download finish, which a client might not.
            case fixes.ReinstallLocked() if report.server:
                outcomes = await self.locking().reinstall(
                    report.server, notes_to(on_progress, report.file, report.server)
                )
                if failures := [it.message for it in outcomes if it.failed]:
                    raise McptrayError(*failures[0].split("\n", 1))
            case fixes.InstallPackages(argv):
                await fixing.install_packages(self._host, argv)
