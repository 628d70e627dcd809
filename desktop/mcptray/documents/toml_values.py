"""The text of TOML's keys and inline values."""

import datetime
import json
import re
from typing import Any

from mcptray.common.regexes import regex
from mcptray.documents import toml
from mcptray.documents.syntax import KeyPath
from mcptray.documents.toml import KEY_PART
from mcptray.documents.values import Brackets, ContainerItem, Layout, ValueEditor, splice

KEY = rf"{KEY_PART}(?:[ \t]*+\.[ \t]*+{KEY_PART})*+"
STRING = (
    r'(?:"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{3,5}'
    r"|'''(?:[^']++|'(?!''))*+'{3,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"'
    r"|'[^'\n]*+')"
)
# A space can stand between a date and a time.
SCALAR = rf"(?:{STRING}|[^\s,\[\]{{}}]++(?: \d\d:[^\s,\]}}]++)?)"

_SCALAR = regex(SCALAR)
_NEXT_BRACKET = regex(rf"""(?:[^"'\[\]{{}}]++|{STRING})*+([\[\]{{}}])""")
_NEXT_COMMENT = regex(rf"""((?:[^"'#]++|{STRING})*+)(#[^\r\n]*+)?""")
_MEMBER = re.compile(rf"[\s,]*+({KEY})\s*+=\s*+")
_ELEMENT = re.compile(r"[\s,]*+(?!\])")
_KEY_PART = regex(KEY_PART)


def blank_comments(text: str) -> str:
    return _NEXT_COMMENT.sub(lambda found: found[1] + " " * len(found[2] or ""), text) if "#" in text else text


def value_end(code: str, start: int) -> int:
    if scalar := _SCALAR.match(code, start):
        return scalar.end()
    depth, offset = 0, start
    while bracket := _NEXT_BRACKET.match(code, offset):
        depth, offset = depth + (1 if bracket[1] in "[{" else -1), bracket.end()
        if not depth:
            break
    return offset


def key_path(key_text: str) -> KeyPath:
    return tuple(map(_unquoted, _KEY_PART.findall(key_text)))


def render_key(key: KeyPath) -> str:
    return ".".join(part if re.fullmatch(r"[A-Za-z0-9_-]+", part) else _string(part) for part in key)


class TomlValues(ValueEditor):
    def scan(self, text: str) -> Brackets:
        code, is_table, items, offset = blank_comments(text), text.startswith("{"), [], 1
        while found := (_MEMBER if is_table else _ELEMENT).match(code, offset):
            offset = value_end(code, found.end())
            if is_table:
                items.append(ContainerItem(key_path(found[1]), found.start(1), found.end(), offset))
            else:
                items.append(ContainerItem((), found.end(), found.end(), offset))
        return Brackets(text, items, self.newline)

    def load(self, text: str) -> Any:
        for literal in re.findall(STRING, blank_comments(text)):
            self.spellings.setdefault(_load(literal), literal)
        return _load(text)

    def render(self, value: Any, layout: Layout) -> str:
        if isinstance(value, str):
            return self.spellings.get(value) or _string(value)
        if isinstance(value, dict):
            items = ", ".join(self.render_item((key,), item, layout) for key, item in value.items())
            return f"{{ {items} }}" if items else "{}"
        if isinstance(value, list | tuple):
            return f"[{', '.join(self.render(item, layout) for item in value)}]"
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()
        return repr(value).lower()

    def render_item(self, key: KeyPath, value: Any, layout: Layout) -> str:
        return (f"{render_key(key)} = " if key else "") + self.render(value, layout)

    def first_item(self, brackets: Brackets, key: KeyPath, value: Any, layout: Layout) -> str:
        padding = " " if key else ""
        return brackets.with_only_item(self.render_item(key, value, layout), padding, padding)

    def renamed(self, key_text: str, index: int, new_key: str) -> str:
        part = list(_KEY_PART.finditer(key_text))[index]
        return splice(key_text, part.start(), part.end(), render_key((new_key,)))


def _load(value_text: str) -> Any:
    return toml.parse(f"value = {value_text}")["value"]


def _unquoted(part: str) -> str:
    if part[0] not in "\"'":
        return part
    return _load(part) if "\\" in part else part[1:-1]


def _string(text: str) -> str:
    # Single quotes keep a Windows path readable, and safe to edit by hand.
    if "\\" in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
