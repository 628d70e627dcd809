"""The one place that makes an SDK transport for a remote server, and that explains why one failed."""

import contextlib
import json
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp.client._transport import TransportStreams
from mcp.client.oauth import (
    AuthorizationFailedError,
    AuthorizationRequiredError,
    OAuthError,
    PreRegistrationRequiredError,
    UserAuth,
)
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from mcptray import __version__
from mcptray.clients.wrapping.bridge import HEADERS_HELPER, check_remote
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import redact
from mcptray.common.network import is_this_computer
from mcptray.model import Entry
from mcptray.remote.headers_helper import HelperAuth
from mcptray.remote.registration import Terms, terms_of
from mcptray.remote.signin import OpenUrl, user_auth
from mcptray.system.host import Host

LARGEST_MESSAGE = 64 * 1024 * 1024
# A tool call may take any time: the client has the deadline, and cancels.
_TIMEOUT = httpx2.Timeout(30, read=None)


class Remote:
    """A remote entry whose variables are already expanded.

    Saved sign-in tokens are always used, unless the entry has its own `Authorization` header or a headers helper.
    With `sign_in`, a server that asks for a sign-in opens the browser, or `open_url` is given the address.
    """

    def __init__(self, host: Host, entry: Entry, *, sign_in: bool = True, open_url: OpenUrl | None = None) -> None:
        check_remote(entry)
        self.entry = entry
        # Of the latest answer to a message of ours. The SDK's errors leave it out.
        self.last_status: int | None = None
        self._refusals: dict[str, int] = {}
        self._refused: anyio.Event | None = None
        self._headers = httpx2.Headers({"User-Agent": f"mcptray/{__version__}"})
        self._headers.update({name: value.strip() for name, value in entry.headers.items()})
        self._address = urlsplit(entry.url)
        self.auth: UserAuth | None = None
        self._host = host
        self._has_challenged = False
        self._helper = entry.extra.get(HEADERS_HELPER)
        if "authorization" not in self._headers and not self._address.username and not self._helper:
            self.auth = user_auth(host.data_dir, entry.url, self._plain_client, sign_in=sign_in, open_url=open_url)

    @contextlib.asynccontextmanager
    async def transport(self) -> AsyncIterator[TransportStreams]:
        """What `mcp.Client` takes as its target. Each call makes a new connection."""
        url = self.entry.url
        self.last_status = None
        if self.entry.transport == "sse":
            self._refused = anyio.Event()
            async with (
                sse_client(url, httpx_client_factory=self._client, max_sse_event_size=LARGEST_MESSAGE) as streams,
                anyio.create_task_group() as tasks,
            ):
                tasks.start_soon(self._fail_when_refused, self._refused)
                yield streams
                tasks.cancel_scope.cancel()
            return
        async with (
            self._client() as client,
            streamable_http_client(
                url, http_client=client, max_sse_event_size=LARGEST_MESSAGE, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    async def sign_in_terms(self) -> Terms:
        """Asks without credentials, and registers nothing."""
        try:
            async with self._plain_client() as client:
                for method, body in (("POST", {"jsonrpc": "2.0", "id": 1, "method": "ping"}), ("GET", None)):
                    async with client.stream(method, self.entry.url, json=body) as response:
                        if challenge := response.headers.get("www-authenticate", ""):
                            break
            return await terms_of(self.entry.url, challenge, self._plain_client)
        except (httpx2.HTTPError, OAuthError) as error:
            raise self.explain(error) from error

    def take_refusal(self, request_id: object) -> int | None:
        """The HTTP status with which that very request was refused. `last_status` may be another's."""
        return self._refusals.pop(repr(request_id), None)

    def fall_back_to_sse(self) -> bool:
        """After a failed handshake: whether the server may speak the old transport, which is then used from now on."""
        if self.entry.transport == "sse" or self.last_status not in (400, 404, 405):
            return False
        self.entry = replace(self.entry, transport="sse")
        return True

    def explain(self, error: BaseException | None, status: int | None = None) -> McptrayError:
        """Why the connection or a request failed, from the error (groups and causes too) and an HTTP status."""
        causes, status = list(_causes(error)), status or self.last_status
        host = self._address.netloc.rpartition("@")[2]
        for cause in causes:
            if isinstance(cause, McptrayError):
                return cause
            if isinstance(cause, OAuthError):
                return self._explain_sign_in(cause, host)
            if isinstance(cause, httpx2.RequestError):
                return McptrayError(
                    tr("{host} cannot be reached: {reason}", host=host, reason=self._reason(cause)),
                    tr("Check the address, the network and any proxy, and that the server is running."),
                )
        if status in (401, 403):
            return McptrayError(
                tr("{host} refused the credentials (HTTP {status}).", host=host, status=status),
                tr("Check the token or key in the entry's headers. It may have expired."),
            )
        if status and status >= 300:
            return McptrayError(
                tr("{host} answered with HTTP {status}.", host=host, status=status),
                tr("Check that the address is the server's MCP endpoint, which often ends in /mcp or /sse."),
            )
        reason = self._reason(causes[0]) if causes else tr("it was closed")
        return McptrayError(tr("The connection to {host} failed: {reason}", host=host, reason=reason), tr("Try again."))

    def _explain_sign_in(self, error: OAuthError, host: str) -> McptrayError:
        # Without a challenge the SDK has only guessed at a sign-in, and the server more likely wants a key.
        if isinstance(error, PreRegistrationRequiredError) and self._has_challenged:
            # The bridge is not told its entry's name.
            return Terms(error.issuer).refusal("NAME")
        if isinstance(error, AuthorizationRequiredError):
            return McptrayError(
                tr("{host} needs you to sign in.", host=host),
                tr("List its tools in mcptray, which opens the sign-in page in your browser."),
            )
        if isinstance(error, AuthorizationFailedError):
            return McptrayError(
                tr("Signing in to {host} did not finish: {reason}", host=host, reason=self._reason(error)),
                tr("Try again, and allow access on the page that opens in your browser."),
            )
        return McptrayError(
            tr(
                "{host} wants credentials, and signing in is not possible: {reason}",
                host=host,
                reason=self._reason(error),
            ),
            tr("If its instructions give a token or a key, add that to the entry's headers."),
        )

    def _reason(self, error: BaseException) -> str:
        return redact(str(error).partition("\n")[0] or type(error).__name__, self.entry.headers.values())

    def _client(self, *_: Any, **__: Any) -> httpx2.AsyncClient:
        """Takes, and ignores, the headers, timeout and auth that the SSE transport gives its factory."""
        client = self._plain_client()
        client.headers.update(self._headers)
        client.timeout = _TIMEOUT
        client.event_hooks = {"response": [self._note_status]}
        if self.auth:
            client.auth = self.auth
        elif self._helper:
            client.auth = HelperAuth(self._host, self.entry, self._helper)
        return client

    def _plain_client(self) -> httpx2.AsyncClient:
        # A system proxy cannot reach this computer's own ports.
        return httpx2.AsyncClient(timeout=30, trust_env=not is_this_computer(self._address.hostname or ""))

    async def _note_status(self, response: httpx2.Response) -> None:
        self._has_challenged |= "www-authenticate" in response.headers
        if response.request.method == "POST" or self.entry.transport == "sse":
            self.last_status = response.status_code
        if response.request.method == "POST" and (response.is_error or self._refusals):
            request_id = json.loads(await response.request.aread()).get("id")
            self.take_refusal(request_id)  # It may be the same request again, after a sign-in.
            if response.is_error and request_id is not None:
                self._refusals[repr(request_id)] = response.status_code
        may_sign_in = self.auth is not None and response.status_code in (401, 403)
        if self._refused and response.is_error and not may_sign_in:
            self._refused.set()

    async def _fail_when_refused(self, refused: anyio.Event) -> None:
        """The SDK's SSE transport only logs a message that the server refused, and its sender would wait for ever."""
        await refused.wait()
        raise self.explain(None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _causes(inner)
    elif error is not None:
        yield error
        yield from _causes(error.__cause__)
