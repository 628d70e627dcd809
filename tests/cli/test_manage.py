"""`mcptray manage`, and hiding tools, with real relays and a real server."""

import json
import re
from dataclasses import replace

import pytest

from mcptray.clients.editing import history
from mcptray.clients.wrapping.managed import as_meant, key_labels
from mcptray.common.managed.references import references_in
from mcptray.common.secrets import SecretStore
from mcptray.system.programs import own_program
from tests.support.managing import STATEFUL, close, journal
from tests.support.rpc import LEGACY, Session

PYTHON, SCRIPT = map(str, STATEFUL)
KEY, PASSWORD, NEW_KEY = (
    "ghp_Zk81mQpL02xVb7Rt5YwNc3HdJ9sAe6Uf4GiO",
    'hunter"2-Secret!',
    "ghp_newAe6Uf4GiOZk81mQpL02xVb7Rt5Yw",
)
ENTRY = {
    "command": PYTHON,
    "args": [SCRIPT, f"--password={PASSWORD}"],
    "env": {"GITHUB_TOKEN": KEY, "OTHER_TOKEN": "${env:OTHER}", "MODE": "fast"},
}
CURSOR = ".cursor/mcp.json"


@pytest.fixture
def file(sandbox):
    text = '\ufeff{\r\n\t// mine\r\n\t"mcpServers": {"notes": ' + json.dumps(ENTRY) + "}\r\n}"
    return sandbox.write(CURSOR, text)


def entry_of(service, client="cursor", name="notes"):
    return service.configs.find(name, [client])[0].entry


def manage(service, client="cursor"):
    """Without the check."""
    return service.configs.apply(service.managing.plan_manage(service.configs.find("notes", [client])[0]))


def session_of(sandbox, entry):
    return Session(sandbox, *entry.argv, era=LEGACY, env=entry.env | {"OTHER_TOKEN": "other"})


def test_it_lists_with_no_process_hides_tools_and_gives_the_same_bytes_back(sandbox, service, file):
    before = file.read_bytes()
    assert KEY not in sandbox.run("manage", "notes", "--dry-run").stdout
    assert file.read_bytes() == before and not (sandbox.data_dir / "secrets.json").exists()

    done = sandbox.run("manage", "notes", "--idle", "0.5", env={"OTHER": "other"})
    assert "No keychain is available" in done.stderr and "An idle stop is wrong" in done.stderr
    assert KEY not in file.read_text("utf-8") and "hunter" not in file.read_text("utf-8")
    entry = entry_of(service)
    assert sorted(key_labels(entry).values()) == ["--password", "GITHUB_TOKEN"]
    assert (entry.env["OTHER_TOKEN"], service.managing.options("notes").idle_minutes) == ("${env:OTHER}", 0.5)
    assert entry.args[-1] in sandbox.run("list").stdout

    (sandbox.home / "journal").unlink()
    session = session_of(sandbox, entry)
    first, *others = session.tools()
    sandbox.run("tools", "notes", "--hide", first, "--client", "cursor")
    assert list(session.tools()) == others and journal(sandbox) == []
    close(session)
    assert sandbox.json("tools", "notes")["hiddenTools"] == [first]
    assert first in sandbox.run("tools", "notes", "--hide", first + "x", expect=1).stderr
    sandbox.run("tools", "notes", "--show", first)
    assert not service.hiding.hidden("notes", "cursor")

    sandbox.run("manage", "notes", "--off")
    assert file.read_bytes() == before


def test_managing_keeps_the_verdict_of_its_check_and_a_copy_warns_once(sandbox):
    sandbox.write(CURSOR, {"mcpServers": {"notes": ENTRY | {"env": {"GITHUB_TOKEN": KEY}}}})
    sandbox.run("manage", "notes")
    assert sandbox.json("servers")["servers"][0]["verdict"] == "healthy"
    copied = sandbox.run("install", "notes", "--client", "codex", "--client", "zed", "--no-check")
    assert copied.stderr.count("No keychain is available") == 1


def test_a_server_that_fails_its_check_is_left_alone(sandbox):
    broken = {"command": PYTHON, "args": ["-c", "raise SystemExit(3)"], "env": {"GITHUB_TOKEN": KEY}}
    file = sandbox.write(CURSOR, {"mcpServers": {"notes": broken, "web": {"url": "http://127.0.0.1:9/mcp"}}})
    before = file.read_bytes()
    assert "no process to manage" in sandbox.run("manage", "--all", "--share", expect=1).stderr
    assert file.read_bytes() == before
    assert not (sandbox.data_dir / "secrets.json").exists() and not (sandbox.data_dir / "managed").exists()


@pytest.mark.parametrize("disabled", [False, True])
@pytest.mark.parametrize("command", [("manage", "notes", "--off"), ("undo",), ("detach",)])
def test_the_present_key_is_written_back(sandbox, service, command, disabled):
    file = service.configs.file("claude-desktop")
    sandbox.write(file.path, {"mcpServers": {"notes": ENTRY}})
    if disabled:
        service.configs.apply(service.configs.plan.switch(file, "notes", False))
    manage(service, "claude-desktop")
    (reference,) = references_in(entry_of(service, "claude-desktop").env["GITHUB_TOKEN"])
    SecretStore(sandbox.data_dir).set(reference, NEW_KEY)
    sandbox.run(*command)
    entry = entry_of(service, "claude-desktop")
    assert (entry.argv, entry.env) == ((PYTHON, *ENTRY["args"]), ENTRY["env"] | {"GITHUB_TOKEN": NEW_KEY})
    assert entry.enabled != disabled


def test_a_copy_is_managed_with_references_of_its_own_but_direct_in_a_project(sandbox, service, file):
    manage(service)
    for _ in range(2):
        sandbox.run("install", "notes", "--client", "gemini", "--no-check")
    original, copy = entry_of(service), entry_of(service, "gemini")
    assert copy.args[2:6] == ("--client", "gemini", "--manage", "notes")
    assert len(key_labels(original) | key_labels(copy)) == len(SecretStore(sandbox.data_dir).names()) == 4
    assert as_meant(service.host, copy).env["GITHUB_TOKEN"] == KEY

    shared = sandbox.write("project/.mcp.json", "{}")
    sandbox.run("install", "notes", "--client", "claude-code", "--project", shared.parent, "--no-check")
    assert not re.search("mcptray-|ghp_|hunter", shared.read_text("utf-8"))
    assert "--allow-project" in sandbox.run("manage", "notes", "--project", shared.parent, expect=1).stderr


def test_a_key_typed_into_a_managed_entry_leaves_the_file_and_is_deleted_with_the_history(service, file, monkeypatch):
    monkeypatch.setattr(history, "MAX_ACTIONS", 1)
    manage(service)
    configs, store, entry = service.configs, SecretStore(service.host.data_dir), entry_of(service)
    old = entry.env["GITHUB_TOKEN"]
    edited = replace(entry, env={**entry.env, "GITHUB_TOKEN": NEW_KEY})
    configs.apply(configs.plan.put(configs.file("cursor"), edited, overwrite=True))
    assert NEW_KEY not in file.read_text("utf-8") and store.get(old) == KEY
    configs.apply(configs.plan.switch(configs.file("cursor"), "notes", False))
    assert store.get(old) is None
    assert as_meant(service.host, entry_of(service)).env["GITHUB_TOKEN"] == NEW_KEY


@pytest.mark.parametrize(
    ("client", "entry"),
    [
        ("cursor", {"command": f"npx -y some-server --api-key {KEY}"}),
        ("cursor", {"command": "cmd", "args": ["/c", "npx", "-y", "pg", f"postgres://me:{KEY}@db/x"], "env": {}}),
        ("claude-code", {"command": "node", "args": ["s.js"], "env": {"API_KEY": "${API_KEY:-" + KEY + "}"}}),
        ("claude-code", {"command": "sh", "args": ["-c", f"API_KEY='{KEY}' exec node s.js"]}),
        ("cursor", {"command": "RELAY", "args": ["--data", "DATA", "--client", "cursor", "--name", "notes", "--mend",
                                                 "noise", "--", "node", "s.js", "--token", KEY]}),
    ],
)  # fmt: skip
def test_entries_of_any_form_go_there_and_back(sandbox, service, client, entry):
    text = json.dumps({"mcpServers": {"notes": entry}}).replace('"DATA"', json.dumps(str(sandbox.data_dir)))
    text = text.replace('"RELAY"', json.dumps(str(own_program("mcptray-relay"))))
    path = sandbox.write(service.configs.file(client).path, text)
    manage(service, client)
    managed = entry_of(service, client)
    assert KEY not in path.read_text("utf-8") and ("--mend" in managed.args) == ("--mend" in text)
    assert " " not in as_meant(service.host, managed).command
    (installed,) = service.configs.find("notes")
    assert service.managing.plan_manage(installed).is_empty
    service.configs.apply(service.managing.plan_unmanage(installed))
    assert path.read_text("utf-8") == text


def test_damaged_options_are_named_and_kept(sandbox, service, file):
    manage(service)
    service.managing.set_options("notes", share=True)
    (path,) = (sandbox.data_dir / "managed").iterdir()
    path.write_text('{"version": 1, "hidden": []}')
    assert path.name in sandbox.run("manage", "notes", "--no-share", expect=1).stderr
    assert "[]" in path.read_text()


@pytest.mark.parametrize("enabled", [True, False])
def test_a_renamed_entry_is_managed_under_its_new_name(service, file, enabled):
    manage(service)
    configs, before = service.configs, entry_of(service)
    configs.apply(configs.plan.switch(configs.file("cursor"), "notes", enabled))
    configs.apply(configs.plan.rename(configs.file("cursor"), "notes", "diary"))
    renamed = entry_of(service, name="diary")
    assert (renamed.args[4:6], renamed.env, renamed.enabled) == (("--manage", "diary"), before.env, enabled)
