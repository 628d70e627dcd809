from pathlib import Path

import pytest

from mcptray.clients.launch.launch import launch_for
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.system.launchers import package_index, script_of, shebang_words


@pytest.fixture
def launch(sandbox):
    def launch(client, command="notes", *args, project=None, os="linux", **fields):
        host = sandbox.host(os, NAME="value", API_TOKEN="hush", HTTPS_PROXY="proxy", SystemRoot="C:\\Windows")
        file = ConfigFile(client, sandbox.home / "config", project)
        return launch_for(host, Installed(file, Entry("notes", command, args, **fields)))

    return launch


@pytest.mark.parametrize(
    ("client", "inherited"),
    [
        ("claude-desktop", {"HOME"}),
        ("codex", {"HOME", "LANG"}),
        ("gemini", {"HOME", "LANG", "HTTPS_PROXY"}),
        ("claude-code", {"HOME", "LANG", "HTTPS_PROXY", "API_TOKEN"}),
    ],
)
def test_inherited_variables(launch, client, inherited):
    assert launch(client).env.keys() & {"HOME", "LANG", "HTTPS_PROXY", "API_TOKEN"} == inherited


def test_codex_forwards_the_variables_that_are_listed(launch):
    assert launch("codex", extra={"env_vars": ["HTTPS_PROXY", "UNSET"]}).env["HTTPS_PROXY"] == "proxy"


def test_windows_ignores_the_case_of_names(launch):
    env = launch("claude-desktop", os="windows", env={"Path": "C:\\tools"}).env
    assert (env["SYSTEMROOT"], env["PATH"]) == ("C:\\Windows", "C:\\tools")


@pytest.mark.parametrize(
    ("client", "expanded"),
    [
        ("codex", ("${NAME}", "${env:NAME}", "pa$word", "${UNSET:-other}")),
        ("cursor", ("${NAME}", "value", "pa$word", "${UNSET:-other}")),
        ("claude-code", ("value", "${env:NAME}", "pa$word", "other")),
    ],
)
def test_each_client_expands_only_its_own_syntax(launch, client, expanded):
    assert launch(client, "notes", "${NAME}", "${env:NAME}", "pa$word", "${UNSET:-other}").args == expanded


def test_gemini_eats_part_of_a_password(launch):
    assert launch("gemini", env={"PASSWORD": "pa$word"}).env["PASSWORD"] == "pa"


def test_tilde(launch, sandbox):
    home = (f"{sandbox.home}/a",)
    assert launch("vscode", "notes", "~/a").args == launch("cursor", "notes", "~/a", project=sandbox.home).args == home
    assert launch("codex", "notes", "~/a").args == launch("cursor", "notes", "~/a").args == ("~/a",)


def test_start_folder(launch, sandbox):
    project = sandbox.home / "project"
    assert launch("claude-desktop", cwd="/srv").cwd == Path(sandbox.home.anchor)
    assert launch("cursor").cwd == sandbox.home
    assert launch("cursor", project=project, cwd="src").cwd == project / "src"
    assert launch("claude-code", project=project, cwd="src").cwd == project


def test_vs_code_appends_to_path_and_reads_the_env_file_first(launch, sandbox):
    sandbox.write(".env", "\ufeffA=file\r\nB='also file'\r\n")
    env = launch("vscode", env={"PATH": "/more", "A": "entry"}, extra={"envFile": "${userHome}/.env"}).env
    assert (env["PATH"], env["A"], env["B"]) == (sandbox.env["PATH"] + ":/more", "entry", "also file")


def test_cursor_splits_a_command_that_has_no_arguments(launch):
    assert launch("cursor", "notes --stdio").args == ("--stdio",)
    assert launch("cursor", "my notes", "--stdio").command == "my notes"


def test_secrets_stay_out_of_the_command_line(launch):
    assert launch("cursor", "notes", "--token", "abcd1234").command_line == "notes --token '***'"


@pytest.mark.parametrize("command", ["", "a\0b", "x" * 5000, "/" + "x" * 5000])
def test_impossible_command_has_no_program(launch, command):
    assert launch("codex", command).program is None


@pytest.mark.parametrize(
    ("line", "package"),
    [
        ("npx -y notes@1 --flag", "notes@1"),
        ("cmd /c npx.cmd --package notes serve", "notes"),
        ("uvx -p 3.12 --with mcp<2 notes", "notes"),
        ("uvx --from notes-kit notes", "notes-kit"),
        ("node notes.js", None),
    ],
)
def test_package_of_a_launcher(line, package):
    index = package_index(line.split())
    assert (index and line.split()[index]) == package


def test_script_and_interpreter():
    assert script_of(["uv", "run", "--with", "mcp", "server.py"]) == "server.py"
    assert script_of(["sh", "-c", "python server.py"]) == ""
    assert shebang_words(b"#!/usr/bin/env -S node --no-warnings\r\n") == ["node", "--no-warnings"]
