"""The variables that a client fills in, each in its own syntax."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

NAME = r"(?P<env>[A-Za-z_][A-Za-z0-9_]*)"
PREFIXED = rf"\$\{{env:{NAME}\}}"  # ${env:HOME}
BRACED = rf"\$\{{{NAME}(?::-(?P<default>[^}}]*))?\}}"  # ${HOME}, ${PORT:-80}
BARE = rf"\${NAME}"  # $HOME
EDITOR = r"\$\{(?P<editor>userHome|workspaceFolder|workspaceFolderBasename|pathSeparator|/)\}"


@dataclass(frozen=True)
class Variable:
    # As written, such as `${env:HOME}`.
    text: str
    # "env" is an environment variable. "editor" is userHome, workspaceFolder, input:ID, file:PATH and their like.
    kind: Literal["env", "editor"]
    name: str
    default: str | None = None

    @property
    def is_doubtful(self) -> bool:
        """Whether it is more likely a part of other text, as in `pa$word`."""
        return not self.text.endswith(("}", "%")) and not self.name.isupper()

    def value_in(self, env: Mapping[str, str], *, ignore_case: bool = False, keeps_empty: bool = False) -> str | None:
        """With `ignore_case`, as on Windows, the names in `env` are in capitals."""
        value = env.get(self.name.upper() if ignore_case else self.name)
        return value if self.default is None or (keeps_empty and value == "") else value or self.default


@dataclass(frozen=True, eq=False, repr=False)
class Variables:
    # Each has a group `env` (perhaps with `default`) or a group `editor`.
    patterns: tuple[str, ...] = ()
    # How we write an environment variable, around `%s`. Empty unless every program that reads the file has one.
    env_form: str = ""
    has_defaults: bool = False
    # A default stands in only for a variable that is not set, and not for an empty one.
    keeps_empty: bool = False
    # Whether a variable that is not set stays as written. Otherwise it becomes empty.
    keeps_unset: bool = False
    # It goes over the values of `env` and of headers again. What is left then becomes empty, and `\$` a dollar.
    expands_twice: bool = False
    # It does not start an entry of the user's own file that has one of these.
    only_in_projects: tuple[str, ...] = ()

    def find(self, text: str) -> list[Variable]:
        return [variable for _, variable in self._matches(text)]

    def substitute(self, text: str, replacement: Callable[[Variable], str]) -> str:
        for start, variable in reversed(self._matches(text)):
            text = text[:start] + replacement(variable) + text[start + len(variable.text) :]
        return text

    def expand(self, text: str, value_of: Callable[[Variable], str | None]) -> str:
        """The text as the client would pass it on. `value_of` gives None for a variable that is not set."""

        def filled(variable: Variable) -> str:
            if (value := value_of(variable)) is not None:
                return value
            return "" if variable.kind == "env" and not self.keeps_unset else variable.text

        return self.substitute(text, filled)

    def _matches(self, text: str) -> list[tuple[int, Variable]]:
        found: list[tuple[int, Variable]] = []
        end = 0
        matches = (match for pattern in self.patterns for match in re.finditer(pattern, text))
        for match in sorted(matches, key=lambda match: match.start()):
            if match.start() >= end:
                groups, end = match.groupdict(), match.end()
                kind: Literal["env", "editor"] = "env" if "env" in groups else "editor"
                found.append((match.start(), Variable(match[0], kind, groups[kind], groups.get("default"))))
        return found


# What our bridge fills in, for a client that has no variables.
BRIDGE = Variables((PREFIXED, BRACED), "${%s}", has_defaults=True, keeps_unset=True)
