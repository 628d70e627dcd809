"""One entry's diagnosis: its stages as they pass, then its findings."""

from dataclasses import dataclass, field

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr, tr_noop
from mcptray.doctor.findings import Finding, Progress, Report, StageState
from mcptray.doctor.ids import FindingId, Stage
from mcptray.gui.context import Context
from mcptray.gui.doctor.fixing import FixableFinding
from mcptray.gui.looks import Look, command_text, file_title, look_of, tool_count
from mcptray.gui.theme import GAP, TIGHT, Tone
from mcptray.gui.widgets.buttons import button, check_box
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.finding import FindingCard
from mcptray.gui.widgets.layout import STRETCH, card, column, holder, refill, row, scrolling
from mcptray.gui.widgets.notices import Banner
from mcptray.gui.widgets.text import Glyph, OneLine, label, restyle
from mcptray.model import ConfigFile
from mcptray.service.servers import condition_of

_STAGE_LOOKS: dict[StageState, tuple[str, Tone, str]] = {
    "running": ("busy", "info", tr_noop("checking…")),
    "passed": ("good", "good", tr_noop("passed")),
    "warning": ("warning", "warning", tr_noop("warning")),
    "failed": ("bad", "bad", tr_noop("failed")),
    "not-reached": ("quiet", "quiet", tr_noop("not reached")),
}
_MOST_STDERR = 4000


@dataclass
class Case:
    file: ConfigFile
    server: str | None
    stages: dict[Stage, StageState] = field(default_factory=dict)
    stderr: str = ""
    note: str = ""
    report: Report | None = None
    was_cancelled: bool = False

    def take(self, progress: Progress) -> None:
        if progress.stage:
            self.stages[progress.stage] = progress.state
        if progress.stderr:
            self.stderr = (self.stderr + progress.stderr.rstrip("\n") + "\n")[-_MOST_STDERR:]
        self.note = progress.note or self.note
        if progress.report:
            self.report, self.stages, self.stderr = (
                progress.report,
                dict(progress.report.stages),
                progress.report.stderr,
            )

    @property
    def look(self) -> Look:
        if self.report:
            return look_of(condition_of(self.report))
        return look_of("unchecked" if self.was_cancelled else "checking")

    @property
    def outcome(self) -> str:
        """The cause, if something is wrong."""
        if self.report and self.look.tone in ("bad", "warning"):
            return self.report.findings[0].title
        return tool_count(len(self.report.tools)) if self.report and self.look.tone == "good" else self.look.word


class CaseView(QWidget):
    # With whether nothing but that entry has changed.
    fixed = Signal(Report, bool)
    # The user agrees to run an entry from a project's file.
    trusted = Signal(Report)
    # The user has begun a fix, so this case must stay in view.
    used = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._shown_report: Report | None = None
        self._verdict = Banner()
        self._findings = column()
        self._stages = {stage: (Glyph("quiet", size=16), label(role="quiet")) for stage in Stage}
        rows = [row(glyph, (OneLine(stage.label), 1), word) for stage, (glyph, word) in self._stages.items()]
        self._details = column()
        self._stderr = CodeView(tr("What the server printed"), most_lines=8)
        self._output = holder(column(label(tr("What the server printed"), "strong"), self._stderr, spacing=TIGHT))
        body = column(self._verdict, self._findings, card(*rows, spacing=6), self._details, self._output, STRETCH)
        body.setContentsMargins(0, 0, TIGHT, 0)
        self._scroller = scrolling(body)
        self._kept_in_view: QWidget | None = None
        # A step finds its height over several rounds of layout.
        self._scroller.verticalScrollBar().rangeChanged.connect(
            self._scroll_to_step, Qt.ConnectionType.QueuedConnection
        )
        self.setLayout(column(self._scroller))
        self.show_case(None)

    def show_case(self, case: Case | None) -> None:
        if content := self._scroller.widget():
            content.setVisible(case is not None)
        if case is None:
            return
        for stage, (glyph, word) in self._stages.items():
            state = case.stages.get(stage, "not-reached")
            icon, tone, text = _STAGE_LOOKS["not-reached" if case.was_cancelled and state == "running" else state]
            glyph.show_icon(icon, tone)
            word.setText(tr(text) if stage in case.stages or case.report else "")
            restyle(word, "role", "quiet" if tone == "good" else tone)
        self._stderr.show_text(case.stderr)
        self._stderr.verticalScrollBar().setValue(self._stderr.verticalScrollBar().maximum())
        self._output.setVisible(bool(case.stderr))
        if case.report is None:
            self._verdict.say(tr("The check was cancelled.") if case.was_cancelled else case.note or tr("Checking…"))
        if case.report is not self._shown_report:
            self._shown_report = case.report
            self._show_report(case.report)

    def focus_first_fix(self) -> None:
        if (first := self._findings.itemAt(0)) and isinstance(finding := first.widget(), FixableFinding):
            finding.focus_fix()

    def _keep_in_view(self, step: QWidget) -> None:
        self._kept_in_view = step
        self._scroll_to_step()

    def _scroll_to_step(self) -> None:
        """Its buttons are at its end."""
        if (step := self._kept_in_view) and (content := self._scroller.widget()):
            self._scroller.ensureVisible(0, step.mapTo(content, step.rect().bottomLeft()).y(), 0, GAP)

    def _show_report(self, report: Report | None) -> None:
        self._kept_in_view = None
        refill(self._findings)
        refill(self._details)
        self._scroller.verticalScrollBar().setValue(0)
        if report is None:
            return
        self._say_verdict(report)
        for finding in report.findings:
            if finding.id == FindingId.NEEDS_CONSENT:
                continue  # The verdict asks, and has the button.
            if finding.is_for_author:
                self._add_advice(finding)
                continue
            widget = FixableFinding(self._context, report, finding)
            widget.fixed.connect(lambda is_local: self.fixed.emit(report, is_local))
            widget.grew.connect(self._keep_in_view)
            widget.grew.connect(self.used)
            self._findings.addWidget(widget)
        for title, text in ((tr("Tools"), ", ".join(report.tool_names)), (tr("Started as"), report.command_line)):
            if text:
                self._details.addLayout(
                    column(label(title, "strong"), CodeView(title, text, most_lines=4), spacing=TIGHT)
                )

    def _add_advice(self, finding: Finding) -> None:
        advice = FindingCard(finding)
        wanted = check_box(tr("Show advice for the server's author"))
        self._details.addLayout(column(wanted, advice))
        advice.hide()
        wanted.toggled.connect(advice.setVisible)

    def _say_verdict(self, report: Report) -> None:
        client, tone = file_title(report.file), look_of(condition_of(report)).tone
        if report.needs_consent and report.installed:
            text = tr(
                "This entry comes from a project's file, so it was not started. Do you trust it?\n{command}",
                command=f"{report.file.path}\n{command_text(report.installed.entry)}",
            )
            self._verdict.say(text, "info", button(tr("Run it"), lambda: self.trusted.emit(report)))
        elif report.server is None:
            self._verdict.say(tr("The config file of {client} has a problem.", client=client), tone)
        elif condition_of(report) == "disabled":
            self._verdict.say("")
        else:
            names = {"name": report.server, "client": client, "tools": tool_count(len(report.tools))}
            if report.verdict == "broken":
                text = tr("{name} is broken in {client}: {tools}.", **names)
            elif report.verdict == "warning":
                text = tr("{name} needs attention in {client}: {tools}.", **names)
            else:
                text = tr("{name} is healthy in {client}: {tools}.", **names)
            self._verdict.say(text, "info" if tone == "quiet" else tone)
