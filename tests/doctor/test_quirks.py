"""What real clients do outside an entry, as `tests/interop/conformance` measured it. No client is needed here."""

import contextlib
import hashlib
import json
import sqlite3
import sys

import pytest

from mcptray.clients.launch.launch import launch_for
from mcptray.clients.presence import client_for_programs
from mcptray.clients.translation import translate
from mcptray.common.errors import McptrayError
from mcptray.model import Entry
from tests.support.broken_servers import PYTHON
from tests.support.doctoring import Clinic
from tests.support.remote_servers import KEY, RemoteServers
from tests.support.waiting import wait_until

CLAUDE, GEMINI = ".claude/settings.json", ".gemini/settings.json"
QUOTE = "" if sys.platform == "win32" else "'"


@pytest.fixture
def clinic(sandbox, monkeypatch):
    monkeypatch.chdir(sandbox.write("project/x", "").parent)
    return Clinic(sandbox)


@pytest.fixture(scope="module")
def web():
    with contextlib.closing(RemoteServers()) as servers:
        yield servers.url


def launch(clinic):
    return launch_for(clinic.service.host, clinic.installed)


def add_remote(clinic, client, **fields):
    clinic.file = clinic.service.configs.file(client)
    clinic.sandbox.write(clinic.file.path, {"servers" if client == "vscode" else "mcpServers": {"web": fields}})


def with_cline(clinic, *, extension):
    clinic.env["PATH"] = clinic.path_with(clinic.shell_script("bin/cline", ""))
    if extension:
        clinic.sandbox.write(".vscode/extensions/saoudrizwan.claude-dev-4.0.0/package.json", {})


def editor_state(path, values):
    path.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB)")
        database.executemany("INSERT INTO ItemTable VALUES (?, ?)", [(k, json.dumps(v)) for k, v in values.items()])


def test_cline_is_given_no_variable_and_no_url_that_would_cost_it_the_file(clinic):
    configs = clinic.service.configs
    copy, notes = translate(clinic.service.host, Entry("notes", "x", env={"A": "${A}"}), "claude-code", "cline")
    assert "${env:" not in copy.env["A"] and "Put the value in its place" in notes[0]
    for url in ("${env:BASE}/mcp", "http://localhost:${env:PORT}/mcp"):
        with pytest.raises(McptrayError, match="whole file"):
            configs.plan.put(configs.file("cline"), Entry("web", url=url, transport="http"))


def test_a_variable_in_clines_url_is_fatal_only_where_its_cli_is(clinic, web):
    clinic.env["BASE"] = web
    add_remote(clinic, "cline", type="streamableHttp", url="${env:BASE}/mcp")
    assert clinic.diagnose().tools
    with_cline(clinic, extension=True)
    assert "loads none of its servers" in clinic.finds("remote-entry-shape", "Cline CLI").remedy


def test_clines_cli_passes_its_whole_environment_and_a_fix_works_in_both_programs(clinic):
    clinic.env["NOTES_DIR"] = "/notes"
    clinic.add_server("assert os.environ['NOTES_DIR'] == '/notes'", client="cline")
    with_cline(clinic, extension=False)
    assert clinic.diagnose().tools
    clinic.is_left_alone()
    with_cline(clinic, extension=True)
    clinic.finds("env-stripped", "NOTES_DIR")
    clinic.fix_all()
    assert clinic.entry.env == {"NOTES_DIR": "/notes"}


def test_a_banner_stops_clines_cli(clinic):
    with_cline(clinic, extension=True)
    clinic.add_server("out('ready\\n')", client="cline")
    clinic.finds("stdout-noise", "other text")


def test_codex_forwards_named_tables_from_its_env_file_and_a_fix_keeps_them(clinic):
    clinic.env["JAVA_HOME"] = "/java"
    clinic.sandbox.write(".codex/.env", "A=file\n")
    script = clinic.script("os.environ['A'], os.environ['JAVA_HOME']")
    entry = f"command = '{PYTHON}'\nargs = ['{script}']\nenv_vars = [{{name = 'A', source = 'local'}}]\n"
    clinic.sandbox.write(".codex/config.toml", f"{clinic.codex_settings}[mcp_servers.notes]\n{entry}")
    clinic.file = clinic.service.configs.file("codex")
    clinic.finds("env-stripped", "JAVA_HOME")
    clinic.fix_all()
    assert clinic.entry.extra["env_vars"] == [{"name": "A", "source": "local"}, "JAVA_HOME"]
    assert translate(clinic.service.host, clinic.entry, "codex", "cursor")[0].env["A"] == "${env:A}"


@pytest.mark.skipif(sys.platform != "linux", reason="copies a program")
def test_the_bare_path_of_codexs_app_is_not_the_one_that_servers_get(clinic):
    clinic.env["PATH"] = clinic.path_with(clinic.program("tools/notes-server"))
    clinic.add("notes-server", client="codex")
    app = clinic.shell_script("ChatGPT.app/Contents/MacOS/ChatGPT", "touch started; read line")
    clinic.sandbox.start(app, env={"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}, stdin=-1)
    wait_until((clinic.home / "started").exists, "the app")
    assert clinic.diagnose().tools
    assert client_for_programs(["/Applications/Gemini.app/Contents/MacOS/Gemini"]) is None


def test_claude_code_has_the_variables_of_its_settings(clinic):
    clinic.env |= {"A": "shell", "EMPTY": ""}
    clinic.sandbox.write(CLAUDE, {"env": {"A": "settings", "MCP_TIMEOUT": "1"}})
    clinic.add_server("time.sleep(0.1)", args=["${A}", "${EMPTY:-d}"], client="claude-code")
    assert launch(clinic).args[1:] == ("settings", "")
    assert launch(clinic).env["CLAUDE_PROJECT_DIR"] == str(clinic.home / "project")
    assert clinic.diagnose().findings[0].id == "slow-start"


def test_a_folder_that_is_not_trusted_adds_no_variable(clinic):
    clinic.sandbox.write("project/.env", "A=near\nNODE_OPTIONS=--require=./x\n")
    clinic.add_server(client="gemini")
    assert "A" not in launch(clinic).env
    clinic.sandbox.write(".gemini/trustedFolders.json", {str(clinic.home / "project"): "TRUST_FOLDER"})
    assert launch(clinic).env["A"] == "near"
    clinic.add_server(client="qwen")
    assert launch(clinic).env.keys() & {"A", "NODE_OPTIONS"} == {"A"}


def test_gemini_withholds_and_expands(clinic):
    withheld = {"DATABASE_URL": "x", "MY_CREDS": "x", "REMOTE": "https://ann:pw@example.com"}
    clinic.env |= withheld | {"PLAIN": "my token"}
    clinic.sandbox.write(".gemini/.env", "A=file\n")
    clinic.add_server(args=["a$b", "$A"], env={"B": "pa\\$word"}, client="gemini")
    started = launch(clinic)
    assert (started.args[1:], started.env["B"], started.unresolved) == (("a$b", "file"), "pa$word", ())
    assert started.env.keys() & {*withheld, "PLAIN"} == {"PLAIN"}
    copy, _ = translate(clinic.service.host, clinic.entry, "gemini", "cursor")
    assert (copy.args[1], copy.env) == ("a$b", {"B": "pa$word"})
    assert translate(clinic.service.host, copy, "cursor", "gemini")[0].env == {"B": "pa\\$word"}


def test_gemini_drops_an_entrys_pythonpath(clinic):
    library = clinic.sandbox.write("lib/mine.py", "").parent
    clinic.add_server("import mine", env={"PYTHONPATH": library}, client="gemini")
    clinic.finds("env-stripped", "does not let an entry set PYTHONPATH")


def test_opencode_has_a_folder_a_limit_and_files_beside_its_config(clinic):
    clinic.sandbox.write(".config/opencode/word", "owl\n")
    command = [PYTHON, str(clinic.script("time.sleep(0.1)")), "{file:./word}"]
    entry = {"type": "local", "command": command, "cwd": str(clinic.home), "timeout": 1, "disabled": True}
    clinic.file = clinic.service.configs.file("opencode")
    clinic.sandbox.write(clinic.file.path, {"mcp": {"notes": entry}})
    assert (launch(clinic).args[1], launch(clinic).cwd) == ("owl", clinic.home)
    assert clinic.diagnose().findings[0].id == "slow-start"
    clinic.sandbox.run("disable", "notes", "--client", "opencode")
    assert clinic.installed.raw["enabled"] is False


def test_vscode_takes_cwd_and_numbers_but_no_workspace_in_the_users_file(clinic):
    clinic.add_server(args=["${cwd}"], env={"PORT": 80}, client="vscode")
    clinic.finds_nothing()
    clinic.add_server(args=["${workspaceFolder}"], client="vscode")
    clinic.finds("unexpanded-variable", "${workspaceFolder}")


def test_zed_does_not_split_a_command_and_windsurf_has_a_switch(clinic):
    clinic.add(f"{clinic.program('srv')} --tag x", client="zed")
    clinic.finds("command-with-args", "")
    clinic.add_server(client="windsurf", disabled=True)
    assert not clinic.entry.enabled


@pytest.mark.parametrize(
    ("client", "path", "fields"),
    [
        ("gemini", "mcp", {}),
        ("vscode", "mcp", {"type": "sse"}),
        (
            "claude-code",
            "keyed/mcp",
            {"type": "http", "headersHelper": f"echo {QUOTE}{json.dumps({'X-Api-Key': KEY})}{QUOTE}"},
        ),
    ],
)
def test_remote_entries_that_work(clinic, web, client, path, fields):
    add_remote(clinic, client, url=f"{web}/{path}", **fields)
    clinic.finds_nothing()


@pytest.mark.parametrize(
    ("client", "path", "settings"),
    [
        ("claude-code", CLAUDE, {"deniedMcpServers": [{"serverName": "notes"}]}),
        ("claude-code", CLAUDE, {"allowedMcpServers": [{"serverName": "notes"}, {"serverCommand": ["other"]}]}),
        ("gemini", GEMINI, {"mcp": {"allowed": ["Notes"]}}),
        ("gemini", f"project/{GEMINI}", {"mcp": {"excluded": ["notes"]}}),
        ("qwen", ".qwen/settings.json", {"mcp": {"allowed": ["other-*"]}}),
    ],
)
def test_a_blocked_install_is_no_success(clinic, client, path, settings):
    path = clinic.sandbox.write(path, settings)
    install = ("install", "notes", "--client", client, "--no-check", "--", PYTHON, clinic.script())
    done = clinic.sandbox.run(*install, expect=1, cwd=clinic.home / "project")
    assert "will not start notes" in done.stdout + done.stderr
    clinic.finds("disabled", "switched off", str(path), verdict="warning")


def test_gemini_is_of_two_minds_about_an_exclusion_in_another_case(clinic):
    clinic.add_server(client="gemini")
    clinic.sandbox.write(GEMINI, json.loads(clinic.file.path.read_bytes()) | {"mcp": {"excluded": ["NOTES"]}})
    clinic.finds("switch-unknown", "cannot tell", "excluded", verdict="warning")


def test_claude_code_starts_a_projects_server_only_once_approved(clinic):
    project = clinic.home / "project"
    clinic.sandbox.write(".claude.json", {"projects": {project.as_posix(): {"hasTrustDialogAccepted": True}}})
    clinic.add_server(client="claude-code", project=project)
    clinic.finds("disabled", "waits for your approval", verdict="warning", consent=True)
    clinic.sandbox.write("project/.claude/settings.local.json", {"enabledMcpjsonServers": ["notes"]})
    clinic.finds_nothing(consent=True)
    clinic.sandbox.write(CLAUDE, {"disabledMcpjsonServers": ["notes"]})
    clinic.finds("disabled", "switched off", verdict="warning", consent=True)


def test_qwens_approval_holds_only_for_the_entry_as_it_was(clinic):
    project = clinic.home / "project"
    clinic.add(program := clinic.program("srv"), client="qwen", project=project)
    digest = hashlib.sha256(
        f'{{"args":[],"command":{json.dumps(str(program), ensure_ascii=False)}}}'.encode()
    ).hexdigest()
    clinic.sandbox.write(".qwen/mcpApprovals.json", {str(project): {"notes": {"hash": digest, "status": "approved"}}})
    clinic.finds_nothing(consent=True)
    clinic.add(program, "--more", client="qwen", project=project)
    clinic.finds("disabled", "waits for your approval", verdict="warning", consent=True)


def test_an_editors_own_switch_is_read_and_an_unreadable_one_is_told(clinic):
    user = clinic.service.host.app_dir / "Cursor" / "User"
    clinic.add_server(client="cursor")
    editor_state(user / "workspaceStorage/a/state.vscdb", {"cursor/disabledMcpServers": ["user-notes"]})
    clinic.sandbox.write(user / "workspaceStorage/a/workspace.json", {"folder": (clinic.home / "project").as_uri()})
    editor_state(user / "workspaceStorage/b/state.vscdb", {})
    assert not clinic.finds("disabled", "switched off", "state.vscdb", verdict="warning").fixes
    clinic.sandbox.write(user / "workspaceStorage/a/state.vscdb", "not a database")
    clinic.finds("switch-unknown", "cannot tell", verdict="warning")
    assert clinic.report.tools


def test_vscodes_switch_for_a_workspace_wins(clinic):
    user, server = clinic.add_server(client="vscode").parent, "mcp.config.usrlocal.notes"
    editor_state(user / "globalStorage/state.vscdb", {"mcp.enablement": [[server, False]]})
    clinic.finds("disabled", "switched off", verdict="warning")
    editor_state(user / "workspaceStorage/a/state.vscdb", {"mcp.enablement": [[server, True]]})
    clinic.finds_nothing()
