"""Fetches a tool list on the client's behalf: all of its pages, and not before its late tools are there."""

import time
from collections.abc import Callable

from mcptray.protocol.messages import Message, part
from mcptray.protocol.paging import Pages
from mcptray.relay.mending.channel import Channel, OnReply
from mcptray.relay.streams import later

POLL_SECONDS = 0.5
# Both stay under the 30 s that the strictest client gives a listing.
WAIT_FOR_ANY_SECONDS = 20.0
WAIT_FOR_MORE_SECONDS = 6.0


def fetch_all_pages(channel: Channel, params: Message, on_done: OnReply, note: Callable[[str], None]) -> None:
    """Gives them as one reply, for a client that reads only the first."""
    pages = Pages()

    def on_page(reply: Message) -> None:
        if following := pages.add(reply):
            channel.ask("tools/list", params | following, on_page)
            return
        if pages.sizes and (pages.failure or pages.endless_cursor):
            note(f"The pages of the tool list do not end properly: keeping {len(pages.items)} tools")
        elif len(pages.sizes) > 1:
            note(f"Merged {len(pages.sizes)} pages of tools")
        result = {key: value for key, value in pages.first_result.items() if key != "nextCursor"}
        on_done({"result": result | {"tools": pages.items}} if pages.sizes else reply)

    channel.ask("tools/list", params, on_page)


class Settling:
    """Lists again and again, until the list has grown and then stayed the same, or the time is up."""

    def __init__(self, channel: Channel, fetch: Callable[[OnReply], None], on_done: OnReply) -> None:
        self._channel = channel
        self._fetch = fetch
        self._on_done = on_done
        self._started = time.monotonic()
        self._counts: list[int] = []

    def start(self) -> None:
        self._fetch(self._on_list)

    def _on_list(self, reply: Message) -> None:
        tools = part(reply, "result").get("tools")
        self._counts.append(count := len(tools) if isinstance(tools, list) else 0)
        has_settled = count > self._counts[0] and count == self._counts[-2]
        patience = WAIT_FOR_MORE_SECONDS if self._counts[0] else WAIT_FOR_ANY_SECONDS
        if has_settled or time.monotonic() - self._started > patience:
            self._on_done(reply)
        else:
            later(POLL_SECONDS, self._channel.lock, self.start)
