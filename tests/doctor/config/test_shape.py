import json

import pytest

from tests.doctor.config.practice import COMMAND, ENTRY, FIELDS, SOUND, TABLE


def servers(members):
    return f'{{"mcpServers": {{{members}}}}}'


def notes(fields):
    return servers(f'"notes": {{{fields}}}')


# ruff: noqa: E501
# fmt: off
WRONG_KEYS = [
    ("claude-desktop", SOUND.replace("mcpServers", "servers"), "notes is under servers, but Claude Desktop reads mcpServers"),
    ("cursor", SOUND.replace("mcpServers", "mcpservers"), "notes is under mcpservers, but Cursor reads mcpServers"),
    ("vscode", SOUND, "notes is under mcpServers, but VS Code reads servers"),
    ("zed", SOUND, "notes is under mcpServers, but Zed reads context_servers"),
    ("opencode", SOUND, "notes is under mcpServers, but OpenCode reads mcp"),
    ("gemini", f'{{"mcp": {SOUND}}}', "notes is under mcp.mcpServers, but Gemini CLI reads mcpServers"),
    ("cursor", f'{{"notes": {ENTRY}}}', "notes is outside mcpServers, where Cursor looks for servers"),
    ("cursor", f'{{"mcpServers": {SOUND}}}', "notes is nested inside mcpServers.mcpServers, where Cursor does not look"),
    ("cursor", servers(f'"diary": {{{COMMAND}, "notes": {ENTRY}}}'), "notes is nested inside mcpServers.diary, where Cursor does not look"),
    ("codex", TABLE.replace("mcp_servers", "mcpServers"), "notes is under mcpServers, but Codex reads mcp_servers"),
    ("codex", TABLE.replace("mcp_servers", "mcp.servers"), "notes is under mcp.servers, but Codex reads mcp_servers"),
    ("cursor", SOUND.replace("command", "cmd"), "Cursor does not know the field cmd: it reads command"),
    ("cursor", notes('"command": "PYTHON", "env": {"args": ["-S", "SERVER"]}'), "args is inside env, so it is taken for a variable"),
    ("cursor", notes(f'{COMMAND}, "env": {{"env": {{"A": "1"}}}}'), "A is not directly inside env, so the server does not get it"),
    ("codex", TABLE + '[mcp_servers.notes.env]\nA = "1"\ntool_timeout_sec = 30\n', "tool_timeout_sec is inside env, so it is taken for a variable"),
    ("codex", TABLE + '[mcp_servers.note.env]\nA = "1"\n', "env is outside the entry of notes, so the server does not get it"),
    ("opencode", '{"mcp": {"notes": {"type": "stdio", "command": ["PYTHON", "-S", "SERVER"]}}}', "OpenCode does not take the type stdio for this entry"),
]
WRONG_TYPES = [
    ("claude-desktop", notes(f'{COMMAND}, "env": {{"PORT": 80, "DEBUG": true, "V": 3.10}}'), "env.PORT has a number or a boolean where Claude Desktop needs text", '{"PORT": "80", "DEBUG": "true", "V": "3.10"}'),
    ("cline", SOUND.replace('"SERVER"', '"SERVER", 8080'), "args has a number or a boolean where Cline needs text", '"8080"]'),
    ("cursor", notes('"command": "PYTHON", "args": "-S \'SERVER\'"'), "Cursor needs args to be a list", '["-S", "SERVER"]'),
    ("codex", TABLE + "env = { PORT = 80 } # mine\n", "env.PORT has a number or a boolean where Codex needs text", '{ PORT = "80" } # mine'),
    ("codex", TABLE + 'startup_timeout_sec = "30"\n', "Codex needs startup_timeout_sec to be a number", "sec = 30\n"),
    ("codex", TABLE + "enabled = 1\n", "Codex needs enabled to be true or false", "enabled = true"),
    ("codex", TABLE + 'env_vars = { A = "1" }\n', "Codex needs env_vars to be a list", 'env = { A = "1" }'),
    ("opencode", f'{{"mcp": {{"notes": {{"type": "local", {COMMAND}}}}}}}', "OpenCode needs command to be a list", '["PYTHON", "-S", "SERVER"]'),
]
# fmt: on


@pytest.mark.parametrize(("client", "text", "title"), WRONG_KEYS, ids=[case[2] for case in WRONG_KEYS])
def test_a_wrong_key_is_moved_or_renamed(practice, client, text, title):
    practice.write(client, text)
    finding = practice.cause(client)
    assert (finding.id, finding.severity, finding.title) == ("wrong-key", "error", title)
    assert "notes" in practice.cured(client)


@pytest.mark.parametrize(
    ("text", "title"),
    [
        (notes(f'{COMMAND}, "environment": {{"AB": "1"}}'), "Cursor does not know the field environment: it reads env"),
        (servers(f'"notes": {ENTRY}, "env": {{"AB": "1"}}'), "env is outside the entry of notes"),
        (notes(f'{COMMAND}, "AB": "1"'), "AB is not directly inside env"),
        (f'{SOUND[:-1]}, "env": {{"AB": "1"}}}}', "env is outside the entry of notes"),
    ],
)
def test_variables_that_do_not_arrive_are_a_warning_while_the_server_works(practice, text, title):
    path = practice.write("cursor", text)
    [report] = practice.diagnose("cursor").values()
    assert (report.verdict, report.findings[0].id, len(report.tools)) == ("warning", "wrong-key", 1)
    assert report.findings[0].title.startswith(title)
    assert practice.cured("cursor") == {"notes"}
    assert json.loads(path.read_text()) == json.loads(practice.filled(notes(f'{COMMAND}, "env": {{"AB": "1"}}')))


def test_they_are_the_root_cause_once_the_server_needs_them(practice):
    script = practice.write("needy.py", "import os; os.environ['NOTES']; exec(open('SERVER', encoding='utf-8').read())")
    practice.write("cursor", notes(f'{COMMAND}, "environment": {{"NOTES": "1"}}').replace("SERVER", script.as_posix()))
    finding = practice.cause("cursor")
    assert (finding.id, finding.severity) == ("wrong-key", "error")
    assert practice.cured("cursor") == {"notes"}


def test_a_dot_in_a_toml_name_is_quoted_and_its_comments_stay(practice):
    text = f"# mine\n[mcp_servers.my.notes] # why\n{FIELDS}"
    path = practice.write("codex", text)
    assert practice.cause("codex", "my.notes").title == "The dot in the name my.notes makes a table inside a table"
    assert practice.cured("codex") == {"my.notes"}
    assert path.read_text() == practice.filled(text.replace("my.notes", '"my.notes"'))


def test_an_entry_without_a_name_is_given_one(practice):
    practice.write("cursor", f'{{"mcpServers": {ENTRY}}}')
    assert "without a name" in practice.cause("cursor", "notes-server").title
    assert practice.cured("cursor") == {"notes-server"}


def test_a_misplaced_entry_does_not_break_the_others(practice):
    practice.write("codex", f"{TABLE}[mcpServers.diary]\n{FIELDS}env = {{ PORT = 80 }}\n")
    reports = practice.diagnose("codex")
    assert (reports["notes"].verdict, reports["diary"].findings[0].id) == ("healthy", "wrong-key")
    assert practice.cured("codex") == {"notes", "diary"}


def test_colliding_names_wait_for_a_choice(practice):
    practice.write("cursor", f'{SOUND[:-1]}, "servers": {{"notes": {{{COMMAND}, "env": {{"A": "1"}}}}}}}}')
    assert practice.cause("cursor").title == "Another definition of notes is where Cursor does not look"
    practice.choose("cursor", "notes", "wrong-key", "Keep both, and call the other one notes-2")
    assert practice.healthy("cursor") == {"notes", "notes-2"}


@pytest.mark.parametrize(("client", "text", "title", "written"), WRONG_TYPES, ids=[case[2] for case in WRONG_TYPES])
def test_a_wrong_type_is_converted(practice, client, text, title, written):
    path = practice.write(client, text)
    finding = practice.cause(client)
    assert (finding.id, finding.severity, finding.title) == ("wrong-type", "error", title)
    assert practice.cured(client) == {"notes"}
    assert practice.filled(written) in path.read_text()


def test_args_that_name_a_file_stay_whole(practice):
    script = practice.write("my notes/server.py", "exec(open('SERVER', encoding='utf-8').read())")
    path = practice.write("cursor", notes(f'"command": "PYTHON", "args": "{script.as_posix()}"'))
    assert practice.cured("cursor") == {"notes"}
    assert json.loads(path.read_bytes())["mcpServers"]["notes"]["args"] == [script.as_posix()]


def test_args_as_one_text_lose_no_word_and_no_backslash(practice):
    path = practice.write("cursor", notes('"command": "PYTHON", "args": "-S \'SERVER\' --colour #fff data\\\\notes"'))
    assert practice.cured("cursor") == {"notes"}
    assert json.loads(path.read_bytes())["mcpServers"]["notes"]["args"][2:] == ["--colour", "#fff", r"data\notes"]


def test_one_wrong_type_takes_every_server_of_codex_with_it(practice):
    practice.write("codex", f"{TABLE}[mcp_servers.diary]\n{FIELDS}env = {{ PORT = 80 }}\n")
    finding = practice.cause("codex")
    assert finding.id == "wrong-type"
    assert "Because of this fault in diary, Codex loads none of its servers." in finding.remedy


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        (f'{{"mcpServers": [{{"name": "notes", {COMMAND}}}]}}', "Write the servers by name"),
        (notes('"command": ["PYTHON", "-S", "SERVER"]'), "Convert command"),
        (notes(f'{COMMAND}, "env": ["A=1"]'), "Convert env"),
        (servers('"notes": ["PYTHON", "-S", "SERVER"]'), "Write it as an entry"),
    ],
)
def test_any_other_conversion_is_only_offered(practice, text, summary):
    practice.write("cursor", text)
    practice.choose("cursor", "notes", "wrong-type", summary)
    assert practice.healthy("cursor") == {"notes"}


@pytest.mark.parametrize(("typed", "meant"), [("—port", "--port"), ("–y", "-y"), ("“/tmp/a b”", "/tmp/a b")])
def test_an_editors_punctuation_in_an_argument_is_taken_back(practice, typed, meant):
    path = practice.write("cursor", SOUND.replace('"SERVER"', f'"SERVER", "{typed}", "a—b “c”"'))
    finding = practice.cause("cursor")
    assert (finding.id, finding.severity) == ("smart-punctuation", "error")
    assert finding.title == "args has a long dash or curly quotes, which the server gets as they are"
    assert practice.cured("cursor") == {"notes"}
    assert json.loads(path.read_bytes())["mcpServers"]["notes"]["args"][2:] == [meant, "a—b “c”"]


def test_an_entry_with_nothing_to_start_says_so(practice):
    practice.write("cursor", notes('"args": ["x"]'))
    finding = practice.cause("cursor")
    assert (finding.id, finding.title) == ("wrong-key", "notes has neither a command nor a URL")
    assert [(fix.summary, fix.automatic) for fix in finding.fixes] == [("Remove notes", False)]
