"""Entries that are disabled in a client with no flag for it. They are out of its file, and kept in `parked.json`."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from mcptray.clients.table import client_by_id, is_shared
from mcptray.common import stored
from mcptray.common.i18n import tr
from mcptray.documents import jsonc
from mcptray.documents.syntax import DocumentError
from mcptray.model import ConfigFile
from mcptray.system.host import Host

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Parked:
    # The entry's value as it was written, comments and all. Every client without a flag uses JSON.
    text: str
    # The entry that came after it, so that it returns to its place.
    followed_by: str | None = None

    @property
    def raw(self) -> object:
        return jsonc.parse(self.text)


@dataclass(frozen=True)
class ParkedEntry:
    client: str
    # The file that it came from, under `~` where it can be, so that it survives a move to another home folder.
    # None if format 1 parked it and the history no longer says where: it then belongs to the file in use.
    path: str | None
    project: str | None
    name: str
    parked: Parked


class _Stored(TypedDict):
    entries: NotRequired[list[ParkedEntry]]
    # Format 1: by "CLIENT" or "CLIENT:PROJECT:FILE NAME", then by name.
    files: NotRequired[dict[str, dict[str, Parked]]]


class Parking:
    """Call the methods that write with the lock on changes held."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._path = host.data_dir / "parked.json"

    def of(self, file: ConfigFile) -> dict[str, Parked]:
        return self.of_each([file])[0]

    def of_each(self, files: Sequence[ConfigFile]) -> list[dict[str, Parked]]:
        entries = self.entries()
        return [{name: it.parked for name, it in self._belonging(entries, file).items()} for file in files]

    def entries(self) -> list[ParkedEntry]:
        """All of them, also those of files that no client reads at present."""
        fields = stored.load(self._path, FORMAT_VERSION, _Stored)
        entries = [
            ParkedEntry(it["client"], it["path"], it["project"], it["name"], parked_from(it["parked"]))
            for it in fields.get("entries", [])
        ]
        if "files" in fields:
            entries += self._from_format_1(fields["files"])
        for entry in entries:
            try:
                jsonc.parse(entry.parked.text)
            except DocumentError as error:
                raise stored.damaged(self._path, tr("the text of {name} is damaged", name=entry.name)) from error
        return entries

    def update(self, file: ConfigFile, changes: Mapping[str, Parked | None]) -> None:
        if not changes:
            return
        entries = self.entries()
        replaced = [entry for name, entry in self._belonging(entries, file).items() if name in changes]
        place = (file.client, self._portable(file.path), str(file.project) if file.project else None)
        added = [ParkedEntry(*place, name, parked) for name, parked in changes.items() if parked]
        self._save([*(entry for entry in entries if entry not in replaced), *added])

    def migrate(self) -> None:
        """Format 1 is read with the help of the history, so it is rewritten before the history moves on."""
        if "files" in stored.load(self._path, FORMAT_VERSION):
            self._save(self.entries())

    def _save(self, entries: Sequence[ParkedEntry]) -> None:
        stored.save(self._path, FORMAT_VERSION, {"entries": [asdict(entry) for entry in entries]})

    def _belonging(self, entries: Sequence[ParkedEntry], file: ConfigFile) -> dict[str, ParkedEntry]:
        """A file's entries by name. One from that very file hides one of the same name from the file's former place."""
        scope = (file.client, file.project and str(file.project))
        candidates = [entry for entry in entries if (entry.client, entry.project) == scope]
        if not candidates:
            return {}
        client = client_by_id(file.client)
        current, *others = client.user_files(self._host)
        former = others if file.path == current and not client.has_editions else []
        found = {entry.name: entry for entry in candidates if entry.path is None and not is_shared(file)}
        for path in (*former, file.path):
            found |= {it.name: it for it in candidates if it.path and self._resolved(it.path) == self._resolved(path)}
        return found

    def _portable(self, path: Path) -> str:
        home = self._host.home
        return f"~/{path.relative_to(home).as_posix()}" if path.is_relative_to(home) else str(path)

    def _resolved(self, path: str | Path) -> str:
        """Only links to folders are followed: a file that is a link can be pointed elsewhere and stay the same file."""
        full = self._host.home / str(path).removeprefix("~/")
        with contextlib.suppress(ValueError):  # A NUL in a damaged path.
            full = Path(os.path.realpath(full.parent), full.name)
        return os.path.normcase(full)

    def _from_format_1(self, files: Mapping[str, Mapping[str, Any]]) -> list[ParkedEntry]:
        """Format 1 did not say which file an entry came from. The latest change that parked it does."""
        paths: dict[tuple[str, str], Path] = {}
        with contextlib.suppress(stored.StoredFileError, KeyError, TypeError):
            for change in stored.load(self._host.data_dir / "history.json", 1).get("changes", []):
                path = Path(change["path"])
                key = file_key(ConfigFile(change["client"], path, change["project"]))
                paths |= {(key, name): path for name in change["parked_before"]}
        entries = []
        for key, by_name in files.items():
            client, _, rest = key.partition(":")
            project, _, file_name = rest.rpartition(":")
            shared = Path(project, client_by_id(client).project_file) if project else None
            fallback = shared if shared and shared.name == file_name else None
            for name, kept in by_name.items():
                origin = paths.get((key, name), fallback)
                place = (client, self._portable(origin) if origin else None, project or None)
                entries.append(ParkedEntry(*place, name, parked_from(kept)))
        return entries


def parked_from(fields: Mapping[str, Any]) -> Parked:
    return Parked(fields["text"], fields.get("followed_by"))


def file_key(file: ConfigFile) -> str:
    key = f"{file.client}:{file.project}:{file.path.name}" if file.project else file.client
    return ".".join((key, *file.table))
