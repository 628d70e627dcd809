"""What the tools need from a database, the result format, and the failures that both kinds share."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NotRequired, Protocol, TypedDict

from mcp.server.mcpserver.exceptions import ToolError

from mcptray_servers.sql.tokens import Dialect

# What a call may take beyond its query's own time limit, to connect and to send the answer.
EXTRA_SECONDS = 2.0
DEFAULT_ROWS = 50
MOST_ROWS = 500
# In characters.
LONGEST_VALUE = 20_000
LONGEST_RESULT = 200_000
# Past this, a JSON reader that uses doubles would round an integer.
_LARGEST_EXACT = 2**53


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


class Rows(NamedTuple):
    columns: list[str]
    # Read from the database as they are asked for.
    values: Iterator[Sequence[Any]]


class QueryResult(TypedDict):
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool
    note: NotRequired[str]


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


def collect(rows: Rows, limit: int) -> QueryResult:
    """Takes at most one row more than `limit`, which is how it knows that there are more."""
    # Even one very wide row must fit.
    longest = min(LONGEST_VALUE, LONGEST_RESULT // max(len(rows.columns), 1))
    kept: list[list[Any]] = []
    cut_columns: set[int] = set()
    notes = []
    size = 0
    for row in rows.values:
        if len(kept) == limit:
            raise_limit = f"raise `limit` (at most {MOST_ROWS}), " if limit < MOST_ROWS else ""
            notes.append(_more_rows(f"Only the first {limit} rows are shown", raise_limit))
            break
        values = [_exact(value, longest) for value in row]
        too_long = {index for index, value in enumerate(values) if isinstance(value, str) and len(value) > longest}
        for index in too_long:
            values[index] = values[index][:longest] + "…"
        size += len(json.dumps(values, ensure_ascii=False))
        if size > LONGEST_RESULT and kept:
            notes.append(_more_rows(f"Only the first {len(kept)} rows fit in one reply", "select fewer columns, "))
            break
        kept.append(values)
        cut_columns |= too_long
    if cut_columns:
        # By position, since names come from the database and a note is advice to the model.
        positions = ", ".join(str(index + 1) for index in sorted(cut_columns))
        notes.append(
            f"Long values in column number {positions} were cut after {longest} characters and end in an ellipsis. "
            "Read the rest with SUBSTR(column, start, length)."
        )
    result = QueryResult(columns=rows.columns, rows=kept, truncated=bool(notes))
    if notes:
        result["note"] = " ".join(notes)
    return result


def _more_rows(what_happened: str, first_advice: str) -> str:
    return (
        f"{what_happened}. For the rest, {first_advice}narrow the query with WHERE, aggregate with COUNT or GROUP BY, "
        "or page with ORDER BY, LIMIT and OFFSET."
    )


def _exact(value: Any, longest: int) -> Any:
    if isinstance(value, bytes):
        return "0x" + value[:longest].hex().upper()
    if isinstance(value, int) and abs(value) > _LARGEST_EXACT:
        return str(value)
    if isinstance(value, float) and math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    return value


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
