from dataclasses import replace
from pathlib import Path

from mcptray.clients.known.opencode import CLIENT as OPENCODE
from mcptray.clients.sources import Sources
from mcptray.clients.traits import (
    Mark,
    json_or_jsonc,
)
from mcptray.system.host import Host

_NAMES = ("opencode.jsonc", "opencode.json", "kilo.jsonc", "kilo.json")


def _user_files(host: Host, own: Path) -> list[Path]:
    named = map(Path, filter(None, [host.getenv("KILO_CONFIG")]))
    return [*named, *(own.with_name(name) for name in (*_NAMES, "config.json"))]


# A fork of OpenCode.
CLIENT = replace(
    OPENCODE,
    id="kilo",
    title="Kilo Code",
    mark=Mark("Kl", "#87760c", "editor"),
    rank=140,
    user_files=lambda host: [json_or_jsonc(host.xdg_config_dir / "kilo" / "kilo.json")],
    project_file="kilo.json",
    sources=Sources(
        user=_user_files,
        project=(*(f"{folder}/{name}" for folder in (".kilo", ".kilocode") for name in _NAMES), *_NAMES),
        parents="repository",
        inner_table=("mcp", "servers"),
    ),
    likeness=lambda _: 0,
    commands=("kilo", "kilocode"),
    processes=(r"/\.?kilo(code)?(\.exe)?",),
    behaviour=replace(
        OPENCODE.behaviour, added_variables={"OPENCODE": "1", "KILO": "1"}, client_name="kilo", client_version="7.7.9"
    ),
)
