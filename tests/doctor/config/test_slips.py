"""Every slip of one character in a file's punctuation, and random damage."""

import json
import random
import tomllib
from pathlib import Path

import pytest

from mcptray.clients.editing.diffs import masked_diff
from mcptray.clients.reading import snapshot_of
from mcptray.clients.table import CLIENTS
from mcptray.doctor.config.check import judge
from mcptray.doctor.config.evidence import FileEvidence
from mcptray.doctor.fixes import RewriteFile
from mcptray.documents.document import set_value
from mcptray.model import ConfigFile

SERVERS = {
    "a": {
        "command": "node",
        "args": ["a.js", "--token", "Zq7wombat1", "--api-key=Zq7wombat2"],
        "env": {"API_KEY": "Zq7wombat3", "DB": "mysql://u:Zq7wombat4@h/d"},
    },
    "b": {"url": "https://h/mcp", "http_headers": {"Authorization": "Bearer Zq7wombat5"}},
}
SLIPS = {'"': ["", '""', "“", "”", "'"], ",": ["", ",,", "，"], ":": ["", "："], "{": ["", "{{"], "}": ["", "}}"]}
SLIPS |= {"[": [""], "]": ["", "]]"]}
ROUNDS = 20


def findings_of(file, content):
    check = judge(FileEvidence(file, content))
    return [*check.findings, *(found for server in check.servers for found in (*server.findings, *server.suspicions))]


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("claude-desktop", json.dumps({"mcpServers": SERVERS}, indent=2)),
        ("claude-desktop", json.dumps({"mcpServers": SERVERS})),
        ("codex", set_value("", "toml", ("mcp_servers",), SERVERS)),
    ],
    ids=["indented", "one line", "toml"],
)
def test_a_slip_is_repaired_exactly_or_left_to_the_user_and_shows_no_secret(client, text):
    loads = tomllib.loads if client == "codex" else json.loads
    file = ConfigFile(client, Path("config.toml" if client == "codex" else "config.json"))
    slips = [
        (text[:place] + slip + text[place + 1 :]).encode()
        for place, sign in enumerate(text)
        for slip in SLIPS.get(sign, ())
        if sign != ":" or text[place + 1] == " "
    ]
    repaired = 0
    for broken in slips:
        findings = findings_of(file, broken)
        assert "wombat" not in " ".join(found.title + found.evidence + found.remedy for found in findings), broken
        if fix := findings[0].automatic_fix:
            after = fix.change.rewrite(broken)
            assert loads(after.decode()) == loads(text), broken
            assert "wombat" not in masked_diff(file.path, broken, after), broken
            repaired += 1
    assert repaired >= 0.95 * len(slips)


def odd_value(chance, depth=0):
    keys = ["mcpServers", "mcp_servers", "servers", "mcp", "context_servers", "a", "b", "command", "args", "env", "url"]
    keys += ["type", "transport", "enabled", "timeout", "headers", "environment", "cmd", "env_vars", "projects"]
    roll = chance.random()
    if depth < 4 and roll < 0.55:
        return {key: odd_value(chance, depth + 1) for key in chance.sample(keys, chance.randrange(4))}
    if depth < 4 and roll < 0.7:
        return [odd_value(chance, depth + 2) for _ in range(chance.randrange(3))]
    return chance.choice(["node", "", "http://h/mcp", "a b", "sse", 0, 1.5, True, {"command": "node", "args": ["x"]}])


@pytest.mark.parametrize("client", CLIENTS, ids=lambda client: client.id)
def test_any_shape_is_judged_and_any_fix_leaves_a_file_that_parses(client):
    chance, file = random.Random(client.id), ConfigFile(client.id, Path("config"))
    for _ in range(ROUNDS):
        data = {client.key: {"a": odd_value(chance, 1), "b": odd_value(chance, 2)}, "servers": odd_value(chance)}
        if chance.random() < 0.3:
            data = {chance.choice([client.key, "mcp", "a"]): odd_value(chance), "env": odd_value(chance, 2)}
        text = json.dumps(data)
        if client.syntax == "toml":
            text = ""
            for key, value in data.items():
                text = set_value(text, "toml", (key,), value)
        for fix in (fix for found in findings_of(file, text.encode()) for fix in found.fixes):
            if isinstance(fix.change, RewriteFile):
                assert snapshot_of(file, fix.change.rewrite(text.encode())).content != text.encode(), text
