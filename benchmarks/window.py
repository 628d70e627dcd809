"""The window, on a private X display with a tray."""

import contextlib
import json
import select
import subprocess
import time
from collections.abc import Iterator

import psutil

from benchmarks.flood import RATE, SAMPLE_SECONDS, flat_memory
from benchmarks.harness import MCPTRAY, MEGABYTE, RELAY, Command, Home, Options, Row, end, interleaved, require, subject
from mcptray.logs.store import CAPACITY
from tests.support.xdesktop import XDesktop

_APP = subject("watched_app", site=True)
_IDLE_SECONDS = 30
_FLOOD_SECONDS = 15
_SESSIONS = 5


@contextlib.contextmanager
def _desktop(servers: int) -> Iterator[Home]:
    with Home() as home:
        entries = {f"server-{number}": {"command": "npx", "args": ["-y", "a-server"]} for number in range(servers)}
        home.write(".cursor/mcp.json", {"mcpServers": entries})
        XDesktop(home)
        yield home


@contextlib.contextmanager
def _busy_desktop() -> Iterator[Home]:
    """20 managed servers in 5 sessions. In each session, every fifth server has been called, and so runs."""
    with Home() as home, contextlib.ExitStack() as sessions:
        command, *args = map(str, subject("plain_server"))
        entries = {f"server-{number}": {"command": command, "args": [*args, str(number)]} for number in range(20)}
        config = home.write(".cursor/mcp.json", {"mcpServers": entries})
        home.run(MCPTRAY, "manage", "--all", "--no-lock")
        managed = list(json.loads(config.read_bytes())["mcpServers"].values())
        require(all("--manage" in entry["args"] for entry in managed), "not every server was managed")
        for number, entry in enumerate(managed * _SESSIONS):
            client = sessions.enter_context(home.client((entry["command"], *entry["args"])))
            if number % 5 == 0:
                client.call("echo", text="hello")
        XDesktop(home)
        yield home


@contextlib.contextmanager
def _flooded_desktop() -> Iterator[Home]:
    with _desktop(1) as home:
        flooding = (*subject("flooding_server"), str(RATE), home.path / "count")
        with home.client((RELAY, "--data", home.data_dir, "--client", "cursor", "--name", "server-0", "--", *flooding)):
            yield home


def _first_line(home: Home, command: Command) -> tuple[str, float]:
    """With the milliseconds from the spawning of the process."""
    started = time.perf_counter()
    process = home.start(*command, stdout=subprocess.PIPE)
    assert process.stdout
    line, elapsed = process.stdout.readline().decode(), (time.perf_counter() - started) * 1000
    end(process)
    require(line, "the window did not open")
    return line, elapsed


def paint(options: Options) -> Iterator[Row]:
    """From the launch to the window's first frame, with 20 managed servers in 5 sessions."""
    with _busy_desktop() as home:
        ours, empty = interleaved(
            options.rounds(9),
            lambda: _first_line(home, (*_APP, "paint"))[1],
            lambda: _first_line(home, subject("empty_window", site=True))[1],
        )
    yield Row("First paint", ours, "ms", "an empty PySide6 window", empty, most_ratio=3)


def idle(options: Options) -> Iterator[Row]:
    """The app's own process, with its window open, `system` running and 20 managed servers in 5 sessions."""
    with _busy_desktop() as home:
        app = psutil.Process(home.start(MCPTRAY).pid)
        time.sleep(10)
        require('"running"' in home.run(MCPTRAY, "status", "--json"), "the app did not start `system`")
        app.cpu_percent()
        time.sleep(_IDLE_SECONDS)
        cpu, memory = app.cpu_percent(), app.memory_info().rss / MEGABYTE
    yield Row("Idle app: memory", memory, "MB", most=110)
    yield Row("Idle app: CPU", cpu, "% of a core", most=0.5)


def stall(options: Options) -> Iterator[Row]:
    """The longest that the window does not answer: while it follows a flooding log, and with 200 servers."""

    def worst(home: Home, *arguments: str, least: int) -> float:
        milliseconds, count = _first_line(home, (*_APP, *arguments))[0].split()
        require(int(count) >= least, f"the window showed {count} rows, not {least}")
        return float(milliseconds)

    with _flooded_desktop() as home:
        (flooded,) = interleaved(
            options.rounds(3),
            lambda: worst(home, "logs", "server-0", str(_FLOOD_SECONDS), least=CAPACITY * 9 // 10),
            warm_up=False,
        )
    yield Row(f"Worst stall at {RATE:,} log lines a second, {CAPACITY:,} held", flooded, "ms", most=50)

    with _desktop(200) as many, _busy_desktop() as usual:
        large, small = interleaved(
            options.rounds(3),
            lambda: worst(many, "tour", least=200),
            lambda: worst(usual, "tour", least=20),
            warm_up=False,
        )
    yield Row(
        "Worst stall on opening pages and searching, 200 servers", large, "ms", "20 servers", small, most_ratio=10
    )
    yield Row("The same, 20 managed servers in 5 sessions", small, "ms", most=50)


def following(options: Options) -> Iterator[Row]:
    """The app's memory while its window follows ten minutes of log flood."""
    with _flooded_desktop() as home:
        app = home.start(*_APP, "logs", "server-0", str(int(options.flood_seconds)), stdout=subprocess.PIPE)
        assert app.stdout
        megabytes = []
        while not select.select([app.stdout], [], [], SAMPLE_SECONDS)[0]:
            megabytes.append(psutil.Process(app.pid).memory_info().rss / MEGABYTE)
        report = app.stdout.readline().split()
        require(report and int(report[1]) >= CAPACITY * 9 // 10, "the window did not fill with the log")
    yield flat_memory(options, "the window", megabytes)


BENCHMARKS = (paint, idle, stall, following)
