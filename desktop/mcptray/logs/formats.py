"""The forms that a client's logs about MCP servers take. Each client's module says where and in which."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from mcptray.logs.records import Level, level_named
from mcptray.system.host import Host

# Editors start a folder of logs each time they start.
SESSIONS = 3
STAMP = r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)"


class LogFile(NamedTuple):
    path: Path
    # The server's name as the file's name spells it, or None for a file about all servers.
    label: str | None
    # The label has a project's name in front of the server's.
    in_project: bool = False


class Line(NamedTuple):
    time: float
    # None for a line that the server printed.
    level: Level | None
    text: str
    # The server, where the line names one.
    label: str | None = None
    # Which of the client's processes logged it, where the log says so.
    run: str = ""


class LogFormat(NamedTuple):
    files: Callable[[Host], Iterator[LogFile]]
    # None for a line with no time, which goes with the one before it.
    parse: Callable[[str], Line | None]


class LogDatabase(NamedTuple):
    """A SQLite table. A line that a server printed is labelled with its command, and any other with its name."""

    files: Callable[[Host], Iterable[Path]]
    table: str
    # SQL that picks the rows about servers.
    condition: str
    parse: Callable[[Mapping[str, Any]], Line | None]


def editor_sessions(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*T[0-9]*"))[-SESSIONS:]


def editor_line(line: str) -> Line | None:
    match = re.match(rf"{STAMP} \[(\w+)\] (.*)", line)
    if not match or not (level := level_named(match[2])):
        return None
    return Line(seconds(match[1]), level, match[3])


def seconds(stamp: str) -> float:
    """A time with no zone is local. One that no calendar has sorts first."""
    try:
        return datetime.fromisoformat(stamp).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0
