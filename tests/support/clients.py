"""What each client's files must look like, written down apart from the product, in `tests/clients/known`."""

import importlib
from dataclasses import dataclass

from mcptray.clients.table import CLIENTS

# Those that have a file. The others take a link.
WITH_FILES = [client.id for client in CLIENTS if not client.sources.link]
HOOKS = '"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}'


@dataclass(frozen=True)
class Fixture:
    # From the home folder. {app} is the system's folder for applications' settings.
    user_file: str
    project_file: str | None
    key: str
    # How it spells LOCAL and REMOTE of `test_table.py`. None if it takes no URL.
    local: dict
    remote: dict | None
    # Text that a disabled entry leaves in the file. None if the client has no switch.
    switch: str | None
    # A file as its users have it, with other settings that look a little like servers.
    healthy: str
    healthy_servers: int = 1
    # The user's file there, if it is another.
    on_windows: str = ""


def fixture_of(client_id):
    return importlib.import_module(f"tests.clients.known.{client_id.replace('-', '_')}").FIXTURE
