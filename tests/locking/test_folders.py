"""A locked copy's folder and files, against what Windows does with them."""

import builtins
import os
import sys
import threading
from types import SimpleNamespace

import pytest

from mcptray.common.managed import files
from mcptray.common.managed.locks import Copy
from mcptray.common.managed.options import Options
from mcptray.locking import copies

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses these")


@on_windows
def test_a_copy_goes_though_a_file_is_read_only_deep_down_or_open_for_a_moment(tmp_path):
    folder = tmp_path / "copy"
    os.makedirs(deep := "\\\\?\\" + str(folder.joinpath(*["node_modules"] * 24)))
    for path in (os.path.join(deep, "index.js"), folder / "read-only", folder / "open"):
        open(path, "w").close()
    (folder / "read-only").chmod(0o444)
    threading.Timer(0.1, (folder / "open").open().close).start()
    copies.discard(folder)
    assert not folder.exists()


def test_what_lies_behind_a_junction_is_not_the_copys(sandbox, monkeypatch):
    folder = sandbox.write("copy/node_modules/own/index.js", "own").parents[2]
    junction, lstat = sandbox.write("copy/node_modules/linked/work.js", "the user's").parent, os.lstat
    as_junction = SimpleNamespace(st_mode=0o40777, st_reparse_tag=0xA0000003)
    monkeypatch.setattr(os, "lstat", lambda path, **more: as_junction if path == str(junction) else lstat(path, **more))
    copies.seal(copy := Copy(folder=str(folder)))
    assert copy.size == len("own")


@on_windows
def test_a_file_that_is_being_replaced_is_not_read_as_empty(sandbox, monkeypatch):
    files.write(Options.path(sandbox.data_dir, "notes"), {"hidden": {"delete": {"*": True}}})
    refusals, really_open = [PermissionError()] * 2, open

    def refusing(*args):
        if refusals:
            raise refusals.pop()
        return really_open(*args)

    with monkeypatch.context() as patch:
        patch.setattr(builtins, "open", refusing)
        options = Options.read(sandbox.data_dir, "notes")
    assert options.hidden_in("cursor") == {"delete"}
