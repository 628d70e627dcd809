import os
from collections.abc import Iterator
from pathlib import Path

from mcptray.clients.behaviour import MEASURED_SDK, Behaviour
from mcptray.clients.dialects import Dialect
from mcptray.clients.sources import Sources, extensions
from mcptray.clients.traits import (
    Client,
    Mark,
    NameRule,
    OwnVariables,
    Settings,
    Surroundings,
    Switch,
    Tolerance,
    Trust,
    nearest_env_file,
)
from mcptray.clients.variables import BARE, BRACED, Variables
from mcptray.common.i18n import tr_noop
from mcptray.documents.syntax import value_at
from mcptray.protocol.introduction import ROOTS
from mcptray.system.host import Host

_TRUST_FILE, _SWITCH_FILE = "trustedFolders.json", "mcp-server-enablement.json"
# For NAME=VALUE: names that sound secret, and values with a password, a key or a token in them.
_WITHHELD = (
    r"(?i)^(?!GEMINI_CLI_|GIT_CONFIG_)[^=]*(?:TOKEN|KEY|SECRET|PASSW(?:OR)?D|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT)"
    r"|^(?:(?:AZURE_)?CLIENT_ID|AZURE_TENANT_ID|DB_URI|DATABASE_URL|CONNECTION_STRING|AWS_DEFAULT_REGION"
    r"|SLACK_WEBHOOK_URL|TWILIO_ACCOUNT_SID|GOOGLE_CLOUD_(?:PROJECT|ACCOUNT)|FIREBASE_PROJECT_ID)="
    r"|(?:https?|ftp|smtp)://[^:\s]+:[^@\s]+@|-----BEGIN |gh[pousr]_\w{36}|AKIA\w{16}|xox[abpr]-|eyJ[\w-]*\.[\w-]*\."
)
# Variables that load code.
_IGNORED = (
    *("NODE_OPTIONS", "NODE_PATH", "ELECTRON_RUN_AS_NODE", "PYTHONPATH", "PYTHONSTARTUP", "RUBYOPT", "RUBYLIB"),
    *("PERL5OPT", "PERL5LIB", "LD_PRELOAD", "LD_LIBRARY_PATH", "DYLD_INSERT_LIBRARIES", "DYLD_LIBRARY_PATH"),
    *("DYLD_FALLBACK_LIBRARY_PATH", "BASH_ENV", "ENV", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH"),
)


def _layers(host: Host, own: Path, folder: Path) -> list[Path]:
    system = {
        "linux": Path("/etc/gemini-cli"),
        "macos": Path("/Library/Application Support/GeminiCli"),
        "windows": Path(host.getenv("PROGRAMDATA", r"C:\ProgramData"), "gemini-cli"),
    }
    policy = host.folder_from("GEMINI_CLI_SYSTEM_SETTINGS_PATH", system[host.os] / "settings.json")
    return [own, folder / ".gemini" / "settings.json", policy]


def _env_files(_: Host, own: Path, folder: Path) -> list[Path]:
    at_home = filter(os.path.isfile, (own.with_name(".env"), own.parent.with_name(".env")))
    return [*nearest_env_file(folder, ".gemini"), *at_home][:1]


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
    for layer, allowed in around.lists("mcp", "allowed"):
        if allowed and name not in allowed:
            yield Switch(layer, ("mcp", "allowed"), lambda names: [*names, name])
    for layer, excluded in around.lists("mcp", "excluded"):
        if name.lower() in (str(it).lower().strip() for it in excluded):
            # In another case, `gemini mcp list` calls the server blocked, and a session starts it all the same.
            yield Switch(
                layer,
                ("mcp", "excluded"),
                lambda names: [it for it in names if str(it).lower().strip() != name.lower()],
                "off" if name in excluded else "unknown",
            )


CLIENT = Client(
    id="gemini",
    title="Gemini CLI",
    mark=Mark("Ge", "#4263d8", "terminal"),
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
        ignored_variables=_IGNORED,
        number_fields=("timeout",),
    ),
    names=NameRule(),
    variables=Variables((BRACED, BARE), "${%s}", has_defaults=True, keeps_unset=True, expands_twice=True),
    own_variables=OwnVariables(_env_files),
    features={"timeout_milliseconds": "timeout", "only_tools": "includeTools", "hidden_tools": "excludeTools"},
    likeness=lambda it: 5 if it.raw.keys() & {"httpUrl", "includeTools", "excludeTools", "trust"} else 0,
    settings_files=(_TRUST_FILE, _SWITCH_FILE),
    settings_layers=_layers,
    trust=_trust,
    distrust_stops_all=True,
    switches=_switches,
    commands=("gemini",),
    # Gemini.app is another product.
    processes=(r"(?<!\.app/contents/macos)/gemini(\.js)?",),
    advice=tr_noop("Start {client} again to use the change. It starts servers only in a folder that you trust."),
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        withheld_variables=_WITHHELD,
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
        untyped_url="either",
        skips_banner=True,
        outcomes=MEASURED_SDK | {"paged": "some", "output-not-object": "all"},
        most_tools=512,
    ),
    logs=None,
)
