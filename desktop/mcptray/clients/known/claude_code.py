import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mcptray.clients.behaviour import Behaviour
from mcptray.clients.dialects import Dialect
from mcptray.clients.sources import Plugin, Sources, as_object, filled, object_in, plugin_tables
from mcptray.clients.traits import (
    NEW_SESSION,
    TRUST_FOLDER,
    Client,
    Decoy,
    Mark,
    NameRule,
    OwnVariables,
    Settings,
    Surroundings,
    Switch,
    Tolerance,
    Trust,
)  # fmt: skip
from mcptray.clients.variables import BRACED, Variables
from mcptray.common.text import plain_text
from mcptray.documents.syntax import value_at
from mcptray.logs.formats import SESSIONS, Line, LogFile, LogFormat, seconds
from mcptray.protocol.introduction import ELICITATION, ROOTS
from mcptray.system.host import Host

_RESERVED = ("workspace", "claude-in-chrome", "computer-use", "Claude Preview", "Claude Browser")


def _decoys(host: Host, _: Path) -> list[Decoy]:
    folder = host.folder_from("CLAUDE_CONFIG_DIR", host.home / ".claude")
    names = ("settings.json", "settings.local.json", ".mcp.json", "mcp.json", "mcp_servers.json", "config.json")
    in_home = [Decoy(host.home / ".claude.json", is_certain=False), Decoy(host.home / "claude.json")]
    return [Decoy(folder / name) for name in names] + in_home


def _plugins(host: Host, _: Path, workspace: Path) -> Iterator[Plugin]:
    folder = host.folder_from("CLAUDE_CONFIG_DIR", host.home / ".claude")
    for key, records in object_in(folder / "plugins" / "installed_plugins.json", "plugins").items():
        for record in map(as_object, records if isinstance(records, list) else [records]):
            project = Path(str(record["projectPath"])) if record.get("projectPath") else None
            if not isinstance(root := record.get("installPath"), str) or project not in (None, workspace):
                continue
            settings = (workspace / ".claude/settings.local.json", workspace / ".claude/settings.json")
            switches = (object_in(path, "enabledPlugins") for path in (*settings, folder / "settings.json"))
            is_on = next((bool(switch[key]) for switch in switches if key in switch), False)
            data = folder / "plugins" / "data" / re.sub(r"[^\w-]", "-", key)
            own = {"CLAUDE_PLUGIN_ROOT": root, "CLAUDE_PLUGIN_DATA": str(data)}
            for path, table in plugin_tables(Path(root), Path(root, ".claude-plugin", "plugin.json")):
                servers = {
                    name: raw | {"env": own | as_object(raw.get("env"))} if "command" in as_object(raw) else raw
                    for name, raw in filled(table, own).items()
                }
                yield Plugin(key.partition("@")[0], path, servers, is_on, project, "${user_config." in str(table))


def _trust(around: Surroundings, project: Path) -> Trust | None:
    if not (user := around.user):
        return None
    folders = around.recorded(projects := user.data.get("projects"), (project, *project.parents))
    return Trust(any(value_at(projects, (folder, "hasTrustDialogAccepted")) is True for folder in folders), user)


def _layers(host: Host, _: Path, folder: Path) -> list[Path]:
    managed = {
        "linux": Path("/etc/claude-code"),
        "macos": Path("/Library/Application Support/ClaudeCode"),
        "windows": Path(host.getenv("PROGRAMFILES", r"C:\Program Files"), "ClaudeCode"),
    }
    own = host.folder_from("CLAUDE_CONFIG_DIR", host.home / ".claude") / "settings.json"
    in_project = (folder / ".claude" / name for name in ("settings.json", "settings.local.json"))
    return [own, *in_project, managed[host.os] / "managed-settings.json"]


def _switches(around: Surroundings, own: Settings, name: str) -> Iterator[Switch]:
    yield from _policies(around, own, name)
    if not (user := around.user):
        return
    folders = around.recorded(user.data.get("projects"), (around.folder, around.repository))
    recorded: list[tuple[Settings, tuple[str, ...]]] = [(user, ("projects", folder)) for folder in folders]
    needs_approval = own.file.path.name == ".mcp.json" and not own.file.plugin
    places = [*recorded, *((layer, ()) for layer in around.layers)] if needs_approval else []

    def naming(key: str, among: list[tuple[Settings, tuple[str, ...]]]) -> Iterator[Switch]:
        for settings, path in among:
            if isinstance(names := value_at(settings.data, (*path, key)), list) and name in names:
                yield Switch(settings, (*path, key), lambda names: [other for other in names if other != name])

    yield from naming("disabledMcpServers", recorded)
    yield from naming("disabledMcpjsonServers", places)
    approves_all = any(value_at(it.data, (*path, "enableAllProjectMcpServers")) is True for it, path in places)
    if needs_approval and not approves_all and not any(naming("enabledMcpjsonServers", places)):
        yield Switch(around.layers[-2] if around.layers[1:] else user, ("enabledMcpjsonServers",), state="pending")


def _policies(around: Surroundings, own: Settings, name: str) -> Iterator[Switch]:
    """A rule names a server, its whole command, or a pattern for its URL."""
    section = value_at(own.data, ("projects", own.file.project.as_posix())) if own.file.project else None
    entry = CLIENT.dialect.read(name, value_at(section or own.data, ("mcpServers", name)))
    exact = "serverUrl" if entry.is_remote else "serverCommand"

    def fits(rule: dict[str, Any]) -> bool:
        if isinstance(pattern := rule.get("serverUrl"), str):
            return entry.is_remote and fnmatchcase(entry.url, pattern.replace("[", "[[]"))
        return rule.get("serverName") == name or rule.get("serverCommand") == list(entry.argv)

    for layer, denied in around.lists("deniedMcpServers"):
        if any(fits(as_object(rule)) for rule in denied):
            yield Switch(layer, ("deniedMcpServers",))
    if lists := around.lists("allowedMcpServers"):
        rules = [as_object(rule) for _, allowed in lists for rule in allowed]
        # Once any rule names a command or a URL, a name alone admits no server of that kind.
        if not any(map(fits, [rule for rule in rules if exact in rule] or rules)):
            yield Switch(lists[-1][0], ("allowedMcpServers",))


def _log_files(host: Host) -> Iterator[LogFile]:
    caches = {
        "linux": host.folder_from("XDG_CACHE_HOME", host.home / ".cache"),
        "macos": host.home / "Library" / "Caches",
        "windows": host.local_app_dir,
    }
    root = caches[host.os] / "claude-cli-nodejs"
    for folder in (*root.glob("*/mcp-logs-*"), *root.glob("Cache/*/mcp-logs-*")):
        for path in sorted(folder.glob("*.jsonl"))[-SESSIONS:]:
            yield LogFile(path, folder.name.removeprefix("mcp-logs-"))


def _log_line(line: str) -> Line | None:
    try:
        fields = json.loads(line)
        when, text = seconds(fields["timestamp"]), str(fields.get("error") or fields.get("debug", ""))
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    text = plain_text(text.encode(errors="replace"))  # JSON had its control codes escaped.
    if text.startswith("Server stderr: "):
        return Line(when, None, text.removeprefix("Server stderr: "))
    return Line(when, "error" if "error" in fields else "debug", text)


CLIENT = Client(
    id="claude-code",
    title="Claude Code",
    mark=Mark("CC", "#a8532f", "terminal"),
    rank=40,
    user_files=lambda host: [host.folder_from("CLAUDE_CONFIG_DIR", host.home) / ".claude.json"],
    project_file=".mcp.json",
    projects_key="projects",
    sources=Sources(parents="all", plugins=_plugins, prefixes_plugins=True),
    syntax="json",
    key="mcpServers",
    holds_other_settings=True,
    has_own_env=True,
    tolerance=Tolerance(bom=True, comments=False, trailing_commas=False, invalid_entry=True),
    damaged_copies=("{name}.corrupted*", ".claude/backups/{name}.corrupted*"),
    decoys_elsewhere=_decoys,
    project_decoys=(".claude/settings.json", ".claude/settings.local.json", ".claude/.mcp.json", ".claude/mcp.json"),
    dialect=Dialect(
        types={"stdio": "stdio", "http": "http", "sse": "sse"},
        other_types=("streamable-http", "ws", "sdk"),
        honours_cwd=False,
    ),
    names=NameRule(r"[A-Za-z0-9_-]+", "A-Z a-z 0-9 _ -", _RESERVED, loads_any=True),
    variables=Variables((BRACED,), "${%s}", has_defaults=True, keeps_empty=True, keeps_unset=True),
    own_variables=OwnVariables(in_settings=True, replace_inherited=True, project_folder="CLAUDE_PROJECT_DIR"),
    features={"headers_helper": "headersHelper"},
    likeness=lambda it: 3 if re.search(r"\$\{\w+(?::-[^}]*)?\}", it.text) else 0,
    settings_layers=_layers,
    trust=_trust,
    switches=_switches,
    commands=("claude",),
    processes=(r"/claude(\.exe)?", r"/claude/versions/[^/]+"),
    advice=NEW_SESSION,
    project_advice=TRUST_FOLDER,
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        added_variables={"CLAUDECODE": "1"},
        batch_files="unsure",
        start_folder="current",
        client_name="claude-code",
        client_version="2.1.358",
        capabilities=ROOTS | ELICITATION,
        first_id=1,
        discover_seconds=3,
        start_seconds=30,
        timeout_variable="MCP_TIMEOUT",
        untyped_url="refused",
        skips_banner=True,
        outcomes={
            "not-utf-8": "risk",
            "notification-reply": "risk",
            "no-capability": "all",
            "unknown-version": "all",
            "input-missing": "some",
            "input-not-object": "some",
            "malformed": "risk",
            "root-union": "some",
            "boolean-required": "risk",
            "unknown-type": "risk",
            "property-name": "risk",
        },
        longest_name=128,
        name_format="mcp__{server}__{tool}",
        name_outcome="some",
        collapses_names=True,
    ),
    logs=LogFormat(_log_files, _log_line),
)
