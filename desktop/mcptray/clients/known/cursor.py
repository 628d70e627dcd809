import re
from collections.abc import Iterator

from mcptray.clients.behaviour import UNMEASURED, Behaviour
from mcptray.clients.dialects import Dialect
from mcptray.clients.traits import (
    Client,
    Decoy,
    Mark,
    NameRule,
    Settings,
    Surroundings,
    Switch,
    Tolerance,
    editor_state_files,
)
from mcptray.clients.variables import EDITOR, PREFIXED, Variables
from mcptray.common.i18n import tr_noop
from mcptray.logs.formats import Line, LogFile, LogFormat, editor_line, editor_sessions
from mcptray.system.host import Host

_OFF_LISTS = ("cursor/disabledGlobalMcpServers", "cursor/disabledMcpServers")
_APPROVED = "cursor/approvedProjectMcpServers"
_FAILURE = re.compile(
    r"Client (?:error|closed)|Connection failed|No server info|MCP error|Error (?:connecting|listing)|spawn .* E[A-Z]+"
)


def _switches(around: Surroundings, own: Settings, name: str) -> Iterator[Switch]:
    """Its state has lists of ids, each perhaps with a digest after a colon. We know them from others' tools."""
    project = own.file.project
    server = f"project-0-{project.name}-{name}" if project else f"user-{name}"

    def is_in(ids: list[object]) -> bool:
        return any(f"{it}:".startswith(f"{server}:") for it in ids)

    yield from (Switch(layer, (key,)) for key in _OFF_LISTS for layer, ids in around.lists(key) if is_in(ids))
    if project and (lists := around.lists(_APPROVED)) and not any(is_in(ids) for _, ids in lists):
        yield Switch(lists[0][0], (_APPROVED,), state="unknown")


def _log_files(host: Host) -> Iterator[LogFile]:
    patterns = ("mcp-server-*.log", "window*/mcp-server-*.log", "window*/exthost/anysphere.cursor-*/*MCP*.log")
    for session in editor_sessions(host.app_dir / "Cursor" / "logs"):
        for path in (path for pattern in patterns for path in session.glob(pattern)):
            if match := re.fullmatch(r"(?:mcp-server-|MCP )(user|project-\d+)-(.+)", path.stem):
                yield LogFile(path, match[2], in_project=match[1] != "user")
            else:
                yield LogFile(path, None)


def _log_line(line: str) -> Line | None:
    if not (parsed := editor_line(line)):
        return None
    if named := re.match(r"user-([^:]+): (.*)", parsed.text):
        parsed = parsed._replace(label=named[1], text=named[2])
    # Cursor calls all of a server's stderr an error, however harmless.
    is_stderr = parsed.level == "error" and not _FAILURE.match(parsed.text)
    return parsed._replace(level=None) if is_stderr else parsed


CLIENT = Client(
    id="cursor",
    title="Cursor",
    mark=Mark("Cu", "#4b505c", "editor"),
    rank=20,
    is_popular=True,
    user_files=lambda host: [host.home / ".cursor" / "mcp.json"],
    project_file=".cursor/mcp.json",
    syntax="json",
    key="mcpServers",
    holds_other_settings=False,
    has_own_env=False,
    tolerance=Tolerance(bom=None, comments=None, trailing_commas=None, invalid_entry=None),
    decoys_beside=("mcp_config.json", ".mcp.json", "config.json", "settings.json"),
    decoys_elsewhere=lambda host, _: [Decoy(host.app_dir / "Cursor/User" / it) for it in ("mcp.json", "settings.json")],
    project_decoys=(".cursor/.mcp.json", ".cursor/mcp_config.json"),
    dialect=Dialect(honours_cwd=True),
    names=NameRule(),
    variables=Variables((PREFIXED, EDITOR), "${env:%s}"),
    features={"env_file": "envFile"},
    settings_layers=lambda host, _, folder: editor_state_files(host.app_dir / "Cursor" / "User", folder),
    state_keys=(*_OFF_LISTS, _APPROVED),
    trust=None,
    switches=_switches,
    commands=("cursor",),
    apps=("Cursor.app", "Programs/cursor"),
    processes=(r"/cursor(\.exe)?",),
    advice=tr_noop("{client} picks up the change by itself. If it does not, run Reload Window in it."),
    project_advice=tr_noop("{client} starts a project's new server switched off: turn it on in its MCP settings."),
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        added_variables={"npm_config_yes": "true", "NPM_CONFIG_YES": "true"},
        reads_shell_path=True,
        expands_tilde="in-project",
        splits_command=True,
        start_folder="home",
        client_name="cursor-vscode",
        client_version="1.0.0",
        capabilities={"roots": {"listChanged": False}},
        first_id=0,
        start_seconds=60,
        untyped_url="either",
        tries_both_transports=True,
        outcomes=UNMEASURED,
        refused_in_names=r"[^a-zA-Z0-9_-]",
        longest_name=59,
        name_format="{server}{tool}",
        most_tools=40,
    ),
    logs=LogFormat(_log_files, _log_line),
)
