"""Tools, resources, templates and prompts, each under its heading."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from mcptray.common.i18n import tr
from mcptray.gui import icons
from mcptray.gui.theme import GAP, Tone
from mcptray.gui.widgets.text import tooltip
from mcptray.inspector.items import Effect, Item, ItemKind

EFFECT_TONES: dict[Effect, Tone] = {"reads": "good", "changes": "warning", "destroys": "bad", "unstated": "quiet"}
_EFFECT_ICONS: dict[Effect, str] = {"reads": "eye", "changes": "tool", "destroys": "warning", "unstated": "tool"}
_KIND_ICONS = {"resource": "file", "template": "code", "prompt": "lines"}


class _Row(QTreeWidgetItem):
    def __init__(self, item: Item) -> None:
        super().__init__([" ".join((item.name or item.address).split())])
        self.item = item
        if item.kind == "tool":
            self.setIcon(0, icons.icon(_EFFECT_ICONS[item.effect], EFFECT_TONES[item.effect]))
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
