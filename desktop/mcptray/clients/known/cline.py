import os
from dataclasses import replace
from pathlib import Path

from mcptray.clients.behaviour import SDK_UNIX, SDK_WINDOWS, UNMEASURED, Behaviour
from mcptray.clients.dialects import Dialect, Raw
from mcptray.clients.traits import RELOADS, Client, Mark, NameRule, Snippet, Tolerance
from mcptray.clients.variables import PREFIXED, Variables
from mcptray.system.commands import find_command
from mcptray.system.host import Host


class _Dialect(Dialect):
    """The connection's fields may be inside `"transport": {...}`."""

    def _flatten(self, raw: Raw) -> Raw:
        if not isinstance(nested := raw.get("transport"), dict):
            return raw
        return {key: value for key, value in raw.items() if key != "transport"} | nested

    def _nest(self, fields: Raw, old_raw: Raw) -> Raw:
        if not isinstance(old_nested := old_raw.get("transport"), dict):
            return fields
        inside = ("type", "command", "args", "env", "cwd", "url", "headers", *old_nested)
        nested = {key: fields.pop(key) for key in list(fields) if key in inside}
        return {"transport": {"type": "stdio", **nested}, **fields}


def _user_files(host: Host) -> list[Path]:
    name = Path("settings", "cline_mcp_settings.json")
    usual_folder = host.home / ".cline"
    data = host.folder_from("CLINE_DATA_DIR", host.folder_from("CLINE_DIR", usual_folder) / "data")
    new = host.folder_from("CLINE_MCP_SETTINGS_PATH", data / name)
    old = host.app_dir / "Code" / "User" / "globalStorage" / "saoudrizwan.claude-dev" / name
    # A Cline that has never made its own folder is an old one, and a newer one will migrate this file.
    is_old = new == usual_folder / "data" / name and os.path.exists(old) and not os.path.isdir(usual_folder)
    return [old, new] if is_old else [new, old]


def _programs(host: Host) -> list[str]:
    """The editors' extension and the CLI share one file."""
    if not find_command(host, "cline"):
        return [""]
    return ["", "cli"] if any(host.home.glob(".*/extensions/saoudrizwan.claude-dev-*")) else ["cli"]


def _as_cli(extension: Client) -> Client:
    behaviour = replace(
        extension.behaviour,
        unix_variables=None,
        windows_variables=None,
        reads_shell_path=False,
        start_folder="current",
        client_name="@cline/core",
        first_id=1,
        protocol="2024-11-05",
        may_discover=False,
        start_seconds=10,
        outcomes={**dict.fromkeys(UNMEASURED, "risk"), "banner": "all"},
    )
    return replace(extension, title="Cline CLI", variables=Variables(), behaviour=behaviour)


def _likeness(snippet: Snippet) -> int:
    if isinstance(snippet.raw.get("transport"), dict):
        return 7
    return 2 if snippet.raw.keys() & {"autoApprove", "alwaysAllow", "disabled"} else 0


CLIENT = Client(
    id="cline",
    title="Cline",
    mark=Mark("Cn", "#55657e", "editor"),
    rank=90,
    user_files=_user_files,
    project_file="",
    syntax="json",
    key="mcpServers",
    holds_other_settings=False,
    has_own_env=False,
    tolerance=Tolerance(bom=False, comments=False, trailing_commas=False, invalid_entry=False),
    dialect=_Dialect(
        types={"http": "streamableHttp", "sse": "sse"},
        other_types=("stdio",),
        honours_cwd=True,
        off_flags={"disabled": True},
        number_fields=("timeout",),
        checks_urls=True,
    ),
    names=NameRule(),
    # Only the extension fills these in, so we read them and write none.
    variables=Variables((PREFIXED,), keeps_unset=True),
    features={"timeout_seconds": "timeout"},
    likeness=_likeness,
    trust=None,
    commands=("cline",),
    processes=(r"/cline(\.exe)?",),
    advice=RELOADS,
    behaviour=Behaviour(
        unix_variables=SDK_UNIX,
        windows_variables=SDK_WINDOWS,
        reads_shell_path=True,
        start_folder="root",
        client_name="Cline",
        first_id=0,
        start_seconds=60,
        timeout_field="timeout",
        untyped_url="sse",
        outcomes=UNMEASURED | {"boolean-property": "all", "output-dangling-ref": "all", "paged": "risk"},
    ),
    variants={"cli": _as_cli},
    programs=_programs,
    logs=None,
)
