import os
import re
from collections.abc import Iterator
from pathlib import Path

from mcptray.clients.behaviour import UNMEASURED, Behaviour
from mcptray.clients.dialects import Dialect
from mcptray.clients.sources import Sources, as_object, object_in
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
from mcptray.protocol.introduction import APPS, ELICITATION, ROOTS
from mcptray.system.host import Host

_ENABLEMENT = "mcp.enablement"
_OWN_VARIABLE = r"\$\{(?:env:|input:|workspaceFolder|userHome)"


def _user_files(host: Host) -> list[Path]:
    stable, insiders = (host.app_dir / edition / "User" / "mcp.json" for edition in ("Code", "Code - Insiders"))
    only_insiders = os.path.isdir(insiders.parent) and not os.path.isdir(stable.parent)
    return [insiders, stable] if only_insiders else [stable, insiders]


def _profiles(host: Host, own: Path) -> dict[str, Path]:
    """Each profile has servers of its own, unless it is set to use the default profile's. So has Insiders."""
    found: dict[str, Path] = {}
    for default in dict.fromkeys((own, *_user_files(host))):
        edition = "" if default == own else default.parent.parent.name
        found |= {edition: default} if edition else {}
        paths = sorted(default.parent.glob("profiles/*/mcp.json"))
        listed = object_in(default.parent / "globalStorage" / "storage.json").get("userDataProfiles") if paths else None
        records = {str(it.get("location")): it for it in map(as_object, listed if isinstance(listed, list) else ())}
        for path in paths:
            record = records.get(path.parent.name, {})
            if not as_object(record.get("useDefaultFlags")).get("mcp"):
                found[f"{edition} {record.get('name', path.parent.name)}".strip()] = path
    return found


def _decoys(host: Host, own: Path) -> list[Decoy]:
    return [Decoy(it, is_certain=False) for it in (own.with_name("settings.json"), host.home / ".vscode" / "mcp.json")]


def _layers(_: Host, own: Path, folder: Path) -> list[Path]:
    return [own.with_name("settings.json"), *editor_state_files(own.parent, folder)]


def _switches(around: Surroundings, own: Settings, name: str) -> Iterator[Switch]:
    """Its state has pairs of a server's id and whether that is on. A workspace's pair wins."""
    yield from (Switch(it, ("chat.mcp.access",)) for it in around.layers if it.data.get("chat.mcp.access") == "none")
    server = f"mcp.config.{'ws0' if own.file.project else 'usrlocal'}.{name}"
    for layer, pairs in reversed(around.lists(_ENABLEMENT)):
        if [server, False] in pairs:
            yield Switch(layer, (_ENABLEMENT,))
        elif [server, True] in pairs:
            return


def _log_files(host: Host) -> Iterator[LogFile]:
    for product in ("Code", "Code - Insiders"):
        for session in editor_sessions(host.app_dir / product / "logs"):
            for path in session.glob("window*/mcpServer.mcp.config.*.*.log"):
                yield LogFile(path, path.stem.split(".", 4)[4])


def _log_line(line: str) -> Line | None:
    parsed = editor_line(line)
    if parsed and parsed.text.startswith("[server stderr] "):
        return Line(parsed.time, None, parsed.text.removeprefix("[server stderr] "))
    return parsed


CLIENT = Client(
    id="vscode",
    title="VS Code",
    mark=Mark("VS", "#0a74c2", "editor"),
    rank=50,
    user_files=_user_files,
    has_editions=True,
    project_file=".vscode/mcp.json",
    sources=Sources(profiles=_profiles),
    syntax="json",
    key="servers",
    holds_other_settings=False,
    has_own_env=True,
    tolerance=Tolerance(bom=None, comments=True, trailing_commas=True, invalid_entry=None),
    decoys_elsewhere=_decoys,
    project_decoys=(".vscode/.mcp.json",),
    dialect=Dialect(
        types={"stdio": "stdio", "http": "http", "sse": "sse"},
        checks_type=False,
        honours_cwd=True,
        null_unsets=True,
        takes_numbers=True,
    ),
    names=NameRule(),
    variables=Variables(
        (PREFIXED, EDITOR, r"\$\{(?P<editor>cwd|(?:input|config):[^}]+)\}"),
        "${env:%s}",
        only_in_projects=("workspaceFolder", "workspaceFolderBasename"),
    ),
    features={"env_file": "envFile"},
    likeness=lambda it: 4 if re.search(_OWN_VARIABLE, it.text) or "envFile" in it.raw else 0,
    settings_layers=_layers,
    state_keys=(_ENABLEMENT,),
    trust=None,
    switches=_switches,
    commands=("code", "code-insiders"),
    apps=("Visual Studio Code*.app", "Programs/Microsoft VS Code*"),
    processes=(r"/code( - insiders|-insiders)?(\.exe)?", r"/visual studio code[^/]*\.app/contents/macos/[^/]+"),
    advice=tr_noop("{client} starts a server when a chat needs it, and asks you to trust a new one."),
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        reads_shell_path=True,
        appends_path=True,
        needs_env_file=True,
        expands_tilde="always",
        start_folder="home",
        client_name="Visual Studio Code",
        client_version="1.140.0",
        capabilities={
            **ROOTS,
            "sampling": {},
            **ELICITATION,
            "tasks": {
                "list": {},
                "cancel": {},
                "requests": {"sampling": {"createMessage": {}}, "elicitation": {"create": {}}},
            },
            **APPS,
        },
        first_id=1,
        start_seconds=60,
        untyped_url="either",
        tries_both_transports=True,
        outcomes=dict.fromkeys((*UNMEASURED, "array-without-items"), "risk"),
        longest_name=64,
        name_format="mcp_{server:.13}_{tool}",
        most_tools=128,
    ),
    logs=LogFormat(_log_files, _log_line),
)
