"""The list of what a server offers, beside the pane of the chosen item."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QSplitter, QStackedWidget, QTreeWidget, QTreeWidgetItem, QWidget

from mcptray.common.i18n import tr
from mcptray.gui import icons
from mcptray.gui.context import Context
from mcptray.gui.inspector.pane import ItemPane
from mcptray.gui.theme import GAP, WIDE
from mcptray.gui.widgets.buttons import search_box
from mcptray.gui.widgets.layout import column, holder
from mcptray.gui.widgets.notices import Banner
from mcptray.gui.widgets.text import tooltip
from mcptray.inspector.items import Effect, Item, ItemKind, Offering

if TYPE_CHECKING:
    from mcptray.inspector.connection import Inspection

_EFFECT_ICONS: dict[Effect, str] = {"reads": "eye", "changes": "tool", "destroys": "tool", "unstated": "tool"}
_KIND_ICONS = {"resource": "file", "template": "code", "prompt": "lines"}
_MOST_WARNINGS = 2
# Panes keep their last result. Past this many, the oldest that is idle goes.
_MOST_PANES = 12


class _Row(QTreeWidgetItem):
    def __init__(self, item: Item) -> None:
        super().__init__([" ".join((item.name or item.address).split())])
        self.item = item
        if item.kind == "tool":
            self.setIcon(0, icons.icon(_EFFECT_ICONS[item.effect]))
            self.setText(1, f"{item.tokens:,}")
            self.setToolTip(1, tooltip(tr("about {count} tokens", count=f"{item.tokens:,}")))
            self.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        else:
            self.setIcon(0, icons.icon(_KIND_ICONS[item.kind]))
        self.setToolTip(0, tooltip(f"{item.address} · {item.effect_title}\n{item.description[:300]}".strip()))


class ItemList(QTreeWidget):
    chosen = Signal(Item)

    def __init__(self) -> None:
        super().__init__()
        self._items: Sequence[Item] = ()
        self._words: list[str] = []
        self._groups: list[tuple[QTreeWidgetItem, list[_Row]]] = []
        self.setAccessibleName(tr("What the server offers"))
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setIndentation(0)
        self.setUniformRowHeights(True)
        self.setMinimumWidth(150)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.currentItemChanged.connect(self._announce)

    def show_items(self, items: Sequence[Item]) -> None:
        """Stays on the item of the same name, if there still is one."""
        if items == self._items:
            return
        current = self.currentItem()
        before = (current.item.kind, current.item.address) if isinstance(current, _Row) else None
        self._items = items
        self.setCurrentIndex(self.rootIndex())
        self.clear()
        self._groups = []
        titles: dict[ItemKind, str] = {
            "tool": tr("Tools"),
            "resource": tr("Resources"),
            "template": tr("Templates"),
            "prompt": tr("Prompts"),
        }
        for kind, title in titles.items():
            if rows := [_Row(item) for item in items if item.kind == kind]:
                self._add_group([title, tr("Tokens") if kind == "tool" else ""], rows)
        self._hide_mismatches()
        if rows := self._rows():
            self.setCurrentItem(next((row for row in rows if (row.item.kind, row.item.address) == before), rows[0]))

    def filter(self, text: str) -> None:
        self._words = text.casefold().split()
        self._hide_mismatches()

    def choose_first(self) -> None:
        if first := next((row for row in self._rows() if not row.isHidden()), None):
            self.setCurrentItem(first)
            self.setFocus()

    def _add_group(self, titles: list[str], rows: list[_Row]) -> None:
        # The rows are not the heading's children, which would be disabled with it.
        heading = QTreeWidgetItem(self, titles)
        heading.setFlags(Qt.ItemFlag.NoItemFlags)
        heading.setSizeHint(0, QSize(0, self.fontMetrics().height() + GAP + 2))
        self.addTopLevelItems(rows)
        self._groups.append((heading, rows))

    def _hide_mismatches(self) -> None:
        for heading, rows in self._groups:
            for row in rows:
                text = f"{row.item.name} {row.item.address} {row.item.title} {row.item.description}".casefold()
                row.setHidden(not all(word in text for word in self._words))
            heading.setHidden(all(row.isHidden() for row in rows))

    def _rows(self) -> list[_Row]:
        return [row for _, rows in self._groups for row in rows]

    def _announce(self, row: QTreeWidgetItem | None) -> None:
        if isinstance(row, _Row):
            self.chosen.emit(row.item)


class OfferingView(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._connection: Inspection | None = None
        # The key of the server, under which typed arguments are kept.
        self.server = ""
        # The one used last comes last.
        self._panes: list[ItemPane] = []
        self._was_fitted = False
        self._warnings = Banner()
        self._search = search_box(tr("Search"))
        self._list = ItemList()
        self._stack = QStackedWidget()
        self._search.textChanged.connect(self._list.filter)
        self._search.returnPressed.connect(self._list.choose_first)
        self._list.chosen.connect(self._open)
        self._list.activated.connect(lambda: self._panes[-1].focus_arguments())

        self._splitter = splitter = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False, handleWidth=WIDE)
        splitter.addWidget(holder(column(self._search, self._list)))
        splitter.addWidget(self._stack)
        splitter.setSizes([3000, 7000])
        self.setLayout(column(self._warnings, (splitter, 1)))

    @property
    def is_busy(self) -> bool:
        return any(pane.is_busy for pane in self._panes)

    def show_offering(self, connection: "Inspection | None", offering: Offering) -> None:
        self._connection = connection
        for pane in list(self._panes):
            pane.connection = connection
            if pane.item not in offering.items and not pane.is_busy:
                self._drop(pane)
        self._warnings.say("\n".join(offering.warnings[:_MOST_WARNINGS]), "warning")
        self._list.show_items(offering.items)
        # Wide enough for the longest name, as long as the pane keeps over half.
        wanted = self._list.sizeHintForColumn(0) + self._list.sizeHintForColumn(1) + 2 * WIDE
        whole = (self.parentWidget() or self).width()
        if (width := min(wanted, whole * 45 // 100)) > whole * 3 // 10 and not self._was_fitted:
            self._splitter.setSizes([width, whole - width - WIDE])
            self._was_fitted = True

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
