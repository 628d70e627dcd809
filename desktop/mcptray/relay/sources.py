"""Where a session's process comes from: the supervised one whenever there is one, else a copy of the relay's own."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
import time

from mcptray.common.endpoint import Endpoint, file_name_for
from mcptray.protocol.invocation import Invocation
from mcptray.relay.attachment import News, SupervisorAttachment
from mcptray.relay.client import ClientSide
from mcptray.relay.connections import OwnProcess, ServerConnection, SharedConnection

# The least patient of the desktop clients allows a server 30 s, and a copy of our own must still fit in.
_SUPERVISED_WAIT_SECONDS = 20.0
_NEWS_SECONDS = 0.5
_RETRY_SECONDS = 0.02
_ON_ITS_WAY = ("starting", "running", "unhealthy", "backoff")


class NoProcessError(Exception):
    """The message is for the client."""


class BundledSource:
    def __init__(self, invocation: Invocation, client: ClientSide) -> None:
        self._invocation, self._client = invocation, client
        self._settings_path = os.path.join(invocation.data_dir, "servers", f"{file_name_for(invocation.name)}.json")
        self._attachment: SupervisorAttachment | None = None
        self._attaching = threading.Lock()
        self._woken = threading.Event()
        # What the latest connection was chosen on.
        self._stamp_then: object = None
        self._news_then = News()

    @property
    def is_stopped(self) -> bool:
        return self._news.state == "stopped"

    @property
    def supervised_secrets(self) -> tuple[str, ...]:
        return self._news.secrets

    def stamp(self) -> object:
        """Changes when the server's settings do."""
        try:
            status = os.stat(self._settings_path)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def wake(self) -> None:
        self._woken.set()

    def wait_for_news(self, seconds: float) -> None:
        """Also notices a supervisor that has appeared."""
        self._woken.wait(seconds)
        self._woken.clear()
        if self._news.state == "absent":
            self._attach()

    def open(self) -> ServerConnection:
        """Blocks. Raises UnavailableError."""
        self._stamp_then = self.stamp()
        if self._news.state != "silent":
            self._attach()  # Afresh, because that makes the supervisor look at the settings before it answers.
        if connection := self._wait_for_supervised():
            self._client.log.hide(self._news_then.secrets)
            return connection
        data_dir, name = self._invocation.data_dir, self._invocation.name
        self._client.log.hide(self._read_secrets())
        try:
            command = [sys.executable, "-P", "-m", "mcptray_servers", "--data", data_dir, "--instance", name]
            copy = OwnProcess(self._client, command)
        except OSError as error:
            raise NoProcessError(f"The server '{name}' could not be started: {error}") from error
        self._client.log.event(f"The relay started a copy of its own, as process {copy.pid}.")
        return copy

    def is_outdated(self, connection: ServerConnection) -> bool:
        """Whether the latest connection is no longer the one that we would choose."""
        if self.stamp() != self._stamp_then:
            return True
        news = self._news
        if connection.is_shared:
            return news.state in ("absent", "stopped")
        return news is not self._news_then and news.state in ("running", "stopped")

    def was_stopped(self, connection: ServerConnection) -> bool:
        """Whether the user stopped the process of a lost connection. That news takes another socket, and may lag."""
        deadline = time.monotonic() + _NEWS_SECONDS
        while connection.is_shared and self._news.state == "running" and time.monotonic() < deadline:
            time.sleep(_RETRY_SECONDS)
        return self.is_stopped

    @property
    def _news(self) -> News:
        return self._attachment.news if self._attachment else News()

    def _attach(self) -> None:
        with self._attaching:
            earlier, self._attachment = self._attachment, SupervisorAttachment(self._invocation, self.wake)
        if earlier:
            earlier.close()

    def _wait_for_supervised(self) -> ServerConnection | None:
        deadline, name = time.monotonic() + _SUPERVISED_WAIT_SECONDS, self._invocation.name
        while True:
            assert self._attachment
            news = self._news_then = self._attachment.first_news()
            if news.state == "stopped":
                raise NoProcessError(f"The server '{name}' was stopped by the user in mcptray. Start it there.")
            if news.state == "running":
                with contextlib.suppress(OSError):  # It has just died, and the supervisor is about to say so.
                    return SharedConnection(self._client, Endpoint.of_server(self._invocation.data_dir, name).connect())
            if news.state not in _ON_ITS_WAY or time.monotonic() > deadline:
                return None
            time.sleep(_RETRY_SECONDS)

    def _read_secrets(self) -> tuple[str, ...]:
        """Loads the keychain's modules only for a server that has secrets. Any error is the server's to report."""
        with contextlib.suppress(Exception):
            with open(self._settings_path, "rb") as file:
                has_secrets = json.load(file).get("secrets")
            if has_secrets:
                from mcptray.common.bundled.instances import Instances

                return Instances(self._invocation.data_dir).secret_settings(self._invocation.name)
        return ()
