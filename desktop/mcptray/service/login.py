"""The client that mcptray signs in as, at a server that lets no program register itself."""

import asyncio
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mcptray.clients.launch.launch import launch_for
from mcptray.clients.variables import BRIDGE
from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.clients.wrapping.relay import without_relay
from mcptray.inspector.items import InspectedServer
from mcptray.model import Entry
from mcptray.remote.registration import Registration, Registrations, Terms
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.remote.server import Remote


def _direct(host: Host, target: InspectedServer) -> InspectedServer | None:
    """Without our bridge in front, to which a client gives no display and no time to sign in."""
    if not (installed := target.installed):
        return None
    entry = without_relay(installed.entry)
    launch = launch_for(host, replace(installed, entry=entry))
    if bridge := bridge_invocation(Entry("", launch.command, launch.args)):
        url = BRIDGE.expand(bridge.url, lambda it: it.value_in(launch.env, ignore_case=host.is_windows))
        entry = Entry(entry.name, url=url, transport=bridge.transport)
    else:
        entry = replace(entry, url=launch.url)
    return replace(target, installed=replace(installed, entry=entry)) if entry.is_remote else None


@dataclass(frozen=True)
class Login:
    host: Host
    # Connecting to this signs in.
    target: InspectedServer
    url: str

    @classmethod
    def of(cls, host: Host, target: InspectedServer) -> "Login | None":
        """None for a server that is not remote."""
        remote = _direct(host, target)
        return cls(host, remote, remote.installed.entry.url) if remote and remote.installed else None

    @property
    def registration(self) -> Registration | None:
        return Registrations(self.host.data_dir).get(self.url)

    async def terms(self) -> Terms:
        """Asks the server."""
        return await (await asyncio.to_thread(self._remote)).sign_in_terms()

    def save(self, terms: Terms, client_id: str, secret: str = "", redirect_uri: str = "") -> None:
        """Raises FieldError. The secret will only ever go to the issuer of `terms`."""
        Registrations(self.host.data_dir).save(self.url, terms, client_id, secret, redirect_uri)

    async def forget(self) -> None:
        """Signs out, and forgets the client."""
        from mcp.client.oauth import OAuthError

        remote = await asyncio.to_thread(self._remote)
        try:
            if remote.auth:
                await remote.auth.delete_tokens()
        except OAuthError as error:
            raise remote.explain(error) from error
        await asyncio.to_thread(Registrations(self.host.data_dir).forget, self.url)

    def _remote(self) -> "Remote":
        from mcptray.remote.server import Remote

        return Remote(self.host, Entry(self.url.partition("?")[0], url=self.url, transport="http"), sign_in=False)
