"""Protocol requests that show whether a server is alive, and what it says about itself."""

import asyncio
import contextlib
import json
from typing import Any

from mcptray.common.i18n import tr
from mcptray.probe.session import RawSession

HEALTH_RESOURCE = "mcptray://health"
_SLICES = 10
_LONGEST_PROBLEM = 500


class NotServingError(Exception):
    """The process is alive, but of no use. The message says why."""


async def finishes_within(future: asyncio.Future[Any], seconds: float) -> bool:
    """Waits in slices, so that a sleep of the computer, however long, uses up only one of them."""
    for _ in range(_SLICES):
        await asyncio.wait([future], timeout=seconds / _SLICES)
        if future.done():
            return True
    return False


async def greet(session: RawSession) -> None:
    """Opens with the handshake, which no server is silent on, and turns to the modern era if that is refused."""
    reply = await session.initialize()
    if "result" not in reply:
        await session.discover()
        if not session.is_modern:
            raise NotServingError(tr("It refused the handshake: {error}", error=json.dumps(reply.get("error"))[:300]))


async def reported_problem(session: RawSession) -> str | None:
    """What a bundled server says is wrong, which is empty if all is well. None if it has no such report."""
    reply = await session.request("resources/read", {"uri": HEALTH_RESOURCE})
    with contextlib.suppress(LookupError, TypeError, ValueError):
        report = json.loads(reply["result"]["contents"][0]["text"])
        return "" if report["ok"] else str(report["problem"])[:_LONGEST_PROBLEM]
    return None
