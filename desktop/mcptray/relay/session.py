"""One client's session, from the relay's start to its exit status.

    client ── log ── filters ── failover ── mender ── a process of the relay's own, or a shared one

A recorded entry has no filters or failover: bytes, the end of input, signals and the exit status pass straight through.
So do those of a managed entry for the doctor, which must see the server itself.
"""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence

from mcptray.common.logwriter.segments import LEFT_EARLY
from mcptray.protocol.invocation import PROGRAM, UNLOGGED_CLIENT, Invocation
from mcptray.relay.client import ClientSide
from mcptray.relay.connections import NoProcessError, OwnProcess
from mcptray.relay.streams import STDERR, STDIN, STDOUT, in_background, make_blocking, read_some, write_all

_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
# A server whose input has ended, and which has been silent for this long, would otherwise stay for ever.
_LINGER_SECONDS = 5.0
# What a recorded server has not read yet. Past this the client must wait, as it would for the server itself.
_MOST_BACKLOG = 128 * 2**20
# The shell's statuses for a command that is missing, and for one that cannot be run.
_NOT_FOUND, _NOT_RUNNABLE = 127, 126


def run(invocation: Invocation) -> int:
    make_blocking()
    take_signals = _hold_signals()
    client = ClientSide(invocation)
    is_transparent = not invocation.is_bundled and (not invocation.is_managed or invocation.client == UNLOGGED_CLIENT)
    code = (_record if is_transparent else _serve)(invocation, client, take_signals)
    client.log.close()
    return _exit_like(code)


def _serve(invocation: Invocation, client: ClientSide, take_signals: Callable[[Callable[[int], None]], None]) -> int:
    from mcptray.relay.failover import Failover

    if invocation.is_bundled:
        from mcptray.relay.bundled import BundledSource

        failover = Failover(invocation, client, BundledSource(invocation, client))
    else:
        from mcptray.relay.managed import ManagedSource

        failover = Failover(invocation, client, ManagedSource(invocation, client))
    take_signals(lambda _: failover.abort())
    _read_client(client, failover.send, failover.finish)
    failover.run()
    return 0


def _record(invocation: Invocation, client: ClientSide, take_signals: Callable[[Callable[[int], None]], None]) -> int:
    try:
        process = OwnProcess(client, *_launch(invocation, client))
    except (OSError, NoProcessError) as error:
        reason = f"cannot start {invocation.command[0]}: {error.strerror}" if isinstance(error, OSError) else error
        with contextlib.suppress(OSError):
            write_all(STDERR, f"{PROGRAM}: {reason}\n".encode(errors="replace"))
        client.log.event(f"{PROGRAM}: {reason}", "error")
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE

    # The client has asked the server to go. A client also closes its end once the server has closed its own.
    is_dismissed = has_closed_output = False

    def on_signal(number: int) -> None:
        nonlocal is_dismissed
        is_dismissed = True
        process.signal(number)

    def send(chunk: bytes) -> None:
        process.send(chunk)
        client.log.sent(chunk)

    def while_output_flows(condition: Callable[[], bool], wait: Callable[[float], None], patience: float) -> None:
        while condition():
            before = process.progress
            wait(patience)
            if process.progress == before and not client.outlet.is_busy:
                return

    def on_end_of_input() -> None:
        nonlocal is_dismissed
        is_dismissed |= process.exit_code is None and not has_closed_output
        process.close_input(_LINGER_SECONDS)
        while_output_flows(lambda: process.exit_code is None, time.sleep, _LINGER_SECONDS)
        if process.exit_code is None:
            client.log.event("The server stayed after the end of its input, so the relay ended it.", "warning")
            process.end()

    def on_end_of_output() -> None:
        nonlocal has_closed_output
        has_closed_output = True
        client.outlet.wait()
        # The client sees the end of the output now, even if the server lives on.
        with open(os.devnull, "wb") as nothing:
            os.dup2(nothing.fileno(), STDOUT)

    take_signals(on_signal)
    client.log.event(f"Started as process {process.pid}.")
    output = process.start(client.send, on_end_of_output, invocation.mends)
    _read_client(client, send, on_end_of_input, lambda: process.outlet.wait(_MOST_BACKLOG))
    process.wait()
    code = process.exit_code or 0
    take_signals(lambda _: os._exit(_exit_like(code)))
    while_output_flows(output.is_alive, output.join, patience=1.0)
    is_stopped = code in (-signal.SIGTERM, -signal.SIGINT)
    if is_dismissed or is_stopped:
        client.log.event(process.ending(), "info" if is_stopped or code == 0 else "error")
    else:
        client.log.event(f"{LEFT_EARLY} {process.ending()}", "error" if code else "warning")
    return code


def _launch(invocation: Invocation, client: ClientSide) -> tuple[Sequence[str], Mapping[str, str]]:
    if not invocation.is_managed:
        return invocation.command, os.environ
    from mcptray.relay.managed import ManagedSource

    return ManagedSource(invocation, client).launch()


def _read_client(
    client: ClientSide,
    send: Callable[[bytes], None],
    on_end: Callable[[], None],
    pause: Callable[[], None] = lambda: None,
) -> None:
    def read() -> None:
        while chunk := read_some(STDIN):
            with client.lock:
                send(chunk)
            pause()
        on_end()

    in_background(read)


def _hold_signals() -> Callable[[Callable[[int], None]], None]:
    """Keeps signals pending until the function that is returned names their handler. Call it before any thread starts.

    A thread waits for them, because a Python handler does not run while the main thread sleeps through a signal that
    another thread took. Windows has none to pass on: there the job ends the server when we are ended.
    """
    if sys.platform == "win32":
        return lambda _: None
    numbers = {getattr(signal, name) for name in _SIGNALS}
    signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    handlers: list[Callable[[int], None]] = []

    def wait() -> None:
        while number := signal.sigwait(numbers):
            handlers[-1](number)

    def take(handler: Callable[[int], None]) -> None:
        handlers.append(handler)
        if len(handlers) == 1:
            in_background(wait)

    return take


def _exit_like(code: int) -> int:
    if sys.platform == "win32":
        return code - 2**32 if code >= 2**31 else code  # `os._exit` takes a signed number.
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError, ValueError):  # SIGKILL has no handler, and only the main thread may set one.
            signal.signal(-code, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-code})
        signal.raise_signal(-code)
        return 128 - code
    return code
