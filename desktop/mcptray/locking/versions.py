"""The order of versions."""

import re


def is_newer(version: str, other: str) -> bool:
    """By the rules that npm's and Python's versions share: numbers in turn, and a pre-release before its release."""
    return _rank(version) > _rank(other)


def _rank(version: str) -> tuple[object, ...]:
    numbers, rest = re.findall(r"v?([\d.]*)(.*)", version.partition("+")[0])[0]
    release = [int(number) for number in re.findall(r"\d+", numbers)]
    while release[-1:] == [0]:
        release.pop()
    stage = 0 if not rest else 1 if rest.startswith("post") else -2 if rest.startswith("dev") else -1
    return release, stage, [(0, int(it), "") if it.isdigit() else (1, 0, it) for it in re.findall(r"\d+|[a-z]+", rest)]
