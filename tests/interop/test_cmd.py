"""Entries made on Windows (under Wine) are started with no shell, and what the program receives is compared."""

import json

import pytest

from tests.support import wine
from tests.support.tools import tool

pytestmark = pytest.mark.interop

SAFE = [["plain"], ["a b", "c"], ["", "x"], ["C:\\my files\\", "中文"], ["--flag=a,b;c", "(x)", "it's"], []]
CORRUPTED = [["a&b"], ["pkg@^1"], ["a|b"], ["%PATH%"], ['{"k": "a&b"}'], ["a>b"]]
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"
DRIVER = """
import json, os, subprocess, sys
from pathlib import Path
from mcptray.clients.launch.startable import make_startable
from mcptray.common.errors import McptrayError
from mcptray.model import ConfigFile, Entry
from mcptray.system.host import Host

def received(folder, command, args, cmd):
    host = Host("windows", Path.cwd(), {**os.environ, "PATH": folder}, Path.cwd())
    try:
        entry, _ = make_startable(host, ConfigFile("codex", Path("x")), Entry("n", command, tuple(args)), cmd)
    except McptrayError:
        return ["refused", None]
    done = subprocess.run([entry.command, *entry.args], stdin=subprocess.DEVNULL, capture_output=True)
    return [Path(entry.command).name, json.loads(done.stdout) if done.returncode == 0 else repr(done)]

print(json.dumps([received(*case) for case in json.load(sys.stdin)]))
"""


def started(sandbox, cases):
    # So that a link to python.exe finds its libraries.
    python_folder = wine.windows_python().rpartition("\\")[0]
    env = {"WINEPATH": python_folder, "PYTHONHOME": python_folder}
    done = wine.run_python(sandbox.home, "-c", DRIVER, env=env, stdin=json.dumps(cases).encode())
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(params=["tools", "Program Files (x86)"])
def folder(request, tmp_path):
    """Holds `tool.cmd`, which passes its arguments on as npm's launchers do."""
    folder = tmp_path / request.param
    folder.mkdir()
    (folder / "echo.py").write_text(ECHO)
    (folder / "tool.cmd").write_text(f'@"{wine.windows_python()}" "%~dp0echo.py" %*\r\n')
    return folder


def test_arguments_survive_cmd(sandbox, folder):
    cases = [[wine.windows_path(folder), "tool", args, None] for args in SAFE]
    assert started(sandbox, cases) == [["cmd", args] for args in SAFE]


def test_cmd_can_be_forced_on_an_exe(sandbox, folder):
    case = ["", wine.windows_python(), [wine.windows_path(folder / "echo.py"), "a b"], True]
    assert started(sandbox, [case]) == [["cmd", ["a b"]]]


def test_what_cmd_would_corrupt_goes_to_node_directly_or_is_refused(sandbox, folder):
    # Python stands in for Node: only the way that it is started matters here.
    (folder / "node.exe").symlink_to(tool("windows/python.exe", "Windows Python"))
    (folder / "npx.cmd").write_text("@exit 1\r\n")
    sandbox.write(folder / "node_modules/npm/bin/npx-cli.js", ECHO)
    cases = [[wine.windows_path(folder), command, args, None] for command in ("npx", "tool") for args in CORRUPTED]

    assert started(sandbox, cases) == [["node.exe", args] for args in CORRUPTED] + [["refused", None]] * len(CORRUPTED)


def test_a_file_is_edited_and_restored_on_windows(sandbox):
    original = b'{\r\n  // mine\r\n  "mcpServers": {"notes": {"command": "x"}}\r\n}'
    path = sandbox.write(".cursor/mcp.json", original)

    def mcptray(*args):
        code = "import os; os.environ['USERPROFILE'] = os.getcwd(); from mcptray.cli.main import main; main()"
        done = wine.run_python(sandbox.home, "-c", code, *args)
        assert done.returncode == 0, done.stderr

    mcptray("disable", "notes", "--client", "cursor")
    assert b"notes" not in path.read_bytes()
    mcptray("undo")
    assert path.read_bytes() == original
