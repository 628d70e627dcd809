"""Splits SQL exactly where the database does.

Any disagreement with it about where a comment or a string ends would be a place to hide a second meaning.
"""

import re
from collections.abc import Set
from typing import Literal, NamedTuple

Dialect = Literal["mysql", "sqlite"]

_NAME_KINDS = ("word", "name", "member")

_LETTER = r"[0-9A-Za-z_$\x80-\U0010ffff]"
# In each table the first pattern that matches wins, and its name is the token's kind.
_PATTERNS: dict[Dialect, dict[str, str]] = {
    "mysql": {
        "executable": r"/\*[MT]?!",
        "hint": r"/\*\+.*?\*/",
        "comment": r"/\*.*?\*/|(?:\#|--(?![^\x00-\x20\x7f]))[^\n]*",
        # `_quoted_patterns` adds strings and names, which depend on the sql_mode.
    },
    "sqlite": {
        "comment": r"/\*.*?(?:\*/|\Z)|--[^\n]*",
        "string": r"'(?:[^']|'')*+'",
        "name": r"""`(?:[^`]|``)*+`|"(?:[^"]|"")*+"|\[[^\]]*\]""",
        "unclosed": r"""['"`\[]""",
    },
}
_COMMON_PATTERNS = {
    "space": r"[ \t\r\n\f\v]+",
    # A keyword may follow these numbers with no space, as in `1e0INTO`. After a whole number it would be one name.
    "number": r"(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+",
    "word": f"{_LETTER}+",
    "parameter": f":{_LETTER}+",
    "symbol": ":=|.",
}


class Token(NamedTuple):
    kind: str
    text: str

    @property
    def keyword(self) -> str:
        """How the token compares with keywords and symbols. Quoted text is never one, nor `ſelect`."""
        return self.text.upper() if self.kind in ("word", "symbol") and self.text.isascii() else ""


def tokenize(sql: str, dialect: Dialect, modes: Set[str] = frozenset()) -> list[Token]:
    """Every character of `sql` is in one of the tokens, so joining them gives it back. `modes` is MySQL's sql_mode."""
    patterns = _PATTERNS[dialect] | (_quoted_patterns(modes) if dialect == "mysql" else {}) | _COMMON_PATTERNS
    pattern = "|".join(f"(?P<{kind}>{text})" for kind, text in patterns.items())
    tokens: list[Token] = []
    for match in re.finditer(pattern, sql, re.DOTALL):
        kind = str(match.lastgroup)
        if kind == "unclosed":
            return [*tokens, Token(kind, sql[match.start() :])]
        if kind == "word" and len(tokens) > 1 and tokens[-1].text == "." and tokens[-2].kind in _NAME_KINDS:
            kind = "member"  # In `t.update`, even a reserved word is only a column's name.
        tokens.append(Token(kind, match[0]))
    return tokens


def _quoted_patterns(modes: Set[str]) -> dict[str, str]:
    def quoted(start: str, end: str, *, backslashes: bool = False) -> str:
        """Such as 'it''s', and with backslashes 'it\\'s' too."""
        inside = rf"[^{end}\\]|\\." if backslashes else f"[^{end}]"
        return f"{start}(?:{inside}|{end}{end})*+{end}"

    strings, names = ["'"], [("`", "`")]
    if "ANSI_QUOTES" in modes:
        names.append(('"', '"'))
    else:
        strings.append('"')
    if "MSSQL" in modes:
        names.append((r"\[", r"\]"))
    escapes = "NO_BACKSLASH_ESCAPES" not in modes
    return {
        "string": "|".join([*(quoted(mark, mark, backslashes=escapes) for mark in strings), r"\\N"]),
        "name": "|".join(quoted(start, end) for start, end in names),
        "unclosed": "|".join([*strings, *(start for start, _ in names), r"/\*"]),
    }


def quote_name(name: str) -> str:
    """Backticks, because SQLite takes a double-quoted name that does not exist for a string."""
    return "`" + name.replace("`", "``") + "`"


def unquoted(typed: str, dialect: Dialect) -> str:
    """A name as SQL spells it, such as "main"."orders", without its quotes."""
    names = []
    for token in tokenize(typed, dialect, {"ANSI_QUOTES", "MSSQL"}):
        is_quoted = token.kind in ("name", "string")
        names.append(token.text[1:-1].replace(token.text[-1] * 2, token.text[-1]) if is_quoted else token.text)
    return "".join(names)
