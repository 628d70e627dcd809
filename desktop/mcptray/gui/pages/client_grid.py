"""Servers by clients. An empty cell installs, and any other opens the explanation of its status."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QWidget

from mcptray.common.i18n import tr
from mcptray.gui.icons import ICON_SIZE, paint_icon
from mcptray.gui.looks import Look, Server, command_text, differences, entry_look
from mcptray.gui.page import Shared
from mcptray.gui.theme import GAP, TIGHT, colour
from mcptray.gui.widgets.buttons import check_box
from mcptray.gui.widgets.layout import column, row
from mcptray.gui.widgets.table import style_table
from mcptray.gui.widgets.text import label, tooltip
from mcptray.service.configs import ClientInfo

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_ROOT = QModelIndex()


class _Grid(QAbstractTableModel):
    """The first column is the server's name."""

    def __init__(self, shared: Shared, parent: QWidget) -> None:
        super().__init__(parent)
        self._shared = shared
        self.servers: list[Server] = []
        self.clients: list[ClientInfo] = []

    def fill(self, all_clients: bool) -> None:
        roster = self._shared.roster
        servers, clients = list(roster.servers.values()), roster.found_clients
        if all_clients or not clients:
            clients = list(roster.files.clients)
        if (len(servers), len(clients)) == (len(self.servers), len(self.clients)):
            # A reset would lose the keyboard's place.
            self.servers, self.clients = servers, clients
            self.dataChanged.emit(self.index(0, 0), self.index(len(servers) - 1, len(clients)))
        else:
            self.beginResetModel()
            self.servers, self.clients = servers, clients
            self.endResetModel()

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return len(self.servers)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self.clients) + 1

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole:
            return self.clients[section - 1].title if section else tr("Server")
        return None

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        if role not in (_Role.DisplayRole, _Role.ToolTipRole, _Role.AccessibleTextRole):
            return None
        server = self.servers[index.row()]
        if not index.column():
            return tooltip(server.name) if role == _Role.ToolTipRole else server.name
        client = self.clients[index.column() - 1]
        if role == _Role.ToolTipRole:
            return tooltip(_explanation(server, client))
        return f"{server.name}, {client.title}: {self.look(index).word}" if role == _Role.AccessibleTextRole else None

    def look(self, index: _Index) -> Look:
        server, client = self.servers[index.row()], self.clients[index.column() - 1]
        if self._shared.installer.is_busy(server, client.id):
            return Look("busy", "info", tr("Checking…"))
        return entry_look(server, client.id)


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

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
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
        self._table.horizontalHeader().setMinimumSectionSize(
            self.fontMetrics().horizontalAdvance("Claude Desktop") + 16
        )
        # Otherwise the last column never shrinks below a width that it once had.
        self._table.horizontalHeader().setStretchLastSection(False)
        self._table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._table.clicked.connect(self._clicked)
        self._all_clients = check_box(tr("Show clients that were not found"))
        self._all_clients.toggled.connect(self._fill)
        hint = label(tr("Click a status to see why, or to remove the server."), "quiet", wrap=True)
        self.setLayout(column(row((hint, 1), self._all_clients), (self._table, 1)))
        shared.roster.changed.connect(self._fill)
        shared.installer.busy_changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        self._grid.fill(self._all_clients.isChecked())
        self._all_clients.setVisible(bool(self._shared.roster.found_clients))

    def _clicked(self, index: QModelIndex) -> None:
        server = self._grid.servers[index.row()]
        if index.column():
            self._shared.installer.install_or_explain(server, self._grid.clients[index.column() - 1].id)
        else:
            self._shared.context.open_server(server.key)
