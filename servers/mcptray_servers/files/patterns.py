"""The name patterns of a search, and the rules of the `.gitignore` files on its way.

Not pathspec for the rules: it judges whole paths, so a walk that asks it about folders prunes the wrong ones (`*`, then
`!*/`), and a rule with many wildcards keeps it busy for hours. wcmatch's expressions do not backtrack.
"""

import functools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

import bracex
from mcp.server.mcpserver.exceptions import ToolError
from wcmatch import glob

from mcptray.common.text import text_from
from mcptray_servers.files.encoding import BLOCK
from mcptray_servers.files.roots import comparable, open_regular

LONGEST_PATTERN = 1000
MOST_ALTERNATIVES = 64
IGNORE_FILE = ".gitignore"


def _compiled(patterns: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    """Matches what any of the patterns does. Paths have / between their names, and `a/**` is what is inside `a`."""
    whole = [re.sub(r"(?<![^/])\*\*$", "**/*", pattern) for pattern in patterns]
    flags |= glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
    return re.compile("|".join(glob.translate(whole, flags=flags, limit=0)[0]) or "(?!)")


def _last_names(patterns: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    """Rules out most paths by their last name alone, which is much faster."""
    return _compiled((pattern.rpartition("/")[2] for pattern in patterns), flags)


def _with_slashes(path: str) -> str:
    return comparable(path).replace(os.sep, "/")


class Glob:
    """`*.md` matches a name at any depth, `docs/**/*.{md,txt}` a path, and plain text any name that contains it."""

    def __init__(self, pattern: str) -> None:
        if not pattern or len(pattern) > LONGEST_PATTERN:
            raise ToolError(f"Give a pattern of 1 to {LONGEST_PATTERN} characters, such as *.md or report.")
        pattern = _with_slashes(pattern).rstrip("/").replace("\\", "\\\\")
        try:
            alternatives = bracex.expand(pattern, keep_escapes=True, limit=MOST_ALTERNATIVES)
        except (bracex.ExpansionLimitException, RecursionError):
            raise ToolError(f"The braces give more than {MOST_ALTERNATIVES} patterns. Use fewer.") from None
        # Brackets and braces are common in real names, so the pattern is also tried as the text that it is.
        patterns = [_as_path(alternative) for alternative in (*alternatives, pattern.replace("[", "[[]"))]
        self._path, self.name = _compiled(patterns, glob.IGNORECASE), _last_names(patterns, glob.IGNORECASE)

    def matches(self, relative_path: str) -> bool:
        return bool(self._path.match(_with_slashes(relative_path)))


def _as_path(pattern: str) -> str:
    if "/" in pattern:
        return pattern.removeprefix("./").lstrip("/")
    has_wildcards = re.search(r"[*?\[]", pattern.replace("[[]", ""))
    return f"**/{pattern}" if has_wildcards else f"**/*{pattern}*"


class _IgnoreFile:
    def __init__(self, folder: str, text: str) -> None:
        self._prefix_length = len(os.path.join(folder, ""))
        lines = (re.sub(r"(?<![\\ ]) +$", "", line) for line in comparable(text).splitlines())
        # The last rule is first, and has the last word.
        self._rules = [(line, _rule_as_path(line)) for line in lines if line and not line.startswith("#")][::-1]
        self._name = _last_names(pattern for _, pattern in self._rules)
        self._compiled = functools.cache(lambda pattern: _compiled([pattern]))

    def verdict(self, path: str, *, is_folder: bool) -> bool | None:
        """Whether the last rule that matches skips it. None if none does."""
        relative_path = _with_slashes(path[self._prefix_length :])
        if self._name.match(relative_path.rpartition("/")[2]):
            for line, pattern in self._rules:
                if (is_folder or not line.endswith("/")) and self._compiled(pattern).match(relative_path):
                    return not line.startswith("!")
        return None


def _rule_as_path(line: str) -> str:
    pattern = line.removeprefix("!").removesuffix("/")
    return pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"


@dataclass(frozen=True)
class IgnoreRules:
    # The innermost is first, and has the last word.
    _files: tuple[_IgnoreFile, ...] = ()

    @classmethod
    def above(cls, folder: str, root: str) -> "IgnoreRules":
        """The rules of the folders from `root` to the parent of `folder`, unless they skip the folder itself."""
        rules, path = cls(), folder[: len(root)]
        for name in filter(None, folder[len(root) :].split(os.sep)):
            rules = rules.entering(path)
            path = os.path.join(path, name)
            if rules.skips(path, is_folder=True):
                rules = cls()  # An ignored folder that was asked for by name is searched.
        return rules

    def entering(self, folder: str) -> "IgnoreRules":
        try:
            with open_regular(os.path.join(folder, IGNORE_FILE)) as file:
                return IgnoreRules((_IgnoreFile(folder, text_from(file.read(BLOCK))), *self._files))
        except (OSError, ToolError):
            return self

    def skips(self, path: str, *, is_folder: bool) -> bool:
        for file in self._files:
            if (verdict := file.verdict(path, is_folder=is_folder)) is not None:
                return verdict
        return False
