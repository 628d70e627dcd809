"""The list of servers, and the way to every other page."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from mcptray.common.i18n import tr, tr_noop
from mcptray.gui.context import Context, Place
from mcptray.gui.icons import ICON_SIZE, paint_icon
from mcptray.gui.looks import Look, look_of
from mcptray.gui.roster import Roster
from mcptray.gui.theme import GAP, TIGHT, colour
from mcptray.gui.widgets.buttons import button, search_box
from mcptray.gui.widgets.layout import column, panel
from mcptray.gui.widgets.table import Index
from mcptray.gui.widgets.text import tooltip
from mcptray.service.servers import Server

# Each page's title and icon, in the order of their shortcuts.
PAGES = {
    "home": (tr_noop("Home"), "home"),
    "clients": (tr_noop("Clients"), "grid"),
    "doctor": (tr_noop("Check all"), "pulse"),
    "logs": (tr_noop("All logs"), "lines"),
    "history": (tr_noop("History"), "clock"),
    "preferences": (tr_noop("Preferences"), "sliders"),
    "secrets": (tr_noop("Secrets"), "key"),
}
_KEY = Qt.ItemDataRole.UserRole


class _Rows(QStyledItemDelegate):
    def __init__(self, roster: Roster, view: QListWidget) -> None:
        super().__init__(view)
        self._roster = roster

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(1, option.fontMetrics.height() + 14)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if server := self._roster.servers.get(index.data(_KEY)):
            self._paint_background(painter, option)
            self._paint_server(painter, option, server.name, look_of(server.condition))
        elif index.data(_KEY) is None:
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * 0.85)
            font.setBold(True)
            painter.setFont(font)
            painter.setPen(colour("quiet"))
            painter.drawText(
                option.rect.adjusted(GAP, 0, 0, -TIGHT), Qt.AlignmentFlag.AlignBottom, index.data().upper()
            )
        painter.restore()

    def _paint_background(self, painter: QPainter, option: QStyleOptionViewItem) -> None:
        is_selected = option.state & QStyle.StateFlag.State_Selected
        by_keyboard = QStyle.StateFlag.State_HasFocus | QStyle.StateFlag.State_KeyboardFocusChange
        has_ring = option.state & by_keyboard == by_keyboard
        if is_selected or has_ring or option.state & QStyle.StateFlag.State_MouseOver:
            painter.setBrush(colour("selection" if is_selected else "hover"))
            painter.setPen(colour("info") if has_ring else painter.brush().color())
            painter.drawRoundedRect(QRectF(option.rect).adjusted(0.5, 1.5, -0.5, -1.5), 6, 6)

    def _paint_server(self, painter: QPainter, option: QStyleOptionViewItem, name: str, look: Look) -> None:
        area: QRect = option.rect.adjusted(GAP, 0, -GAP, 0)
        top = area.center().y() - ICON_SIZE / 2 + 1
        paint_icon(painter, QRectF(area.left(), top, ICON_SIZE, ICON_SIZE), look.icon, look.tone)
        area.setLeft(area.left() + ICON_SIZE + GAP)
        word, width_of = look.word, option.fontMetrics.horizontalAdvance
        if look.icon == "quiet" and width_of(name) + GAP + width_of(word) > area.width():
            word = ""  # The name matters more than that nothing is known.
        room = area.width() - (width_of(word) + GAP if word else 0)
        painter.setPen(colour("text"))
        name = option.fontMetrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room)
        painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, name)
        painter.setPen(colour(look.tone if look.tone in ("bad", "warning") else "quiet"))
        painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, word)


class Sidebar(QFrame):
    # The user pressed Enter on a server.
    entered = Signal()

    def __init__(self, context: Context, roster: Roster, add_server: Callable[[], object]) -> None:
        super().__init__()
        self._context = context
        self._roster = roster
        self._items: dict[str, QListWidgetItem] = {}
        self._current = Place("home")
        self.setProperty("panel", "sidebar")

        self.search = search_box(tr("Search servers"))
        self.search.textChanged.connect(self._fill)
        self._list = QListWidget()
        self._list.setProperty("panel", "sidebar")
        self._list.setAccessibleName(tr("Servers"))
        self._list.setUniformItemSizes(True)
        self._list.setMouseTracking(True)
        self._list.setItemDelegate(_Rows(roster, self._list))
        self._list.itemSelectionChanged.connect(self._open_selected)

        self._buttons = {}
        pages = QGridLayout()
        pages.setSpacing(2)
        for number, (page, (title, icon)) in enumerate(PAGES.items()):
            self._buttons[page] = widget = button(tr(title), partial(context.navigated.emit, Place(page)), "nav", icon)
            widget.setCheckable(True)
            pages.addWidget(widget, *divmod(number, 2))
        adding = button(tr("Add server"), add_server, icon="plus")
        adding.setSizePolicy(self.search.sizePolicy())
        self.setLayout(column(self.search, (self._list, 1), adding, panel("rule"), pages, margin=GAP + TIGHT))
        self.setFixedWidth(max(248, self.fontMetrics().horizontalAdvance("x") * 34))

        roster.files_changed.connect(self._fill)
        roster.changed.connect(self._update_states)
        self._fill()

    def show_place(self, place: Place) -> None:
        self._current = place
        for page, widget in self._buttons.items():
            widget.setChecked(page == place.page)
        self._list.blockSignals(True)
        if item := self._items.get(place.server):
            self._list.setCurrentItem(item)
        else:
            self._list.clearSelection()
        self._list.blockSignals(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, is_searching = event.key(), self.search.hasFocus()
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self._items:
            if is_searching:
                self._open_first()
            elif item := self._list.currentItem():
                self._context.open_server(item.data(_KEY))
            self.search.clear()
            self.entered.emit()
        elif key == Qt.Key.Key_Down and is_searching:
            self._open_first()
            self._list.setFocus()
        elif key == Qt.Key.Key_Escape and self.search.text():
            self.search.clear()
        else:
            super().keyPressEvent(event)

    def _fill(self) -> None:
        wanted = self.search.text().strip().casefold()
        servers = [server for server in self._roster.servers.values() if wanted in server.name.casefold()]
        scrolled = self._list.verticalScrollBar().value()
        self._list.blockSignals(True)
        self._list.clear()
        self._items = {}
        self._add_group(tr("Bundled"), [server for server in servers if server.bundled])
        self._add_group(tr("In your clients"), [server for server in servers if not server.bundled])
        if wanted and not servers:
            self._add_heading(tr("No server matches"))
        self._list.blockSignals(False)
        self.show_place(self._current)
        self._list.verticalScrollBar().setValue(scrolled)
        self._update_states()

    def _add_heading(self, title: str) -> None:
        QListWidgetItem(title, self._list).setFlags(Qt.ItemFlag.NoItemFlags)

    def _add_group(self, title: str, servers: list[Server]) -> None:
        if servers:
            self._add_heading(title)
        for server in servers:
            self._items[server.key] = item = QListWidgetItem(server.name, self._list)
            item.setData(_KEY, server.key)
            item.setToolTip(tooltip(server.name))

    def _update_states(self) -> None:
        for key, item in self._items.items():
            if server := self._roster.servers.get(key):
                # This also repaints the row, and only when its state has changed.
                item.setData(Qt.ItemDataRole.AccessibleTextRole, f"{server.name}, {look_of(server.condition).word}")

    def _open_selected(self) -> None:
        for item in self._list.selectedItems():
            self._context.open_server(item.data(_KEY))

    def _open_first(self) -> None:
        if self._items:
            self._context.open_server(next(iter(self._items)))
