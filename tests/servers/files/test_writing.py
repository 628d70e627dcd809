import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mcptray_servers.files.writing import LARGEST_EDITED
from tests.support.rpc import serve


def content(path):
    return Path(path).read_bytes()


def test_overwriting_needs_confirm(files, folder):
    path = str(folder / "new" / "deep" / "a.txt")
    assert files.data("write_file", path=path, content="一\r\n")["created"]
    assert "confirm=true" in files.refusal("write_file", path=path, content="two")
    assert content(path) == "一\r\n".encode()
    assert not files.data("write_file", path=path, content="two", confirm=True)["created"]
    assert content(path) == b"two"
    assert os.listdir(folder / "new" / "deep") == ["a.txt"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not replace a file that is open")
def test_a_write_is_atomic_and_keeps_the_mode(files, put):
    path = put("run.sh", "old\n")
    os.chmod(path, 0o751)
    with open(path, "rb") as earlier_reader:
        files.data("edit_file", path=path, old="old", new="new")
        files.data("append_file", path=path, content="more\n")
        assert content(path) == b"new\nmore\n"
        files.data("write_file", path=path, content="all", confirm=True)
        assert earlier_reader.read() == b"old\n"
    assert os.stat(path).st_mode & 0o777 == 0o751


def test_pieces_appended_at_the_same_time_all_arrive(files, folder):
    path, pieces = str(folder / "a.txt"), [f"piece {number}\n" for number in range(20)]
    sent = [files.send("tools/call", name="append_file", arguments={"path": path, "content": it}) for it in pieces]
    assert not any(files.reply_to(request)["result"].get("isError") for request in sent)
    assert sorted(content(path).decode().splitlines(keepends=True)) == sorted(pieces)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("", "gbk"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_edits_and_appends_keep_the_encoding_and_newlines(files, put, mark, encoding, newline):
    def saved(text):
        return (mark + text.replace("\n", newline)).encode(encoding)

    path = put("a.txt", saved("名称：苹果\n数量：3\n备注：无\n"))
    files.data("edit_file", path=path, old="苹果\n数量：3", new="香蕉\n产地：海南\n数量：5")
    files.data("append_file", path=path, content="结束\n")
    assert content(path) == saved("名称：香蕉\n产地：海南\n数量：5\n备注：无\n结束\n")


@given(*[st.lists(st.sampled_from(["a", "中", "\n", "\r\n"]), max_size=6).map("".join)] * 3)
def test_an_edit_changes_no_other_byte_of_a_file_with_mixed_newlines(files, put, before, middle, after):
    plain, old = ((text).replace("\r\n", "\n") for text in (before + middle + after, middle))
    assume(old and plain.find(old) == plain.rfind(old))
    path = put("a.txt", before + middle + after)
    files.data("edit_file", path=path, old=old, new="X")
    assert content(path).decode() == before + "X" + after


@pytest.mark.parametrize(
    ("original", "old", "new", "reason"),
    [
        (b"one\n", "two", "x", "not found"),
        (b"same\nother\nsame\n", "same", "x", "lines 1 and 3"),
        (b"aaa", "aa", "x", "more than once"),
        (b"one", "", "x", "old is empty"),
        (b"key\0\1\2", "key", "x", "binary"),
        ("连接数据库失败 key ".encode() + b"\xff", "key", "x", "could damage other text"),
        (b"\xff\xfek\0e\0y\0\n", "key", "x", "could damage other text"),
        ("你好，世界".encode("gbk"), "世界", "😀", "gbk, has no"),
    ],
)
def test_an_edit_that_is_not_safe_changes_nothing(files, folder, put, original, old, new, reason):
    path = put("a.txt", original)
    assert reason in files.refusal("edit_file", path=path, old=old, new=new)
    assert content(path) == original
    assert os.listdir(folder) == ["a.txt"]


def test_an_unknown_argument_stops_a_write_and_is_pointed_out_after_a_read(files, put):
    path = put("a.txt", "one")
    assert "no parameter 'dryRun'" in files.refusal("edit_file", path=path, old="one", new="two", dryRun=True)
    text, remark = (block["text"] for block in files.call("read_file", path=path, lines=1)["content"])
    assert text == "one"
    assert remark.startswith("Ignored: 'lines'. The parameters are: path, max_length")


def test_an_append_to_damaged_text_is_refused(files, put):
    path = put("a.txt", original := "连接数据库失败".encode() + b"\xe4")
    assert "could damage" in files.refusal("append_file", path=path, content="x")
    assert content(path) == original


def test_a_read_only_file_a_folder_and_a_missing_file_are_refused(files, folder, put):
    path = put("a.txt", "keep")
    os.chmod(path, 0o444)
    assert "read-only" in files.refusal("write_file", path=path, content="x", confirm=True)
    assert "is a folder" in files.refusal("write_file", path=str(folder), content="x", confirm=True)
    assert "names a folder" in files.refusal("write_file", path=f"{folder}/new/", content="")
    assert "no file" in files.refusal("edit_file", path=str(folder / "absent"), old="a", new="b")
    assert "The system refused" in files.refusal("write_file", path=f"{path}/below.txt", content="x")
    assert content(path) == b"keep"


def test_a_file_too_large_to_edit_can_still_be_appended_to(files, put):
    original = b"0123456789abcd\r\n" * (LARGEST_EDITED // 16 + 1)
    path = put("large.log", original)
    assert "cannot be edited" in files.refusal("edit_file", path=path, old="a", new="b")
    files.data("append_file", path=path, content="end\n")
    assert content(path) == original + b"end\r\n"


def test_a_program_that_has_the_file_open_goes_on_writing_to_it(files, folder):
    with open(path := folder / "app.log", "ab", buffering=0) as program:
        program.write(b"one\n")
        files.data("append_file", path=str(path), content="model\n")
        program.write(b"two\n")
    assert content(path) == b"one\nmodel\ntwo\n"


def test_two_processes_lose_none_of_each_others_edits_and_appends(files, files_home, root, folder, put):
    path = put("a.txt", "".join(f"<{who}{number}>\n" for who in "ab" for number in range(40)))

    def work(server, who):
        for number in range(40):
            server.data("edit_file", path=path, old=f"<{who}{number}>", new=f"edited-{who}{number}")
            server.data("append_file", path=path, content=f"added-{who}{number}\n")

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, (files, serve(files_home, "files", root=root, write="true")), "ab"))
    expected = [f"{what}-{who}{number}" for what in ("edited", "added") for who in "ab" for number in range(40)]
    assert sorted(content(path).decode().split()) == sorted(expected)
    assert os.listdir(folder) == ["a.txt"]


@pytest.mark.parametrize(
    ("encoding", "text", "added"),
    [
        ("big5", "這是一個繁體中文的檔案，用來測試編碼。\n", "結束"),
        ("shift_jis", "これは日本語のテキストです。\n", "終わり"),
        ("euc_kr", "이것은 한국어로 작성된 파일입니다.\n", "끝"),
        ("cp1251", "Это файл на русском языке.\n", "конец"),
    ],
)
def test_a_file_with_enough_text_is_written_in_its_guessed_encoding(files, put, encoding, text, added):
    files.data("append_file", path=(path := put("a.txt", text.encode(encoding))), content=added)
    assert content(path) == (text + added).encode(encoding)


@pytest.mark.parametrize(
    ("encoding", "text", "added"), [("big5", "中文", "王"), ("gbk", "系统", "王"), ("cp1252", "café", "è")]
)
def test_a_doubtful_encoding_takes_only_ascii_until_it_is_named(files, put, encoding, text, added):
    path = put("a.txt", f"key = {text}".encode(encoding))
    assert "uncertain" in files.refusal("append_file", path=path, content=added)
    assert "uncertain" in files.refusal("edit_file", path=path, old="key", new=added)
    files.data("edit_file", path=path, old="key", new="name")
    files.data("append_file", path=path, content=added, encoding=encoding)
    assert content(path) == f"name = {text}{added}".encode(encoding)
