"""The variables that a client adds to its own environment as it starts."""

import re
from collections.abc import Mapping

from mcptray.clients.launch.environment import normalised, read_env_file
from mcptray.clients.sources import object_in
from mcptray.clients.surroundings import own_file, running_folder, surroundings_of
from mcptray.clients.table import client_by_id
from mcptray.model import ConfigFile
from mcptray.system.host import Host

# Variables that make a runtime or a launcher run other code, such as NODE_OPTIONS and npm_config_registry.
_LOADERS = re.compile(r"(?i)LD_|DYLD_|NODE_|NPM_|BUN_|PYTHON|PIP_|UV_|RUBY|PERL|_?JAVA_|BASH_|GIT_|DOCKER_|ENV$")


def with_own_variables(host: Host, file: ConfigFile, started_with: Mapping[str, str]) -> dict[str, str]:
    """The client's environment once it has read its .env files and its settings."""
    client, user, folder = client_by_id(file.client), own_file(host, file).path, running_folder(file) or host.home
    own, loaded = client.own_variables, dict[str, str]()
    layers = client.settings_layers(host, user, folder) if own.in_settings else ()
    sources = [(path, object_in(path, "env")) for path in layers]
    sources += [(path, read_env_file(path) or {}) for path in reversed(own.env_files(host, user, folder))]
    projects = {it for it in (folder, *folder.parents[:-1]) if it != host.home}
    for path, values in sources:
        # A folder that the user merely looks at must not choose what their own servers run.
        if values and path.parent != user.parent and not projects.isdisjoint(path.parents[:2]):
            if not client.trust:
                values = {name: value for name, value in values.items() if not _LOADERS.match(name)}
            elif not ((trust := client.trust(surroundings_of(host, file), folder)) and trust.is_trusted):
                continue
        loaded |= normalised(host, {name: str(value) for name, value in values.items()})
    env = {**started_with, **loaded} if own.replace_inherited else {**loaded, **started_with}
    return env | ({own.project_folder: str(folder)} if own.project_folder and file.plugin else {})
