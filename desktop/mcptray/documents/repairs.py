"""Narrow repairs of JSON and TOML as people really type and paste them. No entry is lost, and no guess is hidden."""

import json
from typing import Any

from mcptray.documents.document import parse
from mcptray.documents.repairing.edits import Reading, Rules
from mcptray.documents.syntax import DocumentError, KeyPath, Syntax

MAX_CHARACTERS = 16 * 2**20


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
