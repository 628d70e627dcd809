"""Shows a change as a unified diff, with secrets masked. Works on text, since the file may be broken."""

import bisect
import difflib
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from mcptray.documents.masking import ConfigText

_CONTEXT = 3
# Lines before the change that are searched for the name or flag that marks a secret.
_LOOK_BACK = 500
_LONGEST_LINE = 4000
# Matching lines takes time that can grow with the square of their number.
_MOST_LINES_MATCHED = 5000
# In a huge minified file, only this many characters on either side of the change are examined and shown.
_REACH = 100_000


def masked_diff(path: Path, before: bytes | None, after: bytes | None, secrets: Sequence[str] = ()) -> str:
    if before == after:
        return ""
    old_text, new_text = _as_utf8(before), _as_utf8(after)
    start, old_end, new_end = changed_range(old_text, new_text)
    first = max(old_text.count(b"\n", 0, start) - _LOOK_BACK, 0)
    old, new = _lines(old_text, first, old_end), _lines(new_text, first, new_end)
    header = [f"--- {path if before is not None else '/dev/null'}", f"+++ {path if after is not None else '/dev/null'}"]
    hunks = list(_hunks(old, new, first, secrets)) or [f"@@ {_encoding(before)} -> {_encoding(after)} @@"]
    return "\n".join([*header, *hunks, ""])


def _masked(old: str, new: str, secrets: Sequence[str]) -> list[list[str]]:
    """The lines of each side. A missing quote hides which text is a secret, but the other side of a repair shows it."""
    start, old_end, new_end = changed_range(old.encode(), new.encode())
    start = max(len(old.encode()[:start].decode(errors="ignore")) - _REACH, 0)
    sides = [ConfigText(old, start, old_end + _REACH), ConfigText(new, start, new_end + _REACH)]
    found = [secret for side in sides for secret in side.secrets]
    before = ["…"] * old.count("\n", 0, start)
    return [[*before, *side.masked(secrets, found).split("\n")] for side in sides]


def _encoding(content: bytes | None) -> str:
    return json.detect_encoding(content or b"")


def _as_utf8(content: bytes | None) -> bytes:
    """A byte order mark is spelt out, so that taking it away shows."""
    text = (content or b"").decode(_encoding(content), errors="replace")
    return (f"<BOM>{text}" if _encoding(content) == "utf-8-sig" else text).encode()


def _lines(content: bytes, first: int, change_end: int) -> list[str]:
    last = content.count(b"\n", 0, change_end) + 1 + _LOOK_BACK
    return [line.decode() for line in content.removesuffix(b"\n").split(b"\n")[first:last]] if content else []


def _hunks(old: list[str], new: list[str], first: int, secrets: Sequence[str]) -> Iterator[str]:
    # Lines are compared as they are, so that a changed secret shows as a changed line.
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(old) + len(new) > _MOST_LINES_MATCHED)
    old_shown, new_shown = _masked("\n".join(old), "\n".join(new), secrets)
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        yield f"@@ -{_range(first, group[0][1], group[-1][2])} +{_range(first, group[0][3], group[-1][4])} @@"
        for action, old_start, old_end, new_start, new_end in group:
            removed, added = old_shown[old_start:old_end], new_shown[new_start:new_end]
            if action == "equal":
                yield from _marked(" ", removed, [])
            else:
                yield from _marked("-", removed, added)
                yield from _marked("+", added, removed)


def _range(first: int, start: int, end: int) -> str:
    return f"{first + start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str], counterparts: list[str]) -> Iterator[str]:
    for line, other in zip(lines, [*counterparts, *[""] * len(lines)], strict=False):
        if len(line) > _LONGEST_LINE:
            # In a minified file, the part of the line around the change.
            encoded = line.encode()
            start = max(changed_range(encoded, other.encode())[0] - 200, 0)
            line = f"…{encoded[start : start + _LONGEST_LINE].decode(errors='ignore')}…"
        yield mark + line.removesuffix("\r")


def changed_range(before: bytes, after: bytes) -> tuple[int, int, int]:
    """Where the two start to differ, and where the difference ends in each."""
    shortest = min(len(before), len(after))
    start = _longest(shortest, lambda size: before[:size] == after[:size])
    tail = _longest(shortest - start, lambda size: before[len(before) - size :] == after[len(after) - size :])
    return start, len(before) - tail, len(after) - tail


def _longest(limit: int, matches: Callable[[int], bool]) -> int:
    return bisect.bisect_left(range(1, limit + 1), True, key=lambda size: not matches(size))
