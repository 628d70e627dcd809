"""One tool, resource, template or prompt: what it is, its arguments, and the result of trying it."""

import re
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QBoxLayout, QSplitter, QWidget

from mcptray.common.i18n import tr
from mcptray.gui.context import Context, explain
from mcptray.gui.inspector.arguments import ArgumentsEditor
from mcptray.gui.inspector.result import ResultView
from mcptray.gui.jobs import Job
from mcptray.gui.theme import GAP, TIGHT, Tone
from mcptray.gui.widgets.buttons import button, icon_button
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.dialogs import confirm
from mcptray.gui.widgets.form import Edits
from mcptray.gui.widgets.layout import STRETCH, Flow, column, row, scrolling
from mcptray.gui.widgets.text import OneLine, badge, label, tooltip
from mcptray.inspector.arguments import parameters_of
from mcptray.inspector.items import Effect, Item, Outcome, indented

if TYPE_CHECKING:
    from mcptray.inspector.connection import Inspection

EFFECT_TONES: dict[Effect, Tone] = {"reads": "good", "changes": "warning", "destroys": "bad", "unstated": "quiet"}
_FOLDED_LENGTH = 160
_LONGEST_DESCRIPTION = 20_000


class ItemPane(QWidget):
    def __init__(self, context: Context, connection: "Inspection | None", item: Item, edits: Edits) -> None:
        super().__init__()
        self.item = item
        self.connection = connection
        self._context = context
        self._job = Job()
        self._must_ask = item.effect in ("destroys", "unstated")

        verb = {"tool": tr("Run"), "prompt": tr("Get")}.get(item.kind, tr("Read"))
        self._run = button(verb, self._ask_and_run, "primary", "play")
        self._cancel = button(tr("Cancel"), self.cancel, icon="stop")
        keys = QKeySequence("Ctrl+Return")
        self._run.setToolTip(tooltip(keys.toString(QKeySequence.SequenceFormat.NativeText)))
        for sequence, action in ((keys, self._ask_and_run), ("Ctrl+Enter", self._ask_and_run), ("Esc", self.cancel)):
            shortcut = QShortcut(sequence, self, context=Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.activated.connect(action)

        self._definition = CodeView(tr("Definition"), most_lines=14)
        show_definition = icon_button("code", tr("Show its definition"))
        show_definition.setCheckable(True)
        show_definition.toggled.connect(self._show_definition)
        self._arguments = ArgumentsEditor(parameters_of(item), edits)
        self._arguments.submitted.connect(self._ask_and_run)
        self._arguments.attention.connect(self._reveal)
        body = column(self._definition, Flow(*self._badges()), self._description(), self._arguments, STRETCH)
        body.setContentsMargins(0, 0, TIGHT, 0)
        self._scroll = scrolling(body)
        self._result = ResultView(context)
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=GAP)
        self._splitter.addWidget(self._scroll)
        self._splitter.addWidget(self._result)

        name = OneLine(item.name or item.address, "heading")
        self.setLayout(column(row((name, 1), show_definition, self._run, self._cancel), (self._splitter, 1)))
        self._arguments.setHidden(item.kind == "resource")
        for widget in (self._definition, self._result, self._cancel):
            widget.hide()

    @property
    def is_busy(self) -> bool:
        return self._job.is_active

    def focus_arguments(self) -> None:
        (self._run if self._arguments.isHidden() else self._arguments).setFocus()

    def cancel(self) -> None:
        if self._job.is_active:
            self._job.cancel()
            self._result.show_cancelled()
            self._update_buttons()

    def _badges(self) -> list[QWidget]:
        item = self.item
        if item.kind != "tool":
            facts = [item.address if item.kind != "prompt" else "", str(item.definition.get("mimeType") or "")]
            return [badge(fact if len(fact) <= 44 else fact[:43] + "…") for fact in facts if fact]
        cost = badge(tr("about {count} tokens", count=f"{item.tokens:,}"))
        cost.setToolTip(tooltip(tr("What its definition adds to every request to the model")))
        effect = badge(item.effect_title, EFFECT_TONES[item.effect])
        effect.setToolTip(tooltip(tr("This is what the server says about the tool. mcptray cannot check it.")))
        return [effect, *map(badge, item.hint_titles), cost]

    def _description(self) -> QBoxLayout:
        """A long one is folded, so that the form stays in sight."""
        whole = (self.item.description or self.item.title or tr("It has no description."))[:_LONGEST_DESCRIPTION]
        folded = " ".join(whole.split())
        if len(folded) <= _FOLDED_LENGTH + 40:
            return column(label(whole, wrap=True))
        text = label(re.sub(r" \S{0,15}$", "", folded[:_FOLDED_LENGTH]).rstrip(".,;:") + "…", wrap=True)
        more = button(tr("Read all"), lambda: text.setText(whole), "link")
        more.clicked.connect(more.hide)
        return column(text, row(more, STRETCH), spacing=0)

    def _show_definition(self, shown: bool) -> None:
        self._definition.setVisible(shown)
        if shown:
            self._definition.show_text(indented(self.item.definition))
            self._scroll.verticalScrollBar().setValue(0)

    def _reveal(self, widget: QWidget) -> None:
        # After the layout has made room for whatever has just appeared.
        QTimer.singleShot(0, widget, lambda: self._scroll.ensureWidgetVisible(widget, 0, GAP))

    def _ask_and_run(self) -> None:
        if self.is_busy or (arguments := self._arguments.arguments()) is None:
            return
        run = partial(self._start, arguments)
        if not self._must_ask:
            run()
            return

        def run_and_trust() -> None:
            self._must_ask = False
            run()

        name = self.item.name[:100]
        if self.item.effect == "destroys":
            message = tr("Run “{name}”?\nIt may delete or overwrite data, and mcptray cannot undo that.", name=name)
        else:
            message = tr("Run “{name}”?\nThe server does not say whether it changes or deletes anything.", name=name)
        trust = (tr("Run and stop asking"), run_and_trust) if self.item.effect == "unstated" else None
        shown = CodeView(tr("Arguments"), indented(arguments), most_lines=10) if arguments else None
        confirm(self, message, tr("Run it"), run, detail=shown, other=trust)

    def _start(self, arguments: Mapping[str, Any]) -> None:
        if self.connection is None:  # It was lost while the question was open.
            return
        on_progress = self._context.jobs.on_gui(self, self._show_progress)
        call = self.connection.use(self.item, arguments, on_progress)
        self._job = self._context.run(self, call, self._finish, self._fail)
        if self._result.isHidden():
            self._make_room_for_result()
        self._result.show_running()
        self._update_buttons()

    def _make_room_for_result(self) -> None:
        self._result.show()
        content, height = self._scroll.widget(), self._splitter.height()
        assert content
        upper = min(content.heightForWidth(content.width()) + GAP, height * 2 // 5)
        self._splitter.setSizes([upper, height - upper])
        if current := self._arguments.current_input():
            self._reveal(current)

    def _show_progress(self, text: str) -> None:
        if self.is_busy:
            self._result.show_progress(text)

    def _finish(self, outcome: Outcome) -> None:
        self._result.show_outcome(outcome)
        self._update_buttons()

    def _fail(self, error: Exception) -> None:
        self._result.show_failure(explain(error))
        self._update_buttons()

    def _update_buttons(self) -> None:
        shown, hidden = (self._cancel, self._run) if self.is_busy else (self._run, self._cancel)
        shown.show()
        if hidden.hasFocus():
            shown.setFocus()
        hidden.hide()
