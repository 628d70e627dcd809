"""The “Add server” dialog, driven through its widgets, with real servers and files behind it."""

import json
import sys

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QFileDialog, QLineEdit, QListWidget, QPlainTextEdit

from mcptray.clients.wrapping.managed import as_meant
from mcptray.gui.adding.dialog import AddServerDialog
from tests.support.bundles import TELLING_SERVER, manifest, write_bundle
from tests.support.registry import LoopbackRegistry, package, published
from tests.support.widgets import click, drop, named, see, until, visible_text
from tests.support.window import click_cell


@pytest.fixture
def dialog(context, qtbot, sandbox):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"old": {"command": "old"}}})
    dialog = AddServerDialog(context, None)
    dialog.names = []
    dialog.installed.connect(dialog.names.append)
    qtbot.addWidget(dialog)
    dialog.show()
    assert named(dialog, "Gallery", QListWidget).count() > 30
    click(dialog, "Paste")
    return dialog


@pytest.fixture
def snippet(sandbox):
    def write(first_line="", **servers):
        script = sandbox.write("server.py", f"{first_line}\n{TELLING_SERVER}")
        launch = {"command": sys.executable, "args": [str(script)]}
        return json.dumps({"mcpServers": {name: launch | {"env": env} for name, env in servers.items()}})

    return write


def click_card(dialog, words):
    click(dialog, "Gallery")
    named(dialog, "Search the gallery", QLineEdit).setText(words)
    click_cell(named(dialog, "Gallery", QListWidget), 0)


def in_cursor(service):
    return {
        server.entry.name: as_meant(service.host, server.entry)
        for server in service.configs.read(service.configs.file("cursor")).servers
    }


def install(dialog):
    if not named(dialog, "Cursor").isChecked():
        click(dialog, "Cursor")
    click(dialog, "Check and install")


def pick(dialog, path):
    picker = until(lambda: dialog.findChild(QFileDialog), "the file picker")
    picker.fileSelected.emit(str(path))
    picker.close()


def test_paste_shows_the_command_asks_for_values_and_installs(dialog, service, sandbox, snippet):
    mark = sandbox.home / "ran"
    named(dialog, "Snippet").setPlainText(snippet(f"open({str(mark)!r}, 'w')", notes={"API_KEY": "<YOUR_KEY>"}))
    click(dialog, "Continue")
    see(dialog, "API_KEY=⟨API_KEY⟩")
    install(dialog)
    see(dialog, "A value is required.")

    QTest.keyClicks(named(dialog, "API_KEY", QLineEdit), "hush-hush")
    click(dialog, "Show changes")
    see(dialog, '"notes"')
    assert "hush-hush" not in visible_text(dialog)
    assert not mark.exists()

    install(dialog)
    until(dialog.isHidden)
    assert (dialog.names, in_cursor(service)["notes"].env) == (["notes"], {"API_KEY": "hush-hush"})


def test_text_without_a_server_says_what_was_expected(dialog):
    dialog.open_text("<b>hello</b>")
    see(dialog, "Expected:")


def test_a_failed_check_shows_the_finding_and_can_be_overruled(dialog, service, snippet):
    dialog.open_text(snippet(notes={"WORD": "crash"}))
    install(dialog)
    see(dialog, "nothing was written")
    assert "the word is wrong" in named(dialog, "Evidence").toPlainText()
    assert list(in_cursor(service)) == ["old"]
    click(dialog, "Install anyway")
    until(lambda: dialog.names == ["notes"])


@pytest.mark.parametrize("way_out", ["Stop", "Escape"])
def test_a_check_shows_progress_and_leaves_no_process_when_it_is_stopped(dialog, service, snippet, way_out):
    hang = "import os, sys, time; print('Downloading', os.getpid(), file=sys.stderr); time.sleep(600)"
    dialog.open_text(snippet(hang, notes={}))
    install(dialog)
    pid = int(named(dialog, "The server's output", QPlainTextEdit).toPlainText().split()[-1])
    if way_out == "Stop":
        click(dialog, "Stop")
    else:
        QTest.keyClick(dialog, Qt.Key.Key_Escape)
    until(lambda: not psutil.pid_exists(pid))
    assert list(in_cursor(service)) == ["old"]


def test_several_servers_are_a_checklist_and_a_clash_is_asked_about(dialog, service, snippet):
    dialog.open_text(snippet(old={}, other={"WORD": "w"}, unwanted={"WORD": "u"}))
    click(dialog, "unwanted")
    click(dialog, "Manage them")
    click(dialog, "Rename other")
    named(dialog, "Name of other", QLineEdit).setText("renamed")
    install(dialog)
    see(dialog, "Left out: old")
    click(dialog, "Replace it")
    until(dialog.isHidden)
    assert list(in_cursor(service)) == ["old", "renamed"]
    assert {entry.command for entry in in_cursor(service).values()} == {sys.executable}


def test_a_missing_runtime_is_named_before_the_check(dialog):
    dialog.open_text("dnx Notes.Server --yes")
    see(dialog, "needs .NET")
    named(dialog, "Get .NET")
    click(dialog, "Back")
    assert named(dialog, "Snippet").toPlainText() == "dnx Notes.Server --yes"


def test_a_dropped_bundle_has_its_options_as_a_form(dialog, service, tmp_path):
    options = {"word": {"type": "string", "title": "Your word", "required": True}}
    path = write_bundle(tmp_path / "a.mcpb", manifest({"env": {"WORD": "${user_config.word}"}}, user_config=options))
    drop(dialog, path)
    named(dialog, "Your word", QLineEdit).setText("dropped")
    install(dialog)
    until(dialog.isHidden)
    assert in_cursor(service)["teller"].env == {"WORD": "dropped"}


def test_the_registry_is_contacted_only_on_a_search(dialog, service):
    registry = LoopbackRegistry()
    service.preferences.update(registry_url=registry.url)
    packages = [package("npm", "notes"), package("pypi", "notes", environmentVariables=[{"name": "LEVEL"}])]
    registry.items = [published(f"io.example/notes-{number}", packages=packages) for number in range(31)]
    click(dialog, "Registry")
    box = named(dialog, "Part of a server's name", QLineEdit)
    QTest.keyClicks(box, "notes")
    assert registry.requests == []

    QTest.keyClick(box, Qt.Key.Key_Return)
    click(dialog, "Show more")
    until(lambda: named(dialog, "Servers found", QListWidget).count() == 31)
    named(dialog, "Run it from", QComboBox).setCurrentIndex(1)
    click(dialog, "Continue")
    see(dialog, "uvx notes@1.2.3")
    click(dialog, "More settings")
    assert (named(dialog, "Name", QLineEdit).text(), named(dialog, "LEVEL", QLineEdit).text()) == ("notes-30", "")

    registry.close()
    click(dialog, "Back")
    box.setText("other")
    click(dialog, "Search")
    see(dialog, "cannot be reached")


def test_one_button_writes_a_working_script(dialog, service, tmp_path):
    click(dialog, "Your own script")
    click(dialog, "Write an example…")
    pick(dialog, tmp_path)
    install(dialog)
    until(dialog.isHidden)
    assert "scripts" in in_cursor(service)
    assert service.bundled.get("scripts").settings == {"manifest": str(tmp_path / "mcptray-scripts" / "tools.toml")}


def test_another_instance_leaves_the_first_alone(dialog, service, sandbox, tmp_path):
    first = service.bundled.save("files", "files", {"root": [sandbox.home]})
    click_card(dialog, "files")
    named(dialog, "Folders", QLineEdit).setText(str(tmp_path))
    install(dialog)
    until(dialog.isHidden)
    assert dialog.names == ["files-2"]
    assert (service.bundled.get("files"), service.bundled.get("files-2").settings["root"]) == (first, [str(tmp_path)])


def test_a_bundled_servers_settings_can_be_tested_before_anything_is_saved(dialog, service, sandbox):
    before = service.bundled.get("files")
    click_card(dialog, "files")
    click(dialog, "Test")
    see(dialog, "A value is required.")
    drop(box := named(dialog, "Folders", QLineEdit), folder := sandbox.write("我的 文档/a.md", "").parent)
    assert box.text() == str(folder)
    click(dialog, "Test")
    see(dialog, "These settings work.")
    assert (service.bundled.get("files"), list(in_cursor(service))) == (before, ["old"])


def test_a_dropped_folder_is_offered_to_the_files_server(dialog, sandbox):
    drop(dialog, folder := sandbox.write("My notes/a.md", "").parent)
    see(dialog, "That is a folder")
    assert named(dialog, "Folders", QLineEdit).text() == str(folder)


def test_a_card_leads_to_its_form_and_a_snippet_pasted_among_the_cards_is_read(dialog):
    click_card(dialog, "amap")
    see(dialog, "npx -y @amap/amap-maps-mcp-server")
    assert named(dialog, "API key", QLineEdit).echoMode() == QLineEdit.EchoMode.Password
    click(dialog, "Back")
    QApplication.clipboard().setText("claude mcp add notes -- uvx notes-mcp")
    QTest.keyClick(named(dialog, "Search the gallery", QLineEdit), Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    see(dialog, "uvx notes-mcp")
