"""A server that writes 50,000 lines a second to stderr, for a long time, while `mcptray logs --follow` reads them."""

import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE

import psutil

from benchmarks.harness import MCPTRAY, MEGABYTE, RELAY, Command, Home, Options, Row, require, subject
from mcptray.common.logwriter.segments import SEGMENT_BYTES, STREAM_BYTES

RATE = 50_000
# Memory counts as flat if its peak in the last fifth is within this factor of its peak in the first fifth.
_FLAT = 1.1
SAMPLE_SECONDS = 0.25


def flood(options: Options) -> Iterator[Row]:
    """Ten minutes of 50,000 log lines a second, behind the relay and under the supervisor at once."""
    with Home() as home, contextlib.ExitStack() as stack:
        counts = {way: home.path / f"{way}.count" for way in ("relay", "supervisor")}
        relayed, supervised = ([*map(str, (*subject("flooding_server"), RATE, path))] for path in counts.values())
        home.write(".cursor/mcp.json", {"mcpServers": {"copy": {"command": supervised[0], "args": supervised[1:]}}})
        supervisor = home.supervise()
        home.run(MCPTRAY, "start", "copy")
        relay: Command = (RELAY, "--data", home.data_dir, "--client", "cursor", "--name", "relayed", "--", *relayed)
        client = stack.enter_context(home.client(relay))
        time.sleep(1)
        follower = home.start(MCPTRAY, "logs", "relayed", "--follow", "--lines", "0", stdout=PIPE)
        counter = home.start("grep", "-c", "indexed", stdin=follower.stdout, stdout=PIPE)

        pids = {"the relay": client.pid, "the supervisor": supervisor.pid, "`logs --follow`": follower.pid}
        samples: dict[str, list[float]] = {name: [] for name in pids}
        most_on_disk = 0.0
        started, before = time.monotonic(), {way: int(path.read_text()) for way, path in counts.items()}
        while (elapsed := time.monotonic() - started) < options.flood_seconds:
            time.sleep(SAMPLE_SECONDS)
            client.call("echo", text="still there?")
            for name, pid in pids.items():
                samples[name].append(psutil.Process(pid).memory_info().rss / MEGABYTE)
            most_on_disk = max(most_on_disk, _megabytes_in(home.data_dir / "logs", "relayed-*/output-*"))
        rates = {way: (int(path.read_text()) - before[way]) / elapsed for way, path in counts.items()}
        require(follower.poll() is None, "`mcptray logs --follow` ended")
        follower.terminate()
        followed = int(counter.communicate()[0]) / elapsed
        servers = json.loads(home.run(MCPTRAY, "status", "--json"))["servers"]
        require(not any(server["restarts"] for server in servers), "the supervisor restarted a server")

    what = f"Log flood of {options.flood_seconds:g} s"
    for way, rate in rates.items():
        yield Row(f"{what}: the server's pace behind the {way}", rate, "lines/s", least=0.99 * RATE)
    yield Row(f"{what}: printed by `logs --follow`", followed, "lines/s", "written", rates["relay"])
    for name, megabytes in samples.items():
        yield flat_memory(options, name, megabytes)
    # The file that is being written may pass its size by one batch.
    yield Row(f"{what}: most on disk for a server", most_on_disk, "MB", most=(STREAM_BYTES + SEGMENT_BYTES) / MEGABYTE)


def flat_memory(options: Options, name: str, megabytes: list[float]) -> Row:
    fifth = max(1, len(megabytes) // 5)
    what = f"Log flood of {options.flood_seconds:g} s: memory of {name}, last fifth"
    return Row(what, max(megabytes[-fifth:]), "MB", "first fifth", max(megabytes[:fifth]), most_ratio=_FLAT)


def _megabytes_in(folder: Path, pattern: str) -> float:
    total = 0
    for path in folder.glob(pattern):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size
    return total / MEGABYTE


BENCHMARKS = (flood,)
