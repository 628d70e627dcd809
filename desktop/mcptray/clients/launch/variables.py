"""References to variables in an entry's values, as one client resolves them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mcptray.clients.table import CLIENTS
from mcptray.clients.traits import Client
from mcptray.clients.variables import Variable, Variables
from mcptray.system.host import Host

# Everything that some client, or cmd.exe, would take for a reference.
ANY_SYNTAX = Variables(
    (*dict.fromkeys(pattern for client in CLIENTS for pattern in client.variables.patterns), r"%(?P<env>[A-Z_]\w{2,})%")
)
_LARGEST_FILE = 65536


@dataclass(frozen=True)
class Unresolved:
    """A reference that the client leaves as it is, or turns into nothing."""

    variable: Variable
    # The client knows this syntax, so it is the value that is lacking.
    is_understood: bool
    # What it was meant to stand for, if we can tell.
    value: str | None


@dataclass
class Expander:
    host: Host
    client: Client
    env: Mapping[str, str]
    workspace: Path
    unresolved: list[Unresolved] = field(default_factory=list)

    def expand(self, text: str) -> str:
        understood = {variable.text for variable in self.client.variables.find(text)}
        return ANY_SYNTAX.substitute(text, lambda variable: self._expand(variable, variable.text in understood))

    def _expand(self, variable: Variable, is_understood: bool) -> str:
        value = self._value_of(variable)
        if not is_understood or value is None:
            self.unresolved.append(Unresolved(variable, is_understood, value))
        return self.client.variables.expand(variable.text, lambda _: value) if is_understood else variable.text

    def _value_of(self, variable: Variable) -> str | None:
        if variable.kind == "env":
            return variable.value_in(self.env, ignore_case=self.host.is_windows)
        if variable.name.startswith("file:"):
            return _file_text(Path(expand_tilde(self.host, variable.name.removeprefix("file:"))))
        separator = "\\" if self.host.is_windows else "/"
        return {
            "userHome": str(self.host.home),
            "workspaceFolder": str(self.workspace),
            "workspaceFolderBasename": self.workspace.name,
            "pathSeparator": separator,
            "/": separator,
        }.get(variable.name)


def expand_tilde(host: Host, value: str) -> str:
    return str(host.home) + value[1:] if re.match(r"~(?:[/\\]|$)", value) else value


def _file_text(path: Path) -> str | None:
    try:
        return path.read_text("utf-8-sig").strip() if path.is_file() and path.stat().st_size <= _LARGEST_FILE else None
    except (OSError, ValueError):
        return None
