"""The Clients page: which client has which server, and each client's file."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, get_args

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPoint, QRectF, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QKeyEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QWidget

from mcptray.clients.layers import no_file_note
from mcptray.clients.table import client_by_id
from mcptray.common.i18n import tr
from mcptray.gui.everywhere import add_item, add_switches
from mcptray.gui.icons import ICON_SIZE, paint_icon
from mcptray.gui.looks import Look, command_text, differences, look_of
from mcptray.gui.marks import mark_icon
from mcptray.gui.page import Page, Shared, titled
from mcptray.gui.setups import moving_button, profile_button
from mcptray.gui.theme import GAP, TIGHT, colour
from mcptray.gui.widgets.buttons import button, check_box, icon_button
from mcptray.gui.widgets.dialogs import confirm, pick_path
from mcptray.gui.widgets.layout import STRETCH, add, column, panel, refill, row, scrolling, tabs
from mcptray.gui.widgets.table import ROOT, Index, Role, style_table
from mcptray.gui.widgets.text import OneLine, badge, label, tooltip
from mcptray.service.configs import ClientInfo
from mcptray.service.servers import Presence, Server

if TYPE_CHECKING:
    from mcptray.gui.adding.dialog import AddServerDialog


_LEAST_NAME = 150


class ClientsPage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        parts = {tr("Servers in each client"): ClientGrid(shared), tr("Config files"): ClientFiles(shared)}
        subtitle = tr("Only the entry that you change is rewritten. Everything else in a client's file stays as it is.")
        moving = moving_button(self.context, lambda path: cast("AddServerDialog", shared.add_server()).open_file(path))
        actions = (profile_button(self.context, self.roster), moving)
        self.setLayout(titled(tr("Clients"), subtitle, (tabs(tr("Clients"), parts), 1), actions=actions))


class _Grid(QAbstractTableModel):
    """The first column is the server's name, and the last stands for all clients."""

    def __init__(self, shared: Shared, parent: QWidget) -> None:
        super().__init__(parent)
        self._shared = shared
        self.servers: list[Server] = []
        self.clients: list[ClientInfo] = []

    def fill(self, all_clients: bool) -> None:
        roster = self._shared.roster
        servers = sorted((it for it in roster.servers.values() if not it.needs_set_up), key=lambda it: bool(it.bundled))
        clients = roster.files.found_clients
        if all_clients or not clients:
            clients = list(roster.files.clients)
        if (len(servers), len(clients)) == (len(self.servers), len(self.clients)):
            # A reset would lose the keyboard's place.
            self.servers, self.clients = servers, clients
            self.dataChanged.emit(self.index(0, 0), self.index(len(servers) - 1, len(clients) + 1))
        else:
            self.beginResetModel()
            self.servers, self.clients = servers, clients
            self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.servers)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.clients) + 2

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Role.DisplayRole:
            return [tr("Server"), *(f"{it.title} ▾" for it in self.clients), tr("All clients")][section]
        if (
            orientation == Qt.Orientation.Horizontal
            and role == Role.DecorationRole
            and 0 < section <= len(self.clients)
        ):
            return mark_icon(self.clients[section - 1].id)
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role not in (Role.DisplayRole, Role.ToolTipRole, Role.AccessibleTextRole):
            return None
        server = self.servers[index.row()]
        if not index.column():
            return tooltip(server.name) if role == Role.ToolTipRole else server.name
        if index.column() > len(self.clients):
            return (
                f"{server.name}, {tr('All clients')}: {self.look(index).word}"
                if role == Role.AccessibleTextRole
                else None
            )
        client = self.clients[index.column() - 1]
        if role == Role.ToolTipRole:
            return tooltip(_explanation(server, client))
        return f"{server.name}, {client.title}: {self.look(index).word}" if role == Role.AccessibleTextRole else None

    @property
    def found(self) -> list[str]:
        return [client.id for client in self._shared.roster.files.found_clients]

    def look(self, index: Index) -> Look:
        if index.column() > len(self.clients):
            is_missing = self.servers[index.row()].missing_from(self.found)
            return look_of("absent") if is_missing else Look("down", "quiet", tr("More"))
        server, client = self.servers[index.row()], self.clients[index.column() - 1]
        if self._shared.installer.is_busy(server, client.id):
            return look_of("checking")
        return look_of(server.presence_in(client.id))


def _explanation(server: Server, client: ClientInfo) -> str:
    if not (installed := server.entry_in(client.id)):
        projects = [str(it.file.path) for it in server.entries if it.file.client == client.id]
        return "\n".join(projects) or tr("Install {name} in {client}", name=server.name, client=client.title)
    return "\n".join(
        [str(installed.file.path) if server.bundled else command_text(installed.entry), *differences(server, installed)]
    )


class _Cells(QStyledItemDelegate):
    def __init__(self, grid: _Grid) -> None:
        super().__init__(grid)
        self._grid = grid

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        is_pointed_at = bool(option.state & QStyle.StateFlag.State_MouseOver)
        painter.save()
        if is_pointed_at:
            painter.fillRect(option.rect, colour("hover"))
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(colour("info"))
            painter.drawRect(option.rect.adjusted(0, 0, -1, -2))
        painter.setPen(colour("border"))
        painter.drawLine(option.rect.bottomLeft(), option.rect.bottomRight())
        area = option.rect.adjusted(TIGHT, 0, 0, 0)
        if index.column():
            look = self._grid.look(index)
            if is_pointed_at and look.icon == "plus":
                look = look._replace(tone="info")
            top = area.center().y() - ICON_SIZE / 2 + 1
            paint_icon(painter, QRectF(area.left(), top, ICON_SIZE, ICON_SIZE), look.icon, look.tone)
            area.setLeft(area.left() + ICON_SIZE + TIGHT)
            text, tone = look.word, look.tone
        else:
            area.adjust(0, 0, -GAP, 0)
            text, tone = option.fontMetrics.elidedText(index.data(), Qt.TextElideMode.ElideMiddle, area.width()), None
        painter.setPen(colour(tone or "text"))
        painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)
        painter.restore()


class _Table(QTableView):
    def fit_columns(self) -> None:
        """Each client has what its heading or a status needs, and all share what is left."""
        grid, header, measure = cast(_Grid, self.model()), self.horizontalHeader(), self.fontMetrics().horizontalAdvance
        name = max((measure(server.name) for server in grid.servers), default=0) + 3 * GAP
        status = max(measure(look_of(it).word) for it in get_args(Presence)) + ICON_SIZE + 2 * GAP
        widths = [max(status, header.sectionSizeHint(it)) for it in range(1, grid.columnCount())]
        room = self.viewport().width() - sum(widths)
        widths.insert(0, min(name, max(room, _LEAST_NAME)))
        spare = max(0, room - widths[0]) // len(widths)
        for section, width in enumerate(widths):
            self.setColumnWidth(section, width + spare)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_columns()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self.clicked.emit(self.currentIndex())
        else:
            super().keyPressEvent(event)


class ClientGrid(QWidget):
    def __init__(self, shared: Shared) -> None:
        super().__init__()
        self._shared = shared
        self._grid = _Grid(shared, self)
        self._table = _Table()
        self._table.setModel(self._grid)
        style_table(self._table, tr("Servers in each client"), row_padding=18)
        self._table.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self._table.setItemDelegate(_Cells(self._grid))
        self._table.setMouseTracking(True)
        self._table.horizontalHeader().setStretchLastSection(False)
        self._table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self._table.clicked.connect(self._clicked)
        self._table.horizontalHeader().sectionClicked.connect(self._offer_for_client)
        self._table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._table.customContextMenuRequested.connect(lambda point: self._offer_for_server(self._table.indexAt(point)))
        self._same = button(tr("Same servers in all clients"), self._spread_all, "primary")
        self._all_clients = check_box(tr("Show clients that were not found"))
        self._all_clients.toggled.connect(self._fill)
        hint = label(tr("Click a status to see why, or to remove the server."), "quiet", wrap=True)
        self.setLayout(column(row(self._same, STRETCH, self._all_clients), (self._table, 1), hint))
        shared.roster.changed.connect(self._fill)
        shared.installer.busy_changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        self._grid.fill(self._all_clients.isChecked())
        self._table.fit_columns()
        self._all_clients.setVisible(bool(self._shared.roster.files.found_clients))
        self._same.setVisible(any(it.missing_from(self._grid.found) or it.differs for it in self._in_use()))

    def _in_use(self) -> list[Server]:
        return [server for server in self._grid.servers if server.own_entries]

    def _spread_all(self) -> None:
        self._shared.installer.spread(self._in_use(), self._grid.found)

    def _offer_for_client(self, section: int) -> None:
        if 0 < section <= len(self._grid.clients):
            client, header = self._grid.clients[section - 1].id, self._table.horizontalHeader()
            corner = header.mapToGlobal(QPoint(header.sectionViewportPosition(section), header.height()))
            self._offer(tr("Install all servers here"), self._in_use(), [client], corner)

    def _offer_for_server(self, index: QModelIndex) -> None:
        if index.isValid():
            corner = self._table.viewport().mapToGlobal(self._table.visualRect(index).bottomLeft())
            self._offer(tr("Install in all clients"), [self._grid.servers[index.row()]], self._grid.found, corner)

    def _offer(self, title: str, servers: list[Server], clients: list[str], corner: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        missing = [server for server in servers if server.missing_from(clients)]
        add_item(menu, title, partial(self._shared.installer.spread, missing, clients), bool(missing))
        entries = [it for server in servers for it in server.own_entries if it.file.client in clients]
        add_switches(menu, self._shared.context, self, entries)
        menu.popup(corner)

    def _clicked(self, index: QModelIndex) -> None:
        server = self._grid.servers[index.row()]
        if index.column() > len(self._grid.clients):
            if server.needs_set_up:
                self._shared.context.open_server(server.key, "settings")
            elif server.missing_from(self._grid.found):
                self._shared.installer.spread([server], self._grid.found)
            else:
                self._offer_for_server(index)
        elif index.column():
            self._shared.installer.install_or_explain(server, self._grid.clients[index.column() - 1].id)
        else:
            self._shared.context.open_server(server.key)


class ClientFiles(QWidget):
    def __init__(self, shared: Shared) -> None:
        super().__init__()
        self._context = shared.context
        self._roster = shared.roster
        self._configs = shared.context.service.configs
        self._cards = column()
        self._all_clients = check_box(tr("Show clients that were not found"))
        self._all_clients.toggled.connect(self._fill)
        self.setLayout(column(row(STRETCH, self._all_clients), (scrolling(self._cards), 1)))
        self._roster.files_changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        found = self._roster.files.found_clients
        others = [client for client in self._roster.files.clients if client not in found]
        self._all_clients.setVisible(bool(found))
        clients = [*found, *(others if self._all_clients.isChecked() or not found else ())]
        cards = [self._client_card(client, client in found) for client in clients]
        refill(self._cards, *cards[: len(found)], self._projects_card(), *cards[len(found) :], STRETCH)

    def _client_card(self, client: ClientInfo, is_found: bool) -> QWidget:
        badges = client_badges(client) or [badge(tr("Not running") if is_found else tr("Not found"))]
        heading = row(label(client.title, "strong"), *badges, STRETCH)
        if (traits := client_by_id(client.id)).sources.link:
            note = label(no_file_note(traits), "quiet", wrap=True)
            return panel("card", column(heading, note, spacing=2, margin=GAP + TIGHT))
        if client.needs_restart:
            add(heading, button(tr("Restart it"), partial(self._ask_to_restart, client), "link"))
        if client.has_custom_path:
            add(heading, button(tr("Use the usual file"), partial(self._set_path, client, None), "link"))
        add(heading, button(tr("Choose another file…"), partial(self._choose_file, client), "link"))
        listing = self._roster.files.listing_of(client.file)
        if listing and listing.exists:
            folder = QUrl.fromLocalFile(client.file.path.parent)
            add(heading, icon_button("folder", tr("Open its folder"), partial(QDesktopServices.openUrl, folder)))
        body = column(heading, OneLine(str(client.file.path), "quiet"), spacing=2, margin=GAP + TIGHT)
        if listing:
            problems = [listing.error.title] if listing.error else listing.warnings
            add(body, *(label(problem, "bad", wrap=True) for problem in problems))
        return panel("card", body)

    def _projects_card(self) -> QWidget:
        choose = partial(pick_path, self, "folder", tr("Add a project"), partial(self._set_project, listed=True))
        heading = row(label(tr("Projects"), "strong"), STRETCH, button(tr("Add a project…"), choose, "link"))
        hint = label(tr("Servers in these folders' own config files are listed too."), "quiet", wrap=True)
        projects = [
            row(
                (OneLine(folder), 1),
                icon_button("close", tr("Stop listing this project"), partial(self._set_project, folder, listed=False)),
            )
            for folder in self._roster.files.projects
        ]
        return panel("card", column(heading, hint, *projects, spacing=2, margin=GAP + TIGHT))

    def _choose_file(self, client: ClientInfo) -> None:
        title = tr("The config file of {client}", client=client.title)
        pick_path(
            self, "file", title, lambda path: self._set_path(client, Path(path)), start=str(client.file.path.parent)
        )

    def _set_path(self, client: ClientInfo, path: Path | None) -> None:
        self._context.run(self, partial(self._configs.set_path, client.id, path), self._edited)

    def _set_project(self, folder: str, *, listed: bool) -> None:
        self._context.run(self, partial(self._configs.set_project, Path(folder), listed=listed), self._edited)

    def _ask_to_restart(self, client: ClientInfo) -> None:
        message = tr("Restart {client}?\nFinish what you are doing there first.", client=client.title)
        restart = partial(self._context.run, self, partial(self._configs.restart_client, client.id), self._edited)
        confirm(self, message, tr("Restart it"), restart)

    def _edited(self, _: object) -> None:
        self._context.edited.emit()


def client_badges(client: ClientInfo) -> list[QWidget]:
    if client.needs_restart:
        return [badge(tr("Needs a restart"), "warning")]
    return [badge(tr("Running"), "good")] if client.running else []
