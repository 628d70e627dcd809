"""What cmd, PowerShell and Windows' streams do to a command."""

import json
import subprocess
import sys

import pytest

from mcptray.common.bundled.instances import Instances
from mcptray.system.programs import own_program

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows' streams and code pages")

IMPORT = ("import", "-", "--client", "cursor", "--no-check")


def piped(sandbox, *args, stdin):
    return subprocess.run([own_program("mcptray"), *args], input=stdin, env=sandbox.env, capture_output=True)


def snippet(word):
    return json.dumps({"mcpServers": {"notes": {"command": "notes", "args": [word]}}}, ensure_ascii=False)


def test_nul_is_no_terminal_to_ask_on(sandbox):
    command = (own_program("mcptray"), "import", sandbox.write("a.json", snippet("a")), *IMPORT[2:])
    assert sandbox.start(*command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait() == 0


def test_a_console_is_a_terminal(sandbox):
    code = "from mcptray.cli.output import is_terminal; raise SystemExit(not is_terminal(open('CONIN$')))"
    assert sandbox.start(sys.executable, "-c", code, creationflags=subprocess.CREATE_NO_WINDOW).wait() == 0


def test_json_in_a_pipe_reads_the_same_in_any_code_page(sandbox):
    sandbox.write(".cursor/mcp.json", snippet("笔记"))
    listed = piped(sandbox, "list", "--json", stdin=b"").stdout
    assert json.loads(listed.decode("ascii"))["servers"][0]["args"] == ["笔记"]


def test_what_cmd_pipes_in_is_read_in_an_east_asian_code_page(sandbox):
    if "中文".encode("oem", "replace") == b"??":
        pytest.skip("needs an East Asian code page")
    piped(sandbox, *IMPORT, stdin=snippet("中文").encode("oem"))
    piped(sandbox, "setup", "mysql", "--set", "user=a", "--secret-stdin", stdin="中文\r\n".encode("oem"))

    instances = Instances(sandbox.data_dir)
    assert sandbox.json("list")["servers"][0]["args"] == ["中文"]
    assert instances.secret(instances.get("mysql"), "password") == "中文"


def test_a_code_page_is_not_guessed_where_there_are_two(sandbox):
    if "é".encode("oem", "replace") == "é".encode("mbcs", "replace"):
        pytest.skip("needs a console whose code page is not Notepad's")
    refused = piped(sandbox, *IMPORT, stdin=snippet("café").encode("cp1252"))
    assert refused.returncode == 1 and b"UTF-8" in refused.stderr


@pytest.mark.parametrize("left", ["{path:a.txt}", "'{path:a.txt}'"], ids=["PowerShell", "cmd"])
def test_json_that_lost_its_quotes_is_blamed_on_the_shell(sandbox, left):
    assert "Write each one as" in sandbox.run("call", "files", "read_file", left, expect=2).stderr
