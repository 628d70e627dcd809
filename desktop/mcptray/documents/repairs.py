"""Narrow repairs of JSON and TOML as people really type and paste them. No entry is lost, and no guess is hidden."""

import json
from dataclasses import dataclass
from typing import Any

from mcptray.common.i18n import tr, tr_noop
from mcptray.documents.document import parse
from mcptray.documents.repairing.edits import Kind, Rules
from mcptray.documents.syntax import DocumentError, KeyPath, Syntax

__all__ = ["MAX_CHARACTERS", "Change", "Reading", "Rules", "repair"]

MAX_CHARACTERS = 16 * 2**20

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
class Change:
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
    changes: tuple[Change, ...]
    # What sets it apart from the other readings, if there are any.
    label: str = ""


def repair(text: str, syntax: Syntax, rules: Rules | None = None) -> tuple[Reading, ...]:
    """Every likely reading of "json" or "toml" text: none if it is past repair, several if the user must choose.

    Text that is fine has one reading with no changes.
    """
    if len(text) > MAX_CHARACTERS:
        return ()
    rules = rules or Rules()
    try:
        data, parses = parse(text, syntax), True
    except DocumentError:
        data, parses = None, False
    if parses and _is_beyond_doubt(text, syntax, data, rules):
        return (Reading(text, data, ()),)
    # Most files are sound, and need not load the lexer.
    from mcptray.documents.repairing.readings import readings_of

    return readings_of(text, syntax, rules, parses=parses)


def _is_beyond_doubt(text: str, syntax: Syntax, data: Any, rules: Rules) -> bool:
    """Spares a large file that is sound the slow walk through its tokens."""

    def without_duplicates(members: list[tuple[str, Any]]) -> None:
        if len(dict(members)) < len(members):
            raise ValueError

    if syntax == "json" and text:
        try:
            json.loads(text, object_pairs_hook=without_duplicates)
        except ValueError:
            return False
    return not _has_control_character(data, (), rules)


def _has_control_character(value: Any, path: KeyPath, rules: Rules) -> bool:
    if isinstance(value, dict):
        return any(_has_control_character(item, (*path, key), rules) for key, item in value.items())
    if not rules.concerns(path):
        return False
    if isinstance(value, list):
        return any(_has_control_character(item, path, rules) for item in value)
    return isinstance(value, str) and not value.isprintable()
