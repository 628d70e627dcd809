import sys
from pathlib import Path

import pytest

from mcptray.common.errors import McptrayError
from mcptray.system.installation import Installation
from mcptray.system.programs import own_program

RELAY = "mcptray-relay.exe" if sys.platform == "win32" else "mcptray-relay"


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


@pytest.mark.parametrize(
    ("sign", "prefix", "kind", "removal"),
    [
        ("it/versions/1/installed-by-windows", "it/versions/1", "windows", "Settings"),
        ("it/versions/1/installed-by-deb", "it/versions/1", "deb", "apt remove mcptray"),
        ("it/Contents/Resources/python/installed-by-macos", "it/Contents/Resources/python", "macos", "Trash"),
        ("it/uv-receipt.toml", "it", "uv", "uv tool uninstall"),
        ("it/pipx_metadata.json", "it", "pipx", "pipx uninstall"),
        ("it/desktop/mcptray/__init__.py", "it/.venv", "clone", "Delete the folder"),
        ("it/pyvenv.cfg", "it", "pip", "-m pip uninstall"),
    ],
)
def test_each_kind_is_told_from_its_files(tmp_path, sign, prefix, kind, removal):
    touch(tmp_path / sign)
    found = Installation.around(tmp_path / prefix)
    assert found == Installation(kind, tmp_path / "it")
    assert removal in found.how_to_remove


def test_entries_name_no_version(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(touch(tmp_path / "versions/1/installed-by-deb").parent))
    relay = touch(tmp_path / "bin" / RELAY)
    assert own_program("mcptray-relay") == relay


@pytest.mark.parametrize("folder", ["/Volumes/mcptray", "/private/var/folders/x/T/AppTranslocation/1F/d"])
def test_no_entry_names_a_path_that_will_vanish(monkeypatch, folder):
    monkeypatch.setattr(Installation, "current", lambda: Installation("macos", Path(folder, "mcptray.app")))
    with pytest.raises(McptrayError, match="drag it into Applications"):
        own_program("mcptray-relay")
