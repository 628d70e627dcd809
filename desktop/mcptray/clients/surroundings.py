"""Reads what a client keeps outside an entry: its switches, approvals and trust. Nothing here writes."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcptray.clients.reading import BrokenFileError, Snapshot, read_content, snapshot_of
from mcptray.clients.table import client_by_id, is_shared
from mcptray.clients.traits import Client, Settings, Surroundings, Switch
from mcptray.common.i18n import tr
from mcptray.model import ConfigFile
from mcptray.system.host import Host


def surroundings_of(host: Host, file: ConfigFile) -> Surroundings:
    client, user, folder = client_by_id(file.client), own_file(host, file), running_folder(file)
    repository = folder and next((path for path in (folder, *folder.parents) if os.path.exists(path / ".git")), None)
    beside = [user.path.with_name(name) for name in client.settings_files]
    layers = client.settings_layers(host, file.path if file.profile else user.path, folder or host.home)
    read = {path: _read(client, path) for path in (*beside, *layers)}
    return Surroundings(
        settings_of(user),
        {path.name: found for path in beside if (found := read[path])},
        folder,
        repository,
        host.is_windows,
        tuple(found for path in dict.fromkeys(layers) if (found := read[path])),
        tuple(path for path, found in read.items() if not found and path != file.path),
        tuple(client.programs(host)),
    )


def settings_of(file: ConfigFile) -> Settings | None:
    """None if the file is broken: then nothing can be said about what is in it."""
    try:
        return Settings(file, snapshot_of(file, read_content(file.path)).data)
    except BrokenFileError:
        return None


def switch_of(around: Surroundings, own: Settings, name: str) -> Switch | None:
    """What keeps the client from starting that server, or else what leaves us unsure whether it does."""
    client = client_by_id(own.file.client)
    around = replace(around, layers=tuple(own if it.file.path == own.file.path else it for it in around.layers))
    unread = (Switch(Settings(ConfigFile(client.id, path), {}), (), state="unknown") for path in around.unreadable)
    found = [*client.switches(around, own, name), *unread]
    return min(found, key=lambda it: ("off", "pending", "unknown").index(it.state), default=None)


def blocked_notices(host: Host, result: Snapshot, names: Iterable[str]) -> Iterator[str]:
    """Why the client will not start these entries, though their file has them switched on."""
    enabled = [name for name in names if name in result.servers and result.entry(name).enabled]
    around = surroundings_of(host, result.file) if enabled else Surroundings()
    for name in enabled:
        if (switch := switch_of(around, Settings(result.file, result.data), name)) and switch.state == "off":
            yield tr(
                "{client} will not start {name}, because of this setting: {place}",
                client=result.client.title,
                name=name,
                place=switch.place,
            )


def own_file(host: Host, file: ConfigFile) -> ConfigFile:
    if is_shared(file) or file.is_extra:
        return ConfigFile(file.client, client_by_id(file.client).user_files(host)[0])
    return replace(file, project=None)


def running_folder(file: ConfigFile) -> Path | None:
    with contextlib.suppress(OSError):
        return file.folder or Path.cwd()
    return None


def _read(client: Client, path: Path) -> Settings | None:
    file = ConfigFile(client.id, path)
    if path.suffix != ".vscdb":
        return settings_of(file)
    state = _editor_state(path, client.state_keys) if os.path.exists(path) else {}
    return None if state is None else Settings(file, state)


def _editor_state(path: Path, keys: tuple[str, ...]) -> dict[str, Any] | None:
    """Some lists from the SQLite database in which VS Code and its forks keep their state. None if it is unreadable."""
    import sqlite3

    try:
        with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", 1, uri=True)) as database:
            query = f"SELECT key, value FROM ItemTable WHERE key IN ({', '.join('?' * len(keys))})"
            state = {key: json.loads(value) for key, value in database.execute(query, keys)}
    except (sqlite3.Error, ValueError, TypeError, RecursionError):
        return None
    return state if all(isinstance(value, list) for value in state.values()) else None
