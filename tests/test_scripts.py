"""The README's two commands, on a Python that mcptray itself does not run on."""

import ast
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from mcptray.cli.main import mcptray

ROOT = Path(__file__).parents[1]
STORE = r"C:\Program Files\WindowsApps\PythonSoftwareFoundation.Python.3.12_3.12.2800.0_x64__qbz5n2kfra8p0"
READ_BY_OLD_PYTHON = (
    *("scripts/bootstrap.py", "scripts/start.py", "scripts/test.py", "desktop/mcptray/__init__.py"),
    *("desktop/mcptray/system/pythons.py", "desktop/mcptray/system/qt_libraries.py"),
)


@pytest.fixture
def bootstrap(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    import bootstrap

    return bootstrap


@pytest.mark.parametrize("path", READ_BY_OLD_PYTHON)
def test_python_3_9_can_read_it(path):
    text = (ROOT / path).read_text(encoding="utf-8")
    ast.parse(text, feature_version=(3, 9))
    assert " | " not in text or "from __future__ import annotations" in text


def test_it_passes_over_pythons_that_do_not_start(bootstrap, monkeypatch, tmp_path):
    monkeypatch.setattr(bootstrap, "installed_pythons", lambda: [tmp_path / "gone", sys.executable])
    assert bootstrap.find_python().version == list(sys.version_info[:2])


@pytest.mark.parametrize(("prefix", "words"), [("/usr", "needs Python 3.99"), (STORE, "Microsoft Store")])
def test_with_no_suitable_python_it_says_what_to_do(bootstrap, monkeypatch, prefix, words):
    monkeypatch.setattr(bootstrap, "OLDEST", (3, 99))
    monkeypatch.setattr(bootstrap.shutil, "which", lambda *_, **__: None)
    monkeypatch.setattr(sys, "base_prefix", prefix)
    with pytest.raises(SystemExit, match=f"{words}.*python.org.*run this again"):
        bootstrap.find_python()


def test_on_the_stores_python_only_the_way_out_works(monkeypatch):
    monkeypatch.setattr(sys, "base_prefix", STORE)
    for arguments in ([], ["list"]):
        refused = CliRunner().invoke(mcptray, arguments)
        assert refused.exit_code == 1 and "python.org" in refused.stderr
    assert CliRunner().invoke(mcptray, ["detach"]).exit_code == 0
