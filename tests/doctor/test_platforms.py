"""Faults of Windows and macOS. The `Host` says which system it is, and stand-ins act out cmd.exe and the Store."""

import pytest

from tests.support.broken_servers import PYTHON, failing_unless
from tests.support.doctoring import not_on_windows

SEARCH = ["search"]
DESKTOP = "claude-desktop"
# When the line starts with a quote and holds more than two, cmd drops the first and the last.
CMD = """
words = [word for word in sys.argv[2:] if word != "call"]
if sys.argv[1].lower() != "/c":
    sys.exit(0)
if " " in sys.argv[2] and any(" " in word for word in words[1:]):
    sys.exit(f"'{words[0].split()[0]}' 不是内部或外部命令，也不是可运行的程序")
"""


@pytest.fixture
def windows(clinic):
    clinic.os = "windows"
    cmd = clinic.program("Windows/cmd.exe", CMD)
    clinic.shell_script("Program Files/nodejs/node.exe", f'exec {PYTHON} "$@"')
    clinic.script(at="Program Files/nodejs/node_modules/npm/bin/npx-cli.js")
    npx = clinic.program("Program Files/nodejs/npx.cmd")
    clinic.env = {"PATH": f"{cmd.parent};{npx.parent}", "COMSPEC": str(cmd)}
    return clinic


@not_on_windows
@pytest.mark.parametrize("front", [["cmd", "/c", "notes-mcp"], ["cmd.exe", "/d", "/C", "notes-mcp"], ["notes-mcp.cmd"]])
def test_windows_entry_pasted_elsewhere(clinic, front):
    clinic.env["PATH"] = clinic.path_with(clinic.program("bin/notes-mcp"))
    clinic.add(*front, "--stdio")
    clinic.finds("windows-cmd-shim", "This entry was written for Windows", front[0])
    assert clinic.heals() == SEARCH
    assert (clinic.entry.command, clinic.entry.args) == ("notes-mcp", ("--stdio",))


def test_switch_that_git_bash_turned_into_a_drive(windows):
    windows.add("cmd", "C:/", "npx", "notes", client="claude-code")
    windows.finds("windows-cmd-shim", "The /c of cmd /c was turned into a path", "C:/")
    assert windows.heals() == SEARCH


def test_batch_file_in_a_client_that_may_not_start_one(windows):
    windows.add("npx", "notes", client="claude-code")
    windows.finds("windows-cmd-shim", "npx is a batch file, which Claude Code may fail", "npx.cmd", verdict="warning")
    assert windows.heals() == SEARCH
    assert windows.entry.command.endswith("node.exe")


@pytest.mark.parametrize("client", ["codex", DESKTOP])
def test_batch_file_in_a_client_that_copes(windows, client):
    windows.add("npx", "notes", client=client)
    windows.finds_nothing()


@pytest.mark.parametrize("behind_cmd", [False, True])
def test_cmd_cuts_a_path_at_its_space(windows, behind_cmd):
    front = ["cmd", "/c", windows.home / "Program Files/nodejs/npx.cmd"] if behind_cmd else ["npx"]
    windows.add(*front, "notes", "D:\\My Notes", client="cursor" if behind_cmd else DESKTOP)
    windows.finds("windows-space-quoting", "cmd cuts a path at its first space", "Program Files")
    assert windows.heals() == SEARCH
    assert windows.entry.args[-1] == "D:\\My Notes"


def test_python_is_the_stores_shortcut(windows):
    stub = windows.shell_script("AppData/Local/Microsoft/WindowsApps/python.exe", "exit 49")
    real = windows.shell_script("AppData/Local/Programs/Python/Python312/python.exe", f'exec {PYTHON} "$@"')
    windows.env["PATH"] = str(stub.parent)
    windows.add("python", windows.script())
    windows.finds("store-python", "only a shortcut to the Microsoft Store", "WindowsApps")
    assert windows.heals() == SEARCH
    assert windows.entry.command == str(real)


def test_claude_desktop_withholds_program_data(windows):
    windows.env["ProgramData"] = "C:\\ProgramData"
    windows.add(windows.program("ssh.exe", "if 'PROGRAMDATA' not in os.environ: sys.exit(255)"), client=DESKTOP)
    windows.finds("env-stripped", "PROGRAMDATA")
    assert windows.heals() == SEARCH


@not_on_windows
@pytest.mark.parametrize(
    "said",
    ["Error: EPERM: operation not permitted, open '{}'", "can't open file '{}': [Errno 1] Operation not permitted"],
)
def test_macos_guards_the_documents_folder(clinic, said):
    clinic.os = "macos"
    at = "Documents/notes/server.py"
    clinic.add(PYTHON, clinic.script(failing_unless("False", said.format(clinic.home / at)), at=at), client=DESKTOP)
    finding = clinic.finds("folder-privacy", "macOS keeps the server out of your Documents folder", "not permitted")
    assert "Privacy & Security" in finding.remedy
