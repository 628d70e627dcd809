"""Tries a remote entry as its client would and, if that fails, changes one thing at a time until it works.

Every attempt goes to the entry's own host and port, or to the same port under this computer's other names.
"""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

import httpx2

from mcptray.common.errors import McptrayError
from mcptray.common.masking.patterns import is_secret_name
from mcptray.doctor.findings import Finding
from mcptray.doctor.ids import FindingId
from mcptray.doctor.remote.connection import ConnectionSettings, connection_of, host_of, is_loopback
from mcptray.doctor.remote.evidence import RemoteEvidence
from mcptray.doctor.remote.refusals import refuses_host
from mcptray.doctor.rules import RULES, When, ask
from mcptray.model import Entry, Installed, Transport
from mcptray.probe.remote import Attempt, RemoteTarget, attempt, certificates
from mcptray.protocol.eras import LEGACY_VERSIONS
from mcptray.protocol.paging import Pages
from mcptray.remote.registration import Registrations, Terms
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.remote.server import Remote

# For a guess, and for an event stream that may never say where to post.
_SHORT_WAIT = 5.0
_TRANSPORTS: tuple[Transport, ...] = ("http", "sse")


@dataclass(frozen=True)
class RemoteCheck:
    findings: tuple[Finding, ...]
    # The raw result of `initialize` or `server/discover`.
    handshake: Mapping[str, Any] | None = None
    # None if the client would get no list.
    listed: Pages | None = None


async def check_remote(host: Host, installed: Installed, timeout: float, *, bridged: bool = False) -> RemoteCheck:
    """With `bridged`, our bridge would make the connection in the client's place."""
    try:
        connection = await asyncio.to_thread(connection_of, host, installed, bridged)
    except McptrayError as error:
        return RemoteCheck((Finding(FindingId.REMOTE_AUTH, error.title, remedy=error.remedy),))
    evidence = replace(await gather(connection, timeout), is_bridge_trial=bridged)
    if evidence.offers_sign_in and connection.is_bridged:
        evidence = replace(evidence, needs_client=await _unmet_terms(host, connection.target.url))
    return judge(evidence)


async def _unmet_terms(host: Host, url: str) -> Terms | None:
    """What the user must do before our bridge can sign in. None if nothing, or if the server does not say."""

    def remote() -> "Remote":
        from mcptray.remote.server import Remote  # Late, since it loads the SDK.

        return Remote(host, Entry("", url=url, transport="http"), sign_in=False)

    with contextlib.suppress(McptrayError, TimeoutError):
        if not Registrations(host.data_dir).get(url):
            asking = await asyncio.to_thread(remote)
            terms = await asyncio.wait_for(asking.sign_in_terms(), 2 * _SHORT_WAIT)
            return None if terms.registers else terms
    return None


def judge(evidence: RemoteEvidence) -> RemoteCheck:
    cause = next((found for rule in RULES[When.NOT_REACHED] if (found := list(rule(evidence)))), [])
    findings = (*ask(When.REMOTE_ENTRY, evidence), *cause, *ask(When.REMOTE_REPLIES, evidence))
    is_broken = any(finding.severity == "error" for finding in findings)
    # A variation that only drew a warning is one that the client may well find by itself.
    reached = evidence.better if evidence.better and not is_broken else evidence.own
    if reached is None or not reached.is_connected:
        return RemoteCheck(findings)
    return RemoteCheck(findings, reached.handshake, None if is_broken else reached.listed)


async def gather(connection: ConnectionSettings, timeout: float) -> RemoteEvidence:
    if not host_of(connection.target.url):
        return RemoteEvidence(connection, None)
    own = await _as_client(connection, timeout)
    if refuses_host(own):
        local = _other_names(own.target.url) if is_loopback(own.target.url) else []
        return RemoteEvidence(
            connection, own, await _first_to_work([replace(own.target, url=url) for url in local], timeout)
        )
    if own.status in (401, 403):
        better = await _first_to_work(list(_other_credentials(connection, own.target)), timeout)
        return RemoteEvidence(connection, own, better, await _offers_sign_in(own))
    if own.handshake is not None:
        return RemoteEvidence(connection, own)
    failed: list[Attempt] = []
    for targets in _variations(connection, own):
        if better := await _first_to_work(targets, timeout, failed):
            return RemoteEvidence(connection, own, better)
    furthest = max([own, *failed], key=lambda one: one.progress)
    proof = await _proof(furthest, timeout)
    return RemoteEvidence(connection, own, furthest=None if furthest is own else furthest, proof=proof)


async def _proof(failed: Attempt, timeout: float) -> Attempt | None:
    target = failed.target
    if failed.endpoint:
        folders = urlsplit(target.url).path.rstrip("/").split("/")[:-1]
        prefixes = ["/".join(folders[:count]) for count in range(2, len(folders) + 1)]
        return await _first_to_work([replace(target, endpoint_prefix=prefix) for prefix in prefixes[:4]], timeout)
    if target.proxy and (not failed.is_connected or failed.status == 407):
        # Any answer will do, so neither the headers nor the path, which may hold secrets, go another way than usual.
        address = urlsplit(target.url)
        origin = f"{address.scheme}://{address.netloc.rpartition('@')[2]}/"
        direct = await attempt(replace(target, url=origin, proxy="", headers={}), min(timeout, _SHORT_WAIT))
        return direct if direct.is_connected else None
    return None


async def _as_client(connection: ConnectionSettings, timeout: float) -> Attempt:
    target = connection.target
    if connection.opens_stateless and target.transport == "http":
        stateless = await attempt(replace(target, version=None), min(timeout, _SHORT_WAIT))
        if stateless.listed:
            return stateless
    first = await attempt(target, timeout if target.transport == "http" else min(timeout, 2 * _SHORT_WAIT))
    if first.refusal and first.handshake is None and first.status not in (401, 403) and len(connection.transports) > 1:
        second = await attempt(replace(target, transport=connection.transports[1]), min(timeout, _SHORT_WAIT))
        return max(first, second, key=lambda one: one.progress)
    return first


async def _first_to_work(
    targets: Sequence[RemoteTarget], timeout: float, failed: list[Attempt] | None = None
) -> Attempt | None:
    """All are tried at once, and the earliest in the list wins. Those that do not work are added to `failed`."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(attempt(target, min(timeout, _SHORT_WAIT))) for target in targets]
        for task in tasks:
            if (found := await task).listed:
                for other in tasks:
                    other.cancel()
                return found
            if failed is not None:
                failed.append(found)
    return None


def _variations(connection: ConnectionSettings, own: Attempt) -> Iterator[list[RemoteTarget]]:
    target = own.target
    address = urlsplit(target.url)
    if is_loopback(target.url) and (target.proxy or not own.is_connected):
        urls = _other_names(target.url)
        urls += [address._replace(scheme="http").geturl()] if own.trouble in ("not-tls", "broken") else []
        routes = [(url, "") for url in urls if url != target.url and not connection.proxy_for(url)]
        routes += [(url, "") for url in (target.url, *urls) if target.proxy]
        yield [
            replace(target, url=url, proxy=proxy, transport=kind)
            for url, proxy in dict.fromkeys(routes)
            for kind in connection.transports
        ]
    if not own.is_connected or (own.status or 0) in (407, 429, 502, 503, 504):
        return
    if target.transport == "http" and (own.rpc_error or own.status == 400):
        for version in (*(version for version in LEGACY_VERSIONS if version != target.version), None):
            yield [replace(target, version=version)]
    elif own.rpc_error:
        yield [replace(target, version=version) for version in LEGACY_VERSIONS if version != target.version]
    supported = [kind for kind in _TRANSPORTS if kind in connection.client.dialect.transports or connection.is_bridged]
    others = [kind for kind in _TRANSPORTS if kind not in supported]
    urls = [target.url, *_nearby(own)]
    for kinds in (supported, others):
        pairs = [
            (url, kind) for url in urls for kind in kinds if url != target.url or kind not in connection.transports
        ]
        yield [replace(target, url=url, transport=kind) for url, kind in pairs]


def _other_names(url: str) -> list[str]:
    address = urlsplit(url)
    port = f":{address.port}" if address.port else ""
    return [address._replace(netloc=name + port).geturl() for name in ("127.0.0.1", "localhost", "[::1]")]


def _nearby(own: Attempt) -> list[str]:
    """Where the server redirects to, and the paths that servers usually have."""
    url = own.target.url
    address = urlsplit(url)
    base = address.path.rstrip("/").removesuffix("/messages").removesuffix("/sse").removesuffix("/mcp")
    paths = (f"{base}/mcp", f"{base}/sse", f"{base}/mcp/", base or "/", "/mcp", "/sse")
    urls = [address._replace(path=path).geturl() for path in paths]
    with contextlib.suppress(ValueError):
        if own.refusal and host_of(moved := urljoin(url, own.refusal.headers.get("location", ""))) == host_of(url):
            urls.insert(0, moved)
    return [other for other in dict.fromkeys(urls) if other != url]


def _other_credentials(connection: ConnectionSettings, target: RemoteTarget) -> Iterator[RemoteTarget]:
    """A token that the entry already has, sent the way that most servers want it."""
    sent = next((value for name, value in target.headers.items() if name.lower() == "authorization"), None)
    rest = {name: value for name, value in target.headers.items() if name.lower() != "authorization"}
    if sent is not None:
        tokens = [sent.split()[-1]] if sent.split() else []
    else:
        written = {**connection.entry.env, **rest}
        tokens = [value for name, value in written.items() if is_secret_name(name)][:2]
        # A token that was written where its variable's name belongs.
        tokens += [name for name in connection.unset_variables if not name.isupper()][:1]
    for token in tokens:
        if (header := f"Bearer {token.removeprefix('Bearer ')}") != sent and "$" not in token:
            yield replace(target, headers=rest | {"Authorization": header})


async def _offers_sign_in(own: Attempt) -> bool:
    if own.refusal and "resource_metadata" in own.refusal.headers.get("www-authenticate", ""):
        return True
    trusted = certificates(own.target.authorities)
    with contextlib.suppress(httpx2.HTTPError, TimeoutError):
        async with (
            asyncio.timeout(_SHORT_WAIT),
            httpx2.AsyncClient(proxy=own.target.proxy or None, verify=trusted, trust_env=False) as client,
        ):
            for name in ("oauth-protected-resource", "oauth-authorization-server"):
                async with client.stream("GET", urljoin(own.target.url, f"/.well-known/{name}")) as response:
                    if response.is_success and "json" in response.headers.get("content-type", ""):
                        return True
    return False
