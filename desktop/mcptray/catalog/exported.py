"""The export format: plain `mcpServers` JSON, with what only mcptray knows under the key `mcptray`.

A secret stands as `<YOUR_NAME>`, the home folder as `~`, and a client's variable as `${NAME}`.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict

from mcptray.catalog import client_entry
from mcptray.catalog.draft import Draft, Exported, slot
from mcptray.catalog.placeholders import with_variable_fields
from mcptray.clients.meaning import NEUTRAL
from mcptray.clients.table import CLIENT_IDS, client_by_id
from mcptray.common import stored
from mcptray.common.errors import McptrayError
from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.documents.repairs import repair
from mcptray.model import Entry
from mcptray.system.host import Host

FORMAT_VERSION = 1
KEY = "mcptray"
MAX_SERVERS = 1000
_PLACEHOLDER = re.compile(r"<YOUR_(\w+)>")
# `~/notes`, `--root=~`, `~/a:/data`, `sqlite:///~/a.db`
_TILDE = re.compile(r"""(?:(?<![^\s=:,;"'])|(?<=///))~(?![^/\s:,;"'])""")


class _Entry(TypedDict, total=False):
    type: str
    command: str
    args: list[str]
    env: dict[str, str]
    cwd: str
    url: str
    headers: dict[str, str]
    disabled: bool


class _InClient(TypedDict, total=False):
    enabled: bool
    # Where this client's entry means something else than the one in `mcpServers`.
    entry: _Entry
    # In the client's own words, such as a time limit.
    fields: dict[str, Any]


class _Options(TypedDict, total=False):
    share: bool
    eager: bool
    idle_minutes: float
    lock: bool
    hidden: dict[str, dict[str, bool]]


class _Bundled(TypedDict):
    kind: str
    settings: dict[str, Any]


class Extras(TypedDict, total=False):
    clients: dict[str, _InClient]
    managed: bool
    mends: list[str]
    options: _Options
    version: str
    # The files and folders that it names and that existed, each with whether it is a folder.
    paths: dict[str, bool]
    bundled: _Bundled


class _Ours(TypedDict, total=False):
    servers: dict[str, Extras]
    profiles: dict[str, dict[str, list[str]]]


class _Document(TypedDict):
    mcpServers: dict[str, _Entry]
    mcptray: _Ours


OPTIONS = tuple(_Options.__annotations__)


def placeholder(name: str) -> str:
    return f"<YOUR_{name}>"


def written(entry: Entry) -> dict[str, Any]:
    fields: dict[str, Any]
    if entry.is_remote:
        fields = {"type": entry.transport, "url": entry.url, "headers": dict(entry.headers)}
    else:
        fields = {"command": entry.command, "args": list(entry.args), "env": dict(entry.env), "cwd": entry.cwd}
    return {key: value for key, value in fields.items() if value}


def with_tilde(host: Host, text: str) -> str:
    home = r"[/\\]+".join(map(re.escape, re.split(r"[/\\]", str(host.home).rstrip("/\\"))[not host.is_windows :]))
    pattern = rf"""(?<![\w.~-]){"" if host.is_windows else "/"}{home}(?![^/\\\s:,;"'])([^:,;"']*)"""
    # Forward slashes work on every system.
    return (
        re.sub(pattern, lambda it: "~" + it[1].replace("\\", "/"), text, flags=re.I * host.is_windows) if home else text
    )


def each_text(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, Mapping):
        return {key: each_text(value, change) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [each_text(item, change) for item in data]
    return change(data) if isinstance(data, str) else data


def read_export(host: Host, text: str) -> list[Draft] | None:
    """A draft for each server. None if the text is no export."""
    if not re.search(rf'"{KEY}"\s*:\s*\{{', text):
        return None
    reading = next(iter(repair(text.removeprefix("\ufeff"), "json")), None)
    data = reading.data if reading and isinstance(reading.data, dict) else {}
    if not reading or any(change.kind in ("cut-off", "missing-bracket") for change in reading.changes):
        if not re.search(rf'"{KEY}"\s*:\s*\{{\s*"version"', text):
            return None
        raise McptrayError(tr("The export is damaged or cut off."), tr("Copy the whole file again."))
    if not isinstance(data.get(KEY), dict) or "version" not in data[KEY]:
        return None
    name = tr("The export")
    stored.check(name, data[KEY]["version"], int, f"{KEY}.version")
    if data[KEY]["version"] > FORMAT_VERSION:
        raise McptrayError(tr("{path} was written by a newer mcptray. Upgrade mcptray to use it.", path=name))
    stored.check(name, data, _Document)
    entries, extras = data["mcpServers"], data[KEY].get("servers", {})
    names = [*entries, *(name for name, it in extras.items() if "bundled" in it and name not in entries)]
    if not 0 < len(names) <= MAX_SERVERS:
        raise McptrayError(tr("An export must have from 1 to {count} servers.", count=MAX_SERVERS))
    profiles = data[KEY].get("profiles", {})
    return [_draft(host, name, entries.get(name), extras.get(name, {}), profiles) for name in names]


def _draft(host: Host, name: str, raw: _Entry | None, extras: Extras, profiles: Mapping[str, Any]) -> Draft:
    clients = {client: it for client, it in extras.get("clients", {}).items() if client in CLIENT_IDS}
    states = {client: it.get("enabled", True) for client, it in clients.items()}
    is_on = not raw.get("disabled") if raw is not None else any(states.values()) or not states
    # The flag in `mcpServers` is the one that a person would edit.
    states = states if any(states.values()) == is_on else dict.fromkeys(states, is_on)
    fields: dict[str, Field] = {}
    paths = {_at_home(host, path): is_folder for path, is_folder in extras.get("paths", {}).items()}

    def secret(found: re.Match[str]) -> str:
        # A disabled server can wait for its key.
        default = None if is_on else found[0]
        fields[found[1]] = Field(found[1], found[1], "secret", required=is_on, default=default)
        return slot(found[1])

    def local(text: str) -> str:
        text = _at_home(host, text)
        if is_on and text in paths and not os.path.exists(text):
            stem = re.sub(r"\W+", "_", name).upper()
            key = f"{stem}_PATH_{list(paths).index(text) + 1}"
            missing = tr("{path} is not on this computer.", path=text)
            fields[key] = Field(key, key, "folder" if paths[text] else "file", missing, default=text)
            return slot(key)
        return _PLACEHOLDER.sub(secret, text)

    bundled = extras.get("bundled") if raw is None else None
    settings = each_text(bundled["settings"], local) if bundled else {}
    entry = _serving(name, bundled["kind"], settings) if bundled else _entry(name, raw or {}).with_texts(local)
    variants = {client: _entry(name, it["entry"]).with_texts(local) for client, it in clients.items() if "entry" in it}
    own_fields = {
        client: each_text({k: v for k, v in it["fields"].items() if v is not None}, partial(_at_home, host))
        for client, it in clients.items()
        if it.get("fields")
    }
    notes = [
        f"{client_by_id(client).title}: "
        + client_entry.shown(host, replace(variants.get(client, entry), extra=own_fields.get(client, {})), [])
        for client in clients
        if client in variants or client in own_fields
    ]
    exported = Exported(
        is_on,
        states,
        variants,
        own_fields,
        bundled["kind"] if bundled else "",
        settings,
        extras.get("managed", False),
        tuple(extras.get("mends", ())),
        {key: value for key, value in extras.get("options", {}).items() if key in OPTIONS},
        extras.get("version", ""),
        profiles,
    )
    draft = Draft(entry, tuple(fields.values()), notes=tuple(notes), dialect=NEUTRAL.id, exported=exported)
    return draft if bundled else with_variable_fields(draft)


def _entry(name: str, raw: _Entry) -> Entry:
    if url := raw.get("url"):
        return Entry(
            name, url=url, transport="sse" if raw.get("type") == "sse" else "http", headers=raw.get("headers", {})
        )
    if not raw.get("command", "").strip():
        raise McptrayError(tr("{name} has neither a command nor an address in the export.", name=name))
    return Entry(name, raw["command"], tuple(raw.get("args", ())), raw.get("env", {}), raw.get("cwd"))


def _serving(name: str, kind: str, settings: Mapping[str, Any]) -> Entry:
    """A bundled server as a command line, for the user to read."""
    pairs = ((key, one) for key, value in settings.items() for one in (value if isinstance(value, list) else [value]))
    texts = (f"{key}={json.dumps(one) if isinstance(one, bool) else one}" for key, one in pairs)
    return Entry(name, "mcptray", ("serve", kind, *(word for text in texts for word in ("--set", text))))


def _at_home(host: Host, text: str) -> str:
    return _TILDE.sub(lambda _: host.home.as_posix(), text)
