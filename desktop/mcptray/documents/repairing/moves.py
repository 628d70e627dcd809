"""Moves values to other keys of a document that parses, with the comments inside them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from mcptray.documents.document import parse, remove_value, rename_key, set_value
from mcptray.documents.json_editor import JsonEditor, Verbatim
from mcptray.documents.repairing.edits import Rules, apply_edits
from mcptray.documents.syntax import DocumentError, KeyPath, Syntax, newline_of, value_at


def moved(text: str, syntax: Syntax, moves: Mapping[KeyPath, KeyPath], removals: Iterable[KeyPath] = ()) -> str:
    """Takes out `removals`, moves each value to its new, free place, and drops the tables that this leaves empty."""
    new_text = text
    for path in removals:
        new_text = remove_value(new_text, syntax, path)
    for old, new in moves.items():
        if old[:-1] == new[:-1]:
            new_text = rename_key(new_text, syntax, old, new[-1])
        else:
            new_text = _moved_json(new_text, old, new) if syntax == "json" else _moved_toml(new_text, old, new)
    parents = {old[:length] for old in moves for length in range(1, len(old))}
    for parent in sorted(parents, key=len, reverse=True):
        if value_at(parse(new_text, syntax), parent) == {}:
            new_text = remove_value(new_text, syntax, parent)
    return with_comments_of(text, new_text, syntax)


def with_comments_of(old_text: str, new_text: str, syntax: Syntax) -> str:
    """Comments that lost their place go to the end."""
    lost = _comments(old_text, syntax) - _comments(new_text, syntax)
    newline = newline_of(old_text)
    return newline.join([new_text.rstrip(), *lost.elements(), ""]) if lost else new_text


def _comments(text: str, syntax: Syntax) -> Counter[str]:
    from mcptray.documents.repairing.tokens import Lexer

    if "#" not in text and "//" not in text and "/*" not in text:
        return Counter()
    spans = Lexer(text, syntax, Rules(), parses=True).comments
    return Counter(re.sub(r"\n\s+", "\n", text[start:end]) for start, end in spans)


def _moved_json(text: str, old: KeyPath, new: KeyPath) -> str:
    value = JsonEditor(text).text_at(old)
    step = indented[1] if (indented := re.search(r'\n([ \t]+)"', text)) else "  "
    value = re.sub(rf"\n(?:{step}){{0,{len(old)}}}", "\n" + step * len(new), value)
    return set_value(remove_value(text, "json", old), "json", new, Verbatim(value))


def _moved_toml(text: str, old: KeyPath, new: KeyPath) -> str:
    from mcptray.documents.repairing.tokens import Lexer
    from mcptray.documents.repairing.toml_duplicates import renamed
    from mcptray.documents.repairing.toml_syntax import statements

    value = value_at(parse(text, "toml"), old)
    try:
        found = statements(Lexer(text, "toml", Rules(), parses=True))
        inside = [statement for statement in found if statement.path[: len(old)] == old]
        with_new_headers = apply_edits(text, renamed(inside, old, new))
        if value_at(parse(with_new_headers, "toml"), new) == value:
            return with_new_headers
    except DocumentError:
        pass  # The value is in an inline table, or its keys cannot lead to the new place.
    return set_value(remove_value(text, "toml", old), "toml", new, value)
