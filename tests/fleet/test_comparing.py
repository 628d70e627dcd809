"""Entries are compared by meaning, and made to agree with the smallest change."""

import asyncio
import sys
from dataclasses import replace

import pytest

from mcptray.clients.wrapping.managed import as_meant, is_managed
from tests.support.fleet import NEW_KEY, OLD_KEY, entries, write_servers

ARGS = ["-y", "@acme/notes@1.2"]


def server(service, name="notes"):
    return service.inventory().servers([], {})[name]


def sync(service, source, name="notes"):
    proposal = service.syncing.propose_sync(*service.syncing.entries_to_sync(name, source))
    applied, failures = service.configs.apply_all(asyncio.run(service.syncing.ready_edit(proposal, check=False)))
    assert not failures
    return [warning for it in applied for warning in it.warnings]


def manage(service, name, client):
    service.configs.apply(service.managing.plan_manage(service.configs.find(name, [client])[0]))


def test_spelling_is_no_difference(sandbox, service):
    path, home = {"PATH": "/opt/node/bin:/usr/bin"}, str(sandbox.home)
    write_servers(
        sandbox,
        service,
        cursor={
            "notes": {"command": "/opt/node/bin/npx", "args": [*ARGS, "${userHome}"], "env": {"T": "${env:T}"} | path}
        },
        claude_code={"notes": {"command": "cmd", "args": ["/c", "npx", *ARGS, "${HOME}"], "env": {"T": "${T}"}}},
        gemini={"notes": {"command": "npx.cmd", "args": [*ARGS, home], "env": {"T": "$T"}, "timeout": 5}},
        codex={
            "notes": {"command": "npx", "args": [*ARGS, home], "env_vars": ["T"]},
            "n2": {"command": "npx", "args": ["@acme/notes"]},
        },
    )
    assert (server(service).differs, server(service).same_as, len(server(service).sources)) == ([], ("n2",), 1)


@pytest.mark.parametrize(
    ("one", "other", "fields"),
    [
        ({"command": "/a/bin/python"}, {"command": "/b/bin/python"}, ["command"]),
        ({"command": "x", "args": ["a b"]}, {"command": "x", "args": ["a", "b"]}, ["args"]),
        ({"command": "x", "env": {"A": ""}}, {"command": "x"}, ["env.A"]),
        (
            {"url": "https://a/mcp", "headers": {"x-key": "1"}},
            {"type": "http", "url": "https://a/mcp", "headers": {"X-Key": "2"}},
            ["headers.X-Key"],
        ),
    ],
)
def test_a_real_difference_is_named_and_sync_ends_it(sandbox, service, one, other, fields):
    write_servers(sandbox, service, cursor={"notes": one}, claude_code={"notes": other})
    assert server(service).differs == fields
    sync(service, "cursor")
    assert server(service).differs == []


def test_secrets_compare_through_the_relay_without_being_shown(sandbox, service):
    notes = {"command": sys.executable, "args": ["a.py"], "env": {"GITHUB_TOKEN": OLD_KEY}}
    write_servers(sandbox, service, cursor={"notes": notes}, codex={"notes": notes}, gemini={"notes": notes})
    for client in ("cursor", "codex"):
        manage(service, "notes", client)
    assert server(service).differs == []
    write_servers(sandbox, service, gemini={"notes": notes | {"env": {"GITHUB_TOKEN": NEW_KEY}}})
    assert sandbox.json("servers")["servers"][0]["differs"] == ["env.GITHUB_TOKEN"]
    shown = sandbox.run("servers", "notes").stdout + sandbox.run("servers", "notes", "--json").stdout
    assert "***new2" in shown and OLD_KEY[:20] not in shown
    sandbox.run("sync", "notes", "--from", "gemini")
    cursor = entries(service, "notes")["cursor"]
    assert is_managed(cursor) and NEW_KEY not in cursor.texts
    assert as_meant(service.host, cursor).env == {"GITHUB_TOKEN": NEW_KEY}


def test_sync_keeps_each_client_s_own_fields_and_a_value_that_works(sandbox, service):
    write_servers(
        sandbox,
        service,
        cursor={"notes": {"command": "npx", "args": [*ARGS, "--new"], "env": {"TOKEN": "${env:TOKEN}"}}},
        codex={
            "notes": {
                "command": "/opt/node/bin/npx",
                "args": ARGS,
                "enabled": False,
                "tool_timeout_sec": 9,
                "env": {"PATH": "/opt/node/bin", "TOKEN": "x", "OLD": "1"},
            }
        },
        claude_desktop={"notes": {"command": "npx", "args": ARGS, "env": {"TOKEN": OLD_KEY}}},
    )
    assert "Claude Desktop keeps its own env.TOKEN" in sync(service, "cursor")[0]
    codex, desktop = map(entries(service, "notes").get, ("codex", "claude-desktop"))
    assert (codex.argv, codex.enabled) == (("/opt/node/bin/npx", *ARGS, "--new"), False)
    assert (codex.env, codex.extra) == ({"PATH": "/opt/node/bin"}, {"tool_timeout_sec": 9, "env_vars": ["TOKEN"]})
    assert (desktop.args[-1], desktop.env, len(service.configs.actions())) == ("--new", {"TOKEN": OLD_KEY}, 1)


def test_sync_puts_the_bridge_where_a_client_needs_it(sandbox, service):
    remote = {"url": "https://a.test/mcp", "headers": {"Authorization": f"Bearer {OLD_KEY}"}}
    write_servers(
        sandbox, service, cursor={"notes": remote}, claude_desktop={"notes": {"command": "npx", "args": ARGS}}
    )
    sync(service, "cursor")
    assert "mcptray-bridge" in entries(service, "notes")["claude-desktop"].command and not server(service).differs
    write_servers(sandbox, service, cursor={"notes": remote | {"headers": {"Authorization": f"Bearer {NEW_KEY}"}}})
    assert server(service).differs == ["headers.Authorization"]
    sync(service, "cursor")
    assert not server(service).differs


def test_an_edit_carries_only_what_it_changed(sandbox, service):
    one, other = ({"notes": {"command": "x", "args": ["a"], "env": {"API_KEY": key}}} for key in (OLD_KEY, NEW_KEY))
    write_servers(sandbox, service, cursor=one, codex=other)
    first, *others = service.configs.find("notes", ["cursor", "codex"])
    service.configs.apply_all(service.syncing.propose_edit(first, replace(first.entry, args=("b",)), others).plans)
    assert [(it.args, it.env["API_KEY"]) for it in map(entries(service, "notes").get, ("cursor", "codex"))] == [
        (("b",), OLD_KEY),
        (("b",), NEW_KEY),
    ]
