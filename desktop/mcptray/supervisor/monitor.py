"""Checks one process's health and measures it, from its first answer to its last."""

import asyncio
import contextlib
import itertools
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

from mcptray.common.endpoint import Endpoint
from mcptray.common.i18n import tr
from mcptray.probe.session import RawSession
from mcptray.supervisor import health
from mcptray.supervisor.metrics import TreeMeter
from mcptray.supervisor.state import Event, Policy
from mcptray.system.processes import Child

SAMPLES_KEPT = 60
_CONNECT_PAUSE = 0.03
# In health checks. Asking about a database costs it a query, and the tools change only with a script's manifest.
_CHECKS_PER_REPORT = 3
_CHECKS_PER_LISTING = 12

T = TypeVar("T")


class Monitor:
    """`endpoint` is where the process listens. Without one it is spoken to over its pipes."""

    def __init__(
        self, child: Child, endpoint: Endpoint | None, policy: Policy, report: Callable[[Event | None], None]
    ) -> None:
        self.pid = child.pid
        self.tools = 0
        self.problem = ""
        self.latency_ms: deque[float] = deque(maxlen=SAMPLES_KEPT)
        self.cpu_percent: deque[float] = deque(maxlen=SAMPLES_KEPT)
        self.memory_bytes: deque[int] = deque(maxlen=SAMPLES_KEPT)
        self._child = child
        self._endpoint = endpoint
        self._policy = policy
        # Called with None when only a measurement has changed.
        self._report = report
        self._meter = TreeMeter(child.pid)
        self._session: RawSession | None = None
        self._up_since: float | None = None
        self._has_health_report = endpoint is not None

    @property
    def uptime(self) -> float:
        return 0.0 if self._up_since is None else time.monotonic() - self._up_since

    async def run(self) -> str:
        """Returns, with the reason, when the process has stopped being of use."""
        try:
            async with contextlib.AsyncExitStack() as cleanup:
                session = await self._before_deadline(self._open(cleanup), self._policy.start_deadline)
                self._up_since = time.monotonic()
                await self._check_for_ever(session, cleanup)
        except health.NotServingError as error:
            return str(error)
        except ConnectionError:
            if self._session and self._session.framer.is_flooded:
                return tr("It floods its standard output with text that is not MCP.")
            await asyncio.sleep(1)  # It is most likely exiting, and its exit code will tell more.
        return tr("It closed its connection.")

    async def _open(self, cleanup: contextlib.AsyncExitStack) -> RawSession:
        reader, writer = self._child.stdout, self._child.stdin
        while self._endpoint:
            try:
                reader, writer = await self._endpoint.open()
            except OSError:
                await asyncio.sleep(_CONNECT_PAUSE)
            else:
                cleanup.callback(writer.close)
                break
        session = self._session = await cleanup.enter_async_context(RawSession(reader, writer))
        await health.greet(session)
        self.tools = len((await session.list_tools()).items)
        return session

    async def _check_for_ever(self, session: RawSession, cleanup: contextlib.AsyncExitStack) -> None:
        # On a task of its own: a database that is slow to answer says nothing about the process.
        asking: asyncio.Task[None] | None = None
        cleanup.callback(lambda: asking and asking.cancel())
        for check in itertools.count():
            await self._check(session)
            if self.uptime >= self._policy.settle_time:
                self._report(Event.SETTLED)
            if check % _CHECKS_PER_REPORT == 0 and (asking is None or asking.done()):
                relist = session.tools_changed.is_set() or (check > 0 and check % _CHECKS_PER_LISTING == 0)
                asking = asyncio.create_task(self._ask_about_itself(session, relist))
            # On a common beat, so that all servers' checks share one wake-up.
            interval = self._policy.check_interval
            await asyncio.sleep(interval - time.monotonic() % interval)

    async def _check(self, session: RawSession) -> None:
        deadline = self._policy.check_deadline
        ping = asyncio.ensure_future(session.ping())
        try:
            if not await health.finishes_within(ping, deadline):
                self._report(Event.MISSED_CHECK)
            seconds = await self._before_deadline(ping, deadline, waited=deadline)
        finally:
            ping.cancel()
        cpu, memory = await asyncio.to_thread(self._meter.sample)
        self.latency_ms.append(round(seconds * 1000, 2))
        self.cpu_percent.append(cpu)
        self.memory_bytes.append(memory)
        self._report(Event.ANSWERED)

    async def _ask_about_itself(self, session: RawSession, relist: bool) -> None:
        before = (self.tools, self.problem)
        with contextlib.suppress(ConnectionError):  # The next check finds that out.
            if relist:
                session.tools_changed.clear()
                self.tools = len((await session.list_tools()).items)
            if self._has_health_report:
                problem = await health.reported_problem(session)
                self._has_health_report, self.problem = problem is not None, problem or ""
        if (self.tools, self.problem) != before:
            self._report(None)

    @staticmethod
    async def _before_deadline(work: Awaitable[T], seconds: float, waited: float = 0.0) -> T:
        future = asyncio.ensure_future(work)
        try:
            if future.done() or await health.finishes_within(future, seconds):
                return future.result()
        finally:
            future.cancel()
        raise health.NotServingError(tr("It did not answer for {seconds:g} seconds.", seconds=waited + seconds))
