"""One action is one line in History and one undo, whatever it touched."""

import json
from pathlib import Path

import pytest

from mcptray.clients.editing import history
from mcptray.model import Entry

TEXT = '{\n  "mcpServers": {\n    "a": {"command": "a"},\n    "b": {"command": "b"}\n  }\n}\n'


@pytest.fixture
def files(config_file):
    return [config_file(client, TEXT) for client in ("cursor", "claude-desktop")]


def install(configs, files, *names):
    return configs.apply_all([configs.plan.put(file, Entry(name, "/opt/x")) for name in names for file in files])


def test_several_changes_to_one_entry_and_file_are_undone_and_redone_together(configs, files):
    plans = [configs.plan.switch(file, name, False) for file in files for name in "ab"]
    configs.apply_all([*plans, configs.plan.remove(files[1], "a"), configs.plan.put(files[0], Entry("n", "/opt/x"))])
    changed = [configs.read(file).servers for file in files]
    (action,) = configs.actions()
    assert action.summary.startswith("Disabled a, b in Cursor, Claude Desktop · ")
    assert configs.apply_all(configs.plan_undo())[1] == []
    assert [file.path.read_text() for file in files] == [TEXT, TEXT]
    undo, action = configs.actions()
    assert action.undone and undo.undoes == action
    assert configs.apply_all(configs.plan_undo(undo.id))[1] == []
    assert [configs.read(file).servers for file in files] == changed


def test_a_file_that_cannot_be_written_is_named_and_left_whole(configs, files):
    files[0].path.chmod(0o444)
    _, (failure,) = install(configs, files, "n", "m")
    assert str(files[0].path) in failure.title and files[0].path.read_text() == TEXT
    assert [action.summary for action in configs.actions()] == ["Installed n, m in Claude Desktop"]


def test_an_entry_that_was_changed_since_holds_up_no_other(configs, files):
    install(configs, files, "n")
    files[0].path.write_text(files[0].path.read_text().replace("/opt/x", "/opt/mine"))
    _, (failure,) = configs.apply_all(configs.plan_undo())
    assert "Cursor" in failure.title and "/opt/mine" in files[0].path.read_text()
    assert files[1].path.read_text() == TEXT and not configs.actions()[-1].undone


def test_history_drops_whole_actions(configs, files, monkeypatch):
    monkeypatch.setattr(history, "MAX_ACTIONS", 2)
    for name in "nop":
        install(configs, files, name)
    assert [(action.names, len(action.changes)) for action in configs.actions()] == [(["p"], 2), (["o"], 2)]


def test_the_first_release_s_history_stays_whole(sandbox, configs, files):
    text = (Path(__file__).parent / "fixtures" / "format-1" / "history.json").read_text(encoding="utf-8")
    path = sandbox.write(sandbox.data_dir / "history.json", text)
    old = json.loads(text)["changes"]
    install(configs, files, "n")
    assert json.loads(path.read_bytes())["changes"][: len(old)] == old
    assert [(it.id, it.summary) for it in configs.actions()[:0:-1]] == [(it["id"], it["summary"]) for it in old]
