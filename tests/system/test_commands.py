import sys

import pytest

from mcptray.system import commands, login_shell

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs executable modes and shell scripts")


def program(sandbox, path, text="#!/bin/sh\n"):
    (written := sandbox.write(path, text)).chmod(0o755)
    return written


@posix_only
def test_only_an_executable_file_is_a_command(sandbox, host):
    sandbox.write("a/tool", "")
    sandbox.write("b/tool/x", "")
    tool = program(sandbox, "c/tool")
    assert commands.find_command(host, "tool", ":".join(str(sandbox.home / name) for name in "abc")) == tool
    assert commands.find_command(host, "tool", "") is None


def test_windows_tries_its_extensions_in_order_and_never_the_bare_name(sandbox):
    for name in ("npx", "npx.cmd", "tool.exe", "tool.cmd"):
        folder = sandbox.write(f"bin/{name}", "").parent
    host = sandbox.host("windows", PATH=f';"{folder}"')
    assert [commands.find_command(host, name).name for name in ("npx", "tool", "tool.cmd")] == [
        "npx.cmd", "tool.exe", "tool.cmd",
    ]  # fmt: skip
    assert commands.find_command(sandbox.host("windows", PATHEXT=".CMD;.EXE"), "tool", str(folder)).name == "tool.cmd"


@posix_only
def test_the_login_shell_knows_more_folders(sandbox):
    tool = program(sandbox, "private/tool")
    sandbox.write(".profile", 'echo Welcome; export PATH="$HOME/private:$PATH"')
    assert commands.find_command(sandbox.host(), "tool") is None
    assert commands.find_command(sandbox.host(SHELL="/bin/sh"), "tool") == tool


@posix_only
def test_a_login_shell_that_hangs_is_given_up(sandbox, monkeypatch):
    monkeypatch.setattr(login_shell, "_SHELL_SECONDS", 0.1)
    host = sandbox.host(SHELL=str(program(sandbox, "shell", "#!/bin/sh\nsleep 600")))
    assert commands.user_path(host).startswith("/usr/bin:/bin")


@posix_only
def test_of_nvms_versions_the_newest_is_found(sandbox, host):
    found = {version: program(sandbox, f".nvm/versions/node/{version}/bin/tool") for version in ("v9.1.0", "v22.2.0")}
    assert commands.find_command(host, "tool") == found["v22.2.0"]


def test_call_is_added_only_for_a_path_with_a_space():
    assert commands.wrap_in_cmd(["C:\\n\\npx.cmd", "a b"]) == ("cmd", "/c", "C:\\n\\npx.cmd", "a b")
    assert commands.wrap_in_cmd(["C:\\n n\\npx.cmd"]) == ("cmd", "/c", "call", "C:\\n n\\npx.cmd")
