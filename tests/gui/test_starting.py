"""Opening the app, as far as that needs no desktop."""

import ctypes
import json
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QFileInfo

from mcptray.common.stored import StoredFileError
from mcptray.gui import start
from mcptray.system import shortcuts
from tests.support.supervising import wait_until_gone
from tests.support.waiting import wait_until

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows' shell, or pythonw")
OFFSCREEN = {"QT_QPA_PLATFORM": "offscreen"}
PYTHONW = Path(sys.executable).with_name("pythonw.exe")


def test_the_doctor_and_the_sdk_are_not_loaded_before_the_window_opens(sandbox):
    script = """
import sys
from mcptray.cli.main import main
from mcptray.gui.application import Desktop

def start(desktop, hidden):
    print([name for name in ("mcptray.doctor", "mcp") if name in sys.modules])
    sys.exit(not desktop.context.service.doctor.started_from_desktop)

Desktop.start = start
main()
"""
    env = sandbox.env | OFFSCREEN
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "[]\n"), done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows gives every program the user's variables")
@pytest.mark.parametrize("terminal", ["", "xterm"])
def test_started_from_the_desktop_it_has_the_variables_of_the_login_shell(sandbox, terminal):
    sandbox.write(
        ".profile", 'echo Hello; export CODEX_HOME="$HOME/工作" PATH="$HOME/bin:$PATH" TWO="a\nb" MCPTRAY_HOME=/other'
    )
    script = """
import json, sys
from mcptray.cli.main import main
from mcptray.gui.application import Desktop
from mcptray.supervisor.recipe import bundled_recipes

def start(desktop, hidden):
    service = desktop.context.service
    print(json.dumps([str(service.configs.file("codex").path.parent), bundled_recipes(service.host)["system"].env]))
    sys.exit()

Desktop.start = start
main()
"""
    env = OFFSCREEN | {"SHELL": "/bin/sh", "TERM": terminal}
    codex, env = json.loads(sandbox.start(sys.executable, "-c", script, env=env, stdout=subprocess.PIPE).stdout.read())
    has_shells = (
        codex == str(sandbox.home / "工作"),
        str(sandbox.home / "bin") in env["PATH"],
        env.get("TWO") == "a\nb",
    )
    assert has_shells == (not terminal,) * 3
    assert env["MCPTRAY_HOME"] == str(sandbox.data_dir)


def test_what_keeps_the_window_from_opening_is_told_without_a_console_too(service, sandbox, monkeypatch):
    sandbox.write(sandbox.data_dir / "preferences.json", "{")
    monkeypatch.setattr(start, "alert_without_console", (told := []).append)
    with pytest.raises(StoredFileError) as raised:
        start.open_app(service, hidden=False)
    assert told == [str(raised.value)]


@on_windows
@pytest.mark.timeout(400)
def test_with_no_console_it_supervises_answers_a_second_launch_and_takes_its_servers_along(sandbox):
    script = "import sys; sys.stdin = sys.stdout = sys.stderr = None; from mcptray.cli.main import main; main()"
    app = sandbox.start(PYTHONW, "-c", script, env=OFFSCREEN)

    def running():
        assert app.poll() is None
        server = sandbox.json("status")["servers"][0]
        return server["state"] == "running" and server["pid"]

    pid = wait_until(running, "system to run", seconds=150)
    sandbox.run(env=OFFSCREEN)
    app.kill()
    wait_until_gone(pid)


@on_windows
def test_it_has_its_own_name_on_the_taskbar_and_never_runs_servers_on_pythonw():
    script = """
import ctypes, json, sys
from mcptray.gui.start import join_desktop

join_desktop()
result = ctypes.WinDLL("shell32").GetCurrentProcessExplicitAppUserModelID(ctypes.byref(name := ctypes.c_wchar_p()))
print(json.dumps([result & 0xFFFFFFFF, name.value, sys.executable]))
"""
    result, name, python = json.loads(subprocess.check_output([PYTHONW, "-c", script], timeout=120))
    not_implemented_by_wine = 0x80004001
    assert name == "mcptray" or result == not_implemented_by_wine
    assert Path(python) == PYTHONW.with_name("python.exe")


@on_windows
@pytest.mark.parametrize("folder", ["My programs", "应用"])
def test_the_shell_reads_our_link(host, tmp_path, folder):
    if not folder.isascii() and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version"):
        pytest.skip("Wine reads only a link's legacy path, and not the Unicode one beside it")
    (program := tmp_path / folder / "mcptray-app.exe").parent.mkdir()
    program.touch()
    shortcuts.add_menu_entry(host, program)
    assert Path(QFileInfo(shortcuts.menu_entry(host)).symLinkTarget()) == program
