"""An editor for a list of values, or of names with values."""

from collections.abc import Iterable, Mapping, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import is_secret_name
from mcptray.gui.theme import TIGHT
from mcptray.gui.unsaved import Edits, note
from mcptray.gui.widgets.buttons import button, icon_button, mask, text_box
from mcptray.gui.widgets.layout import STRETCH, column, discard, holder, row
from mcptray.gui.widgets.text import label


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
