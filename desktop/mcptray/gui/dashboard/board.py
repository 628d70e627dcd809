"""The table with what stands above it: what needs attention, the totals, and the actions on a selection."""

from collections import Counter
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from mcptray.common.i18n import tr, tr_noop
from mcptray.gui.dashboard.actions import actions_on, fill_menu
from mcptray.gui.dashboard.model import Column, Managed, Row
from mcptray.gui.dashboard.table import ServerTable
from mcptray.gui.everywhere import add_item
from mcptray.gui.looks import CLIENT_TITLES, look_of
from mcptray.gui.manager import managed_entries
from mcptray.gui.page import Shared
from mcptray.gui.setups import profile_button
from mcptray.gui.steps import take_step
from mcptray.gui.theme import GAP, TIGHT, Tone
from mcptray.gui.widgets.buttons import button, icon_button
from mcptray.gui.widgets.layout import STRETCH, column, holder, row, stack
from mcptray.gui.widgets.notices import EmptyState
from mcptray.gui.widgets.text import OneLine
from mcptray.service.servers import Server
from mcptray.service.triage import Concern, costliest_client, load_of
from mcptray.supervisor.status import memory_text

_FILTERS: dict[Concern, tuple[str, Tone, str]] = {
    "broken": ("bad", "bad", tr_noop("{count} broken")),
    "warning": ("warning", "warning", tr_noop("{count} with warnings")),
    "differs": ("copy", "quiet", tr_noop("{count} with differences")),
    "update": ("up", "info", tr_noop("{count} to update")),
}
_BUTTONS = 4


class Board(QWidget):
    def __init__(self, shared: Shared) -> None:
        super().__init__()
        self._shared, self._context, self._roster = shared, shared.context, shared.roster
        self._wanted = ""
        self._concern: Concern | None = None
        self._last_calls: dict[str, float] = {}
        # By key, for as long as the files stay as they are.
        self._manageable: dict[str, Managed] = {}
        self.table = ServerTable()
        self.table.chosen.connect(self._act)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._open_menu)
        self.table.selectionModel().selectionChanged.connect(self._show_selection)

        self._filters = {
            concern: button(" ", partial(self._filter, concern), "chip", icon, tint=tone)
            for concern, (icon, tone, _) in _FILTERS.items()
        }
        for concern, chip in self._filters.items():
            chip.setCheckable(True)
            chip.setProperty("tone", _FILTERS[concern][1])
            chip.setMinimumWidth(1)
            chip.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self._calm = OneLine("", "quiet")
        attention = row(*self._filters.values(), (self._calm, 1), profile_button(self._context, self._roster))

        self._count = OneLine("", "strong")
        self._buttons = [
            button(action.title, partial(self._run, number))
            for number, action in enumerate(actions_on(shared, self, [])[:_BUTTONS])
        ]
        more = button(tr("More"), icon="down")
        more.setMenu(menu := QMenu(more))
        menu.aboutToShow.connect(partial(self._fill_more, menu))
        clear = icon_button("close", tr("Clear the selection"), self.table.clearSelection)
        self._bar = stack(holder(attention), holder(row(clear, self._count, *self._buttons, more, STRETCH)))

        nothing = EmptyState("search", tr("No server matches"), "", button(tr("Add server"), shared.add_server))
        self._body = stack(self.table, nothing)
        self.totals = OneLine("", "quiet")
        self.setLayout(column(self._bar, (self._body, 1), spacing=GAP + TIGHT))
        self._roster.files_changed.connect(self._follow_files)
        self._roster.changed.connect(self._fill)
        self._roster.usage_found.connect(self._fill)
        self._roster.glanced.connect(self._look_for_usage)
        shared.manager.busy_changed.connect(self._fill)
        self._fill()

    def search(self, text: str) -> None:
        self._wanted, self._concern = text.strip().casefold(), None
        self._fill()

    def best_match(self) -> str:
        """The key of the server that Enter in the search box opens. Empty if none is listed."""
        rows = self.table.servers.rows
        ranked = sorted(
            rows, key=lambda it: (it.name.casefold() != self._wanted, it.name.casefold().find(self._wanted))
        )
        return ranked[0].key if ranked else ""

    def showEvent(self, event: QShowEvent) -> None:
        self._look_for_usage()

    def _look_for_usage(self) -> None:
        if self.isVisible():
            self._roster.look_for_usage()

    def _follow_files(self) -> None:
        self._manageable.clear()
        self._fill()

    def _managed(self, server: Server) -> Managed:
        if server.bundled:
            return "always"
        if self._shared.manager.is_busy(server):
            return "busy"
        if server.key not in self._manageable:
            direct: Managed = "off" if self._shared.manager.direct(server) else "never"
            self._manageable[server.key] = "on" if managed_entries(server) else direct
        return self._manageable[server.key]

    def _row(self, server: Server) -> Row:
        load = load_of(server, (self._roster.copies or {}).get(server.name, ()))
        # Kept, since a status forgets it when its session ends.
        live = (server.status and server.status.last_call_at) or 0
        earlier = (calls.get(server.key, 0) for calls in (self._last_calls, self._roster.last_calls))
        self._last_calls[server.key] = last_use = max(live, *earlier)
        made = Row.of(server, self._roster.triaged[server.key], self._managed(server), load, last_use)
        return made._replace(look=look_of("checking")) if server.key in self._roster.checking else made

    def _fill(self) -> None:
        servers = self._roster.servers
        rows = [self._row(server) for server in servers.values()]
        own = [it for it in rows if not servers[it.key].needs_set_up]
        counts = Counter(concern for it in own for concern in it.triage.concerns)
        self._concern = self._concern if self._concern in counts else None
        # A search also finds the bundled servers that are not set up.
        found = [it for it in rows if self._wanted in it.name.casefold()] if self._wanted else own
        self.table.servers.show_rows([it for it in found if not self._concern or self._concern in it.triage.concerns])
        self._body.setCurrentIndex(0 if self.table.servers.rows or not self._wanted else 1)
        for concern, chip in self._filters.items():
            chip.setAccessibleName(text := tr(_FILTERS[concern][2], count=counts[concern]))
            chip.setText(f" {text}")
            chip.setChecked(concern == self._concern)
            chip.setVisible(concern in counts)
        unchecked = sum(it.condition == "unchecked" and it.key not in self._roster.checking for it in servers.values())
        calm = "" if counts or self._roster.checking or self._roster.files.broken else tr("Nothing needs attention")
        self._calm.setText(tr("{count} not checked", count=unchecked) if unchecked else calm)
        self.totals.setText(" · ".join(self._totals(own)))
        self._show_selection()

    def _totals(self, rows: list[Row]) -> list[str]:
        totals = [tr("1 server") if len(rows) == 1 else tr("{count} servers", count=len(rows))]
        if processes := sum(it.load.processes for it in rows):
            totals.append(tr("1 process") if processes == 1 else tr("{count} processes", count=processes))
        if memory := sum(it.load.memory_bytes for it in rows):
            totals.append(memory_text(memory))
        if costliest := costliest_client(self._roster.servers.values()):
            client, tokens = CLIENT_TITLES[costliest[0]], f"{costliest[1]:,}"
            totals.append(tr("about {tokens} tokens in {client}", tokens=tokens, client=client))
        return totals

    def _filter(self, concern: Concern) -> None:
        self._concern = None if concern == self._concern else concern
        self._fill()

    def _selected(self) -> list[Server]:
        return [self._roster.servers[key] for key in self.table.selected_keys() if key in self._roster.servers]

    def _show_selection(self) -> None:
        selected = self._selected()
        self._bar.setCurrentIndex(bool(selected))
        if selected:
            self._count.setText(tr("{count} selected", count=len(selected)))
            for widget, action in zip(self._buttons, actions_on(self._shared, self, selected), strict=False):
                widget.setEnabled(action.is_possible)

    def _run(self, number: int) -> None:
        actions_on(self._shared, self.window(), self._selected())[number].run()

    def _fill_more(self, menu: QMenu) -> None:
        menu.clear()
        fill_menu(menu, self._shared, self.window(), self._selected(), skip=_BUTTONS)

    def _open_menu(self, point: QPoint) -> None:
        if not (server := self._roster.servers.get(self.table.current_key())):
            return
        servers = self._selected() if server.key in self.table.selected_keys() else [server]
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if len(servers) == 1:
            for tab, title in (("overview", tr("Overview")), ("logs", tr("Logs")), ("settings", tr("Settings"))):
                add_item(menu, title, partial(self._context.open_server, server.key, tab))
            menu.addSeparator()
        fill_menu(menu, self._shared, self.window(), servers)
        menu.popup(self.table.viewport().mapToGlobal(point))

    def _act(self, key: str, column: int) -> None:
        server, step, manager = self._roster.servers[key], self._roster.triaged[key].step, self._shared.manager
        if column == Column.STEP and step:
            take_step(self._context, self.window(), server, step)
        elif column == Column.MANAGED:
            (manager.unmanage if managed_entries(server) else manager.manage)(server)
        else:
            self._context.open_server(key, "hiding" if column in (Column.TOOLS, Column.TOKENS) else "")
