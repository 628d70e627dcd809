"""Follows a list's cursor to its end, also when a server's pages have none."""

from __future__ import annotations

import json

from mcptray.protocol.messages import Message, part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_PAGES = 1000
MOST_ITEMS = 20_000
_MOST_BYTES = 64 * 2**20


class Pages:
    """The caller asks, and gives each reply to `add`. `key` is where a result has its items."""

    def __init__(self, key: str = "tools") -> None:
        # As the server sent them, so not necessarily objects.
        self.items: list[Any] = []
        self.sizes: list[int] = []
        self.first_result: Message = {}
        # The reply that was an error, or held no list.
        self.failure: Message | None = None
        # The cursor at which we gave up, because it came twice or the pages did not end.
        self.endless_cursor: str | None = None
        self._key = key
        self._cursors: set[str] = set()
        self._seen: set[str] = set()
        self._bytes = 0

    def add(self, reply: Message) -> Message | None:
        """The parameters that ask for the next page, or None after the last."""
        result = part(reply, "result")
        if not isinstance(page := result.get(self._key), list):
            self.failure = reply
            return None
        self.first_result = self.first_result or result
        self.sizes.append(len(page))
        texts = [json.dumps(item) for item in page]
        new = [item for item, text in zip(page, texts, strict=True) if text not in self._seen]
        self.items += new
        self._seen.update(texts)
        self._bytes += sum(map(len, texts))
        if not (cursor := result.get("nextCursor")):
            return None
        is_stuck = str(cursor) in self._cursors or (page and not new)
        if is_stuck or len(self._cursors) >= MOST_PAGES or len(self.items) >= MOST_ITEMS or self._bytes > _MOST_BYTES:
            self.endless_cursor = str(cursor)
            return None
        self._cursors.add(str(cursor))
        return {"cursor": cursor}
