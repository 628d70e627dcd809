"""The process of a bundled server: the supervised one whenever there is one, else a copy of the relay's own."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time

from mcptray import __version__
from mcptray.common.endpoint import Endpoint, file_name_for
from mcptray.common.managed import files
from mcptray.protocol.invocation import Invocation
from mcptray.protocol.messages import Message, part
from mcptray.relay.attachment import News, SupervisorAttachment
from mcptray.relay.client import ClientSide
from mcptray.relay.connections import NoProcessError, OwnProcess, ServerConnection, SharedConnection
from mcptray.relay.sources import Source

# The least patient of the desktop clients allows a server 30 s, and a copy of our own must still fit in.
_SUPERVISED_WAIT_SECONDS = 20.0
_NEWS_SECONDS = 0.5
_RETRY_SECONDS = 0.02
_ON_ITS_WAY = ("starting", "running", "unhealthy", "backoff")


class BundledSource(Source):
    def __init__(self, invocation: Invocation, client: ClientSide) -> None:
        self._settings_path = os.path.join(invocation.data_dir, "servers", f"{file_name_for(invocation.name)}.json")
        super().__init__(invocation, client)
        self._attaching = threading.Lock()
        self._attachment = SupervisorAttachment(invocation, client.wake)
        # What the latest connection was chosen on. None before the first.
        self._news_then: News | None = None
        self._attachment.first_news(_NEWS_SECONDS)

    @property
    def is_stopped(self) -> bool:
        return super().is_stopped if self._news.state == "absent" else self._news.state == "stopped"

    @property
    def may_use_remembered(self) -> bool:
        return super().may_use_remembered and self._news.state in ("absent", "silent")

    def look_around(self) -> None:
        if self._news.state == "absent":
            self._attach()

    def identity(self) -> object:
        """With the files that its settings name, such as a manifest of scripts."""
        paths = [value for value in self._saved().get("settings", {}).values() if isinstance(value, str)]
        return [__version__, files.stamp(__file__), self.version, [files.stamp(p) for p in paths if os.path.isfile(p)]]

    def open(self) -> ServerConnection:
        if self._news.state != "silent":
            self._attach()  # Afresh, because that makes the supervisor look at the settings before it answers.
        if connection := self._wait_for_supervised():
            return connection
        data_dir, name = self._invocation.data_dir, self._invocation.name
        self._hide(self._read_secrets())
        try:
            command = [sys.executable, "-P", "-m", "mcptray_servers", "--data", data_dir, "--instance", name]
            copy = OwnProcess(self._client, command)
        except OSError as error:
            raise NoProcessError(f"The server '{name}' could not be started: {error}") from error
        self._client.log.event(f"The relay started a copy of its own, as process {copy.pid}.")
        return copy

    def is_outdated(self, connection: ServerConnection) -> bool:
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
        return self._attachment.news

    def _read_version(self) -> object:
        return files.stamp(self._settings_path)

    def _saved(self) -> Message:
        saved = files.read(self._settings_path)
        return saved | {"settings": part(saved, "settings")}

    def _attach(self) -> None:
        with self._attaching:
            earlier, self._attachment = self._attachment, SupervisorAttachment(self._invocation, self._client.wake)
        earlier.close()

    def _wait_for_supervised(self) -> ServerConnection | None:
        deadline, name = time.monotonic() + _SUPERVISED_WAIT_SECONDS, self._invocation.name
        while True:
            news = self._news_then = self._attachment.first_news()
            self._hide(news.secrets)
            if news.state == "stopped":
                raise NoProcessError(self.stopped_message)
            if news.state == "running":
                with contextlib.suppress(OSError):  # It has just died, and the supervisor is about to say so.
                    return SharedConnection(self._client, Endpoint.of_server(self._invocation.data_dir, name).connect())
            if news.state not in _ON_ITS_WAY or time.monotonic() > deadline:
                return None
            time.sleep(_RETRY_SECONDS)

    def _read_secrets(self) -> tuple[str, ...]:
        """Loads the keychain's modules only for a server that has secrets. Any error is the server's to report."""
        with contextlib.suppress(Exception):
            if self._saved().get("secrets"):
                from mcptray.common.bundled.instances import Instances

                return Instances(self._invocation.data_dir).secret_settings(self._invocation.name)
        return ()
