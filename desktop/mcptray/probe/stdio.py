"""One run of a stdio server: start it, open the session as a client would, list its tools, and end it."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Any

from mcptray.clients.launch.launch import Launch
from mcptray.probe.activity import Activity, activity_of, seconds_queued
from mcptray.probe.run import ProbeSteps, Reach, Run
from mcptray.probe.session import RawSession, SessionClosedError
from mcptray.probe.stderr import StderrRecord, text_of
from mcptray.probe.tasks import running
from mcptray.protocol.eras import offers_modern
from mcptray.system.launchers import is_package_launcher
from mcptray.system.processes import Child, spawn

# A server that has been idle and silent for this long is worth experimenting on.
QUIET_SECONDS = 1.5
LATE_TOOLS_SECONDS = 5.0
LEAVING_SECONDS = 2.0
DOWNLOAD_SECONDS = 900.0
_STALLED_DOWNLOAD_SECONDS = 120.0
_GRACE_SECONDS = 0.5
_BUFFER_FILLING_REQUESTS = 2000
_READ_BUFFER = 256 * 1024


class StdioProbe:
    """Calls no tool. Whether it finishes or is cancelled, it leaves no process behind."""

    def __init__(
        self,
        launch: Launch,
        script: ProbeSteps,
        on_stderr: Callable[[str], None] | None = None,
        on_reach: Callable[[Reach], None] = lambda _: None,
    ) -> None:
        self.seen = Run()
        # The server has stopped using the processor for now, or is done.
        self.settled = asyncio.Event()
        # It has been idle for a while, and still owes its first answer.
        self.quiet = asyncio.Event()
        self.has_listed = asyncio.Event()
        self.launch, self._script, self._on_reach = launch, script, on_reach
        self._stderr = StderrRecord(on_stderr)
        self._given_up = asyncio.Event()
        self._idle_seconds = 0.0

    def give_up(self) -> None:
        """Ends the run as if its time were up."""
        self._given_up.set()

    async def run(self) -> Run:
        launch = self.launch
        self._started = time.monotonic()
        try:
            child = await spawn(launch.argv, launch.env, launch.cwd, limit=_READ_BUFFER)
        except (OSError, ValueError) as error:
            self.seen.spawn_error = error
            self.settled.set()
            return self.seen
        self._on_reach(Reach.STARTED)
        script = self._script
        session = RawSession(child.stdout, child.stdin, script.client, headers=script.headers, first_id=script.first_id)
        async with child, session, running(self._read_stderr(child)) as reading_stderr:
            await self._observe(child, session)
            self.settled.set()
            was_quiet = self.seen.listed is not None and "noise" not in session.framer.defects
            await self._stop(child)
            await asyncio.wait([reading_stderr], timeout=_GRACE_SECONDS)
        self.seen.stderr = self._stderr.text
        if b"jsonrpc" not in session.first_output:
            self.seen.printed = text_of(session.first_output)
        self.seen.defects, self.seen.strays = session.framer.defects, session.strays
        if was_quiet and (late := session.framer.defects.pop("noise", None)):
            self.seen.parting_words = late.sample
        return self.seen

    async def _observe(self, child: Child, session: RawSession) -> None:
        seen = self.seen
        async with (
            running(self._converse(child, session)) as conversation,
            running(self._watch(child, session)) as watching,
            running(self._given_up.wait()) as giving_up,
        ):
            await asyncio.wait([conversation, watching, giving_up], return_when=asyncio.FIRST_COMPLETED)
            if watching.done():
                watching.result()
            try:
                if conversation.done():
                    conversation.result()
                elif seen.listed is None:
                    seen.ending = seen.ending or "timeout"
            except TimeoutError:
                seen.ending = "timeout"
            except SessionClosedError:
                seen.ending = "flood" if session.framer.is_flooded else "closed-output"
        if seen.listed is None:
            seen.seconds = self._elapsed(child)
        if seen.ending == "closed-output":
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(child.wait(), LEAVING_SECONDS)
        if seen.ending and child.returncode is not None:
            seen.ending, seen.exit_code = "exited", child.returncode
        elif seen.ending:
            seen.activity = await asyncio.to_thread(activity_of, child.pid, details=True)
            seen.was_downloading = self.is_downloading

    async def _converse(self, child: Child, session: RawSession) -> None:
        seen, script = self.seen, self._script
        async with running(self._open(child, session)) as opening:
            await asyncio.wait([opening], timeout=script.wait)
            # Time spent waiting for a free core is not the server's.
            while not opening.done() and self._is_owed_time(child):
                await asyncio.wait([opening], timeout=0.25)
            while not opening.done() and script.patient and self.is_downloading and self._download_may_end():
                await asyncio.wait([opening], timeout=1)
                if not self.is_downloading:
                    await asyncio.wait([opening], timeout=script.wait)
            if not opening.done():
                raise TimeoutError
            opening.result()
        seen.handshake_seconds = self._elapsed(child)
        if seen.handshake is None or script.nudge:
            return
        self._on_reach(Reach.SHOOK_HANDS)
        if script.pause:
            await asyncio.sleep(script.pause)
            self._started += script.pause
        try:
            seen.listed = await session.list_tools(script.wait)
        except TimeoutError:
            # A server without tools need not answer a question that no client would ask it.
            if "tools" in seen.capabilities or not await self._offers_more(session):
                raise
            seen.offers_more = True
            return
        seen.seconds = self._elapsed(child)
        self._on_reach(Reach.LISTED)
        self.settled.set()
        self.has_listed.set()
        if script.stays:
            await self._given_up.wait()
        with contextlib.suppress(TimeoutError, SessionClosedError):
            seen.offers_more = not seen.tools and await self._offers_more(session)
            if script.asks_problem:
                seen.problem = await asyncio.wait_for(script.asks_problem(session), script.wait)
            if self._lingers and not seen.listed.failure and not seen.listed.endless_cursor:
                await self._await_late_tools(session)

    async def _open(self, child: Child, session: RawSession) -> None:
        seen, script = self.seen, self._script
        discover = None
        if script.discover_seconds is not None:
            discover = session.ask("server/discover")
            # The client would sit out its whole limit. An idle server will not answer, so we need not.
            async with running(self.quiet.wait()) as quiet:
                patience = min(script.discover_seconds, script.wait / 2)
                either: list[asyncio.Future[Any]] = [discover, quiet]
                await asyncio.wait(either, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        if discover is None or not discover.done() or not offers_modern(discover.result()):
            seen.discover = discover.result() if discover and discover.done() else None
            initialize = session.ask_initialize(script.protocol)
            if script.nudge == "close-input":
                child.stdin.close()
            elif script.nudge == "pad-input":
                for _ in range(_BUFFER_FILLING_REQUESTS):
                    session.notify("notifications/cancelled", {"requestId": 0})
            elif script.nudge == "fill-buffer":
                for _ in range(_BUFFER_FILLING_REQUESTS):
                    session.ask("tools/list")
            seen.initialize = await initialize
        if discover is not None:
            # A server that was only slow answers both, and not always in order.
            await asyncio.wait([discover], timeout=_GRACE_SECONDS)
            seen.discover = discover.result() if discover.done() and not discover.exception() else None
        if seen.initialize and "result" in seen.initialize:
            session.notify("notifications/initialized")
        elif seen.discover and offers_modern(seen.discover):
            seen.is_modern = session.is_modern = True

    async def _offers_more(self, session: RawSession) -> bool:
        if "tools" not in self.seen.capabilities:
            return not self.seen.capabilities.keys().isdisjoint({"resources", "prompts"})
        lists = [
            ("resources", "resources/list"),
            ("prompts", "prompts/list"),
            ("resources", "resources/templates/list"),
        ]
        for capability, method in lists:
            if capability in self.seen.capabilities:
                result = (await session.request(method, timeout=self._script.wait)).get("result")
                if isinstance(result, dict) and any(isinstance(items, list) and items for items in result.values()):
                    return True
        return False

    async def _await_late_tools(self, session: RawSession) -> None:
        deadline = time.monotonic() + min(LATE_TOOLS_SECONDS, self._script.wait)
        while time.monotonic() < deadline:
            await asyncio.sleep(0.25)
            listed = await session.list_tools(self._script.wait)
            if len(listed.items) > len(self.seen.tools):
                self.seen.later = listed
                with contextlib.suppress(TimeoutError):
                    self.seen.announced_change = await asyncio.wait_for(session.tools_changed.wait(), _GRACE_SECONDS)
                return

    async def _watch(self, child: Child, session: RawSession) -> None:
        """Returns when there is no point in waiting for an answer any more."""
        interval, earlier = 0.1, Activity()
        while True:
            await asyncio.sleep(interval)
            if child.returncode is not None:
                # A child of its own may hold the pipes: it may even be the server, behind a wrapper that has left.
                await asyncio.sleep(LEAVING_SECONDS if child.returncode == 0 else _GRACE_SECONDS)
                if child.returncode or self.seen.reach == Reach.STARTED:
                    self.seen.ending = "exited" if self.seen.listed is None else None
                    return
            # Some launchers download in silence, so only their connections tell.
            details = self.quiet.is_set() or (self._idle_seconds > 0 and self._may_download)
            now = self.seen.activity = await asyncio.to_thread(activity_of, child.pid, details=details)
            self.seen.has_downloaded |= self.is_downloading
            self._idle_seconds = self._idle_seconds + interval if now.is_idle_since(earlier) else 0
            if self._idle_seconds and (details or not self._may_download):
                self.settled.set()
            if self._idle_seconds >= QUIET_SECONDS and self.seen.listed is None:
                if "garbled" in session.framer.defects:
                    self.seen.ending = "garbled"
                    return
                if self.seen.reach == Reach.STARTED and not self.is_downloading:
                    self.quiet.set()
                    is_overdue = self._elapsed(child) > self._script.leaves_idle_after
                    if is_overdue or (self._script.leaves_listeners and now.listening_ports):
                        return
            interval, earlier = min(interval * 1.5, 0.4), now

    async def _stop(self, child: Child) -> None:
        if self.seen.listed and self._lingers and child.returncode is None:
            child.stdin.close()
            try:
                await asyncio.wait_for(child.wait(), LEAVING_SECONDS)
            except TimeoutError:
                self.seen.outlived_input = not (await asyncio.to_thread(activity_of, child.pid)).is_running
        await child.stop(grace=_GRACE_SECONDS if self.seen.listed else 0.1)

    async def _read_stderr(self, child: Child) -> None:
        while chunk := await child.stderr.read(65536):
            self._stderr.add(chunk)
            await asyncio.sleep(0)

    @property
    def _lingers(self) -> bool:
        linger = self._script.linger
        return linger == "always" or (linger == "if-empty" and not self.seen.tools and not self.seen.offers_more)

    @property
    def _may_download(self) -> bool:
        return self.seen.reach <= Reach.STARTED and is_package_launcher([self.launch.command, *self.launch.args])

    @property
    def is_downloading(self) -> bool:
        if not self._may_download:
            return False
        connected = self.seen.activity.connected
        # Until the launcher has started the server, any connection is its own.
        return self._stderr.ends_in_download or any(is_package_launcher(line.split()) for line in connected)

    def _is_owed_time(self, child: Child) -> bool:
        wait = self._script.wait
        return (
            self.seen.activity.is_running
            and self._elapsed(child) < wait
            and time.monotonic() < self._started + 3 * wait
        )

    def _download_may_end(self) -> bool:
        return time.monotonic() - self._started < DOWNLOAD_SECONDS and self._idle_seconds < _STALLED_DOWNLOAD_SECONDS

    def _elapsed(self, child: Child) -> float:
        seconds = time.monotonic() - self._started
        return max(0, seconds - seconds_queued(self.seen.activity.pids or (child.pid,)))
