import re
from collections.abc import Iterator

from mcptray.clients.behaviour import UNMEASURED, Behaviour
from mcptray.clients.dialects import Dialect, Raw
from mcptray.clients.sources import Sources, extensions
from mcptray.clients.traits import APPROVE, NEW_SESSION, Client, NameRule, Settings, Surroundings, Switch, Tolerance
from mcptray.clients.variables import BARE, NAME, Variables
from mcptray.documents.syntax import value_at
from mcptray.model import Transport
from mcptray.protocol.introduction import APPS


class _Dialect(Dialect):
    """The key decides the transport, whatever `type` says: `httpUrl` is streamable HTTP, and `url` is SSE."""

    def _new_url_key(self, transport: Transport) -> str:
        return "url" if transport == "sse" else "httpUrl"

    def _remote_transport(self, fields: Raw) -> Transport:
        return "http" if "httpUrl" in fields else "sse"


def _matches(pattern: object, name: str) -> bool:
    return re.fullmatch(re.escape(str(pattern)).replace(r"\*", ".*").replace(r"\?", "."), name) is not None


def _switches(_: Surroundings, own: Settings, name: str) -> Iterator[Switch]:
    """Both lists take * and ?."""
    excluded, allowed = (value_at(own.data, ("mcp", key)) for key in ("excluded", "allowed"))
    if isinstance(excluded, list) and any(_matches(pattern, name) for pattern in excluded):
        yield Switch(own, ("mcp", "excluded"), lambda patterns: [it for it in patterns if not _matches(it, name)])
    if isinstance(allowed, list) and allowed and not any(_matches(pattern, name) for pattern in allowed):
        yield Switch(own, ("mcp", "allowed"), lambda patterns: [*patterns, name])


CLIENT = Client(
    id="qwen",
    title="Qwen Code",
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
    features={"timeout_milliseconds": "timeout", "only_tools": "includeTools", "hidden_tools": "excludeTools"},
    likeness=lambda it: 6 if "discoveryTimeoutMs" in it.raw else 0,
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
