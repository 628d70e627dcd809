"""Finds the members of JSON objects, and joins those that have the same key, moving their text with its comments."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mcptray.documents.document import parse
from mcptray.documents.repairing.duplicates import Choice, Duplicate, Merge, clash, free_name
from mcptray.documents.repairing.edits import MAX_DEPTH, Edit, Rules, UnrepairableError, apply_edits, removal
from mcptray.documents.repairing.nesting import Nesting
from mcptray.documents.repairing.tokens import CLOSERS, OPENERS, Lexer, RepairToken
from mcptray.documents.syntax import KeyPath, newline_of


@dataclass(slots=True)
class Node:
    """A value. In an object it has a key, whose span is `key_start` to `key_end`."""

    token: RepairToken
    end: int
    key: str = ""
    key_start: int = 0
    key_end: int = 0
    children: list["Node"] = field(default_factory=list)

    @property
    def start(self) -> int:
        return self.token.start

    @property
    def is_object(self) -> bool:
        return self.token.kind == "{"

    def walk(self, path: KeyPath = ()) -> Iterator[tuple[KeyPath, "Node"]]:
        yield path, self
        for child in self.children:
            yield from child.walk((*path, child.key) if self.is_object else path)


def outline(lexer: Lexer) -> Node:
    """The tree of a text that parses."""
    text, top = lexer.text, Node(RepairToken("[", 0, 0), 0)
    parents = [top]
    key: RepairToken | None = None
    for token in lexer.tokens:
        parent = parents[-1]
        if token.kind in CLOSERS:
            parents.pop().end = token.end
        elif token.kind == "scalar" and parent.is_object and key is None:
            key = token
        elif token.kind not in (",", ":"):
            node = Node(token, token.end)
            if key:
                node.key, node.key_start, node.key_end = json.loads(text[key.start : key.end]), key.start, key.end
                key = None
            parent.children.append(node)
            if token.kind in OPENERS:
                parents.append(node)
                if len(parents) > MAX_DEPTH:
                    raise UnrepairableError
    return top.children[0] if top.children else top


def with_proper_commas(text: str, trailing_commas: bool) -> str:
    """Lets whoever cuts and pastes members leave the commas to this."""
    lexer = Lexer(text, "json", Rules(trailing_commas=trailing_commas), parses=True)
    return apply_edits(text, Nesting(lexer, lexer.tokens, by_layout=False).edits)


def has_trailing_comma(lexer: Lexer) -> bool:
    return any(a.kind == "," and b.kind in CLOSERS for a, b in zip(lexer.tokens, lexer.tokens[1:], strict=False))


def merge_json(lexer: Lexer, root: Node, rules: Rules, everywhere: bool, choice: Choice) -> Merge:
    merger = _Merger(lexer, rules, everywhere, choice)
    if not root.is_object:
        return Merge(lexer.text)
    text = lexer.text[: root.start] + merger.joined([root], ()) + lexer.text[root.end :]
    merger.merge.text = with_proper_commas(text, has_trailing_comma(lexer)) if merger.merge.duplicates else text
    merger.merge.duplicates.sort(key=lambda duplicate: duplicate.offset)
    return merger.merge


class _Merger:
    def __init__(self, lexer: Lexer, rules: Rules, everywhere: bool, choice: Choice) -> None:
        self.merge = Merge()
        self._lexer = lexer
        self._text = lexer.text
        self._newline = newline_of(lexer.text)
        self._rules = rules
        self._everywhere = everywhere
        self._choice = choice

    def joined(self, objects: list[Node], path: KeyPath) -> str:
        """The text of one object that holds the members of all. Its commas are not yet right."""
        groups: dict[str, list[Node]] = {}
        for member in (member for node in objects for member in node.children):
            groups.setdefault(member.key, []).append(member)
        taken = set(groups)
        written: dict[int, str] = {}
        for key, members in groups.items():
            written |= self._resolve(members, (*path, key), taken)
        bodies = [self._body(node, written) for node in objects]
        closing = bodies[0][len(bodies[0].rstrip()) :]
        # A body that ends in a line comment must not swallow what is put after it.
        kept = [body.rstrip() for body in bodies if body.strip()]
        lines = [body if index == 0 or body[0] in "\r\n" else self._newline + body for index, body in enumerate(kept)]
        if len(kept) > 1 and "\n" not in closing and ("\n" in bodies[-1]):
            closing = self._newline + objects[0].token.indent
        return "{" + "".join(lines) + closing + "}"

    def _body(self, node: Node, written: dict[int, str]) -> str:
        start = node.start + 1
        body = self._text[start : node.end - 1]
        edits = []
        for member in node.children:
            span = (member.key_start - start, member.end - start)
            if (new := written.get(member.start)) is not None:
                edits.append(Edit(*span, new, "duplicate") if new else removal(f"{body}}}", *span, "duplicate"))
        return apply_edits(body, edits)

    def _resolve(self, members: list[Node], path: KeyPath, taken: set[str]) -> dict[int, str]:
        """The new text of members that share a key, by where their value starts."""
        if len(members) == 1 or not (self._everywhere or self._rules.concerns(path)):
            return {member.start: self._member([member], path) for member in members if member.is_object}
        values = [self._value(member) for member in members]
        differs = any(value != values[0] for value in values)
        is_entry = self._rules.is_entry(path)
        can_join = all(member.is_object for member in members) and not (
            is_entry and differs and (self._choice != "merged" or any(clash(values[0], value) for value in values))
        )
        self.merge.duplicates.append(Duplicate(path, members[1].key_start, differs and (is_entry or not can_join)))
        if can_join and differs:
            return {member.start: self._comments(member.key_start, member.start, member) for member in members} | {
                members[0].start: self._member(members, path)
            }
        self.merge.chose |= differs
        kept = members[0] if self._choice == "first" or not differs else members[-1]
        written = {member.start: self._comments(member.key_start, member.end, member) for member in members}
        written[kept.start] = self._member([kept], path)
        if self._choice == "both" and is_entry and differs:
            for member in members[:-1]:
                taken.add(name := free_name(member.key, taken))
                renamed = self._member([member], path)[member.key_end - member.key_start :]
                written[member.start] = json.dumps(name, ensure_ascii=False) + renamed
        return written

    def _member(self, members: list[Node], path: KeyPath) -> str:
        first = members[0]
        if not first.is_object:
            return self._text[first.key_start : first.end]
        return self._text[first.key_start : first.start] + self.joined(members, path)

    def _comments(self, start: int, end: int, member: Node) -> str:
        return self._lexer.comments_in(start, end, self._newline + member.token.indent)

    def _value(self, member: Node) -> Any:
        return parse(f'{{"": {self._text[member.start : member.end]}}}', "json")[""]
