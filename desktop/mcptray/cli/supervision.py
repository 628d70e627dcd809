"""Commands about the supervised servers, and the processes that clients run."""

from __future__ import annotations

import asyncio
import signal
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from mcptray.cli import output
from mcptray.cli.options import (
    json_option,
)
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service
from mcptray.supervisor.status import memory_text, moment_text, state_title

if TYPE_CHECKING:
    from mcptray.supervisor.status import Copy, Fault, ServerStatus

_TONES: dict[str, output.Tone] = {"running": "good", "idle": "quiet", "stopped": "quiet", "failed": "bad"}
_STDERR_LINES_SHOWN = 8


@click.command("supervise")
@click.pass_obj
def supervise_command(service: Service) -> None:
    """Run the supervisor with no window, until SIGINT or SIGTERM."""
    asyncio.run(_supervise(service))


@click.command("status")
@json_option
@click.pass_obj
def status_command(service: Service, as_json: bool) -> None:
    """Show the bundled and managed servers, and each session of them."""
    is_running, statuses = asyncio.run(service.supervision.overview())
    if as_json:
        output.as_json({"supervisor": is_running, "servers": [asdict(status) for status in statuses]})
        return
    headings = (tr("Server"), tr("State"), tr("PID"), tr("Tools"), tr("Restarts"), tr("Up"), tr("Latency"), tr("CPU"))
    rows = [row for status in statuses for row in (_status_row(status), *_session_rows(status))]
    output.table((*headings, tr("Memory"), tr("Clients"), tr("Last call")), rows)
    for status in statuses:
        if status.health_problem or status.is_down:
            output.message(
                f"{status.name}: {status.health_problem or _why_down(status) or status.state_title}", "warning"
            )
        elif status.trouble:
            output.message(f"{status.name}: {status.trouble}. {_why_down(status.incidents[-1])}", "warning")
    if not is_running:
        output.message(tr("mcptray is not running, so each client starts these servers for itself."))


@click.command("start")
@click.argument("name")
@click.option("--client", metavar="ID", help="Run this client's entry of that name, as a test copy.")
@click.pass_obj
def start_command(service: Service, name: str, client: str | None) -> None:
    """Start a bundled or managed server in every session, or a test copy of any other."""
    _report(asyncio.run(service.supervision.start_any(name, client)))


@click.command("stop")
@click.argument("name")
@click.pass_obj
def stop_command(service: Service, name: str) -> None:
    """Stop a server in every session. It stays stopped while mcptray runs."""
    status = asyncio.run(service.supervision.stop(name))
    output.result(tr("{name} is stopped.", name=name) if status.state == "stopped" else _no_session(name))
    if not asyncio.run(service.supervision.is_running()):
        output.message(tr("mcptray is not running, so a session that begins later can still start it."))


@click.command("restart")
@click.argument("name")
@click.pass_obj
def restart_command(service: Service, name: str) -> None:
    """Restart a server in every session. Connected clients keep their tools."""
    _report(asyncio.run(service.supervision.restart(name)))


@click.command("processes")
@click.option("--end", "pids", type=int, multiple=True, metavar="PID", help="End this leftover and its children.")
@click.option("--end-leftovers", is_flag=True, help="End every leftover.")
@json_option
@click.pass_obj
def processes_command(service: Service, pids: tuple[int, ...], end_leftovers: bool, as_json: bool) -> None:
    """Show the server processes that clients run, and leftovers whose client has gone."""
    copies = service.supervision.copies()
    if unknown := set(pids) - {copy.pid for copy in copies}:
        title = tr("Process {pid} is not a server from any client's config file.", pid=min(unknown))
        raise NotFoundError(title, tr("Run `mcptray processes` to see those that are."))
    if pids or end_leftovers:
        for copy in copies:
            if copy.pid in pids or (end_leftovers and copy.is_leftover):
                service.supervision.end_leftover(copy)
                output.message(tr("Ended {name} (process {pid}).", name=copy.server, pid=copy.pid), "good")
        copies = service.supervision.copies()
    if as_json:
        output.as_json({"processes": [asdict(copy) for copy in copies]})
    elif not copies:
        output.message(tr("No client is running a server."))
    else:
        headings = (tr("Server"), tr("PID"), tr("Started by"), tr("Memory"), tr("Command"))
        output.table(headings, [_copy_row(copy) for copy in copies])
        if any(copy.is_leftover for copy in copies):
            output.message(tr("To end the leftovers, run `mcptray processes --end-leftovers`."))


async def _supervise(service: Service) -> None:
    loop, supervision = asyncio.get_running_loop(), service.supervision
    woken, must_quit = asyncio.Event(), asyncio.Event()

    def quit_soon(*_: object) -> None:
        loop.call_soon_threadsafe(must_quit.set)
        loop.call_soon_threadsafe(woken.set)

    for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), quit_soon)
    supervision.subscribe(woken.set)
    try:
        if not await supervision.open():
            raise McptrayError(tr("mcptray is already running."), tr("Run `mcptray status` to see its servers."))
        output.message(tr("Supervising. Press Ctrl+C to stop."))
        shown: dict[str, str] = {}
        while not must_quit.is_set():
            woken.clear()
            for status in await supervision.statuses():
                if shown.get(status.name) != status.state:
                    shown[status.name] = status.state
                    _announce(status)
            await woken.wait()
    finally:
        await supervision.close()


def _announce(status: ServerStatus) -> None:
    details = {"backoff": status.reason, "failed": _why_down(status)}.get(status.state, "")
    output.message(f"{status.name}: {status.state_title}. {details}".strip(), _TONES.get(status.state, "warning"))


def _no_session(name: str) -> str:
    return tr("No client has {name} open. It starts when one uses it.", name=name)


def _report(status: ServerStatus) -> None:
    if status.state == "idle":
        output.result(_no_session(status.name))
        return
    if status.state != "running":
        raise McptrayError(tr("{name} did not start.", name=status.name), _why_down(status))
    running = tr(
        "{name} is running, as process {pid}. Tools: {count}.", name=status.name, pid=status.pid, count=status.tools
    )
    if status.processes > 1:
        running = tr("{name} is running in {count} sessions.", name=status.name, count=status.processes)
    output.result(running, "good")
    if status.is_test_copy:
        output.message(tr("This is a test copy. Clients go on using copies of their own."))


def _why_down(status: ServerStatus | Fault) -> str:
    return "\n".join([status.reason, *(f"  {line}" for line in status.last_stderr[-_STDERR_LINES_SHOWN:])]).strip()


def _status_row(status: ServerStatus) -> list[str | output.Cell]:
    name = tr("{name} (test copy)", name=status.name) if status.is_test_copy else status.name
    tone = _TONES.get(status.state, "warning")
    state = output.Cell(status.state_title, "warning" if status.trouble and not status.is_down else tone)
    pid = status.pid if status.processes == 1 else None
    return [
        name,
        state,
        *(str(figure or "-") for figure in (pid, status.tools)),
        str(status.restarts),
        _uptime(status.uptime),
        f"{status.latency_ms[-1]:.1f} ms" if status.latency_ms else "-",
        f"{status.cpu_percent[-1]:.1f}%" if status.cpu_percent else "-",
        memory_text(status.total_memory_bytes) if status.total_memory_bytes else "-",
        ", ".join(dict.fromkeys(status.clients)) or "-",
        moment_text(status.last_call_at) or "-",
    ]


def _session_rows(status: ServerStatus) -> list[list[str | output.Cell]]:
    """None for a lone session, or for those of one shared process, of which the server's own row says all."""
    if len(status.sessions) < 2 or all(session.is_shared for session in status.sessions):
        return []
    return [
        [
            f"  └ {session.client}",
            output.Cell(state_title(session.state), _TONES.get(session.state, "warning")),
            *(str(figure or "-") for figure in (session.pid, session.tools)),
            str(session.restarts),
            _uptime(session.uptime),
            f"{session.latency_ms:.1f} ms" if session.latency_ms else "-",
            "-",
            memory_text(session.memory_bytes),
            session.client,
            moment_text(session.last_call_at) or "-",
        ]
        for session in status.sessions
    ]


def _uptime(seconds: float) -> str:
    return str(timedelta(seconds=int(seconds))) if seconds else "-"


def _copy_row(copy: Copy) -> list[str | output.Cell]:
    owner = output.Cell(tr("nobody: left over"), "warning") if copy.is_leftover else copy.owner
    return [copy.server, str(copy.pid), owner, memory_text(copy.memory_bytes), copy.command]
