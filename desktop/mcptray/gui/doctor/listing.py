"""The list of checked entries: each one's name, and its cause below."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from mcptray.common.i18n import tr
from mcptray.gui.icons import ICON_SIZE
from mcptray.gui.theme import GAP, TIGHT, colour
from mcptray.gui.widgets.table import Index, Role

_INDENT = ICON_SIZE + 2 * GAP
_MOST_LINES = 3
_WRAPPED = Qt.TextFlag.TextWordWrap


class CaseList(QListWidget):
    """An item's text is a heading, a line break and the cause."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(tr("Checked entries"))
        self.setMaximumWidth(320)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_Rows(self))


class _Rows(QStyledItemDelegate):
    def __init__(self, view: CaseList) -> None:
        super().__init__(view)
        self._view = view

    def _cause(self, index: Index) -> tuple[str, int, int]:
        """Its text, width and height."""
        metrics, width = self._view.fontMetrics(), max(self._view.width() - _INDENT - 2 * GAP, 40)
        cause = " ".join(str(index.data()).partition("\n")[2].split())
        cause = metrics.elidedText(cause, Qt.TextElideMode.ElideRight, int(width * (_MOST_LINES - 0.5)))
        return cause, width, metrics.boundingRect(QRect(0, 0, width, 0), _WRAPPED, cause).height()

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(1, option.fontMetrics.height() + self._cause(index)[2] + 2 * GAP + TIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        area, metrics, (cause, width, _) = option.rect, option.fontMetrics, self._cause(index)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, colour("selection"))
        line = QRect(area.left() + _INDENT, area.top() + TIGHT, width, metrics.height() + TIGHT)
        index.data(Role.DecorationRole).paint(painter, QRect(area.left() + GAP, line.top(), ICON_SIZE, line.height()))
        heading = metrics.elidedText(str(index.data()).partition("\n")[0], Qt.TextElideMode.ElideMiddle, width)
        painter.setPen(colour("text"))
        painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, heading)
        painter.setPen(colour("quiet"))
        painter.drawText(QRect(line.left(), line.bottom() + 1, width, area.bottom() - line.bottom()), _WRAPPED, cause)
