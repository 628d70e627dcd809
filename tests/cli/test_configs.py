import json
import subprocess
import sys

import pytest

from mcptray.system.programs import own_program

CURSOR = ".cursor/mcp.json"
NOTES = {"command": "node", "args": ["a.js", "--token", "hunter22"], "env": {"API_KEY": "hunter33"}}


def test_list_shows_every_server_and_no_secret(sandbox):
    path = sandbox.write(CURSOR, {"mcpServers": {"notes": NOTES, "web": {"url": "https://x.test/?api_key=hunter44"}}})
    sandbox.write(".codex/config.toml", '[mcp_servers.db]\ncommand = "db"\nenabled = false\n')
    sandbox.write(".gemini/settings.json", "{\n  oops")

    as_json, as_text = sandbox.run("list", "--json", expect=1), sandbox.run("list", expect=1)

    listed = json.loads(as_json.stdout)
    assert listed["servers"][0] == {
        "client": "cursor", "name": "notes", "enabled": True, "command": "node", "args": ["a.js", "--token", "***"],
        "url": None, "transport": "stdio", "path": str(path), "project": None,
        "plugin": None, "profile": None, "overridden_by": None,
    }  # fmt: skip
    assert [(error["client"], error["line"], error["column"]) for error in listed["errors"]] == [("gemini", 2, 3)]
    assert as_text.stdout.splitlines()[2] == "codex\tdb\tdisabled\tdb"
    assert "line 2, column 3" in as_text.stderr
    assert "hunter" not in as_json.stdout + as_text.stdout


def test_a_reader_that_leaves_early_gets_no_complaint(sandbox):
    sandbox.write(CURSOR, {"mcpServers": {f"s{number}": {"command": "x " * 500} for number in range(200)}})
    process = sandbox.start(own_program("mcptray"), "list", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with process.stdout:
        process.stdout.readline()
    with process.stderr:
        assert process.stderr.read() == b""


def test_list_loads_nothing_heavy(sandbox):
    sandbox.write(CURSOR, {"mcpServers": {"notes": NOTES}})
    code = "from mcptray.cli.main import mcptray, sys; mcptray(['list'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=sandbox.env, encoding="utf-8").split()
    assert "notes" in loaded
    assert not {"psutil", "asyncio", "filelock", "rich", "watchdog", "mcp", "tomli", "difflib"} & set(loaded)


def test_disable_enable_uninstall_history_and_undo(sandbox):
    path = sandbox.write(CURSOR, {"mcpServers": {"notes": NOTES}})
    original = path.read_bytes()

    preview = sandbox.run("uninstall", "notes", "--client", "cursor", "--dry-run").stdout
    assert '-    "notes": {' in preview and "hunter" not in preview and path.read_bytes() == original
    assert "picks up the change" in sandbox.run("disable", "notes", "--client", "cursor").stderr
    sandbox.run("enable", "notes", "--client", "cursor")
    assert "Removed notes from Cursor" in sandbox.run("uninstall", "notes", "--client", "cursor").stdout
    assert sandbox.run("history", "3").stdout == preview
    sandbox.run("undo")

    assert path.read_bytes() == original
    assert [change["undone"] for change in sandbox.json("history")["changes"]] == [False, True, False, False]


def test_one_broken_file_does_not_hold_up_another_client(sandbox):
    sandbox.write(".claude.json", "{")
    path = sandbox.write(CURSOR, {"mcpServers": {"notes": NOTES}})
    done = sandbox.run("uninstall", "notes", "--client", "claude-code", "--client", "cursor", expect=1)
    assert "mcptray doctor --client claude-code" in done.stderr and b"notes" not in path.read_bytes()


def test_exit_statuses(sandbox):
    assert "The clients are" in sandbox.run("enable", "x", "--client", "emacs", expect=2).stderr
    assert "no server called x" in sandbox.run("enable", "x", "--client", "cursor", expect=1).stderr
    assert "no server called x" in sandbox.run("uninstall", "x", "--client", "cursor").stderr
    assert "The clients are" in sandbox.run("clients", "--reset-path", "emacs", expect=2).stderr
    assert "nothing to undo" in sandbox.run("undo", expect=1).stderr


def test_list_offers_to_restore_what_vanished(sandbox):
    path = sandbox.write(CURSOR, {"mcpServers": {"notes": NOTES}})
    sandbox.run("list")
    path.write_text("{")
    assert "cannot be read" in sandbox.run("restore", expect=1).stderr
    path.write_text("{}")

    notices = sandbox.run("list").stderr
    assert "notes vanished" in notices and "mcptray doctor" in notices
    sandbox.run("restore")

    assert json.loads(path.read_bytes()) == {"mcpServers": {"notes": NOTES}}


def test_a_client_can_be_given_another_file(sandbox):
    path = sandbox.write("portable/mcp.json", {"mcpServers": {"notes": NOTES}})

    def cursor(*options):
        found = next(client for client in sandbox.json("clients", *options)["clients"] if client["id"] == "cursor")
        return found["path"], found["servers"]

    assert cursor("--set-path", "cursor", "portable/mcp.json") == (str(path), 1)
    assert cursor("--reset-path", "cursor") == (str(sandbox.home / CURSOR), 0)


def test_a_server_that_claude_code_keeps_for_one_project_can_be_removed(sandbox):
    project = sandbox.write("work/README", "").parent.resolve()
    path = sandbox.write(".claude.json", {"projects": {project.as_posix(): {"mcpServers": {"notes": NOTES}}}})
    for command, status in (("disable", 1), ("uninstall", 0)):
        assert f"--project {project}" in sandbox.run(command, "notes", "--client", "claude-code", expect=status).stderr
    sandbox.run("uninstall", "notes", "--client", "claude-code", "--project", project)
    assert b"notes" not in path.read_bytes()


def test_common_slips_get_a_hint(sandbox):
    assert "mcptray doctor" in sandbox.run("docter", expect=2).stderr
    assert "a name" in sandbox.run("install", "--client", "cursor", "--", "npx", "-y", "x", expect=2).stderr
    assert "put -- before" in sandbox.run("install", "x", "--client", "cursor", "npx", "-y", "x", expect=2).stderr


def test_a_command_for_all_clients_is_one_change(sandbox):
    files = [sandbox.write(".cursor/mcp.json", "{}"), sandbox.write(".codex/config.toml", "# mine\n")]
    sandbox.run("install", "notes", "--client", "all", "--no-check", "--", sys.executable)
    installed = [path.read_bytes() for path in files]
    sandbox.run("disable", "notes")
    assert [it["enabled"] for it in sandbox.json("list")["servers"]] == [False, False]
    changes = sandbox.json("history")["changes"]
    assert [sorted(file["client"] for file in it["files"]) for it in changes] == [["codex", "cursor"]] * 2
    sandbox.run("undo")
    assert [path.read_bytes() for path in files] == installed
    sandbox.run("undo")
    assert [path.read_text() for path in files] == ["{}", "# mine\n"]
    sandbox.run("uninstall", "notes", "--client", "all")
    sandbox.run("enable", "notes", expect=1)


def test_a_copy_to_all_clients_leaves_those_that_have_it(sandbox):
    # A copy names its program in full, so it is not spelt like this source.
    sandbox.write(".codex/config.toml", "")
    source = sandbox.write(CURSOR, {"mcpServers": {"notes": {"command": "sh", "args": ["notes.sh"]}}})
    before = source.read_bytes()
    assert "Cursor already has notes" in sandbox.run("install", "notes", "--client", "all", "--no-check").stderr
    assert "Codex already has notes" in sandbox.run("install", "notes", "--client", "all", "--no-check").stderr
    assert sorted(it["client"] for it in sandbox.json("list")["servers"]) == ["codex", "cursor"]
    assert source.read_bytes() == before


def test_a_server_in_a_file_that_its_client_cannot_read_is_no_success(sandbox):
    path = sandbox.write(".gemini/settings.json", "\ufeff{}")
    install = ("install", "system", "--client", "gemini", "--client", "cursor", "--no-check")

    done = sandbox.run(*install, expect=1)

    assert [("will not use it" in line) for line in done.stdout.splitlines()] == [True, False]
    assert (
        "cannot read" in done.stderr
        and "byte order mark" in done.stderr
        and path.read_bytes().startswith(b"\xef\xbb\xbf")
    )
    sandbox.run(*install, expect=1)
    assert [warning["client"] for warning in sandbox.json("list")["warnings"]] == ["gemini"]
    assert "byte order mark" in sandbox.run("disable", "system", "--client", "gemini").stderr
    sandbox.run("enable", "system", "--client", "gemini", "--dry-run", expect=1)


def test_a_file_that_cannot_be_written_does_not_hold_up_an_install_in_another(sandbox):
    sandbox.write(".claude.json", "{}").chmod(0o444)
    done = sandbox.run("install", "system", "--client", "claude-code", "--client", "cursor", "--no-check", expect=1)
    assert "read-only" in done.stderr and "Installed system in Cursor" in done.stdout


def test_notes_of_a_later_release_are_left_alone_and_named(sandbox):
    sandbox.write(CURSOR, {"mcpServers": {"notes": NOTES}})
    sandbox.run("list")
    (seen,) = sandbox.data_dir.glob("seen/*.json")
    seen.write_text(later := '{"version": 2}')

    assert f"{seen} was written by a newer mcptray" in sandbox.run("list").stderr
    assert "newer mcptray" in sandbox.run("restore", expect=1).stderr
    sandbox.run("disable", "notes", "--client", "cursor")

    assert seen.read_text() == later


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("preferences.json", {"version": 2}, "newer mcptray"),
        ("history.json", {"version": 2}, "newer mcptray"),
        ("parked.json", {"version": 3}, "newer mcptray"),
        ("parked.json", {"version": 1, "files": {"cursor": {"old": {"text": "{"}}}}, "damaged"),
    ],
)
def test_a_stored_file_that_cannot_be_used_stops_a_change(sandbox, name, content, reason):
    files = [sandbox.write(CURSOR, {"mcpServers": {"notes": NOTES}}), sandbox.write(sandbox.data_dir / name, content)]
    before = [file.read_bytes() for file in files]

    refusal = sandbox.run("disable", "notes", "--client", "cursor", expect=1).stderr

    assert name in refusal and reason in refusal
    assert [file.read_bytes() for file in files] == before


def test_a_server_is_copied_between_the_files_of_a_project_that_is_new_to_us(sandbox):
    project = sandbox.write("work/.mcp.json", {"mcpServers": {"notes": {"command": "notes"}}}).parent
    sandbox.run("install", "notes", "--client", "cursor", "--project", project, "--no-check")
    assert json.loads((project / CURSOR).read_bytes())["mcpServers"]["notes"]["command"] == "notes"
