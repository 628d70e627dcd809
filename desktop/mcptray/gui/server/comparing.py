"""A server's entries side by side, and making them agree."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from mcptray.clients.editing.plan import Plan
from mcptray.common.i18n import tr
from mcptray.gui.applying import apply_plans
from mcptray.gui.looks import file_title, look_of
from mcptray.gui.page import Shared
from mcptray.gui.theme import GAP, WIDE
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.layout import STRETCH, Part, column, panel, refill, row
from mcptray.gui.widgets.notices import Banner
from mcptray.gui.widgets.text import OneLine, label
from mcptray.model import Installed
from mcptray.service.servers import Server


class Comparison(QWidget):
    """Empty while the entries agree and no other server is the same."""

    def __init__(self, shared: Shared, key: str) -> None:
        super().__init__()
        self._context, self._roster, self._key = shared.context, shared.roster, key
        self._shown: object = None
        self._column = column()
        self.setLayout(self._column)
        self._roster.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        server = self._roster.servers.get(self._key)
        verdicts = server and [it and it.verdict for it in server.verdicts.values()]
        if not server or self._shown == (shown := (server.entries, server.meanings, server.same_as, verdicts)):
            return
        self._shown = shown
        parts: list[Part] = []
        if server.same_as:
            text = tr("The same as: {names}", names=", ".join(server.same_as))
            parts.append(Banner(text, "info", button(tr("Open it"), partial(self._open, server.same_as[0]))))
        if server.differs:
            parts += [label(tr("The entries differ"), "heading"), panel("card", self._table(server))]
        refill(self._column, *parts)
        if self.parentWidget() or not parts:  # Without a parent it would open as a window.
            self.setHidden(not parts)

    def _open(self, name: str) -> None:
        self._context.open_server(
            next(it.key for it in self._roster.servers.values() if it.name == name and it.meanings)
        )

    def _table(self, server: Server) -> QGridLayout:
        """Entries that mean the same share a column."""
        grid, fields, differs = QGridLayout(), server.side_by_side(), server.differs
        grid.setContentsMargins(WIDE, WIDE, WIDE, WIDE)
        grid.setHorizontalSpacing(WIDE)
        grid.setVerticalSpacing(GAP)
        for line, name in enumerate(fields, 2):
            heading = label(f"≠ {name}", "warning") if name in differs else label(name, "quiet")
            heading.setMaximumWidth(heading.sizeHint().width())
            grid.addWidget(heading, line, 0)
        for place, group in enumerate(server.alike, 1):
            title, index = ", ".join(file_title(it.file) for it in group), server.entries.index(group[0])
            grid.addWidget(label(title, "strong", wrap=True), 0, place)
            verdicts = [verdict for it in group if (verdict := server.verdicts.get(it.file))]
            worst = min(verdicts, key=lambda it: it.verdict != "broken", default=None)
            look = look_of(worst.verdict if worst else "unchecked")
            grid.addWidget(OneLine(worst.cause if worst and worst.title else look.word, look.tone), 1, place)
            for line, (name, values) in enumerate(fields.items(), 2):
                text = values[index] or ('""' if name in differs and values[index] == "" else "–")
                grid.addWidget(label(text, wrap=True) if name in differs else OneLine(text, "quiet"), line, place)
            use = button(tr("Use this one everywhere"), partial(self._use, server, group[0]))
            use.setAccessibleName(tr("Use the one in {client} everywhere", client=title))
            # In a row, so that its fixed width does not limit the column's.
            grid.addLayout(row(use, STRETCH), len(fields) + 2, place)
            grid.setColumnStretch(place, 1)
        return grid

    def _use(self, server: Server, source: Installed) -> None:
        def write(plans: list[Plan]) -> None:
            apply_plans(self._context, self, plans)

        self._context.run(self, self._context.service.syncing.ready_sync(source, server.own_entries), write)
