"""Tries a remote entry as its client would and, if that fails, changes one thing at a time until it works.

Every attempt goes to the entry's own host and port, or to the same port under this computer's other names.
"""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import urljoin, urlsplit

import httpx2

from mcptray.common.masking.redaction import is_secret_name
from mcptray.doctor.remote.manners import Manners, host_of, is_loopback
from mcptray.model import Transport
from mcptray.probe.remote import Attempt, Target, attempt, certificates
from mcptray.protocol.eras import LEGACY_VERSIONS

# For a guess, and for an event stream that may never say where to post.
_SHORT_WAIT = 5.0
_TRANSPORTS: tuple[Transport, ...] = ("http", "sse")


@dataclass(frozen=True)
class RemoteEvidence:
    manners: Manners
    # What the client gets. None if the URL is no web address.
    own: Attempt | None
    # The nearest variation that gets further.
    better: Attempt | None = None
    # The server says where to sign in.
    offers_sign_in: bool = False


async def gather(manners: Manners, timeout: float) -> RemoteEvidence:
    if not host_of(manners.target.url):
        return RemoteEvidence(manners, None)
    own = await _as_client(manners, timeout)
    if own.status in (401, 403):
        better = await _first_to_work(list(_other_credentials(manners, own.target)), timeout)
        return RemoteEvidence(manners, own, better, await _offers_sign_in(own))
    if own.handshake is not None:
        return RemoteEvidence(manners, own)
    for targets in _variations(manners, own):
        if better := await _first_to_work(targets, timeout):
            return RemoteEvidence(manners, own, better)
    return RemoteEvidence(manners, own)


async def _as_client(manners: Manners, timeout: float) -> Attempt:
    target = manners.target
    if manners.opens_stateless and target.transport == "http":
        stateless = await attempt(replace(target, version=None), min(timeout, _SHORT_WAIT))
        if stateless.listed:
            return stateless
    first = await attempt(target, timeout if target.transport == "http" else min(timeout, 2 * _SHORT_WAIT))
    if first.refusal and first.handshake is None and first.status not in (401, 403) and len(manners.transports) > 1:
        second = await attempt(replace(target, transport=manners.transports[1]), min(timeout, _SHORT_WAIT))
        return second if second.handshake is not None or second.status == 401 else first
    return first


async def _first_to_work(targets: Sequence[Target], timeout: float) -> Attempt | None:
    """All are tried at once, and the earliest in the list wins."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(attempt(target, min(timeout, _SHORT_WAIT))) for target in targets]
        for task in tasks:
            if (found := await task).listed:
                for other in tasks:
                    other.cancel()
                return found
    return None


def _variations(manners: Manners, own: Attempt) -> Iterator[list[Target]]:
    target = own.target
    address = urlsplit(target.url)
    if is_loopback(target.url) and (target.proxy or not own.is_connected):
        port = f":{address.port}" if address.port else ""
        urls = [address._replace(netloc=name + port).geturl() for name in ("127.0.0.1", "localhost", "[::1]")]
        urls += [address._replace(scheme="http").geturl()] if own.trouble in ("not-tls", "broken") else []
        routes = [(url, "") for url in urls if url != target.url and not manners.proxy_for(url)]
        routes += [(url, "") for url in (target.url, *urls) if target.proxy]
        yield [
            replace(target, url=url, proxy=proxy, transport=kind)
            for url, proxy in dict.fromkeys(routes)
            for kind in manners.transports
        ]
    if not own.is_connected or (own.status or 0) in (429, 502, 503, 504):
        return
    if target.transport == "http" and (own.rpc_error or own.status == 400):
        for version in (*(version for version in LEGACY_VERSIONS if version != target.version), None):
            yield [replace(target, version=version)]
    elif own.rpc_error:
        yield [replace(target, version=version) for version in LEGACY_VERSIONS if version != target.version]
    supported = [kind for kind in _TRANSPORTS if kind in manners.client.dialect.transports or manners.is_bridged]
    others = [kind for kind in _TRANSPORTS if kind not in supported]
    urls = [target.url, *_nearby(own)]
    for kinds in (supported, others):
        pairs = [(url, kind) for url in urls for kind in kinds if url != target.url or kind not in manners.transports]
        yield [replace(target, url=url, transport=kind) for url, kind in pairs]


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


def _other_credentials(manners: Manners, target: Target) -> Iterator[Target]:
    """A token that the entry already has, sent the way that most servers want it."""
    sent = next((value for name, value in target.headers.items() if name.lower() == "authorization"), None)
    rest = {name: value for name, value in target.headers.items() if name.lower() != "authorization"}
    if sent is not None:
        tokens = [sent.split()[-1]] if sent.split() else []
    else:
        written = {**manners.entry.env, **rest}
        tokens = [value for name, value in written.items() if is_secret_name(name)][:2]
        # A token that was written where its variable's name belongs.
        tokens += [name for name in manners.unset_variables if not name.isupper()][:1]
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
