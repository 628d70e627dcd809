"""Entries that name our bridge. They are written into clients' files, so every form ever released must parse.

    mcptray-bridge --data DIR --url URL [--transport sse] [--secret-header NAME=KEY]... [--header "NAME: VALUE"]...
                   [--only-tool NAME]... [--hide-tool NAME]... [--headers-helper COMMAND --name NAME]

KEY is where the `SecretStore` has that header's value. This module does not import the SDK.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mcptray.common.errors import McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.common.secrets import Place, SecretStore
from mcptray.model import Entry, Transport
from mcptray.system.host import Host
from mcptray.system.programs import own_arguments, own_program

PROGRAM = "mcptray-bridge"
USAGE = (
    f"usage: {PROGRAM} --url URL [--transport http|sse] [--header 'NAME: VALUE']... "
    "[--secret-header NAME=KEY]... [--only-tool NAME]... [--hide-tool NAME]... "
    "[--headers-helper COMMAND] [--name NAME] [--data DIR]"
)
ONLY_TOOLS, HIDDEN_TOOLS, HEADERS_HELPER = "--only-tool", "--hide-tool", "--headers-helper"
# What the bridge can do in a client's place, with the option for each. On the way to or from the bridge, a remote
# entry holds these options among its extra fields.
BRIDGE_FEATURES = {"only_tools": ONLY_TOOLS, "hidden_tools": HIDDEN_TOOLS, "headers_helper": HEADERS_HELPER}
_TRANSPORTS: dict[str, Transport] = {"http": "http", "sse": "sse"}


@dataclass(frozen=True)
class BridgeInvocation:
    url: str
    transport: Transport = "http"
    data_dir: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    # A header's name, and the key of its value in the SecretStore.
    secret_headers: tuple[tuple[str, str], ...] = ()
    # What the bridge does in the client's place, keyed by option: see BRIDGE_FEATURES.
    features: Mapping[str, Any] = field(default_factory=dict)
    # The server's name, which a headers helper is told.
    name: str = ""

    def arguments(self) -> tuple[str, ...]:
        arguments = ["--data", self.data_dir, "--url", self.url]
        if self.transport == "sse":
            arguments += ["--transport", "sse"]
        for name, key in self.secret_headers:
            arguments += ["--secret-header", f"{name}={key}"]
        for name, value in self.headers:
            arguments += ["--header", f"{name}: {value}"]
        for option, value in self.features.items():
            # An empty list of allowed tools allows none, so it has to be written too.
            for item in [value] if isinstance(value, str) else value or [""]:
                arguments += [option, item]
        if self.name:
            arguments += ["--name", self.name]
        return tuple(arguments)

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> "BridgeInvocation":
        """Raises ValueError when the arguments are not ours."""
        options: dict[str, str] = {}
        features: dict[str, Any] = {}
        headers, secret_headers = [], []
        for flag, value in itertools.zip_longest(arguments[::2], arguments[1::2], fillvalue=""):
            if flag == "--header" and ":" in value:
                name, _, value = value.partition(":")
                headers.append((name.strip(), value.strip()))
            elif flag == "--secret-header" and "=" in value:
                name, _, key = value.partition("=")
                secret_headers.append((name, key))
            elif flag in (ONLY_TOOLS, HIDDEN_TOOLS):
                features.setdefault(flag, []).extend(filter(None, [value]))
            elif flag == HEADERS_HELPER and value:
                features[flag] = value
            elif flag in ("--data", "--url", "--transport", "--name") and value:
                options[flag] = value
            else:
                raise ValueError(USAGE)
        transport = _TRANSPORTS.get(options.get("--transport", "http"))
        if "--url" not in options or transport is None:
            raise ValueError(USAGE)
        data_dir, name = options.get("--data", ""), options.get("--name", "")
        return cls(options["--url"], transport, data_dir, tuple(headers), tuple(secret_headers), features, name)

    def remote_entry(self, host: Host, name: str) -> Entry:
        """The remote server, with every header's value. This may wait for the keychain."""
        store = SecretStore(self.data_dir or host.data_dir)
        headers = dict(self.headers)
        for header, key in self.secret_headers:
            if (value := store.get(key)) is None:
                raise McptrayError(
                    tr("The saved value of the header {header} is missing.", header=header),
                    tr("Install the server again and give that header its value."),
                )
            headers[header] = value
        return Entry(name, url=self.url, transport=self.transport, headers=headers, extra=self.features)


def bridge_invocation(entry: Entry) -> BridgeInvocation | None:
    """What the entry asks of our bridge, or None if it starts something else."""
    return own_arguments(entry.argv, PROGRAM, BridgeInvocation.parse)


def bridged_entry(host: Host, entry: Entry, *, store: bool = True) -> Entry:
    """A stdio entry that reaches the remote `entry` through the bridge.

    Any header can be a credential, whatever its name, so all go to the keychain but those that name a variable.
    The entry's extra fields must already suit a command: see `translate`.
    With `store=False` the entry is the same and nothing is stored, for a dry run.
    """
    check_remote(entry)
    secrets = SecretStore(host.data_dir)
    headers, secret_headers = [], []
    for header, value in entry.headers.items():
        if re.search(r"\$\{|\{(env|file):", value):
            headers.append((header, value))
            continue
        key = _key_for(secrets, entry.name, header, value)
        secret_headers.append((header, key))
        if store:
            secrets.set(key, value)
    features = {key: value for key, value in entry.extra.items() if key in BRIDGE_FEATURES.values()}
    name = entry.name if HEADERS_HELPER in features else ""
    args = BridgeInvocation(
        entry.url, entry.transport, str(host.data_dir), tuple(headers), tuple(secret_headers), features, name
    ).arguments()
    extra = {key: value for key, value in entry.extra.items() if key not in features}
    return Entry(entry.name, str(own_program(PROGRAM)), args, entry.env, entry.cwd, enabled=entry.enabled, extra=extra)


def without_bridge(host: Host, entry: Entry) -> Entry:
    """The remote entry that the bridge stands for, secret headers included. Any other entry is returned as it is.

    The bridge's options are among its extra fields, so it needs `translate` before a client is given it.
    """
    invocation = bridge_invocation(entry)
    if invocation is None:
        return entry
    remote = invocation.remote_entry(host, entry.name)
    return replace(remote, env=entry.env, cwd=entry.cwd, enabled=entry.enabled, extra={**entry.extra, **remote.extra})


def secret_places(host: Host, entry: Entry) -> set[Place]:
    """Where a bridged entry's headers are stored. "file" means that there was no keychain."""
    invocation = bridge_invocation(entry)
    if invocation is None:
        return set()
    secrets = SecretStore(Path(invocation.data_dir or host.data_dir))
    return {place for _, key in invocation.secret_headers if (place := secrets.place(key))}


def check_remote(entry: Entry) -> None:
    """Refuses what HTTP cannot carry. A header's value is never quoted, as it may be a secret."""
    try:
        address = urlsplit(entry.url)
        is_web_address = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        is_web_address = False
    if not is_web_address or not entry.url.isprintable():
        raise UsageError(
            tr("The address of {name} is not a web address.", name=entry.name),
            tr("Write it in full, such as https://example.com/mcp."),
        )
    for header, value in entry.headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", header, re.ASCII) or not re.fullmatch(r"[\t -~]*", value.strip()):
            raise UsageError(
                tr("The header {header} has a character that HTTP does not allow.", header=header),
                tr("Look for a line break, a curly quote or a full-width character in its name and its value."),
            )


def _key_for(secrets: SecretStore, server: str, header: str, value: str) -> str:
    """A new value gets a new key, so that it changes no other client's entry, and undo brings the old one back."""
    keys = (f"bridge/{server}/{header.lower()}/{number}" for number in itertools.count(1))
    return next(key for key in keys if secrets.get(key) in (None, value))
