"""Walks the tokens of one value, and mends its commas, colons and brackets."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcptray.documents.repairing.edits import MAX_DEPTH, Edit, Kind, UnrepairableError, removal
from mcptray.documents.repairing.tokens import CLOSERS, OPENERS, Lexer, RepairToken
from mcptray.documents.syntax import newline_of

CLOSER_OF = {"{": "}", "[": "]"}
_OPENER_OF = {"}": "{", "]": "["}
_END = RepairToken("end", 0, 0)


@dataclass(slots=True)
class _Container:
    bracket: str
    # The indent of the line that opens it, and that of its first item that starts a line.
    indent: str
    item_indent: str | None = None
    has_items: bool = False
    # Braces that were opened where a key belongs. They go, and so do their partners.
    extra_braces: int = 0

    @property
    def is_indented(self) -> bool:
        return self.item_indent is not None and len(self.item_indent) > len(self.indent)


def unclosed(tokens: Sequence[RepairToken]) -> dict[str, int]:
    """For each opening bracket, how many more there are than closing ones."""
    kinds = [token.kind for token in tokens]
    return {opener: kinds.count(opener) - kinds.count(closer) for opener, closer in CLOSER_OF.items()}


class Nesting:
    """One reading of the tokens. With `by_layout`, indentation says where a bracket is missing or one too many."""

    def __init__(self, lexer: Lexer, tokens: Sequence[RepairToken], by_layout: bool) -> None:
        self.edits: list[Edit] = []
        # The indexes of the tokens whose indentation contradicts this reading.
        self.misfits: list[int] = []
        self._lexer = lexer
        self._text = lexer.text
        self._tokens = tokens
        self._by_layout = by_layout
        self._unclosed = unclosed(tokens)
        self._open: list[_Container] = []
        self._commas: list[RepairToken] = []
        self._index = 0
        self._last_end = 0
        self._run()

    def _peek(self, ahead: int = 0) -> RepairToken:
        index = self._index + ahead
        return self._tokens[index] if index < len(self._tokens) else _END

    def _is_key(self, ahead: int = 0) -> bool:
        return self._peek(ahead).kind == "scalar" and self._peek(ahead + 1).kind == ":"

    def _next_after_commas(self) -> RepairToken:
        ahead = 1
        while self._peek(ahead).kind == ",":
            ahead += 1
        return self._peek(ahead)

    def _run(self) -> None:
        self._value()
        while (token := self._peek()) is not _END:
            if token.kind == ",":
                self._commas.append(token)
                self._index += 1
            elif token.kind in CLOSERS:
                self._closer(token)
            elif self._open:
                self._item(token)
            else:
                raise UnrepairableError
        while self._open:
            self._add_closer(is_last=True)
        self._drop_commas(self._commas)

    def _item(self, token: RepairToken) -> None:
        container = self._open[-1]
        is_outdented = token.starts_line and container.is_indented and len(token.indent) <= len(container.indent)
        ends_by_layout = self._by_layout and is_outdented and self._unclosed[container.bracket] > 0
        if (container.bracket == "[" and self._is_key()) or (ends_by_layout and len(self._open) > 1):
            self._add_closer()
            return
        if container.bracket == "{" and token.kind == "{":
            container.extra_braces += 1
            self._drop(token, "stray-bracket")
            return
        if token.starts_line and not container.extra_braces:
            if container.item_indent is None:
                container.item_indent = token.indent
            if token.indent != container.item_indent:
                self.misfits.append(self._index)
        if container.has_items and not self._commas:
            self.edits.append(Edit(self._last_end, self._last_end, ",", "missing-comma"))
        self._drop_commas(self._commas[container.has_items :])
        container.has_items = True
        if container.bracket == "{":
            self._key(token)
        self._value()

    def _key(self, token: RepairToken) -> None:
        if token.kind != "scalar":
            raise UnrepairableError
        self._index += 1
        if self._peek().kind != ":":
            if self._peek().starts_line and self._peek().kind == "scalar":
                raise UnrepairableError
            self.edits.append(Edit(token.end, token.end, ":" if self._lexer.syntax == "json" else " =", "separator"))
        elif self._peek(1).kind == ":":
            self._index += 1
            self._drop(self._peek(), "separator")
        else:
            self._index += 1

    def _value(self) -> None:
        token = self._peek()
        if self._is_key():
            self._open_for_key(token)
        elif token.kind == "scalar":
            self._last_end = token.end
            self._index += 1
        elif token.kind in OPENERS:
            self._opener(token)
        else:
            raise UnrepairableError
        if len(self._open) > MAX_DEPTH:
            raise UnrepairableError

    def _open_for_key(self, key: RepairToken) -> None:
        """A key stands where a value belongs, so the brace before it is missing."""
        if self._index == 0:
            place, brace = key.start, "{"
        elif self._unclosed["{"] < 0:
            place, brace = self._peek(-1).end, " {"
        else:
            raise UnrepairableError
        self.edits.append(Edit(place, place, brace, "missing-bracket"))
        self._unclosed["{"] += 1
        self._open.append(_Container("{", self._peek(-1).indent if self._index else ""))

    def _opener(self, token: RepairToken) -> None:
        bracket = token.kind
        if token.is_supposed:
            self.edits.append(Edit(token.start, token.end, bracket, "missing-bracket"))
        elif bracket == "[" and self._is_key(1) and (self._unclosed["["] <= 0 or self._unclosed["{"] < 0):
            bracket = self._swap(token, "{")
        elif bracket == "{" and self._peek(1).kind == "scalar" and self._peek(2).kind in (",", *CLOSERS):
            bracket = self._swap(token, "[")
        self._open.append(_Container(bracket, token.indent))
        self._last_end = token.end
        self._index += 1

    def _closer(self, token: RepairToken) -> None:
        bracket = _OPENER_OF[token.kind]
        if not self._open:
            self._drop(token, "stray-bracket")
            return
        container = self._open[-1]
        is_missing, is_surplus = self._unclosed[container.bracket] > 0, self._unclosed[bracket] < 0
        if bracket != container.bracket:
            if is_missing and not is_surplus:
                self._add_closer()
            elif is_surplus and not is_missing:
                self._drop(token, "stray-bracket")
            else:
                self._swap(token, CLOSER_OF[container.bracket])
                self._close(token)
            return
        if container.extra_braces:
            container.extra_braces -= 1
            self._drop(token, "stray-bracket")
            return
        following = self._next_after_commas()
        if self._by_layout and token.starts_line and container.is_indented:
            if is_missing and len(token.indent) < len(container.indent):
                self._add_closer()
                return
            goes_on = following.starts_line and len(following.indent) > len(container.indent)
            if is_surplus and (len(token.indent) > len(container.indent) or goes_on):
                self._drop(token, "stray-bracket")
                return
        if len(self._open) == 1 and bracket == "{" and following.kind in ("{", "scalar"):
            self._join(token, following)
        else:
            self._close(token)

    def _join(self, closer: RepairToken, following: RepairToken) -> None:
        """The outermost object ends here, but a second one or more members follow."""
        self._drop(closer, "second-object" if following.kind == "{" else "stray-bracket")
        if following.kind == "{":
            while (token := self._peek()) is not following:
                self._drop(token, "second-object")
            self._drop(following, "second-object")

    def _close(self, token: RepairToken) -> None:
        container = self._open.pop()
        if token.is_supposed:
            self._write_closer(container, "missing-bracket")
        else:
            if token.starts_line and token.indent != container.indent:
                self.misfits.append(self._index)
            if self._commas and container.has_items:
                last = self._commas.pop(0)
                if not self._lexer.rules.trailing_commas:
                    self.edits.append(removal(self._text, last.start, last.end, "trailing-comma"))
            self._drop_commas(self._commas)
            self._last_end = token.end
        self._index += 1

    def _add_closer(self, is_last: bool = False) -> None:
        container = self._open.pop()
        self._unclosed[container.bracket] -= 1
        is_cut_off = is_last and self._lexer.syntax == "json" and self._tokens[0].kind in OPENERS
        self._write_closer(
            container, "cut-off" if is_cut_off and self._tokens[-1].kind not in CLOSERS else "missing-bracket"
        )

    def _write_closer(self, container: _Container, kind: Kind) -> None:
        line = newline_of(self._text) + container.indent if container.is_indented else ""
        self.edits.append(Edit(self._last_end, self._last_end, line + CLOSER_OF[container.bracket], kind))

    def _swap(self, token: RepairToken, bracket: str) -> str:
        self._count(token.kind, -1)
        self._count(bracket, 1)
        self.edits.append(Edit(token.start, token.end, bracket, "wrong-bracket"))
        return bracket

    def _drop(self, token: RepairToken, kind: Kind) -> None:
        if token.is_supposed:
            raise UnrepairableError
        self._count(token.kind, -1)
        is_before_comma = self._text.startswith(",", token.end) and self._peek(-1).end == self._last_end
        if is_before_comma and self._text[self._last_end : token.start].isspace():
            self.edits.append(Edit(self._last_end, token.end, "", kind))
        else:
            self.edits.append(removal(self._text, token.start, token.end, kind))
        self._index += 1

    def _drop_commas(self, commas: Sequence[RepairToken]) -> None:
        self.edits += [removal(self._text, comma.start, comma.end, "stray-comma") for comma in commas]
        self._commas = []

    def _count(self, kind: str, change: int) -> None:
        if kind in OPENERS:
            self._unclosed[kind] += change
        elif kind in CLOSERS:
            self._unclosed[_OPENER_OF[kind]] -= change
