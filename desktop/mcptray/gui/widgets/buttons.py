"""Buttons, check boxes and one-line inputs, each with a name for screen readers."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Literal

from PySide6.QtCore import QPoint, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QPushButton, QSizePolicy, QWidget

from mcptray.common.i18n import tr
from mcptray.gui import icons
from mcptray.gui.theme import GAP, Tone, colour
from mcptray.gui.widgets.layout import row
from mcptray.gui.widgets.text import tooltip, without_mnemonic

Kind = Literal["normal", "primary", "danger", "flat", "link", "chip", "nav"]


class _Button(QPushButton):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Qt takes only Space, unless the button is a dialog's default."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """A second click would undo the first, or press whichever button has taken this place."""


class _ChoiceBox(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling a page must not change a choice that passes under the pointer."""
        event.ignore()


def button(
    text: str,
    on_click: Callable[[], object] | None = None,
    kind: Kind = "normal",
    icon: str = "",
    *,
    tint: Tone = "quiet",
) -> QPushButton:
    # Qt has no setting for the gap after an icon.
    widget = _Button((" " if icon and text else "") + without_mnemonic(text))
    widget.setProperty("kind", kind)
    widget.setAccessibleName(text)
    widget.setAutoDefault(False)
    # The focus ring is for the keyboard; after a click it would only be noise.
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if kind != "nav":
        widget.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    if icon:
        widget.setIcon(icons.icon(icon, "white" if kind == "primary" else tint))
    if on_click:
        widget.clicked.connect(lambda: on_click())
    return widget


def icon_button(icon: str, name: str, on_click: Callable[[], object] | None = None) -> QPushButton:
    widget = button("", on_click, "flat", icon)
    widget.setAccessibleName(name)
    widget.setToolTip(tooltip(name))
    return widget


def check_box(text: str, checked: bool = False) -> QCheckBox:
    widget = QCheckBox(without_mnemonic(text))
    widget.setAccessibleName(text)
    widget.setChecked(checked)
    return widget


class Switch(QCheckBox):
    """For what takes effect at once. A click only asks: it moves when its owner calls `setChecked`."""

    _TRACK = QSize(34, 18)

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.setAccessibleName(text)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def nextCheckState(self) -> None:
        pass

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """A second click would undo the first."""

    def hitButton(self, point: QPoint) -> bool:
        return self.rect().contains(point)

    def sizeHint(self) -> QSize:
        text = self.fontMetrics().size(0, self.text())
        return QSize(self._TRACK.width() + 2 * GAP + text.width(), max(self._TRACK.height() + 4, text.height()))

    def paintEvent(self, event: QPaintEvent) -> None:
        side = self._TRACK.height()
        track = QRectF(1, (self.height() - side) / 2, self._TRACK.width(), side)
        knob = QRectF(track.right() - side if self.isChecked() else track.left(), track.top(), side, side)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self.isEnabled() else 0.5)
            painter.setPen(QPen(colour("text"), 2) if self.hasFocus() else QPen(Qt.PenStyle.NoPen))
            painter.setBrush(colour("accent" if self.isChecked() else "quiet"))
            painter.drawRoundedRect(track, side / 2, side / 2)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(Qt.GlobalColor.white)
            painter.drawEllipse(knob.adjusted(3, 3, -3, -3))
            painter.setPen(colour("text"))
            words = self.rect().adjusted(self._TRACK.width() + GAP, 0, 0, 0)
            painter.drawText(words, Qt.AlignmentFlag.AlignVCenter, self.text())


def choice_box(name: str, titles: Mapping[str, str], current: str = "") -> QComboBox:
    """`titles` maps each value to its title. Read the value with `currentData()`."""
    widget = _ChoiceBox()
    widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    widget.setAccessibleName(name)
    for value, title in titles.items():
        widget.addItem(title, value)
    widget.setCurrentIndex(max(widget.findData(current), 0))
    return widget


def text_box(name: str, text: str = "", placeholder: str = "") -> QLineEdit:
    widget = QLineEdit()
    # Qt would silently cut a value at 32,767 characters.
    widget.setMaxLength(2**31 - 1)
    widget.setText(text)
    widget.setCursorPosition(0)
    widget.setAccessibleName(name)
    widget.setPlaceholderText(placeholder)
    widget.setInputMethodHints(Qt.InputMethodHint.ImhNoPredictiveText | Qt.InputMethodHint.ImhNoAutoUppercase)
    return widget


def mask(box: QLineEdit) -> None:
    """Hides what the box holds until its eye is clicked."""
    mode = QLineEdit.EchoMode
    box.setEchoMode(mode.Password)
    eye = box.addAction(icons.icon("eye"), QLineEdit.ActionPosition.TrailingPosition)
    eye.setText(tr("Show or hide"))
    eye.triggered.connect(lambda: box.setEchoMode(mode.Normal if box.echoMode() == mode.Password else mode.Password))


def search_box(name: str) -> QLineEdit:
    widget = text_box(name, placeholder=name)
    widget.addAction(icons.icon("search"), QLineEdit.ActionPosition.LeadingPosition).setText(name)
    # Qt's own clear button loads the icon theme, which delays the first window by 60 ms.
    clear = widget.addAction(icons.icon("close"), QLineEdit.ActionPosition.TrailingPosition)
    clear.setText(tr("Clear"))
    clear.setVisible(False)
    clear.triggered.connect(widget.clear)
    widget.textChanged.connect(lambda text: clear.setVisible(bool(text)))
    return widget


class Toggles(QWidget):
    # The user pressed one. It goes down only when the owner calls `choose`.
    asked = Signal(str)

    def __init__(self, titles: Mapping[str, str]) -> None:
        super().__init__()
        self.current = ""
        self._buttons = {key: button(title, partial(self._ask, key), "flat") for key, title in titles.items()}
        for widget in self._buttons.values():
            widget.setCheckable(True)
        self.setLayout(row(*self._buttons.values(), spacing=0))

    def offer(self, keys: Collection[str]) -> None:
        for key, widget in self._buttons.items():
            widget.setVisible(key in keys)

    def choose(self, chosen: str) -> None:
        self.current = chosen
        for key, widget in self._buttons.items():
            widget.setChecked(key == chosen)

    def _ask(self, key: str) -> None:
        self.choose(self.current)
        if key != self.current:
            self.asked.emit(key)
