"""A server's log on stderr: one line for each call, and a way to write it that never waits.

INFO tool=read_file args={"path": "notes.md"} bytes=2100 ms=3 outcome=ok
"""

import contextlib
import json
import logging
import os
import queue
import threading
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from mcp.types import CallToolResult

from mcptray.common.masking.redaction import redact, redact_data
from mcptray_servers.results import size_of, text_of

LONGEST_VALUE = 200
LONGEST_ARGUMENTS = 800
# Values are cut to this before redaction, which is slow, and to their final length after it, so no secret is halved.
_REDACTED_LENGTH = 4000
_MOST_ITEMS = 20
_DEEPEST = 4

log = logging.getLogger("mcptray")
_MOST_LINES = 5000
_SECONDS_TO_FLUSH = 1.0


def audit(
    tool: str, arguments: Mapping[str, Any], result: CallToolResult | None, seconds: float, secrets: Sequence[str]
) -> None:
    """`result` is None for a cancelled call."""
    shown = _shortened(redact_data(_shortened(arguments, _REDACTED_LENGTH), secrets), LONGEST_VALUE)
    fields = [f"tool={_quoted(_safe(tool, secrets))[1:-1]}", f"args={_cut(_quoted(shown), LONGEST_ARGUMENTS)}"]
    if result is None:
        level, outcome = logging.WARNING, "cancelled"
    elif result.is_error:
        level, outcome = logging.ERROR, f"error reason={_quoted(_safe(text_of(result), secrets))}"
    else:
        data = result.structured_content
        rows = data.get("rows") if isinstance(data, dict) else None
        fields.append(f"rows={len(rows)}" if isinstance(rows, list) else f"bytes={size_of(result)}")
        level, outcome = logging.INFO, "ok"
    log.log(level, "%s ms=%.0f outcome=%s", " ".join(fields), seconds * 1000, outcome)


def _safe(text: str, secrets: Sequence[str]) -> str:
    return _cut(redact(text[:_REDACTED_LENGTH], secrets), LONGEST_VALUE)


def _shortened(value: Any, longest: int, depth: int = _DEEPEST) -> Any:
    if isinstance(value, Mapping | list) and not depth:
        return "…"
    if isinstance(value, Mapping):
        items = islice(value.items(), _MOST_ITEMS)
        return {_cut(key, longest): _shortened(item, longest, depth - 1) for key, item in items}
    if isinstance(value, list):
        return [_shortened(item, longest, depth - 1) for item in value[:_MOST_ITEMS]]
    return _cut(value, longest) if isinstance(value, str) else value


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def _quoted(value: Any) -> str:
    """As JSON, with nothing in it that could start another line or steer a terminal."""
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


class _QueuedStderr(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        # None ends the writer.
        self.lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._dropped = 0

    def emit(self, record: logging.LogRecord) -> None:
        if self.lines.qsize() >= _MOST_LINES:
            self._dropped += 1
            return
        if self._dropped:
            self.lines.put(f"WARNING {self._dropped} lines were left out here, while nobody read this log.")
            self._dropped = 0
        self.lines.put(self.format(record))

    def write_lines(self) -> None:
        # Not through `sys.stderr`: Python cannot exit while a blocked thread holds its lock.
        with contextlib.suppress(OSError):
            for line in iter(self.lines.get, None):
                data = f"{line}\n".encode(errors="backslashreplace")
                while data:
                    data = data[os.write(2, data) :]


@contextlib.contextmanager
def logging_in_background() -> Iterator[None]:
    """When nobody reads stderr, as while the app is paused, a direct write to it blocks for good."""
    root, handler = logging.getLogger(), _QueuedStderr()
    direct, root.handlers = root.handlers, [handler]
    handler.setFormatter(direct[0].formatter if direct else None)
    writer = threading.Thread(target=handler.write_lines, daemon=True)
    writer.start()
    try:
        yield
    finally:
        handler.lines.put(None)
        writer.join(_SECONDS_TO_FLUSH)
        root.handlers = direct
