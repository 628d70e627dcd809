"""A box beside each tool, with what it costs and how much it is used. From the remembered lists, so nothing starts."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QTableWidget, QTableWidgetItem, QWidget

from mcptray.common.i18n import tr
from mcptray.common.managed.options import ALL_CLIENTS
from mcptray.gui.context import Notice, explain
from mcptray.gui.jobs import Job
from mcptray.gui.looks import CLIENT_TITLES
from mcptray.gui.manager import benefits, managed_entries
from mcptray.gui.page import Shared
from mcptray.gui.widgets.buttons import button, choice_box
from mcptray.gui.widgets.layout import STRETCH, column, holder, refill, row
from mcptray.gui.widgets.notices import Banner, EmptyState
from mcptray.gui.widgets.table import Role, style_table
from mcptray.gui.widgets.text import label, tooltip
from mcptray.logs.calls import ToolStats
from mcptray.service.hiding import RememberedTool
from mcptray.service.servers import Server
from mcptray.supervisor.status import moment_text

_LONGEST_TIP = 600
_WIDEST_NAME = 320

# Tools to hide, tools to show, and for which client.
_Change = tuple[Sequence[str], Sequence[str], str]


@dataclass(frozen=True)
class _Facts:
    client: str
    tools: list[RememberedTool]
    uses: dict[str, ToolStats]
    never_called: list[str]
    direct_clients: list[str]


class _Cell(QTableWidgetItem):
    """Sorts by its value, and not by its text."""

    def __init__(self, text: str, value: str | float) -> None:
        super().__init__(text)
        self.setData(Role.UserRole, value)

    def __lt__(self, other: QTableWidgetItem) -> bool:
        return bool(self.data(Role.UserRole) < other.data(Role.UserRole))


class HidingView(QWidget):
    def __init__(self, shared: Shared, server: Server) -> None:
        super().__init__()
        self._shared, self._context, self._service = shared, shared.context, shared.context.service
        self._key, self._name = server.key, server.name
        self._facts = _Facts(ALL_CLIENTS, [], {}, [], [])
        self._job, self._listing = Job(), Job()
        self._unstored: list[_Change] = []
        self._is_outdated = False
        self._client = choice_box(tr("For which client"), {})
        self._client.setSizeAdjustPolicy(self._client.SizeAdjustPolicy.AdjustToContents)
        self._client.activated.connect(self._update)
        self._hide_unused = button(tr("Hide those never called"), self._hide_never_called)
        self._show_all = button(tr("Show all"), lambda: self._change(show=[it.name for it in self._facts.tools]))
        self._total, self._direct = label(role="strong", wrap=True), Banner()
        self._table = QTableWidget(0, 5)
        style_table(self._table, tr("Tools that clients see"))
        self._table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self._table.setHorizontalHeaderLabels(
            [tr("Tool"), tr("Tokens"), tr("Calls"), tr("Last call"), tr("Description")]
        )
        self._table.sortByColumn(1, Qt.SortOrder.DescendingOrder)
        self._table.itemChanged.connect(self._ticked)
        hint = tr("Untick a tool to hide it: it is not listed, and calls are refused. Some clients need a new session.")
        top = row(self._client, STRETCH, self._hide_unused, self._show_all)
        self._chooser = holder(
            column(top, self._direct, (self._table, 1), self._total, label(hint, "quiet", wrap=True))
        )
        self._notice = column()
        self.setLayout(column((self._chooser, 1), self._notice, spacing=0))
        self._chooser.hide()
        shared.roster.files_changed.connect(self._update)
        shared.manager.busy_changed.connect(self._update)

    def showEvent(self, event: QShowEvent) -> None:
        self._update()

    def _update(self) -> None:
        """Stores what is waiting and reads everything again, one job at a time so that clicks keep their order."""
        self._is_outdated = self._job.is_active
        server = self._shared.roster.servers.get(self._key)
        if self._is_outdated or server is None or not (self.isVisible() or self._unstored):
            return
        if server.needs_set_up or not (server.bundled or managed_entries(server)):
            self._say_why_not(server)
            return
        self._list_clients(server)
        changes, self._unstored = self._unstored, []
        work = partial(self._store_and_read, changes, self._client.currentData())
        self._job = self._context.run(self, work, self._take, self._failed)

    def _store(self, changes: list[_Change]) -> None:
        for hide, show, client in changes:
            self._service.hiding.set_hidden(self._name, hide, show, [] if client == ALL_CLIENTS else [client])

    def _store_and_read(self, changes: list[_Change], client: str) -> _Facts:
        self._store(changes)
        hiding, name = self._service.hiding, self._name
        uses = {stats.tool: stats for stats in self._service.logs.call_stats(name)}
        direct = hiding.direct_clients(name)
        return _Facts(client, hiding.tools(name, client), uses, hiding.never_called(name, client), direct)

    def _list_clients(self, server: Server) -> None:
        ids = [ALL_CLIENTS, *dict.fromkeys(installed.file.client for installed in server.entries)]
        if ids != [self._client.itemData(index) for index in range(self._client.count())]:
            self._client.clear()
            for client in ids:
                self._client.addItem(CLIENT_TITLES.get(client, tr("All clients")), client)

    def _take(self, facts: _Facts) -> None:
        if self._is_outdated:
            self._update()
            return
        if facts.tools != self._facts.tools:
            self._shared.roster.reload()  # The header and the first page show what its tools cost.
        self._facts = facts
        if not facts.tools:
            self._offer_to_list()
            return
        refill(self._notice)
        self._chooser.show()
        shown = [tool for tool in facts.tools if not tool.is_hidden]
        self._total.setText(
            tr(
                "{shown} of {count} tools shown · about {tokens} of {total} tokens",
                shown=len(shown),
                count=len(facts.tools),
                tokens=f"{sum(tool.tokens for tool in shown):,}",
                total=f"{sum(tool.tokens for tool in facts.tools):,}",
            )
        )
        direct = tr("Nothing is hidden in {clients}, where it is not managed.", clients=", ".join(facts.direct_clients))
        self._direct.say(direct if facts.direct_clients else "", "warning")
        self._hide_unused.setEnabled(bool(facts.never_called))
        self._hide_unused.setToolTip("" if facts.uses else tooltip(tr("No call has been recorded yet.")))
        self._show_all.setEnabled(len(shown) < len(facts.tools))
        self._fill_table(facts)

    def _fill_table(self, facts: _Facts) -> None:
        table = self._table
        # Rows keep their place, since one that moved would take the next click.
        places = {cell.text(): index for index in range(table.rowCount()) if (cell := table.item(index, 0))}
        is_new = places.keys() != {tool.name for tool in facts.tools} or len(places) != len(facts.tools)
        table.blockSignals(True)
        table.setSortingEnabled(False)
        table.setRowCount(len(facts.tools))
        for index, tool in enumerate(facts.tools):
            use = facts.uses.get(tool.name, ToolStats(tool.name))
            name = _Cell(tool.name, tool.name.casefold())
            name.setCheckState(Qt.CheckState.Unchecked if tool.is_hidden else Qt.CheckState.Checked)
            about = " ".join(tool.item.description[:_LONGEST_TIP].split())
            figures = _Cell(f"{tool.tokens:,}", tool.tokens), _Cell(str(use.calls), use.calls)
            cells = (name, *figures, _Cell(moment_text(use.last_time) or "–", use.last_time), _Cell(about, about))
            cells[-1].setToolTip(tooltip(about))
            for place, cell in enumerate(cells):
                table.setItem(index if is_new else places[tool.name], place, cell)
        table.setSortingEnabled(True)
        table.blockSignals(False)
        for place in range(table.columnCount() - 1):
            wanted = max(table.sizeHintForColumn(place), table.horizontalHeader().sectionSizeHint(place))
            table.setColumnWidth(place, min(wanted + 12, _WIDEST_NAME))

    def _ticked(self, cell: QTableWidgetItem) -> None:
        if cell.checkState() == Qt.CheckState.Checked:
            self._change(show=[cell.text()])
        else:
            self._change(hide=[cell.text()])

    def _hide_never_called(self) -> None:
        names, context = self._facts.never_called, self._context
        self._change(hide=names)
        # The notice may outlive this view.
        show_again = partial(self._store, [((), names, self._facts.client)])
        update = context.jobs.on_gui(self, self._update)

        def undone(_: None) -> None:
            context.edited.emit()
            update()

        undo = partial(context.run, context, show_again, undone)
        context.noticed.emit(Notice(tr("Tools hidden: {count}", count=len(names)), "good", {tr("Undo"): undo}))

    def _change(self, hide: Sequence[str] = (), show: Sequence[str] = ()) -> None:
        self._unstored.append((hide, show, self._facts.client))
        self._update()

    def _failed(self, error: Exception) -> None:
        title, _, advice = explain(error).partition("\n")
        self._say(EmptyState("bad", title, advice, button(tr("Try again"), self._update)))

    def _say(self, notice: QWidget) -> None:
        self._chooser.hide()
        refill(self._notice, (notice, 1))

    def _say_why_not(self, server: Server) -> None:
        manager = self._shared.manager
        if server.needs_set_up:
            set_up = button(tr("Set up"), partial(self._context.open_server, server.key, "settings"), "primary")
            self._say(
                EmptyState("sliders", tr("Not set up"), tr("Its tools appear here once it has settings."), set_up)
            )
        elif manager.direct(server):
            manage = button(tr("Manage it"), partial(manager.manage, server), "primary")
            manage.setEnabled(not manager.is_busy(server))
            self._say(EmptyState("tool", tr("Manage this server to hide its tools"), benefits(), manage))
        else:
            text = tr("It is not a program on this computer. Switch its tools off in the client.")
            self._say(EmptyState("globe", tr("This server's tools cannot be hidden here"), text))

    def _offer_to_list(self) -> None:
        text = tr("mcptray starts it once to list them. After that nothing need start.")
        listing = button(tr("List its tools"), self._list_tools, "primary", "play")
        listing.setEnabled(not self._listing.is_active)
        self._say(EmptyState("tool", tr("No tools of this server are remembered"), text, listing))

    def _list_tools(self) -> None:
        server = self._shared.roster.servers[self._key]
        self._listing = self._context.run(self, self._remember(server), lambda _: self._update(), self._failed)
        self._say(EmptyState("busy", tr("Connecting to {name}…", name=self._name), ""))

    async def _remember(self, server: Server) -> None:
        if server.bundled:
            inspector = self._service.inspector
            targets = await asyncio.to_thread(inspector.targets, server.name, bundled=True)
            async with inspector.connect(targets[0]) as connection:
                await connection.offering()
        elif failures := (await self._service.managing.get_ready(managed_entries(server))).failures:
            raise failures[0]
