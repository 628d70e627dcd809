"""How each client starts a server and judges its answers. The values are in each client's row, in `table.py`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mcptray.protocol.eras import LEGACY_VERSIONS

# A way in which a server departs from the protocol, or from what some client accepts.
Oddity = Literal[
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
_CERTIFICATES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "PIP_CERT"),
    *("CARGO_HTTP_CAINFO", "BUNDLE_SSL_CA_CERT", "npm_config_cafile", "NPM_CONFIG_CAFILE", "CODEX_CA_CERTIFICATE"),
)
CODEX_UNIX = (*SDK_UNIX, "LANG", "LC_ALL", "TMPDIR", "TZ", "__CF_USER_TEXT_ENCODING", *_CERTIFICATES)
CODEX_WINDOWS = (
    *("PATH", "PATHEXT", "SHELL", "COMSPEC", "SYSTEMROOT", "WINDIR", "SYSTEMDRIVE", "USERNAME", "USERDOMAIN"),
    *("USERPROFILE", "HOMEDRIVE", "HOMEPATH", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432", "PROGRAMDATA"),
    *("LOCALAPPDATA", "APPDATA", "TEMP", "TMP", "TMPDIR", "POWERSHELL", "PWSH", *_CERTIFICATES),
)

# For a client that has not been measured: fatal where both TypeScript SDKs fail, a risk where any client does.
UNMEASURED: dict[Oddity, Outcome] = {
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


@dataclass(frozen=True)
class Behaviour:
    # The variables that a server inherits; None for all of them.
    unix_variables: tuple[str, ...] | None = None
    windows_variables: tuple[str, ...] | None = None
    # A pattern for names that are withheld even so.
    withheld_variables: str = ""
    added_variables: Mapping[str, str] = field(default_factory=dict)
    # It builds a PATH of its own, which owes nothing to the user's shell.
    desktop_path: bool = False
    # It asks the login shell for PATH after it has started.
    reads_shell_path: bool = False
    appends_path: bool = False
    expands_tilde: Literal["never", "always", "in-project"] = "never"
    # With no arguments, the command is split at spaces.
    splits_command: bool = False
    through_shell: bool = False
    # It does not start a server whose envFile cannot be read.
    needs_env_file: bool = False
    # How it starts a .cmd file on Windows: properly, as `cmd /C path arguments`, or perhaps not at all.
    batch_files: Literal["handled", "plain-cmd", "unsure"] = "handled"
    # Where a server starts when neither its entry nor a project says.
    start_folder: Literal["root", "home", "current"] = "home"

    client_name: str = "mcptray"
    protocol: str = LEGACY_VERSIONS[0]
    # How long it waits for `server/discover` before it falls back to `initialize`; None if it never asks.
    discover_seconds: float | None = None
    # It is not known to ask, and not known never to.
    may_discover: bool = True
    start_seconds: float = 60
    # The entry's field that changes that limit, and the seconds in its unit.
    timeout_field: str = ""
    timeout_unit: float = 1
    # How long a turn waits for servers that are still starting.
    turn_wait_seconds: float | None = None

    outcomes: Mapping[Oddity, Outcome] = field(default_factory=lambda: UNMEASURED)
    # A pattern for characters that it refuses in a tool's name.
    refused_in_names: str = ""
    # The longest name that it takes, once written as `name_format`.
    longest_name: int | None = None
    name_format: str = "{tool}"
    name_outcome: Outcome = "risk"
    # It turns odd characters into `_`, so two names can become one.
    collapses_names: bool = False
    most_tools: int | None = None

    def outcome(self, oddity: Oddity) -> Outcome:
        return self.outcomes.get(oddity, "ok")
