import json

from PySide6.QtWidgets import QApplication, QDialog

from mcptray.clients.wrapping.relay import bundled_entry
from mcptray.model import Entry
from mcptray.system.installation import Installation
from tests.support.leaving import OWN_ENTRY, in_use, move_to_installer
from tests.support.widgets import click, see, until, visible_text
from tests.support.window import dialog_of


def test_the_window_says_what_will_stop_and_saves_what_is_disabled(open_app, service, host):
    configs, file = service.configs, service.configs.file("cursor")
    for entry in (bundled_entry(host, "cursor", "system"), Entry("notes", "run-notes", enabled=False)):
        configs.apply(configs.plan.put(file, entry))
    window = open_app().window
    click(window, "Preferences")
    click(window, "Take mcptray out of every client…")
    see(dialog_of(window), "system (Cursor): It is part of mcptray")
    click(dialog_of(window), "Take it out")
    until(lambda: not configs.find("system"))
    assert "run-notes" in (host.home / "mcptray-disabled-servers" / "cursor.json").read_text()


def test_removing_waits_for_every_client_and_then_leaves_nothing(open_app, sandbox, service, host):
    file, desktop = in_use(sandbox, service), open_app(supervise=True)
    service.removal.installation, window = Installation("clone", sandbox.home / "clone"), desktop.window
    click(window, "Preferences")
    click(window, "Remove mcptray…")
    see(dialog_of(window), "system (Cursor): It is part of mcptray")
    see(dialog_of(window), str(host.data_dir))
    broken = sandbox.write(".codex/config.toml", "[mcp_servers")
    click(dialog_of(window), "Remove mcptray")
    see(window, "nothing was deleted")
    assert (host.data_dir / "secrets.json").exists() and service.desktop.starts_at_login()
    click(dialog_of(window), "Close")

    broken.unlink()
    click(window, "Remove mcptray…")
    click(dialog_of(window), "Remove mcptray")
    until(lambda: not window.isVisible(), "the window to close")
    farewell = next(it for it in QApplication.topLevelWidgets() if isinstance(it, QDialog) and it.isVisible())
    see(farewell, "its data is deleted")
    farewell.deleteLater()
    assert json.loads(file.read_bytes()) == {"mcpServers": {"notes": OWN_ENTRY}}
    assert not (host.data_dir.exists() or service.desktop.starts_at_login())


def test_an_installers_copy_offers_to_take_over(open_app, sandbox, service, monkeypatch):
    in_use(sandbox, service)
    programs = move_to_installer(sandbox, monkeypatch)
    window = open_app().window
    see(window, "stop if you delete it: notes, system")
    click(window, "Use this copy")
    until(lambda: "another copy" not in visible_text(window), "the offer to go")
    assert service.configs.find("notes")[0].entry.command.startswith(str(programs))
    assert service.configs.actions()[0].summary == "Pointed the entries at this copy of mcptray"
