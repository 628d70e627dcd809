"""SVG icons, tinted and drawn at the size and pixel ratio at which they are shown."""

import functools

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from mcptray.gui.theme import Tone
from mcptray_resources import FOLDER

ICON_SIZE = 16
# These read well on both themes, so an icon outlives a change of theme.
_TINTS = {
    "quiet": "#7d8696",
    "good": "#22a25b",
    "warning": "#d18b0a",
    "bad": "#e5484d",
    "info": "#5079f2",
    "white": "#ffffff",
}
_MARKS = {"good": "check", "warning": "warning", "bad": "close", "info": "busy", "quiet": "pause"}


@functools.cache
def _renderer(name: str, tint: str) -> QSvgRenderer:
    svg = (FOLDER / "icons" / f"{name}.svg").read_bytes()
    return QSvgRenderer(svg.replace(b"currentColor", _TINTS[tint].encode()))


def paint_icon(painter: QPainter, area: QRectF, name: str, tint: str = "quiet") -> None:
    _renderer(name, tint).render(painter, area)


def _canvas(size: int) -> QPixmap:
    pixmap = QPixmap(size, size)
    pixmap.fill(Qt.GlobalColor.transparent)
    return pixmap


@functools.cache
def icon(name: str, tint: str = "quiet") -> QIcon:
    """`name` is a file in `mcptray_resources/icons`; `tint` is a tone or "white"."""
    result = QIcon()
    for scale in (1, 1.25, 1.5, 2, 3):
        pixmap = _canvas(round(ICON_SIZE * scale))
        with QPainter(pixmap) as painter:
            paint_icon(painter, QRectF(pixmap.rect()), name, tint)
        result.addPixmap(pixmap)
        result.addPixmap(pixmap, QIcon.Mode.Selected)
    return result


def app_pixmap(size: int, badge: Tone | None = None) -> QPixmap:
    """Our icon. A badge has its tone's shape as well as its colour."""
    pixmap = _canvas(size)
    with QPainter(pixmap) as painter:
        paint_icon(painter, QRectF(pixmap.rect()), "app")
        if badge:
            area = QRectF(size * 0.38, size * 0.38, size * 0.62, size * 0.62)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(_TINTS[badge]))
            painter.drawEllipse(area)
            inset = size * 0.05
            paint_icon(painter, area.adjusted(inset, inset, -inset, -inset), _MARKS[badge], "white")
    return pixmap


@functools.cache
def app_icon(badge: Tone | None = None) -> QIcon:
    result = QIcon()
    for size in (16, 22, 32, 44, 64, 128):
        result.addPixmap(app_pixmap(size, badge))
    return result


@functools.cache
def menu_bar_icon(badge: Tone) -> QIcon:
    """macOS keeps only the shape of this one, and colours it to suit the menu bar."""
    result = QIcon()
    for size in (18, 36, 54):
        pixmap = _canvas(size)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            _renderer("app", "white").render(painter, "glyph", QRectF(0, size * 0.05, size, size * 0.9))
            area = QRectF(size * 0.44, size * 0.44, size * 0.56, size * 0.56)
            gap, inset = size * 0.07, size * 0.05
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(Qt.GlobalColor.white)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationOut)
            painter.drawEllipse(area.adjusted(-gap, -gap, gap, gap))
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
            painter.drawEllipse(area)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationOut)
            paint_icon(painter, area.adjusted(inset, inset, -inset, -inset), _MARKS[badge], "white")
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
            painter.fillRect(pixmap.rect(), Qt.GlobalColor.black)
        result.addPixmap(pixmap)
    result.setIsMask(True)
    return result
