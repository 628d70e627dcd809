"""The client's end of a relay session: the way to it, and the log of what it sends and gets."""

import threading

from mcptray.common.logwriter.writer import LogWriter
from mcptray.protocol.invocation import UNLOGGED_CLIENT, Invocation
from mcptray.relay.streams import STDOUT, Outlet


class ClientSide:
    def __init__(self, invocation: Invocation) -> None:
        self.server_name = invocation.name
        # Guards all the state of the session. Nothing that is done under it may block.
        self.lock = threading.RLock()
        self.outlet = Outlet(STDOUT)
        self.log = LogWriter(invocation.data_dir, invocation.name, invocation.client, invocation.secrets())
        if invocation.client == UNLOGGED_CLIENT:
            self.log.close()

    def send(self, data: bytes) -> None:
        self.log.received(data)  # First, since the client's next request may use the same id.
        self.outlet.send(data)
