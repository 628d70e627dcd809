import json
import os
import signal
import sys

import psutil
import pytest
from click.testing import CliRunner

from mcptray.cli.doctor import doctor_command
from mcptray.common.errors import NotFoundError, UsageError
from mcptray.common.i18n import set_language
from mcptray.system.programs import own_program
from tests.doctor.config.conftest import practice as practice
from tests.doctor.config.practice import COMMAND, ENTRY, SOUND, TABLE
from tests.support.waiting import wait_until

BROKEN = f'{{"mcpServers": {{\n"notes": {{{COMMAND},\n"env": {{"TOKEN": “wombat-4711”}}}},\n"diary": {ENTRY}}}}}\n'


@pytest.fixture
def doctor(practice):
    """Runs the command in this process, which spares each test the start of Python."""

    def run(*args, expect=0, stdin=None):
        done = CliRunner().invoke(doctor_command, args, input=stdin, obj=practice.service, catch_exceptions=False)
        assert done.exit_code == expect, done.output
        return done

    return run


def script(practice, text, **fields):
    path = practice.write("server.py", text)
    practice.write("cursor", {"mcpServers": {"notes": {"command": "PYTHON", "args": ["-S", str(path)], **fields}}})


def test_json_has_the_documented_shape_and_a_broken_server_exits_with_1(practice, sandbox):
    practice.write("cursor", BROKEN)
    practice.write("codex", TABLE)
    done = sandbox.run("doctor", "--json", expect=1)
    assert done.stderr == ""
    assert "wombat" not in done.stdout
    results = json.loads(done.stdout)["results"]
    assert [(found["client"], found["server"], found["verdict"], found["tools"]) for found in results] == [
        ("cursor", None, "broken", 0),
        ("cursor", "notes", "broken", 0),
        ("cursor", "diary", "broken", 0),
        ("codex", "notes", "healthy", 1),
    ]
    finding = results[0]["findings"][0]
    assert (finding["id"], finding["severity"], finding["fixable"]) == ("smart-punctuation", "error", True)
    assert all(finding[key] for key in ("title", "evidence", "remedy"))


def test_text_tells_a_fault_of_the_file_once(practice, doctor):
    path = practice.write("cursor", BROKEN)
    practice.write("codex", TABLE)
    done = doctor(expect=1)
    assert done.stdout.splitlines() == [
        "✗ mcp.json (Cursor): Broken",
        "  Cursor cannot read its config file because of curly quotes or other look-alike characters"
        " [smart-punctuation]",
        f'    │ {path}:3: "env": {{"TOKEN": “***”}}}},',
        "    │ A curly quote stands where a straight one belongs (line 3, column 18).",
        "    Use plain ASCII quotes, commas, colons and brackets there. Text inside the values stays as it is.",
        "    → Repair the file (--fix)",
        "✗ notes (Cursor): Broken · see smart-punctuation above",
        "✗ diary (Cursor): Broken · see smart-punctuation above",
        "",
        "✓ notes (Codex): Healthy · Tools: 1",
    ]
    assert "Healthy: 1. Need attention: 0. Broken: 2.\nRun this again with --fix" in done.stderr


def test_one_server_is_shown_stage_by_stage(practice, doctor):
    practice.write("cursor", BROKEN)
    practice.write("codex", TABLE)
    shown = doctor("notes", "--client", "codex").stdout
    assert "    ✓ Handshake\n" in shown
    assert "Tools (1): list_notes" in shown
    assert "Cursor" not in shown
    with pytest.raises(NotFoundError, match="No client has a server called nope"):
        doctor("nope")


def test_an_unknown_name_still_gives_json(sandbox):
    done = sandbox.run("doctor", "nope", "--json", expect=1)
    assert json.loads(done.stdout) == {"results": [], "fixes": []}
    assert "No client has a server called nope" in done.stderr


def test_fix_shows_the_diff_and_reports_afresh_and_a_dry_run_writes_nothing(practice, doctor):
    path = practice.write("cursor", BROKEN)
    before = path.read_bytes()
    assert '+"env": {"TOKEN": "***"}},' in doctor("--fix", "--dry-run", expect=1).stdout
    assert path.read_bytes() == before
    done = doctor("--fix", "--json")
    shown = json.loads(done.stdout)
    assert [(found["verdict"], found["tools"]) for found in shown["results"]] == [("healthy", 1)] * 2
    assert [fix["findings"] for fix in shown["fixes"]] == [["smart-punctuation"]]
    assert "wombat" not in done.output


def test_fix_does_not_warn_of_what_it_went_on_to_repair(practice, doctor):
    practice.write("cline", f"// mine\n{SOUND}", "utf-8-sig")
    assert "cannot read" not in doctor("--fix").stderr


def test_a_file_that_cannot_be_written_is_named_and_fix_is_not_suggested_again(practice, doctor):
    practice.write("cursor", BROKEN).chmod(0o444)
    said = doctor("--fix", expect=1).stderr
    assert "is read-only" in said
    assert "Run this again" not in said


def test_a_warning_exits_with_0_and_apply_takes_a_choice(practice, doctor):
    practice.write("codex", TABLE + "enabled = false\n")
    assert "→ Switch it on (--apply disabled)" in doctor("--fix").stdout
    assert "✓ notes (Codex): Healthy" in doctor("--apply", "disabled").stdout


def test_a_secret_answer_comes_from_stdin(practice, doctor):
    needy = "import os, sys\n'NOTES_TOKEN' in os.environ or sys.exit('NOTES_TOKEN environment variable is required')\n"
    script(practice, needy + "exec(open('SERVER', encoding='utf-8').read())")
    [key] = json.loads(doctor("--json", expect=1).stdout)["results"][0]["findings"][0]["fixes"][0]["asks"]
    with pytest.raises(UsageError, match="is a secret"):
        doctor("--apply", "missing-env", "--answer", f"{key}=wombat-4711")
    assert "wombat" not in doctor("--apply", "missing-env", stdin="wombat-4711\n").output
    assert '"wombat-4711"' in practice.path("cursor").read_text()


def test_a_projects_entry_starts_only_when_allowed(practice, doctor, monkeypatch):
    monkeypatch.chdir(practice.write("site/.cursor/mcp.json", SOUND).parent.parent)
    assert "[needs-consent]" in doctor().stdout
    assert "Healthy · Tools: 1" in doctor("--allow-project").stdout


@pytest.mark.parametrize(
    "args",
    [("--json", "--report"), ("--fix", "--apply", "bom"), ("--dry-run",), ("--timeout", "nan"), ("--client", "emacs")],
)
def test_wrong_usage_is_refused(doctor, args):
    with pytest.raises(UsageError):
        doctor(*args)


def test_with_no_server_it_says_what_to_do(doctor):
    done = doctor()
    assert (done.stdout, done.stderr) == ("", "No client has a server yet. Try `mcptray install system --client ID`.\n")


def test_the_report_has_no_secret_and_no_name_and_keeps_a_servers_text_inert(practice, doctor):
    practice.on("linux", USER="marguerite", CLOUD_TOKEN="wombat-4712")
    said = (
        "import os, sys\nsys.exit(f'``` \\x1b[2J Marguerite wombat-4712 {os.environ[\"MY_PASS\"]} C:/Users/MARGUE~1/x')"
    )
    script(practice, said, env={"MY_PASS": "wombat-4711"})
    report = doctor("--report", expect=1).stdout
    assert "## notes · Cursor: Broken" in report
    assert "(`crash`, error)" in report
    assert "~/.cursor/mcp.json" in report.replace("\\", "/")
    assert "````text" in report
    for private in ("wombat", "margue", practice.home.name, "\x1b"):
        assert private not in report.lower()


def test_it_speaks_chinese(practice, doctor):
    practice.write("cursor", BROKEN)
    set_language("zh_CN")
    shown = doctor(expect=1).stdout
    assert "Cursor 无法读取配置文件，因为其中有弯引号或其他形似字符 [smart-punctuation]" in shown
    assert "→ 修复文件 (--fix)" in shown


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_live_stderr_and_a_signal_ends_the_server_too(practice, sandbox):
    import pty

    script(practice, "import sys, time\nprint('loading the index', file=sys.stderr)\ntime.sleep(600)")
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = sandbox.start(own_program("mcptray"), "doctor", env={"TERM": "xterm"}, **streams)
    os.close(terminal)
    shown = b""
    while b"notes (cursor): loading the index" not in shown:
        shown += os.read(screen, 4096)
    servers = psutil.Process(process.pid).children(recursive=True)
    assert servers
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 1
    os.close(screen)
    wait_until(lambda: not any(server.is_running() for server in servers), "the server to end")


def test_sound_and_absent_files_do_not_load_the_repairing_lexer(practice, sandbox):
    practice.write("codex", TABLE)
    imported = sandbox.run("doctor", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "documents.repairs" in imported and "repairing.tokens" not in imported
