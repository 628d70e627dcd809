import os
from collections.abc import Iterator
from pathlib import Path

from mcptray.clients.behaviour import UNMEASURED, Behaviour
from mcptray.clients.dialects import Dialect
from mcptray.clients.sources import Sources, as_object
from mcptray.clients.traits import (
    APPROVE,
    NEW_SESSION,
    Client,
    Decoy,
    Mark,
    NameRule,
    Settings,
    Surroundings,
    Switch,
    Tolerance,
)
from mcptray.clients.variables import BARE, BRACED, Variables
from mcptray.system.host import Host


def _editions(host: Host) -> dict[str, Path]:
    return {
        "CLI": host.folder_from("QODER_CONFIG_DIR", host.home / ".qoder") / "settings.json",
        "CLI CN": host.folder_from("QODERCN_CONFIG_DIR", host.home / ".qoder-cn") / "settings.json",
        "IDE": host.app_dir / "Qoder" / "SharedClientCache" / "mcp.json",
    }


def _user_files(host: Host) -> list[Path]:
    """That of an edition in use first."""
    return sorted(_editions(host).values(), key=lambda path: (not os.path.exists(path), not os.path.isdir(path.parent)))


def _switches(_: Surroundings, own: Settings, name: str) -> Iterator[Switch]:
    if isinstance(names := as_object(own.data.get("mcp")).get("excluded"), list) and name in names:
        yield Switch(own, ("mcp", "excluded"), lambda names: [other for other in names if other != name])


CLIENT = Client(
    id="qoder",
    title="Qoder",
    mark=Mark("Qo", "#23824f", "editor"),
    rank=150,
    user_files=_user_files,
    project_file=".qoder/settings.json",
    has_editions=True,
    sources=Sources(
        project=(".qoder/settings.local.json", ".mcp.json", ".qoder/settings.json"),
        profiles=lambda host, _: _editions(host),
    ),
    decoys_elsewhere=lambda host, _: [Decoy(host.home / ".qoder" / "mcp.json", is_certain=False)],
    syntax="json",
    key="mcpServers",
    holds_other_settings=True,
    has_own_env=True,
    tolerance=Tolerance(bom=None, comments=True, trailing_commas=None, invalid_entry=None),
    dialect=Dialect(
        url_keys=("url", "httpUrl"),
        types={"http": "http", "sse": "sse"},
        other_types=("stdio", "ws"),
        checks_type=False,
        honours_cwd=True,
        off_flags={"disabled": True},
        number_fields=("timeout",),
    ),
    names=NameRule(),
    variables=Variables((BRACED, BARE), "${%s}", has_defaults=True, keeps_unset=True),
    features={"timeout_milliseconds": "timeout", "only_tools": "includeTools", "hidden_tools": "excludeTools"},
    trust=None,
    switches=_switches,
    commands=("qodercli", "qoder"),
    apps=("Qoder*.app", "Programs/Qoder*"),
    processes=(r"/qoder(cli)?(\.exe|\.js)?", r"/qoder[^/]*\.app/contents/macos/[^/]+"),
    advice=NEW_SESSION,
    project_advice=APPROVE,
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        withheld_variables=r"(?i)^[^=]*(?:TOKEN|KEY|SECRET|PASSWORD|AUTH|CREDENTIAL)",
        added_variables={"QODER_CLI": "1"},
        start_folder="current",
        first_id=0,
        start_seconds=60,
        untyped_url="either",
        tries_both_transports=None,
        outcomes=UNMEASURED,
    ),
    logs=None,
)
