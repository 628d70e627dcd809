"""What one warm process for all clients saves, and what it costs to have none."""

import contextlib
import sqlite3
import sys
import time
from collections.abc import Iterator
from itertools import product

from benchmarks.harness import Client, Home, Options, Row, interleaved, memory_mb, npm_peer, subject

_CLIENTS = ("claude-desktop", "cursor", "codex")
_CALLS = {
    "system": ("get_current_time", {}),
    "files": ("read_file", {"path": "todo.md"}),
    "sqlite": ("query_sqlite", {"sql": "SELECT * FROM notes"}),
}


def start(options: Options) -> Iterator[Row]:
    """A client's start to the tool list of `files`, with the app running and closed."""
    with Home() as running, Home() as closed:
        for home in (running, closed):
            home.set_up("files", "files", root=[str(home.write("notes/todo.md", "milk").parent)])
        running.supervise()
        official = (npm_peer("mcp-server-filesystem"), running.path / "notes")
        ours, theirs = interleaved(
            options.rounds(21), lambda: running.start_ms(running.relay_to("files")), lambda: running.start_ms(official)
        )
        what = "Start to the tool list of `files`"
        yield Row(f"{what}, app running", ours, "ms", "official filesystem server", theirs, most_ratio=0.25)
        ours, theirs = interleaved(
            options.rounds(21), lambda: closed.start_ms(closed.relay_to("files")), lambda: closed.start_ms(official)
        )
        yield Row(f"{what}, app closed", ours, "ms", "official filesystem server", theirs, most_ratio=0.25)
        ours, theirs = interleaved(
            options.rounds(9),
            lambda: closed.start_ms(closed.relay_to("files", client="doctor")),
            lambda: closed.start_ms(subject("sdk_server", site=True)),
        )
        yield Row(f"{what}, with nothing remembered", ours, "ms", "minimal SDK server", theirs, most_ratio=1.1)


def memory(options: Options) -> Iterator[Row]:
    """Three clients that each use three bundled servers, shared and as nine copies."""
    with Home() as home:
        home.set_up("files", "files", root=[str(home.write("notes/todo.md", "milk").parent)])
        with contextlib.closing(sqlite3.connect(home.path / "notes.db")) as database:
            database.execute("CREATE TABLE notes (text)")
        home.set_up("sqlite", "sqlite", path=str(home.path / "notes.db"))
        server = (sys.executable, "-P", "-m", "mcptray_servers", "--data", home.data_dir, "--instance")
        with contextlib.ExitStack() as stack:
            copies = [_use(stack.enter_context(home.client((*server, name))), name) for name in [*_CALLS] * 3]
            separate = _settled_memory(copies)
        with contextlib.ExitStack() as stack:
            pids = [home.supervise().pid]
            for client, name in product(_CLIENTS, _CALLS):
                pids.append(_use(stack.enter_context(home.client(home.relay_to(name, client))), name))
            shared = _settled_memory(pids)
    what = "Memory of 3 clients × 3 servers, with the supervisor"
    yield Row(f"{what} (RSS)", shared[0], "MB", "nine copies", separate[0], most_ratio=0.65)
    yield Row("The same, with shared pages counted once (PSS)", shared[1], "MB", "nine copies", separate[1])


def _use(client: Client, name: str) -> int:
    tool, arguments = _CALLS[name]
    for _ in range(20):
        client.call(tool, **arguments)
    return client.pid


def _settled_memory(pids: list[int]) -> tuple[float, float]:
    time.sleep(1)  # The relays load what writes the log only after their first messages.
    return memory_mb(*pids), memory_mb(*pids, measure="pss")


BENCHMARKS = (start, memory)
