"""The background half of `LogWriter`: turns queued bytes into redacted records on disk."""

from __future__ import annotations

import re
import time

from mcptray.common.logwriter.segments import OUTPUT, TRAFFIC, SegmentWriter
from mcptray.common.logwriter.traffic import CallMatcher
from mcptray.common.masking.redaction import MASK, Redactor
from mcptray.common.text import plain_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike

    # A queued item: kind, time, bytes, a long message's end or an event's level, and the size before any cut.
    Item = tuple[str, float, bytes, bytes, int]

LONGEST_LINE = 16 * 1024
# Output that comes this close together is one record, which keeps a flood cheap.
_BLOCK_SECONDS = 0.005
_BLOCK_BYTES = 16 * 1024
# A line with no end, such as a prompt, is written after this much silence.
UNFINISHED_SECONDS = 2.0
_LOSS_NOTE_SECONDS = 1.0


class LogRecorder:
    def __init__(self, data_dir: str | PathLike[str], server: str, client: str) -> None:
        self._redactor = Redactor()
        self._output = SegmentWriter(data_dir, server, client, OUTPUT)
        self._traffic = SegmentWriter(data_dir, server, client, TRAFFIC)
        self._conversation = CallMatcher(self._redactor, self._traffic.add, self._write_noise)
        self._block = bytearray()
        self._block_time = 0.0
        self._stderr_time = 0.0
        self._skipping_line = False
        self._inside_key = False
        self._lost_bytes = 0
        self._loss_time = 0.0

    @property
    def is_waiting(self) -> bool:
        """Whether something will need writing even if nothing more comes."""
        return bool(self._block or self._lost_bytes) or self._conversation.is_waiting

    def hide(self, secrets: Iterable[str]) -> None:
        self._redactor.add(secrets)

    def note_loss(self, stderr_bytes: int, traffic_bytes: int) -> None:
        """Lost stderr came just before the next that is recorded."""
        self._lost_bytes += stderr_bytes + traffic_bytes
        if stderr_bytes:
            # The halves of two lines must not be joined, nor half a secret be written.
            self._block.clear()
            self._skipping_line = True

    def record(self, items: list[Item], *, final: bool) -> None:
        for kind, when, data, extra, size in items:
            if kind == "stderr":
                for start in range(0, len(data), _BLOCK_BYTES):
                    self._add_stderr(when, data[start : start + _BLOCK_BYTES])
            elif kind == "event":
                self._write_text({"time": when, "kind": "event", "level": extra.decode()}, data)
            else:
                try:
                    self._conversation.add(kind, when, data, extra, size)
                except RecursionError:  # Shallow enough to be parsed, but not to be written out again.
                    self._lost_bytes += size
        self._write_finished_lines()
        now = time.time()
        if final or (now - self._stderr_time > UNFINISHED_SECONDS and not self._ends_inside_secret()):
            self._write_stderr(len(self._block))
        if self._lost_bytes and (final or abs(now - self._loss_time) > _LOSS_NOTE_SECONDS):
            self._output.add({"time": now, "kind": "lost", "bytes": self._lost_bytes})
            self._lost_bytes, self._loss_time = 0, now
        self._conversation.settle(now, final=final)
        self._output.flush()
        self._traffic.flush()

    def _add_stderr(self, when: float, data: bytes) -> None:
        if self._skipping_line:
            _, newline, data = data.partition(b"\n")
            self._skipping_line = not newline
        if abs(when - self._block_time) > _BLOCK_SECONDS:
            self._write_finished_lines()
            self._block_time = when
        self._block += data
        self._stderr_time = when
        if len(self._block) >= _BLOCK_BYTES:
            self._write_finished_lines()

    def _write_finished_lines(self) -> None:
        self._write_stderr(max(self._block.rfind(b"\n"), self._block.rfind(b"\r")) + 1)
        if len(self._block) > 2 * LONGEST_LINE:
            self._write_stderr(len(self._block))
            self._skipping_line = True

    def _write_stderr(self, length: int) -> None:
        if not length:
            return
        text = plain_text(bytes(self._block[:length]))
        del self._block[:length]
        if text := shorten_lines(self._redactor.redact(self._without_rest_of_key(text))).strip("\n"):
            self._output.add({"time": self._block_time, "kind": "stderr", "text": text})

    def _without_rest_of_key(self, text: str) -> str:
        """Redaction knows a private key by its first line, which an earlier block may have held."""
        if self._inside_key:
            body = re.match(r"(?:[A-Za-z0-9+/=]*\n)*", text)
            assert body is not None
            self._inside_key = body.end() == len(text)
            text = f"{MASK}\n{text[body.end() :]}" if body[0].strip() else text
        if "PRIVATE KEY" in text:
            self._inside_key = text.rfind("-----BEGIN") > text.rfind("-----END")
        return text

    def _ends_inside_secret(self) -> bool:
        return bool(self._block) and self._redactor.ends_inside_secret(plain_text(bytes(self._block)))

    def _write_noise(self, when: float, data: bytes) -> None:
        self._write_text({"time": when, "kind": "stdout"}, data)

    def _write_text(self, fields: dict[str, object], data: bytes) -> None:
        self._write_finished_lines()
        if text := shorten_lines(self._redactor.redact(plain_text(data))).strip("\n"):
            self._output.add(fields | {"text": text})


def shorten_lines(text: str) -> str:
    """Comes after redaction, which would not know a secret that was cut in half."""
    if len(text) <= LONGEST_LINE:
        return text
    return "\n".join(line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "…" for line in text.split("\n"))
