"""A whole diagnosis: every chosen file, then each entry in it, all at once."""

import asyncio
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace

from mcptray.clients.showing import shown_line
from mcptray.clients.table import client_by_id, is_shared
from mcptray.clients.wrapping.managed import filled, is_managed, stored_keys
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import Redactor, entry_secrets
from mcptray.doctor.config import layering
from mcptray.doctor.config.check import CheckedServer, FileCheck
from mcptray.doctor.evidence import ClientView
from mcptray.doctor.examination import Examination, ExaminationOptions
from mcptray.doctor.findings import Finding, Progress, Report
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.managed import missing_keys, unreadable_keys
from mcptray.doctor.reporting import report_of, with_findings, with_muted
from mcptray.doctor.stdio.rules.tools import too_many_tools
from mcptray.doctor.stdio.runner import Scheduler
from mcptray.model import ConfigFile, Installed
from mcptray.system.host import Host


class Diagnosis:
    def __init__(self, host: Host, options: ExaminationOptions, view_of: Callable[[Installed], ClientView]) -> None:
        self._host, self._options, self._view_of = host, options, view_of
        self._scheduler = Scheduler()
        self._done: list[Report] = []

    async def of_files(self, checks: Sequence[FileCheck], *, consent: bool) -> list[Report]:
        """When asked again, it does not launch an entry that has not changed."""
        async with asyncio.TaskGroup() as group:
            tasks = [[group.create_task(self._of_server(one, consent)) for one in check.servers] for check in checks]
        reports = []
        for check, of_servers in zip(checks, tasks, strict=True):
            if check.findings:
                reports.append(self._finish(report_of(check.file, check.findings, reached=Stage.SYNTAX)))
            reports += [task.result() for task in of_servers]
        return [self._muted(report) for report in _with_totals(reports)]

    def forget(self, file: ConfigFile) -> None:
        self._done = [report for report in self._done if report.file != file]

    async def trial(self, installed: Installed, *, bridged: bool = False) -> Report:
        """For an entry that is not written yet, so that what the client made of an earlier one is beside the point."""
        view = await asyncio.to_thread(self._view_of, installed)
        view = ClientView(view.env, view.path_source, view.settings, copies=view.copies)
        return self._muted(await self._examine(installed, view, bridged))

    async def _of_server(self, server: CheckedServer, consent: bool) -> Report:
        installed, entry = server.installed, server.installed.entry
        hide = Redactor(entry_secrets(entry)).redact
        needs_consent = is_shared(installed.file) and not consent
        findings = [*server.findings, *server.suspicions]
        if not server.is_loaded:
            report = report_of(installed, findings, hide, reached=Stage.ENABLED)
        elif needs_consent:
            report = report_of(installed, [*findings, _not_started(installed)], hide, reached=Stage.ENABLED)
        else:
            report = next((done for done in self._done if done.installed == installed), None) or await self._examine(
                installed, await asyncio.to_thread(self._view_of, installed)
            )
            self._done.append(report)
            # A flaw in the entry that does not keep it from starting is the likeliest reason why it then fails.
            is_plain = report.verdict != "broken" or _lacks_program(report, server.repaired)
            suspicions = [found if is_plain else replace(found, severity="error") for found in server.suspicions]
            of_file = report_of(installed, [*server.findings, *suspicions], hide, reached=Stage.ENABLED)
            report = with_findings(report, before=of_file.findings)
        return self._finish(replace(report, repaired=server.repaired, needs_consent=needs_consent))

    async def _examine(self, installed: Installed, view: ClientView, bridged: bool = False) -> Report:
        """Where several programs share the file, the report is that of the one which fares worst."""
        reports = [
            await self._examine_as(replace(installed, program=program), view, bridged)
            for program in client_by_id(installed.file.client).programs(self._host)
        ]
        worst = max(reports, key=lambda report: ("healthy", "warning", "broken").index(report.verdict))
        return replace(worst, installed=installed)

    async def _examine_as(self, installed: Installed, view: ClientView, bridged: bool) -> Report:
        entry = installed.entry
        try:
            keys = await asyncio.to_thread(stored_keys, self._host, entry) if is_managed(entry) else {}
        except McptrayError as error:
            return report_of(installed, [unreadable_keys(entry, error)], reached=Stage.START)
        if is_managed(entry) and (missing := missing_keys(entry, keys)):
            return report_of(installed, [missing], reached=Stage.START)
        try:
            # The rules judge the keys too. A fix may keep them in its entry, since the planner takes them out again.
            whole = replace(installed, entry=filled(entry, keys))
            examination = Examination(self._host, self._scheduler, self._options, whole, view, [*keys.values()])
            return replace(await examination.report(bridged=bridged), installed=installed)
        except Exception as error:  # One entry that trips the doctor must not cost the user the other results.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            finding = Finding(
                FindingId.DOCTOR_ERROR,
                tr("The doctor could not finish with this entry"),
                f"{type(error).__name__}: {error} ({frame.name}:{frame.lineno})",
                tr("This says nothing about the server. Please send the report to mcptray's authors."),
                severity="warning",
            )
            return report_of(installed, [finding], reached=Stage.COMMAND)

    def _muted(self, report: Report) -> Report:
        ids = self._options.muted.get(report.server or "", ())
        return with_muted(report, ids) if any(it.can_be_muted and it.id in ids for it in report.findings) else report

    def _finish(self, report: Report) -> Report:
        findings = tuple(
            layering.within_reach(layering.hedged(found, report), report.file) for found in report.findings
        )
        report = self._muted(
            report if findings == report.findings else with_findings(replace(report, findings=findings))
        )
        if self._options.on_progress:
            self._options.on_progress(Progress(report.file, report.server, report=report))
        return report


def _lacks_program(report: Report, repaired: Installed) -> bool:
    """Whether its program was not found, and repairing the entry would not change that."""
    assert report.installed
    written, meant = report.installed.entry, repaired.entry
    is_same = (written.command, written.env.get("PATH")) == (meant.command, meant.env.get("PATH"))
    return is_same and report.findings[0].id in (FindingId.GUI_PATH, FindingId.COMMAND_MISSING) and not report.stderr


def _not_started(installed: Installed) -> Finding:
    return Finding(
        FindingId.NEEDS_CONSENT,
        tr("Not started, because it comes from a project's file"),
        shown_line(installed.entry),
        tr(
            "Anyone who can change {path} chooses what this runs. "
            "If you trust it, allow the doctor to start it (--allow-project).",
            path=installed.file.path,
        ),
        severity="warning",
    )


def _with_totals(reports: list[Report]) -> list[Report]:
    """A client's cap on tools is over all its servers. The largest of them is told."""
    for client in {report.client for report in reports}:
        own = sorted((report for report in reports if report.client == client), key=lambda report: -len(report.tools))
        if finding := too_many_tools(own):
            reports = [with_findings(report, after=[finding]) if report is own[0] else report for report in reports]
    return reports
