"""The environment that a client has: what it hands to a server, and how it fills in an entry's variables."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcptray.clients.behaviour import Behaviour
from mcptray.clients.table import CLIENTS
from mcptray.clients.traits import Client
from mcptray.clients.variables import Variable, Variables
from mcptray.model import Entry
from mcptray.system.host import Host

_LINUX_SESSION_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/snap/bin")
_MACOS_APP_PATH = ("/usr/local/bin", "/opt/homebrew/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")
# Everything that some client, or cmd.exe, would take for a reference.
ANY_SYNTAX = Variables(
    (*dict.fromkeys(pattern for client in CLIENTS for pattern in client.variables.patterns), r"%(?P<env>[A-Z_]\w{2,})%")
)
_LARGEST_FILE = 65536


def normalised(host: Host, env: Mapping[str, str]) -> dict[str, str]:
    """Windows ignores the case of names, so there they are all put in capitals."""
    return {name.upper() if host.is_windows else name: value for name, value in env.items()}


def assumed_environment(host: Host, behaviour: Behaviour) -> dict[str, str]:
    """The client's own environment, for when its process and its log do not tell."""
    env = normalised(host, host.env)
    # On Windows every program gets its PATH from the registry, as we did.
    if behaviour.desktop_path and not host.is_windows:
        nvm = sorted(map(str, host.home.glob(".nvm/versions/node/*/bin")))
        env["PATH"] = ":".join([*nvm, *_MACOS_APP_PATH] if host.os == "macos" else _LINUX_SESSION_PATH)
    return env


def inherited(host: Host, client: Client, entry: Entry, client_env: Mapping[str, str]) -> dict[str, str]:
    """What the server gets before the entry's own `env` is laid over it."""
    behaviour = client.behaviour
    allowed = behaviour.windows_variables if host.is_windows else behaviour.unix_variables
    if allowed is None:
        withheld = behaviour.withheld_variables
        env = {k: v for k, v in client_env.items() if not (withheld and re.search(withheld, f"{k}={v}"))}
    else:
        names = normalised(host, dict.fromkeys([*allowed, *forwarded_names(client, entry)], ""))
        env = {name: client_env[name] for name in names if name in client_env}
    return env | normalised(host, behaviour.added_variables)


def forwarded_names(client: Client, entry: Entry) -> list[str]:
    listed = entry.extra.get(client.features.get("passed_variables", ""))
    return names_in(listed) if isinstance(listed, list | tuple) else []


def names_in(passed_variables: Iterable[Any]) -> list[str]:
    """An item is a name, or `{name = "X", source = "local"}`."""
    names = (item.get("name") if isinstance(item, dict) else item for item in passed_variables)
    return [name for name in names if isinstance(name, str)]


def read_env_file(path: Path) -> dict[str, str] | None:
    """None if it cannot be read."""
    from dotenv import dotenv_values

    try:
        if not path.is_file():
            return None
        values = dotenv_values(path, interpolate=False, encoding="utf-8-sig")
    except (OSError, ValueError):
        return None
    return {name: value for name, value in values.items() if value is not None}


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
    # Where the path of a `{file:./x}` starts.
    config_folder: Path
    unresolved: list[Unresolved] = field(default_factory=list)

    def expand(self, text: str) -> str:
        return self._expand(text, self.client.variables)

    def expand_value(self, text: str) -> str:
        """For a value of `env`, or of a header."""
        syntax = self.client.variables
        if not syntax.expands_twice:
            return self.expand(text)
        second = replace(syntax, patterns=(*syntax.patterns, r"\$\{(?P<env>[^}]*)\}"), keeps_unset=False)
        parts = syntax.expand(text, self._value_of).split("\\$")
        return "$".join(self._expand(part, second) for part in parts)

    def _expand(self, text: str, syntax: Variables) -> str:
        understood = {variable.text: variable for variable in self.client.variables.find(text)}
        for variable in (understood.get(found.text, found) for found in ANY_SYNTAX.find(text)):
            value, is_understood = self._value_of(variable), variable.text in understood
            if not is_understood or (value is None and not (syntax.keeps_unset and variable.is_doubtful)):
                self.unresolved.append(Unresolved(variable, is_understood, value))
        return syntax.expand(text, self._value_of)

    def _value_of(self, variable: Variable) -> str | None:
        if variable.kind == "env":
            keeps_empty = self.client.variables.keeps_empty
            return variable.value_in(self.env, ignore_case=self.host.is_windows, keeps_empty=keeps_empty)
        if variable.name.startswith("file:"):
            return _file_text(self.config_folder / expand_tilde(self.host, variable.name.removeprefix("file:")))
        separator = "\\" if self.host.is_windows else "/"
        return {
            "userHome": str(self.host.home),
            "workspaceFolder": str(self.workspace),
            "cwd": str(self.workspace),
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
