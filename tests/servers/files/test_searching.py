import asyncio
import os
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcptray_servers.calls import limited
from mcptray_servers.files import walking
from mcptray_servers.files.encoding import BLOCK
from mcptray_servers.files.patterns import Glob
from mcptray_servers.files.protection import Protection
from mcptray_servers.files.roots import Roots


@pytest.fixture
def find(files, folder):
    def find(pattern, below="", **options):
        paths = files.data("find_files", directory=str(folder / below), pattern=pattern, **options)["paths"]
        return sorted(path.removeprefix(f"{folder}{os.sep}").replace(os.sep, "/") for path in paths)

    return find


@pytest.fixture
def search(files, folder):
    def search(pattern, **options):
        matches = files.data("search_text", directory=str(folder), pattern=pattern, **options)["matches"]
        return [(os.path.basename(match["path"]), match["line"], match["text"]) for match in matches]

    return search


def test_name_patterns(find, put):
    for name in ("README.md", "src/a.py", "src/deep/b.py", "docs/年度报告.txt", "pages/[id].tsx"):
        put(name, "")
    assert find("*.py") == find("**/*.py") == find("src/**/*.py") == ["src/a.py", "src/deep/b.py"]
    assert find("src/*.py") == find("./src/?.py") == ["src/a.py"]
    assert find("src/**") == ["src/a.py", "src/deep/", "src/deep/b.py"]
    assert find("readme") == ["README.md"]
    assert find("报告") == ["docs/年度报告.txt"]
    assert find("*.{md,txt}") == ["README.md", "docs/年度报告.txt"]
    assert find("[id].tsx") == ["pages/[id].tsx"]
    assert find("[ab].py") == ["src/a.py", "src/deep/b.py"]
    assert find("deep") == ["src/deep/"]


def test_a_pattern_may_be_written_out_in_full(find, folder, put):
    for name in ("a.py", "src/a.py"):
        put(name, "")
    assert find(str(folder / "src" / "*.py")) == ["src/a.py"]
    assert find(str(folder / "*.py")) == ["a.py"]


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [
        (r"^\s*def ", [4]),
        (r"\s+$", [6]),
        (r"^[^#\n]*\s*return", [5]),
        (r"^[^#]*return", [5]),
        (r":\s*\w", []),
        (r":\n\s*return", [4]),
    ],
)
def test_a_match_stays_within_its_line_unless_the_pattern_has_a_line_end(search, put, pattern, lines):
    put("a.py", "import os\r\n\r\n\r\ndef one():\r\n    return 1\r\n# return ")
    assert [line for _, line, _ in search(pattern)] == lines


def test_one_file_can_be_searched_even_if_it_is_ignored(files, put):
    put(".gitignore", "*.log")
    put("b.log", "needle")
    path = put("a.log", "hay\nneedle\n")
    matches = files.data("search_text", directory=path, pattern="needle")["matches"]
    assert matches == [{"path": path, "line": 2, "text": "needle"}]


def test_a_plain_space_finds_the_narrow_one_in_a_screenshots_name(files, find, folder, put):
    name = "Screenshot at 9.00.00\u202fAM.txt"
    put(name, "picture")
    assert find("9.00.00 AM") == [name]
    assert files.data("read_file", path=str(folder / name.replace("\u202f", " ")))["content"] == "picture"


@given(st.text("ab*?[]{},!-/\\^&~|.", min_size=1, max_size=12))
def test_any_name_pattern_is_understood(pattern):
    assert Glob(pattern).matches(os.path.join("a", "b")) in (True, False)


def test_gitignore_is_honoured_unless_asked(files, folder, find, search, put):
    put(".gitignore", "\ufeffbuild/\r\n*.log\r\n!keep.log\r\n/top.txt\r\n!\r\nbad\\\r\n[z-a]\r\n")
    put("sub/.gitignore", "!debug.log\nlocal.txt\n")
    names = ["a.log", "keep.log", "top.txt", "local.txt", "build/out.txt", "build/keep.log", ".git/config.txt"]
    names += ["sub/top.txt", "sub/local.txt", "sub/debug.log", "sub/other.log"]
    for name in names:
        put(name, "needle")
    assert find("*.{txt,log}") == ["keep.log", "local.txt", "sub/debug.log", "sub/top.txt"]
    assert len(search("needle")) == 4
    assert find("*.{txt,log}", include_ignored=True) == sorted(names)
    assert len(search("needle", include_ignored=True)) == len(names)
    assert find("*.log", below="sub") == ["sub/debug.log"]
    assert find("*.txt", below="build") == ["build/out.txt"]
    assert "include_ignored" in files.data("find_files", directory=str(folder), pattern="a.log")["note"]


RULE_NAMES = st.sampled_from(["a", "b", "*", "**", "?", "*.py", "x.py", "[^a]", "[[:lower:]]", "\\#c", "x.py  "])
RULES = st.tuples(
    st.sampled_from(["", "", "!", "/", "!/", "#"]),
    st.lists(RULE_NAMES, min_size=1, max_size=3).map("/".join),
    st.sampled_from(["", "", "/"]),
).map("".join)


@pytest.mark.skipif(not shutil.which("git"), reason="compares with git")
@given(outer=st.lists(RULES, max_size=4), inner=st.lists(RULES, max_size=2))
def test_what_is_skipped_is_what_git_skips(folder, find, put, outer, inner):
    if not (folder / ".git").exists():
        subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
        for parent in ("", "a/", "b/", "a/a/", "a/b/", "a/b/a/"):
            for name in ("x.py", "y", "#c"):
                put(parent + name, "")
    put(".gitignore", "\n".join(outer))
    put("a/.gitignore", "\n".join(inner))
    kept_by_git = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=folder, text=True)
    assert [path for path in find("*") if not path.endswith("/")] == sorted(kept_by_git.splitlines())


def test_a_gitignore_that_lists_what_to_keep(find, put):
    put(".gitignore", "*\n!*/\n!*.py\n")
    for name in ("a.py", "a.txt", "sub/b.py", "sub/b.txt"):
        put(name, "")
    assert find("*.*") == ["a.py", "sub/b.py"]


@pytest.mark.parametrize(
    ("tool", "key", "arguments"),
    [
        ("list_directory", "entries", {}),
        ("find_files", "paths", {"pattern": "*"}),
        ("search_text", "matches", {"pattern": "x"}),
    ],
)
def test_results_are_capped_and_the_pages_add_up(files, folder, put, tool, key, arguments):
    for number in range(250):
        put(f"{number}.txt", "x")
    arguments = {"path": str(folder), "directory": str(folder), **arguments}
    first, second = files.data(tool, **arguments), files.data(tool, offset=200, **arguments)
    assert (first["truncated"], second["truncated"]) == (True, False)
    assert "offset=200" in first["note"]
    assert first[key] + second[key] == files.data(tool, limit=10**9, **arguments)[key]
    assert len(first[key] + second[key]) == 250


def test_contents_are_searched_in_every_encoding_but_not_in_binary_files(search, put):
    for encoding in ("gbk", "utf-16", "utf-8"):
        put(encoding, "第一行\r\n错误：连接失败\r\n".encode(encoding))
    put("binary", "\0\1\2连接失败")
    assert search("连接.+败$") == [(name, 2, "错误：连接失败") for name in ("gbk", "utf-16", "utf-8")]
    assert search("失败", files="utf-*") == [(name, 2, "错误：连接失败") for name in ("utf-16", "utf-8")]


def test_search_options(files, folder, search, put):
    put("a.txt", "call(a+b)\n\nCALL call\nlast")
    assert search("(a+b", literal=True) == [("a.txt", 1, "call(a+b)")]
    assert [line for _, line, _ in search("^call", ignore_case=True)] == [1, 3]
    assert [line for _, line, _ in search("^")] == [1, 2, 3, 4]
    assert search("^$") == [("a.txt", 2, "")]
    assert "set literal" in files.refusal("search_text", directory=str(folder), pattern="(a+b")


def test_a_match_deep_in_a_long_line_gives_an_excerpt_and_later_lines_keep_their_numbers(search, put):
    put("a.txt", "x\n" + "y" * (2 * BLOCK - 5) + "needle" + "y" * 3 * BLOCK + "\n" + "z\n" * BLOCK + "needle\n")
    long_line, last_line = search("needle")
    assert long_line[1] == 2
    assert "yneedley" in long_line[2]
    assert len(long_line[2]) < 400
    assert last_line[1:] == (BLOCK + 3, "needle")


def test_no_pattern_wedges_the_server(files, folder, find, put):
    put("a" * 100, "a" * 5000 + "!")
    put(".gitignore", "*a" * 30 + "b")
    assert find("*a" * 100 + "b") == find("**/" * 300 + "b") == []
    assert "Use fewer" in files.refusal("find_files", directory=str(folder), pattern="{a,b}" * 100)
    for bomb in ("((a{1000}){1000}){1000}", "(?x)((a{1000}) {1000}) {1000}", "(" * 100 + "a" + ")+" * 100):
        assert "nested repeats" in files.refusal("search_text", directory=str(folder), pattern=bomb)
    slow = files.send("tools/call", name="search_text", arguments={"directory": str(folder), "pattern": "(a|aa)+$"})
    assert files.data("list_directory", path=str(folder))["total"] == 2
    # The match is limited in CPU time, so on a busy computer the call's own limit comes first.
    assert re.search("too long to match|time limit", files.reply_to(slow)["result"]["content"][0]["text"])


def test_a_search_that_runs_out_of_time_says_so(folder, put, monkeypatch):
    put("a.txt", "")
    monkeypatch.setattr(walking, "SEARCH_SECONDS", -1)

    async def find():
        async with limited(60):
            return walking.find(
                walking.Walk(
                    Roots([str(folder)], Protection(None, allow_credentials=False)),
                    str(folder),
                    "*",
                    include_ignored=False,
                ),
                0,
                9,
            )

    found = asyncio.run(find())
    assert found.truncated
    assert "time limit" in found.note
