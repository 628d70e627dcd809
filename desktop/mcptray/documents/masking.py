"""Finds an entry's private values in the text of a JSON or TOML file, which may be broken, and so is never parsed."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from mcptray.common.masking.parts import Part, argument_parts, shifted, text_parts, value_parts
from mcptray.common.masking.patterns import VARIABLE_NAME, is_secret_name
from mcptray.common.masking.redaction import Redactor, entry_redactor, masked, private_values
from mcptray.common.regexes import regex

_QUOTES = "\"'“”‘’＂"
# A table's heading, a string in any of the quotes that these files have (rightly or wrongly), a bare word, a bracket or
# the start of a comment. After a key comes its `:` or `=`.
_TOKEN = regex(
    r"""^[ \t]*\[\[?(?P<table>[\w-]+\.[^\[\]\n]*+|[A-Za-z_][\w-]*+)\]|(?P<bracket>[{}\[\]])|(?P<comment>//|/\*|\#)|\\"""
    r"""|(?:(?P<triple>\"\"\"|''')(?P<long>(?s:.*?))(?:(?P=triple)|\Z)|"(?P<double>(?:[^"\\\n]|\\.)*+)(?P<closed>")?"""
    r"""|(?<!\w)'(?P<single>[^'\n]*+)'|[“”‘＂](?P<curly>[^“”’＂"\n]*+)[“”’＂"]?"""
    r"""|(?P<bare>\w++://[^\s"']++|[\w.+-][\w.+/-]*+))(?P<is_key>\s{0,40}+[:=：])?""",
    re.MULTILINE,
)
# `env`, `headers`, `http_headers`, `environment`.
_HOLDS_VARIABLES = regex(r"(?i)(?:^|[._])[\"']?(?:env|envs|environment|headers)[\"']?\s*$")
_VARIABLE_NAME = regex(VARIABLE_NAME)
_LITERAL = regex(r"true|false|null|[-+]?\d[\d._]*")
_ESCAPE = regex(r"\\u[0-9A-Fa-f]{4}|\\[\"\\/nrt]|(?s:.)")
_ESCAPED = {"\\n": "\n", "\\r": "\r", "\\t": "\t"}
# On a line whose quotes cannot be trusted: what stands between any two quotes, less the punctuation around it.
_LOOSE_STRING = regex(rf"(?<!\\)\\*+[^{_QUOTES}\s,，:：={{}}\[\]](?:[^{_QUOTES}\n]*[^{_QUOTES}\s,，\[\]\\])?")
_GAP = rf"(?:\\?[{_QUOTES}]|\\(?=:)|\s)*+"
# And a name (not that of a variable such as {env:A}), with all that follows it up to what looks like the next member.
_LOOSE_NAME = regex(rf"(?<![\w-])(?<!\$\{{)(?!(?<=\{{)(?:env|file):)([\w-]++)({_GAP}(?:[:=：,，]{_GAP})?)")
_LOOSE_VALUE = regex(
    rf"(?![{{\[}}\]]).+?(?=[{_QUOTES}]?\s{{0,9}}(?:[,，]\s{{0,9}}[{_QUOTES}]|[}}\],，\s]{{0,20}}$)"
    rf"|[{_QUOTES}](?:\s|[,，}}\]](?!\w)))"
)


@dataclass(frozen=True)
class _String:
    start: int
    raw: str
    has_escapes: bool

    def decoded(self) -> tuple[str, list[int] | range]:
        """Its value, and where in the file each character of that starts."""
        if not self.has_escapes:
            return self.raw, range(self.start, self.start + len(self.raw) + 1)
        pieces = list(_ESCAPE.finditer(self.raw))
        signs = (chr(int(it[0][2:], 16)) if len(it[0]) == 6 else _ESCAPED.get(it[0], it[0][-1]) for it in pieces)
        return "".join(signs), [*(self.start + it.start() for it in pieces), self.start + len(self.raw)]


class ConfigText:
    """A file's text, or a run of its lines. Only the range from `start` to `end` is examined and can be shown."""

    def __init__(self, text: str, start: int = 0, end: int | None = None) -> None:
        self._text, self._start, self._end = text, max(start, 0), len(text) if end is None else end
        self._parts: list[Part] = []
        # The values to hide wherever else they show.
        self.secrets: list[str] = []
        self._read()

    def masked(self, typed: Iterable[str] = (), elsewhere: Iterable[str] = ()) -> str:
        """That range, line for line. `typed` were given as secrets, and `elsewhere` found in another text."""
        text = self._text[self._start : self._end]
        parts = [
            Part(max(part.start - self._start, 0), min(part.end - self._start, len(text)), part.level)
            for part in self._parts
            if part.end > self._start and part.start < self._end
        ]
        known = entry_redactor({*self.secrets, *elsewhere}).known_parts(text)
        return masked(text, [*parts, *known, *Redactor(typed).parts(text)])

    def _read(self) -> None:
        text, table, key, command = self._text, "", "", ""
        # The key of each bracket that is open.
        open_keys: list[str] = []
        words: list[_String] = []
        doubtful_until = 0
        for token in _TOKEN.finditer(text):
            parent = open_keys[-1] if open_keys else table
            if words and (token["is_key"] or token["bracket"] or token["table"]):
                self._add_words(parent, command, words)
                words = []
            if token.start() >= self._end and not words:
                return
            kind = next((kind for kind in ("double", "bare", "single", "long", "curly") if token[kind] is not None), "")
            if token.start() >= max(doubtful_until, self._start) and _is_doubtful(token, kind):
                doubtful_until = self._add_line(token.start(), parent, is_comment=bool(token["comment"]))
            if token["table"]:
                table, key, open_keys = token["table"], "", []
            elif token["bracket"]:
                open_keys = [*open_keys[-50:], key] if token["bracket"] in "{[" else open_keys[:-1]
                key = ""
            elif token["is_key"]:
                name, _ = _String(0, token[kind], "\\" in token[kind]).decoded()
                key = key + name if key.endswith(".") else name
            elif kind == "bare" and token[kind].endswith(".") and text.startswith(('"', "'"), token.end()):
                key = token[kind]  # env."NAME"
            elif kind:
                string = _String(token.start(kind), token[kind], kind != "single" and "\\" in token[kind])
                if not key:
                    words.append(string)
                elif token.end() > self._start and not (kind == "bare" and token[kind] in ("true", "false", "null")):
                    self._add(string, _finder(parent, key))
                command, key = token[kind] if key == "command" else command, ""
        self._add_words(open_keys[-1] if open_keys else table, command, words)

    def _add(self, string: _String, find: Callable[[str], list[Part]]) -> None:
        value, places = string.decoded()
        self._keep(value, places, find(value))

    def _keep(self, value: str, places: list[int] | range, parts: list[Part]) -> None:
        self._parts += (Part(places[part.start], places[part.end], part.level) for part in parts)
        self.secrets += private_values(value, parts)

    def _add_words(self, key: str, command: str, words: list[_String]) -> None:
        """An array's strings, which may be a command line."""
        if not words or words[-1].start + len(words[-1].raw) < self._start:
            return
        decoded = [word.decoded() for word in words]
        found = argument_parts([command, *(value for value, _ in decoded)])[1:]
        for (value, places), parts in zip(decoded, found, strict=True):
            self._keep(value, places, text_parts(value, key) if "." not in key and is_secret_name(key) else parts)

    def _add_line(self, position: int, parent: str, *, is_comment: bool) -> int:
        """Reads a line without trusting its quotes. Returns where it ends."""
        text = self._text
        start = first = max(text.rfind("\n", 0, position) + 1, self._start)
        end = last = self._line_end(position)
        # A flag and its value are often on neighbouring lines.
        for _ in range(0 if is_comment else 2):
            first, last = max(text.rfind("\n", 0, max(first - 1, 0)) + 1, self._start), self._line_end(last + 1)
        pieces = list(_LOOSE_STRING.finditer(text, first, last))
        for piece, parts in zip(pieces, argument_parts([piece[0] for piece in pieces]), strict=True):
            if piece.start() >= start:
                self._keep(piece[0], range(piece.start(), piece.end() + 1), parts)
        line = text[start:end].rstrip()
        self._keep(line, range(start, end + 1), list(_loose_values(line, bool(_HOLDS_VARIABLES.search(parent)))))
        return end

    def _line_end(self, position: int) -> int:
        end = self._text.find("\n", position, self._end)
        return min(self._end, len(self._text)) if end < 0 else end


def _finder(parent: str, key: str) -> Callable[[str], list[Part]]:
    if key.endswith("_env_var") or parent.endswith("env_http_headers"):
        # Such a field should name a variable, and people paste the token itself into it.
        return lambda value: [] if re.fullmatch(r"[A-Z_][A-Z0-9_]*", value) else text_parts(value, "token")
    prefix, _, last = key.partition(".")
    holder = _HOLDS_VARIABLES.search(parent) or (last and _HOLDS_VARIABLES.search(key.rpartition(".")[0] or prefix))
    if holder or _VARIABLE_NAME.fullmatch(key):
        return lambda value: value_parts(key, value)
    return lambda value: text_parts(value, key) if is_secret_name(key) else argument_parts([value])[0]


def _is_doubtful(token: re.Match[str], kind: str) -> bool:
    """Whether the token is a comment, or shows that a quote is missing or too many, or an escape is wrong."""
    if token[0] == "\\":
        return True
    if kind == "bare":
        is_toml_key = (token["is_key"] or "").endswith("=") or token[kind].endswith(".")
        return not is_toml_key and not _LITERAL.fullmatch(token[kind])
    if kind == "double" and re.search(r"[“”]|(?<!\\)\\[^\"\\/u]", token[kind]):
        return True
    is_run_on = (
        kind and not token["is_key"] and re.match(r"[^\s,，}\].#/]", token.string[token.end() : token.end() + 1])
    )
    return bool(token["comment"] or kind == "curly" or (kind == "double" and not token["closed"]) or is_run_on)


def _loose_values(line: str, in_variables: bool) -> Iterator[Part]:
    position = 0
    while label := _LOOSE_NAME.search(line, position):
        name, position = label[1], label.end()
        is_key = re.search("[:=：]", label[2])
        is_variable = is_key and (in_variables or _VARIABLE_NAME.fullmatch(name))
        is_secret = is_secret_name(name) and (is_key or name.startswith("-") or re.search(f"[{_QUOTES}]", label[2]))
        in_variables = in_variables or _HOLDS_VARIABLES.search(name) is not None
        if (is_secret or is_variable) and (value := _LOOSE_VALUE.match(line, position)):
            found = [] if value[0] in ("true", "false", "null") else value_parts(name, value[0])
            yield from shifted(found, position)
            position = value.end()
