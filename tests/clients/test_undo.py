import json
from dataclasses import replace

import pytest

from mcptray.clients.editing import history
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.stored import StoredFileError
from mcptray.model import Entry

NEW = Entry("new", "/opt/new")
COMMENTED = """{
  "theme": "dark",
  "mcpServers": {
    "a": {
      // why a
      "command": "a"
    },
    "b": { "command": "b" }
  }
}
"""


def edit(file, old, new):
    assert old in file.path.read_text()
    file.path.write_text(file.path.read_text().replace(old, new))


def test_undo_walks_back_to_no_file_at_all(configs):
    file = configs.file("cursor")
    configs.apply(configs.plan.put(file, NEW))
    installed = file.path.read_bytes()
    configs.apply(configs.plan.switch(file, "new", False))

    configs.apply(configs.plan.undo())
    assert file.path.read_bytes() == installed
    configs.apply(configs.plan.undo())

    assert not file.path.exists()
    assert (configs.read(file).servers, configs.vanished()) == ((), [])
    with pytest.raises(NotFoundError, match="nothing to undo"):
        configs.apply(configs.plan.undo())


def test_undoing_an_undo_makes_the_change_stand_again(configs):
    file = configs.file("codex")
    installed = configs.apply(configs.plan.put(file, NEW))
    undone = configs.apply(configs.plan.undo())
    with pytest.raises(McptrayError, match="already undone"):
        configs.apply(configs.plan.undo(installed.change_id))

    configs.apply(configs.plan.undo(undone.change_id))

    assert [server.entry for server in configs.read(file).servers] == [NEW]
    assert [change.undone for change in configs.history()] == [False, True, False]


def test_undo_keeps_what_others_changed_and_brings_back_comments(configs, config_file):
    file = config_file("cursor", COMMENTED)
    configs.apply(configs.plan.remove(file, "a"))
    edit(file, "dark", "light")
    edit(file, '"command": "b"', '"command": "c"')

    configs.apply(configs.plan.undo())

    assert file.path.read_text() == COMMENTED.replace("dark", "light").replace('"command": "b"', '"command": "c"')


def test_undo_works_on_a_file_that_the_client_has_reformatted(configs, config_file):
    file = config_file("cursor", "{}")
    configs.apply(configs.plan.put(file, NEW))
    file.path.write_text(json.dumps({"mcpServers": {"theirs": {}, "new": {"args": [], "command": "/opt/new"}}}))
    configs.apply(configs.plan.undo())
    assert file.path.read_text() == '{"mcpServers": {"theirs": {}}}'


def test_an_older_change_can_be_undone_alone(configs):
    file = configs.file("gemini")
    for name in "ab":
        configs.apply(configs.plan.put(file, replace(NEW, name=name)))
    first, _ = (configs.apply(configs.plan.switch(file, name, False)) for name in "ab")

    configs.apply(configs.plan.undo(first.change_id))

    assert [server.entry.enabled for server in configs.read(file).servers] == [True, False]


def test_undo_says_why_when_our_own_change_was_changed(configs, config_file):
    file = config_file("cursor", COMMENTED)
    configs.apply(configs.plan.put(file, NEW))
    edit(file, "/opt/new", "/opt/tuned")
    tuned = file.path.read_bytes()

    with pytest.raises(McptrayError, match=r"mcpServers\.new has been changed since") as caught:
        configs.apply(configs.plan.undo())

    (change,) = configs.history()
    assert str(change.backup) in caught.value.remedy and change.backup.read_text() == COMMENTED
    assert file.path.read_bytes() == tuned


def test_a_repair_of_a_broken_file_can_be_undone(configs, config_file):
    file = config_file("cursor", '{"a": 1 "b": 2}')
    with pytest.raises(McptrayError):
        configs.plan.rewrite(file, lambda content: content + b" ", "Still broken")
    configs.apply(configs.plan.rewrite(file, lambda content: content.replace(b"1", b"1,"), "Added a comma"))

    assert "line 1" in configs.apply(configs.plan.undo()).warnings[0]
    assert file.path.read_text() == '{"a": 1 "b": 2}'


@pytest.mark.parametrize(("limit", "value", "kept"), [("MAX_ACTIONS", 3, 3), ("MAX_BACKUP_BYTES", 1, 1)])
def test_history_and_backups_are_bounded(sandbox, configs, monkeypatch, limit, value, kept):
    monkeypatch.setattr(history, limit, value)
    for name in "abcde":
        configs.apply(configs.plan.put(configs.file("cursor"), replace(NEW, name=name)))

    assert [change.id for change in configs.history()] == [5, 4, 3][:kept]
    assert len(list((sandbox.data_dir / "backups").iterdir())) == kept + 1
    assert configs.apply(configs.plan.undo()).change_id == 6


def test_wiped_entries_are_noticed_and_restored_only_when_asked(sandbox, configs, config_file):
    servers = {"mine": {"command": "m", "odd": [1]}, "other": {"command": "o"}}
    file = config_file("claude-desktop", {"mcpServers": servers})
    configs.apply(configs.plan.put(file, NEW))
    sandbox.write(file.path, {"preferences": {}})

    assert [(found.file, found.names) for found in configs.vanished()] == [(file, ("mine", "other", "new"))]
    assert json.loads(file.path.read_bytes()) == {"preferences": {}}

    configs.dismiss(file, ["new"])
    configs.apply(configs.plan.restore(file))
    assert json.loads(file.path.read_bytes()) == {"preferences": {}, "mcpServers": servers}
    assert configs.vanished() == []


def test_our_own_removals_a_rename_and_a_broken_file_are_not_vanishing(configs, config_file):
    file = config_file("cursor", {"mcpServers": {name: {"command": f"run-{name}"} for name in "abc"}})
    assert configs.vanished() == []
    configs.apply(configs.plan.remove(file, "a"))
    configs.apply(configs.plan.switch(file, "b", False))
    edit(file, '"c"', '"renamed"')
    assert configs.vanished() == []
    edit(file, "{", "")
    assert configs.vanished() == []


def test_a_damaged_history_is_named_and_no_change_is_made_without_one(sandbox, configs):
    sandbox.write(sandbox.data_dir / "history.json", {"version": 1, "changes": [{"id": 1}]})
    with pytest.raises(StoredFileError, match=r"history\.json cannot be read"):
        configs.apply(configs.plan.put(configs.file("cursor"), NEW))
    assert not configs.file("cursor").path.exists()
