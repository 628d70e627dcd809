"""What a server's entry looks like in any client, for recognising one that is misplaced or misspelt."""

import difflib
import re
from pathlib import PureWindowsPath
from typing import Any

from mcptray.system.launchers import package_name, subject_of

CONTAINER_KEYS = frozenset({"mcpServers", "mcp_servers", "servers", "context_servers", "mcp"})

# What each field is for, and the names that people give it, in lower case and without separators.
_SPELLINGS = {
    "command": ("command", "cmd", "executable", "exec", "program"),
    "args": ("args", "arguments", "arg", "argv", "params", "parameters"),
    "env": ("env", "environment", "envs", "environ", "envvars", "environmentvariables", "variables"),
    "cwd": ("cwd", "workingdirectory", "workingdir", "workdir"),
    "url": ("url", "serverurl", "httpurl", "sseurl", "baseurl", "uri", "endpoint"),
    "headers": ("headers", "httpheaders", "header"),
}
_ROLES = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings}
_TEXT_MAPS = ("env", "headers")
# Parts of an entry that are objects, and may hold a command or a URL of their own.
_INNER_OBJECTS = ("transport", "auth", "oauth", "settings", "dev", "tools", "sandbox", "metadata", "config", "options")
_OTHER_FIELDS = (
    "type", "name", "description", "disabled", "enabled", "timeout", "trust", "source", "envfile", "autoapprove",
    "alwaysallow", "includetools", "excludetools", *_INNER_OBJECTS,
)  # fmt: skip


def plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()


def role_of(key: str) -> str | None:
    """Which of an entry's main fields a key is meant to be, slips of the finger included."""
    name = plain(key)
    if name in _ROLES or name in _OTHER_FIELDS or not 2 < len(name) < 14:
        return _ROLES.get(name)
    swapped = (role for role in _SPELLINGS if sorted(role) == sorted(name))
    close = difflib.get_close_matches(name, ("command", "args", "environment", "arguments", "headers"), 1, 0.83)
    return next(swapped, _ROLES[close[0]] if close else None)


def without(raw: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in raw.items() if key not in keys}


def is_container_key(key: str) -> bool:
    name = plain(key)
    if name in ("mcp", "mcps", "server", "servers", "mcpserver", "contextservers"):
        return True
    return len(name) < 13 and difflib.SequenceMatcher(None, name, "mcpservers").ratio() > 0.85


def is_entry(value: Any) -> bool:
    """Whether it says how to reach a server."""
    if not isinstance(value, dict):
        return False
    for key, item in value.items():
        role = role_of(key)
        if (role == "command" and isinstance(item, str | list)) or (role == "url" and isinstance(item, str)):
            return True
        if key in ("command", "transport") and isinstance(item, dict) and item.keys() & {"path", "command", "url"}:
            return True
    return False


def is_entry_field(key: str) -> bool:
    return role_of(key) is not None or plain(key) in _OTHER_FIELDS


def suggested_name(raw: dict[str, Any]) -> str:
    """For an entry that has none: its `name` field, its package or script, or its host."""
    if isinstance(raw.get("name"), str) and raw["name"].strip():
        return str(raw["name"]).strip()
    args = raw["args"] if isinstance(raw.get("args"), list) else []
    source = subject_of([word for word in (raw.get("command"), *args) if isinstance(word, str)])
    host = re.search(r"://([\w.-]+)", str(raw.get("url", "")))
    stem = host[1] if host else PureWindowsPath(package_name(source)).stem
    return re.sub(r"[^a-z0-9]+", "-", stem.lower()).strip("-")[:30] or "server"


def implausibility(data: Any) -> int:
    """How many things are not where a client's file has them. It chooses between readings of a broken file."""
    if not isinstance(data, dict):
        return 1
    total = 0
    for key, value in data.items():
        if key in CONTAINER_KEYS and isinstance(value, dict):
            wraps_another = not CONTAINER_KEYS.isdisjoint(value)
            total += implausibility(value) if wraps_another else sum(map(_entry_implausibility, value.values()))
        elif is_entry(value):
            total += 1 + _entry_implausibility(value)
        elif role_of(key):
            total += 2
        elif isinstance(value, dict) and not CONTAINER_KEYS.isdisjoint(value):
            total += 2 + implausibility(value)
    return total


def _entry_implausibility(entry: Any) -> int:
    if not is_entry(entry):
        return 3
    roles = [role_of(key) for key in entry]
    total = 2 * ("command" in roles and "url" in roles)
    for role, (key, value) in zip(roles, entry.items(), strict=True):
        if role in _TEXT_MAPS and isinstance(value, dict):
            total += sum(
                2 * (isinstance(item, dict | list) or name in _SPELLINGS or name in _OTHER_FIELDS)
                for name, item in value.items()
            )
        elif role == "args" and isinstance(value, list):
            total += sum(2 * isinstance(item, dict | list) for item in value)
        elif not is_entry_field(key):
            total += 3 if is_entry(value) else 2 if key.isupper() else 1
    return total
