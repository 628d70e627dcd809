"""Files that people put servers in, and that the client does not read."""

import os
from collections.abc import Sequence
from pathlib import Path

from mcptray.clients.files import project_file
from mcptray.clients.table import CLIENTS, client_by_id, is_shared
from mcptray.clients.traits import Decoy
from mcptray.model import ConfigFile
from mcptray.system.host import Host


def decoys_of(host: Host, file: ConfigFile) -> list[Decoy]:
    if file.project and not is_shared(file):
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
    return [file for file in files if any(os.path.exists(decoy.path) for decoy in decoys_of(host, file))]
