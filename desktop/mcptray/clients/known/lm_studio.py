import os
from pathlib import Path

from mcptray.clients.behaviour import SECOND_HAND
from mcptray.clients.dialects import Dialect
from mcptray.clients.traits import RELOADS, Client, Mark, NameRule, Tolerance
from mcptray.clients.variables import Variables
from mcptray.system.host import Host


def _user_files(host: Host) -> list[Path]:
    new, old = host.home / ".lmstudio" / "mcp.json", host.home / ".cache" / "lm-studio" / "mcp.json"
    return [old, new] if os.path.isdir(old.parent) and not os.path.isdir(new.parent) else [new, old]


CLIENT = Client(
    id="lm-studio",
    title="LM Studio",
    mark=Mark("LM", "#5d4fcf", "chat"),
    rank=210,
    user_files=_user_files,
    project_file="",
    syntax="json",
    key="mcpServers",
    holds_other_settings=False,
    has_own_env=False,
    tolerance=Tolerance(bom=None, comments=None, trailing_commas=None, invalid_entry=None),
    dialect=Dialect(honours_cwd=False),
    names=NameRule(),
    variables=Variables(),
    features={},
    trust=None,
    commands=("lms",),
    apps=("LM Studio.app", "Programs/LM Studio"),
    processes=(r"/lm[ -]studio(\.exe)?",),
    advice=RELOADS,
    behaviour=SECOND_HAND,
    logs=None,
)
