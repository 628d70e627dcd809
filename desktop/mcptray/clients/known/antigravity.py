import os
from pathlib import Path

from mcptray.clients.behaviour import SECOND_HAND
from mcptray.clients.dialects import Dialect
from mcptray.clients.traits import Client, Mark, NameRule, Tolerance
from mcptray.clients.variables import Variables
from mcptray.common.i18n import tr_noop
from mcptray.system.host import Host


def _user_files(host: Host) -> list[Path]:
    new, old = (host.home / ".gemini" / folder / "mcp_config.json" for folder in ("config", "antigravity"))
    return [old, new] if os.path.exists(old) and not os.path.isdir(new.parent) else [new, old]


CLIENT = Client(
    id="antigravity",
    title="Antigravity",
    mark=Mark("Ag", "#3367d6", "editor"),
    rank=200,
    user_files=_user_files,
    project_file=".agents/mcp_config.json",
    syntax="json",
    key="mcpServers",
    holds_other_settings=False,
    has_own_env=False,
    tolerance=Tolerance(bom=None, comments=None, trailing_commas=None, invalid_entry=None),
    dialect=Dialect(url_keys=("serverUrl", "url"), transports=("stdio", "http"), honours_cwd=False),
    names=NameRule(),
    variables=Variables(),
    features={"hidden_tools": "disabledTools"},
    trust=None,
    commands=("antigravity", "agy"),
    apps=("Antigravity*.app", "Programs/Antigravity*"),
    processes=(r"/(antigravity|agy)(\.exe)?", r"/antigravity[^/]*\.app/contents/macos/[^/]+"),
    advice=tr_noop("Refresh the MCP servers in {client}, or start it again, to use the change."),
    behaviour=SECOND_HAND,
    logs=None,
)
