"""Makes findings into a report, and reports into Markdown. Neither holds a secret."""

import platform
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from urllib.parse import quote

from mcptray import __version__
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import Redactor, redact, redact_urls, secret_values
from mcptray.doctor import stderr
from mcptray.doctor.findings import STAGE_MARKS, Finding, Report, StageState
from mcptray.doctor.ids import Stage
from mcptray.model import ConfigFile, Installed
from mcptray.system.host import Host

_SEVERITIES = ("error", "warning", "info")
_STDERR_LINES = 20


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


def with_muted(report: Report, ids: Sequence[str]) -> Report:
    findings = (
        replace(found, severity="info", is_muted=True) if found.can_be_muted and found.id in ids else found
        for found in report.findings
    )
    return with_findings(replace(report, findings=tuple(findings)))


def _presentable(finding: Finding, hide: Callable[[str], str]) -> Finding:
    def clean(text: str) -> str:
        # JSON can spell half of a surrogate pair, which no terminal or file accepts.
        return hide(redact_urls("\n".join(filter(None, text.split("\n"))))).encode(errors="backslashreplace").decode()

    fixes = tuple(
        replace(fix, summary=clean(fix.summary), automatic=fix.automatic and finding.severity != "info")
        for fix in finding.fixes
    )
    title, evidence, remedy = map(clean, (finding.title, finding.evidence, finding.remedy))
    return replace(finding, title=title, evidence=evidence, remedy=remedy, fixes=fixes, symptom="")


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


def markdown(host: Host, reports: Sequence[Report]) -> str:
    redactor = Redactor(secret_values(host.env))

    def private(text: str) -> str:
        return _anonymous(host, redactor.redact(redact_urls(text)))

    blocks = [f"# {tr('mcptray diagnosis')}", f"mcptray {__version__} · {host.os} · Python {platform.python_version()}"]
    for report in reports:
        blocks += _blocks(report, private)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _blocks(report: Report, private: Callable[[str], str]) -> Iterator[str]:
    def inline(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>&|])", r"\\\1", " ".join(private(text).split()))

    def fenced(text: str) -> str:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}text\n{private(text)}\n{fence}"

    yield f"## {inline(report.subject)} · {report.client_title}: {report.verdict_title}"
    yield fenced("\n".join(filter(None, [str(report.file.path), report.command_line])))
    yield "\n".join(f"- {STAGE_MARKS[state]} {stage.label}" for stage, state in report.stages.items())
    if report.tools:
        yield inline(tr("Tools ({count}): {names}", count=len(report.tools), names=", ".join(report.tool_names[:50])))
    for finding in (found for found in report.findings if not found.is_for_author):
        yield f"### {inline(finding.title)} (`{finding.id}`, {finding.severity})"
        if finding.evidence:
            yield fenced(finding.evidence)
        yield inline(finding.remedy)
    if report.stderr.strip() and report.verdict != "healthy":
        yield "### stderr"
        yield fenced("\n".join(map(stderr.shorten, report.stderr.rstrip().split("\n")[-_STDERR_LINES:])))


def _anonymous(host: Host, text: str) -> str:
    home = str(host.home)
    for spelling in (home.replace("\\", "\\\\"), home, home.replace("\\", "/"), quote(home.replace("\\", "/"))):
        text = re.sub(rf"(?i){re.escape(spelling)}(?!\w)", "~", text) if len(spelling) > 1 else text
    names = {host.home.name, *map(host.getenv, ("USER", "USERNAME", "LOGNAME"))} - {"", "root", "home"}
    for name in sorted(names, key=len, reverse=True):
        text = re.sub(rf"(?i)(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", "USER", text)
    # Windows shortens a name to JOHNSM~1, and WSL has the same person's other home under /mnt/c.
    return re.sub(r"(?i)((?:\b[a-z]:|/mnt/[a-z])[\\/]+Users[\\/]+)[^\\/\s\"']+", r"\1USER", text)
