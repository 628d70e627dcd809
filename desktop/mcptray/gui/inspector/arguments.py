"""An item's arguments: a form made from its schema, or raw JSON.

Not the settings' `FieldForm`: arguments keep their spaces and line breaks, and a switch can also be left out.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QWidget

from mcptray.common.errors import UsageError
from mcptray.common.fields import FieldError
from mcptray.common.i18n import tr
from mcptray.gui.theme import GAP, TIGHT
from mcptray.gui.widgets.buttons import Toggles, choice_box
from mcptray.gui.widgets.code import CodeEditor
from mcptray.gui.widgets.form import Edits, note
from mcptray.gui.widgets.layout import STRETCH, add, column, holder, row
from mcptray.gui.widgets.text import OneLine, label, tooltip
from mcptray.inspector.arguments import Parameter, arguments_from, parse_arguments, text_for, texts_from
from mcptray.inspector.items import indented

_MOST_LINES = 8
_LONGEST_DESCRIPTION = 600


class _GrowingEditor(CodeEditor):
    submitted = Signal()

    def __init__(self, name: str, *, enter_submits: bool, least_lines: int = 1) -> None:
        super().__init__(name)
        self._enter_submits, self._least_lines = enter_submits, least_lines
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def text(self) -> str:
        # toPlainText would turn no-break spaces into ordinary ones.
        return self.document().toRawText().replace("\u2029", "\n")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self._enter_submits and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.submitted.emit()
        else:
            self.insertPlainText("\n")

    def _fit(self) -> None:
        lines = min(max(self.document().lineCount(), self._least_lines), _MOST_LINES)
        self.setFixedHeight(lines * (self.fontMetrics().lineSpacing() + 1) + 20)


class _Input(QWidget):
    submitted = Signal()

    def __init__(self, parameter: Parameter, edits: Edits) -> None:
        super().__init__()
        self._problem = label(role="bad", wrap=True)
        default = "" if parameter.default is None else text_for(parameter, parameter.default)
        hint = tr("Default: {value}", value=default[:100]) if default else ""
        self._editor = self._choice(parameter, hint) if parameter.input == "choice" else self._text(parameter, hint)
        facts = " · ".join([parameter.type, *([tr("required")] if parameter.required else [])])
        layout = column(row(label(parameter.name[:60], "strong"), (OneLine(facts, "quiet"), 1)), spacing=TIGHT)
        add(layout, self._editor, self._problem)
        if parameter.description:
            add(layout, label(parameter.description[:_LONGEST_DESCRIPTION], "quiet", wrap=True))
        self.setLayout(layout)
        self.setFocusProxy(self._editor)
        self._problem.hide()
        if typed := edits.get(parameter.name):
            self.set_text(typed)
        changed = self._editor.currentIndexChanged if isinstance(self._editor, QComboBox) else self._editor.textChanged
        changed.connect(lambda *_: note(edits, parameter.name, self.text(), ""))

    def text(self) -> str:
        return str(self._editor.currentData()) if isinstance(self._editor, QComboBox) else self._editor.text()

    def set_text(self, text: str) -> None:
        if isinstance(self._editor, QComboBox):
            self._editor.setCurrentIndex(max(self._editor.findData(text), 0))
        else:
            self._editor.setPlainText(text)

    def show_problem(self, problem: str = "") -> None:
        self._problem.setText(problem)
        self._problem.setVisible(bool(problem))

    def _choice(self, parameter: Parameter, hint: str) -> QComboBox:
        titles = {"": hint or tr("Not given")}
        for choice in parameter.choices:
            text = text_for(parameter, choice)
            titles[text] = choice if choice and isinstance(choice, str) else text
        box = choice_box(parameter.name, titles)
        box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        box.currentIndexChanged.connect(lambda: self.show_problem())
        return box

    def _text(self, parameter: Parameter, hint: str) -> _GrowingEditor:
        is_one_value = parameter.input in ("text", "number")
        editor = _GrowingEditor(parameter.name, enter_submits=is_one_value)
        editor.setPlaceholderText(hint or {"lines": tr("One a line"), "json": "JSON"}.get(parameter.input, ""))
        if parameter.input == "text":
            editor.setToolTip(tooltip(tr("Enter runs it. Shift+Enter starts a new line.")))
        editor.textChanged.connect(self.show_problem)
        editor.submitted.connect(self.submitted)
        return editor


class ArgumentsEditor(QWidget):
    submitted = Signal()
    # A widget that the user must see.
    attention = Signal(QWidget)

    def __init__(self, parameters: Sequence[Parameter], edits: Edits) -> None:
        super().__init__()
        self._edits = edits
        self._parameters = parameters
        self._inputs = {parameter.name: _Input(parameter, edits.setdefault("form", {})) for parameter in parameters}
        for widget in self._inputs.values():
            widget.submitted.connect(self.submitted)
        fields: list[QWidget] = [*self._inputs.values()] or [label(tr("It takes no arguments."), "quiet")]
        self._form = holder(column(*fields, spacing=GAP + TIGHT))
        self._json = _GrowingEditor(tr("Arguments as JSON"), enter_submits=False, least_lines=3)
        self._problem = label(role="bad", wrap=True)
        self._json.textChanged.connect(self._problem.hide)
        self._mode = Toggles({"form": tr("Form"), "json": tr("Raw JSON")})
        self._mode.asked.connect(self._switch)
        heading = row(label(tr("Arguments"), "quiet"), STRETCH, self._mode)
        self.setLayout(column(heading, self._form, self._json, self._problem, spacing=TIGHT))
        self._problem.hide()
        self._json.setPlainText(edits.get("json", ""))
        self._json.textChanged.connect(lambda: edits.update(json=self._json.text()))
        self._show_mode(edits.get("mode", "form"))

    def arguments(self, *, complete: bool = True) -> dict[str, Any] | None:
        """None if something is wrong, which is then shown where it is."""
        try:
            if self._mode.current == "json":
                return parse_arguments(self._json.text())
            texts = {name: widget.text() for name, widget in self._inputs.items()}
            return arguments_from(self._parameters, texts, complete=complete)
        except FieldError as error:
            self._show_problems(error.problems)
        except UsageError as error:
            self._show_json_problem(str(error))
        return None

    def current_input(self) -> QWidget | None:
        """The one that has the focus, or else the first."""
        inputs: list[QWidget] = [self._json] if self._mode.current == "json" else [*self._inputs.values()]
        return next((widget for widget in inputs if widget.hasFocus()), inputs[0] if inputs else None)

    def _switch(self, mode: str) -> None:
        if (arguments := self.arguments(complete=False)) is None:
            return
        if mode == "json":
            self._json.setPlainText(indented(arguments))
        elif (texts := texts_from(self._parameters, arguments)) is None:
            self._show_json_problem(tr("The form cannot hold these arguments exactly. Run them from here."))
            return
        else:
            for name, widget in self._inputs.items():
                widget.set_text(texts.get(name, ""))
        self._show_mode(mode)

    def _show_mode(self, mode: str) -> None:
        self._edits["mode"] = mode
        self._mode.choose(mode)
        self._form.setVisible(mode == "form")
        self._json.setVisible(mode == "json")
        self.setFocusProxy(self._json if mode == "json" else next(iter(self._inputs.values()), self._form))

    def _show_problems(self, problems: Mapping[str, str]) -> None:
        for name, widget in self._inputs.items():
            widget.show_problem(problems.get(name, ""))
        first = self._inputs[next(iter(problems))]
        first.setFocus()
        self.attention.emit(first)

    def _show_json_problem(self, problem: str) -> None:
        self._problem.setText(problem)
        self._problem.show()
        self.attention.emit(self._problem)
