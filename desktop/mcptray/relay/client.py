"""The client's end of a relay session: the way to it, and the log of what it sends and gets."""

import threading
from collections.abc import Iterable

from mcptray.common.logwriter.writer import LogWriter
from mcptray.protocol.invocation import Invocation
from mcptray.protocol.messages import Message, encode
from mcptray.relay.streams import STDOUT, Outlet


class ClientSide:
    def __init__(self, invocation: Invocation) -> None:
        self.server_name = invocation.name
        # Guards all the state of the session. Nothing that is done under it may block.
        self.lock = threading.RLock()
        self.outlet = Outlet(STDOUT)
        self.log = LogWriter(invocation.data_dir, invocation.name, invocation.client, invocation.secrets())
        if invocation.is_trial:
            self.log.close()
        self._woken = threading.Event()

    def send(self, data: bytes) -> None:
        """Callers hold the lock, so this is logged before the client's next request, which may use the same id."""
        self.outlet.send(data)
        self.log.received(data)

    def notify(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.send(encode(message) + b"\n")

    def sleep(self, seconds: float) -> None:
        """For the session's main thread, until `wake` says that there is something to see to."""
        self._woken.wait(seconds)
        self._woken.clear()

    def wake(self) -> None:
        self._woken.set()
