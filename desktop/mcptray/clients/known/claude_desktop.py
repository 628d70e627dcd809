import os
import re
from collections.abc import Iterator
from pathlib import Path

from mcptray.clients.behaviour import SDK_UNIX, SDK_WINDOWS, UNMEASURED, Behaviour
from mcptray.clients.dialects import Dialect, as_text, as_texts
from mcptray.clients.sources import Plugin, Sources, as_object, filled, object_in
from mcptray.clients.traits import Client, Decoy, Mark, NameRule, Tolerance
from mcptray.clients.variables import Variables
from mcptray.common.i18n import tr_noop
from mcptray.logs.formats import STAMP, Line, LogFile, LogFormat, seconds
from mcptray.logs.records import level_named
from mcptray.protocol.introduction import APPS
from mcptray.system.host import Host


def _user_files(host: Host) -> list[Path]:
    name = "claude_desktop_config.json"
    real = host.app_dir / "Claude" / name
    if not host.is_windows:
        return [real]
    # Windows shows a packaged (MSIX) app its private copy if there is one, and otherwise the real file.
    packages = sorted((host.local_app_dir / "Packages").glob("Claude_*"))
    private = [package / "LocalCache" / "Roaming" / "Claude" / name for package in packages]
    existing = [path for path in (*private, real) if os.path.exists(path)]
    # A private copy is never created beside a real file, since it would hide that file's servers.
    creatable = [path for path in private if os.path.isdir(path.parent)]
    return list(dict.fromkeys([*existing, *creatable, real]))


def _decoys(host: Host, own: Path) -> list[Decoy]:
    candidates = _user_files(host)
    several = sum("LocalCache" in path.parts for path in candidates) > 1
    guessed = [host.home / folder / own.name for folder in (".config/Claude", ".claude")]
    return [Decoy(path, needs_choice=several) for path in (*(it for it in candidates if it != own), *guessed)]


def _extensions(host: Host, own: Path, _: Path) -> Iterator[Plugin]:
    for folder in dict.fromkeys(path.parent for path in (own, *_user_files(host))):
        for path in sorted(folder.glob("Claude Extensions/*/manifest.json")):
            yield _extension(host, path, object_in(folder / "Claude Extensions Settings" / f"{path.parent.name}.json"))


def _extension(host: Host, path: Path, settings: dict[str, object]) -> Plugin:
    from mcptray.system.commands import find_command

    manifest = object_in(path)
    name, server = str(manifest.get("name") or path.parent.name), as_object(manifest.get("server"))
    config = as_object(server.get("mcp_config"))
    platform = {"macos": "darwin", "windows": "win32", "linux": "linux"}[host.os]
    config |= as_object(as_object(config.get("platform_overrides")).get(platform))
    places: dict[str, object] = {it.upper(): host.home / it for it in ("Desktop", "Documents", "Downloads")}
    places |= {"__dirname": path.parent, "HOME": host.home, "/": os.sep, "pathSeparator": os.sep}
    defaults = {key: as_object(it).get("default") for key, it in as_object(manifest.get("user_config")).items()}
    chosen = filled(defaults | as_object(settings.get("userConfig")), places)
    values = {f"user_config.{key}": value for key, value in chosen.items()}
    # A setting with several values, standing alone, becomes several arguments.
    lists = {f"${{{key}}}": as_texts(value) for key, value in values.items() if isinstance(value, list)}
    args = [word for arg in as_texts(config.get("args")) for word in lists.get(arg, [arg])]
    raw = {"command": config.get("command"), "args": args, "env": as_object(config.get("env"))}
    raw = filled(raw, places | {key: as_text(value) for key, value in values.items()})
    # The app encrypts sensitive settings, and brings a Node.js and a uv of its own.
    lacks_runtime = raw["command"] in ("node", "uv") and not find_command(host, raw["command"])
    is_sealed = lacks_runtime or "__encrypted__" in str(raw)
    return Plugin(name, path, {name: raw}, settings.get("isEnabled") is not False, is_sealed=is_sealed)


def _log_files(host: Host) -> Iterator[LogFile]:
    folders = [host.home / "Library" / "Logs" / "Claude" if host.os == "macos" else host.app_dir / "Claude" / "logs"]
    if host.is_windows:
        folders.append(host.local_app_dir / "Claude" / "Logs")
        for cache in (host.local_app_dir / "Packages").glob("Claude_*/LocalCache"):
            folders += [cache / "Roaming" / "Claude" / "logs", cache / "Local" / "Claude" / "Logs"]
    for folder in folders:
        for path in folder.glob("mcp*.log"):
            if path.name == "mcp.log":
                yield LogFile(path, None)
            elif path.name.startswith("mcp-server-"):
                yield LogFile(path, path.stem.removeprefix("mcp-server-"))


def _log_line(line: str) -> Line | None:
    match = re.match(rf"{STAMP} \[([^\]]*)\] (?:\[([^\]]*)\] )?(.*)", line)
    if not match:
        return None
    stamp, first, second, text = match.groups()
    # The server and the level have come in both orders.
    name, level = (first, level_named(second)) if second and level_named(second) else (second, level_named(first))
    if level is None:
        return None
    is_traffic = level == "info" and text.startswith("Message from ")
    return Line(seconds(stamp), "debug" if is_traffic else level, text, name or "")


CLIENT = Client(
    id="claude-desktop",
    title="Claude Desktop",
    mark=Mark("Cl", "#c4603c", "chat"),
    rank=10,
    is_popular=True,
    user_files=_user_files,
    project_file="",
    sources=Sources(plugins=_extensions, prefixes_plugins=True),
    syntax="json",
    key="mcpServers",
    holds_other_settings=False,
    has_own_env=False,
    tolerance=Tolerance(bom=False, comments=False, trailing_commas=False, invalid_entry=True),
    overwrites_while_running=True,
    decoys_beside=("config.json", "mcp.json", "claude-desktop-config.json", "../claude/claude_desktop_config.json"),
    decoys_elsewhere=_decoys,
    dialect=Dialect(transports=("stdio",), honours_cwd=False),
    names=NameRule(),
    variables=Variables(),
    features={},
    # A snippet with no sign of any client is read as plain text.
    likeness=lambda _: 1,
    trust=None,
    commands=("claude-desktop",),
    apps=("Claude.app", "Packages/Claude_*", "AnthropicClaude"),
    # Claude Code is also `claude` and `claude.exe`, so the folder decides.
    processes=(
        r"^(?!.*/claude-code/).*/claude\.app/contents/macos/claude",
        r"/(windowsapps/claude_[^/]*|anthropicclaude)/(.*/)?claude\.exe",
        r"/claude-desktop(/claude|/electron)?",
    ),
    advice=tr_noop("{client} will use the change when it next starts."),
    behaviour=Behaviour(
        unix_variables=SDK_UNIX,
        windows_variables=SDK_WINDOWS,
        desktop_path=True,
        batch_files="plain-cmd",
        start_folder="root",
        client_name="claude-ai",
        client_version="0.1.0",
        capabilities=APPS,
        first_id=0,
        start_seconds=60,
        untyped_url="as-read",
        outcomes=UNMEASURED | {"output-draft-07": "risk"},
        refused_in_names=r"[^a-zA-Z0-9_-]",
        longest_name=64,
    ),
    logs=LogFormat(_log_files, _log_line),
)
