"""Gives tools names that every client takes, and remembers what the server calls them."""

import re
import zlib
from typing import Any

# Cursor counts the server's name and the tool's together, and refuses 60.
_LONGEST_WITH_SERVER = 59
_SHORTEST_LIMIT = 16


def plain_name(name: str) -> str:
    """With `_` for each character that some client or model's API refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


class Names:
    def __init__(self, server_name: str) -> None:
        self._limit = max(_LONGEST_WITH_SERVER - len(server_name), _SHORTEST_LIMIT)
        self._real_by_shown: dict[str, str] = {}
        self._shown_by_real: dict[str, str] = {}

    def real(self, shown: str) -> str:
        return self._real_by_shown.get(shown, shown)

    def shown(self, tools: list[Any]) -> list[Any]:
        """The tools under their new names. Of two with the same name only the first can be called, so only it stays."""
        named: dict[str, dict[str, Any]] = {}
        for tool in tools:
            if isinstance(tool, dict) and isinstance(tool.get("name"), str):
                named.setdefault(tool["name"], tool)
        # Names that are fine go first, so that none of them has to give way.
        for real in sorted(named, key=lambda name: self._plain(name) != name):
            if real not in self._shown_by_real:
                shown = self._free_name(real)
                self._shown_by_real[real], self._real_by_shown[shown] = shown, real
        return [tool | {"name": self._shown_by_real[real]} for real, tool in named.items()]

    def _plain(self, name: str) -> str:
        return plain_name(name)[: self._limit]

    def _free_name(self, real: str) -> str:
        plain = self._plain(real)
        is_recognisable = plain == real or (len(real) <= self._limit and real.isascii() and plain.strip("_") != "")
        if plain and is_recognisable and plain not in self._real_by_shown:
            return plain
        # A digest, not a counter: approvals that a client saved must outlast a change in the order of the tools.
        digest = zlib.crc32(real.encode(errors="replace"))
        stem = plain[: self._limit - 7].strip("_") or "tool"
        while (name := f"{stem}_{digest % 16**6:06x}") in self._real_by_shown:
            digest += 1
        return name
