"""Browser sign-in through the SDK's OAuth. Tokens are in one encrypted file, whose key is in the keychain."""

import secrets
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from pathlib import Path

import anyio
import anyio.to_thread
import httpx2
from filelock import FileLock, Timeout
from mcp.client.oauth import (
    Challenge,
    FileOAuthStore,
    OAuthApp,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
    authorize_in_browser,
)

from mcptray.common.atomic import make_private_folder
from mcptray.common.secrets import SecretStore
from mcptray.remote.registration import Registrations

OpenUrl = Callable[[str], Awaitable[object]]

_KEY_NAME = "oauth/key"
_USER = "local"


def user_auth(
    data_dir: Path,
    url: str,
    new_client: Callable[[], httpx2.AsyncClient],
    *,
    sign_in: bool,
    open_url: OpenUrl | None = None,
) -> UserAuth:
    """Sends and refreshes the saved tokens for `url`. With `sign_in`, opens the browser when the server asks."""
    store = _TokenStore(data_dir)

    async def authorize(auth: UserAuth, challenge: Challenge | None) -> None:
        # A client may start a server several times at once. One browser tab serves them all.
        before = await auth.get_tokens()
        lock = store.lock("sign-in")
        while not _try_to_take(lock):
            await anyio.sleep(0.2)
        try:
            if await auth.get_tokens() == before:
                await authorize_in_browser(auth, challenge, open_url=open_url)
        finally:
            lock.release()

    handler = authorize if sign_in else None
    document, settings = _own_client(Registrations(data_dir), url)
    app = OAuthApp(
        "mcptray",
        store=store,
        authorization_handler=handler,
        http_client_factory=new_client,
        client_metadata_url=document,
        server_settings={url: settings} if settings else None,
    )
    return app.auth(url, user_id=_USER)


def _own_client(registrations: Registrations, url: str) -> tuple[str | None, ServerSettings | None]:
    """The document's URL and the SDK's settings for the client that the user gave, if any."""
    if not (it := registrations.get(url)):
        return None, None
    settings = partial(ServerSettings, redirect_uri=it.redirect_uri, allow_fixed_redirect_uri=True)
    if it.is_document:
        return it.client_id, settings(issuer=it.issuer, client_registration="metadata_document")
    client = RegisteredClient(issuer=it.issuer, client_id=it.client_id, client_secret=registrations.secret(url))
    return None, settings(client=client)


def _try_to_take(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


class _TokenStore:
    """The SDK's file store, opened only once there is something to keep, so that other servers need no keychain."""

    def __init__(self, data_dir: Path) -> None:
        self._secrets = SecretStore(data_dir)
        self._folder = data_dir / "oauth"

    async def get(self, key: StoreKey, /) -> str | None:
        if not self._folder.exists():
            return None
        return await (await self._opened()).get(key)

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        return await (await self._opened()).compare_and_set(key, expected, value, ttl)

    def lock(self, purpose: str) -> FileLock:
        make_private_folder(self._folder)
        return FileLock(self._folder / f"{purpose}.lock", mode=0o600, thread_local=False)

    async def _opened(self) -> FileOAuthStore:
        return await anyio.to_thread.run_sync(lambda: self._store)

    @cached_property
    def _store(self) -> FileOAuthStore:
        with self.lock("key"):
            if not (key := self._secrets.get(_KEY_NAME)):
                self._secrets.set(_KEY_NAME, key := secrets.token_hex(32))
        return FileOAuthStore(self._folder, encryption_key=key)
