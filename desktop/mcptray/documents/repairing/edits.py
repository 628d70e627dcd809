"""What a repair is made of: edits to a text, and the rules that the result must meet."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from mcptray.common.i18n import tr, tr_noop
from mcptray.documents.syntax import DocumentError, KeyPath

Kind = Literal[
    "smart-quote", "full-width", "invisible", "quote", "missing-quote", "inner-quote", "control", "backslash",
    "missing-comma", "stray-comma", "trailing-comma", "separator", "missing-bracket", "stray-bracket", "wrong-bracket",
    "second-object", "comment", "comment-style", "literal", "stray-text", "line-break", "cut-off", "duplicate",
    "other-syntax",
]  # fmt: skip

MAX_DEPTH = 100
_DESCRIPTIONS: dict[Kind, str] = {
    "smart-quote": tr_noop("A curly quote stands where a straight one belongs"),
    "full-width": tr_noop("Full-width punctuation stands where the ASCII sign belongs"),
    "invisible": tr_noop("There is an invisible or non-breaking character"),
    "quote": tr_noop("Text is not between double quotes"),
    "missing-quote": tr_noop("A quote is missing"),
    "inner-quote": tr_noop("There is a quote inside a quoted text"),
    "control": tr_noop("There is a tab or a control character inside a quoted text"),
    "backslash": tr_noop("A single backslash is read as an escape"),
    "missing-comma": tr_noop("A comma is missing"),
    "stray-comma": tr_noop("There is a comma too many"),
    "trailing-comma": tr_noop("There is a comma after the last item"),
    "separator": tr_noop("The sign between two parts is missing or wrong"),
    "missing-bracket": tr_noop("A brace or bracket is missing"),
    "stray-bracket": tr_noop("There is a brace or bracket too many"),
    "wrong-bracket": tr_noop("A brace and a bracket are mixed up"),
    "second-object": tr_noop("A second object was pasted after the first"),
    "comment": tr_noop("There is a comment, and this file may not have any"),
    "comment-style": tr_noop("A comment is written as in another language"),
    "literal": tr_noop("true, false or null is misspelt"),
    "stray-text": tr_noop("Text from a web page or a chat was pasted in"),
    "line-break": tr_noop("Two settings are on one line"),
    "cut-off": tr_noop("The text stops in the middle"),
    "other-syntax": tr_noop("JSON was pasted into a TOML file"),
    "duplicate": tr_noop("A key is defined twice"),
}


@dataclass(frozen=True)
class TextRepair:
    kind: Kind
    # In the text as it was given, counted from 1.
    line: int
    column: int
    # Known for a duplicate, and for a garbled path in a text that parses.
    path: KeyPath = ()
    # The duplicates say different things.
    differs: bool = False

    @property
    def description(self) -> str:
        return tr(
            "{fault} (line {line}, column {column}).",
            fault=tr(_DESCRIPTIONS[self.kind]),
            line=self.line,
            column=self.column,
        )


@dataclass(frozen=True)
class Reading:
    text: str
    data: Any
    changes: tuple[TextRepair, ...]
    # What sets it apart from the other readings, if there are any.
    label: str = ""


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
    implausibility: Callable[[Any], int] = lambda data: 0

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
