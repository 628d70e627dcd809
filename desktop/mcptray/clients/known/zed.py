from pathlib import Path

from mcptray.clients.behaviour import UNMEASURED, Behaviour
from mcptray.clients.dialects import Dialect, Raw
from mcptray.clients.traits import RELOADS, TRUST_FOLDER, Client, Decoy, Mark, NameRule, Tolerance
from mcptray.clients.variables import Variables
from mcptray.system.host import Host


class _Dialect(Dialect):
    """Older files have `"command": {"path": ..., "args": ..., "env": ...}`."""

    def _flatten(self, raw: Raw) -> Raw:
        if not isinstance(nested := raw.get("command"), dict):
            return raw
        return raw | {"command": ""} | {"command" if key == "path" else key: value for key, value in nested.items()}

    def _nest(self, fields: Raw, old_raw: Raw) -> Raw:
        if "command" not in fields:
            return fields
        fields.setdefault("args", [])
        if not isinstance(old_nested := old_raw.get("command"), dict):
            return fields
        nested = {key: fields.pop(key) for key in list(fields) if key in ("args", "env", *old_nested)}
        return fields | {"command": {"path": fields["command"], **nested}}

    def is_defined_elsewhere(self, raw: Raw) -> bool:
        """An extension's server has only settings here."""
        from mcptray.clients.shapes import role_of

        return not any(map(role_of, raw))


def _user_files(host: Host) -> list[Path]:
    if host.is_windows:
        return [host.app_dir / "Zed" / "settings.json"]
    return [(host.xdg_config_dir if host.os == "linux" else host.home / ".config") / "zed" / "settings.json"]


CLIENT = Client(
    id="zed",
    title="Zed",
    mark=Mark("Ze", "#2450c8", "editor"),
    rank=80,
    user_files=_user_files,
    project_file=".zed/settings.json",
    syntax="json",
    key="context_servers",
    holds_other_settings=True,
    has_own_env=True,
    tolerance=Tolerance(bom=None, comments=True, trailing_commas=True, invalid_entry=None),
    decoys_beside=("mcp.json",),
    decoys_elsewhere=lambda host, _: [Decoy(host.app_dir / "Zed" / "settings.json")] if host.os == "macos" else [],
    dialect=_Dialect(
        transports=("stdio", "http"), honours_cwd=False, off_flags={"enabled": False}, number_fields=("timeout",)
    ),
    names=NameRule(),
    variables=Variables(),
    features={"timeout_seconds": "timeout"},
    likeness=lambda it: 7 if isinstance(it.raw.get("command"), dict) or it.table == "context_servers" else 0,
    trust=None,
    commands=("zed", "zeditor"),
    apps=("Zed.app", "Programs/Zed"),
    processes=(r"/(zed|zed-editor)(\.exe)?",),
    advice=RELOADS,
    project_advice=TRUST_FOLDER,
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        reads_shell_path=True,
        start_folder="home",
        first_id=1,
        start_seconds=60,
        timeout_field="timeout",
        untyped_url="as-read",
        outcomes=UNMEASURED,
    ),
    logs=None,
)
