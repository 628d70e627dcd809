import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from mcptray.clients.behaviour import UNMEASURED, Behaviour
from mcptray.clients.dialects import Dialect, Raw
from mcptray.clients.sources import Plugin, Sources, as_object, object_in, started_in
from mcptray.clients.traits import (
    NEW_SESSION,
    TRUST_FOLDER,
    Client,
    Mark,
    NameRule,
    Tolerance,
)
from mcptray.clients.variables import Variables
from mcptray.model import Entry, Transport
from mcptray.system.host import Host


class _Dialect(Dialect):
    """It goes by `transport` and ignores `type`. A URL without one is streamable HTTP."""

    def write(self, entry: Entry, old_raw: Any = None) -> Raw:
        raw = super().write(entry, old_raw)
        if entry.transport == "sse" or "transport" in as_object(old_raw):
            return raw | {"transport": entry.transport}
        return raw

    def read(self, name: str, raw: Any) -> Entry:
        entry = super().read(name, raw)
        return replace(entry, extra={key: value for key, value in entry.extra.items() if key != "transport"})

    def _remote_transport(self, fields: Raw) -> Transport:
        return "sse" if fields.get("transport") == "sse" else "http"


def _plugins(_: Host, own: Path, __: Path) -> Iterator[Plugin]:
    listed = object_in(own.parent / "plugins" / "installed.json").get("plugins")
    for record in map(as_object, listed if isinstance(listed, list) else ()):
        root = Path(str(record.get("root")))
        for path in islice(filter(os.path.isfile, (root / "kimi.plugin.json", root / ".kimi-plugin/plugin.json")), 1):
            switches = as_object(as_object(record.get("capabilities")).get("mcpServers"))
            table = {
                name: {"cwd": "."} | as_object(raw) | as_object(switches.get(name))
                for name, raw in object_in(path, "mcpServers").items()
            }
            yield Plugin(str(record.get("id")), path, started_in(root, table), record.get("enabled") is not False)


CLIENT = Client(
    id="kimi",
    title="Kimi Code",
    mark=Mark("Km", "#1769aa", "terminal"),
    rank=130,
    user_files=lambda host: [host.folder_from("KIMI_CODE_HOME", host.home / ".kimi-code") / "mcp.json"],
    project_file=".kimi-code/mcp.json",
    sources=Sources(project=(".kimi-code/mcp.json", ".mcp.json"), plugins=_plugins, prefixes_plugins=True),
    syntax="json",
    key="mcpServers",
    holds_other_settings=False,
    has_own_env=False,
    tolerance=Tolerance(bom=None, comments=False, trailing_commas=False, invalid_entry=False),
    dialect=_Dialect(
        honours_cwd=True,
        off_flags={"enabled": False},
        number_fields=("startupTimeoutMs", "toolTimeoutMs"),
    ),
    names=NameRule(),
    variables=Variables(),
    features={
        "timeout_milliseconds": "toolTimeoutMs",
        "only_tools": "enabledTools",
        "hidden_tools": "disabledTools",
        "token_variable": "bearerTokenEnvVar",
    },
    trust=None,
    commands=("kimi",),
    processes=(r"/kimi(-code)?(\.exe)?", r"/kimi-code/dist/main\.mjs"),
    advice=NEW_SESSION,
    project_advice=TRUST_FOLDER,
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        start_folder="current",
        client_name="kimi-code",
        client_version="0.0.0",
        first_id=0,
        may_discover=False,
        start_seconds=30,
        timeout_field="startupTimeoutMs",
        timeout_unit=0.001,
        untyped_url="as-read",
        outcomes=UNMEASURED,
    ),
    logs=None,
)
