"""The command that looks for servers in the gallery and the MCP Registry."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import output
from mcptray.cli.changes import warn
from mcptray.cli.options import json_option
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.catalog.gallery import Offer
    from mcptray.catalog.published import PublishedServer


@click.command("search")
@click.argument("words", nargs=-1)
@click.option("--limit", type=click.IntRange(1, 1000), default=30, show_default=True, help="The most to show.")
@json_option
@click.pass_obj
def search_command(service: Service, words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Look for servers in the gallery and the MCP Registry. With no words, list the gallery, which needs no network."""
    import asyncio

    offers = service.installing.gallery(" ".join(words))
    if offers and not as_json:
        rows = [[it.name, tr(it.publisher), ", ".join(it.needs), tr(it.summary)] for it in offers]
        output.table([tr("Name"), tr("Publisher"), tr("Needs"), tr("Description")], rows)
        output.message(tr("To install one: mcptray install NAME --client ID"), "quiet")
    servers: list[PublishedServer] = []
    has_more = False
    if words:
        try:
            with output.progress(tr("Searching the registry…")):
                servers, has_more = asyncio.run(_search(service, " ".join(words), limit))
        except McptrayError as error:
            # A program could not tell the failure from an empty answer.
            if as_json or not offers:
                raise
            warn([error.title])
    if as_json:
        gallery = list(map(_offer_as_data, offers))
        output.as_json({"servers": [_as_data(server) for server in servers], "more": has_more, "gallery": gallery})
    elif not (servers or offers):
        output.message(tr("The registry looks only at names. Try one shorter word, in English."))
    elif servers:
        output.table([tr("Name"), tr("Version"), tr("Runs from"), tr("Description")], list(map(_as_row, servers)))
        if has_more:
            output.message(tr("There are more: raise --limit, or add a word."), "quiet")
        output.message(tr("To install one: mcptray import --registry NAME --client ID"), "quiet")


async def _search(service: Service, words: str, limit: int) -> tuple[list[PublishedServer], bool]:
    import time

    found: dict[str, PublishedServer] = {}
    cursor = ""
    while True:
        page = await service.installing.search(words, cursor)
        if page.stale_since is not None and not cursor:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(page.stale_since))
            output.message(tr("The registry cannot be reached. These results are from {time}.", time=when), "warning")
        before, cursor = len(found), page.cursor
        found |= {server.name: server for server in page.servers}
        if not cursor or len(found) >= limit or len(found) == before:
            return list(found.values())[:limit], bool(cursor) or len(found) > limit


def _as_data(server: PublishedServer) -> dict[str, Any]:
    texts = {key: getattr(server, key) for key in ("name", "title", "description", "version", "status", "homepage")}
    return texts | {"ways": [{"type": way.type, "identifier": way.identifier} for way in server.ways]}


def _offer_as_data(offer: Offer) -> dict[str, Any]:
    texts = {"title": tr(offer.title), "description": tr(offer.summary), "publisher": tr(offer.publisher)}
    source = {"homepage": offer.homepage, "package": offer.package}
    return {"name": offer.name, **texts, **source, "needs": offer.needs, "keys": [it.key for it in offer.fields]}


def _as_row(server: PublishedServer) -> list[str | output.Cell]:
    is_deprecated = server.status == "deprecated"
    version = output.Cell(f"{server.version} ({tr('deprecated')})", "warning") if is_deprecated else server.version
    return [server.name, version, ", ".join(dict.fromkeys(way.type for way in server.ways)), server.description]
