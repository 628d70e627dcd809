"""How each client starts a server and judges its answers. The values are in its module, in `known/`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mcptray import __version__
from mcptray.protocol.eras import LEGACY_VERSIONS
from mcptray.protocol.introduction import Introduction
from mcptray.protocol.messages import Message

# A way in which a server departs from the protocol, or from what some client accepts.
Deviation = Literal[
    "banner",
    "not-utf-8",
    "notification-reply",
    "no-capability",
    "paged",
    "unknown-version",
    "input-missing",
    "input-not-object",
    "malformed",
    "root-union",
    "boolean-property",
    "boolean-required",
    "unknown-type",
    "property-name",
    "array-without-items",
    "output-not-object",
    "output-dangling-ref",
    "output-draft-07",
]
# What a client does about one: loses all tools, loses the odd ones, may lose some (not measured), or copes.
Outcome = Literal["all", "some", "risk", "ok"]

SDK_UNIX = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")
SDK_WINDOWS = (
    *("APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATH", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES"),
    *("SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE"),
)

# For a client that has not been measured: fatal where both TypeScript SDKs fail, a risk where any client does.
UNMEASURED: dict[Deviation, Outcome] = {
    "not-utf-8": "risk",
    "notification-reply": "risk",
    "no-capability": "risk",
    "unknown-version": "all",
    "input-missing": "all",
    "input-not-object": "all",
    "malformed": "all",
    "boolean-property": "risk",
    "boolean-required": "risk",
    "unknown-type": "risk",
    "output-not-object": "all",
    "output-dangling-ref": "risk",
}


# What was measured in every client that is built on the TypeScript SDK.
MEASURED_SDK: dict[Deviation, Outcome] = {
    **dict.fromkeys(("not-utf-8", "notification-reply"), "risk"),
    **dict.fromkeys(("no-capability", "unknown-version", "input-missing", "input-not-object"), "all"),
    **dict.fromkeys(("malformed", "boolean-property"), "all"),
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Behaviour:
    # What we know of the client is other people's word, so a finding that rests on it is only a possibility.
    is_second_hand: bool = False
    # The variables that a server inherits; None for all of them.
    unix_variables: tuple[str, ...] | None
    windows_variables: tuple[str, ...] | None
    # A pattern, for NAME=VALUE, of those that are withheld even so.
    withheld_variables: str = ""
    added_variables: Mapping[str, str] = field(default_factory=dict)
    # It builds a PATH of its own, which owes nothing to the user's shell.
    desktop_path: bool = False
    # It asks the login shell for PATH after it has started.
    reads_shell_path: bool = False
    # Only its desktop app does, which launchd starts with a bare PATH.
    app_reads_shell_path: bool = False
    appends_path: bool = False
    expands_tilde: Literal["never", "always", "in-project"] = "never"
    # With no arguments, the command is split at spaces.
    splits_command: bool = False
    # It does not start a server whose envFile cannot be read.
    needs_env_file: bool = False
    # How it starts a .cmd file on Windows: properly, as `cmd /C path arguments`, or perhaps not at all.
    batch_files: Literal["handled", "plain-cmd", "unsure"] = "handled"
    # Where a server starts when neither its entry nor a project says.
    start_folder: Literal["root", "home", "current"]
    # To show their tools outside any session, it starts its servers in the folder of its own file.
    lists_in_own_folder: bool = False

    # Its handshake. Where that has not been seen, the probe goes by its own name and declares nothing.
    client_name: str = "mcptray"
    client_version: str = __version__
    capabilities: Message = field(default_factory=dict)
    # The id of its first request. Some servers take 0 for no id.
    first_id: Literal[0, 1]
    protocol: str = LEGACY_VERSIONS[0]
    # How long it waits for `server/discover` before it falls back to `initialize`; None if it never asks.
    discover_seconds: float | None = None
    # It is not known to ask, and not known never to.
    may_discover: bool = True
    start_seconds: float
    # The entry's field that changes that limit, and the seconds in its unit.
    timeout_field: str = ""
    timeout_unit: float = 1
    # A variable of its own that changes that limit, in milliseconds.
    timeout_variable: str = ""
    # How long a turn waits for servers that are still starting, and the setting, in milliseconds, that changes it.
    turn_wait_seconds: float | None = None
    turn_wait_setting: str = ""
    # The transport for a URL with no `type`: both are tried, SSE, the one that its dialect reads, or none at all.
    untyped_url: Literal["either", "sse", "as-read", "refused"]
    # It tries the other transport whatever the entry says. None if that depends on its version.
    tries_both_transports: bool | None = False

    outcomes: Mapping[Deviation, Outcome]
    # It was seen to skip a line of plain text on stdout.
    skips_banner: bool = False
    # It takes null for an absent field, skips a field that it does not know, and refuses any other wrong type.
    takes_null: bool = False
    # It asks for the page after an empty cursor, and gives up when that cursor comes again.
    follows_empty_cursor: bool = False
    # A pattern for characters that it refuses in a tool's name.
    refused_in_names: str = ""
    # The longest name that it takes, once written as `name_format`.
    longest_name: int | None = None
    name_format: str = "{tool}"
    name_outcome: Outcome = "risk"
    # It turns odd characters into `_`, so two names can become one.
    collapses_names: bool = False
    most_tools: int | None = None

    @property
    def introduction(self) -> Introduction:
        return Introduction(self.client_name, self.client_version, self.capabilities)

    def outcome(self, deviation: Deviation) -> Outcome:
        return self.outcomes.get(deviation, "ok")


# For a desktop app that nobody has measured: what the editors that we know do, and the widest choice elsewhere.
SECOND_HAND = Behaviour(
    is_second_hand=True,
    unix_variables=None,
    windows_variables=None,
    reads_shell_path=True,
    start_folder="home",
    first_id=0,
    start_seconds=60,
    untyped_url="either",
    tries_both_transports=None,
    outcomes=dict.fromkeys(UNMEASURED, "risk"),
)
