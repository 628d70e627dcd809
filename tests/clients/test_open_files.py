"""Windows refuses to replace a file while any program has it open."""

import json
import os
import sys
from types import SimpleNamespace

import pytest

from mcptray.common import atomic
from mcptray.common.errors import McptrayError
from mcptray.model import Entry

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="only Windows minds an open file")

NEW = Entry("new", "new")
OLD = {"mcpServers": {"old": {"command": "old"}}}


@pytest.fixture
def hold(monkeypatch):
    """Opens a file, and closes it once it has been in the way. `written` is what the holder saves as it closes."""

    def hold(path, written=b""):
        holder = open(path, "r+b")  # noqa: SIM115

        def releasing(action):
            def act(*args, **options):
                try:
                    return action(*args, **options)
                except PermissionError:
                    if not holder.closed:
                        holder.write(written)
                        holder.close()
                    raise

            return act

        for name in ("replace", "unlink"):
            monkeypatch.setattr(os, name, releasing(getattr(os, name)))
        return holder

    return hold


@pytest.mark.parametrize("held", [".cursor/mcp.json", "mcptray data/history.json"])
def test_a_change_waits_for_a_reader(sandbox, configs, config_file, hold, held):
    file = config_file("cursor", OLD)
    configs.apply(configs.plan.put(file, NEW))
    holder = hold(sandbox.home / held)
    configs.apply(configs.plan.remove(file, "old"))
    assert holder.closed and list(json.loads(file.path.read_bytes())["mcpServers"]) == ["new"]


def test_undoing_a_new_file_waits_for_a_reader(configs, hold):
    file = configs.file("cursor")
    configs.apply(configs.plan.put(file, NEW))
    hold(file.path)
    configs.apply(configs.plan.undo())
    assert not file.path.exists()


def test_what_the_holder_wrote_meanwhile_is_kept(configs, config_file, hold):
    file = config_file("cursor", OLD)
    hold(file.path, json.dumps(OLD | {"theirs": 1}, indent=2).encode())
    configs.apply(configs.plan.put(file, NEW))
    written = json.loads(file.path.read_bytes())
    assert (written["theirs"], list(written["mcpServers"])) == (1, ["old", "new"])


def test_a_file_that_stays_open_is_refused_and_nothing_is_left(configs, config_file):
    file = config_file("cursor", OLD)
    with file.path.open("rb"), pytest.raises(McptrayError, match="no program has the file locked"):
        configs.apply(configs.plan.switch(file, "old", False))
    assert [server.parked for server in configs.read(file).servers] == [False]
    assert (os.listdir(file.path.parent), configs.history()) == (["mcp.json"], [])


def test_a_read_waits_for_a_program_that_shares_nothing(configs, config_file, monkeypatch):
    import _winapi

    file = config_file("cursor", OLD)
    handle = _winapi.CreateFile(str(file.path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    monkeypatch.setattr(atomic, "time", SimpleNamespace(sleep=lambda _: _winapi.CloseHandle(handle)))
    assert [server.entry.name for server in configs.read(file).servers] == ["old"]
