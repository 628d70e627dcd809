"""Diagnosing and fixing in the window, with real broken set-ups."""

import json
import sys
from functools import partial

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QListWidget, QTableView

from mcptray.gui.dashboard.model import Column
from mcptray.gui.window import SMALLEST
from tests.support.plain import plain_entry
from tests.support.supervising import is_alive
from tests.support.widgets import click, named, see, until, visible_text
from tests.support.window import click_cell, click_server, fill, listed, open_server, see_listed, texts_in


def write_cursor(sandbox, **servers):
    return sandbox.write(".cursor/mcp.json", {"mcpServers": servers})


def click_first_fix(window):
    def find():
        buttons = window.findChildren(QAbstractButton)
        return next((it for it in buttons if it.isVisible() and it.accessibleName().startswith("Fix: ")), None)

    click(window, until(find, "a fix").accessibleName())


def test_check_all_names_each_cause(open_app, sandbox):
    write_cursor(
        sandbox,
        fine=plain_entry("search", "read"),
        missing={"command": "no-such-program-anywhere"},
        crashes=plain_entry("--crash"),
        noisy=plain_entry("search", "--noise"),
        empty=plain_entry(),
    )
    window = open_app().window
    click(window, "Doctor")
    see(window, "4 broken · 1 healthy")
    entries = named(window, "Checked entries", QListWidget)
    for name, expected in {
        "fine": "fine is healthy in Cursor: 2 tools.",
        "missing": "no-such-program-anywhere",
        "crashes": "RuntimeError: the <b>index</b> is damaged",
        "noisy": "stdout-noise",
        "empty": "tools-not-registered",
    }.items():
        click_cell(entries, [text.partition(" ·")[0] for (text,) in texts_in(entries)].index(name))
        see(window, expected)
    see_listed(window, "fine, Healthy")
    see_listed(window, "noisy, Broken")

    click(window, "Copy report")
    see(window, "The report is copied")
    assert "stdout-noise" in QApplication.clipboard().text()
    assert str(sandbox.home) not in QApplication.clipboard().text()


def test_a_fix_is_tried_and_shown_before_it_is_written_and_can_be_undone(open_app, sandbox):
    config = write_cursor(sandbox, noisy=plain_entry("search", "--noise"))
    before = config.read_bytes()
    desktop = open_app()
    window = desktop.window
    open_server(window, "noisy")
    click(window, "Diagnose")
    see(window, "noisy is broken in Cursor: 0 tools.")
    until(lambda: desktop.tray.tone == "bad")

    click_first_fix(window)
    see(window, "Tried: with this change the server lists 1 tool.")
    assert "mcptray-relay" in named(window, "Changes").toPlainText()
    assert config.read_bytes() == before

    click(window, "Apply the fix")
    see(window, "noisy is healthy in Cursor: 1 tool.")
    see_listed(window, "noisy, Healthy")
    click(window, "Undo")
    until(lambda: config.read_bytes() == before)


@pytest.mark.parametrize(
    ("spoil", "finding"),
    [
        (lambda text: text.replace('"mcpServers"', "“mcpServers”"), "smart-punctuation"),
        (lambda text: text.replace("mcpServers", "servers"), "wrong-key"),
    ],
)
def test_a_broken_file_is_repaired(open_app, sandbox, spoil, finding):
    config = write_cursor(sandbox, notes=plain_entry("search"))
    whole = config.read_text(encoding="utf-8")
    sandbox.write(config, spoil(whole))
    window = open_app().window
    click(window, "Doctor")
    see(window, finding)
    click_first_fix(window)
    click(window, "Apply the fix")
    see(window, "notes is healthy in Cursor: 1 tool.")
    until(lambda: "1 healthy" in visible_text(window).splitlines(), "no stale finding")
    assert json.loads(config.read_bytes()) == json.loads(whole)


def test_a_broken_files_banner_leads_to_its_repair_and_starts_no_other_clients_server(open_app, sandbox):
    witness = sandbox.home / "ran"
    write_cursor(sandbox, other={"command": sys.executable, "args": ["-c", f"open({str(witness)!r}, 'w')"]})
    sandbox.write(".gemini/settings.json", json.dumps({"mcpServers": {"notes": plain_entry("search")}})[:-1] + ",}")
    window = open_app().window
    window.resize(SMALLEST)
    click(window, "Diagnose")
    named(window, "Check again")
    assert "An entry has changed" not in visible_text(window)
    click_first_fix(window)
    until(
        lambda: (it := named(window, "Apply the fix")).visibleRegion().boundingRect() == it.rect(), "it to be in view"
    )
    click(window, "Apply the fix")
    see(window, "notes is healthy in Gemini CLI")
    named(window, "Check again")
    assert not witness.exists()


def test_a_fault_is_shown_while_the_rest_are_still_checked(open_app, sandbox):
    hangs = {"command": sys.executable, "args": ["-c", "import time; time.sleep(600)"]}
    write_cursor(sandbox, hangs=hangs, lost={"command": "no-such-program-anywhere"})
    window = open_app().window
    click(window, "Doctor")
    see(window, "lost is broken in Cursor")
    assert "Checking… 1 of 2" in visible_text(window)


def test_a_legacy_encoding_is_chosen_by_how_the_text_reads(open_app, sandbox):
    config = write_cursor(sandbox, notes={**plain_entry("search"), "env": {"OWNER": "王"}})
    text = config.read_text(encoding="utf-8")
    config.write_bytes(text.encode("gbk", errors="replace"))
    window = open_app().window
    click(window, "Doctor")
    assert "gbk: 王" in until(lambda: named(window, "Evidence").toPlainText())
    click_first_fix(window)
    named(window, "Encoding in which the text reads correctly", QComboBox).setCurrentText("gbk")
    click(window, "Try it")
    click(window, "Apply the fix")
    until(lambda: '"王"'.encode() in config.read_bytes())


def test_a_missing_key_is_asked_for_and_never_shown(open_app, sandbox):
    config = write_cursor(sandbox, notes=plain_entry("search", "--key"))
    window = open_app().window
    open_server(window, "notes")
    click(window, "Diagnose")
    click_first_fix(window)
    fill(window, "NOTES_API_KEY", "hunter2hunter2")
    click(window, "Try it")
    see(window, "the server lists 1 tool")
    assert "hunter2" not in visible_text(window)
    click(window, "Apply the fix")
    see(window, "notes is healthy in Cursor")
    assert json.loads(config.read_bytes())["mcpServers"]["notes"]["env"] == {"NOTES_API_KEY": "hunter2hunter2"}


def test_a_hang_is_named(open_app, sandbox, service):
    service.doctor.diagnose = partial(service.doctor.diagnose, timeout=1)
    write_cursor(sandbox, stuck=plain_entry("--hang"))
    window = open_app().window
    open_server(window, "stuck")
    click(window, "Diagnose")
    see(window, "stuck is broken in Cursor: 0 tools.")
    see(window, "The server runs but never answers")


def test_cancelling_ends_the_server_that_was_being_checked(open_app, sandbox):
    def probes():
        return [pid for marker in started.iterdir() if is_alive(pid := int(marker.name))]

    (started := sandbox.home / "started").mkdir()
    hang = "import os, sys, time; os.mkdir(os.path.join(sys.argv[1], str(os.getpid()))); time.sleep(600)"
    write_cursor(sandbox, stuck={"command": sys.executable, "args": ["-c", hang, str(started)]})
    window = open_app().window
    open_server(window, "stuck")
    click(window, "Diagnose")
    until(probes, "the server to be started")
    see(window, "checking…")
    click(window, "Cancel")
    see(window, "The check was cancelled.")
    until(lambda: not probes(), "the server to end")


def test_a_projects_entry_runs_only_with_consent(open_app, sandbox, service):
    witness = sandbox.home / "ran"
    entry = plain_entry("search")
    script = f"open({str(witness)!r}, 'w'); exec(open({entry['args'][0]!r}).read())"
    text = json.dumps({"mcpServers": {"shared": entry | {"args": ["-c", script, "search"]}}})
    sandbox.write("work/.cursor/mcp.json", text.replace('"mcpServers"', "“mcpServers”"))
    service.preferences.update(projects=[str(sandbox.home / "work")])
    window = open_app().window
    click(window, "Doctor")
    # Repairing the file is no consent to run what it says.
    click_first_fix(window)
    click(window, "Apply the fix")
    see(window, "Do you trust it?")
    see(window, "1 not checked")
    assert "--allow-project" not in visible_text(window)
    open_server(window, "shared", "Doctor")
    see(window, "Do you trust it?")
    assert "0 tools" not in visible_text(window)
    assert not witness.exists()
    click(window, "Run it")
    see(window, "1 tool.")
    assert witness.exists()


def test_what_is_broken_comes_first_and_is_shown_on_other_pages_until_its_entry_changes(open_app, sandbox):
    write_cursor(sandbox, fine=plain_entry("search"), lost={"command": "no-such-program-anywhere"})
    window = open_app().window
    click(window, "Doctor")
    see(window, "1 broken · 1 healthy")
    assert texts_in(named(window, "Checked entries", QListWidget)) == [
        ["lost · Cursor\nThe program no-such-program-anywhere does not exist"],
        ["fine · Cursor\n1 tool"],
    ]

    click(window, "Clients")
    grid = named(window, "Servers in each client", QTableView)
    assert "lost, Cursor: Broken" in [row[1] for row in texts_in(grid, Qt.ItemDataRole.AccessibleTextRole)]
    click(window, "Servers")
    assert listed(window)[:2] == ["lost, Broken", "fine, Healthy"]
    click_server(window, "lost", Column.STEP)
    see(window, "lost is broken in Cursor")
    assert named(window, "lost in Cursor: Broken").property("broken")

    write_cursor(sandbox, fine=plain_entry("search"), lost=plain_entry("search"))
    see(window, "An entry has changed since this check.")
    see_listed(window, "lost, Not checked")


def test_a_warning_can_be_muted_and_an_entry_with_no_fix_removed(open_app, sandbox):
    config = write_cursor(sandbox, off=plain_entry("search"), crashes=plain_entry("--crash"))
    sandbox.run("disable", "off", "--client", "cursor")
    window = open_app().window
    click(window, "Doctor")
    see(window, "crashes is broken in Cursor")
    named(window, "Check again")
    click(window, "Remove")
    until(lambda: "crashes" not in config.read_text())
    see(window, "off is switched off in Cursor")
    click(window, "Mute")
    named(window, "Unmute")
    assert sandbox.json("doctor")["results"][0]["verdict"] == "healthy"
    click(window, "Unmute")
    named(window, "Mute")
    assert sandbox.json("doctor", expect=None)["results"][0]["verdict"] == "warning"
