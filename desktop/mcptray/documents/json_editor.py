"""Edits JSONC by splicing its text."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcptray.documents import jsonc
from mcptray.documents.syntax import KeyPath, newline_of
from mcptray.documents.values import Brackets, ContainerItem, Layout, ValueEditor, splice

_MEMBER = re.compile(rf"[\s,]*+({jsonc.STRING})\s*+:\s*+")
_ELEMENT = re.compile(r"[\s,]*+(?!\])")
# Only finds where a value ends, so it need not build the objects.
_DECODER = json.JSONDecoder(object_pairs_hook=len)
_LARGE = 100_000


@dataclass(frozen=True)
class Verbatim:
    """A value that is already JSONC text."""

    text: str


class JsonEditor:
    """For text that parses. Each method returns the whole new text."""

    def __init__(self, text: str) -> None:
        self._text = text
        indented = re.search(r'\n([ \t]+)"', text)
        self._values = _JsonValues(newline_of(text), indented[1] if indented else "  ")

    def set(self, path: KeyPath, value: Any, ahead_of: str | None = None) -> str:
        """A new key goes last, or before the key `ahead_of`."""
        return self._edit(lambda root: self._values.set(root, path, value, Layout(), ahead_of))

    def remove(self, path: KeyPath) -> str:
        return self._edit(lambda root: self._values.remove(root, path))

    def rename(self, path: KeyPath, new_key: str) -> str:
        return self._edit(lambda root: self._values.rename(root, path, new_key))

    def text_at(self, path: KeyPath) -> str:
        """A value that exists, as it is written."""
        start, end = self._root()
        return self._values.text_at(self._text[start:end], path)

    def _edit(self, edit: Callable[[str], str]) -> str:
        text, newline = self._text, self._values.newline
        start, end = self._root()
        if start < end:
            return splice(text, start, end, edit(text[start:end]))
        if (root := edit("{}")) == "{}":
            return text
        return (text + newline if text and not text.endswith("\n") else text) + root + newline

    def _root(self) -> tuple[int, int]:
        code = jsonc.blank(self._text)
        start, end = len(code) - len(code.lstrip()), len(code.rstrip())
        self._values.blanked[self._text[start:end]] = code[start:end]
        return start, end


class _JsonValues(ValueEditor):
    def __init__(self, newline: str, step: str) -> None:
        super().__init__(newline)
        self._step = step
        # Large values, each with its strict form, so that no stretch of a file is searched for comments twice.
        self.blanked: dict[str, str] = {}

    def scan(self, text: str) -> Brackets:
        strict = self.blanked.get(text) or jsonc.blank(text)
        is_object, items, offset = text.startswith("{"), [], 1
        while found := (_MEMBER if is_object else _ELEMENT).match(strict, offset):
            start = found.end()
            offset = _DECODER.raw_decode(strict, start)[1]
            if is_object:
                key = json.loads(found[1]) if "\\" in found[1] else found[1][1:-1]
                items.append(ContainerItem((key,), found.start(1), start, offset))
            else:
                items.append(ContainerItem((), start, start, offset))
            if offset - start > _LARGE:
                self.blanked[text[start:offset]] = strict[start:offset]
        return Brackets(text, items, self.newline)

    def load(self, text: str) -> Any:
        for literal in re.findall(jsonc.STRING, jsonc.blank(text)):
            if "\\" in literal:
                self.spellings.setdefault(json.loads(literal), literal)
        return jsonc.parse(text)

    def render(self, value: Any, layout: Layout) -> str:
        if isinstance(value, Verbatim):
            return re.sub(r"\r?\n", self.newline, value.text)
        if isinstance(value, str):
            return self.spellings.get(value) or _string(value)
        if not isinstance(value, dict | list | tuple) or not value:
            return json.dumps(value)
        inner = Layout(layout.indent + self._step, layout.one_line)
        if isinstance(value, dict):
            opening, closing = "{}"
            items = [self.render_item((key,), item, inner) for key, item in value.items()]
        else:
            opening, closing = "[]"
            items = [self.render(item, inner) for item in value]
        lead, tail = self._padding(opening, layout)
        return opening + lead + ("," + (lead or " ")).join(items) + tail + closing

    def render_item(self, key: KeyPath, value: Any, layout: Layout) -> str:
        return (f"{_string(key[0])}: " if key else "") + self.render(value, layout)

    def first_item(self, brackets: Brackets, key: KeyPath, value: Any, layout: Layout) -> str:
        item = self.render_item(key, value, Layout(layout.indent + self._step, layout.one_line))
        return brackets.with_only_item(item, *self._padding(brackets.text[0], layout))

    def renamed(self, key_text: str, index: int, new_key: str) -> str:
        return re.sub(jsonc.STRING, lambda _: _string(new_key), key_text, count=1)

    def _padding(self, opening: str, layout: Layout) -> tuple[str, str]:
        """The white space after an opening bracket, and before the closing one."""
        if layout.one_line:
            return (" ", " ") if opening == "{" else ("", "")
        return self.newline + layout.indent + self._step, self.newline + layout.indent


def _string(text: str) -> str:
    # Half of a surrogate pair can be saved only as an escape.
    return json.dumps(text, ensure_ascii=False).encode(errors="backslashreplace").decode()
