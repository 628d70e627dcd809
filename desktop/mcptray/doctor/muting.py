"""The warnings that the user has muted, kept in `muted.json` by server name."""

import threading
from pathlib import Path
from typing import TypedDict

from mcptray.common import stored

FORMAT_VERSION = 1


class _Stored(TypedDict, total=False):
    # A server's name to finding ids.
    servers: dict[str, list[str]]


class Mutes:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "muted.json"
        self._lock = threading.Lock()

    def all(self) -> dict[str, list[str]]:
        servers: dict[str, list[str]] = stored.load(self._path, FORMAT_VERSION, _Stored).get("servers", {})
        return servers

    def set(self, name: str, finding_id: str, is_muted: bool) -> None:
        with self._lock:
            fields = stored.load(self._path, FORMAT_VERSION, _Stored)
            servers = fields.setdefault("servers", {})
            others = [other for other in servers.pop(name, []) if other != finding_id]
            if muted := [*others, finding_id] if is_muted else others:
                servers[name] = muted
            stored.save(self._path, FORMAT_VERSION, fields)
