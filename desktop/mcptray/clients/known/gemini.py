from collections.abc import Iterator
from pathlib import Path

from mcptray.clients.behaviour import MEASURED_SDK, Behaviour
from mcptray.clients.dialects import Dialect
from mcptray.clients.sources import Sources, extensions
from mcptray.clients.traits import Client, NameRule, Settings, Surroundings, Switch, Tolerance, Trust
from mcptray.clients.variables import BARE, BRACED, Variables
from mcptray.common.i18n import tr_noop
from mcptray.documents.syntax import value_at
from mcptray.protocol.introduction import ROOTS

_TRUST_FILE, _SWITCH_FILE = "trustedFolders.json", "mcp-server-enablement.json"


def _trust(around: Surroundings, folder: Path) -> Trust | None:
    if not (record := around.beside.get(_TRUST_FILE)):
        return None
    if around.user and value_at(around.user.data, ("security", "folderTrust", "enabled")) is False:
        return Trust(True, record)
    levels = {str(Path(it).parent) if level == "TRUST_PARENT" else it: level for it, level in record.data.items()}
    nearest_first = around.recorded(levels, (folder, *folder.parents))
    is_trusted = next((levels[it] in ("TRUST_FOLDER", "TRUST_PARENT") for it in nearest_first), None)
    return Trust(is_trusted, record, Switch(record, (str(folder),), lambda _: "TRUST_FOLDER"))


def _switches(around: Surroundings, own: Settings, name: str) -> Iterator[Switch]:
    if record := around.beside.get(_SWITCH_FILE):
        for key in record.data:
            if key.lower() == name.lower() and value_at(record.data, (key, "enabled")) is False:
                yield Switch(record, (key, "enabled"), lambda _: True)
    allowed = value_at(own.data, ("mcp", "allowed"))
    if isinstance(allowed, list) and allowed and name not in allowed:
        yield Switch(own, ("mcp", "allowed"), lambda names: [*names, name])


CLIENT = Client(
    id="gemini",
    title="Gemini CLI",
    rank=60,
    user_files=lambda host: [host.folder_from("GEMINI_CLI_HOME", host.home) / ".gemini" / "settings.json"],
    project_file=".gemini/settings.json",
    sources=Sources(plugins=lambda _, own, at: extensions(own.with_name("extensions"), "gemini-extension.json", at)),
    syntax="json",
    key="mcpServers",
    holds_other_settings=True,
    has_own_env=True,
    tolerance=Tolerance(bom=False, comments=True, trailing_commas=False, invalid_entry=True),
    decoys_beside=("mcp.json", "mcp_config.json", "config.json"),
    project_decoys=(".gemini/mcp.json",),
    dialect=Dialect(
        url_keys=("url", "httpUrl"),
        types={"http": "http", "sse": "sse"},
        other_types=("stdio",),
        checks_type=False,
        honours_cwd=True,
        off_list=("mcp", "excluded"),
        off_file=_SWITCH_FILE,
        number_fields=("timeout",),
    ),
    names=NameRule(),
    variables=Variables((BRACED, BARE), "${%s}", has_defaults=True),
    features={"timeout_milliseconds": "timeout", "only_tools": "includeTools", "hidden_tools": "excludeTools"},
    likeness=lambda it: 5 if it.raw.keys() & {"httpUrl", "includeTools", "excludeTools", "trust"} else 0,
    settings_files=(_TRUST_FILE, _SWITCH_FILE),
    trust=_trust,
    distrust_stops_all=True,
    switches=_switches,
    commands=("gemini",),
    processes=(r"/gemini(\.js)?",),
    advice=tr_noop("Start {client} again to use the change. It starts servers only in a folder that you trust."),
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        withheld_variables=r"(?i)TOKEN|KEY|SECRET|PASSWORD|AUTH|CREDENTIAL",
        added_variables={"GEMINI_CLI": "1"},
        start_folder="current",
        client_name="gemini-cli-mcp-client",
        client_version="0.72.0",
        capabilities=ROOTS,
        first_id=0,
        may_discover=False,
        start_seconds=600,
        timeout_field="timeout",
        timeout_unit=0.001,
        untyped_url="sse",
        skips_banner=True,
        outcomes=MEASURED_SDK | {"paged": "some", "output-not-object": "all"},
        most_tools=512,
    ),
    logs=None,
)
