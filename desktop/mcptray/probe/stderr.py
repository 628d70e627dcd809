"""A server's stderr, kept within bounds: its start, its end, and whole lines for whoever is watching."""

import re
from collections.abc import Callable

from mcptray.common.text import readable, without_colours

_HEAD_BYTES = 16 * 1024
_TAIL_BYTES = 48 * 1024
_MOST_LIVE_BYTES = 256 * 1024
_DOWNLOADING = re.compile(
    r"(?im)will be installed|^\s*(?:downloading|pulling|fetching|collecting|building|resolving dependencies)\b"
    r"|^\s*installing\b|unable to find image|pulling fs layer|^npm (?:http fetch|warn deprecated)|^progress: resolved"
)


class StderrRecord:
    def __init__(self, on_lines: Callable[[str], None] | None = None) -> None:
        self._on_lines = on_lines
        self._head = bytearray()
        self._tail = bytearray()
        self._unfinished = b""
        self._total = 0

    def add(self, chunk: bytes) -> None:
        room = _HEAD_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[:-_TAIL_BYTES]
        self._total += len(chunk)
        if self._on_lines and self._total <= _MOST_LIVE_BYTES:
            # Only whole lines, so that a secret is never split in two and missed.
            lines, _, self._unfinished = (self._unfinished + chunk).rpartition(b"\n")
            if lines:
                self._on_lines(text_of(lines))

    @property
    def text(self) -> str:
        if self._total <= _HEAD_BYTES + _TAIL_BYTES:
            return text_of(self._head + self._tail)
        return text_of(self._head.rpartition(b"\n")[0] + "\n…\n".encode() + self._tail.split(b"\n", 1)[-1])

    @property
    def ends_in_download(self) -> bool:
        """Whether the last thing that it said was a package manager's progress."""
        return _DOWNLOADING.search(self.text.rstrip().rpartition("\n")[2][:500]) is not None


def text_of(data: bytes | bytearray) -> str:
    # Without its zero bytes, the UTF-16 of wsl.exe and PowerShell can be read.
    return without_colours(readable(data.replace(b"\0", b"").decode(errors="surrogateescape"))).replace("\r\n", "\n")
