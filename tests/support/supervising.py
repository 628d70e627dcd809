"""Supervisors and relays for tests. None of it needs an installed launcher, so it also runs under Wine."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

import mcptray
import mcptray_resources
from mcptray.common.bundled.instances import Instances
from mcptray.service.facade import Service
from mcptray.supervisor.state import Policy
from tests.support.rpc import LEGACY, Session
from tests.support.waiting import wait_until

RELAY = (sys.executable, "-P", "-m", "mcptray.relay.main")
STAND_IN = Path(__file__).with_name("stand_in")
# Deadlines stay long, so that a loaded machine causes no restart.
BRISK = Policy(check_interval=0.1, check_deadline=60, first_backoff=0.01)

not_under_wine = pytest.mark.skipif("WINEUSERNAME" in os.environ, reason="Wine shows no process's program or sockets")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def use_servers(sandbox, *, real=False):
    """Makes our packages importable in the sandbox, with the stand-in in place of the real bundled servers."""
    desktop, resources = (Path(package.__file__).parents[1] for package in (mcptray, mcptray_resources))
    servers = desktop.with_name("servers") if real else STAND_IN
    sandbox.env["PYTHONPATH"] = os.pathsep.join(map(str, (servers, desktop, resources)))
    sandbox.data_dir.mkdir(exist_ok=True)
    return sandbox


def set_up(sandbox, name, kind="files", **settings):
    Instances(sandbox.data_dir).save(name, kind, settings)


def connect(sandbox, name="system", client="cursor", era=LEGACY):
    return Session(sandbox, *RELAY, "--data", sandbox.data_dir, "--client", client, "--server", name, era=era)


def calls(sandbox):
    """What the stand-in has been asked to do, and each time it has started."""
    path = sandbox.data_dir / "calls"
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


def logged(sandbox):
    """All that is in our log files."""
    files = (path for path in (sandbox.data_dir / "logs").rglob("*") if path.is_file())
    return "".join(path.read_text(encoding="utf-8") for path in files)


def is_alive(pid):
    if sys.platform == "win32":
        return psutil.pid_exists(pid)
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def started_in(sandbox):
    """The living processes that have this sandbox's home."""
    processes = psutil.process_iter(["environ", "cmdline"])
    return [process for process in processes if (process.info["environ"] or {}).get("HOME") == str(sandbox.home)]


def wait_until_gone(*pids):
    wait_until(lambda: not any(map(is_alive, pids)), f"the processes {pids} to end")


def kill(pid):
    os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    wait_until_gone(pid)


def start_supervise(sandbox):
    """`mcptray supervise`, in a process of its own."""
    return sandbox.start(sys.executable, "-P", "-m", "mcptray", "supervise", stderr=subprocess.DEVNULL)


class App:
    """The facade's supervision with its event loop on a thread, as the window has it."""

    def __init__(self, sandbox, policy=BRISK):
        host = sandbox.host()
        self.env = host.env
        self.supervision = Service(host).supervision
        self.supervision.policy = policy
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()

    def __getattr__(self, name):
        def call(*args):
            return asyncio.run_coroutine_threadsafe(getattr(self.supervision, name)(*args), self.loop).result(150)

        return call

    def status(self, name="system"):
        return next((status for status in self.statuses() if status.name == name), None)

    def wait_for(self, name="system", state="running", where=lambda status: True):
        def reached():
            status = self.status(name)
            return status if status and status.state == state and where(status) else None

        return wait_until(reached, f"{name} to be {state}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()


@pytest.fixture(name="app")
def app_fixture(sandbox):
    """A supervisor of stand-ins, not yet opened. Asking for it also makes relays start stand-ins."""
    with App(use_servers(sandbox)) as app:
        yield app
