"""The clients that we know: one for each module in `known/`."""

import importlib
import pkgutil

from mcptray.clients import known
from mcptray.clients.traits import Client
from mcptray.common.errors import UsageError
from mcptray.common.i18n import tr
from mcptray.documents.syntax import KeyPath
from mcptray.model import ConfigFile, Installed

_MODULES = (importlib.import_module(f"{known.__name__}.{found.name}") for found in pkgutil.iter_modules(known.__path__))
CLIENTS: tuple[Client, ...] = tuple(sorted((module.CLIENT for module in _MODULES), key=lambda it: (it.rank, it.id)))
CLIENT_IDS = tuple(client.id for client in CLIENTS)


def client_by_id(client_id: str) -> Client:
    if client_id not in CLIENT_IDS:
        raise UsageError(
            tr("There is no client called {name}.", name=client_id),
            tr("The clients are: {names}.", names=", ".join(CLIENT_IDS)),
        )
    return CLIENTS[CLIENT_IDS.index(client_id)]


def launching_client(installed: Installed) -> Client:
    """The entry's client, with the traits of the program that it is judged for."""
    client = client_by_id(installed.file.client)
    return client.variants[installed.program](client) if installed.program else client


def servers_path(file: ConfigFile) -> KeyPath:
    """The keys that lead to a file's table of servers."""
    client = client_by_id(file.client)
    if file.table:
        return file.table
    if file.project and not (file.plugin or is_shared(file)):
        # A project's section of the user's file is named with forward slashes on Windows too.
        return (client.projects_key, file.project.as_posix(), client.key)
    return (client.key,)


def is_shared(file: ConfigFile) -> bool:
    """Whether the file is a project's own, which a team may share."""
    client = client_by_id(file.client)
    if file.project is None or file.plugin:
        return False
    return not client.projects_key or file.path == file.project / client.project_file
