"""Forms: one made from `Field`s, with each problem beside its field, and one for rows of values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.common.masking.patterns import is_secret_name
from mcptray.gui import icons
from mcptray.gui.theme import TIGHT, WIDE
from mcptray.gui.widgets.buttons import button, check_box, choice_box, icon_button, mask, text_box
from mcptray.gui.widgets.dialogs import pick_path
from mcptray.gui.widgets.drops import TakesDrops
from mcptray.gui.widgets.layout import STRETCH, add, column, discard, holder, row
from mcptray.gui.widgets.text import label, restyle

# One form's edits by field. The form starts from it and keeps it up to date; it is empty while nothing differs.
Edits = dict[str, Any]


def note(edits: Edits, key: str, value: object, saved: object) -> None:
    """A field that is typed back to its saved value is no edit."""
    if value == saved:
        edits.pop(key, None)
    else:
        edits[key] = value


class _Input(QWidget):
    changed = Signal()

    def value(self) -> Any:
        raise NotImplementedError


class _Switch(_Input):
    def __init__(self, field: Field, value: Any) -> None:
        super().__init__()
        self._box = check_box(tr(field.title), str(value).lower() == "true")
        self._box.toggled.connect(self.changed)
        self.setLayout(row(self._box, STRETCH))
        self.setFocusProxy(self._box)

    def value(self) -> bool:
        return self._box.isChecked()


class _Choice(_Input):
    def __init__(self, field: Field, value: Any) -> None:
        super().__init__()
        choices = [*([""] if field.default is None else []), *field.choices]
        self._box = choice_box(tr(field.title), {choice: choice for choice in choices}, str(value))
        self._box.currentIndexChanged.connect(self.changed)
        self.setLayout(row(self._box))
        self.setFocusProxy(self._box)

    def value(self) -> Any:
        return self._box.currentData()


class _Line(TakesDrops, _Input):
    def __init__(self, field: Field, value: Any, placeholder: str = "") -> None:
        super().__init__()
        self._field = field
        self._box = text_box(tr(field.title), "" if value is None else str(value), placeholder)
        self._box.textChanged.connect(self.changed)
        self.parts = row((self._box, 1))
        self.setLayout(self.parts)
        self.setFocusProxy(self._box)
        if field.type == "secret":
            mask(self._box)
        elif field.type in ("folder", "file"):
            add(self.parts, button(tr("Choose…"), self._pick, icon=field.type))
            self._box.setAcceptDrops(False)  # It would insert a URL.
            self.setAcceptDrops(True)

    def take_drop(self, dropped: Path | str) -> None:
        self._box.setText(str(dropped))

    def value(self) -> str:
        text = self._box.text()
        if self._field.type in ("folder", "file"):
            # Explorer's "Copy as path" adds quotes.
            return text.strip().strip('"')
        return text if self._field.type == "secret" else text.strip()

    def _pick(self) -> None:
        title = tr(self._field.title)
        pick_path(
            self, "folder" if self._field.type == "folder" else "file", title, self._box.setText, start=self.value()
        )


class _Lines(_Input):
    def __init__(self, field: Field, values: Any) -> None:
        super().__init__()
        self._field = field
        self._lines: list[_Line] = []
        self._column = column(spacing=TIGHT)
        another = button(tr("Add another"), lambda: self._add_line(None).setFocus(), "link", "plus")
        self.setLayout(column(self._column, row(another, STRETCH), spacing=TIGHT))
        for value in (values if isinstance(values, list | tuple) else [values]) or [None]:
            self._add_line(value)

    def value(self) -> list[str]:
        return [value for line in self._lines if (value := line.value())]

    def _add_line(self, value: Any) -> _Line:
        line = _Line(self._field, value)
        line.changed.connect(self.changed)
        add(line.parts, icon_button("close", tr("Remove"), lambda: self._remove_line(line)))
        self._lines.append(line)
        self._column.addWidget(line)
        self.setFocusProxy(self._lines[0])
        return line

    def _remove_line(self, line: _Line) -> None:
        self._lines.remove(line)
        if not self._lines:
            self._add_line(None)
        self.setFocusProxy(self._lines[0])
        discard(line)
        self.changed.emit()


def _input_for(field: Field, value: Any, is_stored: bool) -> _Input:
    if field.multiple:
        return _Lines(field, value)
    if field.type == "boolean":
        return _Switch(field, value)
    if field.type == "choice":
        return _Choice(field, value)
    return _Line(field, value, tr("Saved. Leave empty to keep it.") if is_stored else "")


class FieldForm(QWidget):
    """`values()` gives what was typed. Check it with `check_values`, and give a FieldError's problems back."""

    changed = Signal()
    # Enter was pressed in a field.
    submitted = Signal()

    def __init__(
        self,
        fields: Sequence[Field],
        values: Mapping[str, Any] | None = None,
        stored_secrets: Collection[str] = (),
        edits: Edits | None = None,
    ) -> None:
        super().__init__()
        self._edits = {} if edits is None else edits
        self._inputs: dict[str, _Input] = {}
        self._saved = {}
        for field in fields:
            widget = _input_for(field, (values or {}).get(field.key, field.default), field.key in stored_secrets)
            self._saved[field.key] = widget.value()
            if field.key in self._edits:
                widget.deleteLater()
                widget = _input_for(field, self._edits[field.key], field.key in stored_secrets)
            self._inputs[field.key] = widget
            self._note(field.key)
        self._problems = {field.key: label(role="bad", wrap=True) for field in fields}
        self._advanced_keys = {field.key for field in fields if field.advanced}
        self._advanced = holder(column(*(self._block(f) for f in fields if f.advanced), spacing=WIDE))
        self._advanced.hide()
        self._unfold = button(tr("More settings"), self._toggle_advanced, "link", "right")
        usual = [self._block(field) for field in fields if not field.advanced]
        self.setLayout(column(*usual, self._unfold, self._advanced, spacing=WIDE))
        self._unfold.setVisible(bool(self._advanced_keys))
        if self._advanced_keys & self._edits.keys():
            self._toggle_advanced()

    def focus_first(self) -> None:
        next(iter(self._inputs.values())).setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.submitted.emit()
        else:
            super().keyPressEvent(event)

    def values(self) -> dict[str, Any]:
        return {key: widget.value() for key, widget in self._inputs.items()}

    def show_problems(self, problems: Mapping[str, str]) -> None:
        for key in self._inputs:
            self._show_problem(key, problems.get(key, ""))
        if self._advanced_keys & set(problems) and self._advanced.isHidden():
            self._toggle_advanced()
        if first := next((key for key in self._inputs if key in problems), None):
            self._inputs[first].setFocus()

    def _note(self, key: str) -> None:
        note(self._edits, key, self._inputs[key].value(), self._saved[key])

    def _block(self, field: Field) -> QWidget:
        widget = self._inputs[field.key]
        widget.changed.connect(lambda: self._note(field.key))
        widget.changed.connect(self.changed)
        widget.changed.connect(lambda: self._show_problem(field.key, ""))
        layout = column(spacing=TIGHT)
        if not isinstance(widget, _Switch):
            need = label(tr("required") if field.required else "", "quiet")
            add(layout, row(label(tr(field.title), "strong"), need, STRETCH))
        if field.help and not isinstance(widget, _Switch):
            add(layout, label(tr(field.help), "quiet", wrap=True))
        add(layout, widget, self._problems[field.key])
        if field.help and isinstance(widget, _Switch):
            add(layout, label(tr(field.help), "quiet", wrap=True))
        self._problems[field.key].hide()
        return holder(layout)

    def _show_problem(self, key: str, problem: str) -> None:
        self._problems[key].setText(problem)
        self._problems[key].setVisible(bool(problem))
        for box in self._inputs[key].findChildren(QLineEdit):
            restyle(box, "invalid", bool(problem))

    def _toggle_advanced(self) -> None:
        unfolding = self._advanced.isHidden()
        self._advanced.setVisible(unfolding)
        self._unfold.setIcon(icons.icon("down" if unfolding else "right"))


class RowsEditor(QWidget):
    """Each value has a box of its own, so none needs quoting. One beside a secret-looking name is masked."""

    changed = Signal()

    def __init__(
        self, title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], add_title: str, edits: Edits
    ) -> None:
        super().__init__()
        self._headings = headings
        self._rows: dict[QWidget, list[QLineEdit]] = {}
        self._column = column(spacing=TIGHT)
        another = button(add_title, lambda: self._add([""] * len(headings))[0].setFocus(), "link", "plus")
        self.setLayout(column(label(title, "strong"), self._column, row(another, STRETCH), spacing=TIGHT))
        key, saved = f"rows/{len(headings)}", [list(values) for values in rows]
        before, typed = edits.get(key, (saved, saved))
        for values in _rebased(typed, before, saved) if len(headings) == 2 else typed:
            self._add(values)

        def keep() -> None:
            note(edits, key, (saved, self.rows()), (saved, saved))

        self.changed.connect(keep)
        keep()

    def rows(self) -> list[list[str]]:
        return [[box.text() for box in boxes] for boxes in self._rows.values()]

    def pairs(self) -> dict[str, str]:
        return {name.strip(): value for name, value in self.rows() if name.strip()}

    def _add(self, values: Sequence[str]) -> list[QLineEdit]:
        boxes = [text_box(heading, value, heading) for heading, value in zip(self._headings, values, strict=True)]
        for box in boxes:
            box.textChanged.connect(self.changed)
        if len(boxes) == 2:
            _mask_if_secret(*boxes)
            boxes[0].textChanged.connect(lambda: _mask_if_secret(*boxes))
        remove = icon_button("close", tr("Remove"), lambda: self._remove(line))
        line = holder(row(*((box, share) for share, box in enumerate(boxes, 1)), remove, spacing=TIGHT))
        self._rows[line] = boxes
        self._column.addWidget(line)
        return boxes

    def _remove(self, line: QWidget) -> None:
        del self._rows[line]
        discard(line)
        self.changed.emit()


def pairs_editor(is_remote: bool, pairs: Mapping[str, str], edits: Edits) -> RowsEditor:
    """For a URL's headers, or a command's variables."""
    headings = (tr("Name"), tr("Value"))
    if is_remote:
        return RowsEditor(tr("Headers"), headings, pairs.items(), tr("Add a header"), edits)
    return RowsEditor(tr("Environment variables"), headings, pairs.items(), tr("Add a variable"), edits)


def _rebased(typed: list[list[str]], before: list[list[str]], saved: list[list[str]]) -> list[list[str]]:
    """The pairs that are saved now, with the user's edits to those that were saved before."""
    now = {pair[0]: pair[1] for pair in saved}
    # A pair that the user left alone follows the file.
    kept = [
        pair if pair not in before else [pair[0], now[pair[0]]]
        for pair in typed
        if pair not in before or pair[0] in now
    ]
    known = {name for name, _ in (*before, *typed)}
    return kept + [pair for pair in saved if pair[0] not in known]


def _mask_if_secret(name: QLineEdit, value: QLineEdit) -> None:
    if is_secret_name(name.text()) and not value.actions():
        mask(value)
