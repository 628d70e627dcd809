"""Where log files are, and how they are started, filled and thrown away.

Each writer has files of its own, so processes need no lock and nothing is ever renamed, which Windows would refuse
while a reader has the file open. A file is JSON lines: a header, then records. docs/logs.md describes them.
"""

from __future__ import annotations

import binascii
import contextlib
import json
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT_VERSION = 1
SUFFIX = ".jsonl"
# Each stream has its own cap, so that a flood on stderr cannot push the calls out.
OUTPUT, TRAFFIC = "output", "traffic"
SEGMENT_BYTES = 1024 * 1024
STREAM_BYTES = 16 * SEGMENT_BYTES
STREAM_FILES = 200
# How an event begins that the doctor looks for.
LEFT_EARLY = "The server left while its client was still connected."

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def logs_folder(data_dir: str | os.PathLike[str]) -> str:
    return os.path.join(data_dir, "logs")


def server_folder(data_dir: str | os.PathLike[str], server: str) -> str:
    """A name that every file system accepts, and that differs for names that differ only in case or punctuation."""
    readable = "".join(letter if letter.isalnum() else "_" for letter in server[:40])
    return os.path.join(logs_folder(data_dir), f"{readable}-{binascii.crc32(server.encode(errors='replace')):08x}")


class SegmentWriter:
    """Appends records to one stream of one server. What the disk refuses is dropped."""

    def __init__(self, data_dir: str | os.PathLike[str], server: str, client: str, stream: str) -> None:
        self._folder = server_folder(data_dir, server)
        self._stream = stream
        self._header = _line({"version": FORMAT_VERSION, "server": server, "client": client, "pid": os.getpid()})
        self._path = ""
        self._size = 0
        self._lines: list[bytes] = []
        self._unwritten = 0
        self._may_be_torn = False

    def add(self, record: dict[str, Any]) -> None:
        line = _line(record)
        self._lines.append(line)
        self._unwritten += len(line)
        if self._unwritten > SEGMENT_BYTES // 32:
            self.flush()

    def flush(self) -> None:
        data = b"".join(self._lines)
        self._lines, self._unwritten = [], 0
        if not data:
            return
        try:
            # Another writer may have pruned our file, or the user may have cleared the log.
            if self._size >= SEGMENT_BYTES or not os.path.exists(self._path):
                self._start_file()
                data = self._header + data
            elif self._may_be_torn:
                data = b"\n" + data
            # Not kept open, so that on Windows the file can be deleted while we run.
            with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(data)
            self._size, self._may_be_torn = self._size + len(data), False
        except OSError:
            self._may_be_torn = True
            if not self._size:
                # On a full disk, empty files would pile up and push the real ones out.
                with contextlib.suppress(OSError):
                    os.unlink(self._path)

    def _start_file(self) -> None:
        from mcptray.common.atomic import make_private_folder

        make_private_folder(self._folder)
        self._prune()
        name = f"{self._stream}-{time.time_ns() // 1000}-{os.urandom(3).hex()}{SUFFIX}"
        self._path, self._size = os.path.join(self._folder, name), 0

    def _prune(self) -> None:
        """Deletes the files that were written to longest ago, until one more fits under the cap."""
        files = []
        with os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.name.startswith(self._stream):
                    try:
                        status = entry.stat()
                    except OSError:  # Another writer is pruning too.
                        continue
                    files.append((status.st_mtime_ns, entry.path, status.st_size))
        total = SEGMENT_BYTES
        for count, (_, path, size) in enumerate(sorted(files, reverse=True), start=2):
            total += size
            if total > STREAM_BYTES or count > STREAM_FILES:
                with contextlib.suppress(OSError):
                    os.unlink(path)


def _line(fields: dict[str, Any]) -> bytes:
    # backslashreplace turns a lone surrogate, which stands for a byte that is not UTF-8, into its JSON escape.
    return _encode(fields).encode(errors="backslashreplace") + b"\n"
