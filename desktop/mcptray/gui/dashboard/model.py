"""The servers as rows: what each cell says, and how it sorts."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, Literal, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QObject, Qt

from mcptray.common.i18n import tr, tr_noop
from mcptray.gui.looks import CLIENT_TITLES, Look, server_look
from mcptray.gui.steps import step_title
from mcptray.gui.widgets.table import ROOT, Index, Role
from mcptray.gui.widgets.text import tooltip
from mcptray.service.servers import Listed, Server
from mcptray.service.triage import Load, Triage, is_off
from mcptray.supervisor.status import memory_text, moment_text


class Column(IntEnum):
    NAME = 0
    STATE = 1
    CLIENTS = 2
    MANAGED = 3
    TOOLS = 4
    TOKENS = 5
    MEMORY = 6
    VERSION = 7
    LAST_USE = 8
    STEP = 9


FIGURES = (Column.TOOLS, Column.TOKENS, Column.MEMORY)
_TITLES = (
    tr_noop("Server"),
    tr_noop("State"),
    tr_noop("Clients"),
    tr_noop("Managed"),
    tr_noop("Tools"),
    tr_noop("Tokens"),
    tr_noop("Memory"),
    tr_noop("Version"),
    tr_noop("Last use"),
    "",
)
# "never" is for what has no process to manage, and "always" for a bundled server.
Managed = Literal["never", "off", "busy", "on", "always"]
Presence = Literal["on", "off", "broken"]


class Row(NamedTuple):
    key: str
    name: str
    is_bundled: bool
    is_off: bool
    look: Look
    triage: Triage
    clients: tuple[tuple[str, Presence], ...]
    managed: Managed
    tools: Listed | None
    load: Load
    version: str
    last_use: float

    @classmethod
    def of(cls, server: Server, triage: Triage, managed: Managed, load: Load, last_use: float) -> "Row":
        clients: dict[str, Presence] = {it.file.client: "off" for it in server.entries}
        for client in (it.file.client for it in server.entries if it.entry.enabled):
            clients[client] = "broken" if server.is_broken_in(client) else "on"
        return cls(
            server.key,
            server.name,
            server.bundled is not None,
            is_off(server) or server.needs_set_up,
            server_look(server),
            triage,
            tuple(clients.items()),
            managed,
            server.tools or (Listed(live, 0, 0) if (live := server.status.tools if server.status else 0) else None),
            load,
            server.version or "",
            last_use,
        )

    def looks_like(self, other: "Row") -> bool:
        """Memory changes all the time, mostly by less than is shown."""
        return self._replace(load=other.load) == other and self.text(Column.MEMORY) == other.text(Column.MEMORY)

    def text(self, column: int) -> str:
        match column:
            case Column.NAME:
                return self.name
            case Column.STATE:
                return self.look.word
            case Column.CLIENTS:
                notes = {"on": "", "off": f" ({tr('Disabled')})", "broken": f" ({tr('Broken')})"}
                return ", ".join(CLIENT_TITLES[client] + notes[presence] for client, presence in self.clients)
            case Column.MANAGED if self.managed != "never":
                return {"always": tr("Bundled"), "on": tr("Managed"), "busy": tr("Checking…")}.get(
                    self.managed, tr("Not managed")
                )
            case Column.TOOLS if tools := self.tools:
                shown = tools.count - tools.hidden
                return tr("{shown} of {count}", shown=shown, count=tools.count) if tools.hidden else str(shown)
            case Column.TOKENS if self.tools and self.tools.tokens:
                return f"{self.tools.tokens:,}"
            case Column.MEMORY if self.load.memory_bytes:
                return memory_text(self.load.memory_bytes)
            case Column.VERSION:
                return self.version
            case Column.LAST_USE:
                return moment_text(self.last_use).partition(" ")[0]
            case Column.STEP if self.triage.step:
                return step_title(self.triage.step)
        return ""

    def tip(self, column: int) -> str:
        if column in (Column.TOOLS, Column.TOKENS) and self.text(Column.TOKENS):
            return tr(
                "Its tool list takes about {tokens} tokens. Click to hide tools.", tokens=self.text(Column.TOKENS)
            )
        if column == Column.LAST_USE:
            return moment_text(self.last_use)
        return "\n".join(filter(None, [self.text(column), self.triage.reason if column == Column.STATE else ""]))


_ORDERS: dict[int, Callable[[Row], Any]] = {
    Column.NAME: lambda row: row.name.casefold(),
    # A server that starts or stops keeps its place, so that no row moves under the pointer for that.
    Column.STATE: lambda row: (row.triage.urgency, row.is_off, row.is_bundled),
    Column.CLIENTS: lambda row: len(row.clients),
    Column.MANAGED: lambda row: ("never", "off", "busy", "always", "on").index(row.managed),
    Column.TOOLS: lambda row: row.tools.count - row.tools.hidden if row.tools else -1,
    Column.TOKENS: lambda row: row.tools.tokens if row.tools else -1,
    Column.MEMORY: lambda row: row.load.memory_bytes,
    Column.VERSION: lambda row: [part.zfill(12) for part in row.version.split(".") if part],
    Column.LAST_USE: lambda row: row.last_use,
    Column.STEP: lambda row: (row.triage.urgency, row.triage.step is None),
}


class ServerModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rows: list[Row] = []
        self._column, self._is_descending = int(Column.STATE), False

    def show_rows(self, rows: Sequence[Row]) -> None:
        """Only a change of order resets the view."""
        by_name = sorted(rows, key=_ORDERS[Column.NAME])
        ordered = sorted(by_name, key=_ORDERS[self._column], reverse=self._is_descending)
        if [row.key for row in ordered] != [row.key for row in self.rows]:
            self.beginResetModel()
            self.rows = ordered
            self.endResetModel()
            return
        before, self.rows = self.rows, ordered
        if changed := [number for number, row in enumerate(ordered) if not row.looks_like(before[number])]:
            self.dataChanged.emit(self.index(changed[0], 0), self.index(changed[-1], len(Column) - 1))

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._column, self._is_descending = column, order == Qt.SortOrder.DescendingOrder
        self.show_rows(self.rows)

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(Column)

    def data(self, index: Index, role: int = Role.DisplayRole) -> str | None:
        row, column = self.rows[index.row()], index.column()
        if role == Role.AccessibleTextRole and column == Column.NAME:
            return f"{row.name}, {row.look.word}"
        if role == Role.AccessibleTextRole and column == Column.STATE:
            return row.tip(column)
        if role in (Role.DisplayRole, Role.AccessibleTextRole):
            return row.text(column)
        return tooltip(row.tip(column)) if role == Role.ToolTipRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> object:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == Role.InitialSortOrderRole:
            is_text = section in (Column.NAME, Column.STATE, Column.STEP)
            return (Qt.SortOrder.AscendingOrder if is_text else Qt.SortOrder.DescendingOrder).value
        return tr(_TITLES[section]) if role == Role.DisplayRole else None
