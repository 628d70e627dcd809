"""Published servers, managed and not: the start, the memory of unused ones, and what is added to a call."""

import contextlib
import json
import socket
import statistics
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import (
    MCPTRAY,
    TOOLS,
    Client,
    Command,
    Home,
    Options,
    Row,
    interleaved,
    memory_mb,
    milliseconds,
    npm_peer,
    python_peer,
    wait_until,
)

_PACKAGES = {
    "memory": ["@modelcontextprotocol/server-memory"],
    "everything": ["@modelcontextprotocol/server-everything"],
    "filesystem": ["@modelcontextprotocol/server-filesystem", "."],
    "thinking": ["@modelcontextprotocol/server-sequential-thinking"],
    "context7": ["@upstash/context7-mcp"],
    "playwright": ["@playwright/mcp"],
}
_SESSIONS = 5
_CALLS_A_ROUND = 9


def _npx(name: str) -> Command:
    return ("npx", "-y", *_PACKAGES[name])


def _managed(home: Home, *names: str, options: Command = ()) -> dict[str, Command]:
    """Cursor's entries after `mcptray manage`. npx finds the packages in the folder, which is its quickest case."""
    npm_peer("playwright-mcp")
    (home.path / "node_modules").symlink_to(TOOLS / "npm" / "node_modules")
    entries = {name: {"command": "npx", "args": _npx(name)[1:]} for name in names}
    config = home.write(".cursor/mcp.json", {"mcpServers": entries})
    home.run(MCPTRAY, "manage", "--all", "--no-lock", *options)
    managed = json.loads(config.read_bytes())["mcpServers"]
    return {name: (entry["command"], *entry["args"]) for name, entry in managed.items()}


def managed_start(options: Options) -> Iterator[Row]:
    """A client's start to the tool list of `server-memory`, beside npx and the two sharing peers."""
    what = "Start to the tool list of a managed server"
    with Home() as home:
        ours = partial(home.start_ms, _managed(home, "memory")["memory"])
        plain = partial(home.start_ms, _npx("memory"))
        closed, npx = interleaved(options.rounds(9), ours, plain)
        yield Row(f"{what}, app closed", closed, "ms", "npx", npx, most_ratio=0.1)
        home.supervise()
        opened, npx = interleaved(options.rounds(9), ours, plain)
        yield Row(f"{what}, app open", opened, "ms", "npx", npx, most_ratio=0.1)
        for title, peer in (("mcporter's daemon", _mcporter), ("mcp-proxy", _mcp_proxy)):
            with peer(home) as command:
                opened, theirs = interleaved(options.rounds(5), ours, partial(home.start_ms, command))
            yield Row("The same", opened, "ms", title, theirs)


def managed_memory(options: Options) -> Iterator[Row]:
    """Five sessions that each have six servers, and call none."""

    def total(home: Home, commands: list[Command]) -> float:
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(home.client(command)) for command in commands * _SESSIONS]
            time.sleep(2)
            return memory_mb(*(client.pid for client in clients))

    with Home() as home:
        managed = list(_managed(home, *_PACKAGES).values())
        for command in managed:
            home.start_ms(command)
        ours, npx = total(home, managed), total(home, [_npx(name) for name in _PACKAGES])
        yield Row("Memory of 5 sessions × 6 unused managed servers", ours, "MB", "npx", npx, most_ratio=0.1)


def managed_call(options: Options) -> Iterator[Row]:
    """What managing adds to a call of `server-everything`, with a process for each session and with a shared one."""
    for what, flags, most in (("Managing adds to a call", (), 0.2), ("Sharing adds to a call", ("--share",), 0.5)):
        with Home() as home:
            command = _managed(home, "everything", options=flags)["everything"]
            home.supervise()
            with home.client(_npx("everything")) as direct, home.client(command) as managed:
                alone, ours = interleaved(options.rounds(201), *(partial(_echo_ms, it) for it in (direct, managed)))
            yield Row(what, ours - alone, "ms", most=most)


def _echo_ms(client: Client) -> float:
    return statistics.median(milliseconds(partial(client.call, "echo", message="hi")) for _ in range(_CALLS_A_ROUND))


@contextlib.contextmanager
def _mcporter(home: Home) -> Iterator[Command]:
    entry = {"command": "npx", "args": _npx("memory")[1:], "lifecycle": "keep-alive"}
    config = home.write("mcporter.json", {"mcpServers": {"memory": entry}, "imports": []})
    mcporter = (npm_peer("mcporter"), "--config", config)
    home.run(*mcporter, "daemon", "start")
    try:
        yield (*mcporter, "serve", "--stdio")
    finally:
        home.run(*mcporter, "daemon", "stop")


@contextlib.contextmanager
def _mcp_proxy(home: Home) -> Iterator[Command]:
    def is_listening() -> bool:
        with socket.socket() as caller:
            return caller.connect_ex(("127.0.0.1", 8096)) == 0

    proxy = python_peer("mcp-proxy")
    home.start(proxy, "--port", "8096", "--pass-environment", "--", *_npx("memory"))
    wait_until(is_listening, "mcp-proxy")
    yield (proxy, "--transport", "streamablehttp", "http://127.0.0.1:8096/mcp")


BENCHMARKS = (managed_start, managed_memory, managed_call)
