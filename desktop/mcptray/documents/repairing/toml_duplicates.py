"""Joins TOML tables and keys that are defined twice. The comments of a definition that goes stay where they were."""

from collections.abc import Iterator, Sequence
from typing import Any

from mcptray.documents.document import parse, set_value
from mcptray.documents.repairing.duplicates import Choice, Duplicate, Merge, clash, free_name
from mcptray.documents.repairing.edits import Edit, Rules, UnrepairableError, apply_edits, removal
from mcptray.documents.repairing.tokens import Lexer
from mcptray.documents.repairing.toml_syntax import TomlStatement, statements
from mcptray.documents.syntax import KeyPath, newline_of
from mcptray.documents.toml_values import render_key

# Each value that moves costs a pass over the text.
_MOST_MOVED = 200


def merge_toml(lexer: Lexer, rules: Rules, choice: Choice) -> Merge:
    merge, edits = Merge(), list[Edit]()
    found = statements(lexer)
    gone: set[int] = set()
    entries = _definitions(found, rules)
    taken = {path[-1] for path in entries}
    for path, definitions in entries.items():
        if len(definitions) == 1:
            continue
        values = [_data(lexer, definition) for definition in definitions]
        differs = any(value != values[0] for value in values)
        merge.duplicates.append(Duplicate(path, definitions[1][0].start, differs))
        if differs and choice == "merged" and not any(clash(values[0], value) for value in values):
            continue
        merge.chose |= differs
        for definition in definitions[1:] if choice == "first" or not differs else definitions[:-1]:
            gone.update(statement.start for statement in definition)
            if choice == "both" and differs:
                taken.add(name := free_name(path[-1], taken))
                edits += renamed(definition, path, (*path[:-1], name))
            else:
                edits += [taken_out(lexer, statement) for statement in definition]

    reported = {duplicate.path for duplicate in merge.duplicates}
    repeats = list(_repeats([statement for statement in found if statement.start not in gone]))
    text = apply_edits(lexer.text, [*edits, *(taken_out(lexer, statement) for statement in repeats)])
    if len(repeats) > _MOST_MOVED:
        raise UnrepairableError
    for statement in repeats:
        differs = False
        for path, value in _leaves(_data(lexer, [statement]), ()) if statement.key else ():
            present = _lookup(parse(text, "toml"), path)
            differs |= present is not None and present != value
            if present is None or (present != value and choice != "first"):
                text = set_value(text, "toml", path, value)
        merge.chose |= differs
        if differs or not any(statement.path[:length] in reported for length in range(len(statement.path) + 1)):
            merge.duplicates.append(Duplicate(statement.path, statement.start, differs))
            reported.add(statement.path)
    merge.text = text
    return merge


def renamed(definition: Sequence[TomlStatement], old: KeyPath, new: KeyPath) -> Iterator[Edit]:
    """Edits the headers and keys that spell out `old`."""
    for statement in definition:
        name, path = statement.tokens[0], new + statement.path[len(old) :]
        if not statement.key:
            yield Edit(name.start, name.end, f"[{render_key(path)}]", "duplicate")
        elif len(statement.table) < len(old):
            if path[: len(statement.table)] != statement.table:
                raise UnrepairableError
            yield Edit(name.start, name.end, render_key(path[len(statement.table) :]), "duplicate")


def taken_out(lexer: Lexer, statement: TomlStatement) -> Edit:
    if comments := lexer.comments_in(statement.start, statement.end, newline_of(lexer.text)):
        return Edit(statement.start, statement.end, comments.rstrip(), "duplicate")
    return removal(lexer.text, statement.start, statement.end, "duplicate")


def _definitions(found: Sequence[TomlStatement], rules: Rules) -> dict[KeyPath, list[list[TomlStatement]]]:
    """For each entry, the statements of each time that it is defined."""
    entries: dict[KeyPath, list[list[TomlStatement]]] = {}
    opened: set[KeyPath] = set()
    for statement in found:
        prefixes = (statement.path[:length] for length in range(2, len(statement.path) + 1))
        if (entry := next(filter(rules.is_entry, prefixes), None)) is None:
            continue
        definitions = entries.setdefault(entry, [[]])
        if statement.path == entry:
            if entry in opened:
                definitions.append([])
            opened.add(entry)
        definitions[-1].append(statement)
    return entries


def _repeats(found: Sequence[TomlStatement]) -> Iterator[TomlStatement]:
    """The statements that TOML refuses because of an earlier one, and those under such a header."""
    values: set[KeyPath] = set()
    tables: set[KeyPath] = set()
    parents: set[KeyPath] = set()
    in_repeated_table = False
    for statement in found:
        path = statement.path
        prefixes = [path[:length] for length in range(1, len(path))]
        is_defined = path in values or path in tables or not values.isdisjoint(prefixes)
        if not statement.key:
            in_repeated_table = is_defined
        if in_repeated_table or is_defined or (statement.key and path in parents):
            yield statement
            continue
        (values if statement.key else tables).add(path)
        tables.update(prefixes[len(statement.table) :])
        parents.update(prefixes)


def _data(lexer: Lexer, definition: Sequence[TomlStatement]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for statement in (statement for statement in definition if statement.key):
        table = data
        for key in statement.path[:-1]:
            if not isinstance(table := table.setdefault(key, {}), dict):
                raise UnrepairableError
        table[statement.path[-1]] = parse(f"v = {lexer.text[statement.tokens[2].start : statement.end]}", "toml")["v"]
    return data


def _leaves(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    else:
        yield path, value


def _lookup(data: Any, path: KeyPath) -> Any:
    for key in path:
        if key.startswith("\0") or not isinstance(data, dict):
            raise UnrepairableError
        if (data := data.get(key)) is None:
            break
    return data
