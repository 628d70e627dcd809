"""Rows, columns and the panels that hold them."""

from collections.abc import Mapping

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QLayoutItem,
    QScrollArea,
    QStackedWidget,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from mcptray.gui.theme import GAP, WIDE
from mcptray.gui.widgets.focus import park_focus, resume_focus

# Empty space that takes up whatever is left.
STRETCH = None
_TITLE_BAR = 36

# A pair gives its part a stretch factor.
Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None


def add(layout: QBoxLayout, *parts: Part) -> None:
    for part in parts:
        item, stretch = part if isinstance(part, tuple) else (part, 0)
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item, stretch)
        else:
            layout.addLayout(item, stretch)


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], spacing: int, margin: int) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    add(layout, *parts)
    return layout


def row(*parts: Part, spacing: int = GAP, margin: int = 0) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, spacing, margin)


def column(*parts: Part, spacing: int = GAP, margin: int = 0) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, spacing, margin)


def discard(widget: QWidget) -> None:
    park_focus(widget)
    widget.hide()
    widget.deleteLater()


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            discard(widget)
        elif inner := item.layout():
            clear(inner)


def refill(layout: QBoxLayout, *parts: Part) -> None:
    clear(layout)
    add(layout, *parts)
    if parent := layout.parentWidget():
        resume_focus(parent)


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def panel(style: str, layout: QLayout | None = None) -> QFrame:
    """`style` is a `panel` of the style sheet."""
    frame = QFrame()
    frame.setProperty("panel", style)
    if layout is not None:
        frame.setLayout(layout)
    return frame


def card(*parts: Part, spacing: int = GAP) -> QFrame:
    return panel("card", column(*parts, spacing=spacing, margin=WIDE))


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(holder(layout))
    return area


def with_footer(area: QScrollArea, *footer: Part) -> QBoxLayout:
    """A rule parts the buttons from what scrolls, which would otherwise look cut off."""
    if (content := area.widget()) and (layout := content.layout()):
        margins = layout.contentsMargins()
        margins.setBottom(WIDE)
        layout.setContentsMargins(margins)
    return column((column((area, 1), panel("rule"), spacing=0), 1), *footer, spacing=WIDE - GAP // 2)


def size_for_screen(window: QWidget, wanted: QSize, least: QSize) -> None:
    room = window.screen().availableSize() - QSize(0, _TITLE_BAR)
    window.setMinimumSize(least.boundedTo(room))
    window.resize(wanted.boundedTo(room))


def stack(*pages: QWidget) -> QStackedWidget:
    widget = QStackedWidget()
    for page in pages:
        widget.addWidget(page)
    return widget


def tabs(name: str, pages: Mapping[str, QWidget | None]) -> QTabWidget:
    """`pages` are by title. One that is None is added to its tab's layout later."""
    widget = QTabWidget()
    widget.setAccessibleName(name)
    widget.tabBar().setAccessibleName(name)
    for title, page in pages.items():
        layout = column(page) if page else column()
        layout.setContentsMargins(0, WIDE, 0, 0)
        widget.addTab(holder(layout), title)
    return widget


class Flow(QLayout):
    """A row that wraps."""

    def __init__(self, *widgets: QWidget) -> None:
        super().__init__()
        self._items: list[QLayoutItem] = []
        self.setContentsMargins(0, 0, 0, 0)
        for widget in widgets:
            self.addWidget(widget)

    def addItem(self, item: QLayoutItem) -> None:
        self._items.append(item)

    def count(self) -> int:
        return len(self._items)

    def itemAt(self, index: int) -> QLayoutItem | None:
        return self._items[index] if 0 <= index < len(self._items) else None

    def takeAt(self, index: int) -> QLayoutItem | None:
        return self._items.pop(index) if 0 <= index < len(self._items) else None

    def expandingDirections(self) -> Qt.Orientation:
        return Qt.Orientation(0)

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        return max((place.bottom() + 1 for _, place in self._places(width)), default=0)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def minimumSize(self) -> QSize:
        size = QSize(0, 0)
        for item in self._items:
            size = size.expandedTo(item.minimumSize())
        return size

    def setGeometry(self, area: QRect) -> None:
        super().setGeometry(area)
        for item, place in self._places(area.width()):
            item.setGeometry(place.translated(area.topLeft()))

    def _places(self, width: int) -> list[tuple[QLayoutItem, QRect]]:
        items = [item for item in self._items if not item.isEmpty()]
        height = max((item.sizeHint().height() for item in items), default=0)
        places, x, y = [], 0, 0
        for item in items:
            wanted = item.sizeHint().width()
            if x and x + wanted > width:
                x, y = 0, y + height + GAP
            places.append((item, QRect(QPoint(x, y), QSize(wanted, height))))
            x += wanted + GAP
        return places
