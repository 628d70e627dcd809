"""The parts of the installers' build that need no download. The workflow `installers.yml` tries what it builds."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OURS = r"C:\Users\Zoë\AppData\Local\Programs\mcptray\bin"


@pytest.fixture
def module(monkeypatch):
    for folder in ("packaging", "packaging/nsis"):
        monkeypatch.syspath_prepend(ROOT / folder)
    return importlib.import_module


def test_the_folder_does_not_hide_the_library_of_its_name():
    subprocess.run([sys.executable, "-c", "import packaging.version"], cwd=ROOT, check=True)


def test_every_qt_module_that_the_app_imports_is_shipped(module):
    source = "".join(path.read_text("utf-8") for path in (ROOT / "desktop").rglob("*.py"))
    assert set(re.findall(r"PySide6(?:\.| import )(Qt\w+)", source)) == set(module("qt_parts").MODULES)


def test_qt_keeps_only_what_is_loaded_and_what_that_needs(module, tmp_path):
    kept = {
        "__init__.py": "",
        "QtGui.abi3.so": "libQt6Gui.so.6",
        "Qt/lib/libQt6Gui.so.6": "LIBICU.SO.73",
        "Qt/lib/libicu.so.73": "libQt6Gui.so.6",
        "Qt/plugins/platforms/libqcocoa.dylib": "@rpath/QtDBus.framework/Versions/A/QtDBus",
        "Qt/lib/QtDBus.framework/Versions/A/QtDBus": "",
    }
    unused = {"QtGui.pyi": "", "Qt/plugins/platforms/libqvnc.so": "libQt6Network.so.6", "Qt/lib/libQt6Network.so.6": ""}
    for name, content in (kept | unused).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    module("qt_parts").prune(tmp_path)
    assert {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()} == set(kept)


def test_openssl_is_pointed_at_the_systems_certificates_without_moving_a_byte(module):
    library = b"a\0/build/_h_env_placehold_pla/ssl/cert.pem\0b"
    changed = module("runtime").with_system_certificates(library)
    assert changed == b"a\0/etc/ssl/cert.pem".ljust(len(library) - 1, b"\0") + b"b"
    with pytest.raises(ValueError, match="not found"):
        module("runtime").with_system_certificates(b"/elsewhere/ssl/cert.pem\0")


def test_nothing_is_shipped_without_its_licence(module, tmp_path):
    with pytest.raises(SystemExit, match="library has no licence text"):
        module("licences").add(tmp_path, "library", "1.0", {})


@pytest.mark.parametrize("path", ["", r"%USERPROFILE%\bin;", r'"C:\a b";;C:\c', ";".join([r"C:\long"] * 2000)], ids=len)
def test_windows_path_gains_one_folder_and_is_given_back_as_it_was(module, path):
    changed_path = module("setup_steps").changed_path
    installed = changed_path(path, OURS, True)
    assert installed == (f"{path};{OURS}" if path else OURS)
    assert changed_path(installed, OURS.upper() + "\\", True) == installed
    assert changed_path(installed, OURS, False) == path
