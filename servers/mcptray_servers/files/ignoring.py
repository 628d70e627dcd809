"""What the `.gitignore` files on the way to a folder say to skip.

Not pathspec: it judges whole paths, so a walk that asks it about folders prunes the wrong ones (`*`, then `!*/`),
and a rule with many wildcards keeps it busy for hours, with no way to interrupt it.
"""

import os
import re
from dataclasses import dataclass

from mcp.server.mcpserver.exceptions import ToolError

from mcptray.common.text import text_from
from mcptray_servers.files.encoding import BLOCK
from mcptray_servers.files.patterns import PathPattern, any_name
from mcptray_servers.files.roots import comparable, open_regular

FILE_NAME = ".gitignore"
_CLASSES = {"digit": "0-9", "lower": "a-z", "upper": "A-Z", "alpha": "A-Za-z", "alnum": "0-9A-Za-z", "space": " \t"}


class _Rule:
    def __init__(self, line: str) -> None:
        self.skips = not line.startswith("!")
        self.only_folders = line.endswith("/")
        pattern = line.removeprefix("!").removesuffix("/").replace("[^", "[!")
        pattern = re.sub(r"\[:(\w+):\]", lambda named: _CLASSES.get(named[1], named[0]), pattern)
        pattern = re.sub(r"\\(.)", lambda escaped: f"[{escaped[1]}]" if escaped[1] in "*?[" else escaped[1], pattern)
        self.pattern = PathPattern(pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}")


class _IgnoreFile:
    def __init__(self, folder: str, text: str) -> None:
        self._prefix_length = len(os.path.join(folder, ""))
        lines = (re.sub(r"(?<![\\ ]) +$", "", line) for line in comparable(text).splitlines())
        self._rules = [_Rule(line) for line in lines if line and not line.startswith("#")]
        self._name = any_name(rule.pattern for rule in self._rules)

    def verdict(self, path: str, *, is_folder: bool) -> bool | None:
        """Whether the last rule that matches skips it. None if none does."""
        relative_path = comparable(path[self._prefix_length :])
        if self._name.match(relative_path.rpartition(os.sep)[2]):
            for rule in reversed(self._rules):
                if (is_folder or not rule.only_folders) and rule.pattern.matches(relative_path):
                    return rule.skips
        return None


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
                rules = cls()  # It was asked for by name.
        return rules

    def entering(self, folder: str) -> "IgnoreRules":
        try:
            with open_regular(os.path.join(folder, FILE_NAME)) as file:
                return IgnoreRules((_IgnoreFile(folder, text_from(file.read(BLOCK))), *self._files))
        except (OSError, ToolError):
            return self

    def skips(self, path: str, *, is_folder: bool) -> bool:
        for file in self._files:
            if (verdict := file.verdict(path, is_folder=is_folder)) is not None:
                return verdict
        return False
