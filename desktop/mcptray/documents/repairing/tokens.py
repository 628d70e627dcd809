"""Splits broken JSON or TOML into tokens, and mends whatever is wrong inside a token or between two."""

import re
from bisect import bisect_left
from dataclasses import dataclass

from mcptray.common.regexes import regex
from mcptray.documents.repairing.edits import Edit, Kind, Rules, UnrepairableError, removal
from mcptray.documents.repairing.strings import (
    CURLY_DOUBLE,
    QUOTES,
    content_edits,
    is_followed_well,
    scan_string,
    strict_end,
)
from mcptray.documents.syntax import Syntax

MAX_TOKENS = 1_000_000
MAX_EDITS = 20_000

OPENERS, CLOSERS = ("{", "["), ("}", "]")
_PUNCTUATION = {character: character for character in "{}[],:"} | {
    "｛": "{", "｝": "}", "［": "[", "］": "]", "【": "[", "】": "]",
    "，": ",", "、": ",", ";": ",", "；": ",", "：": ":", "=": ":", "＝": ":",
}  # fmt: skip
_BLANK = regex(r"[ \t\r\n]*")
_INVISIBLE = regex(r"(?:[^\S \t\r\n]|[\x00\x1a\u200b-\u200f\u202a-\u202e\u2060\ufeff])+")
_COMMENT = regex(r"(?://|#)[^\r\n]*|/\*.*?\*/", re.DOTALL)
_STRAY_TEXT = regex(r"```[\w ]*|(?:\.\.\.|…+)(?=\s*(?:[,\]}]|$))|(?:jsonc?|toml)(?=\s*\n)", re.MULTILINE)
# What a chat says around its snippet. With none of these signs it can hold no setting and no comment.
_PROSE_BEFORE = re.compile(r'[^{}\[\]"“”`]{1,1000}+```\w*')
_PROSE_AFTER = re.compile(r'[^{}\[\]"“”:：=/#]{1,1000}(?<!\s)(?=\s*\Z)')
_LONG_STRING = regex(r'"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}' r"|'''.*?'{3,5}", re.DOTALL)
_WORD_END = r"(?=\s|$|[,，、;\]}］｝】#]|//|/\*)"
_LITERALS = {
    "json": regex(rf"(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?){_WORD_END}"),
    "toml": regex(
        r"(?:true|false|[+-]?(?:inf|nan)|0[xob][\da-fA-F_]+|\d{4}-\d\d-\d\d(?:[T ]\d[\d:.+Z-]*)?|\d\d:\d\d[\d:.]*"
        rf"|[+-]?(?:0|[1-9][\d_]*)(?:\.[\d_]+)?(?:[eE][+-]?\d+)?){_WORD_END}"
    ),
}
_MISSPELT_LITERAL = regex(rf"(?i:true|false|null|none){_WORD_END}")
_BARE_KEY = regex(r"[\w$@][\w$@.-]{0,200}+(?=[ \t]*(?:[=＝：]|:(?![/\\]|\d+[\"/])))")
_UNOPENED = regex(rf"(?:[^\n\",，{CURLY_DOUBLE}]|,(?=\w)){{1,4096}}+(?<![\s:\[{{=])(?=[\"”])")
_BARE_VALUE = regex(rf"(?:\$\{{[^}}\s]*\}}|(?!\s(?://|#))[^\r\n,，\[\]{{}}{QUOTES}]){{1,4096}}")
_TOML_KEY_PART = r"""(?:[A-Za-z0-9_-]++|"(?:[^"\\\n]|\\["\\]|\\u[0-9a-fA-F]{4})*+"|'[^'\n]*+')"""
_TOML_KEY = regex(rf"{_TOML_KEY_PART}(?:[ \t]*\.[ \t]*{_TOML_KEY_PART})*+(?=[ \t]*[=＝])")
_HEADER = regex(
    r"""([\[［【]{1,2})((?:"[^"\n]*"|'[^'\n]*'|[^\]］】,=#\r\n])++)([\]］】]{0,2})(?=[ \t,]*(?:#|//|\r?$))""",
    re.MULTILINE,
)
_UNOPENED_HEADER = regex(rf"[A-Za-z_]++(?:\.{_TOML_KEY_PART})++\](?=[ \t]*(?:#|\r?$))", re.MULTILINE)
_HEADER_PART = regex(rf"\s*(?:([{QUOTES}])(.*?)(?:[{QUOTES}]\s*(?:[.。]|$)|$)|([^.。]*)(?:[.。]|$))")


@dataclass(slots=True)
class RepairToken:
    # A bracket, "," or ":" (also for TOML's "="), "scalar", or a TOML "header".
    kind: str
    start: int
    end: int
    # The blank space that starts the token's line, and whether the token is the first thing after it.
    indent: str = ""
    starts_line: bool = False

    @property
    def is_supposed(self) -> bool:
        """A bracket that a reading adds."""
        return self.start == self.end


class Lexer:
    def __init__(self, text: str, syntax: Syntax, rules: Rules, *, parses: bool = False) -> None:
        """Strings are taken as they stand in text that `parses`."""
        self._parses = parses
        self.text = text
        self.syntax = syntax
        self.rules = rules
        self.tokens: list[RepairToken] = []
        self.comments: list[tuple[int, int]] = []
        self.edits: list[Edit] = []
        self._indent = ""
        self._starts_line = True
        self._run()

    def comments_in(self, start: int, end: int, line_break: str) -> str:
        """The comments in a span, each followed by `line_break`."""
        inside = self.comments[bisect_left(self.comments, (start,)) : bisect_left(self.comments, (end,))]
        return "".join(self.text[first:last] + line_break for first, last in inside)

    def _run(self) -> None:
        text, position = self.text, 0
        while True:
            blank = _BLANK.match(text, position)
            assert blank
            if position == 0 or "\n" in blank[0]:
                self._indent, self._starts_line = blank[0].rpartition("\n")[2], True
            if blank.end() == len(text):
                return
            position = self._read(blank.end())
            if len(self.tokens) > MAX_TOKENS or len(self.edits) > MAX_EDITS:
                raise UnrepairableError

    def _add(self, kind: str, start: int, end: int) -> int:
        self.tokens.append(RepairToken(kind, start, end, self._indent, self._starts_line))
        self._starts_line = False
        return end

    def _read(self, start: int) -> int:
        text, character = self.text, self.text[start]
        previous = self.tokens[-1].kind if self.tokens else ""
        if self.syntax == "toml" and (end := self._read_toml(start, previous)):
            return end
        if kind := _PUNCTUATION.get(character):
            proper = "=" if kind == ":" and self.syntax == "toml" else kind
            if character != proper:
                self.edits.append(Edit(start, start + 1, proper, "separator" if character.isascii() else "full-width"))
            return self._add(kind, start, start + 1)
        if character in QUOTES and self._parses:
            return self._add("scalar", start, strict_end(text, start))
        if character in QUOTES:
            end, edits = scan_string(text, start, self.syntax, is_value=previous == ":")
            self.edits += edits
            return self._add("scalar", start, end)
        if found := _INVISIBLE.match(text, start):
            spaces = " " * sum(map(str.isspace, found[0]))
            self.edits.append(Edit(start, found.end(), spaces, "invisible"))
            self._indent += spaces if self._starts_line else ""
            return found.end()
        if found := _COMMENT.match(text, start):
            self._read_comment(found)
            return found.end()
        if text.startswith("/*", start):
            raise UnrepairableError
        prose = {"": _PROSE_BEFORE, "}": _PROSE_AFTER}.get(previous) if self.syntax == "json" else None
        found = prose.match(text, start) if prose else None
        if previous != ":" and (found := found or _STRAY_TEXT.match(text, start)):
            self.edits.append(removal(text, start, found.end(), "stray-text"))
            return found.end()
        return self._add("scalar", start, self._read_word(start, is_value=previous == ":"))

    def _read_comment(self, found: re.Match[str]) -> None:
        start, end = found.span()
        self.comments.append((start, end))
        if not self.rules.comments:
            self.edits.append(removal(self.text, start, end, "comment"))
        elif self.syntax == "json" and found[0][0] == "#":
            self.edits.append(Edit(start, start + 1, "//", "comment-style"))
        elif self.syntax == "toml" and found[0][0] != "#":
            body = found[0][2:] if found[0][1] == "/" else found[0][2:-2].replace("\n", "\n#")
            if self.text[end : end + 200].partition("\n")[0].strip():
                raise UnrepairableError
            self.edits.append(Edit(start, end, f"#{body}", "comment-style"))

    def _read_word(self, start: int, is_value: bool) -> int:
        text = self.text
        if not is_value and (found := _BARE_KEY.match(text, start)) and not _is_unopened(text, found.end()):
            if self.syntax == "json" or not re.fullmatch(r"[A-Za-z0-9_.-]+", found[0]):
                self._quote(start, found.end(), "quote")
            return found.end()
        if found := _LITERALS[self.syntax].match(text, start):
            return found.end()
        if found := _MISSPELT_LITERAL.match(text, start):
            self.edits.append(Edit(start, found.end(), found[0].lower().replace("none", "null"), "literal"))
            return found.end()
        found = _UNOPENED.match(text, start)
        if found and (is_followed_well(text, found.end() + 1) or text.startswith(":", found.end() + 1)):
            self.edits += [Edit(start, start, '"', "missing-quote"), *content_edits(text, *found.span(), self.syntax)]
            if text[found.end()] != '"':
                self.edits.append(Edit(found.end(), found.end() + 1, '"', "smart-quote"))
            return found.end() + 1
        if not (found := _BARE_VALUE.match(text, start)):
            raise UnrepairableError
        end = start + len(found[0].rstrip())
        self._quote(start, end, "quote")
        return end

    def _quote(self, start: int, end: int, kind: Kind) -> None:
        inner = content_edits(self.text, start, end, self.syntax)
        self.edits.append(Edit(start, end, f'"{inner[0].new if inner else self.text[start:end]}"', kind))

    def _read_toml(self, start: int, previous: str) -> int | None:
        """Reads what only TOML has: a table's header, a dotted key or a string of several lines."""
        text = self.text
        header = _HEADER.match(text, start) if self._starts_line and previous != ":" else None
        if header and (previous not in (",", "[") or re.match(r"(?!true|false)[A-Za-z]", header[2])):
            self._mend_header(header)
            return self._add("header", start, header.end())
        if self._starts_line and previous not in (":", ",", "[") and (header := _UNOPENED_HEADER.match(text, start)):
            self.edits.append(Edit(start, start, "[", "missing-bracket"))
            return self._add("header", start, header.end())
        found = (previous != ":" and _TOML_KEY.match(text, start)) or _LONG_STRING.match(text, start)
        return self._add("scalar", start, found.end()) if found else None

    def _mend_header(self, header: re.Match[str]) -> None:
        opening, name, closing = header.groups()
        depth = min(len(opening), len(closing) or len(opening))
        name_end = header.start(2) + len(name.rstrip())
        if opening != "[" * depth:
            self.edits.append(Edit(*header.span(1), "[" * depth, _bracket_kind(opening)))
        if not _is_toml_key(name):
            parts = [part for part in _HEADER_PART.finditer(name.rstrip()) if part[0]]
            kind: Kind = "quote"
            if re.search(f"[{CURLY_DOUBLE}‘’。]", name):
                kind = "full-width" if "。" in name else "smart-quote"
            elif "\\" in name:
                kind = "backslash"
            self.edits.append(Edit(header.start(2), name_end, ".".join(map(_proper_key_part, parts)), kind))
        if closing != "]" * depth:
            span = header.span(3) if closing else (name_end, name_end)
            self.edits.append(Edit(*span, "]" * depth, _bracket_kind(closing)))


def _is_unopened(text: str, offset: int) -> bool:
    """Whether `KEY=value"` or `a:b"` goes on from here, which is a string that lacks its opening quote."""
    found = _UNOPENED.match(text, offset)
    return bool(found and not re.match(r"\s*[:=]\s", found[0]) and is_followed_well(text, found.end() + 1))


def _is_toml_key(name: str) -> bool:
    found = _TOML_KEY.match(f"{name.strip()}=")
    return found is not None and found.end() == len(name.strip())


def _bracket_kind(brackets: str) -> Kind:
    if not brackets:
        return "missing-bracket"
    return "stray-bracket" if brackets.isascii() else "full-width"


def _proper_key_part(part: re.Match[str]) -> str:
    name = part[2] if part[1] else part[3].strip().rstrip(QUOTES)
    if not part[1] and re.fullmatch(r"[A-Za-z0-9_-]+", name):
        return name
    if part[1] == "'":
        return f"'{name}'"
    inner = content_edits(name, 0, len(name), "toml")
    return f'"{inner[0].new if inner else name}"'
