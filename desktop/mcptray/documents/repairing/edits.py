"""What a repair is made of: edits to a text, and the rules that the result must meet."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from mcptray.documents.syntax import DocumentError, KeyPath

Kind = Literal[
    "smart-quote", "full-width", "invisible", "quote", "missing-quote", "inner-quote", "control", "backslash",
    "missing-comma", "stray-comma", "trailing-comma", "separator", "missing-bracket", "stray-bracket", "wrong-bracket",
    "second-object", "comment", "comment-style", "literal", "stray-text", "line-break", "cut-off", "duplicate",
    "other-syntax",
]  # fmt: skip

MAX_DEPTH = 100


class UnrepairableError(DocumentError):
    """No narrow repair explains the text. Like any error in reading a candidate, it is never shown."""

    def __init__(self) -> None:
        super().__init__("")


@dataclass(frozen=True)
class Rules:
    """What the program that reads the text accepts and expects."""

    comments: bool = True
    trailing_commas: bool = True
    # Keys whose value is a table of named entries. With none, any top-level key may be one.
    containers: frozenset[str] = frozenset()
    # How unlikely it is that someone meant this data. It decides between the places where a bracket could go.
    oddness: Callable[[Any], int] = lambda data: 0

    def is_entry(self, path: KeyPath) -> bool:
        return len(path) > 1 and path[-2] in self.containers if self.containers else len(path) == 2

    def concerns(self, path: KeyPath) -> bool:
        """Whether a doubtful value here is our business even though the text parses."""
        return not self.containers or not self.containers.isdisjoint(path)


class Edit(NamedTuple):
    start: int
    end: int
    new: str
    kind: Kind


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Insertions at one place keep their order."""
    parts, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        parts += [text[position : edit.start], edit.new]
        position = max(position, edit.end)
    return "".join([*parts, text[position:]])


def offsets_before(edits: Iterable[Edit], offsets: Sequence[int]) -> list[int]:
    """Where each offset of the edited text was before the edits."""
    new_ends, old_ends, growth = [0], [0], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        growth += len(edit.new) - (edit.end - edit.start)
        new_ends.append(edit.end + growth)
        old_ends.append(edit.end)
    nearest = (max(bisect_right(new_ends, offset) - 1, 0) for offset in offsets)
    return [old_ends[index] + offset - new_ends[index] for index, offset in zip(nearest, offsets, strict=True)]


def removal(text: str, start: int, end: int, kind: Kind) -> Edit:
    """Takes the span out, and its line too when nothing else is on it."""
    before, after = start, end
    while before and text[before - 1] in " \t":
        before -= 1
    while after < len(text) and text[after] in " \t\r":
        after += 1
    if text[after : after + 1] not in ("\n", ""):
        return Edit(start, end, "", kind)
    if before == 0 or text[before - 1] == "\n":
        return Edit(before, min(after + 1, len(text)), "", kind)
    return Edit(before, end, "", kind)
