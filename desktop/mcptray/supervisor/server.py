"""One supervised server: carries out what its state machine decides, one process after another."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from mcptray.common.bundled.instances import Instances
from mcptray.common.endpoint import Endpoint
from mcptray.common.i18n import tr
from mcptray.common.logwriter.writer import LogWriter
from mcptray.common.managed.reports import Incident
from mcptray.common.masking.redaction import redact
from mcptray.supervisor.monitor import Monitor
from mcptray.supervisor.recipe import Recipe
from mcptray.supervisor.state import Event, Machine, Policy, State
from mcptray.supervisor.status import ServerStatus
from mcptray.system.processes import Child, spawn

# Its pipes are read in pieces, never by line, so nothing piles up here however much it writes.
_CHUNK_BYTES = 64 * 1024
_TAIL_BYTES = 16 * 1024
_TAIL_LINES = 20
_LAST_WORDS_SECONDS = 0.3
_STOP_GRACE_SECONDS = 1.0
_KEYCHAIN_SECONDS = 5.0


class SupervisedServer:
    def __init__(self, recipe: Recipe, data_dir: Path, policy: Policy, on_change: Callable[[], None]) -> None:
        self.recipe = recipe
        self._secret_settings: tuple[str, ...] = ()
        self._awaits_keychain = False
        self._data_dir = data_dir
        self._policy = policy
        self._on_change = on_change
        self._endpoint = None if recipe.is_test_copy else Endpoint.of_server(data_dir, recipe.name)
        self._machine = Machine()
        self._reason = ""
        self._stderr_tail = b""
        self._last_stderr: tuple[str, ...] = ()
        self._monitor: Monitor | None = None
        self._task: asyncio.Task[None] | None = None
        # Held until a process and all its children have gone, so that two never overlap.
        self._slot = asyncio.Lock()

    @property
    def state(self) -> State:
        return self._machine.state

    @property
    def secrets(self) -> list[str]:
        """The values to keep out of its log. Relays are told them too, since they log its replies."""
        return [*self.recipe.secrets, *self._secret_settings]

    def status(self) -> ServerStatus:
        status = ServerStatus(
            self.recipe.name,
            self.recipe.kind,
            self.state,
            restarts=self._machine.restarts,
            reason=self._reason,
            last_stderr=self._last_stderr,
            is_test_copy=self.recipe.is_test_copy,
        )
        if self._awaits_keychain and self.state is State.STARTING:
            return replace(
                status, health_problem=tr("It is waiting for the keychain. Answer its prompt, or unlock it.")
            )
        if (monitor := self._monitor) is None:
            return status
        return replace(
            status,
            pid=monitor.pid,
            tools=monitor.tools,
            uptime=round(monitor.uptime, 1),
            health_problem=monitor.problem,
            latency_ms=tuple(monitor.latency_ms),
            cpu_percent=tuple(monitor.cpu_percent),
            memory_bytes=tuple(monitor.memory_bytes),
        )

    def command(self, event: Event, why: str = "") -> None:
        """START, STOP or RESTART. The state changes at once and the process follows. `why` goes into the log."""
        after = self._machine.after(event, self._policy)
        if after == self._machine:
            return
        if self._task:
            self._task.cancel(why)
        self._machine, self._monitor, self._reason, self._last_stderr = after, None, "", ()
        self._task = asyncio.create_task(self._keep_running()) if self.state is State.STARTING else None
        self._on_change()

    async def wait_until_gone(self) -> None:
        """After STOP: waits for the last process of its tree."""
        while self.state is State.STOPPED and self._slot.locked():
            await asyncio.sleep(0.02)

    async def _keep_running(self) -> None:
        async with self._slot:
            if not self.recipe.is_test_copy:
                self._secret_settings = await self._read_secret_settings()
            log = LogWriter(self._data_dir, self.recipe.name, secrets=self.secrets)
            try:
                await self._run_process(log)
                while self.state is State.BACKOFF:
                    await asyncio.sleep(self._machine.backoff(self._policy))
                    self._apply(Event.BACKOFF_OVER)
                    await self._run_process(log)
            except asyncio.CancelledError as cancelled:
                log.event(str(cancelled) or tr("Stopped."))
                raise
            finally:
                await asyncio.to_thread(log.close)

    async def _read_secret_settings(self) -> tuple[str, ...]:
        found: Future[tuple[str, ...]] = Future()
        found.set_running_or_notify_cancel()

        def read() -> None:
            try:
                found.set_result(Instances(self._data_dir).secret_settings(self.recipe.name))
            except Exception as error:
                found.set_exception(error)

        # Not asyncio's threads, for which quitting would wait as long as the keychain's prompt is open.
        threading.Thread(target=read, daemon=True).start()
        reading = asyncio.wrap_future(found)
        try:
            if not (await asyncio.wait([reading], timeout=_KEYCHAIN_SECONDS))[0]:
                self._awaits_keychain = True
                self._on_change()
            return await reading
        finally:
            reading.cancel()
            self._awaits_keychain = False

    async def _run_process(self, log: LogWriter) -> None:
        self._stderr_tail = b""
        self._remove_endpoint()
        try:
            child = await spawn(self.recipe.argv, self.recipe.env, self.recipe.cwd, limit=_CHUNK_BYTES)
        except (OSError, ValueError) as error:
            self._died(tr("It could not be started: {reason}", reason=error), log)
            return
        if self.recipe.is_test_copy:
            log.event(tr("Started a test copy, as process {pid}. No client uses it.", pid=child.pid))
        else:
            log.event(tr("Started as process {pid}.", pid=child.pid))
        outputs = [child.stderr, child.stdout] if self._endpoint else [child.stderr]
        draining = [asyncio.create_task(self._drain(output, log)) for output in outputs]
        grace = _STOP_GRACE_SECONDS
        try:
            reason = await self._monitor_until_it_fails(child, log)
            grace = 0
            await asyncio.wait(draining, timeout=_LAST_WORDS_SECONDS)
            self._died(reason, log)
        finally:
            self._remove_endpoint()
            await child.stop(grace)
            await asyncio.wait(draining, timeout=_LAST_WORDS_SECONDS)

    async def _monitor_until_it_fails(self, child: Child, log: LogWriter) -> str:
        def report(event: Event | None) -> None:
            if self._monitor is not monitor:  # A command has come in between.
                return
            before = self.state
            self._apply(event)
            if self.state is State.UNHEALTHY and before is not State.UNHEALTHY:
                log.event(tr("It does not answer its health check."), "warning")
            elif self.state is not before:
                log.event(tr("Running. Tools: {count}.", count=monitor.tools))

        monitor = self._monitor = Monitor(child, self._endpoint, self._policy, report)
        self._on_change()
        exited, monitoring = asyncio.create_task(child.wait()), asyncio.create_task(monitor.run())
        try:
            await asyncio.wait([exited, monitoring], return_when=asyncio.FIRST_COMPLETED)
            return str(exited.result()) if exited.done() else monitoring.result()
        finally:
            exited.cancel()
            monitoring.cancel()

    def _died(self, reason: str, log: LogWriter) -> None:
        lines = redact(self._stderr_tail.decode(errors="replace"), self.secrets).splitlines()
        if len(self._stderr_tail) == _TAIL_BYTES:
            del lines[0]  # It is cut, perhaps in the middle of a secret.
        self._last_stderr = tuple(line for line in lines if line.strip())[-_TAIL_LINES:]
        self._monitor, self._reason = None, redact(reason, self.secrets)
        if not self.recipe.is_test_copy:
            self._note_incident()
        self._apply(Event.DIED)
        if self.state is State.FAILED:
            log.event(tr("{reason} It keeps failing, so it is not started again.", reason=reason), "error")
        else:
            seconds = self._machine.backoff(self._policy)
            log.event(tr("{reason} Restarting in {seconds:g} s.", reason=reason, seconds=seconds), "error")

    def _note_incident(self) -> None:
        incident = Incident(
            name=self.recipe.name,
            kind="failed-start" if self.state is State.STARTING else "crash",
            time=time.time(),
            reason=self._reason,
            last_stderr=list(self._last_stderr),
        )
        with contextlib.suppress(OSError):  # The status and the log have it too.
            incident.write(self._data_dir)

    def _apply(self, event: Event | None) -> None:
        if event:
            self._machine = self._machine.after(event, self._policy)
        if event is not Event.SETTLED:
            self._on_change()

    async def _drain(self, output: asyncio.StreamReader, log: LogWriter) -> None:
        while chunk := await output.read(_CHUNK_BYTES):
            log.stderr(chunk)
            self._stderr_tail = (self._stderr_tail + chunk)[-_TAIL_BYTES:]

    def _remove_endpoint(self) -> None:
        if self._endpoint:
            self._endpoint.remove()
