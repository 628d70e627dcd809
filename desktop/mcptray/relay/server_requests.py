"""What servers ask the client: roots, sampling and elicitation. Each answer must reach the process that asked."""

from __future__ import annotations

from mcptray.protocol.messages import CANCELLED, Message, RequestId, id_of, part
from mcptray.relay.backend import Backend


class ServerRequests:
    """Every process counts its ids from the start again, so those of all but the first get a prefix."""

    def __init__(self) -> None:
        # By the id that the client sees: who asked, and under which id.
        self._open: dict[RequestId | None, tuple[Backend, RequestId]] = {}

    def asked(self, backend: Backend, message: Message) -> Message:
        """A request or notification as the client gets it. The same object if it needs no change."""
        if (own_id := id_of(message)) is not None:
            self._open[shown := _shown_id(backend, own_id)] = (backend, own_id)
            return message if shown == own_id else message | {"id": shown}
        params = part(message, "params")
        own_id = id_of(params, "requestId") if message["method"] == CANCELLED else None
        if own_id is not None and self._open.pop(_shown_id(backend, own_id), None) is not None:
            return message | {"params": params | {"requestId": _shown_id(backend, own_id)}}
        return message

    def answered(self, reply: Message) -> tuple[Backend, Message] | None:
        """Who gets the client's reply, and as what. None if that process has gone."""
        if (asker := self._open.pop(id_of(reply), None)) is None:
            return None
        return asker[0], reply if asker[1] == reply["id"] else reply | {"id": asker[1]}

    def cancellations(self, ended: Backend) -> list[Message]:
        """So that the client closes its dialogs for a process that has gone."""
        ids = [shown for shown, (backend, _) in self._open.items() if backend is ended]
        self._open = {shown: asker for shown, asker in self._open.items() if shown not in ids}
        return [{"method": CANCELLED, "params": {"requestId": shown, "reason": "The server ended."}} for shown in ids]


def _shown_id(backend: Backend, own_id: RequestId) -> RequestId:
    return own_id if backend.number == 1 else f"process-{backend.number}-{own_id!r}"
