"""Searching the text of files. It uses `regex`, which unlike `re` can be given a time limit."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from mcp.server.mcpserver.exceptions import ToolError

from mcptray_servers.files.encoding import BLOCK, decoded, encoding_of
from mcptray_servers.files.patterns import LONGEST_PATTERN
from mcptray_servers.files.roots import Roots, is_only_in_cloud, open_regular, shown
from mcptray_servers.files.walking import Walk

if TYPE_CHECKING:
    from regex import Match as RegexMatch
    from regex import Pattern

LONGEST_EXCERPT = 300
# The time limit for one piece of one file. An ordinary pattern takes a millisecond.
_SECONDS_TO_MATCH = 3.0
_MOST_REPEATS = 100_000
# A line that is too long for one piece is cut, and its pieces share this much, so that a match at the cut is found.
_OVERLAP = 2000
# A line end outside square brackets: matches `:\n`, but not `[^\n]`.
_NAMES_A_LINE_END = re.compile(r"(?:\n|\\n)(?![^\[]*\])")


@dataclass(frozen=True)
class Match:
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class Matches:
    matches: list[Match]
    truncated: bool
    note: str


def compile_pattern(pattern: str, *, literal: bool, ignore_case: bool) -> "Pattern[str]":
    import regex

    if not pattern or len(pattern) > LONGEST_PATTERN:
        raise ToolError(f"Give a pattern of 1 to {LONGEST_PATTERN} characters.")
    if not literal and _unrolled_size(pattern) > _MOST_REPEATS:
        raise ToolError("The pattern has too many nested repeats. Use a simpler one.")
    try:
        flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
        return regex.compile(regex.escape(pattern) if literal else pattern, flags, cache_pattern=False)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise ToolError(f"The pattern is not a valid regular expression ({error}). Fix it, or set literal.") from None


def search(roots: Roots, walk: Walk, pattern: "Pattern[str]", offset: int, limit: int) -> Matches:
    found = list(islice(_in_files(roots, walk, pattern), offset, offset + limit + 1))
    page = found[:limit]
    return Matches(page, *walk.conclusion(len(page), offset + limit if len(found) > limit else None))


def _unrolled_size(pattern: str) -> int:
    """At least the number of copies that compiling makes. It cannot be interrupted, and repeats of groups multiply."""
    of_characters = [int(count) for count in re.findall(r"(?<=[\w.\]])\{(\d+)", pattern)]
    of_groups = [int(count) + 1 for count in re.findall(r"(?<![\w.\]])\{(\d+)", pattern)]
    return math.prod([max([1, *of_characters]), *of_groups, *[2] * pattern.count(")+")])


def _in_files(roots: Roots, walk: Walk, pattern: "Pattern[str]") -> Iterator[Match]:
    for path in walk.files():
        if not (real := roots.follow(path)):
            continue
        try:
            if path != walk.top and is_only_in_cloud(real):
                walk.in_cloud += 1
                continue
            file = open_regular(real)
        except (OSError, ToolError):
            walk.unreadable += 1
            continue
        with file:
            if not (encoding := encoding_of(file)):
                continue
            if roots.protection.is_credential(path, real):
                walk.credentials += 1
            else:
                for line, excerpt in _matching_lines(decoded(file, encoding), pattern, walk):
                    yield Match(shown(path), line, excerpt)


def _matching_lines(pieces: Iterable[str], pattern: "Pattern[str]", walk: Walk) -> Iterator[tuple[int, str]]:
    line, reported = 1, 0
    for text in _whole_lines(pieces):
        position = 0
        while position < len(text) and not walk.is_out_of_time():
            match = _next_match(pattern, text, position, walk)
            if match is None or (match.start() == len(text) and text.endswith("\n")):
                break
            line += text.count("\n", position, match.start())
            start = text.rfind("\n", 0, match.start()) + 1
            position = end if (end := text.find("\n", match.start()) + 1) else len(text)
            if line != reported:
                yield line, _excerpt(text[start:position].rstrip("\n"), match.start() - start)
            reported, line = line, line + bool(end)
        if walk.is_out_of_time():
            return
        line += text.count("\n", position)


def _next_match(pattern: "Pattern[str]", text: str, position: int, walk: Walk) -> "RegexMatch[str] | None":
    """Within one line, as in grep, unless the pattern spells out a line end.

    Many lines are searched at once for speed, so `^\\s*def` may first match from the empty line above.
    """
    while (match := _search(pattern, text, position, len(text))) and "\n" in match[0]:
        if _NAMES_A_LINE_END.search(pattern.pattern):
            break
        position = text.rfind("\n", 0, match.start()) + 1
        while position < match.end():
            if walk.is_out_of_time():
                return None
            end = found if (found := text.find("\n", position)) >= 0 else len(text)
            if in_line := _search(pattern, text, position, end):
                return in_line
            position = end + 1
    return match


def _search(pattern: "Pattern[str]", text: str, start: int, end: int) -> "RegexMatch[str] | None":
    try:
        return pattern.search(text, start, end, concurrent=True, timeout=_SECONDS_TO_MATCH)
    except (TimeoutError, MemoryError):
        raise ToolError("The pattern takes too long to match. Use a simpler one, or set literal.") from None


def _whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        lines, newline, rest = (rest + piece).replace("\r\n", "\n").rpartition("\n")
        yield lines + newline
        if len(rest) > BLOCK:
            yield rest
            rest = rest[-_OVERLAP:]
    yield rest


def _excerpt(line: str, column: int) -> str:
    if len(line) <= LONGEST_EXCERPT:
        return line
    start = max(column - LONGEST_EXCERPT // 3, 0)
    end = start + LONGEST_EXCERPT
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
