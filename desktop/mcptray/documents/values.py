"""Edits the text of one value that is written with brackets and braces: all of JSON, and TOML's inline values.

An item is added in the layout that its neighbours have. Taking it out again gives back the same text, unless the list
held only white space before.
"""

import abc
import difflib
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from mcptray.common.regexes import regex
from mcptray.documents.syntax import KeyPath, value_at

# Between two items there is no string, so one pattern can serve the comments of both syntaxes.
_COMMENT = r"/\*(?s:.*?)\*/|(?://|#)[^\r\n]*"
_REST_OF_LINE = regex(rf"(?:[ \t]|{_COMMENT})*+(?=\r?\n)")
_SPACES = regex(r"[ \t]*")
_COMMA = regex(rf"(?:\s|{_COMMENT})*+,")


class ContainerItem(NamedTuple):
    # Empty in an array, and longer than one for TOML's dotted keys.
    key: KeyPath
    start: int
    value_start: int
    end: int


@dataclass(frozen=True)
class Brackets:
    # From the opening bracket to the closing one.
    text: str
    items: list[ContainerItem]
    newline: str

    def value(self, item: ContainerItem) -> str:
        return self.text[item.value_start : item.end]

    def with_value(self, item: ContainerItem, value: str) -> str:
        return splice(self.text, item.value_start, item.end, value)

    def indent_of(self, item: ContainerItem) -> str | None:
        """The white space before an item that starts its line. None for any other item."""
        line_start = self.text.rfind("\n", 0, item.start) + 1
        before = self.text[line_start : item.start]
        return before if line_start and not before.strip() else None

    def with_only_item(self, new: str, lead: str, tail: str) -> str:
        """For a list that has no items. `lead` and `tail` are the white space to put around the new one."""
        if not self.text[1:-1].strip():
            return f"{self.text[0]}{lead}{new}{tail}{self.text[-1]}"
        comments_end = len(self.text[:-1].rstrip())
        if line := _REST_OF_LINE.match(self.text, comments_end):
            return splice(self.text, line.end(), line.end(), self.newline + lead.lstrip("\r\n") + new)
        return splice(self.text, comments_end, comments_end, f" {new}")

    def with_item(self, index: int, new: str) -> str:
        if index < len(self.items):
            following = self.items[index]
            indent = self.indent_of(following)
            gap = self._gap() if indent is None else self.newline + indent
            return splice(self.text, following.start, following.start, f"{new},{gap}")
        last = self.items[-1]
        comma = self._comma_after(last)
        place, indent = last.end if comma is None else comma + 1, self.indent_of(last)
        # A comment at the end of the last item's line stays with that item.
        if indent is not None and (line := _REST_OF_LINE.match(self.text, place)):
            place, new = line.end(), self.newline + indent + new
        else:
            new = self._gap() + new
        if comma is not None:
            return splice(self.text, place, place, f"{new},")
        return splice(splice(self.text, place, place, new), last.end, last.end, ",")

    def without(self, index: int) -> str:
        """Comments around the item stay."""
        item, text = self.items[index], self.text
        start, end, comma = item.start, item.end, self._comma_after(item)
        if comma is not None and text[end:comma].strip():
            text = splice(text, comma, comma + 1, "")
        elif comma is not None:
            end = comma + 1
        after_spaces = _skip_spaces(text, end)
        starts_line, ends_line = self.indent_of(item) is not None, text[after_spaces] in "\r\n"
        if starts_line and ends_line:
            start, end = len(text[: text.rfind("\n", 0, start)].removesuffix("\r")), after_spaces
        elif not starts_line and (ends_line or item is self.items[-1]):
            start = len(text[:start].rstrip(" \t"))
        else:
            end = after_spaces
        text = splice(text, start, end, "")
        if comma is None and index and (earlier := self._comma_after(self.items[index - 1])) is not None:
            text = splice(text, earlier, earlier + 1, "")
        return text if text[1:-1].strip() else text[0] + text[-1]

    def _comma_after(self, item: ContainerItem) -> int | None:
        found = _COMMA.match(self.text, item.end)
        return found.end() - 1 if found else None

    def _gap(self) -> str:
        """What follows a comma within a line: nothing in a minified file."""
        first = self.items[0]
        if len(self.items) > 1:
            return "" if self.text[self.items[1].start - 1] == "," else " "
        return "" if first.key and self.text[first.value_start - 1] in ":=" else " "


def splice(text: str, start: int, end: int, new: str) -> str:
    return text[:start] + new + text[end:]


def _skip_spaces(text: str, offset: int) -> int:
    found = _SPACES.match(text, offset)
    return found.end() if found else offset


@dataclass(frozen=True)
class Layout:
    # The indent of the line on which the value starts.
    indent: str = ""
    one_line: bool = False


class ValueEditor(abc.ABC):
    """Each method takes the text of a value, and returns its new text."""

    def __init__(self, newline: str) -> None:
        self.newline = newline
        # A string that moves, as a command does when it becomes an argument, keeps its quotes and escapes.
        self.spellings: dict[str, str] = {}

    @abc.abstractmethod
    def scan(self, text: str) -> Brackets: ...

    @abc.abstractmethod
    def load(self, text: str) -> Any: ...

    @abc.abstractmethod
    def render(self, value: Any, layout: Layout) -> str: ...

    @abc.abstractmethod
    def first_item(self, brackets: Brackets, key: KeyPath, value: Any, layout: Layout) -> str: ...

    @abc.abstractmethod
    def render_item(self, key: KeyPath, value: Any, layout: Layout) -> str: ...

    @abc.abstractmethod
    def renamed(self, key_text: str, index: int, new_key: str) -> str:
        """`key_text` runs from a key to its value. Replaces one part of the key."""

    def set(self, text: str, path: KeyPath, value: Any, layout: Layout, ahead_of: str | None = None) -> str:
        if not path:
            return self._update(text, value, layout)
        if not text.startswith("{"):
            return self.render(nested(path, value), layout)
        brackets = self.scan(text)
        if item := _holder(brackets, path):
            rest, inner = path[len(item.key) :], _layout_of(brackets, item, layout)
            return brackets.with_value(item, self.set(brackets.value(item), rest, value, inner, ahead_of))
        if any(starts_with(item.key, path) for item in brackets.items):
            # A table that is made of dotted keys.
            if isinstance(value, dict) and value:
                return self._update_members(text, path, value_at(self.load(text), path), value, layout)
            return self.set(self.remove(text, path), path, value, layout)
        keys = [item.key for item in brackets.items]
        if not any(key[0] == path[0] for key in keys):
            path, value = path[:1], nested(path[1:], value)
        index = next((index for index, key in enumerate(keys) if key == (ahead_of,)), len(keys))
        return self._insert(brackets, index, path, value, layout)

    def remove(self, text: str, path: KeyPath) -> str:
        # A loop, because an earlier duplicate of the key would otherwise come to light.
        while text.startswith("{"):
            brackets = self.scan(text)
            doomed = [index for index, item in enumerate(brackets.items) if starts_with(item.key, path)]
            if not doomed:
                item = _holder(brackets, path)
                return (
                    brackets.with_value(item, self.remove(brackets.value(item), path[len(item.key) :]))
                    if item
                    else text
                )
            text = brackets.without(doomed[-1])
            if len(doomed) == 1:
                break
        return text

    def rename(self, text: str, path: KeyPath, new_key: str) -> str:
        if not text.startswith("{"):
            return text
        brackets = self.scan(text)
        if (item := _holder(brackets, path)) and item.key != path:
            return brackets.with_value(item, self.rename(brackets.value(item), path[len(item.key) :], new_key))
        for item in reversed(brackets.items):
            if starts_with(item.key, path):
                key_text = self.renamed(text[item.start : item.value_start], len(path) - 1, new_key)
                text = splice(text, item.start, item.value_start, key_text)
        return text

    def text_at(self, text: str, path: KeyPath) -> str:
        while path and (item := _holder(self.scan(text), path)):
            text, path = text[item.value_start : item.end], path[len(item.key) :]
        return text

    def _update(self, text: str, value: Any, layout: Layout) -> str:
        old = self.load(text)
        if is_same(old, value):
            return text
        if isinstance(old, dict) and isinstance(value, dict):
            return self._update_members(text, (), old, value, layout)
        if isinstance(old, list) and isinstance(value, list):
            return self._update_list(text, old, value, layout)
        return self.render(value, layout)

    def _update_members(
        self, text: str, path: KeyPath, old: dict[str, Any], new: dict[str, Any], layout: Layout
    ) -> str:
        # Adding comes first, so that the braces are never empty and their layout is not lost.
        for key, item in new.items():
            if key not in old or not is_same(old[key], item):
                text = self.set(text, (*path, key), item, layout)
        for key in old.keys() - new.keys():
            text = self.remove(text, (*path, key))
        return text

    def _update_list(self, text: str, old: list[Any], new: list[Any], layout: Layout) -> str:
        matcher = difflib.SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
        for action, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
            if action == "equal":
                continue
            values = new[new_start:new_end]
            for index, value in enumerate(values, start):
                brackets = self.scan(text)
                if index < end:
                    item = brackets.items[index]
                    inner = _layout_of(brackets, item, layout)
                    text = brackets.with_value(item, self._update(brackets.value(item), value, inner))
                else:
                    text = self._insert(brackets, index, (), value, layout)
            for index in reversed(range(start + len(values), end)):
                text = self.scan(text).without(index)
        return text

    def _insert(self, brackets: Brackets, index: int, key: KeyPath, value: Any, layout: Layout) -> str:
        if not brackets.items:
            return self.first_item(brackets, key, value, layout)
        neighbour = brackets.items[min(index, len(brackets.items) - 1)]
        inner, its_value = _layout_of(brackets, neighbour, layout), brackets.value(neighbour)
        if its_value.startswith("{") and its_value[1:-1].strip() and "\n" not in its_value:
            inner = replace(inner, one_line=True)
        return brackets.with_item(index, self.render_item(key, value, inner))


def nested(path: KeyPath, value: Any) -> Any:
    return {path[0]: nested(path[1:], value)} if path else value


def starts_with(path: KeyPath, prefix: KeyPath) -> bool:
    return path[: len(prefix)] == prefix


def is_same(old: Any, new: Any) -> bool:
    """Equality in which 1 is not true."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(is_same(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_same, old, new))
    return old is new or (type(old) is type(new) and bool(old == new))


def _holder(brackets: Brackets, path: KeyPath) -> ContainerItem | None:
    """The item that is, or contains, the value at `path`. Of duplicates, the last one counts."""
    return next((item for item in reversed(brackets.items) if starts_with(path, item.key)), None)


def _layout_of(brackets: Brackets, item: ContainerItem, outer: Layout) -> Layout:
    indent = brackets.indent_of(item)
    return replace(outer, one_line=True) if indent is None else Layout(indent)
