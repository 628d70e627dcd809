"""Serving on stdio, in a way that also suits `cat requests | mcptray serve KIND`."""

from mcp.server import MCPServer
from mcp.server.stdio import stdio_server

from mcptray_servers.queueing import in_turns
from mcptray_servers.transports import low_level

# At the end of input the SDK would drop the calls that are still running. They get this long to finish.
SECONDS_TO_FINISH = 2.0


async def serve_stdio(server: MCPServer) -> None:
    core = low_level(server)
    async with (
        stdio_server() as streams,
        in_turns(*streams, seconds_to_finish=SECONDS_TO_FINISH) as (incoming, outgoing),
    ):
        await core.run(incoming, outgoing, core.create_initialization_options())
