"""`mcptray tools` and `mcptray call`. Most run in this process, which saves importing the SDK each time."""

import json

import pytest
from click.testing import CliRunner

from mcptray.cli import output
from mcptray.cli.main import mcptray
from mcptray.common.bundled.instances import Instances
from tests.support.plain import plain_entry
from tests.support.showcase_server import TOOLS, entry, journal_of, png


@pytest.fixture
def journal(sandbox):
    journal = sandbox.home / "journal"
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"demo": entry(journal)}})
    return journal


@pytest.fixture
def run(sandbox, journal):
    def run(*args, expect=0, stdin=None):
        done = CliRunner(env=sandbox.env, catch_exceptions=False).invoke(mcptray, list(map(str, args)), input=stdin)
        assert done.exit_code == expect, done.output
        return done

    return run


def test_a_bundled_server_that_no_client_has_can_be_called(sandbox):
    sandbox.write("shop.db", b"")

    Instances(sandbox.data_dir).save("shop", "sqlite", {"path": str(sandbox.home / "shop.db")})
    done = sandbox.run("call", "shop", "query_sqlite", '{"sql": "SELECT \'茶\' AS a"}', "--era", "modern")
    assert json.loads(done.stdout) == {"columns": ["a"], "rows": [["茶"]], "truncated": False}


def test_tools_prints_a_line_each_with_no_escape_sequence(run):
    lines = [line.split("\t") for line in run("tools", "demo", "--all").stdout.splitlines()]
    assert [line[0] for line in lines] == [
        *(tool["name"] for tool in TOOLS),
        "note://readme",
        "note://{title}{?version}",
        "greet",
    ]
    assert (lines[0][1], lines[0][3], lines[10][1]) == ("Read-only", "Sends its arguments back.", "Destructive")
    assert lines[3][3].endswith("\\x1b[31m")


def test_tools_as_json_has_the_servers_own_definitions(run):
    data = json.loads(run("tools", "demo", "--json").stdout)
    assert all(tool.pop("approximateTokens") > 0 for tool in data["tools"])
    assert (data["tools"], data["prompts"][0]["name"], data["server"]) == (TOOLS, "greet", "showcase 1.0")


def test_one_tool_is_shown_with_its_parameters(run):
    assert "text\tstring\trequired\tWhat to send back." in run("tools", "demo", "echo").stdout


def test_the_client_chooses_among_entries_of_one_name(run, sandbox, journal):
    sandbox.write(".gemini/settings.json", {"mcpServers": {"demo": entry(journal, "empty")}})
    assert "Choose another with --client: Gemini" in run("tools", "demo").stderr
    done = run("tools", "demo", "--client", "gemini")
    assert (done.stdout, "lists no tools" in done.stderr) == ("", True)


def test_call_prints_the_result_and_takes_arguments_from_stdin(run):
    assert run("call", "demo", "echo", "-", stdin='{"text": "茶"}').stdout == '{"text": "茶"}\n'
    assert json.loads(run("call", "demo", "rows", "--json").stdout)["structuredContent"]["rows"][0] == [1, None, ""]


def test_json_with_control_characters_is_still_json_in_a_pipe(run):
    arguments = {"text": "a\x7f\x85\x9b\u202e\x1b"}
    printed = run("call", "demo", "echo", json.dumps(arguments)).stdout
    assert json.loads(printed) == arguments
    assert printed.removesuffix("\n").isprintable()


def test_call_reads_resources_and_gets_prompts(run):
    assert (
        run("call", "demo", "--resource", "note://{title}", '{"title": "a b"}').stdout == "Contents of note://a%20b\n"
    )
    assert "Greet you." in run("call", "demo", "--prompt", "greet", '{"who": "you"}').stdout


def test_an_image_is_saved_but_never_over_a_file(run, tmp_path):
    assert "image/png" in run("call", "demo", "picture", "--save", tmp_path / "a.png").stdout
    assert (tmp_path / "a.png").read_bytes() == png()
    assert "already exists" in run("call", "demo", "picture", "--save", tmp_path / "a.png", expect=1).stderr


@pytest.mark.parametrize(
    ("args", "status", "reason"),
    [
        (("demo", "fail"), 1, "No such order."),
        (("demo", "refuse"), 1, "Not today"),
        (("demo", "absent"), 1, "It offers: echo, rows"),
        (("demo", "echo", "{text: 1}"), 2, "line 1, column 2"),
        (("demo", "echo", r'{"text": "C:\Users"}'), 2, "In a path, write /"),
        (("demo", "--resource", "note://{title", '{"title": "a"}'), 1, "not a valid URI template"),
        (("nothing", "echo"), 1, "no server named"),
        (("mysql", "query_mysql"), 1, "not been set up"),
    ],
)
def test_a_failure_says_why_and_sets_the_exit_status(run, args, status, reason):
    assert reason in run("call", *args, expect=status).output


def test_only_a_terminal_is_asked_before_a_destructive_tool(run, journal, monkeypatch):
    run("call", "demo", "erase")
    monkeypatch.setattr(output, "is_interactive", lambda: True)
    assert "may delete" in run("call", "demo", "erase", stdin="n\n", expect=1).stderr
    assert len(journal_of(journal, "tools/call")) == 1
    run("call", "demo", "erase", "--yes")
    run("call", "demo", "erase", stdin="y\n")
    assert len(journal_of(journal, "tools/call")) == 3


def test_calls_through_a_recorded_entry_are_not_logged_as_the_clients(sandbox):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": plain_entry("search")}})
    sandbox.run("record", "notes", "--client", "cursor")
    sandbox.run("tools", "notes")
    (line,) = [line for line in sandbox.run("logs", "notes").stdout.splitlines() if "tools/list" in line]
    assert "inspector" in line
