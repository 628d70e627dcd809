"""Quits a client and starts it again. It may hold unsaved work, so only the user can have it ended by force."""

import contextlib
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import psutil

from mcptray.clients.editing.plan import Applied, Plan
from mcptray.clients.presence import running_clients
from mcptray.clients.reading import client_warnings, read_content, snapshot_of
from mcptray.clients.table import client_by_id
from mcptray.clients.traits import Client
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.running import UNREADABLE, is_alive
from mcptray.model import ConfigFile
from mcptray.system.host import Host

LINGER_SECONDS = 5.0
QUIT_SECONDS = 90.0
START_SECONDS = 30.0
SETTLE_SECONDS = 4.0


@dataclass(frozen=True)
class _Launch:
    argv: list[str]
    env: dict[str, str]


@dataclass(frozen=True)
class Lingering:
    """A client that was asked to quit, and has not. On Windows, asking only hides Claude Desktop in its tray."""

    client: Client
    _processes: tuple[psutil.Process, ...]

    @property
    def text(self) -> str:
        return tr(
            "Quit {client} from its tray icon or its menu.\n"
            "It is still running, and mcptray is waiting. Ending it by force loses what it has not saved.",
            client=self.client.title,
        )

    def end(self) -> None:
        for process in self._processes:
            with contextlib.suppress(*UNREADABLE):
                process.kill()


def restart_and_apply(
    host: Host, plan: Plan, write: Callable[[Plan], Applied], on_lingering: Callable[[Lingering], object]
) -> Applied:
    client, file = client_by_id(plan.file.client), plan.file
    if not running_clients(host)[client.id]:
        return write(plan)
    _require_readable(file, plan.after)
    with _closed(host, client, on_lingering):
        applied = write(plan)
        written = snapshot_of(file, read_content(file.path)).servers
    _let_it_settle()
    if snapshot_of(file, read_content(file.path)).servers != written:
        raise McptrayError(
            tr("{client} rewrote the servers in {path} as it started.", client=client.title, path=file.path),
            tr("Quit it, then restore what is missing: `mcptray restore`, or the notice in the window."),
        )
    return replace(applied, advice=tr("{client} was restarted and has the change.", client=client.title))


def require_restartable(host: Host, client: Client) -> None:
    advice = tr(client.advice, client=client.title)
    if not client.overwrites_while_running:
        # An editor or a terminal session would lose its place, and none of them needs it.
        raise McptrayError(tr("mcptray does not restart {client}.", client=client.title), advice)
    if not running_clients(host)[client.id]:
        raise McptrayError(tr("{client} is not running.", client=client.title), advice)


def start_command(host: Host, program: str, argv: list[str]) -> list[str]:
    """How to start again the app whose process has this executable and command line."""
    if host.os == "macos" and (bundle := re.match(r".*?\.app(?=/)", program)):
        return ["/usr/bin/open", bundle[0]]
    if host.is_windows and (package := re.search(r"(?i)\\WindowsApps\\([^_\\]+)_[^\\]*_([^_\\]+)\\", program)):
        # A packaged app must be started through its package, or it would not see its private files.
        return ["explorer.exe", rf"shell:AppsFolder\{package[1]}_{package[2]}!{package[1]}"]
    return argv if os.path.isabs(argv[0]) and os.path.isfile(argv[0]) else [program, *argv[1:]]


def _require_readable(file: ConfigFile, content: bytes | None) -> None:
    if faults := client_warnings(snapshot_of(file, content)):
        title = client_by_id(file.client).title
        raise McptrayError(
            tr("{client} was not restarted: it would start by erasing a file that it cannot read.", client=title),
            faults[0],
        )


@contextlib.contextmanager
def _closed(host: Host, client: Client, on_lingering: Callable[[Lingering], object]) -> Iterator[None]:
    """The client is closed inside the block, and started again after it whatever happens there."""
    launch, processes = None, tuple(app.process for app in running_clients(host)[client.id])

    def has_quit() -> bool:
        # A process can stop telling which program it is before it has written its file.
        return not (any(map(is_alive, processes)) or running_clients(host)[client.id])

    for process in processes:
        with contextlib.suppress(*UNREADABLE):
            launch = launch or _launch_of(host, process)
            _ask_to_quit(process)
    if not _wait_for(has_quit, LINGER_SECONDS):
        on_lingering(Lingering(client, processes))
    if not _wait_for(has_quit, QUIT_SECONDS):
        raise McptrayError(
            tr("{client} did not quit.", client=client.title),
            tr("Nothing was changed. Quit it from its menu or its tray icon, then try again."),
        )
    try:
        yield
    finally:
        started = launch is not None and _start(host, launch)
    if not (started and _wait_for(lambda: bool(running_clients(host)[client.id]), START_SECONDS)):
        raise McptrayError(
            tr("{client} quit, but did not start again.", client=client.title),
            tr("Start it yourself. Any change that you asked for has been made."),
        )


def _launch_of(host: Host, process: psutil.Process) -> _Launch:
    env = {}
    with contextlib.suppress(*UNREADABLE):
        env = process.environ()
    argv = start_command(host, process.exe(), process.cmdline())
    return _Launch(argv, env if "HOME" in env else dict(host.env))


def _ask_to_quit(process: psutil.Process) -> None:
    if not process.is_running():
        return  # Its id may be another program's by now, and taskkill would not notice.
    if sys.platform == "win32":
        # Without /F this asks its windows to close. psutil's terminate would kill it outright.
        command = ["taskkill", "/PID", str(process.pid)]
        subprocess.run(command, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
    else:
        process.terminate()


def _start(host: Host, launch: _Launch) -> bool:
    quiet = subprocess.DEVNULL
    try:
        app = subprocess.Popen(
            launch.argv, env=launch.env, cwd=host.home, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
    except OSError:
        return False
    # It outlives us, but must not stay a zombie while we run.
    threading.Thread(target=app.wait, daemon=True).start()
    return True


def _let_it_settle() -> None:
    """Claude Desktop writes its file soon after it starts, and gives no sign that it has."""
    time.sleep(SETTLE_SECONDS)


def _wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True
