"""Reads all that the rules about a client's file need. They do no reading of their own."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcptray.clients.editing.seen import LastSeen, SeenEntries
from mcptray.clients.files import project_file
from mcptray.clients.reading import BrokenFileError, is_blank, read_content
from mcptray.clients.surroundings import settings_of, surroundings_of
from mcptray.clients.table import CLIENTS, client_by_id, is_shared, servers_path
from mcptray.clients.traits import Client, Decoy, Surroundings
from mcptray.documents.syntax import KeyPath
from mcptray.model import ConfigFile, Entry
from mcptray.system.commands import is_same_file
from mcptray.system.host import Host


@dataclass(frozen=True)
class FileEvidence:
    file: ConfigFile
    # None if the file does not exist, or if `unreadable` says why it cannot be read.
    content: bytes | None
    unreadable: BrokenFileError | None = None
    decoys: tuple[tuple[Decoy, bytes], ...] = ()
    # Entries that were in the file when we last saw it.
    vanished: tuple[Entry, ...] = ()
    # Those that we last saw, as they were written. Only for a file that no longer parses.
    last_seen: Mapping[str, Any] = field(default_factory=dict)
    # For a blank file, what it held when it last had content.
    before_blank: LastSeen | None = None
    # Copies that the client made of a file that it found damaged, the newest first.
    damaged_copies: tuple[tuple[Path, bytes], ...] = ()
    around: Surroundings = field(default_factory=Surroundings)
    folder_exists: bool = True
    # The content is a decoy's, which may hold any other settings too.
    is_decoy: bool = False

    @property
    def client(self) -> Client:
        return client_by_id(self.file.client)

    @property
    def container(self) -> KeyPath:
        return servers_path(self.file)

    @property
    def is_blank(self) -> bool:
        return is_blank(self.content)

    @property
    def is_section(self) -> bool:
        """Whether this is one part of a file, such as a project's section. The file's faults are told for the whole."""
        file = self.file
        return bool(file.table) or (file.project is not None and not is_shared(file) and not file.plugin)


def gather(host: Host, file: ConfigFile, vanished: Sequence[Entry]) -> FileEvidence:
    try:
        evidence = FileEvidence(file, read_content(file.path))
    except BrokenFileError as error:
        evidence = FileEvidence(file, None, error)
    around = surroundings_of(host, file)
    return replace(
        evidence,
        decoys=tuple(
            (decoy, content)
            for decoy in _decoys_of(host, file)
            if not is_same_file(decoy.path, file.path) and (content := _content(decoy.path))
        ),
        vanished=tuple(vanished),
        last_seen={} if settings_of(file) else SeenEntries(host).observe(file, {}, remember=False),
        before_blank=SeenEntries(host).last_seen(file) if evidence.is_blank else None,
        damaged_copies=tuple((path, content) for path in _damaged_copies(file) if (content := _content(path))),
        around=around,
        folder_exists=around.folder is not None and os.path.isdir(around.folder),
    )


def _content(path: Path) -> bytes | None:
    try:
        return read_content(path)
    except BrokenFileError:
        return None


def _damaged_copies(file: ConfigFile) -> list[Path]:
    patterns = () if file.project or file.is_extra else client_by_id(file.client).damaged_copies
    with contextlib.suppress(OSError):
        copies = [path for pattern in patterns for path in file.path.parent.glob(pattern.format(name=file.path.name))]
        return sorted(copies, key=os.path.getmtime, reverse=True)[:3]
    return []


def _decoys_of(host: Host, file: ConfigFile) -> list[Decoy]:
    """Files that people put this one's servers in, and that the client does not read."""
    if file.is_extra or file.owner or (file.project and not is_shared(file)):
        return []
    # Notepad adds the first, and Explorer with extensions hidden the second.
    decoys = [Decoy(file.path.with_name(file.path.name + suffix)) for suffix in (".txt", file.path.suffix) if suffix]
    client = client_by_id(file.client)
    if file.project:
        return decoys + [Decoy(file.project / name) for name in client.project_decoys if file.project != host.home]
    beside = [Decoy(Path(os.path.normpath(file.path.parent / name))) for name in client.decoys_beside]
    former = [Decoy(path, is_certain=False) for path in client.user_files(host) if path != file.path]
    return decoys + beside + ((client.decoys_elsewhere and client.decoys_elsewhere(host, file.path)) or former)


def files_with_decoys(host: Host, clients: Sequence[str], project: Path) -> list[ConfigFile]:
    """A project's files that are worth a look even if they do not exist. No `clients` means all of them."""
    chosen = [client for client in CLIENTS if client.project_file and (not clients or client.id in clients)]
    files = [project_file(client, project) for client in chosen] if project.resolve() != host.home.resolve() else []
    return [file for file in files if any(os.path.exists(decoy.path) for decoy in _decoys_of(host, file))]
