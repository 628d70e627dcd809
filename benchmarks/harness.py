"""What the benchmarks share: rows, interleaved rounds, throwaway homes, a raw MCP client and memory readings."""

import contextlib
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import psutil

from mcptray.common.bundled.instances import Instances
from mcptray.system.programs import own_program

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
SUBJECTS = Path(__file__).resolve().with_name("subjects")
MCPTRAY, RELAY = own_program("mcptray"), own_program("mcptray-relay")
HEADINGS = ("What", "mcptray", "Beside", "Ratio", "Target", "Holds")
MEGABYTE = 2**20
# It only ends a benchmark that hangs.
_PATIENCE_SECONDS = 300

Command = Sequence[str | Path]


class NotMeasuredError(Exception):
    """A peer is missing, or something did not do the work that was to be timed."""


@dataclass(frozen=True)
class Options:
    fixed_rounds: int | None
    flood_seconds: float

    def rounds(self, usual: int) -> int:
        return self.fixed_rounds or usual


@dataclass(frozen=True)
class Row:
    """`most` and `least` limit our figure, and `most_ratio` limits ours divided by theirs. All are optional."""

    what: str
    ours: float
    unit: str
    beside: str = ""
    theirs: float | None = None
    most: float | None = None
    least: float | None = None
    most_ratio: float | None = None

    @property
    def holds(self) -> bool | None:
        if self.most_ratio is not None and self.theirs is not None:
            return self.ours <= self.most_ratio * self.theirs
        if self.least is not None:
            return self.ours >= self.least
        return None if self.most is None else self.ours <= self.most

    def cells(self) -> list[str]:
        beside = "" if self.theirs is None else f"{self.beside}: {self._figure(self.theirs)}"
        ratio = f"{_number(self.ours / self.theirs)} ×" if self.theirs else ""
        if self.most_ratio is not None:
            target = f"≤ {self.most_ratio:g} ×"
        elif self.least is not None:
            target = f"≥ {self.least:,g} {self.unit}"
        else:
            target = "" if self.most is None else f"≤ {self.most:,g} {self.unit}"
        verdict = {True: "yes", False: "**no**", None: ""}[self.holds]
        return [self.what, self._figure(self.ours), beside, ratio, target, verdict]

    def _figure(self, value: float) -> str:
        return f"{_number(value)} {self.unit}"


def table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def interleaved(rounds: int, *trials: Callable[[], float], warm_up: bool = True) -> list[float]:
    """The median of each trial. They take turns, in an order that rotates, so that a busy spell falls on all alike."""
    for trial in trials if warm_up else ():
        trial()
    samples: list[list[float]] = [[] for _ in trials]
    for number, turn in itertools.product(range(rounds), range(len(trials))):
        index = (number + turn) % len(trials)
        samples[index].append(trials[index]())
    return [statistics.median(values) for values in samples]


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def require(condition: object, problem: str) -> None:
    if not condition:
        raise NotMeasuredError(problem)


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        require(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(0.1)


def npm_peer(name: str) -> Path:
    return _peer(TOOLS / "npm" / "node_modules" / ".bin" / name)


def python_peer(name: str) -> Path:
    return _peer(TOOLS / "python" / name / "bin" / name)


def _peer(path: Path) -> Path:
    require(path.exists(), f"{path.name} is not installed: run `python scripts/install_tools.py peers`")
    return path


def tree_of(*pids: int) -> list[psutil.Process]:
    roots = [psutil.Process(pid) for pid in pids]
    return [member for root in roots for member in (root, *root.children(recursive=True))]


def memory_mb(*pids: int, measure: str = "rss") -> float:
    """Of these processes and all their descendants. With "pss", a page that several share is counted once."""
    total = 0
    for member in tree_of(*pids):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += getattr(member.memory_info() if measure == "rss" else member.memory_full_info(), measure)
    return total / MEGABYTE


def peak_memory_mb(pid: int) -> float:
    """The most that this one process has ever had resident."""
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(fields["VmHWM"].split()[0]) / 1024


class Home:
    """A throwaway home with a clean environment. Leaving the `with` block ends what was started in it."""

    def __init__(self) -> None:
        self._cleanup = contextlib.ExitStack()
        folder = tempfile.TemporaryDirectory(prefix="mcptray-benchmark-", ignore_cleanup_errors=True)
        self.path = Path(self._cleanup.enter_context(folder))
        self.data_dir = self.path / "mcptray"
        self.env = {
            "HOME": str(self.path),
            "PATH": f"{TOOLS / 'node' / 'bin'}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "MCPTRAY_HOME": str(self.data_dir),
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def write(self, relative_path: str, content: str | Mapping[str, Any]) -> Path:
        path = self.path / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n", encoding="utf-8")
        return path

    def run(self, *command: str | Path) -> str:
        """Runs a command that must succeed, and returns its output."""
        done = subprocess.run(command, env=self.env, cwd=self.path, input="", capture_output=True, encoding="utf-8")
        require(done.returncode == 0, f"{command[0]} exited with {done.returncode}: {done.stdout + done.stderr:.2000}")
        return done.stdout

    def start(
        self, *command: str | Path, env: Mapping[str, str] | None = None, **streams: Any
    ) -> subprocess.Popen[bytes]:
        """Streams that are not given lead nowhere."""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL) | streams
        process = subprocess.Popen(command, env={**self.env, **(env or {})}, cwd=self.path, **streams)
        self._cleanup.callback(end, process)
        return process

    def set_up(self, name: str, kind: str, **settings: Any) -> None:
        """A bundled server."""
        Instances(self.data_dir).save(name, kind, settings)

    def relay_to(self, name: str, client: str = "cursor") -> Command:
        """What a client's entry for a bundled server says."""
        return (RELAY, "--data", self.data_dir, "--client", client, "--server", name)

    def supervise(self) -> subprocess.Popen[bytes]:
        """Starts the headless supervisor, and waits until all its bundled servers run."""

        def all_run() -> bool:
            status = json.loads(self.run(MCPTRAY, "status", "--json"))
            states = {server["state"] for server in status["servers"] if not server["is_managed"]}
            require("failed" not in states and supervisor.poll() is None, "the supervisor or a server of its failed")
            return status["supervisor"] and states <= {"running"}

        supervisor = self.start(MCPTRAY, "supervise")
        wait_until(all_run, "the supervised servers")
        return supervisor

    @contextlib.contextmanager
    def client(self, command: Command, env: Mapping[str, str] | None = None) -> Iterator["Client"]:
        """Starts a stdio server, and goes on as far as its list of tools."""
        started = time.perf_counter()
        process = self.start(*command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin and process.stdout
        watchdog = threading.Timer(_PATIENCE_SECONDS, process.kill)
        watchdog.start()
        try:
            client = Client(process.stdout, process.stdin, process.pid, started)
            watchdog.cancel()
            yield client
        finally:
            watchdog.cancel()
            end(process)

    def start_ms(self, command: Command) -> float:
        """From the spawning of a server to its list of tools."""
        with self.client(command) as client:
            return client.start_ms


class Client:
    """Raw JSON-RPC with the `initialize` handshake, which every peer speaks."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes], pid: int = 0, started: float = 0.0) -> None:
        self.pid = pid
        self._reader, self._writer = reader, writer
        self._ids = itertools.count(1)
        me = {"name": "benchmark", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=me)
        self._send(method="notifications/initialized")
        self.tools = [tool["name"] for tool in self.request("tools/list")["tools"]]
        self.start_ms = (time.perf_counter() - started) * 1000
        require(self.tools, "a server listed no tools")

    def request(self, method: str, /, **params: Any) -> Any:
        request_id = next(self._ids)
        self._send(id=request_id, method=method, params=params)
        for line in self._reader:
            message = json.loads(line)
            if message.get("id") == request_id and "method" not in message:
                if "result" not in message:
                    raise NotMeasuredError(f"{method} failed: {message}")
                return message["result"]
        raise NotMeasuredError(f"a server ended without answering {method}")

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """The result of a call that must succeed."""
        result = self.request("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise NotMeasuredError(f"{tool} failed: {result}")
        return result

    def _send(self, **message: Any) -> None:
        self._writer.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._writer.flush()


def end(process: subprocess.Popen[bytes]) -> None:
    """Ends a process and its descendants, and waits, so that their leaving does not fall into the next measurement."""
    if process.poll() is None:
        members = tree_of(process.pid)
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
        for member in members:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
    for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
        with contextlib.suppress(OSError):
            stream.close()


def subject(name: str, *, site: bool = False) -> Command:
    """One of the small servers in `subjects`. Without `site` it has only the standard library, and starts sooner."""
    return (sys.executable, "-I", *([] if site else ["-S"]), SUBJECTS / f"{name}.py")
