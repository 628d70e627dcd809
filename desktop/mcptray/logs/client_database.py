"""Follows the database in which a client logs."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

from mcptray.common.i18n import tr
from mcptray.logs.formats import Line, LogDatabase
from mcptray.logs.records import Record
from mcptray.logs.textlogs import Subject, SubjectLines
from mcptray.system.host import Host

# Most rows are not about MCP, and the table can be very large.
_HISTORY_ROWS = 100_000
_MOST_ROWS = 20_000


class DatabaseLog:
    """Stderr is labelled with the command and not the server, so a line of `npx` may be any `npx` server's.

    Such a line is given to each of them, marked, or with `certain` to none.
    """

    def __init__(
        self, host: Host, database: LogDatabase, subjects: Sequence[Subject], only: str | None, *, certain: bool = False
    ) -> None:
        self._host = host
        self._database = database
        self._servers = [SubjectLines(subject) for subject in subjects]
        self._only = only
        self._certain = certain
        self._last_rows: dict[Path, int] = {}

    def poll(self, *, final: bool) -> list[Iterator[Record]]:
        rows = [row for path in sorted(self._database.files(self._host)) for row in self._new_rows(path)]
        wanted = [server for server in self._servers if self._only in (None, server.subject.name)]
        return [self._read(server, rows, final=final) for server in wanted]

    def _new_rows(self, path: Path) -> list[Line]:
        _, table, condition, parse = self._database
        query = f"SELECT * FROM {table} WHERE rowid > ? AND rowid <= ? AND ({condition}) ORDER BY rowid DESC LIMIT ?"
        try:
            with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", 0.2, uri=True)) as database:
                database.row_factory, database.text_factory = sqlite3.Row, lambda data: data.decode(errors="replace")
                last = database.execute(f"SELECT coalesce(max(rowid), 0) FROM {table}").fetchone()[0]
                seen = self._last_rows.get(path, 0)
                start = max(seen if seen <= last else 0, last - _HISTORY_ROWS)
                rows = [dict(row) for row in database.execute(query, (start, last, _MOST_ROWS))]
        except sqlite3.Error:  # Busy, or of a layout that we do not know.
            return []
        self._last_rows[path] = last
        return [line for row in reversed(rows) if (line := parse(row))]

    def _read(self, server: SubjectLines, rows: list[Line], *, final: bool) -> Iterator[Record]:
        program = _program(server.subject.command)
        is_shared = sum(_program(other.subject.command) == program for other in self._servers) > 1
        for record in self._records(server, rows, program, wants_stderr=not (is_shared and self._certain), final=final):
            if is_shared and "server_name=" not in record.text:
                text = tr("(from one of the {command} servers) {text}", command=program, text=record.text)
                record = record._replace(text=text)
            yield record

    def _records(
        self, server: SubjectLines, rows: list[Line], program: str, *, wants_stderr: bool, final: bool
    ) -> Iterator[Record]:
        for line in rows:
            if line.level is None:
                is_its = wants_stderr and program and _program(line.label or "") == program
            else:
                is_its = line.label == server.subject.name
            if is_its:
                yield from server.add(line.time, line.level, server.clean(line.text.encode()))
        yield from server.settle(final=final)


def _program(command: str) -> str:
    """A full path is logged as written. A bare name may be logged as the path at which it was found."""
    return PureWindowsPath(command).stem
