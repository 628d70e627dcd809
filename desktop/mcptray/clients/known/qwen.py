import json
import re
from collections.abc import Iterator
from pathlib import Path

from mcptray.clients.behaviour import UNMEASURED, Behaviour
from mcptray.clients.dialects import Dialect, Raw
from mcptray.clients.sources import Sources, as_object, extensions
from mcptray.clients.traits import (
    APPROVE,
    NEW_SESSION,
    Client,
    Mark,
    NameRule,
    OwnVariables,
    Settings,
    Surroundings,
    Switch,
    Tolerance,
    nearest_env_file,
)
from mcptray.clients.variables import BARE, NAME, Variables
from mcptray.documents.syntax import value_at
from mcptray.model import Transport
from mcptray.protocol.introduction import APPS
from mcptray.system.host import Host

_APPROVALS = "mcpApprovals.json"


class _Dialect(Dialect):
    """The key decides the transport, whatever `type` says: `httpUrl` is streamable HTTP, and `url` is SSE."""

    def _new_url_key(self, transport: Transport) -> str:
        return "url" if transport == "sse" else "httpUrl"

    def _remote_transport(self, fields: Raw) -> Transport:
        return "http" if "httpUrl" in fields else "sse"


def _matches(pattern: object, name: str) -> bool:
    return re.fullmatch(re.escape(str(pattern)).replace(r"\*", ".*").replace(r"\?", "."), name) is not None


def _env_files(host: Host, own: Path, folder: Path) -> list[Path]:
    return [*nearest_env_file(folder, ".qwen"), own.with_name(".env"), host.home / ".qwen/.env", host.home / ".env"]


def _switches(around: Surroundings, own: Settings, name: str) -> Iterator[Switch]:
    """Both lists take * and ?."""
    for layer, excluded in around.lists("mcp", "excluded"):
        if any(_matches(pattern, name) for pattern in excluded):
            yield Switch(layer, ("mcp", "excluded"), lambda patterns: [it for it in patterns if not _matches(it, name)])
    lists = [(layer, allowed) for layer, allowed in around.lists("mcp", "allowed") if allowed]
    if lists and not any(_matches(pattern, name) for _, allowed in lists for pattern in allowed):
        yield Switch(lists[0][0], ("mcp", "allowed"), lambda patterns: [*patterns, name])
    if own.file.project and not own.file.plugin and (approvals := around.beside.get(_APPROVALS)):
        yield from _approval(around, approvals, own, name)


def _approval(around: Surroundings, approvals: Settings, own: Settings, name: str) -> Iterator[Switch]:
    """An answer holds only for the entry as it then was, which a digest of its fields records."""
    import hashlib

    path = (*(around.recorded(approvals.data, [around.folder]) or [str(around.folder)]), name)
    record, raw = as_object(value_at(approvals.data, path)), as_object(value_at(own.data, ("mcpServers", name)))
    fields = {key: value for key, value in raw.items() if key not in ("scope", "extensionName", "description")}
    text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    if record.get("hash") != hashlib.sha256(text.encode(errors="replace")).hexdigest():
        # Its digest is of the entry with the variables filled in, and with the fields of .mcp.json renamed.
        may_differ = record and ("$" in text or own.file.path.name == ".mcp.json")
        yield Switch(approvals, path, state="unknown" if may_differ else "pending")
    elif record.get("status") != "approved":
        yield Switch(approvals, path)


CLIENT = Client(
    id="qwen",
    title="Qwen Code",
    mark=Mark("Qw", "#6a48dc", "terminal"),
    rank=110,
    user_files=lambda host: [host.folder_from("QWEN_HOME", host.home / ".qwen") / "settings.json"],
    project_file=".qwen/settings.json",
    sources=Sources(
        project=(".qwen/settings.json", ".mcp.json"),
        plugins=lambda _, own, at: extensions(own.with_name("extensions"), "qwen-extension.json", at),
    ),
    syntax="json",
    key="mcpServers",
    holds_other_settings=True,
    has_own_env=True,
    tolerance=Tolerance(bom=True, comments=True, trailing_commas=False, invalid_entry=None),
    decoys_beside=("mcp.json", "mcp_config.json"),
    project_decoys=(".qwen/mcp.json",),
    dialect=_Dialect(
        url_keys=("httpUrl", "url"),
        honours_cwd=True,
        off_list=("mcp", "excluded"),
        number_fields=("timeout", "discoveryTimeoutMs"),
    ),
    names=NameRule(),
    variables=Variables((rf"\$\{{{NAME}\}}", BARE), "${%s}", keeps_unset=True),
    own_variables=OwnVariables(_env_files, in_settings=True),
    features={"timeout_milliseconds": "timeout", "only_tools": "includeTools", "hidden_tools": "excludeTools"},
    likeness=lambda it: 6 if "discoveryTimeoutMs" in it.raw else 0,
    settings_files=(_APPROVALS,),
    settings_layers=lambda _, own, folder: [own, folder / ".qwen" / "settings.json"],
    trust=None,
    switches=_switches,
    commands=("qwen",),
    processes=(r"/qwen(\.exe)?", r"/qwen-code/cli(-entry)?\.js"),
    advice=NEW_SESSION,
    project_advice=APPROVE,
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        start_folder="current",
        client_name="qwen-cli-mcp-client",
        client_version="0.0.1",
        capabilities={"roots": {}} | APPS,
        first_id=0,
        start_seconds=30,
        timeout_field="discoveryTimeoutMs",
        timeout_unit=0.001,
        untyped_url="as-read",
        outcomes=UNMEASURED,
    ),
    logs=None,
)
