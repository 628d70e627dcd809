"""Looking inside any server: what it offers, and trying it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mcptray.clients.launch.launch import Launch, launch_for
from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.relay import bundled_entry, relay_invocation
from mcptray.common.errors import NotFoundError
from mcptray.common.i18n import tr
from mcptray.inspector.items import WAIT_SECONDS, Era, InspectedServer
from mcptray.model import Installed
from mcptray.protocol.invocation import INSPECTING_CLIENT
from mcptray.service.bundled import BundledService
from mcptray.service.configs import ConfigService
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.inspector.connection import Inspection


class NotSetUpError(NotFoundError):
    """A bundled server that has no settings yet."""


class InspectorService:
    def __init__(self, host: Host, configs: ConfigService, bundled: BundledService) -> None:
        self._host = host
        self._configs = configs
        self._bundled = bundled

    def targets(
        self, name: str, clients: Sequence[str] = (), project: Path | None = None, *, bundled: bool | None = None
    ) -> list[InspectedServer]:
        """What `name` can mean, the likeliest first. `bundled` says whether ours is meant, where that is known."""
        ours = None if clients or bundled is False else self._bundled.get(name)
        targets = [InspectedServer(name, tr("Bundled"))] if ours and ours.is_set_up else []
        if not bundled:
            entries = self._configs.find(name, clients, project)
            if targets or bundled is False:
                entries = [installed for installed in entries if not self._is_bundled(installed, name)]
            entries.sort(key=lambda installed: not installed.entry.enabled)
            found = [InspectedServer(name, _source(installed), installed) for installed in entries]
            targets = found + targets if project else targets + found
        if targets:
            return targets
        if ours:
            raise NotSetUpError(
                tr("“{name}” has not been set up yet.", name=name),
                tr("Fill in its settings, or run: mcptray setup {name}", name=name),
            )
        if clients:
            titles = ", ".join(client_by_id(client).title for client in clients)
            title = tr("{clients} has no server named “{name}”.", clients=titles, name=name)
        else:
            title = tr("There is no server named “{name}”.", name=name)
        raise NotFoundError(title, tr("Run “mcptray list” to see the names."))

    @contextlib.asynccontextmanager
    async def connect(
        self,
        target: InspectedServer,
        *,
        era: Era = "auto",
        timeout: float = WAIT_SECONDS,
        on_sign_in: Callable[[str], object] = lambda _: None,
    ) -> AsyncIterator[Inspection]:
        """Starts or reaches the server for the length of the block. `on_sign_in` gets the sign-in page's URL."""
        # On a thread, since importing the SDK would stall everything else on the loop.
        async with await asyncio.to_thread(self._connection, target, era, timeout, on_sign_in) as connection:
            yield connection

    def _connection(
        self, target: InspectedServer, era: Era, timeout: float, on_sign_in: Callable[[str], object]
    ) -> Inspection:
        from mcptray.inspector.connection import Inspection
        from mcptray.inspector.transports import ChildTransport, RemoteTransport

        host = self._host
        if target.installed is None:
            relay = bundled_entry(host, INSPECTING_CLIENT, target.name)
            argv = (relay.command, *relay.args)
            launch = Launch(relay.command, relay.args, host.env, host.home, Path(relay.command), argv)
            return Inspection(ChildTransport(launch), era, timeout)
        launch = launch_for(host, _as_ourselves(target.installed))
        if not target.installed.entry.is_remote:
            return Inspection(ChildTransport(launch), era, timeout)
        expanded = replace(target.installed.entry, url=launch.url, headers=launch.headers)
        return Inspection(RemoteTransport(host, expanded, on_sign_in), era, timeout)

    def _is_bundled(self, installed: Installed, name: str) -> bool:
        invocation = relay_invocation(installed.entry)
        is_ours = invocation is not None and invocation.is_bundled and invocation.name == name
        return is_ours and self._bundled.get(name) is not None


def _as_ourselves(installed: Installed) -> Installed:
    """A relay would log our calls as the client's."""
    if not (invocation := relay_invocation(installed.entry)):
        return installed
    invocation.client = INSPECTING_CLIENT
    return replace(installed, entry=replace(installed.entry, args=invocation.arguments()))


def _source(installed: Installed) -> str:
    title = client_by_id(installed.file.client).title
    return f"{title} · {installed.file.project.name}" if installed.file.project else title
