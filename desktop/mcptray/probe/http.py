"""The two HTTP transports as the byte streams that a `RawSession` reads and writes."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

import httpx2

from mcptray.protocol.eras import META
from mcptray.protocol.framing import MOST_BYTES
from mcptray.protocol.messages import Message, parse, part

_SAMPLE_BYTES = 65536
_MOST_REDIRECTS = 3


@dataclass(eq=False)
class HttpRefusedError(Exception):
    """An HTTP response that was not what the transport needs."""

    method: str
    status: int
    headers: Mapping[str, str]
    body: str
    url: str = ""

    @property
    def rpc_error(self) -> Message | None:
        reply = parse(self.body.encode())
        return reply["error"] if "jsonrpc" in reply and isinstance(reply.get("error"), dict) else None


class RawHttp:
    """Sends messages in order. On the first failure it ends the session's input, and `failure` says why."""

    def __init__(self, client: httpx2.AsyncClient, url: str) -> None:
        self.failure: Exception | None = None
        self.is_connected = False
        # What came back for a notification, where nothing should have.
        self.notification_reply = ""
        # For the older transport: its stream has opened, and where that said to post.
        self.is_streaming = False
        self.endpoint = ""
        self._client = client
        self._url = httpx2.URL(url)
        self._outgoing: asyncio.Queue[Message] = asyncio.Queue()
        # Bounded, so that a server that floods is read no faster than the session gives up on it.
        self._incoming: asyncio.Queue[bytes] = asyncio.Queue(16)

    def write(self, data: bytes) -> None:
        self._outgoing.put_nowait(json.loads(data))

    async def read(self, n: int = -1, /) -> bytes:
        return await self._incoming.get()

    async def run(self) -> None:
        try:
            await self._exchange()
        except* (HttpRefusedError, httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as group:
            self.failure = group.exceptions[0]
        await self._incoming.put(b"")

    async def end(self) -> None:
        """Tells the server that the session is over, where the transport has a way."""

    async def _exchange(self) -> None:
        raise NotImplementedError

    @contextlib.asynccontextmanager
    async def _request(self, method: str, url: httpx2.URL, **options: Any) -> AsyncIterator[httpx2.Response]:
        """Follows a redirect only where it keeps the method and the host, since the headers may hold secrets."""
        for remaining in reversed(range(_MOST_REDIRECTS + 1)):
            async with self._client.stream(method, url, **options) as response:
                self.is_connected = True
                target = url.join(response.headers.get("location", ""))
                keeps_method = response.status_code in (307, 308) or (method == "GET" and response.is_redirect)
                if not (
                    remaining and keeps_method and target.host == url.host and target.scheme in (url.scheme, "https")
                ):
                    if not response.is_success:
                        raise await _refused(response)
                    yield response
                    return
            url = target


class RawStreamableHttp(RawHttp):
    def __init__(self, client: httpx2.AsyncClient, url: str) -> None:
        super().__init__(client, url)
        self._headers = {"Accept": "application/json, text/event-stream"}

    async def end(self) -> None:
        if "Mcp-Session-Id" in self._headers:
            with contextlib.suppress(HttpRefusedError, httpx2.HTTPError, httpx2.InvalidURL, TimeoutError):
                async with asyncio.timeout(2), self._request("DELETE", self._url, headers=self._headers):
                    pass

    async def _exchange(self) -> None:
        async with asyncio.TaskGroup() as requests:
            while True:
                message = await self._outgoing.get()
                if "id" in message and "method" in message:
                    requests.create_task(self._ask(message))
                else:
                    await self._tell(message)

    async def _tell(self, message: Message) -> None:
        try:
            async with self._request("POST", self._url, json=message, headers=self._headers) as response:
                body = await _sample(response)
        except HttpRefusedError as error:
            if not error.rpc_error:
                raise
            body = error.body
        if '"jsonrpc"' in body:
            self.notification_reply = body

    async def _ask(self, message: Message) -> None:
        headers = dict(self._headers)
        if version := part(message, "params", "_meta").get(f"{META}protocolVersion"):
            headers |= {"MCP-Protocol-Version": version, "Mcp-Method": message["method"]}
        async with self._request("POST", self._url, json=message, headers=headers) as response:
            if session := response.headers.get("mcp-session-id"):
                self._headers["Mcp-Session-Id"] = session
            last = ""
            async for last in _payloads(response):
                reply = parse(last.encode())
                is_answer = "result" in reply or "error" in reply
                if message["method"] == "initialize" and isinstance(result := reply.get("result"), dict):
                    self._headers["MCP-Protocol-Version"] = ascii(result.get("protocolVersion")).strip("'")
                if reply and ("jsonrpc" in reply or "id" in reply):
                    # An error that could not name its request is still about this one.
                    await self._incoming.put(_line(reply | {"id": message["id"]} if is_answer else reply))
                    if is_answer:
                        return
            raise HttpRefusedError("POST", response.status_code, response.headers, last[:_SAMPLE_BYTES])


class RawSse(RawHttp):
    """The older transport: replies come on one long GET, whose first event says where to POST."""

    def __init__(self, client: httpx2.AsyncClient, url: str, prefix: str = "") -> None:
        """`prefix` is put before the path that the stream names."""
        super().__init__(client, url)
        self._prefix = prefix

    async def _exchange(self) -> None:
        async with (
            self._request("GET", self._url, headers={"Accept": "text/event-stream"}) as response,
            asyncio.TaskGroup() as tasks,
        ):
            if not _is_event_stream(response):
                raise await _refused(response)
            self.is_streaming = True
            async for event in httpx2.EventSource(response, MOST_BYTES):
                if not event.data:
                    continue
                if event.event.strip() != "endpoint":
                    await self._incoming.put(_line(parse(event.data.encode())))
                elif not self.endpoint:
                    endpoint = response.url.join(event.data)
                    endpoint = endpoint.copy_with(path=self._prefix + endpoint.path) if self._prefix else endpoint
                    self.endpoint = str(endpoint)
                    if endpoint.host != response.url.host:
                        break  # The headers may hold secrets.
                    tasks.create_task(self._post_all(endpoint))
            raise HttpRefusedError("GET", response.status_code, response.headers, "")

    async def _post_all(self, endpoint: httpx2.URL) -> None:
        while True:
            async with self._request("POST", endpoint, json=await self._outgoing.get()):
                pass


def _line(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"


def _is_event_stream(response: httpx2.Response) -> bool:
    return response.headers.get("content-type", "").partition(";")[0].strip().lower() == "text/event-stream"


async def _refused(response: httpx2.Response) -> HttpRefusedError:
    return HttpRefusedError(
        response.request.method, response.status_code, response.headers, await _sample(response), str(response.url)
    )


async def _sample(response: httpx2.Response) -> str:
    """The start of a body that may never end."""
    body = bytearray()
    with contextlib.suppress(TimeoutError, httpx2.HTTPError):
        async with asyncio.timeout(2):
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > _SAMPLE_BYTES:
                    break
    return body[:_SAMPLE_BYTES].decode(errors="replace")


async def _payloads(response: httpx2.Response) -> AsyncIterator[str]:
    if _is_event_stream(response):
        async for event in httpx2.EventSource(response, MOST_BYTES):
            # Only the older transport has this event, and no reply will follow it here.
            if event.event.strip() == "endpoint":
                return
            if event.data:
                yield event.data
    elif "json" in response.headers.get("content-type", ""):
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MOST_BYTES:
                raise httpx2.ReadError(f"more than {MOST_BYTES // 2**20} MB")
        yield body.decode(errors="replace")
    else:
        raise await _refused(response)
