"""How two lists of tools differ. A changed description is how a poisoned tool arrives, so nothing is left out."""

import difflib
import json
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mcptray.common.i18n import tr


@dataclass(frozen=True)
class ToolChange:
    tool: str
    kind: Literal["added", "removed", "changed"]
    # Those that differ, such as "description" and "inputSchema".
    fields: tuple[str, ...]
    # Lines that begin with +, - or a space.
    diff: str


def tool_changes(before: Iterable[Any], after: Iterable[Any]) -> list[ToolChange]:
    old, new = _by_name(before), _by_name(after)
    changes = []
    for name in sorted(old.keys() | new.keys()):
        was, now = old.get(name, {}), new.get(name, {})
        if was != now:
            fields = tuple(
                key for key in sorted(was.keys() | now.keys()) if key != "name" and was.get(key) != now.get(key)
            )
            diff = "\n".join(line for key in fields for line in _diff(key, was.get(key), now.get(key)))
            changes.append(ToolChange(name, "changed" if was and now else "added" if now else "removed", fields, diff))
    return changes


def as_text(changes: Sequence[ToolChange]) -> str:
    """In the manner of a diff, with a heading for each tool."""
    kinds = {"added": tr("Added"), "removed": tr("Removed"), "changed": tr("Changed")}
    parts = ((f"@@ {kinds[it.kind]}: {_visible(it.tool)}", "" if it.kind == "removed" else it.diff) for it in changes)
    return "\n".join(text for part in parts for text in part if text)


def _by_name(tools: Iterable[Any]) -> dict[str, dict[str, Any]]:
    return {str(tool.get("name")): tool for tool in tools if isinstance(tool, dict)}


def _diff(field: str, was: Any, now: Any) -> Iterator[str]:
    yield f" {_visible(field)}:"
    lines = list(difflib.unified_diff(_lines(was), _lines(now), n=2, lineterm=""))[3:]
    yield from ("   …" if line.startswith("@@") else f"{line[0]}  {line[1:]}" for line in lines)


def _lines(value: Any) -> list[str]:
    if value is None:
        return []
    text = value if isinstance(value, str) else json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False)
    return [_visible(line) for line in text.split("\n")]


def _visible(text: str) -> str:
    """A model reads characters that a person cannot see, such as Unicode's tags."""
    return "".join(ascii(it)[1:-1] if unicodedata.category(it) in ("Cc", "Cf", "Zl", "Zp") else it for it in text)
