"""Disks that ignore letter case, and folders that are kept in a cloud."""

import asyncio
import os
from types import SimpleNamespace

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from mcptray_servers.calls import limited
from mcptray_servers.files import searching
from mcptray_servers.files.protection import Protection
from mcptray_servers.files.roots import Roots
from mcptray_servers.files.walking import Walk


def in_a_call(function, *args):
    async def call():
        async with limited(60):
            return function(*args)

    return asyncio.run(call())


def roots_of(folder):
    return Roots([str(folder)], Protection(None, allow_credentials=False))


def test_another_letter_case_is_inside_where_the_disk_ignores_case(sandbox, monkeypatch):
    file = sandbox.write("Notes/a.txt", "a")
    if not (sandbox.home / "NOTES").exists():
        monkeypatch.setattr(os.path, "samefile", lambda one, other: one.lower() == other.lower())
    roots = roots_of(file.parent)
    assert in_a_call(roots.resolve, str(sandbox.home / "NOTES" / "a.txt")) == os.path.realpath(file)
    with pytest.raises(ToolError, match="credential file"):
        in_a_call(roots.resolve, str(sandbox.home / "NOTES" / ".env"))
    with pytest.raises(ToolError, match="outside"):
        in_a_call(roots.resolve, str(sandbox.home / "NOTES2" / "a.txt"))


def test_another_letter_case_is_outside_where_it_is_another_folder(sandbox):
    inside, outside = sandbox.write("Notes/a.txt", "a"), sandbox.write("notes/a.txt", "b")
    if inside.read_text() == "b":
        pytest.skip("this disk ignores case")
    with pytest.raises(ToolError, match="outside"):
        in_a_call(roots_of(inside.parent).resolve, str(outside))


@pytest.mark.parametrize(
    "marks", [{"st_flags": 0x40000020}, {"st_file_attributes": 0x400020}, {"st_file_attributes": 0x1000}]
)
def test_a_search_downloads_no_file_unless_it_is_the_one_named(sandbox, monkeypatch, marks):
    here, away = (os.path.realpath(sandbox.write(f"drive/{name}.txt", "word")) for name in ("here", "away"))
    lstat, open_regular, opened = os.lstat, searching.open_regular, []

    def marked(path, **options):
        status = lstat(path, **options)
        return SimpleNamespace(st_mode=status.st_mode, **marks) if path == away else status

    monkeypatch.setattr(os, "lstat", marked)
    monkeypatch.setattr(searching, "open_regular", lambda path: opened.append(path) or open_regular(path))
    roots, pattern = roots_of(os.path.dirname(here)), searching.compile_pattern("word", literal=True, ignore_case=False)

    def search(top):
        return in_a_call(searching.search, roots, Walk(roots, top, "*", include_ignored=False), pattern, 0, 10)

    found = search(os.path.dirname(here))
    assert [match.path for match in found.matches] == opened == [here]
    assert "1 files are only in the cloud" in found.note
    assert [match.path for match in search(away).matches] == [away]
