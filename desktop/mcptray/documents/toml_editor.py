"""Edits TOML by splicing its text.

A library that rebuilds the document from a tree was not enough: taking out what it added does not always give back
the same bytes, and it needs many seconds for a large file.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from mcptray.common.regexes import regex
from mcptray.documents import toml
from mcptray.documents.syntax import KeyPath, newline_of, value_at
from mcptray.documents.toml_values import (
    KEY,
    SCALAR,
    STRING,
    TomlValues,
    blank_comments,
    key_path,
    render_key,
    value_end,
)
from mcptray.documents.values import Layout, is_same, nested, splice, starts_with

_STATEMENT = regex(rf"\s*+(?P<whole>\[\[?[ \t]*+(?P<header>{KEY})[ \t]*+\]\]?|(?P<key>{KEY})[ \t]*+=[ \t]*+)")
# Pairs whose values have no brackets inside brackets.
_FLAT_PAIRS = regex(rf"""(?:\s*+{KEY}[ \t]*+=[ \t]*+(?:{SCALAR}|[\[{{](?:[^"'\[\]{{}}]++|{STRING})*+[\]}}]))*+""")
_LINE_END = regex(r"\r?\n|\Z")
# Tables this near the top get a header, as in `[mcp_servers.NAME]`. Deeper ones are written inline.
_DEEPEST_HEADER = 2


class _Statement(NamedTuple):
    """A `[header]`, or a `key = value` under one."""

    table: KeyPath
    # Empty for a header.
    key: KeyPath
    start: int
    value_start: int
    end: int

    @property
    def path(self) -> KeyPath:
        return self.table + self.key


class TomlEditor:
    """For text that parses. Each method returns the whole new text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = newline_of(text)
        self._values = TomlValues(self._newline)

    def set(self, path: KeyPath, value: Any) -> str:
        statements = self._statements(path)
        if pair := _pair_holding(statements, path):
            rest = path[len(pair.path) :]
            self._replace_value(pair, self._values.set(self._value(pair), rest, value, Layout()))
        elif not (inside := [statement for statement in statements if starts_with(statement.path, path)]):
            self._add(statements, path, value)
        elif isinstance(value, dict) and value and not self._is_array_of_tables(inside, path):
            self._update_table(inside, path, value)
        elif not is_same(self._data(inside, path), value):
            self.remove(path)
            self._add(self._statements(path), path, value)
        return self._text

    def remove(self, path: KeyPath) -> str:
        statements = self._statements(path)
        if (pair := _pair_holding(statements, path)) and pair.path != path:
            self._replace_value(pair, self._values.remove(self._value(pair), path[len(pair.path) :]))
            return self._text
        for first, last in reversed(_runs([found for found in statements if starts_with(found.path, path)], path)):
            self._remove_lines(first, last)
        return self._text

    def rename(self, path: KeyPath, new_key: str) -> str:
        statements = self._statements(path)
        if (pair := _pair_holding(statements, path)) and pair.path != path:
            self._replace_value(pair, self._values.rename(self._value(pair), path[len(pair.path) :], new_key))
        for statement in reversed(statements):
            index = len(path) - 1 - (len(statement.table) if statement.key else 0)
            if starts_with(statement.path, path) and index >= 0:
                key_text = self._values.renamed(self._text[statement.start : statement.value_start], index, new_key)
                self._text = splice(self._text, statement.start, statement.value_start, key_text)
        return self._text

    def _statements(self, path: KeyPath) -> list[_Statement]:
        """Those of the sections that can bear on `path`. A large file has many others."""
        code = blank_comments(self._text)
        return [statement for start in _sections_near(code, path) for statement in _section(code, start)]

    def _value(self, pair: _Statement) -> str:
        return self._text[pair.value_start : pair.end]

    def _replace_value(self, pair: _Statement, value_text: str) -> None:
        self._text = splice(self._text, pair.value_start, pair.end, value_text)

    def _is_array_of_tables(self, inside: list[_Statement], path: KeyPath) -> bool:
        return any(found.path == path and self._text.startswith("[[", found.start) for found in inside)

    def _data(self, inside: list[_Statement], path: KeyPath) -> Any:
        """The value that these statements make, read without parsing the rest of the file."""
        lines = []
        # Dotted keys from outer tables come first, since they are written from the top.
        for statement in sorted(inside, key=lambda statement: starts_with(statement.table, path)):
            if statement.key:
                self._values.load(self._value(statement))
            outer = statement.table if statement.key and not starts_with(statement.table, path) else ()
            lines.append((f"{render_key(outer)}." if outer else "") + self._text[statement.start : statement.end])
        return value_at(toml.parse("\n".join(lines)), path)

    def _update_table(self, inside: list[_Statement], path: KeyPath, value: dict[str, Any]) -> None:
        old = self._data(inside, path)
        for key, item in value.items():
            if key not in old or not is_same(old[key], item):
                self.set((*path, key), item)
        for key in old.keys() - value.keys():
            self.remove((*path, key))

    def _add(self, statements: list[_Statement], path: KeyPath, value: Any) -> None:
        parent = path[:-1]
        wants_header = isinstance(value, dict) and len(path) <= _DEEPEST_HEADER
        # Statements in the parent's own section, and dotted keys that lead through the parent from further out.
        beside = [found for found in statements if starts_with(parent, found.table) and starts_with(found.path, parent)]
        if wants_header or (parent and not beside):
            table, content = (path, value) if wants_header else (parent, nested(path[-1:], value))
            self._add_table(statements, table, content)
        elif beside:
            last = beside[-1]
            indent = self._text[self._text.rfind("\n", 0, last.start) + 1 : last.start]
            line = self._values.render_item(path[len(last.table) :], value, Layout())
            self._insert(self._line_end(last.end), self._newline + indent + line)
        else:
            self._insert(0, self._values.render_item(path, value, Layout()) + self._newline)

    def _add_table(self, statements: list[_Statement], path: KeyPath, content: dict[str, Any]) -> None:
        block = self._newline.join(self._table_lines(path, content))
        # After the last section of its nearest relatives, so that servers stay together.
        for depth in reversed(range(1, len(path))):
            if relatives := [found for found in statements if starts_with(found.table, path[:depth])]:
                self._insert(self._line_end(relatives[-1].end), self._newline * 2 + block)
                return
        if not self._text:
            self._text = block + self._newline
        else:
            self._insert(len(self._text.removesuffix("\n").removesuffix("\r")), self._newline * 2 + block)

    def _table_lines(self, path: KeyPath, content: dict[str, Any]) -> list[str]:
        if content and len(path) < _DEEPEST_HEADER and all(isinstance(item, dict) for item in content.values()):
            return [line for key, item in content.items() for line in ("", *self._table_lines((*path, key), item))][1:]
        pairs = [self._values.render_item((key,), item, Layout()) for key, item in content.items()]
        return [f"[{render_key(path)}]", *pairs]

    def _remove_lines(self, first: _Statement, last: _Statement) -> None:
        before, after = self._text[: self._text.rfind("\n", 0, first.start) + 1], self._text[self._line_end(last.end) :]
        if not before:
            after = re.sub(r"\A\r?\n" if first.key else r"\A(\r?\n){1,2}", "", after)
        # The line break before it goes, and before a header one blank line too.
        for _ in range(1 if first.key else 2):
            before = before[:-1].removesuffix("\r") if before.endswith("\n") else before
        self._text = before + after

    def _insert(self, offset: int, new: str) -> None:
        self._text = splice(self._text, offset, offset, new)

    def _line_end(self, offset: int) -> int:
        found = _LINE_END.search(self._text, offset)
        return found.start() if found else len(self._text)


def _sections_near(code: str, path: KeyPath) -> list[int]:
    """Where they start: the top of the file, the tables that share two keys with `path`, and the last to share one."""
    first, second = (*path, "")[:2]
    # Judged by their text, which takes in a few too many and costs far less than reading each key.
    headers = [(start, key) for start, key in _headers(code) if first in key or "\\" in key]
    dots = first.count(".")
    near = {start for start, key in headers if second in key or "\\" in key or key.count(".") <= dots}
    last = next((start for start, key in reversed(headers) if key_path(key)[0] == first), 0)
    return sorted({0, last, *near})


def _headers(code: str) -> Iterator[tuple[int, str]]:
    offset = 0
    while found := _STATEMENT.match(code, offset):
        if header := found["header"]:
            yield offset, header
        offset = found.end() if header else value_end(code, found.end())
        if skipped := _FLAT_PAIRS.match(code, offset):
            offset = skipped.end()


def _section(code: str, start: int) -> Iterator[_Statement]:
    table: KeyPath = ()
    offset = start
    while (found := _STATEMENT.match(code, offset)) and (offset == start or not found["header"]):
        if header := found["header"]:
            table = key_path(header)
        offset = found.end() if header else value_end(code, found.end())
        yield _Statement(table, key_path(found["key"] or ""), found.start("whole"), found.end(), offset)


def _pair_holding(statements: list[_Statement], path: KeyPath) -> _Statement | None:
    return next((found for found in statements if found.key and starts_with(path, found.path)), None)


def _runs(doomed: list[_Statement], path: KeyPath) -> list[tuple[_Statement, _Statement]]:
    """The first and last statement of each stretch to remove: a whole section, or one pair in an outer table."""
    runs: list[tuple[_Statement, _Statement]] = []
    for statement in doomed:
        if statement.key and starts_with(statement.table, path):
            runs[-1] = (runs[-1][0], statement)
        else:
            runs.append((statement, statement))
    return runs
