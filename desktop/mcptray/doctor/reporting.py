"""Puts findings in order, hides their secrets, and says how each stage went."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from mcptray.common.masking.redaction import redact, redact_urls
from mcptray.doctor.findings import Finding, Report, Stage, StageState
from mcptray.model import ConfigFile, Installed

_SEVERITIES = ("error", "warning", "info")


def report_of(
    subject: Installed | ConfigFile,
    findings: Iterable[Finding],
    hide: Callable[[str], str] = redact,
    *,
    reached: Stage,
) -> Report:
    """`reached` is the last stage that was looked at. Among findings of one severity, the given order stays."""
    ordered = sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))
    shown = tuple(_presentable(finding, hide) for finding in ordered)
    if isinstance(subject, ConfigFile):
        return Report(subject, None, shown, _stages(shown, reached))
    return Report(subject.file, subject.entry.name, shown, _stages(shown, reached), installed=subject)


def with_findings(report: Report, before: Sequence[Finding] = (), after: Sequence[Finding] = ()) -> Report:
    """A report with findings from outside its examination."""
    reached = [stage for stage, state in report.stages.items() if state != "not-reached"][-1]
    merged = report_of(report.file, [*before, *report.findings, *after], reached=reached)
    return replace(report, findings=merged.findings, stages=merged.stages)


def _presentable(finding: Finding, hide: Callable[[str], str]) -> Finding:
    def clean(text: str) -> str:
        # JSON can spell half of a surrogate pair, which no terminal or file accepts.
        return hide(redact_urls("\n".join(filter(None, text.split("\n"))))).encode(errors="backslashreplace").decode()

    fixes = tuple(replace(fix, summary=clean(fix.summary)) for fix in finding.fixes)
    return replace(
        finding, title=clean(finding.title), evidence=clean(finding.evidence), remedy=clean(finding.remedy), fixes=fixes
    )


def _stages(findings: Sequence[Finding], reached: Stage) -> dict[Stage, StageState]:
    stages = list(Stage)
    failed = [stages.index(finding.stage) for finding in findings if finding.severity == "error"]
    last = min(failed, default=stages.index(reached))
    states: dict[Stage, StageState] = {}
    for index, stage in enumerate(stages):
        severities = {finding.severity for finding in findings if finding.stage == stage}
        unremarkable: StageState = "passed" if index <= last else "not-reached"
        states[stage] = "failed" if "error" in severities else "warning" if "warning" in severities else unremarkable
    return states
