"""A locked npm server beside plain npx. The registry is on loopback, which is kinder to npx than a real one."""

import contextlib
import json
import time
from collections.abc import Iterator
from functools import partial
from importlib import import_module

from benchmarks.harness import MCPTRAY, TOOLS, Command, Home, Options, Row, interleaved, memory_mb, npm_peer, require

_PACKAGE = "@modelcontextprotocol/server-memory"


def locked(options: Options) -> Iterator[Row]:
    """`server-memory` from a client's start to its first result, and its memory then, with the relay's."""
    npm_peer("mcp-server-memory")
    with Home() as home, contextlib.closing(import_module("tests.support.packages").Registry("npm")) as registry:
        registry.publish_installed(TOOLS / "npm" / "node_modules" / _PACKAGE)
        home.write(".npmrc", f"registry={registry.url}\naudit=false\nupdate-notifier=false\n")
        npx = ("npx", "-y", _PACKAGE)
        config = home.write(".cursor/mcp.json", {"mcpServers": {"memory": {"command": npx[0], "args": npx[1:]}}})
        home.run(MCPTRAY, "manage", "memory")
        require(json.loads(home.run(MCPTRAY, "update", "--check", "--json"))["servers"], "the server was not locked")
        entry = json.loads(config.read_bytes())["mcpServers"]["memory"]
        commands = ((entry["command"], *entry["args"]), npx)

        def first_result_ms(command: Command) -> float:
            started = time.perf_counter()
            with home.client(command) as client:
                client.call("read_graph")
                return (time.perf_counter() - started) * 1000

        def in_use_mb(command: Command) -> float:
            with home.client(command) as client:
                client.call("read_graph")
                time.sleep(2)
                return memory_mb(client.pid)

        ours, theirs = interleaved(options.rounds(15), *(partial(first_result_ms, it) for it in commands))
        yield Row("Start to the first result of a locked server", ours, "ms", "npx", theirs, most_ratio=0.5)
        ours, theirs = interleaved(options.rounds(3), *(partial(in_use_mb, it) for it in commands), warm_up=False)
        yield Row("Memory of a locked server in use", ours, "MB", "npx", theirs, most_ratio=0.6)


BENCHMARKS = (locked,)
