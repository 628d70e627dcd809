"""The table of servers. A click opens a row, its box selects it, and columns give way as the window narrows."""

from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, QPoint, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from mcptray.common.i18n import tr
from mcptray.gui.dashboard import cells
from mcptray.gui.dashboard.model import FIGURES, Column, Row, ServerModel
from mcptray.gui.icons import paint_icon
from mcptray.gui.looks import look_of
from mcptray.gui.theme import GAP, TIGHT, WIDE, colour
from mcptray.gui.widgets.table import style_table

_FIRST_TO_GO = (Column.LAST_USE, Column.VERSION, Column.MEMORY, Column.TOOLS, Column.MANAGED, Column.CLIENTS)
# A longer name is cut before a column with content goes, and is shown whole wherever there is room.
_USUAL_NAME = 150
_ARROW = 12
_ADDING = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
_Select = QItemSelectionModel.SelectionFlag


class _Header(QHeaderView):
    def __init__(self, table: "ServerTable") -> None:
        super().__init__(Qt.Orientation.Horizontal, table)
        self._table = table
        self.setSectionsClickable(True)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(1, self.fontMetrics().height() + WIDE + 2)

    def paintSection(self, painter: QPainter, area: QRect, column: int) -> None:
        painter.fillRect(area.adjusted(0, area.height() - 1, 0, 0), colour("border"))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        title, is_sorted = self.model().headerData(column, self.orientation()), column == self.sortIndicatorSection()
        inner = area.adjusted(cells.BOX_WIDTH if column == Column.NAME else GAP, 0, -GAP, 0)
        if column == Column.NAME:
            chosen, states = len(self._table.selected_keys()), Qt.CheckState
            some = states.Checked if chosen == self.model().rowCount() else states.PartiallyChecked
            cells.paint_box(painter, area, some if chosen else states.Unchecked)
        cells.paint_text(painter, inner, title, "text" if is_sorted else "quiet", is_figure=column in FIGURES)
        if is_sorted and title:
            width = self.fontMetrics().horizontalAdvance(title) + 2
            left = inner.right() - width - _ARROW if column in FIGURES else inner.left() + width
            name = "up" if self.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder else "down"
            paint_icon(painter, QRectF(left, area.center().y() - _ARROW / 2 + 1, _ARROW, _ARROW), name)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.position().x() >= cells.BOX_WIDTH:
            super().mousePressEvent(event)
        elif self._table.selected_keys():
            self._table.clearSelection()
        else:
            self._table.selectAll()


class ServerTable(QTableView):
    # A server's key, and the column whose own action is meant: NAME for any cell that has none.
    chosen = Signal(str, int)

    def __init__(self) -> None:
        super().__init__()
        self.servers = ServerModel(self)
        self._hovered, self._pressed = (-1, -1), ("", -1)
        self._kept: tuple[set[str], str] = (set(), "")
        self._wanted: dict[Column, int] = {}
        self._empty: set[Column] = set()
        self.setHorizontalHeader(_Header(self))
        self.setModel(self.servers)
        style_table(self, tr("Servers"), row_padding=20)
        self._line = self.verticalHeader().defaultSectionSize()
        self.horizontalHeader().setStretchLastSection(False)
        self.horizontalHeader().setMinimumSectionSize(1)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalScrollBar().setSingleStep(self._line // 2)
        self.setMouseTracking(True)
        self.sortByColumn(Column.STATE, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.servers.modelAboutToBeReset.connect(self._keep_selection)
        self.servers.modelReset.connect(self._restore_selection)
        self.servers.dataChanged.connect(self._measure)
        self.selectionModel().selectionChanged.connect(self._repaint_all)
        self.selectionModel().currentChanged.connect(self._repaint_all)

    def selected_keys(self) -> list[str]:
        selection = self.selectionModel().selection()
        spans = map(selection.at, range(selection.size()))
        rows = {row for span in spans for row in range(span.top(), span.bottom() + 1)}
        return [self.servers.rows[row].key for row in sorted(rows) if row < len(self.servers.rows)]

    def current_key(self) -> str:
        row = self.currentIndex().row()
        return self.servers.rows[row].key if 0 <= row < len(self.servers.rows) else ""

    def point_at(self, key: str, *, scroll: bool = True) -> None:
        """Makes its row the keyboard's, without selecting it."""
        for number in (number for number, row in enumerate(self.servers.rows) if row.key == key):
            self.setAutoScroll(scroll)
            self.selectionModel().setCurrentIndex(index := self.servers.index(number, 0), _Select.NoUpdate)
            self.setAutoScroll(True)
            if scroll:
                self.scrollTo(index)

    def paintEvent(self, event: QPaintEvent) -> None:
        """By rows and not through a delegate, since a reason runs on below the other cells."""
        first, selected = max(self.rowAt(event.rect().top()), 0), set(self.selected_keys())
        with QPainter(self.viewport()) as painter:
            for number, row in enumerate(self.servers.rows[first:], first):
                if self.rowViewportPosition(number) > event.rect().bottom():
                    break
                self._paint_row(painter, number, row, row.key in selected)

    def _paint_row(self, painter: QPainter, number: int, row: Row, is_selected: bool) -> None:
        area = QRect(0, self.rowViewportPosition(number), self.viewport().width(), self.rowHeight(number))
        if is_selected or number == self._hovered[0]:
            painter.fillRect(area, colour("selection" if is_selected else "window"))
        painter.fillRect(area.adjusted(0, area.height() - 1, 0, 0), colour("hover"))
        if self.hasFocus() and number == self.currentIndex().row():
            painter.fillRect(QRect(0, area.top(), 2, area.height()), colour("info"))
        for column in (column for column in Column if not self.isColumnHidden(column)):
            cell = QRect(self.columnViewportPosition(column), area.top(), self.columnWidth(column), self._line)
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            cells.paint_cell(
                painter, cell, row, column, is_selected=is_selected, is_hot=self._hovered == (number, column)
            )
            painter.restore()
        if row.triage.reason:
            left = self.columnViewportPosition(Column.STATE) + cells.STATE_INDENT
            below = area.adjusted(left, self._line - TIGHT, -GAP, -GAP + 2)
            cells.paint_text(painter, below, row.triage.reason, "text" if row.triage.is_troubled else "quiet")

    def _target(self, point: QPoint) -> tuple[int, int]:
        """The row at that point, and the column that would act."""
        number, column = self.rowAt(point.y()), self.columnAt(point.x())
        if number < 0:
            return -1, -1
        row = self.servers.rows[number]
        acts = {
            Column.MANAGED: row.managed in ("on", "off") and point.x() - self.columnViewportPosition(column) < 44,
            Column.TOOLS: row.tools is not None,
            Column.TOKENS: row.tools is not None,
            Column.STEP: row.triage.step is not None,
        }
        is_on_line = point.y() - self.rowViewportPosition(number) < self._line
        return number, column if column >= 0 and is_on_line and acts.get(Column(column)) else Column.NAME

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hover(self._target(event.position().toPoint()))

    def leaveEvent(self, event: QEvent) -> None:
        self._hover((-1, -1))

    def _hover(self, target: tuple[int, int]) -> None:
        if target != self._hovered:
            self._hovered = target
            self.viewport().setCursor(
                Qt.CursorShape.PointingHandCursor if target[1] > 0 else Qt.CursorShape.ArrowCursor
            )
            self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        (number, column), self._pressed = self._target(event.position().toPoint()), ("", -1)
        if number < 0:
            self.clearSelection()
        elif event.button() != Qt.MouseButton.LeftButton:
            self.point_at(self.servers.rows[number].key)
        elif event.modifiers() & _ADDING:
            super().mousePressEvent(event)
        elif event.position().x() < cells.BOX_WIDTH:
            self.selectionModel().setCurrentIndex(self.servers.index(number, 0), _Select.Toggle | _Select.Rows)
        else:
            self._pressed = (self.servers.rows[number].key, column)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        (number, column), pressed, self._pressed = self._target(event.position().toPoint()), self._pressed, ("", -1)
        if number >= 0 and pressed == (self.servers.rows[number].key, column):
            self.point_at(pressed[0])
            self.chosen.emit(*pressed)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """A second click would undo the first, or act on whichever row has taken this place."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, row = event.key(), self.currentIndex().row()
        steps: dict[int, int] = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.current_key():
            self.chosen.emit(self.current_key(), Column.NAME)
        elif key == Qt.Key.Key_Space and row >= 0:
            self.selectionModel().select(self.currentIndex(), _Select.Toggle | _Select.Rows)
        elif key == Qt.Key.Key_Escape and self.selected_keys():
            self.clearSelection()
        elif key in steps and not event.modifiers() & _ADDING:
            if 0 <= row + steps[key] < len(self.servers.rows):
                self.point_at(self.servers.rows[row + steps[key]].key)
        else:
            super().keyPressEvent(event)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._measure()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _repaint_all(self) -> None:
        self.viewport().update()
        self.horizontalHeader().viewport().update()

    def _keep_selection(self) -> None:
        self._kept = set(self.selected_keys()), self.current_key()

    def _restore_selection(self) -> None:
        (keys, current), selection = self._kept, QItemSelection()
        for number, row in enumerate(self.servers.rows):
            if row.key in keys:
                selection.select(self.servers.index(number, 0), self.servers.index(number, len(Column) - 1))
        self.selectionModel().select(selection, _Select.ClearAndSelect)
        self.point_at(current, scroll=False)
        self._measure()

    def _measure(self) -> None:
        if not self.isVisible():
            return
        rows, plain, bold = self.servers.rows, self.fontMetrics(), QFontMetrics(cells.strong(self.font()))
        for number, row in enumerate(rows):
            self.setRowHeight(number, self._line + (plain.height() + TIGHT if row.triage.reason else 0))
        for column in Column:
            title = plain.horizontalAdvance(str(self.servers.headerData(column, Qt.Orientation.Horizontal)))
            heading = title + 2 * GAP + _ARROW // 2 + (cells.BOX_WIDTH if column == Column.NAME else 0)
            self._wanted[column] = max([heading, *(cells.width_of(row, column, plain, bold) for row in rows)])
        self._empty = {it for it in _FIRST_TO_GO[:3] if not any(row.text(it) for row in rows)}
        # The columns should not shift while a check runs.
        passing = max(plain.horizontalAdvance(look_of(it).word) for it in ("unchecked", "checking", "warning"))
        self._wanted[Column.STATE] = max(self._wanted[Column.STATE], cells.STATE_INDENT + passing + GAP)
        self._fit_columns()
        self.viewport().update()

    def _fit_columns(self) -> None:
        if not self._wanted:
            return
        room, name = self.viewport().width(), self._wanted[Column.NAME]
        widths = self._wanted | {Column.NAME: min(name, _USUAL_NAME)}
        for column in (it for it in _FIRST_TO_GO if it in self._empty):
            if sum(widths.values()) + name - widths[Column.NAME] > room:
                del widths[column]
        for column in _FIRST_TO_GO:
            if sum(widths.values()) > room and column in widths:
                del widths[column]
        widths[Column.NAME] += min(name - widths[Column.NAME], room - sum(widths.values()))
        spare = (room - sum(widths.values())) // (len(widths) + 1)
        widths = {column: width + spare * (column != Column.STEP) for column, width in widths.items()}
        widths[Column.STATE] += room - sum(widths.values())
        for column in Column:
            self.setColumnHidden(column, column not in widths)
            if column in widths:
                self.setColumnWidth(column, widths[column])
