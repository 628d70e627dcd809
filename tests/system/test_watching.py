import queue
import shutil
import sys

import pytest

from mcptray.service.facade import Service
from mcptray.system import watching


@pytest.fixture
def start_watching(service, monkeypatch):
    """Starts the watcher. The queue that it returns gets the servers' names at each report."""
    # Only real events count.
    monkeypatch.setattr(watching, "_POLL_SECONDS", 3600)
    reports, stops = queue.Queue(), []

    def report():
        reports.put([server.entry.name for listing in service.configs.listings() for server in listing.servers])

    def start():
        stops.append(service.configs.watch(report))
        return reports

    yield start
    stops[0]()


def wait_for(reports, names):
    while reports.get(timeout=30) != names:
        pass


def servers(*names):
    return {"mcpServers": {name: {"command": "x"} for name in names}}


def test_the_list_follows_a_file_that_appears_is_replaced_and_goes(sandbox, start_watching):
    reports = start_watching()
    path = sandbox.write(".codeium/windsurf/mcp_config.json", servers("a"))
    wait_for(reports, ["a"])
    sandbox.write(path, servers("a", "b"))
    wait_for(reports, ["a", "b"])
    sandbox.write("saved.tmp", servers("c")).replace(path)
    wait_for(reports, ["c"])
    shutil.rmtree(path.parent)
    sandbox.write(path, servers("d"))
    wait_for(reports, ["d"])
    sandbox.write(path, servers("e"))
    wait_for(reports, ["e"])
    path.unlink()
    wait_for(reports, [])


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_a_linked_file_is_watched_where_it_really_is(sandbox, start_watching):
    target = sandbox.write("dotfiles/claude.json", servers("a"))
    (sandbox.home / ".claude.json").symlink_to(target)
    reports = start_watching()
    sandbox.write(target, servers("b"))
    wait_for(reports, ["b"])


def test_a_custom_path_is_followed_as_soon_as_it_is_chosen(sandbox, service, start_watching):
    path = sandbox.write("portable/mcp.json", servers("a"))
    reports = start_watching()
    service.configs.set_path("cursor", path)
    wait_for(reports, ["a"])
    sandbox.write(path, servers("b"))
    wait_for(reports, ["b"])


def test_on_macos_no_folder_is_watched_and_a_change_is_still_noticed(sandbox, monkeypatch):
    monkeypatch.setattr(watching, "_POLL_SECONDS", 3600)
    monkeypatch.setattr(watching, "_POLL_SECONDS_WITHOUT_EVENTS", 0.01)
    monkeypatch.setattr(watching.Observer, "schedule", lambda *_: pytest.fail("that would watch all below it"))
    reports = queue.Queue()
    stop = Service(sandbox.host("macos")).configs.watch(lambda: reports.put("changed"))
    try:
        sandbox.write(".claude.json", servers("a"))
        wait_for(reports, "changed")
    finally:
        stop()
