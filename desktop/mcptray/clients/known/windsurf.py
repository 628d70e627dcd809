import os
from pathlib import Path

from mcptray.clients.behaviour import UNMEASURED, Behaviour
from mcptray.clients.dialects import Dialect
from mcptray.clients.traits import Client, Mark, NameRule, Tolerance
from mcptray.clients.variables import PREFIXED, Variables
from mcptray.common.i18n import tr_noop
from mcptray.system.host import Host


def _user_files(host: Host) -> list[Path]:
    new = (host.app_dir if host.is_windows else host.home / ".config") / "devin" / "mcp_config.json"
    old = host.home / ".codeium" / "windsurf" / "mcp_config.json"
    return [new, old] if os.path.isdir(new.parent) else [old, new]


CLIENT = Client(
    id="windsurf",
    title="Windsurf",
    mark=Mark("Wi", "#0a8085", "editor"),
    rank=70,
    user_files=_user_files,
    project_file=".devin/mcp_config.json",
    syntax="json",
    key="mcpServers",
    holds_other_settings=False,
    has_own_env=False,
    tolerance=Tolerance(bom=None, comments=None, trailing_commas=None, invalid_entry=None),
    decoys_beside=("mcp.json",),
    dialect=Dialect(url_keys=("serverUrl", "url"), honours_cwd=False, off_flags={"disabled": True}),
    names=NameRule(),
    variables=Variables((PREFIXED, r"\$\{(?P<editor>file:[^}]+)\}"), "${env:%s}"),
    features={},
    likeness=lambda it: 6 if "serverUrl" in it.raw else 0,
    trust=None,
    commands=("windsurf", "devin-desktop"),
    apps=("Windsurf.app", "Devin*.app", "Programs/Windsurf"),
    processes=(r"/(windsurf|devin-desktop)(\.exe)?", r"/(windsurf|devin[^/]*)\.app/contents/macos/[^/]+"),
    advice=tr_noop("Refresh the MCP servers in {client}, or start it again, to use the change."),
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        reads_shell_path=True,
        start_folder="home",
        first_id=1,
        start_seconds=60,
        untyped_url="either",
        tries_both_transports=True,
        outcomes=UNMEASURED,
        most_tools=100,
    ),
    logs=None,
)
