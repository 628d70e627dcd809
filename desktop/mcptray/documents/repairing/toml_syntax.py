"""Makes broken TOML parse, statement by statement, and says where its statements are."""

from collections.abc import Iterator
from dataclasses import dataclass

from mcptray.documents.repairing.edits import Edit, UnrepairableError, removal
from mcptray.documents.repairing.nesting import Nesting
from mcptray.documents.repairing.tokens import CLOSERS, OPENERS, Lexer, RepairToken
from mcptray.documents.syntax import KeyPath, newline_of
from mcptray.documents.toml_values import key_path


@dataclass(frozen=True)
class TomlStatement:
    """A header, or a key and its value, in a text whose statements each parse."""

    # The table that it opens or is in, and the key under that; a header has no key.
    table: KeyPath
    key: KeyPath
    tokens: list[RepairToken]

    @property
    def path(self) -> KeyPath:
        return self.table + self.key

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def end(self) -> int:
        return self.tokens[-1].end


def toml_repairs(lexer: Lexer) -> list[list[Edit]]:
    text, edits = lexer.text, list(lexer.edits)
    for tokens in _split(lexer.tokens):
        first = tokens[0]
        if first.kind in (",", *CLOSERS):
            edits.append(removal(text, first.start, first.end, "stray-comma" if first.kind == "," else "stray-bracket"))
        elif first.kind != "header":
            if not first.starts_line:
                edits.append(Edit(first.start, first.start, newline_of(text), "line-break"))
            if first.kind != "scalar" or len(tokens) < 2:
                raise UnrepairableError
            has_separator = tokens[1].kind == ":"
            if not has_separator:
                edits.append(Edit(first.end, first.end, " =", "separator"))
            edits += Nesting(lexer, _with_list_opened(tokens[1 + has_separator :]), by_layout=False).edits
    return [edits]


def _with_list_opened(value: list[RepairToken]) -> list[RepairToken]:
    """`"a", "b"` can only be a list."""
    kinds = [token.kind for token in value]
    is_list = kinds[:3] == ["scalar", ",", "scalar"] and ":" not in kinds
    return [RepairToken("[", value[0].start, value[0].start), *value] if is_list else value


def statements(lexer: Lexer) -> list[TomlStatement]:
    found, table = [], KeyPath()
    for tokens in _split(lexer.tokens):
        name = lexer.text[tokens[0].start : tokens[0].end]
        if tokens[0].kind == "header":
            table = key_path(name.strip("[]"))
            # Each item of an array of tables is a table of its own.
            table += (f"\0{tokens[0].start}",) if name.startswith("[[") else ()
        found.append(TomlStatement(table, () if tokens[0].kind == "header" else key_path(name), tokens))
    return found


def _split(tokens: list[RepairToken]) -> Iterator[list[RepairToken]]:
    """The tokens of each statement. One whose brackets stay open ends where the next statement plainly starts."""
    brace_closes_next = _brace_closes_next(tokens)
    start, opened = 0, list[str]()
    for index, token in enumerate(tokens):
        is_key = token.kind == "scalar" and index + 1 < len(tokens) and tokens[index + 1].kind == ":"
        if index == start:
            is_new = False
        elif token.kind == "header" or tokens[start].kind != "scalar":
            is_new = True
        elif opened:
            is_new = is_key and token.starts_line and not (opened[-1] == "{" and brace_closes_next[index])
        else:
            is_new = token.starts_line or (is_key and index > start + 2)
        if is_new:
            yield tokens[start:index]
            start, opened = index, []
        if token.kind in OPENERS:
            opened.append(token.kind)
        elif token.kind in CLOSERS and opened:
            opened.pop()
    if tokens:
        yield tokens[start:]


def _brace_closes_next(tokens: list[RepairToken]) -> list[bool]:
    """For each token, whether a `}` that is not paired with a later `{` comes before the next header."""
    answers, unpaired = [], 0
    for token in reversed(tokens):
        unpaired = 0 if token.kind == "header" else max(0, unpaired + (token.kind == "}") - (token.kind == "{"))
        answers.append(unpaired > 0)
    return answers[::-1]
