"""A connection to one process of a server: the relay's own, or a shared one."""

from __future__ import annotations

import contextlib
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from mcptray.protocol.messages import Message
from mcptray.relay.streams import CHUNK_BYTES, STDERR, Outlet, in_background, read_some, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mcptray.relay.client import ClientSide
    from mcptray.relay.mending.mender import Mender

# The notification in which a sharer tells of its process: first the id, and last how it failed, if it did.
SHARED_PROCESS = "mcptray/shared-process"
_TAIL_BYTES = 8192
_LEAVING_SECONDS = 1.0


class NoProcessError(Exception):
    """No process can be had. The message is for the client."""


class ServerConnection:
    """Callers of `send` hold the client's lock. `on_output` is called with it, and `on_end` without."""

    is_shared = False
    # 0 for a supervised server, whose process the supervisor knows.
    pid = 0

    def __init__(self, client: ClientSide, outlet: Outlet) -> None:
        self.outlet = outlet
        # Counts up while output arrives, or waits for the client to read it.
        self.progress = 0
        self._client = client
        self._mender: Mender | None = None

    @property
    def exit_code(self) -> int | None:
        return None

    @property
    def is_alive(self) -> bool:
        return not self.outlet.is_broken and self.exit_code is None

    def start(
        self, on_output: Callable[[bytes], None], on_end: Callable[[], None], mends: Sequence[str] = ()
    ) -> threading.Thread:
        client = self._client
        if mends:
            from mcptray.relay.mending.mender import Mender

            self._mender = Mender(mends, self.outlet.send, on_output, client.log.event, client.server_name, client.lock)

        def pump() -> None:
            receive = self._mender.from_server if self._mender else on_output
            while not client.outlet.is_broken and (chunk := self._read()):
                with client.lock:
                    receive(chunk)
                self.progress += 1
                client.outlet.wait(CHUNK_BYTES)
            # If it is the client that has gone, the server now gets the broken pipe that it would have got without us.
            self._close_output()
            if self._mender:
                with client.lock:
                    self._mender.close()
            on_end()

        return in_background(pump)

    def send(self, data: bytes) -> None:
        (self._mender.from_client if self._mender else self.outlet.send)(data)

    def end(self, *, is_gentle: bool = False) -> None:
        """Returns when it has gone. Gently, a process first gets the end of its input, and time to save."""
        raise NotImplementedError

    def ending(self) -> str:
        """How it ended, as a sentence. Empty for a shared process that has only gone away."""
        code = self.exit_code
        if code is None:
            return "It closed its connection."
        shown = f"0x{code:08X}" if code > 0xFFFF else code  # Windows' crash statuses are known in hexadecimal.
        return f"It was ended by signal {-code}." if code < 0 else f"It exited with code {shown}."

    def last_stderr(self) -> str:
        return ""

    def _read(self) -> bytes:
        raise NotImplementedError

    def _close_output(self) -> None:
        raise NotImplementedError


class SharedConnection(ServerConnection):
    is_shared = True

    def __init__(self, client: ClientSide, connection: socket.socket) -> None:
        super().__init__(client, Outlet(connection.fileno(), connection.sendall))
        self._socket = connection
        self._news: Message = {}

    @property
    def exit_code(self) -> int | None:
        return self._news.get("exit_code")

    def take_news(self, news: Message) -> None:
        self._news |= news
        self.pid = self._news.get("pid", 0)

    def ending(self) -> str:
        return str(self._news.get("ending", ""))

    def last_stderr(self) -> str:
        return str(self._news.get("stderr", ""))

    def end(self, *, is_gentle: bool = False) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _read(self) -> bytes:
        try:
            return self._socket.recv(CHUNK_BYTES)
        except OSError:
            return b""

    def _close_output(self) -> None:
        self.end()
        self.outlet.abandon()
        self.outlet.close(self._socket.close)


class OwnProcess(ServerConnection):
    """Its stderr goes to the client, as a server's does, and to the log. Raises OSError if it cannot be started."""

    def __init__(self, client: ClientSide, command: Sequence[str], env: Mapping[str, str] = os.environ) -> None:
        from mcptray.relay.spawning import start_piped

        self._process, self._tree = start_piped(command, env)
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._stdin, self._stdout, self._stderr = self._process.stdin, self._process.stdout, self._process.stderr
        super().__init__(client, Outlet(self._stdin.fileno()))
        self.pid = self._process.pid
        self._stderr_tail = b""
        self._has_exited = threading.Event()
        self._stderr_pump = in_background(self._pump_stderr)
        self._reaper = in_background(self._reap)

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    def wait(self) -> None:
        """Returns when it and all its children have gone."""
        self._reaper.join()

    def close_input(self, patience: float) -> None:
        """Waits that long for a mender that still fetches pages for the client."""
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            with self._client.lock:
                if not (self._mender and self._mender.is_asking):
                    break
            time.sleep(0.02)
        self.outlet.close(self._stdin.close)

    def signal(self, number: int) -> None:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self.pid, number)

    def end(self, *, is_gentle: bool = False) -> None:
        if is_gentle:
            self.outlet.close(self._stdin.close)
            self._has_exited.wait(_LEAVING_SECONDS)
        self._tree.end()
        self._has_exited.wait(_LEAVING_SECONDS)
        self._stderr_pump.join(_LEAVING_SECONDS)
        self.outlet.abandon()
        self.outlet.close(self._stdin.close)

    def last_stderr(self) -> str:
        tail = self._stderr_tail
        # A line that is cut might start in the middle of a secret.
        return (tail.partition(b"\n")[2] if len(tail) == _TAIL_BYTES else tail).decode(errors="replace")

    def _read(self) -> bytes:
        return read_some(self._stdout.fileno())

    def _close_output(self) -> None:
        self._stdout.close()

    def _reap(self) -> None:
        """Its children may hold its output open, and then we would never see the end of that."""
        self._process.wait()
        self._has_exited.set()
        self.end()

    def _pump_stderr(self) -> None:
        with self._stderr:
            while chunk := read_some(self._stderr.fileno()):
                self._stderr_tail = (self._stderr_tail + chunk)[-_TAIL_BYTES:]
                self._client.log.stderr(chunk)
                with contextlib.suppress(OSError):
                    write_all(STDERR, chunk)
