"""The page on which every way in ends: what will run, the values, the clients, and then the check."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QApplication, QWidget
from shiboken6 import isValid

from mcptray.catalog.client_entry import preview
from mcptray.catalog.draft import Draft
from mcptray.catalog.trials import CheckResult
from mcptray.clients.editing.plan import Applied
from mcptray.common.bundled.kinds import kinds
from mcptray.common.errors import ConflictError
from mcptray.common.fields import FieldError
from mcptray.common.i18n import tr
from mcptray.doctor.findings import Progress
from mcptray.gui.adding.forms import DraftForm, TargetChooser
from mcptray.gui.applying import apply_plans
from mcptray.gui.context import Context, Notice, explain
from mcptray.gui.jobs import Job
from mcptray.gui.manager import benefits
from mcptray.gui.server.trial import trial_outcome
from mcptray.gui.theme import PAGE, TIGHT, WIDE
from mcptray.gui.widgets.buttons import button, check_box, choice_box
from mcptray.gui.widgets.code import CodeView, DiffView
from mcptray.gui.widgets.finding import FindingCard
from mcptray.gui.widgets.form import Edits
from mcptray.gui.widgets.layout import STRETCH, clear, column, holder, refill, row, scrolling
from mcptray.gui.widgets.notices import Banner, busy_bar
from mcptray.gui.widgets.text import OneLine, label
from mcptray.service.bundled import SharedSettingsError
from mcptray.service.proposals import CheckFailedError, Proposal, Ready, Request

_OUTPUT_LINES = 500
_LONGEST_CHOICE = 120


class ReviewPage(QWidget):
    back = Signal()
    installed = Signal(str)
    finished = Signal()

    def __init__(self, context: Context, drafts: Sequence[Draft], edits: defaultdict[str | None, Edits]) -> None:
        """`edits` are by their server, so that no key passes to another. None has the targets'."""
        super().__init__()
        self._edits = edits
        self._context, self._drafts = context, list(drafts)
        self._job = Job()
        # What had the focus before the work began.
        self._left_at: QWidget | None = None
        # What the user has agreed to replace. It holds until they change something.
        self._force = self._confirmed = False

        self._choice = choice_box(tr("Server to add"), {})
        self._choice.setSizeAdjustPolicy(self._choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._choice.activated.connect(self._show_draft)
        self._several = label(tr("This server can be run in several ways. Choose one."), "quiet", wrap=True)
        self._form_place, self._outcome = column(), column()
        self._targets = TargetChooser(context, edits[None])
        self._targets.changed.connect(self._forget_outcome)
        self._manage = check_box(tr("Manage it"), True)
        self._manage.toggled.connect(self._forget_outcome)
        self._managing = holder(column(self._manage, label(benefits(), "quiet", wrap=True), spacing=0))
        body = column(self._form_place, self._targets, self._managing, self._outcome, STRETCH, spacing=WIDE)
        body.setContentsMargins(0, 0, TIGHT, 0)  # Clear of the scroll bar.
        self._body = scrolling(body)
        self._message, self._busy, self._status = Banner(), busy_bar(), OneLine(role="quiet")
        self._back = button(tr("Back"), self.back.emit, icon="left")
        self._changes = button(tr("Show changes"), lambda: self._propose(self._show_changes))
        self._test = button(tr("Test"), self._try_settings)
        self._install = button(tr("Check and install"), lambda: self._propose(self._check), "primary")
        self._stop = button(tr("Stop"), self.stop, icon="stop")
        heading = column(label(tr("Review and install"), "title"), self._several, self._choice)
        answers = row(self._back, (self._status, 1), self._test, self._changes, self._install, self._stop)
        self.setLayout(column(heading, (self._body, 1), self._message, self._busy, answers, spacing=WIDE, margin=PAGE))
        context.noticed.connect(self._repeat_failure)
        self._list_drafts()

    def stop(self) -> None:
        self._job.cancel()
        self._set_busy(False)

    def _list_drafts(self) -> None:
        self._choice.clear()
        for draft in self._drafts:
            command = preview(self._context.service.host, draft, {}).replace("\n", " ")
            self._choice.addItem(f"{draft.name} · {command}"[:_LONGEST_CHOICE])
        for widget in (self._several, self._choice):
            widget.setVisible(len(self._drafts) > 1)
        self._show_draft(0)

    def _show_draft(self, index: int) -> None:
        self._form = DraftForm(self._context, self._drafts[index], self._edits[self._drafts[index].server])
        self._form.changed.connect(self._forget_outcome)
        self._form.submitted.connect(self._install.click)
        refill(self._form_place, self._form)
        self.setFocusProxy(self._form)
        kind = kinds().get(self._drafts[index].kind)
        self._managing.setVisible(not (self._drafts[index].kind or self._drafts[index].entry.is_remote))
        self._test.setText(title := kind.test_title if kind else tr("Test"))
        self._test.setAccessibleName(title)
        self._forget_outcome()
        self._set_busy(False)

    def _forget_outcome(self) -> None:
        self._force = self._confirmed = False
        self._message.say("")
        clear(self._outcome)

    def _set_busy(self, is_busy: bool) -> None:
        if is_busy:
            self._left_at = self.focusWidget()
            # Not on Stop, which a second Enter would press.
            self._status.setFocus()
        for widget in (self._form, self._targets, self._managing, self._choice, self._back):
            widget.setEnabled(not is_busy)
        self._busy.setVisible(is_busy)
        self._stop.setVisible(is_busy)
        for widget in (self._changes, self._install):
            widget.setVisible(not is_busy)
        self._test.setVisible(not is_busy and bool(self._form.draft().kind))
        self._status.setText("")
        if not is_busy and self._left_at and isValid(self._left_at):
            self._left_at.setFocus()
            self._left_at = None

    def _try_settings(self) -> None:
        def tried(result: CheckResult) -> None:
            self._set_busy(False)
            self._show_outcome(*trial_outcome(result))

        self._forget_outcome()
        self._set_busy(True)
        draft = self._form.draft()
        trial = self._context.service.bundled.test(draft.name, draft.kind, self._form.values())
        self._job = self._context.run(self, trial, tried, self._show_error)

    def _propose(self, then: Callable[[Proposal], None]) -> None:
        self._message.say("")
        clear(self._outcome)
        try:
            project = self._targets.project()
        except FieldError:
            return  # It is shown beside its field.
        request = Request(self._form.draft(), self._targets.clients(), self._form.values(), project)
        request = replace(request, force=self._force, confirmed=self._confirmed, cmd=self._targets.cmd())
        request = replace(request, manage=self._manage.isChecked() and not self._managing.isHidden())
        self._set_busy(True)
        self._job = self._context.run(
            self,
            lambda: self._context.service.installing.propose(request),
            then,
            lambda error: self._refused(error, then),
        )

    def _refused(self, error: Exception, then: Callable[[Proposal], None]) -> None:
        def agree() -> None:
            if isinstance(error, SharedSettingsError):
                self._confirmed = True
            else:
                self._force = True
            self._propose(then)

        self._show_error(error)
        if isinstance(error, SharedSettingsError):
            self._message.say(explain(error), "warning", button(tr("Change it for all"), agree))
        elif isinstance(error, ConflictError):
            text = error.title + "\n" + tr("Replace it, or choose another name.")
            self._message.say(text, "warning", button(tr("Replace it"), agree))
        elif not (isinstance(error, FieldError) or self._targets.clients()):
            self._reveal(self._targets)

    def _show_error(self, error: Exception) -> None:
        self._set_busy(False)
        if isinstance(error, FieldError):
            self._form.show_problems(error.problems)
            self._reveal(QApplication.focusWidget())
        else:
            self._message.say(explain(error), "bad")

    def _show_changes(self, proposal: Proposal) -> None:
        self._set_busy(False)
        warnings = dict.fromkeys(warning for plan in proposal.plans for warning in plan.warnings)
        diff = "\n".join(plan.diff for plan in proposal.plans if plan.diff) or tr("No client's file would change.")
        self._show_outcome(label(tr("Changes"), "strong"), Banner("\n".join(warnings), "warning"), DiffView(diff, 16))

    def _check(self, proposal: Proposal, *, check: bool = True) -> None:
        self._status.setText(tr("Starting it. A first download can take a few minutes.") if check else "")
        output = CodeView(tr("The server's output"), most_lines=8)
        output.setMaximumBlockCount(_OUTPUT_LINES)
        output.hide()
        refill(self._outcome, output)

        def show_progress(progress: Progress) -> None:
            step = f"{progress.stage.label}…" if progress.stage and progress.state == "running" else ""
            if self._job.is_active and (progress.note or step):
                self._status.setText(progress.note or step)
            if progress.stderr:
                output.appendPlainText(progress.stderr.rstrip("\n"))
                output.show()
                self._reveal(output)

        on_progress = self._context.jobs.on_gui(output, show_progress)
        work = self._context.service.installing.get_ready(proposal, check=check, on_progress=on_progress)
        self._job = self._context.run(self, work, self._write, self._failed)

    def _failed(self, error: Exception) -> None:
        self._set_busy(False)
        if not isinstance(error, CheckFailedError):
            self._message.say(explain(error), "bad")
            return
        anyway = button(tr("Install anyway"), lambda: self._propose(partial(self._check, check=False)))
        self._message.say(error.title, "bad", anyway)
        self._show_outcome(FindingCard(error.finding))

    def _write(self, ready: Ready) -> None:
        name, listed_as = self._form.draft().name, self._drafts[self._choice.currentIndex()].server
        self._stop.hide()

        def written(applied: Sequence[Applied]) -> None:
            self._set_busy(False)
            if len(applied) < len(ready.plans):
                return
            self._edits.pop(listed_as, None)
            self.installed.emit(name)
            self.finished.emit()

        apply_plans(self._context, self, ready.plans, written)

    def _repeat_failure(self, notice: Notice) -> None:
        """A write that fails is reported in the window, which this dialog may cover."""
        if notice.tone == "bad":
            self._message.say(notice.text, "bad")

    def _show_outcome(self, *widgets: QWidget) -> None:
        refill(self._outcome, *widgets)
        self._reveal(widgets[-1])

    def _reveal(self, widget: QWidget | None) -> None:
        if widget is not None:
            # Once the layout has made room for it.
            QTimer.singleShot(50, widget, lambda: self._body.ensureWidgetVisible(widget))
