from mcptray.clients.wrapping.relay import bundled_entry
from mcptray.model import Entry
from tests.support.widgets import click, see, until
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
