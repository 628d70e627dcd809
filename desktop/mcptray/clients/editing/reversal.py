"""Takes an earlier edit out of a file's bytes, even when other parts of the file have changed since."""

import bisect
from collections.abc import Callable

# How many bytes before and after the edit must still be there, tried in this order.
_CONTEXTS = [(left, right) for size in (200, 40, 10, 0) for left, right in ((size, size), (size, 0), (0, size))]


def take_back(current: bytes, before: bytes, after: bytes) -> bytes | None:
    """`current` without the edit that turned `before` into `after`. A guess: check what the result means."""
    if current == after:
        return before
    start, old_end, new_end = changed_range(before, after)
    for left, right in _CONTEXTS:
        lead, tail = after[max(start - left, 0) : start], after[new_end : new_end + right]
        edited = lead + after[start:new_end] + tail
        if edited and current.count(edited) == 1:
            return current.replace(edited, lead + before[start:old_end] + tail)
    return None


def changed_range(before: bytes, after: bytes) -> tuple[int, int, int]:
    """Where the two start to differ, and where the difference ends in each."""
    shortest = min(len(before), len(after))
    start = _longest(shortest, lambda size: before[:size] == after[:size])
    tail = _longest(shortest - start, lambda size: before[len(before) - size :] == after[len(after) - size :])
    return start, len(before) - tail, len(after) - tail


def _longest(limit: int, matches: Callable[[int], bool]) -> int:
    return bisect.bisect_left(range(1, limit + 1), True, key=lambda size: not matches(size))
