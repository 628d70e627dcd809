"""Where each client keeps its text logs about MCP servers, and how a line of them reads."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from mcptray.common.text import plain_text
from mcptray.logs.levels import level_named
from mcptray.logs.records import Level
from mcptray.system.host import Host

# Editors start a folder of logs each time they start.
_SESSIONS = 3
_STAMP = r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)"
_CURSOR_FAILURE = re.compile(
    r"Client (?:error|closed)|Connection failed|No server info|MCP error|Error (?:connecting|listing)|spawn .* E[A-Z]+"
)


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


@dataclass(frozen=True)
class LogFormat:
    files: Callable[[Host], Iterator[LogFile]]
    # None for a line with no time, which goes with the one before it.
    parse: Callable[[str], Line | None]


def _claude_files(host: Host) -> Iterator[LogFile]:
    folders = [host.home / "Library" / "Logs" / "Claude" if host.os == "macos" else host.app_dir / "Claude" / "logs"]
    if host.is_windows:
        folders.append(host.local_app_dir / "Claude" / "Logs")
        for cache in (host.local_app_dir / "Packages").glob("Claude_*/LocalCache"):
            folders += [cache / "Roaming" / "Claude" / "logs", cache / "Local" / "Claude" / "Logs"]
    for folder in folders:
        for path in folder.glob("mcp*.log"):
            if path.name == "mcp.log":
                yield LogFile(path, None)
            elif path.name.startswith("mcp-server-"):
                yield LogFile(path, path.stem.removeprefix("mcp-server-"))


def _claude_line(line: str) -> Line | None:
    match = re.match(rf"{_STAMP} \[([^\]]*)\] (?:\[([^\]]*)\] )?(.*)", line)
    if not match:
        return None
    stamp, first, second, text = match.groups()
    # The server and the level have come in both orders.
    name, level = (first, level_named(second)) if second and level_named(second) else (second, level_named(first))
    if level is None:
        return None
    is_traffic = level == "info" and text.startswith("Message from ")
    return Line(_seconds(stamp), "debug" if is_traffic else level, text, name or "")


def _sessions(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*T[0-9]*"))[-_SESSIONS:]


def _cursor_files(host: Host) -> Iterator[LogFile]:
    patterns = ("mcp-server-*.log", "window*/mcp-server-*.log", "window*/exthost/anysphere.cursor-*/*MCP*.log")
    for session in _sessions(host.app_dir / "Cursor" / "logs"):
        for path in (path for pattern in patterns for path in session.glob(pattern)):
            if match := re.fullmatch(r"(?:mcp-server-|MCP )(user|project-\d+)-(.+)", path.stem):
                yield LogFile(path, match[2], in_project=match[1] != "user")
            else:
                yield LogFile(path, None)


def _editor_line(line: str) -> Line | None:
    match = re.match(rf"{_STAMP} \[(\w+)\] (.*)", line)
    if not match or not (level := level_named(match[2])):
        return None
    return Line(_seconds(match[1]), level, match[3])


def _cursor_line(line: str) -> Line | None:
    if not (parsed := _editor_line(line)):
        return None
    if named := re.match(r"user-([^:]+): (.*)", parsed.text):
        parsed = parsed._replace(label=named[1], text=named[2])
    # Cursor calls all of a server's stderr an error, however harmless.
    is_stderr = parsed.level == "error" and not _CURSOR_FAILURE.match(parsed.text)
    return parsed._replace(level=None) if is_stderr else parsed


def _vscode_files(host: Host) -> Iterator[LogFile]:
    for product in ("Code", "Code - Insiders"):
        for session in _sessions(host.app_dir / product / "logs"):
            for path in session.glob("window*/mcpServer.mcp.config.*.*.log"):
                yield LogFile(path, path.stem.split(".", 4)[4])


def _vscode_line(line: str) -> Line | None:
    parsed = _editor_line(line)
    if parsed and parsed.text.startswith("[server stderr] "):
        return Line(parsed.time, None, parsed.text.removeprefix("[server stderr] "))
    return parsed


def _claude_code_files(host: Host) -> Iterator[LogFile]:
    caches = {
        "linux": host.folder_from("XDG_CACHE_HOME", host.home / ".cache"),
        "macos": host.home / "Library" / "Caches",
        "windows": host.local_app_dir,
    }
    root = caches[host.os] / "claude-cli-nodejs"
    for folder in (*root.glob("*/mcp-logs-*"), *root.glob("Cache/*/mcp-logs-*")):
        for path in sorted(folder.glob("*.jsonl"))[-_SESSIONS:]:
            yield LogFile(path, folder.name.removeprefix("mcp-logs-"))


def _claude_code_line(line: str) -> Line | None:
    try:
        fields = json.loads(line)
        when, text = _seconds(fields["timestamp"]), str(fields.get("error") or fields.get("debug", ""))
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    text = plain_text(text.encode(errors="replace"))  # JSON had its control codes escaped.
    if text.startswith("Server stderr: "):
        return Line(when, None, text.removeprefix("Server stderr: "))
    return Line(when, "error" if "error" in fields else "debug", text)


def _seconds(stamp: str) -> float:
    """A time with no zone is local. One that no calendar has sorts first."""
    try:
        return datetime.fromisoformat(stamp).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0


FORMATS = {
    "claude-desktop": LogFormat(_claude_files, _claude_line),
    "cursor": LogFormat(_cursor_files, _cursor_line),
    "vscode": LogFormat(_vscode_files, _vscode_line),
    "claude-code": LogFormat(_claude_code_files, _claude_code_line),
}
