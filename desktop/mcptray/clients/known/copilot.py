import os
from collections.abc import Iterator
from pathlib import Path

from mcptray.clients.behaviour import UNMEASURED, Behaviour
from mcptray.clients.dialects import Dialect, Raw
from mcptray.clients.sources import Plugin, Sources, as_object, filled, object_in, plugin_tables, started_in
from mcptray.clients.traits import (
    NEW_SESSION,
    TRUST_FOLDER,
    Client,
    Mark,
    NameRule,
    Settings,
    Surroundings,
    Switch,
    Tolerance,
)
from mcptray.clients.variables import BARE, BRACED, Variables
from mcptray.system.host import Host


class _Dialect(Dialect):
    """`"tools": ["*"]` is no limit. Its own `mcp add` writes that, and its early versions require it."""

    def _flatten(self, raw: Raw) -> Raw:
        return {key: value for key, value in raw.items() if (key, value) != ("tools", ["*"])}

    def _nest(self, fields: Raw, old_raw: Raw) -> Raw:
        return fields | {"tools": ["*"]} if "tools" not in fields and ("tools" in old_raw or not old_raw) else fields


def _plugins(_: Host, own: Path, __: Path) -> Iterator[Plugin]:
    settings = object_in(own.with_name("settings.json"))
    switches = as_object(settings.get("enabledPlugins"))
    roots = {f"{root.name}@{root.parent.name}": root for root in sorted(own.parent.glob("installed-plugins/*/*/"))}
    # The plugins of a marketplace on this computer are loaded where they are.
    for market, known in as_object(settings.get("extraKnownMarketplaces")).items():
        if isinstance(folder := as_object(as_object(known).get("source")).get("path"), str):
            for place in (".github/plugin", ".claude-plugin"):
                listed = object_in(Path(folder, place, "marketplace.json")).get("plugins")
                for it in map(as_object, listed if isinstance(listed, list) else ()):
                    if (key := f"{it.get('name')}@{market}") in switches:
                        roots[key] = Path(folder, str(it.get("source")))
    for key, root in roots.items():
        manifests = (root / place / "plugin.json" for place in ("", ".github/plugin", ".claude-plugin"))
        variables = dict.fromkeys(("PLUGIN_ROOT", "COPILOT_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT"), root)
        for path, table in plugin_tables(root, next(filter(os.path.isfile, manifests), root / "plugin.json")):
            yield Plugin(
                key.partition("@")[0], path, started_in(root, filled(table, variables)), switches.get(key) is not False
            )


def _switches(around: Surroundings, _: Settings, name: str) -> Iterator[Switch]:
    settings = around.beside.get("settings.json")
    if settings and isinstance(names := settings.data.get("disabledMcpServers"), list) and name in names:
        yield Switch(settings, ("disabledMcpServers",), lambda names: [other for other in names if other != name])


CLIENT = Client(
    id="copilot",
    title="Copilot CLI",
    mark=Mark("Co", "#7d45c4", "terminal"),
    rank=120,
    user_files=lambda host: [host.folder_from("COPILOT_HOME", host.home / ".copilot") / "mcp-config.json"],
    project_file=".github/mcp.json",
    sources=Sources(project=(".mcp.json", ".github/mcp.json"), parents="repository", plugins=_plugins),
    syntax="json",
    key="mcpServers",
    holds_other_settings=False,
    has_own_env=False,
    tolerance=Tolerance(bom=None, comments=None, trailing_commas=None, invalid_entry=None),
    dialect=_Dialect(
        types={"stdio": "local", "http": "http", "sse": "sse"},
        other_types=("stdio",),
        honours_cwd=True,
        number_fields=("timeout",),
    ),
    names=NameRule(),
    variables=Variables((BRACED, BARE), "${%s}", has_defaults=True, keeps_unset=True),
    features={"only_tools": "tools", "timeout_milliseconds": "timeout"},
    trust=None,
    settings_files=("settings.json",),
    switches=_switches,
    commands=("copilot",),
    processes=(r"/copilot(\.exe)?",),
    advice=NEW_SESSION,
    project_advice=TRUST_FOLDER,
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        start_folder="current",
        client_name="copilot-cli",
        client_version="1.0.102",
        capabilities={"sampling": {}, "elicitation": {"form": {}, "url": {}}},
        first_id=0,
        # It does ask first. How long it waits, here and for the start, has not been measured.
        discover_seconds=10,
        start_seconds=60,
        untyped_url="either",
        outcomes=dict.fromkeys(UNMEASURED, "risk"),
    ),
    logs=None,
)
