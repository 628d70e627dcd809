"""What `mcptray doctor` prints: text for people, and JSON."""

import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

from mcptray.cli import output
from mcptray.common.i18n import tr
from mcptray.doctor.findings import STAGE_MARKS, Finding, Report
from mcptray.doctor.ids import Stage
from mcptray.service.doctor import AppliedFix

_WIDEST = 110
_VERDICT_MARKS = {"healthy": "✓", "warning": "!", "broken": "✗"}
_TONES: dict[str, output.Tone] = {
    **dict.fromkeys(("healthy", "passed"), "good"),
    **dict.fromkeys(("broken", "failed", "error"), "bad"),
    **dict.fromkeys(("info", "not-reached", "running"), "quiet"),
    "warning": "warning",
}


def show_fix(fixed: AppliedFix) -> None:
    planned = fixed.planned
    if fixed.applied:
        output.result(fixed.applied.summary, "good" if planned.lists_tools else "plain")
    else:
        output.result(f"{planned.report.subject} ({planned.report.client_title}): {planned.summary}")
    if planned.diff:
        output.diff(planned.diff)
    output.result()


def show_reports(reports: Sequence[Report], *, in_full: bool, advice: bool = False) -> None:
    """Notes, and each stage, are shown only `in_full`. A finding that hides several entries is spelt out once."""
    told: list[tuple[object, Finding]] = []
    needs_gap = False
    for report in reports:
        shows_notes = in_full or not report.server
        findings = [
            it for it in report.findings if (advice if it.is_for_author else shows_notes or it.severity != "info")
        ]
        new = [found for found in findings if not found.evidence or (report.file.path, found) not in told]
        has_details = bool(new) or in_full
        follows_on = bool(findings) and not has_details
        if not follows_on and (needs_gap or (has_details and report is not reports[0])):
            output.result()
        needs_gap = has_details or follows_on
        output.result(_headline(report, [found for found in findings if found not in new]), _TONES[report.verdict])
        if in_full and report.server is not None:
            _show_stages(report)
        for finding in new:
            _show_finding(finding)
            _show_next_steps(report, finding)
        told += [(report.file.path, found) for found in new if found.stage in (Stage.FILE, Stage.SYNTAX)]


def show_totals(reports: Sequence[Report]) -> None:
    verdicts = Counter(report.verdict for report in reports if report.server is not None)
    if verdicts.total() > 1:
        totals = {verdict: verdicts[verdict] for verdict in ("healthy", "warning", "broken")}
        output.message("\n" + tr("Healthy: {healthy}. Need attention: {warning}. Broken: {broken}.", **totals))


def _headline(report: Report, told_above: Sequence[Finding]) -> str:
    client = f"{report.client_title}, {report.file.project}" if report.file.project else report.client_title
    parts = [f"{_VERDICT_MARKS[report.verdict]} {report.subject} ({client}): {report.verdict_title}"]
    if report.tools:
        parts.append(tr("Tools: {count}", count=len(report.tools)))
    if told_above:
        parts.append(tr("see {id} above", id=told_above[0].id))
    return " · ".join(parts)


def _show_stages(report: Report) -> None:
    for stage, state in report.stages.items():
        output.result(f"    {STAGE_MARKS[state]} {stage.label}", _TONES[state])
    if report.tools:
        _paragraph(tr("Tools ({count}): {names}", count=len(report.tools), names=", ".join(report.tool_names)), "    ")


def _show_finding(finding: Finding) -> None:
    _paragraph(
        f"{finding.title} [{finding.id}]" + (f" ({tr('muted')})" if finding.is_muted else ""),
        "  ",
        _TONES[finding.severity],
    )
    for line in filter(None, finding.evidence.split("\n")):
        output.result(f"    │ {line}")
    _paragraph(finding.remedy, "    ")
    for number, fix in enumerate(finding.fixes, 1):
        is_automatic = fix is finding.automatic_fix and finding.severity != "info"
        option = "--fix" if is_automatic else f"--apply {finding.id}" + (f":{number}" if number > 1 else "")
        option += "".join(f" --answer {question.key}=…" for question in fix.questions if question.choices)
        output.result(f"    → {fix.summary} ({option})")


def _show_next_steps(report: Report, finding: Finding) -> None:
    if not report.server or not report.needs_own_edit(finding):
        return
    name = shlex.quote(report.server)
    removal = f"mcptray uninstall {name} --client {report.client}"
    removal += f" --project {shlex.quote(str(report.file.project))}" if report.file.project else ""
    output.result(f"    → {tr('Edit the entry in {path}', path=report.file.path)}")
    if finding.can_be_muted:
        output.result(f"    → {tr('Mute')} (mcptray mute {name} {finding.id})")
    else:
        output.result(f"    → {tr('Remove')} ({removal})")


def _paragraph(text: str, indent: str, tone: output.Tone = "plain") -> None:
    """Wrapped on a terminal only, so that in a pipe a sentence can be searched for."""
    lines = text.splitlines()
    if sys.stdout.isatty():
        from rich.console import Console
        from rich.text import Text

        width = min(shutil.get_terminal_size().columns, _WIDEST) - len(indent)
        lines = [line.plain.rstrip() for line in Text(output.printable(text)).wrap(Console(), max(width, 20)) if text]
    for line in lines:
        output.result(indent + line, tone)


def described(reports: Sequence[Report], fixed: Sequence[AppliedFix]) -> dict[str, Any]:
    return {"results": list(map(_described_report, reports)), "fixes": list(map(_described_fix, fixed))}


def _described_report(report: Report) -> dict[str, Any]:
    return {
        "client": report.client,
        "server": report.server,
        "verdict": report.verdict,
        "tools": len(report.tools),
        "findings": [
            {
                "id": finding.id,
                "severity": finding.severity,
                "title": finding.title,
                "evidence": finding.evidence,
                "remedy": finding.remedy,
                "fixable": finding.fixable,
                "muted": finding.is_muted,
                "stage": finding.stage.value,
                "fixes": [
                    {
                        "summary": fix.summary,
                        "automatic": fix.automatic and not fix.questions,
                        "asks": [question.key for question in fix.questions],
                    }
                    for fix in finding.fixes
                ],
            }
            for finding in report.findings
        ],
        "path": str(report.file.path),
        "project": report.file.project and str(report.file.project),
        "stages": {stage.value: state for stage, state in report.stages.items()},
        "tool_names": report.tool_names,
        "seconds": report.seconds and round(report.seconds, 3),
    }


def _described_fix(fixed: AppliedFix) -> dict[str, Any]:
    planned = fixed.planned
    return {
        "client": planned.report.client,
        "server": planned.report.server,
        "findings": [step.finding.id for step in planned.treatment.steps],
        "summary": planned.summary,
        "diff": planned.diff,
        "change": fixed.applied and fixed.applied.change_id,
    }
