"""One attempt to list a remote server's tools, with what went wrong kept as raw evidence. It calls no tool."""

import asyncio
import contextlib
import functools
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import httpx2

from mcptray import __version__
from mcptray.model import Transport
from mcptray.probe.http import HttpRefusedError, RawHttp, RawSse, RawStreamableHttp
from mcptray.probe.session import RawSession, SessionClosedError
from mcptray.protocol.eras import LEGACY_VERSIONS
from mcptray.protocol.introduction import Introduction
from mcptray.protocol.messages import Message
from mcptray.protocol.paging import Pages

Trouble = Literal["no-such-host", "refused", "certificate", "not-tls", "timeout", "proxy", "broken"]


@dataclass(frozen=True)
class RemoteTarget:
    url: str
    transport: Transport = "http"
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    proxy: str = ""
    # None opens as the stateless era does.
    version: str | None = LEGACY_VERSIONS[0]
    client: Introduction = field(default_factory=Introduction)
    # A file of certificate authorities that the client trusts besides the system's.
    authorities: str = ""
    # For an experiment: what to put before the path to which an SSE stream says to post.
    endpoint_prefix: str = ""


@dataclass
class Attempt:
    target: RemoteTarget
    # Some HTTP response came.
    is_connected: bool = False
    trouble: Trouble | None = None
    detail: str = ""
    refusal: HttpRefusedError | None = None
    # The reply to the opening request, be it a result or an error.
    opening: Message | None = None
    listed: Pages | None = None
    notification_reply: str = ""
    # An SSE stream opened, and where it said to post.
    is_streaming: bool = False
    endpoint: str = ""

    @property
    def progress(self) -> tuple[bool, ...]:
        """Sorts attempts by how far they got."""
        speaks_mcp = self.rpc_error is not None
        return self.handshake is not None, bool(self.endpoint), speaks_mcp, self.is_streaming, self.status == 401

    @property
    def handshake(self) -> Message | None:
        result = (self.opening or {}).get("result")
        return result if isinstance(result, dict) else None

    @property
    def status(self) -> int | None:
        return self.refusal.status if self.refusal else None

    @property
    def rpc_error(self) -> Message | None:
        """The protocol's own error in answer to the opening."""
        error = (self.opening or {}).get("error") or (self.refusal and not self.opening and self.refusal.rpc_error)
        return error if isinstance(error, dict) else None


async def attempt(target: RemoteTarget, timeout: float) -> Attempt:
    """`timeout` is for each wait: the opening, and the list."""
    result = Attempt(target)
    try:
        client = httpx2.AsyncClient(
            headers={"User-Agent": f"mcptray/{__version__}", **target.headers},
            proxy=target.proxy or None,
            verify=await asyncio.to_thread(certificates, target.authorities),
            trust_env=False,
            timeout=None,
        )
        is_sse = target.transport == "sse"
        http = RawSse(client, target.url, target.endpoint_prefix) if is_sse else RawStreamableHttp(client, target.url)
    except (ValueError, ImportError, httpx2.InvalidURL) as error:  # A header, a URL or a kind of proxy.
        return Attempt(target, trouble="broken", detail=str(error))
    async with client, RawSession(http, http, target.client) as session:
        running = asyncio.create_task(http.run())
        try:
            await _converse(session, result, timeout)
        except TimeoutError:
            result.trouble = "timeout"
        except SessionClosedError:
            _note_failure(result, http)
        finally:
            running.cancel()
            await asyncio.wait([running])
        result.is_connected, result.notification_reply = http.is_connected, http.notification_reply
        result.is_streaming, result.endpoint = http.is_streaming, http.endpoint
        await http.end()
    return result


async def _converse(session: RawSession, result: Attempt, timeout: float) -> None:
    version = result.target.version
    result.opening = await (session.initialize(version, timeout) if version else session.discover(timeout))
    if result.handshake is not None and (version or session.is_modern):
        result.listed = await session.list_tools(timeout)


def _note_failure(result: Attempt, http: RawHttp) -> None:
    if isinstance(http.failure, HttpRefusedError):
        result.refusal = http.failure
        return
    causes: list[BaseException] = [http.failure] if http.failure else []
    for cause in causes:
        following = [*getattr(cause, "exceptions", ()), cause.__cause__ or cause.__context__]
        causes += [error for error in following if error and error not in causes]
    kinds: dict[type[BaseException], Trouble] = {
        ssl.SSLCertVerificationError: "certificate",
        ssl.SSLError: "not-tls",
        socket.gaierror: "no-such-host",
        ConnectionRefusedError: "refused",
        httpx2.ProxyError: "proxy",
    }
    for kind, trouble in kinds.items():
        if found := next((cause for cause in causes if isinstance(cause, kind)), None):
            result.trouble, result.detail = trouble, str(found)
            return
    result.trouble, result.detail = "broken", next((str(cause) for cause in reversed(causes) if str(cause)), "")


@functools.cache
def certificates(authorities: str) -> ssl.SSLContext:
    context = httpx2.create_ssl_context()
    # A client, too, goes on without a file that it cannot read.
    with contextlib.suppress(OSError):
        if authorities:
            context.load_verify_locations(authorities)
    return context
