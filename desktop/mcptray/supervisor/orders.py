"""Starts, stops or restarts a server in every session, and waits for what comes of it."""

import asyncio
import time
from pathlib import Path

from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.managed.options import Order
from mcptray.common.managed.reports import SessionReport
from mcptray.supervisor.sessions import SessionBoard
from mcptray.supervisor.state import Policy, State
from mcptray.supervisor.supervisor import Action

_POLL_SECONDS = 0.1
# A relay looks for orders once a second.
_OBEY_SECONDS = 15.0


async def order_sessions(
    board: SessionBoard, data_dir: Path, action: Action, name: str, policy: Policy
) -> SessionReport | None:
    """Returns the report of a session in which the server did not start, if there is one."""
    try:
        order = Order.give(data_dir, name, action)  # Not on a thread, where a later order could overtake it.
    except OSError as error:
        raise McptrayError(
            tr("The sessions of {name} could not be told: {reason}", name=name, reason=error.strerror),
            tr("Check the free space and the permissions of {path}.", path=data_dir),
        ) from error
    reports = await asyncio.to_thread(board.reports)
    waiting = {report.relay_pid for report in reports if report.name == name and report.began_at < order.given_at}
    began, failure, doubtful = time.monotonic(), None, set()
    while waiting:
        await asyncio.sleep(_POLL_SECONDS)
        reports = [report for report in await asyncio.to_thread(board.reports) if report.relay_pid in waiting]
        waited, waiting = time.monotonic() - began, set()
        for report in reports:
            if report.obeyed < order.given_at:
                if waited > _OBEY_SECONDS:
                    raise McptrayError(
                        tr("A session of {name} in {client} does not respond.", name=name, client=report.client),
                        tr("Restart that client. Its relay is process {pid}.", pid=report.relay_pid),
                    )
            elif report.obeyed > order.given_at or _is_done(report, order):
                continue
            elif waited > _OBEY_SECONDS + policy.start_deadline:
                failure = report
                continue
            elif action != "stop" and report.state in (State.IDLE, State.BACKOFF, State.FAILED):
                # A relay may report that it has the order just before it reports acting on it, so look twice.
                if report.relay_pid in doubtful:
                    failure = report
                    continue
                doubtful.add(report.relay_pid)
            waiting.add(report.relay_pid)
    return failure


def _is_done(report: SessionReport, order: Order) -> bool:
    if order.action == "stop":
        return report.state == State.STOPPED
    is_new = order.action == "start" or report.running_since >= order.given_at
    return report.state in (State.RUNNING, State.UNHEALTHY) and is_new
