"""`mcptray purge` leaves the user's own servers working and nothing of ours, or else deletes nothing."""

import json
import re
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest

from mcptray.common.errors import McptrayError
from mcptray.service.removal import OWN_NAMES
from mcptray.system import shortcuts
from mcptray.system.installation import Installation
from tests.support.leaving import KEY, OWN_ENTRY, in_use, purge
from tests.support.managing import connect, set_options, wait_for_report
from tests.support.supervising import App, wait_until_gone


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def file(sandbox, service):
    return in_use(sandbox, service)


def test_it_says_what_will_go_asks_and_then_leaves_only_the_users_own(sandbox, host, file):
    set_options(sandbox, hidden={"delete": {"*": True}})
    before = everything(sandbox.home)
    said = purge(sandbox, "--dry-run").stdout
    for words in ("system (Cursor)", "sign-ins that mcptray keeps (1)", sandbox.data_dir, shortcuts.login_item(host)):
        assert str(words) in said
    assert KEY not in said and "Cursor is offered the hidden tools of notes again" in said
    assert "--yes" in purge(sandbox, expect=2).stderr
    assert everything(sandbox.home) == before

    assert "Restart these if they are open: Cursor" in purge(sandbox, "--yes").stdout
    assert json.loads(file.read_bytes()) == {"mcpServers": {"notes": OWN_ENTRY}}
    # An installer's uninstaller runs the first.
    sandbox.run("detach", "--yes")
    purge(sandbox, "--yes")
    assert set(everything(sandbox.home)) == {file, sandbox.home / "mcptray-disabled-servers" / "cursor.json"}
    assert not sandbox.data_dir.exists()


@pytest.mark.parametrize("fault", ["broken file", "missing key", "running"])
def test_nothing_is_deleted_if_it_cannot_get_out_of_every_client(sandbox, host, file, fault):
    if fault == "broken file":
        sandbox.write(".codex/config.toml", "[mcp_servers")
    elif fault == "missing key":
        (sandbox.data_dir / "secrets.json").unlink()
    before = file.read_bytes()
    with App(sandbox) as app:
        if fault == "running":
            app.open()
        assert "nothing was deleted" in purge(sandbox, "--yes", expect=1).stderr
    assert file.read_bytes() == before
    assert shortcuts.login_item(host).exists() and (sandbox.data_dir / "history.json").exists()


def test_an_open_session_is_ended_so_that_it_writes_nothing_again(sandbox):
    session = connect(sandbox, env={"TOOLS": "a"})
    server = session.data("a")["pid"]
    wait_for_report(sandbox, state="running")
    assert "ended in Cursor" in purge(sandbox, "--yes").stdout
    session.process.wait()
    wait_until_gone(server)
    assert not sandbox.data_dir.exists()


def test_an_entry_that_appears_after_the_question_stops_it(sandbox, service, file):
    removal = service.removal.plan()
    sandbox.run("install", "system", "--client", "codex", "--no-check")
    with pytest.raises(McptrayError, match=r"config\.toml still names mcptray"):
        service.removal.detach(removal)


def test_a_chosen_folder_that_holds_the_users_files_stays_whole(sandbox, file):
    theirs = [sandbox.write(sandbox.data_dir / name, "mine") for name in ("thesis.txt", "logs/diary.txt")]
    done = purge(sandbox, "--yes", expect=1)
    assert "thesis.txt in it is not mcptray's" in done.stdout
    assert all(path.exists() for path in theirs) and not (sandbox.data_dir / "secrets.json").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_links_lead_it_to_nothing_of_the_users(sandbox, file):
    theirs = sandbox.write("project/notes.txt", "mine")
    (sandbox.data_dir / "bundles").symlink_to(theirs.parent)
    sandbox.data_dir.symlink_to(moved := sandbox.data_dir.rename(sandbox.home / "other disk"))
    purge(sandbox, "--yes")
    assert theirs.exists() and not moved.exists() and not sandbox.data_dir.is_symlink()


def test_it_knows_each_name_that_the_manual_lists():
    manual = (Path(__file__).parents[2] / "docs" / "stored-data.md").read_text(encoding="utf-8")
    names = re.findall(r"(?m)^\| `([^`/]+)/?`", manual)
    assert names and [name for name in names if not any(fnmatch(name, own) for own in OWN_NAMES)] == []


def test_a_mac_app_goes_to_the_trash_beside_an_earlier_one(sandbox, service):
    app = sandbox.write("Applications/mcptray.app/Contents/Info.plist", "new").parents[1]
    earlier = sandbox.write(".Trash/mcptray.app/Contents/Info.plist", "old")
    service.removal.installation = Installation("macos", app)
    assert service.removal.delete([]).left == ()
    assert not app.exists() and earlier.read_text() == "old"
    assert (sandbox.home / ".Trash/mcptray 2.app/Contents/Info.plist").read_text() == "new"
