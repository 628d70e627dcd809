"""A session with any server, on the SDK's client: what it offers, and calls to it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

from mcp import Client, ConnectionClosedError, MCPError
from mcp.client import MCPMessage, SendNext
from mcp.shared.uri_template import UriTemplate
from mcp.types import METHOD_NOT_FOUND, Implementation
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from mcptray import __version__
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.inspector.items import Era, Item, ItemKind, Offering, Outcome, objects_in, outcome_of
from mcptray.inspector.transports import ChildTransport, RemoteTransport
from mcptray.probe.tasks import running
from mcptray.protocol.messages import Message
from mcptray.protocol.paging import Pages

T = TypeVar("T")

MOST_ITEMS = 5000
_SIGN_IN_SECONDS = 310.0
_CLOSING_SECONDS = 5.0

# The results, as the server sent them, of the current task's requests.
_received: ContextVar[list[dict[str, Any]] | None] = ContextVar("received", default=None)

# Every failure is explained to the user. The SDK would also print it, with a traceback.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Inspection:
    """Use it with `async with`. Any task of the loop may call it, and cancelling a call tells the server."""

    def __init__(self, transport: ChildTransport | RemoteTransport, era: Era, seconds: float) -> None:
        """`seconds` limits the wait for the handshake, and for each list."""
        self._transport, self._era, self._seconds = transport, era, seconds
        self._opened = asyncio.Event()
        self._closing = asyncio.Event()
        self._changed = asyncio.Event()

    async def __aenter__(self) -> "Inspection":
        # The SDK's client must be entered and left by one task, and wraps whatever is raised inside it in groups.
        self._holder = asyncio.create_task(self._hold())
        try:
            await self._in_time(self._until(self._opened))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closing.set()
        try:
            if self._opened.is_set():
                await asyncio.wait([self._holder], timeout=_CLOSING_SECONDS)
        finally:
            self._holder.cancel()
            await asyncio.gather(self._holder, return_exceptions=True)

    async def changed(self) -> None:
        """Returns when the server says that a list has changed. Raises McptrayError when the server has gone."""
        await self._until(self._changed)
        self._changed.clear()

    async def offering(self, *, only_tools: bool = False) -> Offering:
        client = self._client
        lists: dict[ItemKind, tuple[Callable[..., Awaitable[object]], str, object]] = {
            # Some servers have tools and forget to declare them.
            "tool": (client.list_tools, "tools", True),
            "resource": (client.list_resources, "resources", client.server_capabilities.resources),
            "template": (client.list_resource_templates, "resourceTemplates", client.server_capabilities.resources),
            "prompt": (client.list_prompts, "prompts", client.server_capabilities.prompts),
        }
        items: list[Item] = []
        warnings: list[str] = []
        for kind, (request, key, declared) in lists.items():
            if declared is None or (only_tools and kind != "tool"):
                continue
            try:
                found = await self._in_time(self._list(request, key, warnings))
                items += [Item(kind, definition) for definition in found]
            except McptrayError as error:
                if kind == "tool" and (client.server_capabilities.tools is not None or self._transport.ended.is_set()):
                    raise
                warnings.append(tr("Its {list} cannot be listed. {reason}", list=key, reason=error.title))
        info = client.server_info
        server = f"{info.name} {info.version}".strip() if info else ""
        return Offering(server, client.protocol_version, client.instructions or "", tuple(items), tuple(warnings))

    async def use(
        self, item: Item, arguments: Mapping[str, Any], on_progress: Callable[[str], object] | None = None
    ) -> Outcome:
        """Calls a tool, reads a resource or gets a prompt. It waits for as long as the server takes."""

        async def report(progress: float, total: float | None, message: str | None) -> None:
            if on_progress:
                amount = f"{progress / total:.0%}" if total else f"{progress:g}"
                on_progress(f"{amount} · {message}" if message else amount)

        async def request() -> object:
            texts = {key: str(value) for key, value in arguments.items()}
            match item.kind:
                case "tool":
                    return await self._client.call_tool(item.address, dict(arguments), progress_callback=report)
                case "prompt":
                    return await self._client.get_prompt(item.address, texts)
                case "template":
                    return await self._client.read_resource(_expanded(item.address, texts))
            return await self._client.read_resource(item.address)

        started = time.monotonic()
        result, _ = await self._raw(request())
        return await asyncio.to_thread(outcome_of, result, time.monotonic() - started)

    async def _list(self, request: Callable[..., Awaitable[object]], key: str, warnings: list[str]) -> list[Any]:
        pages = Pages(key)
        params: Message | None = {"cursor": None}
        while params and len(pages.items) <= MOST_ITEMS:
            try:
                page, flaw = await self._raw(request(cursor=params["cursor"] and str(params["cursor"])))
            except _RefusedError as refusal:
                if refusal.code == METHOD_NOT_FOUND:
                    break
                raise
            if flaw:
                warnings.append(tr("A client may reject its {list}: {reason}", list=key, reason=flaw))
            params = pages.add({"result": page})
        if pages.endless_cursor or len(pages.items) > MOST_ITEMS:
            warnings.append(tr("Its list of {list} is too long or never ends, so it is cut short.", list=key))
        return objects_in(pages.items[:MOST_ITEMS])

    async def _raw(self, request: Awaitable[object]) -> tuple[dict[str, Any], str]:
        """The result as it was sent, and how it breaks the protocol if it does. The SDK would only reject it."""
        received: list[dict[str, Any]] = []
        _received.set(received)
        try:
            await request
        except Exception as error:
            if isinstance(error, ValidationError) and received:
                first = error.errors()[0]
                return received[0], f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
            raise self._explain(error) from error
        # Later ones are the SDK's own, unless the server asked for another round.
        return next(result for result in received if result.get("resultType") != "input_required"), ""

    async def _hold(self) -> None:
        transport = self._transport
        # A child is greeted as most clients greet it: some die of the newer greeting, and others ignore it for ever.
        is_legacy = self._era == "legacy" or (self._era == "auto" and isinstance(transport, ChildTransport))
        mode = "legacy" if is_legacy else "auto"
        while True:
            try:
                return await self._session(mode)
            except Exception as error:
                if self._opened.is_set():
                    raise self._explain(error) from error
                if mode == "legacy" and self._era == "auto" and _is_refusal(_cause(error)):
                    mode = "auto"
                elif not (isinstance(transport, RemoteTransport) and transport.remote.fall_back_to_sse()):
                    raise self._explain(error) from error

    async def _session(self, mode: str) -> None:
        async with Client(
            self._transport.open(),
            mode=mode,
            client_info=Implementation(name="mcptray", version=__version__),
            middleware=[_keep_result],
            message_handler=self._notice,
            validate_tool_results=False,
            cache=None,
        ) as self._client:
            if self._era == "modern" and self._client.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                raise McptrayError(
                    tr("The server speaks only the older protocol, {version}.", version=self._client.protocol_version),
                    tr("Leave the choice of protocol automatic."),
                )
            self._opened.set()
            await self._closing.wait()

    async def _notice(self, message: object) -> None:
        if str(getattr(message, "method", "")).endswith("/list_changed"):
            self._changed.set()

    async def _until(self, event: asyncio.Event) -> None:
        """Raises McptrayError if the session ends first."""
        # While connecting, a child that ends may still be followed by another.
        ended = self._transport.ended if self._opened.is_set() else asyncio.Event()
        async with running(event.wait()) as happening, running(ended.wait()) as ending:
            await asyncio.wait([happening, ending, self._holder], return_when=asyncio.FIRST_COMPLETED)
        if self._holder.done():
            self._holder.result()
        if not event.is_set():
            raise self._transport.explain(None)

    async def _in_time(self, work: Coroutine[Any, Any, T]) -> T:
        async with running(work) as task:
            await asyncio.wait([task], timeout=self._seconds)
            if self._transport.is_signing_in:
                await asyncio.wait([task], timeout=_SIGN_IN_SECONDS)
                self._transport.is_signing_in = False
            if not task.done():
                raise self._transport.explain(TimeoutError())
            return task.result()

    def _explain(self, error: BaseException) -> McptrayError:
        cause = _cause(error)
        if isinstance(cause, McptrayError):
            return cause
        # Over HTTP, the SDK also makes such an error of a status that is no answer of the server's.
        status = self._transport.remote.last_status if isinstance(self._transport, RemoteTransport) else None
        if isinstance(cause, MCPError) and _is_refusal(cause) and (status or 0) < 300:
            return _RefusedError(cause)
        return self._transport.explain(cause)


class _RefusedError(McptrayError):
    def __init__(self, error: MCPError) -> None:
        self.code = error.code
        super().__init__(
            tr("The server refused the request: {reason} (error {code})", reason=error.message[:2000], code=error.code)
        )


async def _keep_result(message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
    result = await call_next(message)
    if (received := _received.get()) is not None:
        received.append(result)
    return result


def _expanded(template: str, values: dict[str, str]) -> str:
    try:
        return UriTemplate.parse(template).expand(values)
    except ValueError as error:
        raise McptrayError(tr("This is not a valid URI template: {reason}", reason=error)) from None


def _cause(error: BaseException) -> BaseException:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _is_refusal(error: BaseException) -> bool:
    return isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)
