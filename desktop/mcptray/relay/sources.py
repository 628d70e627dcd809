"""Where a session's process comes from, and what the user has said about it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

from mcptray.common.endpoint import Endpoint
from mcptray.common.managed.files import stamp
from mcptray.common.managed.options import Options, Order
from mcptray.protocol.invocation import Invocation
from mcptray.relay.client import ClientSide
from mcptray.relay.connections import ServerConnection

_LAST_LINES = 20


class Source:
    is_managed = False

    def __init__(self, invocation: Invocation, client: ClientSide) -> None:
        self._invocation, self._client = invocation, client
        self.mends = invocation.mends
        self.options, self.order = Options(), Order()
        # Changes when a running process is no longer the server that a new one would be.
        self.version: object = None
        self._paths = [record.path(invocation.data_dir, invocation.name) for record in (Options, Order)]
        self._stamps: list[object] = []
        self._secrets: list[str] = []
        self.refresh()
        # A server stays stopped for new sessions only while the app, in which the user can see that, is open.
        self._ignored_order = self.order.given_at if self.order.is_stopped and not self._has_supervisor() else None

    @property
    def is_stopped(self) -> bool:
        return self.order.is_stopped and self.order.given_at != self._ignored_order and not self._invocation.is_trial

    @property
    def stopped_message(self) -> str:
        return f"The server '{self._invocation.name}' was stopped by the user in mcptray. Start it there."

    @property
    def hidden_tools(self) -> frozenset[str]:
        return frozenset() if self._invocation.is_ours else self.options.hidden_in(self._invocation.client)

    @property
    def is_remembered(self) -> bool:
        """Whether this session's real answers are kept."""
        return self._invocation.fills_answers or not self._invocation.is_trial

    @property
    def may_use_remembered(self) -> bool:
        return not self._invocation.is_ours

    def refresh(self) -> bool:
        """Whether its options, order or version may have changed. Quick, since it runs before each request."""
        stamps: list[object] = [*map(stamp, self._paths), self._read_version()]
        if stamps == self._stamps:
            return False
        data_dir, name = self._invocation.data_dir, self._invocation.name
        self.options, self.order = Options.read(data_dir, name), Order.read(data_dir, name)
        self.version = self._read_version()
        self._stamps = [*stamps[:-1], self.version]
        return True

    def redacted_lines(self, stderr: str) -> list[str]:
        """The end of a server's output, fit for the model and for the app."""
        if not stderr:
            return []
        from mcptray.common.masking.redaction import redact
        from mcptray.common.text import without_colours

        lines = redact(without_colours(stderr), [*self._invocation.secrets(), *self._secrets]).splitlines()
        return [line for line in lines if line.strip()][-_LAST_LINES:]

    def look_around(self) -> None:
        """Runs once a second, without the lock."""

    def identity(self) -> object:
        """All that the server's lists may depend on, as JSON."""
        raise NotImplementedError

    def open(self) -> ServerConnection:
        """Blocks. Raises NoProcessError."""
        raise NotImplementedError

    def is_outdated(self, connection: ServerConnection) -> bool:
        """Whether a shared process has come, or gone, since the latest connection was chosen."""
        return False

    def was_stopped(self, connection: ServerConnection) -> bool:
        """Whether the user stopped the shared process of a lost connection. It may wait a moment to know."""
        return False

    def _read_version(self) -> object:
        raise NotImplementedError

    def _hide(self, secrets: Iterable[str]) -> None:
        if new := [secret for secret in secrets if secret not in self._secrets]:
            self._secrets += new
            self._client.log.hide(new)

    def _has_supervisor(self) -> bool:
        with contextlib.suppress(OSError), Endpoint.of_supervisor(self._invocation.data_dir).connect():
            return True
        return False
