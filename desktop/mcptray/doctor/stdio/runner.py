"""Runs servers for one diagnosis: the entry itself, and the entries that might fix it."""

import asyncio
import contextlib
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from mcptray.clients.launch.environment import normalised
from mcptray.clients.launch.launch import Launch, launch_for
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.doctor.evidence import Evidence
from mcptray.model import Entry
from mcptray.probe.run import ProbeSteps, Run
from mcptray.probe.stdio import StdioProbe
from mcptray.probe.tasks import running
from mcptray.protocol.invocation import UNLOGGED_CLIENT
from mcptray.system.launchers import package_index

TRIAL_SECONDS = 10.0
_LIST_SECONDS = 3.0
_MOST_PROCESSES = 32
_LONGEST_TURN_SECONDS = 2.0
_CROWD_SECONDS = 5.0
# What one entry's diagnosis may spend after its first start. Experiments leave a third of it for trying fixes.
MOST_STARTS = 30
MOST_SECONDS = 120.0
_EXPERIMENTS_SHARE = 2 / 3


class OutOfTrialsError(Exception):
    """The diagnosis has used up its starts or its time, so the trial that was asked for shows nothing."""


class Scheduler:
    """Lets only as many servers start at once as there are cores, so that none times out because of the others.

    A server gives up its turn as soon as it is idle, so servers that wait or hang hold nobody up.
    """

    def __init__(self) -> None:
        # One more, so that no core idles while a finished server is being judged.
        self._turns = asyncio.Semaphore((os.cpu_count() or 2) + 1)
        self._processes = asyncio.Semaphore(_MOST_PROCESSES)
        self._packages: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._alone = asyncio.Lock()
        self._active: set[asyncio.Task[Run]] = set()

    async def run(self, probe: StdioProbe) -> Run:
        async with self._processes, contextlib.AsyncExitStack() as stack:
            # Two launchers that download one package at once can damage their cache.
            words = (probe.launch.command, *probe.launch.args)
            index = package_index(words)
            async with self._packages[words[index]] if index else contextlib.nullcontext():
                async with self._turns:
                    task = await stack.enter_async_context(running(probe.run()))
                    self._active.add(task)
                    task.add_done_callback(self._active.discard)
                    await _first_of(task, probe.settled, _LONGEST_TURN_SECONDS)
                while index and probe.is_downloading and not task.done():
                    await asyncio.wait([task], timeout=0.2)
            return await asyncio.shield(task)

    async def run_alone(self, probe: StdioProbe) -> Run:
        """After the other probes have ended, since one of them may hold this server's port."""
        async with self._alone:
            if self._active:
                await asyncio.wait(self._active, timeout=_CROWD_SECONDS)
            return await self.run(probe)


class Runner:
    """Runs one entry, and variations of it, as its client would."""

    def __init__(
        self, scheduler: Scheduler, evidence: Evidence, script: ProbeSteps, on_note: Callable[[str], None]
    ) -> None:
        self.scheduler, self.script, self.note = scheduler, script, on_note
        self._evidence = evidence
        self.was_cut_short = False
        self._starts, self._seconds, self._share = 0, 0.0, _EXPERIMENTS_SHARE

    def turn_to_fixes(self) -> None:
        self._share = 1

    @contextlib.contextmanager
    def launch(self, entry: Entry | None = None) -> Iterator[Launch]:
        evidence = self._evidence
        entry = entry or evidence.installed.entry
        with contextlib.ExitStack() as stack:
            if old := relay_invocation(entry):
                # The relay records traffic, and a diagnosis is to write nothing.
                scratch = tempfile.TemporaryDirectory(prefix="mcptray-doctor-", ignore_cleanup_errors=True)
                data_dir = stack.enter_context(scratch)
                is_ours = old.is_bundled or old.is_managed
                visit = old.replace(client=UNLOGGED_CLIENT, data_dir=old.data_dir if is_ours else data_dir)
                entry = replace(entry, args=visit.arguments())
            yield launch_for(evidence.host, replace(evidence.installed, entry=entry), evidence.view.env)

    async def run(
        self,
        script: ProbeSteps,
        entry: Entry | None = None,
        env: Mapping[str, str] | None = None,
        *,
        alone: bool = False,
    ) -> Run:
        """`env` is laid over the launch's environment. Raises OutOfTrialsError."""
        before = self._seconds
        left = self._share * MOST_SECONDS - before
        if left <= 0 or self._starts >= self._share * MOST_STARTS:
            raise self._out_of_trials()
        self._starts += 1
        with self.launch(entry) as launch:
            bounded = replace(script, wait=min(script.wait, MOST_SECONDS - before))
            probe = StdioProbe(replace(launch, env={**launch.env, **(env or {})}), bounded)
            run = await (self.scheduler.run_alone(probe) if alone else self.scheduler.run(probe))
        self._seconds = max(self._seconds, before + run.seconds)  # Trials that run side by side count once.
        if run.ending == "timeout" and script.wait > bounded.wait and run.seconds >= bounded.wait - 1:
            raise self._out_of_trials()
        return run

    def _out_of_trials(self) -> OutOfTrialsError:
        self.was_cut_short = True
        return OutOfTrialsError()

    def trial_script(self, failed: Run) -> ProbeSteps:
        """Short and plain: it only has to show whether the server gets further than `failed` did."""
        wait = self.script.wait
        if failed.ending == "timeout":
            wait = min(wait, 2 * failed.handshake_seconds + _LIST_SECONDS if failed.handshake else TRIAL_SECONDS)
        discover = self.script.discover_seconds if failed.is_modern else None
        plain = replace(self.script, linger="never", leaves_listeners=True, asks_problem=None)
        return replace(plain, wait=wait, discover_seconds=discover)

    def fix_script(self, failed: Run) -> ProbeSteps:
        """A fix may uncover a server that never answers. The fixed entry's diagnosis will name that."""
        patience = failed.seconds if failed.ending == "timeout" else 2 * failed.seconds + 1
        return replace(self.trial_script(failed), leaves_idle_after=patience)


async def _first_of(task: asyncio.Task[Run], event: asyncio.Event, seconds: float) -> None:
    async with running(event.wait()) as waiting:
        await asyncio.wait([task, waiting], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)


def withheld_from(evidence: Evidence) -> dict[str, str]:
    """What the server would have if the user started it by hand, and does not get from this client."""
    host = evidence.host
    own = normalised(host, evidence.entry.env)
    whole = normalised(host, host.env) | dict(evidence.view.env)
    withheld = {name: value for name, value in whole.items() if name not in evidence.launch.env}
    if "PATH" not in own and (path := host.getenv("PATH")) != evidence.launch.env.get("PATH"):
        withheld["PATH"] = path
    return withheld
