"""Blank and half-written files, disabled entries that share a name, and damaged backups."""

import json
import sys
import threading
from pathlib import Path

import pytest

from mcptray.clients.editing import history, seen
from mcptray.clients.parking import Parked, Parking
from mcptray.clients.table import client_by_id
from mcptray.common.errors import McptrayError
from mcptray.model import Entry
from mcptray.service.facade import Service

NEW = Entry("new", "new")
JSON = '{\n  // mine\n  "theme": "暗",\n  "mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}\n}\n'
TOML = 'model = "x"\n\n[mcp_servers.a]\ncommand = "a"\n\n[mcp_servers.b]\ncommand = "b"\n'
BOTH = pytest.mark.parametrize(("client", "text"), [("cursor", JSON), ("codex", TOML)], ids=["json", "toml"])


@pytest.fixture
def no_wait(monkeypatch):
    monkeypatch.setattr(seen, "WAIT_SECONDS", 0)


@pytest.fixture
def seen_file(configs, config_file):
    def write(client, text):
        file = config_file(client, text)
        configs.vanished()
        return file

    return write


def commands(configs, file):
    return {server.entry.name: server.entry.command for server in configs.read(file).servers}


def holding(command):
    return {"mcpServers": {"db": {"command": command}}}


def switch(configs, file, name, on):
    return configs.apply(configs.plan.switch(file, name, on))


@BOTH
@pytest.mark.parametrize("blank", [b"", b" \r\n", b"\xef\xbb\xbf", b"\0" * 40])
def test_a_file_that_went_blank_is_refused_until_it_is_restored(configs, seen_file, no_wait, client, text, blank):
    file = seen_file(client, text)
    early = [configs.plan.put(file, NEW), configs.plan.rewrite(file, lambda content: content + b"\n", "Repaired")]
    file.path.write_bytes(blank)
    configs.vanished()

    for attempt in (lambda: configs.plan.put(file, NEW), *(lambda it=it: configs.apply(it) for it in early)):
        with pytest.raises(McptrayError, match="is blank, but it had content"):
            attempt()
    assert file.path.read_bytes() == blank

    configs.apply(configs.plan.restore_file(file))
    assert (file.path.read_bytes(), configs.vanished()) == (text.encode(), [])


@BOTH
def test_starting_afresh_allows_edits_and_keeps_the_old_content(sandbox, configs, seen_file, no_wait, client, text):
    file = seen_file(client, text)
    file.path.write_bytes(b"")
    applied = configs.apply(configs.plan.start_afresh(file))
    configs.apply(configs.plan.put(file, NEW))
    (kept,) = sandbox.data_dir.glob("seen/*.emptied")
    assert (commands(configs, file), configs.vanished()) == ({"new": "new"}, [])
    assert kept.read_bytes() == text.encode() and str(kept) in applied.warnings[0]


def test_neither_choice_overwrites_a_save_that_ended_meanwhile(configs, seen_file):
    file = seen_file("cursor", JSON)
    file.path.write_bytes(b"")
    plans = [configs.plan.restore_file(file), configs.plan.start_afresh(file)]
    file.path.write_bytes(b'{"theirs": 1}')
    for plan in plans:
        with pytest.raises(McptrayError, match="has content again"):
            configs.apply(plan)


def test_settings_without_servers_count_as_content(configs, seen_file, no_wait):
    file = seen_file("zed", '{"theme": "dark"}')
    file.path.write_bytes(b"")
    with pytest.raises(McptrayError, match="is blank"):
        configs.plan.put(file, NEW)


@BOTH
def test_entries_noted_by_an_earlier_release_count_as_content(sandbox, configs, seen_file, no_wait, client, text):
    file = seen_file(client, text)
    next(sandbox.data_dir.glob("seen/*.copy")).unlink()
    file.path.write_bytes(b"")
    with pytest.raises(McptrayError, match="is blank"):
        configs.plan.put(file, NEW)
    configs.apply(configs.plan.restore(file, ["b"]))
    assert (commands(configs, file), configs.vanished()[0].names) == ({"b": "b"}, ("a",))


def test_a_file_that_was_always_blank_or_emptied_on_purpose_is_edited(configs, seen_file, no_wait):
    file = seen_file("codex", "")
    configs.apply(configs.plan.put(file, NEW))
    configs.apply(configs.plan.undo())
    configs.apply(configs.plan.put(file, NEW))
    file.path.write_bytes(b"")
    configs.dismiss(file)
    configs.apply(configs.plan.put(file, NEW))
    assert commands(configs, file) == {"new": "new"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows refuses to replace an open file: see test_open_files")
@BOTH
@pytest.mark.parametrize("written", [0, 12])
@pytest.mark.parametrize("was_seen", [True, False])
def test_a_save_in_place_is_waited_for(configs, seen_file, config_file, monkeypatch, client, text, written, was_seen):
    monkeypatch.setattr(seen, "WAIT_SECONDS", 30)
    file = (seen_file if was_seen else config_file)(client, text)
    with file.path.open("wb", buffering=0) as saving:
        saving.write(text.encode()[:written])
        finishing = threading.Timer(0.2, lambda: (saving.write(text.encode()[written:]), saving.close()))
        finishing.start()
        configs.apply(configs.plan.put(file, NEW))
        finishing.join()
    assert list(commands(configs, file)) == ["a", "b", "new"]


@pytest.mark.skipif(sys.platform == "win32", reason="as above")
def test_a_save_that_does_not_end_is_refused(configs, config_file, no_wait):
    file = config_file("codex", 'model = "x"\n')
    with file.path.open("ab"), pytest.raises(McptrayError, match="Another program"):
        configs.plan.put(file, NEW)


def test_each_disabled_entry_returns_to_its_own_file(sandbox):
    profiles = {}
    for name in ("work", "home"):
        folder = sandbox.write(f"{name}/.claude.json", holding(name)).parent
        profiles[name] = configs = Service(sandbox.host(CLAUDE_CONFIG_DIR=str(folder))).configs
        assert list(commands(configs, configs.file("claude-code")).values()) == [name]
        switch(configs, configs.file("claude-code"), "db", False)
    for name, configs in profiles.items():
        switch(configs, configs.file("claude-code"), "db", True)
        assert json.loads(configs.file("claude-code").path.read_bytes()) == holding(name)


@pytest.mark.parametrize(("client", "follows"), [("windsurf", True), ("vscode", False)])
def test_a_disabled_entry_follows_a_file_that_moved_but_not_to_another_edition(host, configs, client, follows):
    new, old = sorted(client_by_id(client).user_files(host), key=lambda it: "Insiders" in str(it))[:2]
    new, old = (old, new) if client == "windsurf" else (new, old)
    old.parent.mkdir(parents=True)
    Parking(host).update(configs.file(client), {"db": Parked('{"command": "db"}')})
    assert configs.file(client).path == old and commands(configs, configs.file(client)) == {"db": "db"}
    new.parent.mkdir(parents=True)
    assert (configs.file(client).path, bool(commands(configs, configs.file(client)))) == (new, follows)


def test_a_second_entry_of_the_same_name_does_not_replace_a_disabled_one(configs, config_file):
    file = config_file("cursor", holding("first"))
    switch(configs, file, "db", False)
    config_file("cursor", holding("second"))

    assert "db-2" in switch(configs, file, "db", False).warnings[0]
    assert commands(configs, file) == {"db": "second", "db-2": "first"}
    configs.apply(configs.plan.undo())
    configs.apply(configs.plan.remove(file, "db"))
    assert commands(configs, file) == {"db": "first"}


def test_undo_does_not_replace_an_entry_that_was_disabled_later(configs, config_file):
    file = config_file("cursor", holding("first"))
    earlier = [switch(configs, file, "db", on) for on in (False, True)]
    config_file("cursor", holding("second"))
    switch(configs, file, "db", False)
    for applied in earlier:
        with pytest.raises(McptrayError, match="changed since"):
            configs.apply(configs.plan.undo(applied.change_id))
    assert commands(configs, file) == {"db": "second"}


@pytest.mark.parametrize("has_history", [True, False])
def test_entries_parked_in_format_1_return_to_their_files(sandbox, configs, has_history):
    """The fixtures were written by the first release."""
    for name in ("parked.json", "history.json")[: 1 + has_history]:
        text = (Path(__file__).parent / "fixtures" / "format-1" / name).read_text(encoding="utf-8")
        text = text.replace("@HOME@/app", "@HOME@" + json.dumps(str(Path("/app")))[1:-1])
        sandbox.write(sandbox.data_dir / name, text.replace("@HOME@", json.dumps(str(sandbox.home))[1:-1]))
    (sandbox.home / "app").mkdir()
    work = Service(sandbox.host(CLAUDE_CONFIG_DIR=str(sandbox.home / "work"))).configs
    if has_history:
        sandbox.write(".claude.json", holding("home-db"))
        switch(configs, configs.file("claude-code"), "db", False)

    for owner, file, name, command in [
        (configs, configs.file("cursor"), "notes", "user-notes"),
        (configs, configs.file("cursor", sandbox.home / "app"), "notes", "project-notes"),
        (work, work.file("claude-code"), "db", "work-db"),
    ]:
        switch(owner, file, name, True)
        assert json.loads(file.path.read_bytes()) == {"mcpServers": {name: {"command": command}}}
    assert commands(configs, configs.file("claude-code")) == ({"db": "home-db"} if has_history else {})


@BOTH
@pytest.mark.parametrize("damage", [lambda _: b"", lambda it: it[:12], lambda it: it.replace(b'"a"', b'"z"')])
def test_a_damaged_backup_is_never_written_and_is_mended_by_the_next(configs, config_file, client, text, damage):
    file = config_file(client, text)
    configs.apply(configs.plan.remove(file, "b"))
    good, backup = file.path.read_bytes(), configs.history()[0].backup
    backup.write_bytes(damage(backup.read_bytes()))

    with pytest.raises(McptrayError, match="is damaged"):
        configs.apply(configs.plan.undo())
    assert file.path.read_bytes() == good

    config_file(client, text)
    configs.apply(configs.plan.remove(file, "a"))
    configs.apply(configs.plan.undo())
    assert file.path.read_bytes() == text.encode()


def test_backups_outlive_a_history_that_was_moved_away(sandbox, configs, config_file, monkeypatch):
    file = config_file("cursor", JSON)
    for name in "ab":
        configs.apply(configs.plan.remove(file, name))
    backups = {path: path.read_bytes() for path in sandbox.data_dir.glob("backups/*")}
    (sandbox.data_dir / "history.json").unlink()
    monkeypatch.setattr(history, "MAX_ACTIONS", 1)

    for name in "xyz":
        configs.apply(configs.plan.put(file, Entry(name, name)))

    assert len(backups) == 3 and {path: path.read_bytes() for path in backups} == backups
