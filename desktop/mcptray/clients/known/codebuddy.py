import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcptray.clients.behaviour import SECOND_HAND
from mcptray.clients.dialects import Dialect
from mcptray.clients.traits import (
    APPROVE,
    NEW_SESSION,
    Client,
    Mark,
    NameRule,
    Settings,
    Surroundings,
    Switch,
    Tolerance,
)
from mcptray.clients.variables import BRACED, Variables
from mcptray.system.host import Host


def _user_files(host: Host) -> list[Path]:
    """It reads only the first that exists, so creating the newest would hide the servers of an older one."""
    paths = [host.home / name for name in (".codebuddy/.mcp.json", ".codebuddy/mcp.json", ".codebuddy.json")]
    return sorted(paths, key=lambda path: not os.path.exists(path))


def _switches(_: Surroundings, own: Settings, name: str) -> Iterator[Switch]:
    if isinstance(names := own.data.get("disabledMcpServers"), list) and name in names:
        yield Switch(own, ("disabledMcpServers",), lambda names: [other for other in names if other != name])


CLIENT = Client(
    id="codebuddy",
    title="CodeBuddy",
    mark=Mark("CB", "#5a48d6", "terminal"),
    rank=180,
    user_files=_user_files,
    project_file=".mcp.json",
    projects_key="projects",
    syntax="json",
    key="mcpServers",
    holds_other_settings=True,
    has_own_env=True,
    tolerance=Tolerance(bom=None, comments=True, trailing_commas=None, invalid_entry=None),
    dialect=Dialect(types={"stdio": "stdio", "http": "http", "sse": "sse"}, checks_type=False, honours_cwd=False),
    names=NameRule(),
    variables=Variables((BRACED,), "${%s}", has_defaults=True, keeps_unset=True),
    features={},
    trust=None,
    switches=_switches,
    commands=("codebuddy",),
    apps=("CodeBuddy*.app", "Programs/CodeBuddy*"),
    processes=(r"/codebuddy( cn)?(\.exe)?", r"/codebuddy[^/]*\.app/contents/macos/[^/]+"),
    advice=NEW_SESSION,
    project_advice=APPROVE,
    behaviour=replace(SECOND_HAND, reads_shell_path=False, start_folder="current"),
    logs=None,
)
