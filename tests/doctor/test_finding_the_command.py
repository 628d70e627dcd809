"""The entry's program, script or folder is not where the client looks."""

import os
import sys
from pathlib import Path

import pytest

from mcptray.system.programs import own_program
from tests.support.broken_servers import PYTHON, failing_unless, source
from tests.support.doctoring import except_on_windows, not_on_windows

SEARCH = ["search"]
DESKTOP = "claude-desktop"


@pytest.mark.parametrize("folder", [".local/bin", except_on_windows(".nvm/versions/node/v22.1.0/bin")])
def test_launcher_in_a_usual_folder(clinic, folder):
    if "nvm" in folder:
        clinic.os = "linux"  # On macOS, Claude Desktop looks there by itself.
    program = clinic.program(f"{folder}/notes-mcp")
    clinic.add("notes-mcp", client=DESKTOP)
    clinic.finds("gui-path", "notes-mcp is installed, but not on Claude Desktop's PATH", str(program))
    assert clinic.heals() == SEARCH
    assert clinic.entry.command == str(program)
    assert clinic.entry.env["PATH"].startswith(f"{program.parent}{os.pathsep}")


@not_on_windows
def test_launcher_that_only_the_login_shell_knows(clinic):
    clinic.program("private/notes-mcp")
    clinic.sandbox.write(".profile", 'export PATH="$HOME/private:$PATH"\n')
    clinic.env["SHELL"] = "/bin/sh"
    clinic.add("notes-mcp", client=DESKTOP)
    clinic.finds("gui-path", "not on Claude Desktop's PATH")
    assert clinic.heals() == SEARCH


@not_on_windows
def test_one_entry_is_healthy_in_codex_and_broken_in_claude_desktop(clinic):
    clinic.env["PATH"] = clinic.path_with(clinic.program("private/notes-mcp"))
    clinic.add("notes-mcp", client="codex")
    clinic.add("notes-mcp", client=DESKTOP)
    assert {report.client: report.verdict for report in clinic.reports()} == {"codex": "healthy", DESKTOP: "broken"}


def test_launcher_is_found_and_its_interpreter_is_not(clinic):
    clinic.shell_script("private/notejs", f'exec {PYTHON} "$@"')
    clinic.add(clinic.program("private/notes-mcp", first_line="#!/usr/bin/env notejs\n"), client=DESKTOP)
    clinic.finds("gui-path", "notejs is installed, but not on", "No such file")
    assert clinic.heals() == SEARCH


def test_shell_wrapper_cannot_find_the_launcher(clinic):
    clinic.program(".local/bin/notes-mcp")
    clinic.add("bash", "-c", "exec notes-mcp --stdio", client=DESKTOP)
    clinic.finds("gui-path", "notes-mcp is installed", "not found")
    assert clinic.heals() == SEARCH


def test_server_cannot_find_a_program_that_it_runs(clinic):
    clinic.shell_script(".cargo/bin/notes-index", "")
    clinic.add_server("import subprocess; subprocess.run(['notes-index'])", client=DESKTOP)
    clinic.finds("gui-path", "notes-index is installed")
    assert clinic.heals() == SEARCH


def test_entrys_own_path_hides_the_launcher(clinic):
    clinic.env["PATH"] = clinic.path_with(clinic.program("private/notes-mcp"))
    clinic.add("notes-mcp", client="codex", env={"PATH": "/opt/tools"})
    clinic.finds("gui-path", "not on Codex's PATH", "env.PATH → /opt/tools")
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize(("client", "command"), [("cursor", "notes-mcp"), ("codex", "/opt/gone/notes-mcp")])
def test_command_that_is_nowhere(clinic, client, command):
    clinic.add(command, client=client)
    assert not clinic.finds("command-missing", "The program notes-mcp does not exist", command).fixable
    assert clinic.cures("Choose the program", {"command": str(clinic.program("real"))}) == SEARCH


def test_windows_layout_of_a_virtual_environment(clinic):
    clinic.shell_script("notes/.venv/bin/python", f'exec {PYTHON} "$@"')
    clinic.add(clinic.home / "notes/.venv/Scripts/python.exe", clinic.script())
    clinic.finds("command-missing", "python.exe does not exist")
    assert clinic.heals() == SEARCH


def test_script_that_was_never_built(clinic):
    clinic.add(PYTHON, clinic.home / "notes/build/main.py")
    clinic.finds("command-missing", "The server's script does not exist", str(Path("build/main.py")))
    assert clinic.cures("Choose the script", {"script": str(clinic.script())}) == SEARCH


def test_script_on_another_computer(clinic):
    clinic.add(PYTHON, "C:\\Users\\li\\notes\\server.py", client=DESKTOP)
    clinic.finds("command-missing", "The server's script does not exist", "C:")


def test_wrapper_runs_a_program_that_is_nowhere(clinic):
    clinic.add(clinic.shell_script("run.sh", "notes-mcp serve"), client="codex")
    clinic.finds("command-missing", "notes-mcp does not exist", "not found")


@pytest.mark.parametrize(
    "line",
    ["{python} '{script}'", "{python} -u {script} --verbose", 'LEVEL=2 {python} "{script}"', " {python} {script}"],
)
def test_whole_command_line_in_command(clinic, line):
    clinic.add(line.format(python=PYTHON, script=clinic.script()), client="codex")
    clinic.finds("command-with-args", "The command holds more than the program's name")
    assert clinic.heals() == SEARCH


def test_command_line_with_shell_operators_is_only_offered_a_shell(clinic):
    clinic.add(f'cd "{clinic.script().parent}" && {PYTHON} server.py', client=DESKTOP)
    clinic.finds("command-with-args", "more than the program's name")
    clinic.is_left_alone()
    assert clinic.cures("through a shell") == SEARCH


@pytest.mark.parametrize("joined", ["serve --root /tmp", "--root /tmp --quiet"])
def test_flag_and_value_in_one_argument(clinic, joined):
    parser = "import argparse; p = argparse.ArgumentParser(); p.add_argument('--root', required=True, choices=['/tmp'])"
    rest = "p.add_argument('--quiet', action='store_true'); p.add_argument('verb', nargs='?'); p.parse_args()"
    clinic.add_server(parser, rest, args=[joined])
    clinic.finds("command-with-args", "Several arguments are written as one", joined)
    assert clinic.heals() == SEARCH


def test_script_and_its_flags_in_one_argument(clinic):
    clinic.add(PYTHON, f"{clinic.script()} --verbose")
    clinic.finds("command-with-args", "Several arguments are written as one")
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize(
    ("args", "finding", "title"),
    [
        (lambda script: [f'"{script}"'], "command-with-args", "An argument has quotes of its own"),
        (lambda script: script.split(" "), "command-with-args", "A path is split over two arguments"),
        (lambda script: ["python", script], "command-with-args", "The command is repeated in args"),
        (lambda script: [f"\u202a{script}"], "smart-punctuation", "A value has an invisible character"),
    ],
    ids=["quoted", "split", "repeated", "invisible"],
)
def test_miswritten_script(clinic, args, finding, title):
    clinic.add(PYTHON, *args(str(clinic.script())))
    clinic.finds(finding, title)
    assert clinic.heals() == SEARCH


def test_source_in_a_shell_that_lacks_it(clinic):
    shell = clinic.shell_script("bin/sh", "echo 'sh: 1: source: not found' >&2; exit 127")
    clinic.add(shell, "-c", f"source /dev/null && exec {PYTHON} '{clinic.script()}'")
    clinic.finds("command-missing", "sh does not have source")
    assert clinic.heals() == SEARCH


def test_shell_script_with_windows_line_breaks_throughout(clinic):
    clinic.add(clinic.executable("run.sh", "#!/bin/sh\r\ncd /tmp\r\nexec notes\r\n"), client="codex")
    assert not clinic.finds("bad-executable", "ends in a Windows line break").fixes


def test_path_with_a_space_is_fine_except_alone_in_cursor(clinic):
    program = clinic.program("my tools/notes")
    clinic.add(program, client="codex")
    clinic.finds_nothing()
    clinic.file.path.unlink()
    clinic.add(program, client="cursor")
    clinic.finds("command-with-args", "Cursor splits the command's path at its space")
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize(
    ("first_line", "mode", "title"),
    [
        ("", 0o755, "does not say which interpreter runs it"),
        ("#!/usr/bin/env python3\r\n", 0o755, "ends in a Windows line break"),
        (f"#!{PYTHON}\n", 0o644, "lacks the permission to be executed"),
        (f"\ufeff#!{PYTHON}\n", 0o755, "does not say which interpreter runs it"),
        ("#!/old/venv/bin/python3\n", 0o755, "names an interpreter that is not there"),
    ],
)
def test_script_that_cannot_be_executed(clinic, first_line, mode, title):
    python = clinic.shell_script("bin/python3", f'exec {PYTHON} "$@"')
    clinic.env["PATH"] = clinic.path_with(python)
    program = clinic.program("notes/serve", first_line=first_line)
    program.chmod(mode)
    before = program.read_bytes(), program.stat().st_mode
    clinic.add(program, client="codex")
    clinic.finds("bad-executable", title, str(program))
    assert clinic.heals() == SEARCH
    assert (program.read_bytes(), program.stat().st_mode) == before


@not_on_windows
def test_program_on_path_without_its_execute_bit(clinic):
    program = clinic.program("bin/notes-mcp")
    program.chmod(0o644)
    clinic.env["PATH"] = clinic.path_with(program)
    clinic.add("notes-mcp", client="codex")
    clinic.finds("bad-executable", "lacks the permission", str(program))
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize(
    ("text", "mode"),
    [("#!/bin/sh\n", 0o644), ("#!/usr/bin/env sh\r\n", 0o755), ("const fs = require('fs');\n", 0o755)],
)
def test_wrapper_runs_a_script_that_cannot_be_executed(clinic, text, mode):
    (program := clinic.sandbox.write("notes/serve", text)).chmod(mode)
    clinic.add("sh", "-c", f"'{program}' --stdio")
    clinic.finds("bad-executable", "cannot be executed")


@pytest.mark.parametrize("place", ["command", "script", "option", "env", "cwd"])
def test_tilde(clinic, place):
    script = clinic.script("os.listdir(os.environ.get('NOTES', sys.argv[-1].partition('=')[2] or '.'))")
    clinic.program("notes/serve")
    words = {"command": ["~/notes/serve"], "script": [PYTHON, "~/notes/server.py"]}.get(place, [PYTHON, script])
    fields = {"env": {"env": {"NOTES": "~/notes"}}, "cwd": {"cwd": "~/notes"}}.get(place, {})
    clinic.add(*words, *["--root=~/notes"] * (place == "option"), client="codex", **fields)
    clinic.finds("tilde", "Codex does not expand ~ in a path", "~/notes")
    assert clinic.heals() == SEARCH


def test_tilde_that_is_expanded_is_no_fault(clinic):
    clinic.script()
    clinic.add(PYTHON, "~/notes/server.py", client="vscode")
    clinic.add_server("os.listdir(os.path.expanduser(sys.argv[1]))", args=["~/notes"], name="other", client="codex")
    assert [report.verdict for report in clinic.reports()] == ["healthy", "healthy"]


def test_tilde_is_not_blamed_for_another_crash(clinic):
    clinic.add_server("1 / 0", args=["~/notes"], client="codex")
    clinic.finds("crash", "fails as it starts", "ZeroDivisionError")


@pytest.mark.parametrize(
    ("client", "args"), [(DESKTOP, ["server.py"]), ("claude-code", ["./server.py"]), (DESKTOP, ["-m", "server"])]
)
def test_relative_script_with_an_ignored_cwd(clinic, client, args):
    clinic.add(PYTHON, *args, cwd=clinic.script().parent, client=client)
    clinic.finds("working-directory", "leads nowhere from where the server starts", "ignores cwd")
    assert clinic.heals() == SEARCH


def test_relative_script_with_no_hint_asks_for_the_folder(clinic):
    folder = clinic.script().parent
    clinic.add(PYTHON, "server.py", client=DESKTOP)
    root = Path(clinic.sandbox.env["SYSTEMROOT"], "System32") if sys.platform == "win32" else "/"
    assert not clinic.finds("working-directory", "The relative path server.py", f"starts it in {root}.").fixable
    assert clinic.cures("Choose the folder", {"folder": str(folder)}) == SEARCH


def test_relative_command(clinic):
    clinic.add("./bin/serve", cwd=clinic.program("notes/bin/serve").parents[1], client=DESKTOP)
    clinic.finds("working-directory", "The relative path ./bin/serve")
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize(
    "code",
    [
        "open('settings.json')",
        failing_unless("os.path.exists('settings.json')", "Error: EROFS: read-only file system, mkdir '/logs'"),
    ],
    ids=["reads", "writes"],
)
def test_server_uses_its_current_folder(clinic, code):
    clinic.sandbox.write("notes/settings.json", "{}")
    clinic.add_server(code, client=DESKTOP)
    clinic.finds("working-directory", "does not work in the folder where")
    assert clinic.heals() == SEARCH


def test_wrapper_names_its_script_relatively(clinic):
    clinic.script()
    clinic.add(clinic.shell_script("notes/run", f"exec {PYTHON} server.py"), client=DESKTOP)
    clinic.finds("working-directory", "does not work in the folder where Claude Desktop starts it", "server.py")
    assert clinic.heals() == SEARCH


def test_start_folder_that_is_gone(clinic):
    clinic.add_server(client="codex", cwd=clinic.home / "moved")
    clinic.finds("working-directory", "The folder that the server is to start in does not exist", "moved")
    assert clinic.cures("Leave the folder out") == SEARCH


def test_wrapper_changes_to_a_folder_that_is_gone(clinic):
    clinic.add("sh", "-c", f"cd /opt/moved && exec {PYTHON} server.py")
    clinic.finds("working-directory", "to start in does not exist", "/opt/moved")


def test_folder_for_uv_that_is_gone(clinic):
    clinic.add(clinic.program("bin/uv", "os.chdir(sys.argv[2])"), "--directory", "/opt/moved", "run", "notes")
    clinic.finds("working-directory", "to start in does not exist", "There is no folder /opt/moved")
    assert clinic.cures("Choose the folder", {"folder": str(clinic.home)}) == SEARCH


def test_relay_that_was_moved(clinic):
    words = ["--data", clinic.sandbox.data_dir, "--client", "cursor", "--name", "notes", "--", PYTHON, clinic.script()]
    clinic.add("/old/place/mcptray-relay", *words)
    clinic.finds("launcher-moved", "names mcptray at a place where it no longer is", "/old/place")
    assert clinic.heals() == SEARCH
    assert clinic.entry.command == str(own_program("mcptray-relay"))


DOCKER = """
flags = "".join(arg[1:] for arg in sys.argv[1:sys.argv.index("notes:1")] if arg[0] == "-" and arg[1] != "-")
if "t" in flags or "--tty" in sys.argv:
    sys.exit("the input device is not a TTY")
if "d" in flags or not ("i" in flags or "--interactive" in sys.argv):
    sys.exit(0)
"""


@pytest.mark.parametrize(
    ("flags", "title", "fixed"),
    [
        ("--rm", "without -i", "-i --rm"),
        ("-it --rm", "asks for a terminal", "-i --rm"),
        ("--interactive --tty", "asks for a terminal", "--interactive"),
        ("-e A=1 -dt", "in the background", "-i -e A=1"),
    ],
)
def test_docker_flags(clinic, flags, title, fixed):
    clinic.add(clinic.program("bin/docker", DOCKER), "run", *flags.split(), "notes:1", "-i", "-t")
    clinic.finds("docker-flags", title)
    assert clinic.heals() == SEARCH
    assert clinic.entry.args == ("run", *fixed.split(), "notes:1", "-i", "-t")


@pytest.mark.parametrize("flags", ["--rm", "-it"])
def test_docker_flags_in_a_wrapper(clinic, flags):
    docker = clinic.program("bin/docker", DOCKER)
    clinic.add(clinic.shell_script("run.sh", f"exec '{docker}' run {flags} notes:1"), client="codex")
    assert not clinic.finds("docker-flags", "The container", f"run {flags}").fixable


def test_docker_with_the_right_flags(clinic):
    clinic.add(clinic.program("bin/docker", DOCKER), "run", "--rm", "-v", "/a:/b", "-i", "notes:1", "-t")
    clinic.finds_nothing()


@not_on_windows
def test_script_that_compares_its_path_behind_a_link(clinic):
    real = clinic.program("lib/notes/index", "if os.path.realpath(sys.argv[0]) != sys.argv[0]: sys.exit()")
    (link := clinic.home / "notes-mcp").symlink_to(real)
    clinic.add(link, client="codex")
    clinic.finds("silent-exit", "The server exits without serving", "is a link to")
    assert clinic.heals() == SEARCH


def test_entry_names_the_module_that_never_runs(clinic):
    clinic.sandbox.write("notes/main.py", source())
    clinic.add(PYTHON, clinic.sandbox.write("notes/tools.py", "def search(): ...\n"))
    clinic.finds("silent-exit", "exits without serving", "never calls run()")
    assert clinic.cures("main.py") == SEARCH


def test_wrapper_puts_the_server_in_the_background(clinic):
    clinic.add(clinic.shell_script("run.sh", f"{PYTHON} '{clinic.script()}' &"), client="codex")
    assert "in the background" in clinic.finds("silent-exit", "exits without serving", "code 0").remedy


@pytest.mark.parametrize(
    "said", ["run.sh: 行 2: notesd: 未找到命令", "run.sh: Zeile 2: notesd: Kommando nicht gefunden.", "请先安装notesd"]
)
def test_wrapper_misses_its_program_in_any_words(clinic, said):
    clinic.program(".local/bin/notesd")
    wrapper = clinic.shell_script("run.sh", f"command -v notesd >&2 && exec notesd; echo '{said}' >&2; exit 1")
    clinic.add(wrapper, client=DESKTOP)
    clinic.finds("gui-path", "notesd is installed, but not on", said)
    assert clinic.heals() == SEARCH


def test_launchers_path_is_from_another_computer(clinic):
    clinic.env["PATH"] = str(clinic.program(".local/bin/uvx").parent)
    clinic.add(clinic.home / "homebrew/bin/uvx", "notes")
    clinic.finds("command-missing", "uvx does not exist")
    assert clinic.heals() == SEARCH


def test_home_folder_by_the_other_systems_variable(clinic):
    clinic.script()
    clinic.add(PYTHON, "%USERPROFILE%/notes/server.py", client=DESKTOP)
    clinic.finds("unexpanded-variable", "passes %USERPROFILE% on as it is")
    assert clinic.heals() == SEARCH
