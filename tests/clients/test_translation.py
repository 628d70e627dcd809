import os

import pytest

from mcptray.clients.translation import translate
from mcptray.clients.wrapping.relay import behind_relay, bundled_entry
from mcptray.model import Entry

URL = "https://example.com/mcp"


@pytest.mark.parametrize(
    ("source", "text", "target", "expected", "note"),
    [
        ("cursor", "a/${env:X}/b", "claude-code", "a/${X}/b", None),
        ("claude-code", "${X:-d}", "gemini", "${X:-d}", None),
        ("gemini", "$X-${Y}", "opencode", "{env:X}-{env:Y}", None),
        ("opencode", "{env:X} {file:k}", "windsurf", "${env:X} ${file:k}", None),
        ("vscode", "${workspaceFolder}/x", "cursor", "${workspaceFolder}/x", None),
        ("cursor", "${userHome}${/}x", "codex", f"HOME{os.sep}x", None),
        ("cursor", "~/x", "claude-desktop", "HOME/x", None),
        ("claude-code", "${X:-d}", "cursor", "${env:X}", "X must be set"),
        ("claude-code", "${X:-d}", "zed", "d", "became its default"),
        ("cursor", "${env:X}", "claude-desktop", "${env:X}", "does not fill in ${env:X}"),
        ("vscode", "${input:key}", "cursor", "${input:key}", "does not fill in ${input:key}"),
        ("codex", "pa$word", "gemini", "pa$word", "replaces as a variable"),
    ],
)
def test_variables_take_the_other_clients_syntax(host, source, text, target, expected, note):
    entry, notes = translate(host, Entry("n", "run", (text,)), source, target)
    assert entry.args == (expected.replace("HOME", str(host.home)),)
    assert [note in said for said in notes] == ([True] if note else [])


@pytest.mark.parametrize(
    ("cursor", "codex"),
    [
        (
            Entry("n", "run", env={"A": "1", "TOKEN": "${env:TOKEN}"}),
            Entry("n", "run", env={"A": "1"}, extra={"env_vars": ["TOKEN"]}),
        ),
        (
            Entry("n", url=URL, transport="http", headers={"Authorization": "Bearer ${env:T}", "X": "${env:Y}"}),
            Entry("n", url=URL, transport="http", extra={"bearer_token_env_var": "T", "env_http_headers": {"X": "Y"}}),
        ),
    ],
)
def test_codex_has_fields_where_others_have_variables(host, cursor, codex):
    assert translate(host, cursor, "cursor", "codex") == (codex, [])
    assert translate(host, codex, "codex", "cursor") == (cursor, [])


def test_fields_are_renamed_or_else_left_out_with_a_note(host):
    extra = {"timeout": 90_000, "includeTools": ["a"], "trust": True}
    entry = Entry("n", "run", cwd="/work", extra=extra)

    for_codex, notes = translate(host, entry, "gemini", "codex")
    assert (for_codex.cwd, for_codex.extra) == ("/work", {"tool_timeout_sec": 90, "enabled_tools": ["a"]})
    assert [note.split()[0] for note in notes] == ["trust"]

    for_claude, notes = translate(host, entry, "gemini", "claude-desktop")
    assert for_claude == Entry("n", "run")
    assert [note.split()[0] for note in notes] == ["timeout", "includeTools", "trust", "cwd"]


def test_the_relay_follows_only_where_the_server_needs_it(host):
    plain = Entry("n", "run", ("a",))
    for there, here in [
        (bundled_entry(host, "cursor", "files"), bundled_entry(host, "codex", "files")),
        (behind_relay(host, "cursor", plain, ["noise"]), behind_relay(host, "codex", plain, ["noise"])),
        (behind_relay(host, "cursor", plain), plain),
    ]:
        assert translate(host, there, "cursor", "codex") == (here, [])
