"""How a client would reach a remote entry: its transports, headers and proxy. Only a headers helper is run for it."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from mcptray.clients.launch.environment import assumed_environment
from mcptray.clients.launch.launch import launch_for
from mcptray.clients.launch.own_variables import with_own_variables
from mcptray.clients.table import is_shared, launching_client
from mcptray.clients.traits import Client
from mcptray.clients.translation import headers_helper
from mcptray.clients.variables import BRIDGE
from mcptray.common.network import is_this_computer
from mcptray.model import Entry, Installed, Transport
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.probe.remote import RemoteTarget

_BOTH: tuple[Transport, ...] = ("http", "sse")
_AUTHORITY_VARIABLES = ("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE")


@dataclass(frozen=True)
class ConnectionSettings:
    client: Client
    entry: Entry
    raw: Mapping[str, Any]
    target: RemoteTarget
    # In the order in which it tries them.
    transports: tuple[Transport, ...]
    # The transport that is not among them may work too.
    is_unsure: bool
    opens_stateless: bool
    # Variables that should supply a header, and that the client does not have.
    unset_variables: tuple[str, ...]
    env: Mapping[str, str]
    # Our bridge stands in for the client.
    is_bridged: bool
    # The entry is in a project's file, which other computers use too.
    is_shared: bool

    def proxy_for(self, url: str) -> str:
        return "" if self.is_bridged and is_loopback(url) else _proxy(self.env, url)


def connection_of(host: Host, installed: Installed, bridged: bool) -> ConnectionSettings:
    """Raises McptrayError if the command that makes the headers fails."""
    from mcptray.probe.remote import RemoteTarget  # Late, since it loads the HTTP library.

    client, entry = launching_client(installed), installed.entry
    behaviour = client.behaviour
    env = with_own_variables(host, installed.file, assumed_environment(host, behaviour))
    launch = launch_for(host, installed, env)
    # The entry may be a fix that is being tried, which `installed.raw` does not show yet.
    raw = client.dialect.write(entry, installed.raw)
    kind = (raw["transport"] if isinstance(raw.get("transport"), dict) else raw).get("type")
    stands_in = bridged or client.dialect.transports == ("stdio",)
    transports: tuple[Transport, ...] = (entry.transport,)
    is_unsure = behaviour.tries_both_transports is None
    is_untyped = not kind and "httpUrl" not in raw
    if stands_in or behaviour.tries_both_transports or (is_untyped and behaviour.untyped_url in ("either", "refused")):
        transports = _BOTH
    elif is_untyped and behaviour.untyped_url == "sse":
        transports = ("sse",)
    elif "sse" not in client.dialect.transports:
        transports = ("http",)

    headers, unset = {name: value.strip() for name, value in launch.headers.items()}, []
    for header, (variable, prefix) in _headers_from_variables(client, entry).items():
        if value := env.get(variable):
            headers[header] = prefix + value
        else:
            unset.append(variable)
    url = launch.url.strip()  # As every client's URL parser does.
    if bridged:
        fill = partial(BRIDGE.expand, value_of=lambda it: it.value_in(launch.env, ignore_case=host.is_windows))
        url, headers = fill(url), {name: fill(value) for name, value in headers.items()}
    if helper := headers_helper(entry, client):
        from mcptray.remote.headers_helper import helper_headers

        headers |= helper_headers(replace(host, env=env), replace(entry, url=url), helper)
    proxy = "" if stands_in and is_loopback(url) else _proxy(env, url)
    authorities = next(filter(None, map(env.get, _AUTHORITY_VARIABLES)), "")
    target = RemoteTarget(url, transports[0], headers, proxy, behaviour.protocol, behaviour.introduction, authorities)
    opens_stateless = stands_in or behaviour.discover_seconds is not None
    return ConnectionSettings(
        client,
        entry,
        raw,
        target,
        transports,
        is_unsure,
        opens_stateless,
        tuple(unset),
        env,
        stands_in,
        is_shared(installed.file),
    )


def _headers_from_variables(client: Client, entry: Entry) -> dict[str, tuple[str, str]]:
    named = entry.extra.get(client.features.get("header_variables", ""))
    found = {header: (str(variable), "") for header, variable in named.items()} if isinstance(named, dict) else {}
    if variable := entry.extra.get(client.features.get("token_variable", "")):
        found["Authorization"] = (str(variable), "Bearer ")
    return found


def host_of(url: str) -> str:
    """Empty unless it is a web address."""
    try:
        address = urlsplit(url)
        is_web = address.scheme in ("http", "https") and address.port != 0 and url.isprintable()
    except ValueError:
        return ""
    return (address.hostname or "") if is_web and " " not in address.netloc else ""


def is_loopback(url: str) -> bool:
    return is_this_computer(host_of(url))


def _proxy(env: Mapping[str, str], url: str) -> str:
    def variable(name: str) -> str:
        return env.get(name) or env.get(name.upper(), "")

    host = host_of(url)
    if not host or any(
        _exempts(rule, host, urlsplit(url).port) for rule in re.findall(r"[^,\s]+", variable("no_proxy"))
    ):
        return ""
    proxy = variable(f"{urlsplit(url).scheme}_proxy") or variable("all_proxy")
    proxy = re.sub("^socks://", "socks5://", proxy)  # As desktop proxy settings write it.
    return proxy if "://" in proxy or not proxy else f"http://{proxy}"


def _exempts(rule: str, host: str, port: int | None) -> bool:
    rule = rule.lower().removesuffix(f":{port}").strip("[]")
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(rule, strict=False)
    except ValueError:
        return rule == "*" or f".{host}".endswith("." + rule.lstrip("*."))
