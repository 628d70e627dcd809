"""What JSON and TOML share in dealing with a key that is defined twice."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal, NamedTuple

from mcptray.documents.document import parse
from mcptray.documents.repairing.edits import Rules
from mcptray.documents.syntax import KeyPath, Syntax

# Which of two different definitions to keep. "merged" joins entries whose fields do not clash.
Choice = Literal["merged", "last", "first", "both"]


class Duplicate(NamedTuple):
    path: KeyPath
    # Where the second definition starts.
    offset: int
    differs: bool


@dataclass
class Merge:
    text: str = ""
    duplicates: list[Duplicate] = field(default_factory=list)
    # Something that one definition said was dropped or renamed.
    chose: bool = False


def clash(first: Any, second: Any) -> bool:
    """Whether the two say different things about the same field."""
    if isinstance(first, dict) and isinstance(second, dict):
        return any(clash(value, second[key]) for key, value in first.items() if key in second)
    return bool(first != second)


def free_name(name: str, taken: Container[str]) -> str:
    return next(candidate for number in count(2) if (candidate := f"{name}-{number}") not in taken)


def merges(merge_with: Callable[[Choice], Merge], syntax: Syntax, rules: Rules) -> list[tuple[Choice | None, Merge]]:
    """The one result when nothing has to be chosen, or else a result for each choice that makes a difference."""
    merged = merge_with("merged")
    if not any(duplicate.differs for duplicate in merged.duplicates):
        return [(None, merged)]
    options: list[tuple[Choice | None, Merge]] = [(choice, merge_with(choice)) for choice in ("last", "first", "both")]
    data = [parse(merge.text, syntax) for _, merge in options]
    if not merged.chose:
        implausibility = [rules.implausibility(kept) for kept in data[:2]]
        # Where each half would do on its own, the two are rivals, not halves.
        if rules.implausibility(parse(merged.text, syntax)) < max(implausibility):
            return [(None, merged)]
    return [option for index, option in enumerate(options) if data[index] not in data[:index]]
