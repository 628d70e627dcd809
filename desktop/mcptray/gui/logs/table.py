"""A table of the records that pass a filter. It stays at its end while they arrive."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelectionModel,
    QObject,
    QRect,
    QRectF,
    Qt,
    Signal,
)
from PySide6.QtGui import QFontMetrics, QKeyEvent, QKeySequence, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from mcptray.common.i18n import tr
from mcptray.gui.icons import paint_icon
from mcptray.gui.logs.columns import RecordCell, RecordColumn, marker_colour
from mcptray.gui.theme import GAP, TIGHT, code_font, colour
from mcptray.gui.widgets.table import ROOT, Index, style_table
from mcptray.logs.records import Record
from mcptray.logs.store import Filter, LogStore

_DISPLAY = int(Qt.ItemDataRole.DisplayRole)
_ALIGNMENT = int(Qt.ItemDataRole.TextAlignmentRole)
# Filtered in one turn of the event loop, which takes a few milliseconds.
_ROWS_AT_ONCE = 10_000
_ICON = 14
# In characters.
_NARROW = 110
# More than fits on any screen. Measuring the whole of a long line would be slow.
_MOST_CHARACTERS = 400
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class RecordModel(QAbstractTableModel):
    """Holds only sequence numbers, and changes only when it is asked to `pull`."""

    def __init__(self, parent: QObject, columns: Sequence[RecordColumn]) -> None:
        super().__init__(parent)
        self.columns = columns
        self.store = LogStore()
        self.filter = Filter()
        self.is_narrow = False
        self._sequences = array("q")
        self._examined = 0

    @property
    def is_behind(self) -> bool:
        return self._examined < self.store.span().stop

    def show_records(self, store: LogStore, wanted: Filter) -> None:
        self.beginResetModel()
        self.store, self.filter = store, wanted
        self._sequences, self._examined = array("q"), 0
        self.endResetModel()

    def pull(self) -> int:
        """Catches up with the store by one step. Returns how many rows left the top."""
        held = self.store.span()
        if gone := bisect_left(self._sequences, held.start):
            self.beginRemoveRows(ROOT, 0, gone - 1)
            del self._sequences[:gone]
            self.endRemoveRows()
        start = max(self._examined, held.start)
        self._examined = min(held.stop, start + _ROWS_AT_ONCE)
        if new := self.store.select(self.filter, range(start, self._examined)):
            self.beginInsertRows(ROOT, len(self._sequences), len(self._sequences) + len(new) - 1)
            self._sequences.extend(new)
            self.endInsertRows()
        return gone

    def record(self, row: int) -> Record | None:
        return self.store.get(self._sequences[row]) if 0 <= row < len(self._sequences) else None

    def sequence(self, row: int) -> int:
        return self._sequences[row]

    def row_of(self, sequence: int) -> int | None:
        row = bisect_left(self._sequences, sequence)
        return row if row < len(self._sequences) and self._sequences[row] == sequence else None

    def records(self, rows: Iterable[range]) -> Iterator[Record]:
        """Those rows as they are now, for another thread to go through."""
        sequences = array("q")
        for span in rows:
            sequences += self._sequences[span.start : span.stop]
        return filter(None, map(self.store.copy().get, sequences))

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._sequences)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        """For screen readers. The table paints from the records."""
        if role == _DISPLAY and (record := self.record(index.row())):
            return self.columns[index.column()].cell(record, "").text
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        column = self.columns[section]
        if role == _ALIGNMENT and column.is_number:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return tr(column.title) if role == _DISPLAY and not (column.has_icon and self.is_narrow) else None


class RecordTable(QTableView):
    copy_requested = Signal()
    following_changed = Signal()

    def __init__(self, name: str, model: RecordModel) -> None:
        super().__init__()
        self._model = model
        self._code_font = code_font()
        self._is_following = True
        # While this is set, the scroll bar is moved by us and not by the user.
        self._is_adjusting = False
        self.setModel(model)
        style_table(self, name, row_padding=GAP)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerItem)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # A header asks whether its whole column is selected, which takes a call for each row. These never see any.
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSelectionModel(QItemSelectionModel(model, header))
            header.setSectionsClickable(False)
        self.horizontalHeader().setStretchLastSection(False)
        self.horizontalHeader().setMinimumSectionSize(_ICON)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)

    @property
    def is_following(self) -> bool:
        return self._is_following

    def follow(self, following: bool = True) -> None:
        if following:
            self.scrollToBottom()
        if following != self._is_following:
            self._is_following = following
            self.following_changed.emit()

    def pull(self) -> None:
        """Takes in new records. Unless it is following them, the rows in view stay where they are."""
        bar = self.verticalScrollBar()
        top = bar.value()
        self._is_adjusting = True
        gone = self._model.pull()
        if self._is_following:
            self.scrollToBottom()
        else:
            self.updateGeometries()
            bar.setValue(top - gone)
        self._is_adjusting = False

    def selected_rows(self) -> list[range]:
        """As ranges, since a list of 200,000 indexes takes seconds to make."""
        selection = self.selectionModel().selection()
        spans = {range(selection.at(i).top(), selection.at(i).bottom() + 1) for i in range(selection.count())}
        return sorted(spans, key=lambda span: span.start)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_requested.emit()
        elif event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End):
            is_end = event.key() == Qt.Key.Key_End
            self.selectRow(self._model.rowCount() - 1 if is_end else 0)
            self.follow(is_end)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._is_adjusting = True
        self._fit_columns()
        super().resizeEvent(event)
        if self._is_following:
            self.scrollToBottom()
        elif self.selectionModel().hasSelection():
            self.scrollTo(self.currentIndex())
        self._is_adjusting = False

    def paintEvent(self, event: QPaintEvent) -> None:
        """Row by row. A delegate would cross between Qt and Python several times for each cell."""
        area, selected = event.rect(), self.selected_rows()
        first, last = self.rowAt(area.top()), self.rowAt(area.bottom())
        if first < 0:
            return
        shown = [(index, column) for index, column in enumerate(self._model.columns) if not self.isColumnHidden(index)]
        places = [(column, self.columnViewportPosition(index), self.columnWidth(index)) for index, column in shown]
        height, width = self.verticalHeader().defaultSectionSize(), self.viewport().width()
        with QPainter(self.viewport()) as painter:
            for row in range(first, self._model.rowCount() if last < 0 else last + 1):
                line = QRect(0, self.rowViewportPosition(row), width, height)
                if any(row in span for span in selected):
                    painter.fillRect(line, colour("selection"))
                if record := self._model.record(row):
                    self._paint_row(painter, line, record, places)

    def _paint_row(
        self, painter: QPainter, line: QRect, record: Record, places: list[tuple[RecordColumn, int, int]]
    ) -> None:
        search = self._model.filter.search
        for column, left, width in places:
            area = QRect(left + TIGHT, line.top(), width - 2 * TIGHT, line.height())
            cell = column.cell(record, search.lower())
            if column.has_icon:
                if cell.icon:
                    top = area.top() + (area.height() - _ICON) // 2
                    paint_icon(painter, QRectF(area.left(), top, _ICON, _ICON), cell.icon, cell.icon)
                area.setLeft(area.left() + _ICON + TIGHT)
            if cell.note:
                painter.setFont(self.font())
                painter.setPen(colour("quiet"))
                painter.drawText(area, _RIGHT, cell.note)
                area.setWidth(area.width() - self.fontMetrics().horizontalAdvance(cell.note) - GAP)
            self._paint_text(painter, area, column, cell, "" if column.sample else search)

    def _paint_text(self, painter: QPainter, area: QRect, column: RecordColumn, cell: RecordCell, search: str) -> None:
        painter.setFont(self._code_font if column.is_code else self.font())
        metrics, text = painter.fontMetrics(), cell.text
        found = re.search(re.escape(search), text, re.IGNORECASE) if search else None
        if found and found.start() > 20 and metrics.horizontalAdvance(text[: min(found.end() + 2, 999)]) > area.width():
            text = "…" + text[found.start() - 12 :]
        text = text[:_MOST_CHARACTERS].replace("\t", "  ").replace("\n", " ")
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
        if found:
            for match in re.finditer(re.escape(search), text, re.IGNORECASE):
                left = area.left() + metrics.horizontalAdvance(text[: match.start()])
                marked = QRect(left, area.top() + 2, metrics.horizontalAdvance(match[0]), area.height() - 4)
                painter.fillRect(marked, marker_colour())
        painter.setPen(colour(cell.colour))
        painter.drawText(area, _RIGHT if column.is_number else _LEFT, text)

    def _fit_columns(self) -> None:
        is_narrow = self._model.is_narrow = self.width() < _NARROW * self.fontMetrics().averageCharWidth()
        for index, column in enumerate(self._model.columns):
            if not column.sample:
                self.horizontalHeader().setSectionResizeMode(index, QHeaderView.ResizeMode.Stretch)
                continue
            metrics = QFontMetrics(self._code_font) if column.is_code else self.fontMetrics()
            width = metrics.horizontalAdvance(column.sample) + 2 * TIGHT + GAP
            if column.has_icon:
                width = _ICON + 2 * TIGHT if is_narrow else _ICON + TIGHT + width
            self.setColumnWidth(index, width)
            if column.is_hidden_when_narrow:
                self.setColumnHidden(index, is_narrow)

    def _scrolled(self, value: int) -> None:
        if not self._is_adjusting:
            self.follow(value == self.verticalScrollBar().maximum())
