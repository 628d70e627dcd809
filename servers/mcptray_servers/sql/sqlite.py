"""The `sqlite` server."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mcp.server.mcpserver.exceptions import ToolError

from mcptray.common.i18n import tr
from mcptray_servers.calls import current_call
from mcptray_servers.server import ToolServer
from mcptray_servers.sql.database import (
    Column,
    QueryResult,
    Rows,
    Table,
    TableSummary,
    UnavailableError,
    collect,
    rejected,
    too_slow,
)
from mcptray_servers.sql.guard import SQLITE_FILE_FUNCTIONS, admit, pragma_only_reports
from mcptray_servers.sql.tokens import Dialect
from mcptray_servers.sql.tools import build_server, try_settings

# SQLite runs inside this process, so a query that builds huge values would otherwise take the machine's memory.
_MOST_MEMORY = 256 * 1024 * 1024
_STEPS_BETWEEN_CHECKS = 10_000


class SqliteDatabase:
    dialect: Dialect = "sqlite"
    title = "SQLite"

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.path = Path(values["path"])
        self.timeout: float = values["timeout"]

    def read(self, sql: str, parameters: Mapping[str, Any], limit: int) -> QueryResult:
        statement = admit(sql, "sqlite")
        with self._transaction() as connection:
            cursor = connection.execute(statement.text, parameters)
            return collect(Rows([column[0] for column in cursor.description or ()], cursor), limit)

    def tables(self, offset: int, count: int) -> list[TableSummary]:
        with self._transaction() as connection:
            found = connection.execute(
                "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' "
                "ORDER BY name LIMIT ? OFFSET ?",
                (count, offset),
            ).fetchall()
            return [TableSummary(name, kind == "view", _column_names(connection, name)) for name, kind in found]

    def table(self, name: str) -> Table | None:
        with self._transaction() as connection:
            if not (columns := _columns(connection, name) or _columns(connection, name := name.removeprefix("main."))):
                return None
            statements = connection.execute(
                "SELECT sql FROM sqlite_master WHERE tbl_name = ? COLLATE NOCASE AND sql NOT NULL "
                "AND type != 'trigger' ORDER BY type = 'index', name",
                (name,),
            )
            return Table(name, columns, ";\n".join(sql for (sql,) in statements))

    def ping(self) -> None:
        self.count_tables()

    def count_tables(self) -> int:
        with self._transaction() as connection:
            query = "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
            return int(connection.execute(query).fetchone()[0])

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """On a new connection, which also sees a file that has been replaced, and holds nothing between calls."""
        if not os.path.isfile(self.path):
            raise UnavailableError(
                tr("There is no database file {path}. Put it back, or choose another in the settings.", path=self.path)
            )
        call, deadline = current_call(), time.monotonic() + self.timeout
        # Not `as_uri`: it would make a network share's host the URI's authority, which SQLite refuses.
        uri = f"file:{quote(os.fsencode(self.path), safe='')}?mode=ro"
        try:
            opened = sqlite3.connect(uri, uri=True, timeout=min(self.timeout, 5), isolation_level=None)
            with contextlib.closing(opened) as connection, call.stoppable(connection.interrupt):
                connection.text_factory = lambda data: data.decode(errors="backslashreplace")
                connection.executescript(f"PRAGMA hard_heap_limit = {_MOST_MEMORY}; PRAGMA query_only = ON; BEGIN")
                connection.set_authorizer(_authorize)
                connection.set_progress_handler(
                    lambda: call.is_abandoned or time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS
                )
                yield connection
        except MemoryError:
            raise ToolError("The query needs too much memory. Select less, or shorter values.") from None
        except sqlite3.Error as error:
            raise self._explain(error) from None

    def _explain(self, error: sqlite3.Error) -> ToolError:
        # The low byte is the general code. The module's own errors, such as a missing parameter, have none.
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_INTERRUPT:
                return too_slow(self.timeout)
            case sqlite3.SQLITE_AUTH:
                return ToolError(
                    "Refused: this server is read-only, and the statement does more than read. Use SELECT."
                )
            case sqlite3.SQLITE_BUSY:
                return UnavailableError(
                    tr("Another program has locked {path}. Try again when it has finished writing.", path=self.path)
                )
            case sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_CORRUPT:
                return UnavailableError(
                    tr("{path} is not a SQLite database, or is encrypted or damaged. Choose another.", path=self.path)
                )
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_IOERR | sqlite3.SQLITE_READONLY:
                return UnavailableError(
                    tr(
                        "{path} cannot be read ({reason}). Check the permissions of the file and of its folder.",
                        path=self.path,
                        reason=error,
                    )
                )
        return rejected(str(error))


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """Denies what a read-only file does not prevent. SQLite asks this from its own parser, inside views too."""
    denied = (
        action == sqlite3.SQLITE_ATTACH
        or (action == sqlite3.SQLITE_PRAGMA and not pragma_only_reports(first or "", second is not None))
        or (action == sqlite3.SQLITE_FUNCTION and second in SQLITE_FILE_FUNCTIONS)
    )
    return sqlite3.SQLITE_DENY if denied else sqlite3.SQLITE_OK


def _columns(connection: sqlite3.Connection, table: str) -> list[Column]:
    query = "SELECT name, type, `notnull`, pk, dflt_value FROM pragma_table_xinfo(?) WHERE hidden != 1"
    return [
        Column(name, kind, not (required or key), bool(key), None if default == "NULL" else default)
        for name, kind, required, key, default in connection.execute(query, (table,))
    ]


def _column_names(connection: sqlite3.Connection, table: str) -> list[str]:
    try:
        return [column.name for column in _columns(connection, table)]
    except sqlite3.OperationalError as error:
        # A view of a dropped table, or a table that needs an extension, must not hide all the others.
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        return []


def build(values: Mapping[str, Any]) -> ToolServer:
    return build_server(SqliteDatabase(values), values)


def check(values: Mapping[str, Any]) -> dict[str, Any]:
    database = SqliteDatabase(values)

    def examine() -> dict[str, Any]:
        return {"message": tr("The file opens, read-only. Tables: {count}.", count=database.count_tables())}

    return try_settings(database, values, examine)


def write_example(folder: Path) -> dict[str, Any]:
    from mcptray_servers.sql.sqlite_sample import write_sample

    return write_sample(folder)
