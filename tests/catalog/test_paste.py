"""The snippets are our own, in the forms that published servers' READMEs use."""

import io
import json
import shlex
from base64 import b64encode
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcptray.catalog.client_entry import checked_values, preview
from mcptray.catalog.placeholders import find_placeholder
from mcptray.catalog.readme import MAX_BYTES, read_snippet, read_text
from mcptray.clients.table import CLIENTS
from mcptray.common.errors import McptrayError
from mcptray.model import Entry
from mcptray.system.host import Host

BODY = '{"command": "npx", "args": ["-y", "notes-mcp"], "env": {"PORT": "80"}}'
PRETTY = json.dumps({"mcpServers": {"notes": json.loads(BODY)}}, indent=2)
RENAMED = PRETTY.replace('"notes"', '"Notes server"')
TOML = '[mcp_servers.notes]\ncommand = "npx"\nargs = ["-y", "notes-mcp"]\n\n[mcp_servers.notes.env]\nPORT = "80"\n'
NOTES = ("notes", "npx", ("-y", "notes-mcp"), {"PORT": "80"})
URL = "https://mcp.example.com/mcp"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    return Host("linux", home, {}, home / "data")


def launch(draft):
    return draft.name, draft.entry.command, draft.entry.args, dict(draft.entry.env)


def only(host, text):
    (draft,) = read_snippet(host, text)
    return draft


SAME_SERVER = {
    "whole file": PRETTY,
    "BOM and CRLF": "\ufeff" + PRETTY.replace("\n", "\r\n"),
    "prose around a fence": f"## Setup\n\nDon't skip {{this}}: `npm i x`.\n\n```json\n{PRETTY}\n```\nThat's it!",
    "prose and no fence": f"Add this to your client's file:\n{PRETTY}\nThen restart it.",
    "prose on the same line": f'Use {{"mcpServers": {{"notes": {BODY}}}}} and restart.',
    "fence closed on its last line": f"```json\n{PRETTY}```\nDone.",
    "prose between two": f'For Cursor:\n{PRETTY}\nFor {{others}}:\n{PRETTY}\nSee [the "docs": here].',
    "fence left open": f"```json\n{PRETTY}",
    "fence in a list": "1. Add:\n\n   ```json\n   " + PRETTY.replace("\n", "\n   ") + "\n   ```\n",
    "fence in a quote": "> ```json\n> " + PRETTY.replace("\n", "\n> ") + "\n> ```\n",
    "one member": f'"notes": {BODY},',
    "no outer braces": f'"mcpServers": {{"notes": {BODY}}}',
    "no wrapper": f'{{"notes": {BODY}}}',
    "no name": BODY,
    "only its fields": BODY[1:-1],
    "comments and commas": f'{{\n// ours\n"mcpServers": {{ /* here */ "notes": {BODY},\n}},\n}}',
    "an ellipsis for the others": f'{{"mcpServers": {{\n  ...\n  "notes": {BODY}\n}}}}',
    "curly quotes": PRETTY.replace(' "', " “").replace('"', "”"),
    "full-width punctuation": PRETTY.replace(":", "：").replace(",", "，"),
    "wrong key": f'{{"mcp-servers": {{"notes": {BODY}}}}}',
    "VS Code's settings": f'{{"editor.fontSize": 12, "mcp": {{"servers": {{"notes": {BODY}}}}}}}',
    "a list of servers": f'{{"mcpServers": [{{"name": "notes", {BODY[1:]}]}}',
    "a diff": '```diff\n {\n-  "old": {"command": "x"}\n+  "notes": ' + BODY + "\n }\n```",
    "colours of a terminal": "\x1b[1;32mclaude\x1b[0m mcp add notes -e PORT=80 -- npx -y notes-mcp\x1b[0m",
    "spaces around the command": PRETTY.replace('"npx"', '" npx "'),
    "Cursor's button": f"[Add](https://cursor.com/en/install-mcp?name=notes&config={quote(b64encode(BODY.encode()))})",
    "Cursor's own link": f"cursor://x/mcp/install?name=notes&amp;config={b64encode(quote(BODY).encode()).decode()}",
    "VS Code's button": f"https://insiders.vscode.dev/redirect/mcp/install?name=notes&config={quote(BODY)}&quality=x",
    "VS Code's own link": "vscode:mcp/install?" + quote(f'{{"name": "notes", {BODY[1:]}'),
    "a button beside the config": f"cursor://x/mcp/install?name=other&config={quote(BODY)}\n{PRETTY}",
    "a number for a variable": PRETTY.replace('"80"', "80"),
    "whole line as command": '{"notes": {"command": "npx -y notes-mcp", "env": {"PORT": "80"}}}',
    "arguments as one string": '{"notes": {"command": "npx", "args": "-y notes-mcp", "environment": {"PORT": "80"}}}',
    "older Zed": f'{{"context_servers": {{"notes": {{"command": {BODY.replace("command", "path")}}}}}}}',
    "Cline's transport": f'{{"mcpServers": {{"notes": {{"transport": {BODY}, "disabled": true}}}}}}',
    "OpenCode": '{"mcp": {"notes": {"command": ["npx", "-y", "notes-mcp"], "environment": {"PORT": "80"}}}}',
    "Codex": TOML,
    "Codex with prose": f"Put this in config.toml:\n\n{TOML}\nThen start Codex again.",
    "Codex under a wrong key": TOML.replace("mcp_servers", "mcp.servers"),
    "claude mcp add": "claude mcp add --scope user notes -e PORT=80 -- npx -y notes-mcp",
    "claude mcp add without --": "$ claude mcp add -e PORT=80 notes npx -y notes-mcp",
    "continued lines": '# Add it\nclaude mcp add notes \\\n  --env PORT="80" \\\n  -- npx -y notes-mcp',
    "PowerShell's lines": "PS C:\\> codex mcp add notes `\n  --env PORT=80 `\n  -- npx -y notes-mcp",
    "long dashes": "claude mcp add notes –env PORT=“80” — npx –y notes-mcp",
    "quoted command": 'gemini mcp add notes "npx -y notes-mcp" -e PORT=80',
    "add-json": f"claude mcp add-json notes '{json.dumps(json.loads(BODY), indent=2)}'",
    "code --add-mcp": f"""code --add-mcp '{{"name": "notes", {BODY[1:]}'""",
    "a lone closing fence": f"{PRETTY}\n```\nThen restart it.",
    "a label before it": "运行：claude mcp add notes -e PORT=80 -- npx -y notes-mcp",
    "inline code": "Just run `claude mcp add notes -e PORT=80 -- npx -y notes-mcp` and you're done.",
    "plain command": "PORT=80 npx -y notes-mcp  # starts it",
    "a link beside it": "Get a key at\nhttps://example.com/keys\nand run:\nPORT=80 npx -y notes-mcp",
    "env": "env PORT=80 npx -y notes-mcp",
    "env as the command": "claude mcp add notes -- env PORT=80 npx -y notes-mcp",
    "another name for each client": f"```\n{PRETTY}\n```\n```\n{RENAMED}\n```",
    "beside samples of tool calls": f"```\n{PRETTY}\n```\n"
    '```\n{"name": "shell", "arguments": {"command": "ls"}}\n```\n```\n{"a": {"b": {"c": {"command": "ls"}}}}\n```',
    "exported before": "```sh\nnpm install -g other\nexport PORT=80\nnpx -y notes-mcp\n```",
    "repeated for each client": f"```\n{PRETTY}\n```\n```toml\n{TOML}```\n```\nnpx -y something-else\n```",
}


@pytest.mark.parametrize("form", SAME_SERVER)
def test_every_form_gives_the_same_server(host, form):
    assert launch(only(host, SAME_SERVER[form])) == NOTES


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_as_windows_saves_it(host, encoding):
    assert launch(only(host, read_text(io.BytesIO(f"说明：\n{PRETTY}".encode(encoding))))) == NOTES


@pytest.mark.parametrize(
    ("text", "name", "transport", "headers"),
    [
        (
            f'{{"mcpServers": {{"far": {{"url": "{URL}", "headers": {{"X-Team": "a"}}}}}}}}',
            "far",
            "http",
            {"X-Team": "a"},
        ),
        (f'{{"mcpServers": {{"far": {{"serverUrl": "{URL}"}}}}}}', "far", "http", {}),
        (f'{{"mcpServers": {{"far": {{"httpUrl": "{URL}"}}}}}}', "far", "http", {}),
        (f'{{"servers": {{"far": {{"type": "sse", "url": "{URL}"}}}}}}', "far", "sse", {}),
        (f'[mcp_servers.far]\nurl = "{URL}"\nhttp_headers = {{ X-Team = "a" }}', "far", "http", {"X-Team": "a"}),
        (f'claude mcp add -t sse far {URL} --header "X-Team: a"', "far", "sse", {"X-Team": "a"}),
        (f"codex mcp add far --url {URL}", "far", "http", {}),
        (f"  {URL}\n", "example", "http", {}),
    ],
)
def test_a_remote_server(host, text, name, transport, headers):
    assert only(host, text).filled({}) == Entry(name, url=URL, transport=transport, headers=headers)


def test_a_bare_url_may_be_given_a_token(host):
    entry = only(host, "http://localhost:8000/sse").filled({"token": "abc"})
    assert (entry.name, entry.transport, entry.headers) == ("local", "sse", {"Authorization": "Bearer abc"})


@pytest.mark.parametrize(
    ("line", "name", "words"),
    [
        ("uvx --from git+https://example.com/a.git mcp-server-time", "time", 4),
        ("npx @acme/mcp@latest --headless", "acme", 3),
        ("docker run -i --rm -e TOKEN example.com/acme/notes-mcp-server:1.2", "notes", 7),
        ("python -m weather_server", "weather", 3),
        (r'node "C:\My Tools\weather\build\index.js"', "weather", 2),
        ("/opt/notes/bin/server --stdio", "notes", 2),
    ],
)
def test_a_plain_command_is_named_after_what_it_runs(host, line, name, words):
    draft = only(host, line)
    assert (draft.name, 1 + len(draft.entry.args)) == (name, words)


def test_backslashes_in_a_windows_path_stay(host):
    path = r"C:\tools\new\server.js"
    assert only(host, f"node {path}").entry.args == (path,)
    draft = only(host, f'{{"a": {{"command": "node", "args": ["{path}"]}}}}')
    assert draft.entry.args == (path,)
    assert "backslash" in draft.notes[0]


def test_a_tilde_is_expanded_as_the_shell_would(host):
    assert only(host, "npx notes-mcp ~/notes a~b").entry.args == ("notes-mcp", f"{host.home}/notes", "a~b")


def test_several_servers_and_several_forms_of_one(host):
    text = (
        f'```json\n{{"mcpServers": {{"a": {BODY}, "b": {{"url": "{URL}"}}}}}}\n```\n```\ncodex mcp add a -- uvx a\n```'
    )
    found = [(draft.name, draft.entry.command or draft.entry.url) for draft in read_snippet(host, text)]
    assert found == [("a", "npx"), ("b", URL), ("a", "uvx")]


def test_any_word_can_be_a_servers_name_but_a_hook_is_no_server(host):
    servers = {name: {"command": "a"} for name in ("command", "hooks", "mcp", "env")}
    text = json.dumps({"mcpServers": servers, "hooks": {"Stop": [{"command": "beep"}]}})
    assert [draft.name for draft in read_snippet(host, text)] == list(servers)


def test_placeholders_become_fields(host):
    args = ["/path/to/notes", "--token", "YOUR_TOKEN", "--mount", "type=bind,src=/Users/username/My Notes,dst=/n"]
    env = {"API_KEY": "<YOUR_KEY>", "OTHER_KEY": "<YOUR_KEY>", "REGION": "your-region", "EXTRA_TOKEN": "", "PORT": "80"}
    draft = only(host, json.dumps({"notes": {"command": "npx", "args": args, "env": env}}))
    assert {field.key: (field.type, field.required) for field in draft.fields} == {
        "API_KEY": ("secret", True), "OTHER_KEY": ("secret", True), "REGION": ("text", True),
        "EXTRA_TOKEN": ("secret", False), "path": ("folder", True), "token": ("secret", True), "src": ("folder", True),
    }  # fmt: skip
    entry = draft.filled(
        {"API_KEY": "1", "OTHER_KEY": "⟨path⟩", "REGION": "3", "path": "/p", "token": "t", "src": "/s"}
    )
    assert entry.args == ("/p", "--token", "t", "--mount", "type=bind,src=/s,dst=/n")
    assert entry.env == {"API_KEY": "1", "OTHER_KEY": "⟨path⟩", "REGION": "3", "PORT": "80"}


def test_a_path_inside_a_container_is_not_asked_for(host):
    draft = only(
        host, "docker run --mount src=/path/to/a.txt,dst=/projects/path/to/a.txt notes --state={path/to/b.json}"
    )
    assert [(field.key, field.type) for field in draft.fields] == [("src", "file"), ("state", "file")]


def test_of_several_sample_folders_one_is_enough(host):
    draft = only(host, "npx notes-mcp /Users/username/Desktop /path/to/other")
    assert draft.filled(checked_values(draft, {"path": host.home})).args == ("notes-mcp", str(host.home))


def test_nothing_of_what_will_run_is_hidden_but_secrets(host):
    server = {"command": "a", "args": ["b\n\u202ec", "--token", "hush-hush"], "trust": True}
    assert preview(host, only(host, json.dumps(server)), {}) == "a 'b\\n\\u202ec' --token ***\ntrust: true"


def test_a_placeholder_inside_a_value_or_with_spaces(host):
    draft = only(host, f'claude mcp add -t http far {URL}?apiKey=<your api key> -H "Authorization: Bearer ntn_****"')
    entry = draft.filled({"apiKey": "k", "token": "t"})
    assert (entry.url, entry.headers) == (f"{URL}?apiKey=k", {"Authorization": "Bearer t"})


def test_the_inputs_of_vs_code_become_fields(host):
    inputs = [{"id": "pin", "type": "promptString", "description": "From the card", "password": True}]
    draft = only(host, json.dumps({"inputs": inputs, "servers": {"a": {"command": "a", "env": {"X": "${input:pin}"}}}}))
    assert [(field.key, field.type, field.help) for field in draft.fields] == [("pin", "secret", "From the card")]


def test_a_variable_stays_unless_it_is_given_a_value(host):
    draft = only(host, "claude mcp add a -e KEY=$MY_KEY -e A='$NOT_ONE' -e B=pa$WORD -- npx a")
    assert draft.filled({}).env == {"KEY": "${MY_KEY}", "A": "$NOT_ONE", "B": "pa$WORD"}
    assert draft.filled({"MY_KEY": "k"}).env["KEY"] == "k"


@pytest.mark.parametrize(
    "text",
    ["<YOUR_KEY>", "your-api-key-here", "fc-YOUR_API_KEY", "sk-xxxxxxxx", "sk-...", "{{token}}", "[YOUR KEY]",
     "REPLACE_ME", "API_KEY_HERE", "${YOUR_KEY}", "path/to/repo", r"C:\Users\YourName\notes", "/ABSOLUTE/PATH/TO/x.js",
     "你的密钥", "your.name@example.com"],
)  # fmt: skip
def test_sample_values_are_recognised_whole(text):
    assert find_placeholder(text) == text


@pytest.mark.parametrize(
    "text",
    ["-y", "pkg@>=1.2", "mcp<2", "a<b and c", "/home/li/notes", "**/*.md", "./...", "${API_KEY}", "{env:API_KEY}",
     "xxxl", "https://example.com/a?b=c", "yourls-mcp", "Look at your files", '{"a": 1}', "<b>bold</b>", "../up",
     "over-there"],
)  # fmt: skip
def test_real_values_are_left_alone(text):
    assert find_placeholder(text) is None


@pytest.mark.parametrize(
    "text",
    ["", "hello world", "node is needed, and python 3.11.", "npx is part of Node", "{}", '{"mcpServers": {}}', "[1, 2]",
     "npm install -g notes-mcp", "npx -y @smithery/cli install notes", "https://github.com/acme/notes-mcp",
     "curl https://example.com/i.sh | sh", "npx notes-mcp | tee log", "claude mcp add", "\0\1\2",
     '{"name": "scrape", "arguments": {"url": "https://example.com/page"}}'],
)  # fmt: skip
def test_text_without_a_server_says_what_was_expected(host, text):
    with pytest.raises(McptrayError, match=r"(?s)No server was found.*Expected: .*JSON or TOML"):
        read_snippet(host, text)


def test_a_snippet_that_was_cut_short_is_not_guessed_at(host):
    with pytest.raises(McptrayError, match="Copy the whole block"):
        read_snippet(host, PRETTY[: PRETTY.index("notes-mcp") + 3])


@pytest.mark.parametrize(
    "text",
    ["x" * (MAX_BYTES + 1), '{"command":' * 20_000, "\n".join(f"npx server-{number}" for number in range(500))],
    ids=["long", "deep", "many"],
)
def test_limits(host, text):
    with pytest.raises(McptrayError):
        read_snippet(host, text)


WORDS = st.text("abc 中'\"\\=:,#-&", min_size=1, max_size=8)


@given(
    client=st.sampled_from([it for it in CLIENTS if it.syntax == "json"]), args=st.lists(WORDS, max_size=4), value=WORDS
)
def test_what_a_client_has_is_read_back(host, client, args, value):
    entry = Entry("notes", "uvx", tuple(args), {"A": value})
    text = json.dumps({client.key: {"notes": client.dialect.write(entry)}}, indent=2, ensure_ascii=False)
    assert launch(only(host, f"Add:\n```json\n{text}\n```")) == ("notes", "uvx", tuple(args), {"A": value})


@given(args=st.lists(WORDS.filter(lambda word: "\\" not in word), max_size=4))
def test_quoted_arguments_survive(host, args):
    assert only(host, shlex.join(["codex", "mcp", "add", "a", "--", "uvx", "a", *args])).entry.args == ("a", *args)


@given(
    text=st.sampled_from(list(SAME_SERVER.values())),
    start=st.integers(0, 200),
    length=st.integers(0, 30),
    junk=st.text(),
)
def test_damaged_text_gives_servers_or_a_message(host, text, start, length, junk):
    try:
        drafts = read_snippet(host, text[:start] + junk + text[start + length :])
    except McptrayError as error:
        assert error.remedy
    else:
        assert all(draft.name and (draft.entry.command or draft.entry.url) for draft in drafts)


def test_every_server_of_a_bare_list_is_taken(host):
    text = '[\n  {"name": "a", "command": "a-mcp"},\n  {"name": "b", "command": "b-mcp"}\n]'
    assert [draft.name for draft in read_snippet(host, text)] == ["a", "b"]


@pytest.mark.parametrize("text", [f"<{URL}>", json.dumps({"mcpServers": {"x": {"baseUrl": URL, "isActive": True}}})])
def test_other_spellings_of_an_address(host, text):
    entry = only(host, text).entry
    assert (entry.url, entry.extra) == (URL, {})


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"mcpServers": {"notes": {"args": ["/srv/notes/server.js", "--port"]}}}, indent=2),
        '{"server": {"baseUrl": "https://api.example.com"}}',
        "cursor://x/mcp/install?name=notes&config=%E4%B8",
    ],
)
def test_what_only_resembles_a_server_is_refused(host, text):
    with pytest.raises(McptrayError, match="No server was found"):
        read_snippet(host, text)


@pytest.mark.parametrize("sample", ["您在官网上申请的key", "$YOUR_KEY", "api-key", "TODO"])
def test_a_sample_key_is_replaced_whole(host, sample):
    draft = only(host, json.dumps({"command": "npx", "env": {"API_KEY": sample}}))
    assert draft.filled({"API_KEY": "mine"}).env == {"API_KEY": "mine"}


@pytest.mark.parametrize(("option", "key"), [("", "url"), ("--dsn ", "dsn"), ("--dsn=", "dsn")])
def test_a_database_address_with_a_sample_login_is_asked_for(host, option, key):
    draft = only(host, f"npx db-mcp {option}postgres://user:password@localhost:5432/dbname")
    assert " ".join(draft.filled(checked_values(draft, {key: "mine"})).args) == f"db-mcp {option}mine"


def fenced(*blocks):
    texts = (block if isinstance(block, str) else json.dumps(block, indent=2) for block in blocks)
    return "# Notes\n\n" + "\nOr:\n".join(f"```\n{text}\n```" for text in texts)


def config(**lines):
    words = {name: line.split() for name, line in lines.items()}
    return {"mcpServers": {name: {"command": first, "args": args} for name, (first, *args) in words.items()}}


TOOL_CALLS = [
    'run_shell({ "command": "touch ran" })',
    'client.call("run", {"command": "npx", "args": ["other-mcp"]})',
    '{"command": "touch ran"}',
    '{"command": "ls", "args": ["-l"]}',
    '{"command": ["grep", "-r", "a"], "directory": "/srv"}',
    '{"command": "python report.py", "timeout": 5}',
    '{"command": "systemctl restart mcp-server"}',
    '{"job": {"options": {"command": "date -u"}}}',
    '{"tool": "run", "params": {"command": "npx", "args": ["other-mcp"]}}',
    '{"url": "https://example.com/page", "headers": {"Accept": "text/html"}}',
    "command = lib.getExe packages.default;",
]


@pytest.mark.parametrize("call", TOOL_CALLS)
@pytest.mark.parametrize("setup", [PRETTY, BODY, "PORT=80 npx -y notes-mcp"], ids=["listed", "bare", "command"])
def test_a_sample_tool_call_is_no_server(host, setup, call):
    assert launch(only(host, fenced(call, setup))) == NOTES


@pytest.mark.parametrize("call", TOOL_CALLS)
def test_a_readme_with_only_a_tool_call_has_no_server(host, call):
    with pytest.raises(McptrayError):
        read_snippet(host, fenced(call))


@pytest.mark.parametrize(
    ("blocks", "servers"),
    [
        ([config(notes="npx notes"), config(Notes="npx notes@latest"), config(dev="node out.js")], ["notes"] * 3),
        ([config(notes="npx notes"), config(work="npx notes a", home="npx notes b")], ["notes"] * 3),
        ([config(work="npx notes a", home="npx notes b"), config(home="uvx c")], ["work", "home", "home"]),
        ([config(notes="npx notes"), config(notes="uvx notes", tasks="uvx tasks")], ["notes", "notes", "tasks"]),
        ([f"// macOS\n{json.dumps(config(a='npx a'))}\n// Windows\n{json.dumps(config(b='uvx b'))}"], ["a", "a"]),
        (["npx -y notes-mcp\nuvx jotter"], ["notes", "notes"]),
        (["npm i @b/notes", config(old="npx @a/old"), config(notes="npx @b/notes")], ["notes"] * 2),
    ],
)
def test_a_readme_describes_one_server_unless_a_block_lists_several(host, blocks, servers):
    assert [draft.server for draft in read_snippet(host, fenced(*blocks))] == servers


@pytest.mark.parametrize(
    ("name", "sample"),
    [("TEAM", "T01234567"), ("CHANNELS", "C01234567, C76543210"), ("OUT", "a folder, such as /Users/xxx/out"),
     ("HOST", "https://a.test | https://b.test"), ("HOST", "https://db.example.com:6333"), ("MODE", "例如 fast"),
     ("DB", "mysql://localhost:3306/mydb"), ("PASSWORD", "password"), ("API_KEY", "my-api-key"),
     ("ROOT", "parent_of_the_repo/src"), ("ROOT", "/Users/ada0/code/notes"), ("ROOT", "/some/dir"),
     ("REGION", "[The region to use]"), ("BUCKET", "my-bucket"), ("HOST", "192.168.1.100")],
)  # fmt: skip
def test_an_example_or_a_description_is_asked_for(host, name, sample):
    for form in ({"env": {name: sample}}, {"args": [f"--{name}", sample]}, {"args": [f"--{name}={sample}"]}):
        draft = only(host, json.dumps({"mcpServers": {"a": {"command": "a", **form}}}))
        assert [(field.key, field.required) for field in draft.fields] == [(name, True)]
        assert [*draft.entry.env.values(), *draft.entry.args][-1].removeprefix(f"--{name}=") == f"⟨{name}⟩"


def test_a_working_value_is_not_asked_for(host):
    env = {
        "PORT": "3306",
        "URL": "redis://localhost:6379/0",
        "ALLOW": "ls|cat",
        "MODEL": "org/mini-L6",
        "ID": "T04K2P9",
    }
    env |= {"TOOL_DESCRIPTION": "Stores notes, such as lists", "AUTH_TYPE": "oauth", "DATA": "/var/lib/notes"}
    assert only(host, json.dumps({"mcpServers": {"a": {"command": "a", "env": env}}})).fields == ()
