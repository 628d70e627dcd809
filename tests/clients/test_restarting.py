import contextlib
import json
import os
import subprocess
import sys

import psutil
import pytest

from mcptray.clients import restarting
from mcptray.clients.presence import client_for_programs
from mcptray.common.errors import McptrayError
from mcptray.model import Entry
from mcptray.service.facade import Service
from tests.support.sandbox import Sandbox
from tests.support.waiting import wait_until

NEW = Entry("new", "/opt/new")
OLD = {"mcpServers": {"old": {"command": "old"}}}
# Like Claude Desktop, it reads its file once and writes that back, here as it quits.
STAND_IN = """
import os, pathlib, signal, sys
config, starts, mood = pathlib.Path(sys.argv[1]), pathlib.Path.home() / "starts", sys.argv[2]
if mood == "wipes" and starts.exists():
    config.write_text('{"preferences": {}}')
cached = config.read_bytes()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
with starts.open("a") as file:
    print(os.getpid(), file=file)
while signal.sigwait([signal.SIGTERM]) and mood == "stubborn":
    pass
config.write_bytes(cached.replace(b"{", b'{"saved": true,', 1))
"""


def starts(sandbox):
    path = sandbox.home / "starts"
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []


@pytest.fixture
def claude(sandbox, config_file, monkeypatch):
    """Starts the stand-in, and returns its file."""
    if sys.platform == "win32":
        pytest.skip("the stand-in uses POSIX signals")
    monkeypatch.setattr(restarting, "_let_it_settle", lambda: wait_until(lambda: len(starts(sandbox)) == 2))

    def start(content=OLD, mood="usual"):
        file = config_file("claude-desktop", content)
        sandbox.start(sys.executable, sandbox.write("bin/claude-desktop", STAND_IN), file.path, mood)
        wait_until(lambda: starts(sandbox))
        return file

    yield start
    for pid in starts(sandbox):
        with contextlib.suppress(psutil.Error):
            if str(sandbox.home / "bin" / "claude-desktop") in (process := psutil.Process(pid)).cmdline():
                process.kill()


def info(configs):
    return configs.clients()[0]


def test_restart_and_apply_writes_while_the_client_is_closed(sandbox, configs, claude):
    file = claude()
    plan = configs.plan.put(file, NEW)
    assert configs.needs_quit(plan)

    applied = configs.apply(plan, restart=True)

    written = json.loads(file.path.read_bytes())
    assert (written["saved"], list(written["mcpServers"])) == (True, ["old", "new"])
    assert "was restarted" in applied.advice and applied.warnings == ()
    assert len(starts(sandbox)) == 2 and info(configs).running and not info(configs).needs_restart


def test_a_change_while_it_runs_warns_and_survives_our_restart(sandbox, configs, claude):
    file = claude()
    applied = configs.apply(configs.plan.put(file, NEW))
    assert "may overwrite" in applied.warnings[0]
    assert info(configs).needs_restart

    configs.restart_client("claude-desktop")

    assert list(json.loads(file.path.read_bytes())["mcpServers"]) == ["old", "new"]
    assert not info(configs).needs_restart


def test_a_client_that_will_not_quit_is_not_killed(sandbox, configs, claude, monkeypatch):
    monkeypatch.setattr(restarting, "LINGER_SECONDS", 0.1)
    monkeypatch.setattr(restarting, "QUIT_SECONDS", 0.2)
    file = claude(mood="stubborn")
    with pytest.raises(McptrayError, match="did not quit"):
        configs.apply(configs.plan.put(file, NEW), restart=True)
    assert json.loads(file.path.read_bytes()) == OLD and info(configs).running


@pytest.mark.parametrize("is_forced", [True, False])
def test_a_client_that_only_hides_is_waited_for_or_ended_at_the_users_word(sandbox, claude, monkeypatch, is_forced):
    monkeypatch.setattr(restarting, "LINGER_SECONDS", 0.1)
    file, service, told = claude(mood="stubborn"), Service(sandbox.host()), []

    def answer(lingering):
        told.append(lingering.text)
        lingering.end() if is_forced else psutil.Process(starts(sandbox)[0]).kill()

    service.on_lingering = answer
    service.configs.apply(service.configs.plan.put(file, NEW), restart=True)
    assert len(told) == 1 and "Quit Claude Desktop from its tray icon" in told[0]
    assert list(json.loads(file.path.read_bytes())["mcpServers"]) == ["old", "new"] and len(starts(sandbox)) == 2


def test_on_a_terminal_the_user_is_asked_before_a_client_is_ended(sandbox, claude):
    claude(mood="stubborn")
    script = (
        "from mcptray.clients import restarting as r; r.LINGER_SECONDS = r.SETTLE_SECONDS = 0; import mcptray.__main__"
    )
    keyboard, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command = sandbox.start(sys.executable, "-c", script, "clients", "--restart", "claude-desktop", **streams)
    os.close(terminal)
    with open(keyboard, "r+b", 0) as screen:
        shown = b""
        while b"End it by force?" not in shown:
            shown += screen.read(1000)
        assert psutil.Process(starts(sandbox)[0]).status() != psutil.STATUS_ZOMBIE
        screen.write(b"y\n")
        with contextlib.suppress(OSError):
            while screen.read(1000):
                pass
    assert command.wait() == 0
    wait_until(lambda: len(starts(sandbox)) == 2)


def test_a_client_that_psutil_loses_sight_of_while_it_quits_is_started_again(sandbox, configs, claude, monkeypatch):
    file, ask, cmdline = claude(), restarting._ask_to_quit, psutil.Process.cmdline

    def stumbling(process):
        if process.pid == starts(sandbox)[0]:
            raise SystemError("as on macOS")
        return cmdline(process)

    def ask_and_stumble(process):
        monkeypatch.setattr(psutil.Process, "cmdline", stumbling)
        ask(process)

    monkeypatch.setattr(restarting, "_ask_to_quit", ask_and_stumble)
    configs.apply(configs.plan.put(file, NEW), restart=True)
    monkeypatch.setattr(psutil.Process, "cmdline", cmdline)
    written = json.loads(file.path.read_bytes())
    assert (written["saved"], list(written["mcpServers"]), len(starts(sandbox))) == (True, ["old", "new"], 2)


def test_reading_back_notices_a_wipe(configs, claude):
    file = claude(mood="wipes")
    with pytest.raises(McptrayError, match="rewrote the servers"):
        configs.apply(configs.plan.put(file, NEW), restart=True)
    assert [found.names for found in configs.vanished()] == [("old", "new")]


def test_it_is_not_restarted_into_a_file_that_it_would_erase(sandbox, configs, claude):
    file = claude("\ufeff{}")
    with pytest.raises(McptrayError, match="would start by erasing"):
        configs.apply(configs.plan.put(file, NEW), restart=True)
    assert len(starts(sandbox)) == 1 and info(configs).running


def test_a_client_that_runs_with_another_home_is_not_ours(tmp_path, claude):
    claude()
    assert not info(Service(Sandbox(tmp_path / "other").host()).configs).running


@pytest.mark.parametrize(
    ("program", "client_id"),
    [
        ("/Applications/Claude.app/Contents/MacOS/Claude", "claude-desktop"),
        (r"C:\Program Files\WindowsApps\Claude_2.1.0_x64__pzs8sxrjxfjjc\app\claude.exe", "claude-desktop"),
        (r"C:\Users\me\AppData\Local\AnthropicClaude\app-1.0\claude.exe", "claude-desktop"),
        (r"C:\Users\me\.local\bin\claude.exe", "claude-code"),
        ("/Users/me/Library/Application Support/Claude/claude-code/2/claude.app/Contents/MacOS/claude", "claude-code"),
        ("/Applications/Cursor.app/Contents/MacOS/Cursor", "cursor"),
        ("/usr/bin/opencode", "opencode"),
        ("/usr/bin/xcode", None),
    ],
)
def test_a_client_is_known_by_its_programs_path(program, client_id):
    assert getattr(client_for_programs([program]), "id", None) == client_id


@pytest.mark.parametrize(
    ("system", "program", "command"),
    [
        ("macos", "/Applications/Claude.app/Contents/MacOS/Claude", ["/usr/bin/open", "/Applications/Claude.app"]),
        (
            "windows",
            r"C:\Program Files\WindowsApps\Claude_2.1.0_x64__pzs8sxrjxfjjc\app\claude.exe",
            ["explorer.exe", r"shell:AppsFolder\Claude_pzs8sxrjxfjjc!Claude"],
        ),
    ],
)
def test_an_app_is_started_the_way_its_system_does_it(sandbox, system, program, command):
    assert restarting.start_command(sandbox.host(system), program, [program]) == command


def test_on_the_command_line_the_restart_is_offered_and_then_made(sandbox, claude):
    file = claude()
    said = sandbox.run("install", "new", "--client", "claude-desktop", "--no-check", "--", sys.executable).stderr
    assert "may overwrite" in said and "mcptray clients --restart claude-desktop" in said

    sandbox.run("clients", "--restart", "claude-desktop")

    wait_until(lambda: len(starts(sandbox)) == 2)
    written = json.loads(file.path.read_bytes())
    assert (written["saved"], list(written["mcpServers"])) == (True, ["old", "new"])


@pytest.mark.parametrize(
    "words", ["-m claude-desktop", "-X claude-desktop other.py", "other.py claude-desktop", "x/claude-desktop"]
)
def test_a_program_that_only_bears_the_clients_name_is_not_taken_for_it(sandbox, configs, words):
    for name in ("other.py", "claude-desktop.py", "x/claude-desktop/__main__.py"):
        sandbox.write(name, "import time; print(flush=True); time.sleep(300)")
    sandbox.start(sys.executable, *words.split(), stdout=subprocess.PIPE).stdout.readline()
    with pytest.raises(McptrayError, match="is not running"):
        configs.restart_client("claude-desktop")
