"""Wildcard patterns, matched one name at a time, so that no pattern is slow."""

import fnmatch
import os
import re
from collections.abc import Iterable

from mcp.server.mcpserver.exceptions import ToolError

from mcptray_servers.files.roots import comparable

LONGEST_PATTERN = 1000
MOST_ALTERNATIVES = 64


class PathPattern:
    """Names with wildcards between slashes. `**` stands for any number of folders, or at the end for anything."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        *folders, name = pattern.split("/")
        if name == "**":
            folders.append("**")
        # fnmatch's expressions do not backtrack.
        self._steps = [None if it == "**" else re.compile(fnmatch.translate(it), flags) for it in folders]
        self.name = re.compile(fnmatch.translate(name), flags)

    def matches(self, relative_path: str) -> bool:
        *folders, name = relative_path.split(os.sep)
        if not self.name.match(name):
            return False
        depths = {0}
        for step in self._steps:
            if step is None:
                depths = set(range(min(depths), len(folders) + 1))
            elif not (depths := {at + 1 for at in depths if at < len(folders) and step.match(folders[at])}):
                return False
        return len(folders) in depths


def any_name(patterns: Iterable[PathPattern], flags: int = 0) -> re.Pattern[str]:
    """Rules out most paths by their last name alone, in one step."""
    return re.compile("|".join(pattern.name.pattern for pattern in patterns), flags)


class Glob:
    """`*.md` matches a name at any depth, `docs/**/*.{md,txt}` a path, and plain text any name that contains it."""

    def __init__(self, pattern: str) -> None:
        if not pattern or len(pattern) > LONGEST_PATTERN:
            raise ToolError(f"Give a pattern of 1 to {LONGEST_PATTERN} characters, such as *.md or report.")
        pattern = comparable(pattern).replace(os.sep, "/").rstrip("/")
        # Brackets and braces are common in real names, so the pattern is also tried as the text that it is.
        alternatives = {*_without_braces(pattern), pattern.replace("[", "[[]")}
        self._patterns = [PathPattern(_as_path(alternative), re.IGNORECASE) for alternative in alternatives]
        self.name = any_name(self._patterns, re.IGNORECASE)

    def matches(self, relative_path: str) -> bool:
        path = comparable(relative_path)
        return any(pattern.matches(path) for pattern in self._patterns)


def _as_path(pattern: str) -> str:
    if "/" in pattern:
        return pattern.removeprefix("./").lstrip("/")
    has_wildcards = re.search(r"[*?\[]", pattern.replace("[[]", ""))
    return f"**/{pattern}" if has_wildcards else f"**/*{pattern}*"


def _without_braces(pattern: str) -> list[str]:
    patterns = [""]
    for index, piece in enumerate(re.split(r"\{([^{},]*,[^{}]*)\}", pattern)):
        patterns = [start + choice for start in patterns for choice in (piece.split(",") if index % 2 else [piece])]
        if len(patterns) > MOST_ALTERNATIVES:
            raise ToolError(f"The braces give more than {MOST_ALTERNATIVES} patterns. Use fewer.")
    return patterns
