"""The client that mcptray signs in as, at a server that lets no program register itself."""

import asyncio
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mcptray.clients.launch.launch import launch_for
from mcptray.clients.variables import BRIDGE
from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.clients.wrapping.relay import without_relay
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.model import Entry, Installed
from mcptray.remote.registration import Registration, Registrations, Terms
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.remote.server import Remote


def remote_url(host: Host, installed: Installed | None) -> str:
    """The address that the entry reaches, by itself or through our bridge. Empty for a local server."""
    if installed is None:
        return ""
    launch = launch_for(host, replace(installed, entry=without_relay(installed.entry)))
    if bridge := bridge_invocation(Entry("", launch.command, launch.args)):
        return BRIDGE.expand(bridge.url, lambda it: it.value_in(launch.env, ignore_case=host.is_windows))
    return launch.url


@dataclass(frozen=True)
class Login:
    host: Host
    url: str

    @classmethod
    def of(cls, host: Host, name: str, installed: Installed | None) -> "Login":
        if not (url := remote_url(host, installed)):
            raise McptrayError(tr("{name} is not a remote server, so there is nothing to sign in to.", name=name))
        return cls(host, url)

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
