"""From the edits that would mend a text to its readings, each with its changes placed in the original."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial

from mcptray.common.i18n import tr, tr_noop
from mcptray.documents.document import parse
from mcptray.documents.repairing.duplicates import Choice, Merge, merges
from mcptray.documents.repairing.edits import Edit, Reading, Rules, TextRepair, apply_edits, offsets_before
from mcptray.documents.repairing.json_duplicates import merge_json, outline
from mcptray.documents.repairing.json_syntax import json_repairs
from mcptray.documents.repairing.strings import is_garbled_path, with_literal_backslashes
from mcptray.documents.repairing.tokens import Lexer
from mcptray.documents.repairing.toml_duplicates import merge_toml
from mcptray.documents.repairing.toml_syntax import statements, toml_repairs
from mcptray.documents.syntax import DocumentError, KeyPath, Syntax

_MOST_READINGS = 6
_LABELS: dict[Choice, str] = {
    "last": tr_noop("Keep the later definition"),
    "first": tr_noop("Keep the earlier definition"),
    "both": tr_noop("Keep both, and rename the earlier one"),
}


def readings_of(text: str, syntax: Syntax, rules: Rules, *, parses: bool) -> tuple[Reading, ...]:
    try:
        ways = (toml_repairs if syntax == "toml" else json_repairs)(Lexer(text, syntax, rules, parses=parses))
        readings: list[Reading] = []
        for edits in ways:
            own = [edit for edit in edits if any(edit not in other for other in ways)] if len(ways) > 1 else []
            readings += _readings(text, syntax, rules, edits, " ".join(_label(text, edit) for edit in own[:1]))
    except DocumentError:
        return ()
    return tuple(readings[:_MOST_READINGS])


def _readings(original: str, syntax: Syntax, rules: Rules, edits: list[Edit], label: str) -> Iterator[Reading]:
    """Goes on from text whose syntax is mended to the faults that a parser lets through or cannot place."""
    lexer = Lexer(apply_edits(original, edits), syntax, Rules(), parses=True)
    garbled = dict(_garbled_paths(lexer, rules))
    if garbled:
        lexer = Lexer(apply_edits(lexer.text, garbled), syntax, Rules(), parses=True)
    if syntax == "toml":
        merge_with = partial(merge_toml, lexer, rules)
    else:
        was_joined = any(edit.kind in ("second-object", "stray-bracket") for edit in edits)
        merge_with = partial(merge_json, lexer, outline(lexer), rules, was_joined)
    lines = _line_starts(original)
    for choice, merge in merges(merge_with, syntax, rules):
        changes = [TextRepair(edit.kind, *_place(lines, _visible_start(original, edit))) for edit in edits]
        for offset, path in zip(offsets_before(edits, [edit.start for edit in garbled]), garbled.values(), strict=True):
            changes.append(TextRepair("backslash", *_place(lines, offset), path))
        changes += _duplicate_changes(merge, lines, edits, list(garbled))
        changes.sort(key=lambda change: (change.line, change.column))
        labels = filter(None, [label, tr(_LABELS[choice]) if choice else ""])
        yield Reading(merge.text, parse(merge.text, syntax), tuple(dict.fromkeys(changes)), "; ".join(labels))


def _garbled_paths(lexer: Lexer, rules: Rules) -> Iterator[tuple[Edit, KeyPath]]:
    if "\\" not in lexer.text:
        return
    if lexer.syntax == "toml":
        tokens = [(statement.path, token) for statement in statements(lexer) for token in statement.tokens[2:]]
    else:
        tokens = [(path, node.token) for path, node in outline(lexer).walk()]
    for path, token in tokens:
        string = lexer.text[token.start : token.end]
        if "\\" in string and re.match('"(?!")', string) and rules.concerns(path) and is_garbled_path(string[1:-1]):
            mended = with_literal_backslashes(string[1:-1], lexer.syntax)
            yield Edit(token.start + 1, token.end - 1, mended, "backslash"), path


def _duplicate_changes(
    merge: Merge, lines: Sequence[int], first: list[Edit], second: list[Edit]
) -> Iterator[TextRepair]:
    offsets = offsets_before(first, offsets_before(second, [duplicate.offset for duplicate in merge.duplicates]))
    for duplicate, offset in zip(merge.duplicates, offsets, strict=True):
        yield TextRepair("duplicate", *_place(lines, offset), duplicate.path, duplicate.differs)


def _label(text: str, edit: Edit) -> str:
    line, column = _place(_line_starts(text), _visible_start(text, edit))
    if edit.new.strip():
        return tr("Put {sign} at line {line}, column {column}", sign=edit.new.strip(), line=line, column=column)
    sign = text[edit.start : edit.end].strip()
    return tr("Remove {sign} at line {line}, column {column}", sign=sign, line=line, column=column)


def _visible_start(text: str, edit: Edit) -> int:
    old = text[edit.start : edit.end]
    return edit.start + len(old) - len(old.lstrip(" \t"))


def _line_starts(text: str) -> list[int]:
    return [0, *(found.end() for found in re.finditer("\n", text))]


def _place(line_starts: Sequence[int], offset: int) -> tuple[int, int]:
    line = max(bisect_right(line_starts, offset), 1)
    return line, offset - line_starts[line - 1] + 1
