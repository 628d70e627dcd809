"""Which words differ between the lines that a unified diff removes and those that it adds in their place."""

import itertools
import re
from collections.abc import Sequence
from difflib import SequenceMatcher

Span = tuple[int, int]
# A Chinese character, a word or a mark: `"args": ["-y"]` has nine.
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|\S")
# Matching can take the product of the two sides' words. Past this, for a whole diff, lines are only coloured whole.
_MOST_PAIRS = 400_000


def changed_words(lines: Sequence[str]) -> dict[int, list[Span]]:
    """By line number. Lines that only come or only go have none, and a change of spacing is no change."""
    spans: dict[int, list[Span]] = {}
    pairs_left = _MOST_PAIRS
    for is_change, numbers in itertools.groupby(range(len(lines)), lambda number: _is_change(lines[number])):
        words = [(number, word) for number in numbers if is_change for word in _WORD.finditer(lines[number], 1)]
        old, new = ([it for it in words if lines[it[0]][0] == sign] for sign in "-+")
        if not 0 < len(old) * len(new) <= pairs_left:
            continue
        pairs_left -= len(old) * len(new)
        matcher = SequenceMatcher(None, [word[0] for _, word in old], [word[0] for _, word in new])
        for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            changed = [] if kind == "equal" else old[old_start:old_end] + new[new_start:new_end]
            for number, run in itertools.groupby(changed, lambda it: it[0]):
                found = [word for _, word in run]
                spans.setdefault(number, []).append((found[0].start(), found[-1].end()))
    return spans


def _is_change(line: str) -> bool:
    return line.startswith(("+", "-")) and not line.startswith(("+++", "---"))
