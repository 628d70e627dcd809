"""Follows the database in which a client logs."""

import contextlib
import functools
import itertools
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

from mcptray.common.i18n import tr
from mcptray.logs.formats import Line, LogDatabase
from mcptray.logs.records import Record
from mcptray.logs.textlogs import Subject, SubjectLines, unlisted
from mcptray.system.commands import program_name
from mcptray.system.host import Host

# Most rows are not about MCP, and the table can be very large.
_HISTORY_ROWS = 100_000
_MOST_ROWS = 20_000


class DatabaseLog:
    """Stderr is labelled with the command and not the server, so a line of `npx` may be any `npx` server's.

    It goes to a server only if no other can have printed it. Otherwise it is given once, with no server.
    """

    def __init__(self, host: Host, database: LogDatabase, subjects: Sequence[Subject], only: str | None) -> None:
        self._host = host
        self._database = database
        self._subjects = {subject.name: subject for subject in subjects}
        self._edited = max((subject.edited for subject in subjects), default=0.0)
        self._only = only
        self._last_rows: dict[Path, int] = {}
        self._named_in: defaultdict[str, set[str]] = defaultdict(set)
        # By server, and by command for the lines that have none, so that a traceback stays together.
        self._lines: dict[tuple[str, str], SubjectLines] = {}

    def poll(self, *, final: bool) -> list[Iterator[Record]]:
        rows = [row for path in sorted(self._database.files(self._host)) for row in self._new_rows(path)]
        for line in rows:
            if line.level and line.label and line.run:
                self._named_in[line.run].add(line.label)
        shares: dict[tuple[str, str], list[Line]] = {key: [] for key in self._lines}
        owner_of = functools.cache(self._printer)
        for line in rows if self._subjects else ():
            label = line.label or ""
            owner = label if line.level else owner_of(label, line.run, line.time < self._edited)
            if owner is not None and self._only in (None, owner):
                shares.setdefault((owner, "" if owner else label), []).append(line)
        return [self._read(*key, lines, final=final) for key, lines in shares.items()]

    def _printer(self, command: str, run: str, is_old: bool) -> str | None:
        """The server that printed a line, or "" if that is not known. None for a relay, whose log has the line."""
        subjects = self._subjects
        if any(_is_logged_as(subject.relay, command) for subject in subjects.values()):
            return None
        if is_old:
            # The entries were different then. One that has gone since may have had any command.
            started = self._named_in.get(run) or {name for name, it in subjects.items() if it.is_listed}
            if any(name not in subjects or not subjects[name].is_listed for name in started):
                return ""
        else:
            started = {name for name, subject in subjects.items() if subject.is_direct}
        able = [name for name in started if any(_is_logged_as(it, command) for it in subjects[name].commands)]
        return able[0] if len(able) == 1 else ""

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

    def _read(self, name: str, command: str, rows: list[Line], *, final: bool) -> Iterator[Record]:
        if (name, command) not in self._lines:
            subject = self._subjects.get(name) or unlisted(name, list(self._subjects.values()))
            self._lines[name, command] = SubjectLines(subject)
        server = self._lines[name, command]
        added = (it for line in rows for it in server.add(line.time, line.level, server.clean(line.text.encode())))
        for record in itertools.chain(added, server.settle(final=final)):
            if command:
                text = tr("(from one of the {command} servers) {text}", command=program_name(command), text=record.text)
                record = record._replace(text=text)
            yield record


def _is_logged_as(command: str, label: str) -> bool:
    """A full path is logged as written. A bare name may be logged as the path at which it was found."""
    is_bare = PureWindowsPath(command).name == command
    return bool(command) and (command == label or (is_bare and program_name(command) == program_name(label)))
