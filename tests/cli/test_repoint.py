"""Moving from one copy of mcptray to another."""

from pathlib import Path

import pytest

from mcptray.clients.wrapping.bridge import bridged_entry
from mcptray.clients.wrapping.relay import behind_relay
from mcptray.model import Entry
from mcptray.service.facade import Service
from mcptray.system import shortcuts
from mcptray.system.programs import own_program
from tests.support.leaving import in_use, move_to_installer


def test_only_paths_change_and_one_undo_takes_them_back(sandbox, service, host, monkeypatch):
    cursor, configs, desktop = in_use(sandbox, service), service.configs, service.configs.file("claude-desktop")
    remote = bridged_entry(host, Entry("web", url="http://127.0.0.1:9/mcp", transport="http"))
    served = Entry("served", str(own_program("mcptray")), ("serve", "system"), enabled=False)
    for entry in (
        behind_relay(host, "claude-desktop", remote),
        served,
        Entry("by-name", "mcptray", ("serve", "files")),
    ):
        configs.apply(configs.plan.put(desktop, entry))

    def words():
        return [word for listing in configs.listings() for it in listing.servers for word in it.entry.texts]

    before, ours, old = words(), cursor.read_bytes(), str(own_program("mcptray").parent)
    assert service.moving.offer() == ""
    new = move_to_installer(sandbox, monkeypatch)
    assert service.moving.offer().endswith(": notes, served, system, web")

    assert configs.apply_all(service.moving.plan())[1] == []
    assert words() == [word.replace(old, str(new)) for word in before] != before
    assert service.moving.offer() == "A shortcut still opens another copy of mcptray."
    service.desktop.repoint()
    assert service.moving.offer() == ""

    configs.apply_all(configs.plan_undo())
    assert (words(), cursor.read_bytes()) == (before, ours)


def test_the_command_takes_over_from_any_other_copy(sandbox, service, host, monkeypatch):
    with monkeypatch.context() as patch:
        other = move_to_installer(sandbox, patch)
        file = in_use(sandbox, service)
    before = file.read_bytes()
    assert str(shortcuts.login_item(host)) in sandbox.run("repoint", "--dry-run").stdout
    assert file.read_bytes() == before
    sandbox.run("repoint")
    assert Path(service.configs.find("notes")[0].entry.command) == own_program("mcptray-relay")
    assert str(other).encode() not in shortcuts.login_item(host).read_bytes()
    assert "Nothing names another copy" in sandbox.run("repoint").stdout


@pytest.mark.parametrize("system", ["linux", "macos", "windows"])
def test_a_shortcut_is_stale_only_if_it_names_another_copy(sandbox, system):
    host, ours = sandbox.host(system), own_program("mcptray-app")
    odd = sandbox.home / "Tom & Jerry's 100% $x" / ours.name
    for add, path in (
        (shortcuts.add_login_item, shortcuts.login_item),
        (shortcuts.add_menu_entry, shortcuts.menu_entry),
    ):
        add(host, odd)
        assert not shortcuts.starts_another(path(host), odd)
    desktop = Service(host).desktop
    assert len(desktop.stale_shortcuts()) == 2
    desktop.repoint()
    assert desktop.stale_shortcuts() == [] and desktop.starts_at_login() and desktop.has_menu_entry()
