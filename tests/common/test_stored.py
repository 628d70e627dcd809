import os
import stat
import sys

import pytest

from mcptray.common import stored
from mcptray.common.atomic import replacing, write_atomically
from mcptray.common.bundled.instances import Instances

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="modes and links are POSIX's")


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@posix_only
def test_a_write_keeps_the_link_and_the_mode(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_bytes(b"old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_atomically(link, b"new")
    assert (link.is_symlink(), target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (True, b"new", 0o640)


@posix_only
def test_our_files_and_their_folders_are_private(tmp_path):
    path = tmp_path / "a" / "b" / "file.json"
    stored.save(path, 1, {})
    assert [stat.S_IMODE(os.stat(p).st_mode) for p in (path, path.parent, path.parents[1])] == [0o600, 0o700, 0o700]


def test_an_undecodable_file_name_is_stored_and_comes_back(tmp_path):
    stored.save(tmp_path / "file.json", 1, {"root": "文档\udcff"})
    assert stored.load(tmp_path / "file.json", 1) == {"root": "文档\udcff"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"version": 2}', "newer mcptray"),
        ("{", "Repair it"),
        ("[]", "no format version"),
        ('{"version": true}', "“version” must be a whole number"),
        ("[" * 100_000, "Repair it"),
    ],
    ids=["newer", "cut", "no version", "odd version", "deep"],
)
def test_a_file_that_we_cannot_use_is_refused_with_advice(tmp_path, content, message):
    (tmp_path / "file.json").write_text(content)
    with pytest.raises(stored.StoredFileError, match=message):
        stored.load(tmp_path / "file.json", 1)


def test_a_secret_is_kept_apart_from_the_settings_and_goes_with_its_instance(tmp_path):
    instances = Instances(tmp_path)
    saved = instances.save("shop/db", "mysql", {"user": "app", "password": "密码 1"})
    assert instances.names() == ["system", "shop/db"]
    assert instances.values(instances.get("shop/db")) == {"user": "app", "password": "密码 1"}
    assert instances.places(saved) == {"password": "file"}
    assert "密码" not in "".join(file.read_text(encoding="utf-8") for file in instances.folder.iterdir())
    assert instances.save("shop/db", "mysql", {"user": "app", "password": "other"}) != saved
    instances.remove("shop/db")
    assert (instances.names(), instances.secrets.names()) == (["system"], [])
