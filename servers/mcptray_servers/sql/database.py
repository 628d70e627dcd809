"""What the tools need from a database, and the failures that both kinds share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from mcp.server.mcpserver.exceptions import ToolError

from mcptray_servers.sql.rows import QueryResult
from mcptray_servers.sql.tokens import Dialect

# What a call may take beyond its query's own time limit, to connect and to send the answer.
EXTRA_SECONDS = 2.0


class UnavailableError(ToolError):
    """The database cannot be used at all, whatever the query. The message is for the user."""


@dataclass(frozen=True)
class TableSummary:
    name: str
    is_view: bool
    columns: list[str]


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    nullable: bool
    primary_key: bool
    default: str | None
    comment: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[Column]
    # The CREATE statements, with indexes and foreign keys. Empty if the account may not see them.
    definition: str


class Database(Protocol):
    """Each method blocks, within the current call, and sees the data as it is now. Failures are ToolErrors."""

    dialect: Dialect
    title: str
    timeout: float

    def read(self, sql: str, parameters: Mapping[str, Any], limit: int) -> QueryResult:
        """Runs `sql` if the guard admits it, and stops it after `limit` rows."""

    def tables(self, offset: int, count: int) -> list[TableSummary]: ...

    def table(self, name: str) -> Table | None: ...

    def ping(self) -> None: ...


def too_slow(timeout: float) -> ToolError:
    return ToolError(
        f"The query timed out: it was stopped at the time limit of {timeout:g} s. "
        "Narrow it with WHERE on an indexed column, or look at its plan with EXPLAIN."
    )


def rejected(reason: str) -> ToolError:
    return ToolError(
        f"The database rejected the query: {reason[:1000]}\nCheck the syntax and the names against the schema, "
        "then try again."
    )
