"""The list of what a server offers, beside the pane of the chosen item."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from mcptray.common.i18n import tr
from mcptray.gui.context import Context
from mcptray.gui.inspector.item_list import ItemList
from mcptray.gui.inspector.pane import ItemPane
from mcptray.gui.theme import WIDE
from mcptray.gui.widgets.buttons import search_box
from mcptray.gui.widgets.layout import column, holder
from mcptray.gui.widgets.notices import Banner
from mcptray.inspector.items import Item, Offering

if TYPE_CHECKING:
    from mcptray.inspector.connection import Connection

_MOST_WARNINGS = 2
# Panes keep their last result. Past this many, the oldest that is idle goes.
_MOST_PANES = 12


class Browser(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._connection: Connection | None = None
        # The key of the server, under which typed arguments are kept.
        self.server = ""
        # The one used last comes last.
        self._panes: list[ItemPane] = []
        self._warnings = Banner()
        self._search = search_box(tr("Search"))
        self._list = ItemList()
        self._stack = QStackedWidget()
        self._search.textChanged.connect(self._list.filter)
        self._search.returnPressed.connect(self._list.choose_first)
        self._list.chosen.connect(self._open)
        self._list.activated.connect(lambda: self._panes[-1].focus_arguments())

        splitter = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False, handleWidth=WIDE)
        splitter.addWidget(holder(column(self._search, self._list)))
        splitter.addWidget(self._stack)
        splitter.setSizes([3000, 7000])
        self.setLayout(column(self._warnings, (splitter, 1)))

    @property
    def is_busy(self) -> bool:
        return any(pane.is_busy for pane in self._panes)

    def show_offering(self, connection: "Connection | None", offering: Offering) -> None:
        self._connection = connection
        for pane in list(self._panes):
            pane.connection = connection
            if pane.item not in offering.items and not pane.is_busy:
                self._drop(pane)
        self._warnings.say("\n".join(offering.warnings[:_MOST_WARNINGS]), "warning")
        self._list.show_items(offering.items)

    def focus_search(self) -> None:
        self._search.setFocus()
        self._search.selectAll()

    def cancel_calls(self) -> None:
        for pane in self._panes:
            pane.connection = None
            pane.cancel()

    def clear(self) -> None:
        self._list.show_items(())
        self._search.clear()
        for pane in list(self._panes):
            self._drop(pane)

    def _open(self, item: Item) -> None:
        pane = next((pane for pane in self._panes if pane.item == item), None)
        if pane is None:
            pane = ItemPane(
                self._context,
                self._connection,
                item,
                self._context.unsaved.scratch(self.server, item.kind, item.name, item.address),
            )
            self._stack.addWidget(pane)
        self._panes = [*(other for other in self._panes if other is not pane), pane]
        self._stack.setCurrentWidget(pane)
        for old in self._panes[:-_MOST_PANES]:
            if not old.is_busy:
                self._drop(old)

    def _drop(self, pane: ItemPane) -> None:
        self._panes.remove(pane)
        self._stack.removeWidget(pane)
        pane.deleteLater()
