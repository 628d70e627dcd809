"""Makes broken JSON parse. Where its brackets do not pair up, there may be several ways."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from mcptray.documents.document import parse
from mcptray.documents.repairing.edits import Edit, apply_edits, removal
from mcptray.documents.repairing.nesting import CLOSER_OF, Nesting, unclosed
from mcptray.documents.repairing.tokens import CLOSERS, OPENERS, Lexer, RepairToken
from mcptray.documents.syntax import DocumentError

# Tokens walked in all, while trying one bracket in one place after another.
_SEARCH_BUDGET = 150_000


class _Candidate(NamedTuple):
    edits: list[Edit]
    data: Any
    misfits: list[int]


def json_repairs(lexer: Lexer) -> list[list[Edit]]:
    """The edits of each reading that is as likely as any other."""
    if not lexer.tokens:
        return [lexer.edits]
    starts_with_key = [token.kind for token in lexer.tokens[:2]] == ["scalar", ":"]
    if not starts_with_key and lexer.tokens[0].kind not in OPENERS:
        return []
    candidates = [*_read(lexer, lexer.tokens, [], by_layout=True)]
    is_cut_off = not starts_with_key and lexer.tokens[-1].kind not in CLOSERS
    if any(unclosed(lexer.tokens).values()) and not is_cut_off:
        suspect = next((index for candidate in candidates for index in candidate.misfits), len(lexer.tokens))
        candidates += _read(lexer, lexer.tokens, [], by_layout=False)
        for tokens, edits in _with_one_bracket_changed(lexer, suspect):
            candidates += _read(lexer, tokens, edits, by_layout=True)
    scores = [(lexer.rules.implausibility(found.data), len(found.misfits), _cost(found.edits)) for found in candidates]
    lowest = min(scores, default=None)
    best: list[_Candidate] = []
    for candidate, score in zip(candidates, scores, strict=True):
        if score == lowest and all(candidate.data != other.data for other in best):
            best.append(candidate)
    return [candidate.edits for candidate in best]


def _cost(edits: list[Edit]) -> int:
    return sum(edit.kind not in ("missing-comma", "stray-comma", "trailing-comma") for edit in edits)


def _read(lexer: Lexer, tokens: list[RepairToken], edits: list[Edit], by_layout: bool) -> Iterator[_Candidate]:
    with contextlib.suppress(DocumentError):
        nesting = Nesting(lexer, tokens, by_layout)
        edits = [*lexer.edits, *edits, *nesting.edits]
        yield _Candidate(edits, parse(apply_edits(lexer.text, edits), "json"), nesting.misfits)


def _with_one_bracket_changed(lexer: Lexer, suspect: int) -> Iterator[tuple[list[RepairToken], list[Edit]]]:
    """The tokens with a bracket added or taken out, at the places nearest to `suspect` that the budget allows."""
    tokens = lexer.tokens
    options: list[tuple[int, str]] = []
    for opener, count in unclosed(tokens).items():
        closer = CLOSER_OF[opener]
        for index in range(1, len(tokens)):
            before, kind = tokens[index - 1].kind, tokens[index].kind
            ends_value = before in ("scalar", *CLOSERS) or (before == opener and kind == ",")
            if count > 0 and ends_value and kind not in (":", closer):
                options.append((index, closer))
            elif count < 0 and before == ":" and opener == "[" != kind:
                options.append((index, opener))
            if (count < 0 and kind == closer) or (count > 0 and before == kind == opener):
                options.append((index, ""))
    options.sort(key=lambda option: abs(option[0] - suspect))
    for index, bracket in options[: _SEARCH_BUDGET // len(tokens)]:
        token = tokens[index]
        if bracket:
            added = RepairToken(bracket, token.start, token.start, token.indent)
            yield [*tokens[:index], added, *tokens[index:]], []
        else:
            yield tokens[:index] + tokens[index + 1 :], [removal(lexer.text, token.start, token.end, "stray-bracket")]
