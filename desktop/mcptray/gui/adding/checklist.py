"""Several servers from one text or export: tick those to add, give what they lack, and install them as one change."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from mcptray.catalog.client_entry import checked_values, preview
from mcptray.catalog.draft import Draft
from mcptray.catalog.runtimes import suitable
from mcptray.clients.editing.plan import Applied
from mcptray.common.errors import ConflictError
from mcptray.common.fields import FieldError
from mcptray.common.i18n import tr
from mcptray.doctor.findings import Progress
from mcptray.gui.adding.forms import TargetChooser
from mcptray.gui.applying import apply_plans
from mcptray.gui.context import Context, explain
from mcptray.gui.jobs import Job
from mcptray.gui.theme import GAP, PAGE, TIGHT, WIDE
from mcptray.gui.widgets.buttons import button, check_box, choice_box, text_box
from mcptray.gui.widgets.form import Edits, FieldForm, note
from mcptray.gui.widgets.layout import STRETCH, column, holder, panel, refill, row, scrolling
from mcptray.gui.widgets.notices import Banner, busy_bar
from mcptray.gui.widgets.text import OneLine, label
from mcptray.service.exporting import Chosen
from mcptray.service.proposals import Request
from mcptray.service.syncing import Batch

_LONGEST_CHOICE = 120


class _Item(QWidget):
    """One server, in one of its forms."""

    def __init__(self, context: Context, forms: Sequence[Draft], edits: Edits) -> None:
        super().__init__()
        self._context, self._forms, self._edits = context, forms, edits
        self.tick = check_box(forms[0].name, checked=True)
        self._name = text_box(tr("Name of {name}", name=forms[0].name), edits.get("/name", forms[0].name))
        self._name.textChanged.connect(lambda name: note(edits, "/name", name, forms[0].name))
        self._rename = button(tr("Rename"), self._name.show, "link")
        self._rename.setAccessibleName(tr("Rename {name}", name=forms[0].name))
        lines = (preview(context.service.host, it, {}).replace("\n", " ")[:_LONGEST_CHOICE] for it in forms)
        self._choice = choice_box(tr("Way to run it"), {str(index): line for index, line in enumerate(lines)})
        self._choice.setSizeAdjustPolicy(self._choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._choice.activated.connect(self._show_form)
        self._place, self.problem = column(spacing=TIGHT), Banner()
        details = holder(column(self._name, self._choice, self._place, self.problem))
        self.tick.toggled.connect(details.setVisible)
        state = [label(tr("Disabled"), "quiet")] if forms[0].exported and not forms[0].exported.is_on else []
        heading = row(self.tick, *state, STRETCH, self._rename)
        self.setLayout(column(panel("card", column(heading, details, spacing=TIGHT, margin=GAP + TIGHT))))
        self._name.setVisible("/name" in edits)
        self._choice.setVisible(len(forms) > 1)
        self._show_form(0)
        context.run(self, partial(context.service.syncing.twin_notice, forms[0]), self.problem.say)

    def chosen(self, as_exported: bool) -> Chosen | None:
        """None while a value is wrong or missing, which the form then points out."""
        draft, values = self._forms[self._choice.currentIndex()].named(self.name), self._fields.values()
        try:
            checked_values(draft, values)
        except FieldError as error:
            self._fields.show_problems(error.problems)
            return None
        return Chosen(draft, values, as_exported)

    @property
    def name(self) -> str:
        return self._name.text().strip()

    def _show_form(self, index: int) -> None:
        draft = self._forms[index]
        self._fields = FieldForm(draft.fields, edits=self._edits)
        runs = label("\n".join([preview(self._context.service.host, draft, {}), *draft.notes]), "quiet", wrap=True)
        refill(self._place, runs, self._fields)
        self._fields.setVisible(bool(draft.fields))


class ChecklistPage(QWidget):
    back = Signal()
    installed = Signal(str)
    finished = Signal()

    def __init__(self, context: Context, drafts: Sequence[Draft], edits: defaultdict[str | None, Edits]) -> None:
        super().__init__()
        self._context, self._job, self._drafts = context, Job(), drafts
        self._items: list[_Item] = []
        self._edits, self._list = edits, column()
        is_export = drafts[0].exported is not None
        self._targets = TargetChooser(context, edits[None], everywhere=is_export)
        self._as_exported = check_box(tr("Each only in the clients that had it"), checked=True)
        self._manage = check_box(tr("Manage them"), checked=not is_export)
        body = column(self._targets, row(self._as_exported, self._manage, STRETCH), self._list, STRETCH, spacing=WIDE)
        body.setContentsMargins(0, 0, TIGHT, 0)
        self._body = scrolling(body)
        self._message, self._busy, self._status = Banner(), busy_bar(), OneLine(role="quiet")
        self._install = button(tr("Check and install"), self._start, "primary")
        self._stop = button(tr("Stop"), self.stop, icon="stop")
        count = len({draft.server for draft in drafts})
        subtitle = label(
            tr("Servers here: {count}. Those that are ticked will be run to check them.", count=count),
            "quiet",
            wrap=True,
        )
        heading = column(label(tr("Review and install"), "title"), subtitle)
        answers = row(button(tr("Back"), self.back.emit, icon="left"), (self._status, 1), self._install, self._stop)
        self.setLayout(column(heading, (self._body, 1), self._message, self._busy, answers, spacing=WIDE, margin=PAGE))
        self._as_exported.setVisible(is_export)
        self._set_busy(True)
        context.run(self, partial(suitable, context.service.host, drafts), self._show_items)

    def stop(self) -> None:
        self._job.cancel()
        self._set_busy(False)

    def _show_items(self, drafts: list[Draft]) -> None:
        forms: dict[str, list[Draft]] = defaultdict(list)
        for draft in drafts:
            forms[draft.server].append(draft)
        self._items = [_Item(self._context, found, self._edits[server]) for server, found in forms.items()]
        refill(self._list, *self._items)
        self._set_busy(False)

    def _set_busy(self, is_busy: bool) -> None:
        self._body.setEnabled(not is_busy)
        self._busy.setVisible(is_busy)
        self._stop.setVisible(is_busy)
        self._install.setVisible(not is_busy)
        self._status.setText("")

    def _start(self, *, force: bool = False, check: bool = True) -> None:
        ticked = [item for item in self._items if item.tick.isChecked()]
        chosen = {item: item.chosen(self._as_exported.isChecked()) for item in ticked}
        if lacking := [item for item in ticked if not chosen[item]]:
            self._message.say(
                tr("A value is still needed for: {keys}.", keys=", ".join(it.name for it in lacking)), "bad"
            )
            self._body.ensureWidgetVisible(lacking[0])
            return
        if not (ticked and self._targets.clients()):
            self._message.say(tr("Tick at least one server and one client."), "bad")
            return
        if len({item.name for item in ticked}) < len(ticked):
            self._message.say(tr("Two of these servers would get the same name."), "bad")
            return
        try:
            project = self._targets.project()
        except FieldError:
            return  # It is shown beside its field.

        def show_progress(progress: Progress) -> None:
            if self._job.is_active and progress.server:
                self._status.setText(tr("Checking {name}…", name=progress.server))

        self._message.say("")
        self._set_busy(True)
        like = Request(
            self._drafts[0],
            self._targets.clients(),
            {},
            project,
            force,
            force,
            self._targets.cmd(),
            manage=self._manage.isChecked(),
        )
        on_progress = self._context.jobs.on_gui(self, show_progress)
        work = self._context.service.exporting.ready(
            [it for it in chosen.values() if it], like, check=check, on_progress=on_progress
        )
        self._job = self._context.run(self, work, partial(self._write, ticked, force), self._failed)

    def _failed(self, error: Exception) -> None:
        self._set_busy(False)
        self._message.say(explain(error), "bad")

    def _write(self, ticked: list[_Item], force: bool, batch: Batch) -> None:
        def written(applied: list[Applied]) -> None:
            self._set_busy(False)
            if len(applied) < len(batch.plans):
                self._message.say(tr("Not every file was written. The main window says why."), "bad")
                return
            if not batch.failures:
                self._edits.clear()
                self.finished.emit()
                return
            for item in ticked:
                reasons = [str(it) for it in batch.failures if batch.servers.get(str(it)) == item.name]
                item.problem.say("".join(reasons[:1]), "bad")
                item.tick.setChecked(bool(reasons))
            left = [item for item in ticked if item.tick.isChecked()]
            if any(isinstance(it, ConflictError) for it in batch.failures):
                again = button(tr("Replace it"), partial(self._start, force=True))
            else:
                again = button(tr("Install anyway"), partial(self._start, force=force, check=False))
            names = ", ".join(item.name for item in left)
            text = tr(
                "Entries written: {count}. Left out: {names}",
                count=sum(bool(it.change_id) for it in applied),
                names=names,
            )
            self._message.say(text, "warning", again)
            for item in left[:1]:
                QTimer.singleShot(50, item, partial(self._body.ensureWidgetVisible, item))

        self._stop.hide()
        apply_plans(self._context, self, [plan.with_warnings(batch.notes) for plan in batch.plans], written)
