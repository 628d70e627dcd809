"""Follows the files that `LogWriter` writes."""

import contextlib
import json
import os
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from mcptray.common.i18n import tr
from mcptray.common.logwriter.segments import FORMAT_VERSION, OUTPUT, SUFFIX, TRAFFIC, logs_folder, server_folder
from mcptray.common.text import readable
from mcptray.logs.calls import call_record
from mcptray.logs.levels import Group, Grouper
from mcptray.logs.records import Record, level_named, size_text
from mcptray.logs.tail import Tail

_READ_BYTES = 64 * 1024


def recorded_servers(data_dir: Path) -> list[str]:
    """The servers that have a log of ours."""
    names = set()
    for folder in _entries(logs_folder(data_dir)):
        headers = (_header(file) for file in _entries(folder))
        if header := next(filter(None, headers), None):
            names.add(header["server"])
    return sorted(names)


class OwnLogs:
    """One server's files, or with `server` None every server's. Reading starts `history_bytes` before their end."""

    def __init__(
        self, data_dir: Path, server: str | None, history_bytes: int, streams: Collection[str] = (OUTPUT, TRAFFIC)
    ) -> None:
        self._data_dir = data_dir
        self._server = server
        self._history_bytes = history_bytes
        self._streams = tuple(streams)
        self._segments: dict[str, _Segment] | None = None

    def poll(self, *, final: bool) -> list[Iterator[Record]]:
        """What is new: one iterator for each file, in the order of time."""
        paths = self._paths()
        if self._segments is None:
            self._segments = {}
            for stream in self._streams:
                self._open_history(
                    [path for path in paths if os.path.basename(path).startswith(stream)], self._segments
                )
        self._segments = {path: self._segments.get(path) or _Segment(path) for path in paths}
        return [segment.read(final=final) for segment in self._segments.values() if segment.has_more()]

    def _paths(self) -> list[str]:
        if self._server is None:
            folders = _entries(logs_folder(self._data_dir))
        else:
            folders = [server_folder(self._data_dir, self._server)]
        return [
            path
            for folder in folders
            for path in _entries(folder)
            if path.endswith(SUFFIX) and os.path.basename(path).startswith(self._streams)
        ]

    def _open_history(self, paths: list[str], segments: dict[str, "_Segment"]) -> None:
        statuses = {}
        for path in paths:
            with contextlib.suppress(OSError):
                statuses[path] = os.stat(path)
        allowed = self._history_bytes
        for path, status in sorted(statuses.items(), key=lambda item: -item[1].st_mtime_ns):
            # One byte early, so that a line which starts right there is not taken for the end of another.
            segments[path] = _Segment(path, max(0, status.st_size - allowed - 1))
            allowed = max(0, allowed - status.st_size)


class _Segment:
    def __init__(self, path: str, offset: int = 0) -> None:
        self._tail = Tail(path, offset)
        self._header: dict[str, Any] = {}
        self._grouper = Grouper()
        self._is_holding = False

    def has_more(self) -> bool:
        return self._tail.has_more() or self._is_holding

    def read(self, *, final: bool) -> Iterator[Record]:
        if not self._header:
            self._header = _header(self._tail.path)
            if self._header.get("version", 0) > FORMAT_VERSION:
                text = tr("Part of this log was written by a newer mcptray. Upgrade mcptray to read it.")
                yield Record(time.time(), self._header["server"], "event", "", "warning", text)
        if self._header.get("version") != FORMAT_VERSION:
            return
        while data := self._tail.read(_READ_BYTES):
            for line in data.splitlines():
                # A line that a crash or a full disk damaged costs only itself.
                with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
                    yield from self._records(json.loads(line))
        self._is_holding = not final and self._grouper.may_go_on
        if not self._is_holding:
            yield from self._output(self._grouper.flush())

    def _records(self, fields: dict[str, Any]) -> Iterator[Record]:
        kind, when = fields["kind"], float(fields["time"])
        server, client = self._header["server"], self._header["client"]
        if kind == "stderr":
            yield from self._output(self._grouper.feed(when, readable(fields["text"]).split("\n")))
            return
        yield from self._output(self._grouper.flush())
        if kind == "call":
            yield call_record(server, client, fields)
        elif kind == "event":
            yield Record(
                when, server, "event", client, level_named(fields["level"]) or "info", readable(fields["text"])
            )
        elif kind == "stdout":
            yield Record(when, server, "stdout", client, "warning", readable(fields["text"]))
        elif kind == "lost":
            text = tr("{size} came faster than it could be logged, and was left out.", size=size_text(fields["bytes"]))
            yield Record(when, server, "event", client, "warning", text)

    def _output(self, groups: Iterator[Group]) -> Iterator[Record]:
        server, client = self._header["server"], self._header["client"]
        return (Record(when, server, "stderr", client, level, text) for when, level, text in groups)


def _entries(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def _header(path: str | Path) -> dict[str, Any]:
    """Empty for a file that is not ours, or not written yet."""
    try:
        with open(path, "rb") as file:
            fields = json.loads(file.readline(_READ_BYTES))
        return {"version": int(fields["version"]), "server": str(fields["server"]), "client": str(fields["client"])}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
