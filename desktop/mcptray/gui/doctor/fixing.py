"""A finding with its fixes: ask for what is needed, try the fix, show its diff, and only then apply it."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from mcptray.clients.editing.plan import Plan
from mcptray.common.errors import McptrayError
from mcptray.common.fields import FieldError, check_values
from mcptray.common.i18n import tr
from mcptray.doctor.findings import Finding, Progress, Report
from mcptray.doctor.fixes import Fix, PutEntry
from mcptray.doctor.ids import FindingId
from mcptray.gui.applying import announce, apply_plans, ask_about_secret, ask_to_restart
from mcptray.gui.context import Context, Place, explain
from mcptray.gui.jobs import Job
from mcptray.gui.looks import tool_count
from mcptray.gui.widgets.buttons import Kind, button
from mcptray.gui.widgets.code import DiffView
from mcptray.gui.widgets.finding import FindingCard
from mcptray.gui.widgets.form import FieldForm
from mcptray.gui.widgets.layout import Flow, Part, add, column, holder, refill, row
from mcptray.gui.widgets.notices import Banner, busy_bar
from mcptray.gui.widgets.text import label
from mcptray.service.doctor import AppliedFix, PlannedFix


class FixableFinding(FindingCard):
    # With whether nothing but this entry has changed.
    fixed = Signal(bool)
    # The part that should now be in view.
    grew = Signal(QWidget)

    def __init__(self, context: Context, report: Report, finding: Finding) -> None:
        super().__init__(finding)
        self._context, self._report, self._finding = context, report, finding
        self._doctor = context.service.doctor
        self._answers = context.unsaved.scratch(report.file, report.server, finding.id)
        self._job = Job()
        self._step = column()
        self._step_holder = holder(self._step)
        if finding.id == FindingId.TOOL_COUNT and report.server:
            add(self.body, Flow(button(tr("Hide tools"), partial(context.open_server, report.server, "hiding"))))
        if finding.fixes:
            add(self.body, self._step_holder)
            self._offer()
        if steps := self._next_steps():
            add(self.body, Flow(*steps))

    def _next_steps(self) -> list[QWidget]:
        report, finding = self._report, self._finding
        if not (name := report.server):
            return []
        steps: list[QWidget] = []
        if report.needs_own_edit(finding):
            place = Place("server", name, "settings", file=report.file)
            steps.append(button(tr("Edit…"), partial(self._context.navigated.emit, place)))
            steps.append(button(tr("Remove"), partial(self._remove, name), "danger"))
        if finding.can_be_muted or finding.is_muted:
            steps.append(button(tr("Unmute") if finding.is_muted else tr("Mute"), partial(self._mute, name)))
        return steps

    def _mute(self, name: str) -> None:
        mute = partial(self._doctor.mute, name, self._finding.id, not self._finding.is_muted)
        self._context.run(self, mute, lambda _: self.fixed.emit(False))

    def _remove(self, name: str) -> None:
        context = self._context

        def apply(plan: Plan) -> None:
            apply_plans(context, self, [plan], lambda applied: self.fixed.emit(False) if applied else None)

        context.run(self, partial(context.service.configs.plan.remove, self._report.file, name), apply)

    def focus_fix(self) -> None:
        if fix := self._step_holder.findChild(QPushButton):
            fix.setFocus()

    def _show(self, *parts: Part) -> None:
        # A click leaves the focus where it was, and the keys should go on from here.
        self._step_holder.setFocus()
        refill(self._step, *parts)
        self.grew.emit(self._step_holder)

    def _offer(self, problem: str = "") -> None:
        self._job.cancel()
        is_root_cause = self._finding is self._report.findings[0]
        offers: list[Part] = [Banner(problem, "bad")] if problem else []
        for number, fix in enumerate(self._finding.fixes):
            kind: Kind = "primary" if is_root_cause and not number else "normal"
            start = button(tr("Fix…"), partial(self._ask, fix), kind, "tool")
            start.setAccessibleName(tr("Fix: {summary}", summary=fix.summary))
            offers.append(row(start, (label(fix.summary, wrap=True), 1)))
        refill(self._step, *offers)

    def _ask(self, fix: Fix) -> None:
        if not fix.questions:
            self._try(fix, {})
            return
        form = FieldForm(fix.questions, edits=self._answers)

        def answered() -> None:
            try:
                answers = check_values(fix.questions, form.values())
            except FieldError as error:
                form.show_problems(error.problems)
            else:
                self._try(fix, answers)

        form.submitted.connect(answered)
        self._show(form, Flow(button(tr("Try it"), answered, "primary"), self._cancel()))
        form.focus_first()

    def _try(self, fix: Fix, answers: dict[str, object]) -> None:
        self._wait(tr("Trying the fix. Nothing is written yet."), self._cancel())
        trial = self._doctor.plan_fix(self._report, self._finding, answers, fix=fix)
        self._job = job = self._context.run(self, trial, self._propose, self._failed)
        self.destroyed.connect(lambda: job.cancel())

    def _propose(self, planned: PlannedFix) -> None:
        apply = partial(self._check_client, planned)
        go_on = button(tr("Apply the fix"), apply, "primary") if planned.works else button(tr("Apply anyway"), apply)
        diff = [DiffView(planned.diff, most_lines=12)] if planned.diff else []
        self._show(_trial_banner(planned), *diff, Flow(go_on, self._cancel()))

    def _check_client(self, planned: PlannedFix) -> None:
        def go_on(looked: tuple[bool, McptrayError | None]) -> None:
            needs_quit, exposure = looked
            if exposure:
                ask_about_secret(self, exposure.title, partial(self._apply, planned, False, allow_secret=True))
            elif needs_quit and plan:
                ask_to_restart(self, plan, partial(self._apply, planned))
            else:
                self._apply(planned, False)

        configs, plan = self._context.service.configs, planned.plan
        self._context.run(
            self, lambda: (configs.needs_quit(plan), configs.exposure(plan)) if plan else (False, None), go_on
        )

    def _apply(self, planned: PlannedFix, restart: bool, *, allow_secret: bool = False) -> None:
        status = self._wait(tr("Applying the fix…"))

        def show(progress: Progress) -> None:
            status.setText(progress.note or status.text())

        on_progress = self._context.jobs.on_gui(status, show)
        applying = self._doctor.apply_fix(planned, restart=restart, allow_secret=allow_secret, on_progress=on_progress)
        self._context.run(self, applying, self._applied, self._failed)

    def _applied(self, done: AppliedFix) -> None:
        self._answers.clear()
        if done.applied:
            announce(self._context, [done.applied])
        else:
            self._context.edited.emit()
        self.fixed.emit(isinstance(change := done.planned.fix.change, PutEntry) and change.file is None)

    def _failed(self, error: Exception) -> None:
        self._offer(explain(error))

    def _wait(self, text: str, *actions: QWidget) -> QLabel:
        bar, status = busy_bar(), label(text, "quiet", wrap=True)
        self._show(row((status, 1), *actions), bar)
        bar.show()
        return status

    def _cancel(self) -> QWidget:
        return button(tr("Cancel"), self._offer)


def _trial_banner(planned: PlannedFix) -> Banner:
    trial = planned.trial
    if trial is None:
        return Banner(planned.fix.summary)
    if not planned.works:
        return Banner(tr("Tried: this does not help. The fault is still there."), "bad")
    if trial.verdict == "broken":
        return Banner(
            tr("Tried: this fault is gone, and another was behind it: {title}", title=trial.findings[0].title),
            "warning",
        )
    if trial.server is None:
        return Banner(tr("Tried: the file can be read again."), "good")
    return Banner(tr("Tried: with this change the server lists {tools}.", tools=tool_count(len(trial.tools))), "good")
