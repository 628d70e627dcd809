import subprocess
import sys
from pathlib import Path

import pytest

from mcptray.clients.launch.startable import make_startable
from mcptray.common.errors import McptrayError, UsageError
from mcptray.model import ConfigFile, Entry

USER_FILE = ConfigFile("codex", Path("config.toml"))
PROJECT_FILE = ConfigFile("codex", Path("work/.codex/config.toml"), Path("work"))
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="runs shell scripts")


def program(sandbox, path, text="#!/bin/sh\n"):
    (written := sandbox.write(path, text)).chmod(0o755)
    return written


def startable(host, *argv, file=USER_FILE, **options):
    entry, _ = make_startable(host, file, Entry("n", argv[0], argv[1:]), **options)
    return [entry.command, *entry.args]


@pytest.fixture
def nodejs(sandbox):
    for name in ("npx", "npx.cmd", "node.exe", "other.bat", "node_modules/npm/bin/npx-cli.js"):
        sandbox.write(f"Program Files/nodejs/{name}", "")
    return sandbox.home / "Program Files" / "nodejs"


@pytest.fixture
def windows(sandbox, nodejs):
    return sandbox.host("windows", PATH=str(nodejs))


@posix_only
@pytest.mark.parametrize("os", ["linux", "macos"])
def test_npx_starts_with_its_own_node_in_a_bare_environment(sandbox, os):
    program(sandbox, "old/node", "#!/bin/sh\necho old")
    program(sandbox, "new/node", "#!/bin/sh\necho new")
    npx = program(sandbox, "new/npx", "#!/usr/bin/env node\n")
    host = sandbox.host(os, PATH=f"{sandbox.home}/old:{sandbox.home}/new")

    entry, notes = make_startable(host, USER_FILE, Entry("n", "npx", env={"A": "1"}))

    assert (entry.command, entry.env["A"], notes) == (str(npx), "1", [])
    assert subprocess.check_output([entry.command], env=entry.env) == b"new\n"
    assert make_startable(host, USER_FILE, entry) == (entry, [])


def test_paths_typed_in_a_folder_become_absolute(sandbox, host):
    run = program(sandbox, "work/run.exe" if host.is_windows else "work/run")
    script = sandbox.write("work/server.py", "")
    sandbox.write("work/serve/x", "")
    typed = startable(host, "./run", "server.py", "serve", ".", "gone.py", typed_in=run.parent)
    assert typed == [str(run), str(script), "serve", str(run.parent), "gone.py"]
    assert startable(host, "~/work/run") == [str(run)]


def test_cursor_cannot_split_a_lone_command_at_its_spaces(sandbox, host):
    run = program(sandbox, "my tools/run.exe")
    starter = ["cmd", "/c", "call"] if host.is_windows else ["/usr/bin/env"]
    assert startable(host, str(run), file=ConfigFile("cursor", Path("mcp.json"))) == [*starter, str(run)]


def test_a_command_that_is_not_found_stays_with_a_note(host):
    entry = Entry("n", "no-such-program")
    written, (note,) = make_startable(host, USER_FILE, entry)
    assert written == entry and "was not found" in note


def test_a_project_file_keeps_portable_names_and_says_when_it_cannot(windows, nodejs):
    portable = Entry("n", "npx", ("-y", "pkg"))
    assert make_startable(windows, PROJECT_FILE, portable) == (portable, [])
    _, (note,) = make_startable(windows, PROJECT_FILE, Entry("n", str(nodejs / "node.exe")))
    assert "a path of this computer" in note


def test_an_exe_is_named_directly_and_a_batch_file_goes_behind_cmd_once(windows, nodejs):
    assert startable(windows, "node", "a&b") == [str(nodejs / "node.exe"), "a&b"]
    wrapped = ["cmd", "/c", "call", str(nodejs / "npx.cmd"), "a b"]
    for argv in (["npx", "a b"], ["cmd", "/c", "npx", "a b"], ["CMD.EXE", "/d", "/C", 'npx "a b"'], wrapped):
        assert startable(windows, *argv) == wrapped


@pytest.mark.parametrize("argument", ["a&b", "pkg@^1", "a|b", "%TEMP%", '{"k": "v"}', "a>b"])
def test_what_cmd_would_corrupt_avoids_cmd_or_is_refused(windows, nodejs, argument):
    script = nodejs / "node_modules" / "npm" / "bin" / "npx-cli.js"
    assert startable(windows, "npx", argument) == [str(nodejs / "node.exe"), str(script), argument]
    with pytest.raises(McptrayError, match="corrupts the character"):
        startable(windows, "other", argument)
    with pytest.raises(McptrayError, match="corrupts the character"):
        startable(windows, "npx", argument, cmd=True)


def test_any_launcher_made_by_npm_can_be_bypassed(sandbox, windows, nodejs):
    script = sandbox.write(nodejs / "node_modules/tool/cli.js", "")
    sandbox.write(nodejs / "tool.cmd", '@ECHO off\r\nendLocal & "%_prog%"  "%dp0%\\node_modules\\tool\\cli.js" %*\r\n')
    assert startable(windows, "tool", "a&b") == [str(nodejs / "node.exe"), str(script), "a&b"]


def test_cmd_can_be_forced_on_or_off(sandbox, windows, nodejs):
    assert startable(windows, "node", cmd=True) == ["cmd", "/c", "call", str(nodejs / "node.exe")]
    assert startable(windows, "cmd", "/c", "npx", cmd=False) == [str(nodejs / "npx.cmd")]
    assert startable(windows, "npx", cmd=True, file=PROJECT_FILE) == ["cmd", "/c", "npx"]
    with pytest.raises(UsageError, match="only on Windows"):
        startable(sandbox.host("linux"), "npx", cmd=True)


@posix_only
@pytest.mark.parametrize("os", ["linux", "macos"])
@pytest.mark.parametrize("name", [["tool"], ["tool.cmd"], ["call", "C:\\Program Files\\x\\tool.cmd"]])
def test_cmd_is_taken_off_elsewhere(sandbox, os, name):
    tool = program(sandbox, ".local/bin/tool")
    assert startable(sandbox.host(os), "cmd", "/c", *name, "a b") == [str(tool), "a b"]


def test_a_real_cmd_script_stays_on_windows_and_cannot_leave_it(sandbox, windows):
    script = ["cmd", "/c", "cd", "work", "&&", "npx", "x"]
    assert startable(windows, *script) == script
    with pytest.raises(McptrayError, match="cannot be taken off"):
        startable(sandbox.host("macos"), *script)


def test_a_launcher_loses_its_windows_suffix_elsewhere(sandbox):
    assert Path(startable(sandbox.host("linux"), "npx.cmd", "x", file=PROJECT_FILE)[0]).name == "npx"
