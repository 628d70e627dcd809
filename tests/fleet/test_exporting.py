"""An export has no secret and no home folder, and gives a working set-up in another home."""

import json
import shutil
import sys

import pytest

from mcptray.catalog.exported import read_export, with_tilde
from mcptray.clients.wrapping.bridge import bridged_entry
from mcptray.clients.wrapping.managed import as_meant, is_managed
from mcptray.common.errors import McptrayError
from mcptray.model import Entry
from mcptray.service.facade import Service
from mcptray.system.host import Host
from tests.support.fleet import NEW_KEY, OLD_KEY, OTHER_KEY, entries, write_servers
from tests.support.plain import PLAIN_SERVER
from tests.support.sandbox import Sandbox


def exported(service):
    return service.exporting.export(service.inventory()).document


def test_a_set_up_moves_to_another_home(sandbox, service, tmp_path):
    other = Sandbox(tmp_path / "other")
    there = Service(other.host())
    for home in (sandbox.home, other.home):
        shutil.copy(PLAIN_SERVER, home / "server.py")
        (home / "notes").mkdir()
    plain = {"command": sys.executable, "args": [str(sandbox.home / "server.py"), "read", "write"]}
    notes = plain | {"env": {"NOTES_API_KEY": OLD_KEY}}
    write_servers(
        sandbox,
        service,
        cursor={"notes": notes, "broken": {"command": "no-such-program"}, "tasks": plain},
        codex={
            "notes": notes | {"tool_timeout_sec": 9},
            "tasks": plain | {"args": plain["args"][:2]},
            "off": plain | {"enabled": False, "env": {"API_KEY": OTHER_KEY}},
        },
    )
    service.configs.apply_all(map(service.managing.plan_manage, service.configs.find("notes")))
    service.hiding.set_hidden("notes", ["write"], offered=["write"])
    service.bundled.save("files", "files", {"root": [str(sandbox.home / "notes")], "credentials": True})
    sandbox.run("install", "files", "--client", "cursor", "--no-check")
    service.profiles.save("work")

    text = sandbox.run("export").stdout
    assert not [it for it in ("ghp_", sandbox.home.name, "mcptray-relay", "mcptray-secret") if it in text]
    assert json.loads(text)["mcpServers"]["notes"]["args"][0] == "~/server.py"
    write_servers(other, there, cursor={}, codex={})
    path = other.write("set-up.json", text)
    asked = other.run("import", path, expect=2).stderr
    assert "--set NOTES_API_KEY" in asked and "--set write=false --set credentials=true" in asked
    assert "broken would not work" in other.run("import", path, "--set", f"NOTES_API_KEY={NEW_KEY}", expect=1).stderr

    codex = entries(there, "notes")["codex"]
    assert is_managed(codex) and codex.extra == {"tool_timeout_sec": 9}
    assert as_meant(there.host, codex).env == {"NOTES_API_KEY": NEW_KEY}
    assert {client: len(it.args) for client, it in entries(there, "tasks").items()} == {"cursor": 3, "codex": 2}
    assert [it.enabled for it in entries(there, "off").values()] == [False]
    assert there.bundled.get("files").settings["root"] == [str(other.home / "notes")]
    assert (there.hiding.hidden("notes"), there.inventory().current_profiles) == ({"write"}, ["work"])
    assert other.json("doctor", "notes")["results"][0]["verdict"] == "healthy"
    assert len(there.configs.actions()) == 1


def test_every_secret_gets_a_placeholder_of_its_own(sandbox, service):
    db = {"command": "x", "args": ["postgres://u:s3cretPw9@h/db", f"--token={OLD_KEY}"], "env": {"API_KEY": OLD_KEY}}
    second = {"command": "y", "env": {"API_KEY": NEW_KEY, "KEPT": "${env:KEPT}"}, "oauth": {"clientSecret": OTHER_KEY}}
    write_servers(sandbox, service, cursor={"db": db, "second": second})
    remote = Entry("api", url="https://a.test/mcp", transport="http", headers={"X-Team": "opens-sesame"})
    service.configs.apply(
        service.configs.plan.put(service.configs.file("claude-desktop"), bridged_entry(service.host, remote))
    )
    text = json.dumps(document := exported(service))
    assert not [it for it in ("ghp_", "s3cretPw9", "sesame", "bridge") if it in text]
    assert document["mcpServers"]["second"]["env"] == {"API_KEY": "<YOUR_SECOND_API_KEY>", "KEPT": "${KEPT}"}
    assert [sum(it.required for it in draft.fields) for draft in read_export(service.host, text)] == [1, 3, 1]


@pytest.mark.parametrize(
    ("system", "home", "text", "wanted"),
    [
        ("linux", "/home/ann", "--dirs=/home/ann/a,/home/ann /home/anna", "--dirs=~/a,~ /home/anna"),
        ("linux", "/home/ann", "/home/ann/a:/mnt/home/ann", "~/a:/mnt/home/ann"),
        ("linux", "/home/ann", "sqlite:////home/ann/a.db", "sqlite:///~/a.db"),
        ("windows", "C:\\Users\\Ann Lee", "c:\\users\\ann lee\\My Notes\\a", "~/My Notes/a"),
    ],
)
def test_the_home_folder_becomes_a_tilde(system, home, text, wanted):
    assert with_tilde(Host(system, home, {}, home), text) == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"mcpServers": {"a": {"command": "a"}}, "mcptray": {"version": 2}}', "newer"),
        ('{"mcpServers": {"a": {"command": "a", "args": [1]}}, "mcptray": {"version": 1}}', "args"),
        ('{"mcpServers": {"a": {"command": "a"}}, "mcptray": {"version": 1, "servers": {"a": {"cli', "cut off"),
    ],
)
def test_a_bad_export_is_named(host, text, message):
    with pytest.raises(McptrayError, match=message):
        read_export(host, text)
