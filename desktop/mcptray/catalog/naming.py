"""Names for servers that come with none, or with one that a client refuses."""

import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from mcptray.clients.traits import Client
from mcptray.model import Entry
from mcptray.system.launchers import subject_of

_GENERIC_NAMES = (
    "server",
    "mcp",
    "mcp-server",
    "index",
    "main",
    "cli",
    "app",
    "dist",
    "build",
    "src",
    "bin",
    "to",
    "path",
)


def server_name(text: str) -> str:
    """A name that every client takes, made from a package's, a file's or a host's."""
    words = re.findall(r"[a-z0-9]+", text.lower())
    telling = [word for word in words if word not in ("mcp", "server")]
    return "-".join(telling or words)[:32].strip("-") or "server"


def program_of(entry: Entry) -> str:
    """Its package, script or host, as a name that is the same for any launcher, version and options."""
    if entry.is_remote:
        labels = host_of(entry.url).split(".")
        return "local" if labels == ["localhost"] or not labels[-1].isalpha() else server_name(labels[-2:][0])
    parts = re.split(r"[/\\]", subject_of(entry.argv))
    # Without the version or the suffix: `notes@1.2`, `notes[all]`, `notes.py`
    parts[-1] = re.split(r"(?<=.)[@:=<>\[]|\.(?:[cm]?js|ts|py|jar|exe|dll|sh)$", parts[-1])[0]
    telling = (name for name in map(server_name, reversed(parts)) if name not in _GENERIC_NAMES)
    return next(telling, server_name(parts[-1]))


def named(entry: Entry) -> Entry:
    return replace(entry, name=entry.name or program_of(entry))


def accepted_name(entry: Entry, clients: Sequence[Client]) -> str:
    """The entry's name, or one like it if any of `clients` would refuse it."""
    name = entry.name
    for client in clients:
        name = client.names.accepted(name) or program_of(entry)
    return name


def host_of(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").removeprefix("www.")
    except ValueError:
        return ""
