"""Looking at processes, with the refusals that macOS has."""

import os
import socket
import sys

import psutil
import pytest

from mcptray.clients.presence import running_clients
from mcptray.common.running import listener_on
from mcptray.locking.copies import sweep
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.probe.activity import activity_of
from mcptray.supervisor.copies import find_copies
from tests.support.supervising import not_under_wine


def refusing(error):
    def refuse(*_):
        raise error

    return refuse


@not_under_wine
@pytest.mark.parametrize("fact", ["cmdline", "environ"])
def test_a_process_that_psutil_stumbles_over_holds_up_nothing(sandbox, host, monkeypatch, fact):
    script = sandbox.write("bin/claude-desktop", "import time; time.sleep(300)")
    child = sandbox.start(sys.executable, script)
    monkeypatch.setattr(psutil.Process, fact, refusing(SystemError("returned a result with an exception set")))
    entry = Installed(ConfigFile("cursor", sandbox.home / "mcp.json"), Entry("it", sys.executable, (str(script),)))
    unused = sandbox.write("copies/unused/file", "").parent

    assert running_clients(host)["cursor"] == []
    assert [copy.pid for copy in find_copies(host, [entry])] == ([] if fact == "cmdline" else [child.pid])
    assert child.pid in activity_of(os.getpid(), details=True).pids
    sweep(str(unused.parent), ())
    assert not unused.exists()


@not_under_wine
@pytest.mark.parametrize("needs_root", [False, True])
def test_a_ports_holder_is_named(monkeypatch, needs_root):
    if needs_root:
        monkeypatch.setattr(psutil, "net_connections", refusing(psutil.AccessDenied()))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert listener_on(port) == (os.getpid(), psutil.Process().name())
    assert listener_on(port) is None
