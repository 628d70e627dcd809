"""Which files a client reads, and what is in them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mcptray.clients.parking import Parked, Parking
from mcptray.clients.reading import BrokenFileError, Listing, Snapshot, client_warnings, read_content, snapshot_of
from mcptray.clients.table import client_by_id
from mcptray.clients.traits import Client, json_or_jsonc
from mcptray.common.errors import UsageError
from mcptray.common.i18n import tr
from mcptray.model import ConfigFile, Installed
from mcptray.system.host import Host


def user_file(host: Host, client: Client, custom: str | None = None) -> ConfigFile:
    return ConfigFile(client.id, Path(custom) if custom else client.user_files(host)[0].absolute())


def custom_path(host: Host, path: Path) -> Path:
    path = host.home.joinpath(*path.parts[1:]) if path.parts[:1] == ("~",) else path.absolute()
    if os.path.isdir(path):
        raise UsageError(tr("{path} is a folder.", path=path), tr("Name the config file itself."))
    return path


def project_folder(project: Path) -> Path:
    if not os.path.isdir(project):
        raise UsageError(tr("There is no folder {path}.", path=project))
    return Path(project).resolve()


def project_file(client: Client, project: Path) -> ConfigFile:
    if not client.project_file:
        raise UsageError(
            tr("{client} has no project files.", client=client.title), tr("Leave the project out to use its own file.")
        )
    folder = project_folder(project)
    path = folder / client.project_file
    return ConfigFile(client.id, json_or_jsonc(path) if client.takes_jsonc else path, folder)


def listings(own: ConfigFile, projects: Sequence[Path], parking: Parking, *, only_these: bool) -> list[Listing]:
    """A client's own file, then each place where it has servers for one project."""
    client = client_by_id(own.client)
    shared = [project_file(client, project) for project in projects if client.project_file]
    # With the home folder as the project, the project's file is the user's own.
    of_projects = [listing(file, parking) for file in shared if file.path != own.path]
    found = [it for it in of_projects if it.exists or it.servers]
    try:
        snapshot = snapshot_of(own, read_content(own.path))
    except BrokenFileError as error:
        return [Listing(own, True, error=error), *found]
    # Claude Code's file can hold thousands of projects, so it is read, and its faults are told, only once.
    inside = [file for file in _projects_inside(snapshot) if not only_these or file.project in projects]
    for file, parked in zip(inside, parking.of_each(inside), strict=True):
        if servers := _servers(replace(snapshot, file=file), parked):
            found.append(Listing(file, True, servers))
    return [_listing_of(snapshot, parking), *found]


def listing(file: ConfigFile, parking: Parking) -> Listing:
    try:
        return _listing_of(snapshot_of(file, read_content(file.path)), parking)
    except BrokenFileError as error:
        return Listing(file, True, error=error)


def _listing_of(snapshot: Snapshot, parking: Parking) -> Listing:
    servers = _servers(snapshot, parking.of(snapshot.file))
    return Listing(snapshot.file, snapshot.content is not None, servers, warnings=tuple(client_warnings(snapshot)))


def _servers(snapshot: Snapshot, parked: Mapping[str, Parked]) -> tuple[Installed, ...]:
    dialect = snapshot.client.dialect
    # If someone has since added that name again, the client uses theirs.
    disabled = [
        Installed(snapshot.file, replace(dialect.read(name, kept.raw), enabled=False), kept.raw, parked=True)
        for name, kept in parked.items()
        if name not in snapshot.servers
    ]
    return (*snapshot.installed(), *disabled)


def _projects_inside(own: Snapshot) -> list[ConfigFile]:
    """Claude Code's default scope: a project's servers, kept in the user's file."""
    projects = own.data.get(own.client.projects_key) if own.client.projects_key else None
    return [
        replace(own.file, project=Path(folder))
        for folder, settings in (projects.items() if isinstance(projects, dict) else ())
        if isinstance(settings, dict) and isinstance(settings.get(own.client.key), dict)
    ]
