"""Asks an MCP Registry, and keeps its answers for when it is slow or out of reach."""

import contextlib
import functools
import hashlib
import json
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import httpx2

from mcptray import __version__
from mcptray.catalog.archives import MAX_UNPACKED_MEGABYTES
from mcptray.catalog.json_fields import object_in, objects_in, text_in
from mcptray.catalog.published import PublishedServer, SearchPage, Way, published_server
from mcptray.common import stored
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import tr

FORMAT_VERSION = 1
FRESH_SECONDS = 3600
PAGE_SIZE = 30
MAX_ANSWER_BYTES = 16 * 1024 * 1024
_CACHED_ANSWERS = 200
_TIMEOUT_SECONDS = 20
# The registry matches one word. The others are matched here, which can leave a page empty.
_PAGES_PER_SEARCH = 10


class UnreachableError(McptrayError):
    """The host did not answer, or answered with a failure."""


@dataclass(frozen=True)
class _Answer:
    body: dict[str, Any]
    # When it was fetched, if it is only used because the registry cannot be reached.
    stale_since: float | None = None


class Registry:
    def __init__(self, address: str, data_dir: Path, *, is_public: bool = False) -> None:
        self._read = functools.partial(published_server, is_public=is_public)
        self._address = address.strip().rstrip("/")
        self._cache = data_dir / "cache" / "registry"

    async def search(self, text: str, cursor: str = "") -> SearchPage:
        words = text.casefold().split()
        query = {"search": max(words, key=len, default=""), "version": "latest", "limit": PAGE_SIZE}
        for _ in range(_PAGES_PER_SEARCH):
            answer = await self._get("servers?" + urlencode(query | ({"cursor": cursor} if cursor else {})))
            servers = tuple(
                server for server in map(self._read, objects_in(answer.body, "servers")) if _matches(server, words)
            )
            following = text_in(object_in(answer.body, "metadata"), "nextCursor")
            cursor = "" if following == cursor else following
            if servers or not cursor:
                break
        return SearchPage(servers, cursor, answer.stale_since)

    async def server(self, name: str, version: str = "latest") -> PublishedServer:
        missing = NotFoundError(
            tr("The registry has no server {name}.", name=name), tr("Use the full name that “mcptray search” prints.")
        )
        answer = await self._get(f"servers/{quote(name, safe='')}/versions/{quote(version, safe='')}", missing)
        server = self._read(answer.body)
        if not server.name or server.status == "deleted":
            raise missing
        return server

    async def _get(self, path: str, missing: McptrayError | None = None) -> _Answer:
        url = f"{self._address}/v0.1/{path}"
        file = self._cache / f"{hashlib.sha256(url.encode()).hexdigest()[:32]}.json"
        try:
            cached = stored.load(file, FORMAT_VERSION)
        except stored.StoredFileError:
            # Damaged, or a later release's: it is left alone, since an answer can always be fetched again.
            return _Answer(await self._fetch(url, missing or self._not_a_registry()))
        if not (isinstance(cached.get("fetched"), int | float) and isinstance(cached.get("body"), dict)):
            cached = {}
        if cached and 0 <= time.time() - cached["fetched"] < FRESH_SECONDS:
            return _Answer(cached["body"])
        try:
            body = await self._fetch(url, missing or self._not_a_registry())
        except UnreachableError:
            if not cached:
                raise
            return _Answer(cached["body"], cached["fetched"])
        with contextlib.suppress(stored.StoredFileError, OSError):
            stored.save(file, FORMAT_VERSION, {"fetched": time.time(), "body": body})
            for old in sorted(self._cache.glob("*.json"), key=lambda it: it.stat().st_mtime)[:-_CACHED_ANSWERS]:
                old.unlink()
        return _Answer(body)

    async def _fetch(self, url: str, missing: McptrayError) -> dict[str, Any]:
        data = bytearray()
        # Redirects are not followed: the address that the user set is the only one that a search contacts.
        async with _response(url, self._address, follow_redirects=False) as response:
            if response.status_code == 404:
                raise missing
            response.raise_for_status()
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > MAX_ANSWER_BYTES:
                    raise self._not_a_registry()
        try:
            body = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise self._not_a_registry() from error
        if not isinstance(body, dict) or not body.keys() & {"servers", "server"}:
            raise self._not_a_registry()
        return body

    def _not_a_registry(self) -> McptrayError:
        return UnreachableError(
            tr("{address} does not answer as an MCP Registry.", address=self._address),
            tr("Check the registry's address in Preferences."),
        )


async def download_bundle(way: Way, folder: Path, on_progress: Callable[[int], None]) -> Path:
    """Fetches an `mcpb` package and holds it to the checksum that the registry published."""
    expected, digest, size = text_in(way.described, "fileSha256").lower(), hashlib.sha256(), 0
    distrust = tr("Nothing was installed. Tell the server's publisher.")
    if not expected:
        raise McptrayError(tr("The registry gives no checksum for this bundle."), distrust)
    path = folder / f"{hashlib.sha256(way.identifier.encode()).hexdigest()[:12]}.mcpb"
    async with _response(way.identifier, way.identifier, follow_redirects=True) as response:
        response.raise_for_status()
        with path.open("wb") as file:
            async for chunk in response.aiter_bytes():
                if (size := size + len(chunk)) > MAX_UNPACKED_MEGABYTES * 2**20:
                    raise McptrayError(
                        tr("The bundle is larger than {size} MB.", size=MAX_UNPACKED_MEGABYTES), distrust
                    )
                digest.update(chunk)
                file.write(chunk)
                on_progress(size)
    if digest.hexdigest() != expected:
        raise McptrayError(tr("The downloaded bundle does not match the registry's checksum."), distrust)
    return path


@contextlib.asynccontextmanager
async def _response(url: str, shown_as: str, *, follow_redirects: bool) -> AsyncIterator[httpx2.Response]:
    headers = {"User-Agent": f"mcptray/{__version__}"}
    try:
        async with (
            httpx2.AsyncClient(headers=headers, timeout=_TIMEOUT_SECONDS, follow_redirects=follow_redirects) as client,
            client.stream("GET", url) as response,
        ):
            yield response
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        is_status = isinstance(error, httpx2.HTTPStatusError)
        reason = f"HTTP {response.status_code}" if is_status else str(error) or type(error).__name__
        raise UnreachableError(
            tr("{address} cannot be reached: {reason}", address=shown_as, reason=reason),
            tr("Check your connection and the registry's address in Preferences. Pasting a snippet works offline."),
        ) from error


def _matches(server: PublishedServer, words: list[str]) -> bool:
    text = f"{server.name} {server.title} {server.description}".casefold()
    return bool(server.name) and server.status != "deleted" and all(word in text for word in words)
