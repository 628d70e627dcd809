import json
import re
from collections.abc import Iterator
from pathlib import Path

from mcptray.clients.behaviour import Behaviour
from mcptray.clients.dialects import Dialect
from mcptray.clients.sources import Plugin, Sources, as_object, filled, object_in, plugin_tables
from mcptray.clients.traits import (
    NEW_SESSION,
    TRUST_FOLDER,
    Client,
    Decoy,
    NameRule,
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


def _switches(around: Surroundings, own: Settings, name: str) -> Iterator[Switch]:
    if not (user := around.user):
        return
    keys = ("disabledMcpServers", *(["disabledMcpjsonServers"] if own.file.path != user.file.path else []))
    for folder in around.recorded(user.data.get("projects"), (around.folder, around.repository)):
        for path in (("projects", folder, key) for key in keys):
            if isinstance(names := value_at(user.data, path), list) and name in names:
                yield Switch(user, path, lambda names: [other for other in names if other != name])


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
    variables=Variables((BRACED,), "${%s}", has_defaults=True, keeps_unset=True),
    features={"headers_helper": "headersHelper"},
    likeness=lambda it: 3 if re.search(r"\$\{\w+(?::-[^}]*)?\}", it.text) else 0,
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
