"""The environment that a client has, and the part of it that it hands to a server."""

import re
from collections.abc import Mapping
from pathlib import Path

from mcptray.clients.behaviour import Behaviour
from mcptray.clients.traits import Client
from mcptray.model import Entry
from mcptray.system.host import Host

_LINUX_SESSION_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/snap/bin")
_MACOS_APP_PATH = ("/usr/local/bin", "/opt/homebrew/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")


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
        env = {name: value for name, value in client_env.items() if not (withheld and re.search(withheld, name))}
    else:
        names = normalised(host, dict.fromkeys([*allowed, *forwarded_names(client, entry)], ""))
        env = {name: client_env[name] for name in names if name in client_env}
    return env | normalised(host, behaviour.added_variables)


def forwarded_names(client: Client, entry: Entry) -> list[str]:
    listed = entry.extra.get(client.features.get("passed_variables", ""))
    return [name for name in listed if isinstance(name, str)] if isinstance(listed, list | tuple) else []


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
