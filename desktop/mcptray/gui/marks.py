"""Draws a client's mark."""

import functools

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap

from mcptray.clients.table import client_by_id

MARK_SIZE = 20
# The radius of its corners, as a part of its side.
_ROUNDING = {"chat": 0.5, "editor": 0.28, "terminal": 0.08}


def paint_mark(painter: QPainter, area: QRectF, client: str) -> None:
    mark, side = client_by_id(client).mark, area.height()
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(mark.colour))
    painter.drawRoundedRect(area, side * _ROUNDING[mark.shape], side * _ROUNDING[mark.shape])
    font = painter.font()
    font.setPixelSize(round(side * 0.5))
    font.setBold(True)
    painter.setFont(font)
    painter.setOpacity(1)
    painter.setPen(Qt.GlobalColor.white)
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, mark.letters)
    painter.restore()


@functools.cache
def mark_icon(client: str) -> QIcon:
    result = QIcon()
    for scale in (1, 2, 3):
        pixmap = QPixmap(MARK_SIZE * scale, MARK_SIZE * scale)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            paint_mark(painter, QRectF(pixmap.rect()), client)
        result.addPixmap(pixmap)
    return result
