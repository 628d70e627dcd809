import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mcptray.clients.behaviour import SDK_UNIX, Behaviour
from mcptray.clients.dialects import Dialect
from mcptray.clients.sources import Plugin, Sources, as_object, object_in, plugin_tables
from mcptray.clients.traits import (
    TRUST_FOLDER,
    Client,
    Decoy,
    Mark,
    NameRule,
    OwnVariables,
    Surroundings,
    Switch,
    Tolerance,
    Trust,
)
from mcptray.clients.variables import Variables
from mcptray.common.i18n import tr_noop
from mcptray.documents.syntax import value_at
from mcptray.logs.formats import Line, LogDatabase
from mcptray.logs.records import level_named
from mcptray.protocol.introduction import ELICITATION
from mcptray.system.host import Host

_CERTIFICATES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "PIP_CERT"),
    *("CARGO_HTTP_CAINFO", "BUNDLE_SSL_CA_CERT", "npm_config_cafile", "NPM_CONFIG_CAFILE", "CODEX_CA_CERTIFICATE"),
)
_WINDOWS_VARIABLES = (
    *("PATH", "PATHEXT", "SHELL", "COMSPEC", "SYSTEMROOT", "WINDIR", "SYSTEMDRIVE", "USERNAME", "USERDOMAIN"),
    *("USERPROFILE", "HOMEDRIVE", "HOMEPATH", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432", "PROGRAMDATA"),
    *("LOCALAPPDATA", "APPDATA", "TEMP", "TMP", "TMPDIR", "POWERSHELL", "PWSH", *_CERTIFICATES),
)
# The chain of tracing spans in front of a log message: `a{x="1"}:b:c{}: `.
_SPANS = r"(?:[\w.]++(?:\{[^{}]*+\})?:){2,}+ |[\w.]++\{[^{}]*+\}: "


def _folder(host: Host) -> Path:
    return host.folder_from("CODEX_HOME", host.home / ".codex")


def _decoys(host: Host, _: Path) -> list[Decoy]:
    return [Decoy(it / "config.toml", is_certain=False) for it in (host.home / ".codex", host.xdg_config_dir / "codex")]


def _profiles(_: Host, own: Path) -> dict[str, Path]:
    return {path.name.removesuffix(".config.toml"): path for path in sorted(own.parent.glob("*.config.toml"))}


def _plugins(_: Host, own: Path, __: Path) -> Iterator[Plugin]:
    cached = sorted(own.parent.glob("plugins/cache/*/*/"))
    settings = object_in(own, "plugins", syntax="toml") if cached else {}
    for folder in cached:
        versions = sorted(
            folder.glob("*/"), key=lambda it: (it.name == "local", [*map(int, re.findall(r"\d+", it.name))])
        )
        if not versions or (setting := settings.get(f"{folder.name}@{folder.parent.name}")) is None:
            continue
        root, is_on = versions[-1], value_at(setting, ("enabled",)) is not False
        manifests = sorted(root.glob(".c*-plugin/plugin.json"), key=lambda it: it.parent.name != ".codex-plugin")
        for path, table in plugin_tables(root, manifests[0] if manifests else root / "plugin.json"):
            servers = {name: dict(as_object(raw)) for name, raw in table.items()}
            for name, raw in servers.items():
                raw.pop("type", None)
                raw |= {"cwd": str(root / raw["cwd"])} if isinstance(raw.get("cwd"), str) else {}
                raw |= as_object(value_at(setting, ("mcp_servers", name)))
            yield Plugin(folder.name, path, servers, is_on)


def _trust(around: Surroundings, project: Path) -> Trust | None:
    if not (user := around.user):
        return None
    nearest = around.recorded(user.data.get("projects"), (project, around.repository))[:1]
    is_trusted = any(value_at(user.data, ("projects", folder, "trust_level")) == "trusted" for folder in nearest)
    return Trust(is_trusted, user, Switch(user, ("projects", str(project), "trust_level"), lambda _: "trusted"))


def _log_row(row: Mapping[str, Any]) -> Line | None:
    if not isinstance(row.get("ts"), int | float):
        return None
    body, when = str(row["feedback_log_body"]), row["ts"] + (row.get("ts_nanos") or 0) / 1e9
    run = str(row.get("process_uuid") or "")
    if stderr := re.search(r"(?s)MCP server stderr \((.*?)\): ?(.*)", body):
        return Line(when, None, stderr[2], stderr[1], run)
    if not (named := re.search(r'\bserver_name=(?:"([^"]*)"|([^\s}]+))', body)):
        return None
    message = body[spans.end() :] if (spans := re.match(_SPANS, body)) else body
    text = message if "server_name=" in message else f"{message} {named[0]}"
    return Line(when, level_named(str(row.get("level"))) or "info", text, named[1] or named[2], run)


CLIENT = Client(
    id="codex",
    title="Codex",
    mark=Mark("Cx", "#0d8468", "terminal"),
    rank=30,
    is_popular=True,
    user_files=lambda host: [_folder(host) / "config.toml"],
    project_file=".codex/config.toml",
    sources=Sources(parents="repository", profiles=_profiles, plugins=_plugins),
    syntax="toml",
    key="mcp_servers",
    holds_other_settings=True,
    has_own_env=False,
    tolerance=Tolerance(bom=True, comments=True, trailing_commas=True, invalid_entry=False),
    decoys_beside=("config.json", "mcp.json", "mcp.toml"),
    decoys_elsewhere=_decoys,
    project_decoys=(".codex/config.json", ".codex/mcp.json"),
    dialect=Dialect(
        headers_key="http_headers",
        transports=("stdio", "http"),
        honours_cwd=True,
        off_flags={"enabled": False},
        number_fields=("startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec"),
        switch_fields=("required",),
        stdio_fields=("args", "env", "env_vars", "cwd"),
        remote_fields=("url", "http_headers", "env_http_headers", "bearer_token_env_var"),
        refused_token_field="bearer_token",
        merges_fields=True,
    ),
    names=NameRule(r"[A-Za-z0-9_:@/.-]+", "A-Z a-z 0-9 _ - . : @ /"),
    variables=Variables(),
    own_variables=OwnVariables(lambda _, own, __: [own.with_name(".env")], replace_inherited=True),
    features={
        "timeout_seconds": "tool_timeout_sec",
        "only_tools": "enabled_tools",
        "hidden_tools": "disabled_tools",
        "passed_variables": "env_vars",
        "header_variables": "env_http_headers",
        "token_variable": "bearer_token_env_var",
        "headers_helper": "http_headers_helper",
    },
    likeness=lambda it: 9 if it.syntax == "toml" else 0,
    trust=_trust,
    commands=("codex",),
    apps=("Codex.app", "ChatGPT.app/Contents/Resources/codex", "Packages/OpenAI.Codex_*"),
    processes=(r"/(codex|chatgpt)(\.exe)?",),
    advice=tr_noop("Start a new {client} thread to use the change."),
    project_advice=TRUST_FOLDER,
    behaviour=Behaviour(
        unix_variables=(*SDK_UNIX, "LANG", "LC_ALL", "TMPDIR", "TZ", "__CF_USER_TEXT_ENCODING", *_CERTIFICATES),
        windows_variables=_WINDOWS_VARIABLES,
        app_reads_shell_path=True,
        start_folder="current",
        lists_in_own_folder=True,
        client_name="codex-mcp-client",
        client_version="0.177.3",
        capabilities={"extensions": {"codex/connection-lease": {}}} | ELICITATION,
        first_id=1,
        protocol="2025-06-18",
        discover_seconds=10,
        start_seconds=30,
        timeout_field="startup_timeout_sec",
        turn_wait_seconds=1,
        turn_wait_setting="mcp_optional_startup_grace_ms",
        untyped_url="as-read",
        takes_null=True,
        follows_empty_cursor=True,
        skips_banner=True,
        outcomes={
            "not-utf-8": "all",
            "notification-reply": "risk",
            "input-missing": "all",
            "malformed": "risk",
            "boolean-required": "some",
        },
    ),
    logs=LogDatabase(
        lambda host: _folder(host).glob("logs_*.sqlite"),
        "logs",
        # Outside its MCP modules, Codex's `server_name` is the name of this computer.
        "instr(feedback_log_body, 'MCP server stderr (') "
        "OR (instr(feedback_log_body, 'server_name=') AND instr(target || lower(feedback_log_body), 'mcp'))",
        _log_row,
    ),
)
