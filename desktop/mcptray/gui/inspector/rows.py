"""The rows of a result."""

import csv
import io
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QTableView, QWidget

from mcptray.common.i18n import tr
from mcptray.gui.theme import TIGHT, WIDE, colour
from mcptray.gui.widgets.layout import column
from mcptray.gui.widgets.table import style_table
from mcptray.gui.widgets.text import label, tooltip
from mcptray.inspector.results import Table, cell_text

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_LONGEST_CELL, _LONGEST_TIP = 300, 2000
_WIDEST_COLUMN = 320
_MEASURED_ROWS = _MEASURED_COLUMNS = 30


class _Model(QAbstractTableModel):
    table = Table([], [])

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return len(self.table.rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self.table.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        is_title = role == _Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.table.columns[section][:_LONGEST_CELL] if is_title else None

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        cells = self.table.rows[index.row()]
        value = cells[index.column()] if index.column() < len(cells) else ""
        match role:
            case _Role.DisplayRole:
                return cell_text(value)[:_LONGEST_CELL].replace("\n", " ↵ ")
            case _Role.ToolTipRole:
                return tooltip(cell_text(value)[:_LONGEST_TIP])
            case _Role.ForegroundRole if value is None:
                return colour("quiet")
        return None


class RowsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._model = _Model(self)
        self._view = QTableView()
        self._view.setModel(self._model)
        style_table(self._view, tr("The result's rows"), row_padding=8)
        self._view.horizontalHeader().setResizeContentsPrecision(_MEASURED_ROWS)
        self._note = label(role="warning", wrap=True)
        self.setLayout(column((self._view, 1), self._note, spacing=TIGHT))

    def show_table(self, table: Table) -> None:
        self._model.beginResetModel()
        self._model.table = table
        self._model.endResetModel()
        header = self._view.horizontalHeader()
        for index in range(min(len(table.columns), _MEASURED_COLUMNS)):
            wanted = max(self._view.sizeHintForColumn(index), header.sectionSizeHint(index))
            self._view.setColumnWidth(index, min(wanted + WIDE, _WIDEST_COLUMN))
        self._note.setText(table.note[:_LONGEST_TIP])
        self._note.setVisible(bool(table.note))

    def as_text(self) -> str:
        """Tab-separated, as a spreadsheet takes it."""
        table, text = self._model.table, io.StringIO()
        rows = ([cell_text(value) for value in cells] for cells in table.rows)
        csv.writer(text, "excel-tab", lineterminator="\n").writerows([table.columns, *rows])
        return text.getvalue()
