"""Labels. Qt would guess at rich text, so every label is made here, as plain text."""

import html
from typing import Literal

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from mcptray.gui.icons import paint_icon
from mcptray.gui.theme import Tone

Role = Literal["body", "title", "heading", "strong"] | Tone


def label(text: str = "", role: Role = "body", *, wrap: bool = False) -> QLabel:
    """A wrapping label can be selected, and never widens its page, even for a long path."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setProperty("role", role)
    if wrap:
        widget.setWordWrap(True)
        widget.setMinimumWidth(1)
        widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return widget


def badge(text: str, tone: Tone = "quiet") -> QLabel:
    widget = label(text)
    widget.setProperty("badge", tone)
    widget.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    return widget


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Changes a property that the style sheet looks at."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def tooltip(text: str) -> str:
    """Tool tips have no plain-text mode, so the text is escaped."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def without_mnemonic(text: str) -> str:
    """For buttons, tabs and menus, which take `&` to mark a shortcut."""
    return text.replace("&", "&&")


class OneLine(QLabel):
    """A label that is cut to fit, with the whole text in its tool tip."""

    def __init__(self, text: str = "", role: Role = "body", *, cut_end: bool = False) -> None:
        super().__init__()
        self._cut = Qt.TextElideMode.ElideRight if cut_end else Qt.TextElideMode.ElideMiddle
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setMinimumWidth(1)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.splitlines()))
        self.setToolTip(tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), self._cut, self.width() + 1)
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(self.rect(), self.alignment(), text)


class Glyph(QWidget):
    """An icon on its own, sharp at any scale."""

    def __init__(self, name: str, tone: Tone = "quiet", size: int = 18) -> None:
        super().__init__()
        self.name, self.tone = name, tone
        self.setFixedSize(QSize(size, size))

    def show_icon(self, name: str, tone: Tone) -> None:
        self.name, self.tone = name, tone
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_icon(painter, QRectF(self.rect()), self.name, self.tone)
