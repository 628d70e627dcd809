from dataclasses import replace
from pathlib import Path
from typing import Any

from mcptray.clients.behaviour import MEASURED_SDK, Behaviour
from mcptray.clients.dialects import Dialect, Raw, as_text, as_texts
from mcptray.clients.sources import Sources
from mcptray.clients.traits import NEW_SESSION, Client, Mark, NameRule, Tolerance, json_or_jsonc
from mcptray.clients.variables import NAME, Variables
from mcptray.model import Entry
from mcptray.system.host import Host

_NAMES = ("opencode.jsonc", "opencode.json")


class _Dialect(Dialect):
    """`command` is a list that includes the arguments."""

    def read(self, name: str, raw: Any) -> Entry:
        """`disabled` is of its newer form of entry. It gives way to `enabled`, and is void beside a timeout."""
        entry = super().read(name, raw)
        if isinstance(raw, dict) and ("enabled" in raw or isinstance(raw.get("timeout"), int | float)):
            return replace(entry, enabled=raw.get("enabled") is not False)
        return entry

    def _switch(self, fields: Raw, enabled: bool) -> None:
        super()._switch(fields, enabled)
        if self.read("", fields).enabled != enabled:
            fields["enabled"] = enabled

    def wrong_fields(self, raw: Any) -> list[str]:
        wrong = super().wrong_fields(raw)
        return ["command"] if not wrong and isinstance(raw.get("command"), str) else wrong

    def _flatten(self, raw: Raw) -> Raw:
        if not isinstance(words := raw.get("command"), list) or not words:
            return raw
        return raw | {"command": words[0], "args": words[1:]}

    def _nest(self, fields: Raw, old_raw: Raw) -> Raw:
        if "command" in fields:
            fields["command"] = [as_text(fields["command"]), *as_texts(fields.pop("args", None))]
        return fields

    def entries_of(self, table: Raw) -> Raw:
        """`servers` and `timeout` are settings, unless they have a server's `type` or `enabled`."""

        def is_setting(name: str, raw: Any) -> bool:
            is_table = name in ("servers", "timeout") and isinstance(raw, dict)
            return is_table and all(isinstance(raw.get(key, {}), dict) for key in ("type", "enabled"))

        return {name: raw for name, raw in table.items() if not is_setting(name, raw)}

    def is_defined_elsewhere(self, raw: Raw) -> bool:
        """It only switches a server of another file."""
        return raw.keys() == {"enabled"}


def _user_files(host: Host, own: Path) -> list[Path]:
    folders = [*map(Path, filter(None, [host.getenv("OPENCODE_CONFIG_DIR")])), host.home / ".opencode"]
    named = map(Path, filter(None, [host.getenv("OPENCODE_CONFIG")]))
    beside = (own.with_name(name) for name in (*_NAMES, "config.json"))
    return [*(folder / name for folder in folders for name in _NAMES), *named, *beside]


CLIENT = Client(
    id="opencode",
    title="OpenCode",
    mark=Mark("OC", "#6b625c", "terminal"),
    rank=100,
    user_files=lambda host: [json_or_jsonc(host.xdg_config_dir / "opencode" / "opencode.json")],
    project_file="opencode.json",
    takes_jsonc=True,
    sources=Sources(
        user=_user_files,
        project=(*(f".opencode/{name}" for name in _NAMES), *_NAMES),
        parents="repository",
        inner_table=("mcp", "servers"),
    ),
    syntax="json",
    key="mcp",
    holds_other_settings=True,
    has_own_env=True,
    tolerance=Tolerance(bom=True, comments=True, trailing_commas=True, invalid_entry=False),
    decoys_beside=("mcp.json",),
    dialect=_Dialect(
        env_key="environment",
        types={"stdio": "local", "http": "remote", "sse": "remote"},
        needs_type=True,
        honours_cwd=True,
        off_flags={"enabled": False, "disabled": True},
        command_is_list=True,
        merges_fields=True,
        number_fields=("timeout",),
    ),
    names=NameRule(),
    variables=Variables((rf"\{{env:{NAME}\}}", r"\{(?P<editor>file:[^}]+)\}"), "{env:%s}"),
    features={},
    likeness=lambda it: 8 if isinstance(it.raw.get("command"), list) or "{env:" in it.text.replace("${", "") else 0,
    trust=None,
    commands=("opencode",),
    processes=(r"/\.?opencode(\.exe)?",),
    advice=NEW_SESSION,
    behaviour=Behaviour(
        unix_variables=None,
        windows_variables=None,
        added_variables={"OPENCODE": "1"},
        start_folder="current",
        client_name="opencode",
        client_version="1.19.5",
        capabilities={"roots": {}},
        first_id=0,
        may_discover=False,
        start_seconds=30,
        timeout_field="timeout",
        timeout_unit=0.001,
        untyped_url="either",
        tries_both_transports=True,
        follows_empty_cursor=True,
        skips_banner=True,
        outcomes=MEASURED_SDK,
    ),
    logs=None,
)
