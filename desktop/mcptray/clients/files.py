"""Which files a client reads, and what is in them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mcptray.clients.layers import plugin_remedy, resolved
from mcptray.clients.parking import Parked, Parking
from mcptray.clients.reading import BrokenFileError, Listing, Snapshot, client_warnings, read_content, snapshot_of
from mcptray.clients.table import CLIENTS, client_by_id
from mcptray.clients.traits import Client, json_or_jsonc
from mcptray.common.errors import McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.documents.document import parse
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
    path = json_or_jsonc(path) if client.takes_jsonc else path
    return ConfigFile(client.id, path, folder, owner=_other_owner(client, client.project_file))


def listings(
    host: Host, own: ConfigFile, projects: Sequence[Path], parking: Parking, *, only_these: bool, borrows: bool = True
) -> list[Listing]:
    """A client's own file, then every other place where it has servers.

    With `only_these`, the user's entries are judged as in that project. `borrows` adds other clients' project files.
    """
    client = client_by_id(own.client)
    first, sections = _own_listings(own, parking, projects if only_these else None)
    users = [it for file in user_layers(host, own) for it in (first if file == own else _in_use(file, parking))]
    taken = {own.path, *(it.file.path for it in users)}
    found = {own: first[0]} | {it.file: it for it in sections}
    for folder in (*projects, *([] if only_these else [None])):
        # With the home folder as the project, the project's file is the user's own.
        layers = [it for it in project_layers(client, folder) if it.path not in taken and (borrows or not it.owner)]
        inside = [it for it in sections if it.file.project == folder]
        plugins = _plugin_listings(host, own, folder)
        chain = [*inside, *(it for file in layers for it in _in_use(file, parking)), *users, *plugins]
        for it in resolved(client, chain):
            if not (it.file.started_in and it.file in found):
                found[it.file] = it
    return list(found.values())


def user_layers(host: Host, own: ConfigFile) -> list[ConfigFile]:
    """The user's files that the client may load, the strongest first."""
    sources = client_by_id(own.client).sources
    profiles = sources.profiles(host, own.path).items()
    paths = dict.fromkeys((*sources.user(host, own.path), own.path))
    return [
        *(replace(own, path=path, is_extra=True, profile=name) for name, path in profiles if path not in paths),
        *(replace(own, path=path, is_extra=path != own.path) for path in paths),
    ]


def project_layers(client: Client, project: Path | None) -> list[ConfigFile]:
    """The files that the client may load in that folder, the strongest first."""
    if not (project and client.project_file):
        return []
    usual, sources = project_file(client, project), client.sources
    start = project_folder(project)
    folders = [start, *(start.parents if sources.parents != "none" else ())]
    if sources.parents == "repository":
        root = next((index for index, folder in enumerate(folders) if os.path.exists(folder / ".git")), 0)
        folders = folders[: root + 1]
    return [
        ConfigFile(
            client.id,
            folder / name,
            folder,
            is_extra=folder / name != usual.path,
            owner=_other_owner(client, name),
            started_in=None if folder == start else start,
        )
        for folder in folders
        for name in sources.project or (client.project_file,)
    ]


def listing(file: ConfigFile, parking: Parking) -> Listing:
    if file.owner:
        return _borrowed(file, listing(file.as_owned, parking))
    try:
        return _listing_of(snapshot_of(file, read_content(file.path)), parking)
    except BrokenFileError as error:
        return Listing(file, True, error=error)


def _other_owner(client: Client, name: str) -> str:
    """Where several clients read one project file, it is the first one's."""
    owner = next((it for it in CLIENTS if it.project_file == name), client)
    return "" if owner is client else owner.id


def _borrowed(file: ConfigFile, owned: Listing) -> Listing:
    """The file's faults are told for its owner."""
    read = client_by_id(file.client).dialect.read
    servers = (
        replace(it, file=file, entry=replace(it.entry, enabled=it.entry.enabled and read("", it.raw).enabled))
        for it in owned.servers
    )
    return Listing(file, owned.exists and not owned.error, tuple(servers))


def _in_use(file: ConfigFile, parking: Parking) -> list[Listing]:
    if file.is_extra and not os.path.lexists(file.path):
        return []
    found = listing(file, parking)
    return [found, *_inner(found, parking)] if found.exists or found.servers else []


def _inner(outer: Listing, parking: Parking) -> list[Listing]:
    if outer.error or not (table := client_by_id(outer.file.client).sources.inner_table):
        return []
    inner = listing(replace(outer.file, table=table, is_extra=True), parking)
    is_one_server = any(server.entry.name == table[-1] for server in outer.servers)
    return [inner] if inner.servers and not is_one_server else []


def _own_listings(
    own: ConfigFile, parking: Parking, projects: Sequence[Path] | None
) -> tuple[list[Listing], list[Listing]]:
    """The user's servers, and each project's section of the same file."""
    try:
        snapshot = snapshot_of(own, read_content(own.path))
    except BrokenFileError as error:
        return [Listing(own, True, error=error)], []
    # Claude Code's file can hold thousands of projects, so it is read, and its faults are told, only once.
    inside = [file for file in _projects_inside(snapshot) if projects is None or file.project in projects]
    sections = [
        Listing(file, True, servers)
        for file, parked in zip(inside, parking.of_each(inside), strict=True)
        if (servers := _servers(replace(snapshot, file=file), parked))
    ]
    first = _listing_of(snapshot, parking)
    return [first, *_inner(first, parking)], sections


def _plugin_listings(host: Host, own: ConfigFile, project: Path | None) -> Iterator[Listing]:
    client = client_by_id(own.client)
    for plugin in client.sources.plugins(host, own.path, project or host.home):
        file = ConfigFile(client.id, plugin.path, plugin.project, is_extra=True, plugin=plugin.name)
        servers = []
        for name, raw in plugin.servers.items():
            entry = client.dialect.read(name, raw)
            if entry.command or entry.url:
                servers.append(Installed(file, replace(entry, enabled=entry.enabled and plugin.enabled), raw))
        if servers:
            yield Listing(file, True, tuple(servers), is_sealed=plugin.is_sealed)
        elif plugin.enabled and (fault := _fault_of(file)):
            yield Listing(file, True, error=fault)


def _fault_of(plugin: ConfigFile) -> BrokenFileError | None:
    try:
        parse(read_content(plugin.path) or b"", "json")
    except McptrayError as error:
        title = tr("{path} cannot be read: {reason}", path=plugin.path, reason=error.title)
        return BrokenFileError(title, plugin_remedy(plugin))
    return None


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
