"""What every bundled server does around a tool call: a deadline, errors as results, a cap and an audit line."""

import functools
import inspect
import json
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeVar

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import CallToolResult, TextContent, Tool, ToolAnnotations
from pydantic import ValidationError

from mcptray import __version__
from mcptray_servers.audit import audit, log
from mcptray_servers.calls import in_thread, limited
from mcptray_servers.results import clean, failure, reply, size_of

DEFAULT_SECONDS = 30.0
# Each tool caps its own reply, and says how to get the rest. This stops one that fails to.
LARGEST_REPLY = 8_000_000
HEALTH_URI = "mcptray://health"
HEALTH_SECONDS = 8.0

Effect = Literal["reads", "adds", "destroys"]
Function = TypeVar("Function", bound=Callable[..., Any])


class _Offer(NamedTuple):
    parameters: tuple[str, ...]
    effect: Effect
    seconds: float


def _annotations_for(effect: Effect) -> ToolAnnotations:
    return ToolAnnotations(
        read_only_hint=effect == "reads",
        destructive_hint=effect == "destroys",
        idempotent_hint=effect == "reads",
        open_world_hint=False,
    )


def unknown_tool(name: str, known: Iterable[str]) -> ToolError:
    return ToolError(f"There is no tool {name[:100]!r}. The tools are: {', '.join(known)}.")


class ToolServer(MCPServer[Any]):
    """One of these may serve several clients at once, so a tool keeps nothing about its caller."""

    def __init__(self, name: str, instructions: str, *, secrets: Sequence[str] = (), **options: Any) -> None:
        """`secrets` are hidden in the audit line. The list may grow later."""
        super().__init__(name, instructions=instructions, version=__version__, log_level=None, **options)
        self.secrets = secrets
        self._offers: dict[str, _Offer] = {}

    def offer(
        self, title: str, effect: Effect = "reads", *, seconds: float = DEFAULT_SECONDS, **options: Any
    ) -> Callable[[Function], Function]:
        """Makes a blocking function a tool. It runs on a thread of its own, where `current_call()` works.

        It returns a dataclass, a mapping or `reply(…)`, and raises ToolError with a sentence that says what to do.
        `options` are the SDK's `name` and `description`, for when the function's own will not do.
        """

        def register(function: Function) -> Function:
            @functools.wraps(function)
            async def run(**arguments: Any) -> CallToolResult:
                value = await in_thread(lambda: function(**arguments))
                return value if isinstance(value, CallToolResult) else reply(value)

            described: dict[str, Any] = {"description": inspect.getdoc(function)} | options
            self.add_tool(run, title=title, annotations=_annotations_for(effect), **described)
            parameters = tuple(inspect.signature(function).parameters)
            self._offers[options.get("name", function.__name__)] = _Offer(parameters, effect, seconds)
            return function

        return register

    def report_health(self, find_problem: Callable[[], str]) -> None:
        """Offers the resource that the app shows as this server's health. `find_problem` blocks; "" means none."""

        @self.resource(
            HEALTH_URI, name="health", description="Whether this server works.", mime_type="application/json"
        )
        async def health() -> str:
            try:
                async with limited(HEALTH_SECONDS):
                    problem = await in_thread(find_problem)
            except TimeoutError:
                problem = f"The health check did not finish within {HEALTH_SECONDS:g} s."
            return json.dumps({"ok": not problem, "problem": clean(problem)}, ensure_ascii=False)

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        return [tool.model_copy(update={"input_schema": _portable(tool.input_schema)}) for tool in tools]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult:
        started = time.monotonic()
        result = None
        try:
            result = await self._attempt(name, arguments, context)
            return result
        finally:
            audit(name, arguments, result, time.monotonic() - started, self.secrets)

    def seconds_for(self, name: str) -> float:
        return self._offers[name].seconds if name in self._offers else DEFAULT_SECONDS

    async def run_tool(self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None) -> CallToolResult:
        """The call itself. A server whose tools are not Python functions replaces this."""
        if (offer := self._offers.get(name)) is None:
            raise unknown_tool(name, self._offers)
        # The SDK would drop them silently, and `dry_run` would write. Some clients add their own, so a read goes on.
        unknown = ", ".join(repr(key[:50]) for key in islice(sorted(arguments.keys() - set(offer.parameters)), 10))
        advice = f"The parameters are: {', '.join(offer.parameters) or 'none'}."
        if unknown and offer.effect != "reads":
            raise ToolError(f"There is no parameter {unknown}, so nothing was changed. {advice}")
        try:
            result = await super().call_tool(name, arguments, context)
        except ToolError as wrapped:
            # The SDK wraps every failure, and hides the message of one that it does not know.
            if isinstance(wrapped.__cause__, ValidationError) and not isinstance(wrapped, UnexpectedToolError):
                raise ToolError(_about_arguments(wrapped.__cause__)) from None
            raise wrapped.__cause__ or wrapped from None
        assert isinstance(result, CallToolResult)
        if unknown:
            result.content.append(TextContent(type="text", text=f"Ignored: {unknown}. {advice}"))
        return result

    async def _attempt(self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None) -> CallToolResult:
        seconds = self.seconds_for(name)
        try:
            async with limited(seconds):
                result = await self.run_tool(name, arguments, context)
        except ToolError as error:
            return failure(str(error))
        except TimeoutError:
            return failure(f"Stopped at the time limit of {seconds:g} s. Ask for less at a time.")
        except OSError as error:
            subject = f" for {error.filename!r:.300}" if error.filename else ""
            return failure(
                f"The system refused{subject}: {error.strerror or error}. Check the request, or tell the user."
            )
        except Exception as error:
            log.exception("%s failed unexpectedly", name)
            return failure(f"The tool failed unexpectedly ({type(error).__name__}). Tell the user to see its log.")
        if (size := size_of(result)) > LARGEST_REPLY:
            return failure(f"The reply would be {size:,} bytes, and the limit is {LARGEST_REPLY:,}. Ask for less.")
        return result


def _about_arguments(error: ValidationError) -> str:
    problems = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:10])
    return f"Invalid arguments. {problems}. Correct them and call again."


def _portable(schema: dict[str, Any]) -> dict[str, Any]:
    """Shows an optional parameter as its plain type, since some model APIs refuse `anyOf` with null."""
    properties = {}
    for name, original in schema.get("properties", {}).items():
        plain = {key: value for key, value in original.items() if value is not None}
        choices = [choice for choice in plain.get("anyOf", ()) if choice != {"type": "null"}]
        if len(choices) == 1:
            del plain["anyOf"]
            plain |= choices[0]
        properties[name] = plain
    return schema | {"properties": properties} | ({} if properties else {"additionalProperties": False})
