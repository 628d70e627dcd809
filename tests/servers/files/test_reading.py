import base64
import contextlib
import json
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcptray_servers.files.encoding import BLOCK
from tests.support.rpc import text_of
from tests.support.waiting import wait_until

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)


@pytest.mark.parametrize(
    ("text", "saved_as", "reported"),
    [
        ("plain\n", "ascii", "utf-8"),
        ("你好，世界 😀\r\n", "utf-8", "utf-8"),
        ("\x1b[31m失败\x1b[0m\n", "utf-8-sig", "utf-8"),
        ("a \ufffd b", "utf-8", "utf-8"),
        ("中", "utf-16", "utf-16-le"),
        ("第一行\r\nsecond\r\n", "utf-16-le", "utf-16-le"),
        ("第一行\r\nsecond\r\n", "utf-16-be", "utf-16-be"),
        ("hi", "utf-32", "utf-32-le"),
        ("中", "gbk", "gb18030"),
        ("联通", "gbk", "gb18030"),
        ("hello", "utf-16-le", "utf-16-le"),
        ("繁體中文測試", "big5", "big5hkscs"),
        ("こんにちは", "shift_jis", "cp932"),
        ("안녕하세요", "euc_kr", "cp949"),
        *(("привет мир", name, name) for name in ("cp1251", "koi8-r")),
        *((word, "utf-8", "utf-8") for word in ("é α", "¿á?", "мир", "αβ", "ε²", "ҡа", "հայ", "ħġ")),
        ("机密。", "gbk", "gb18030"),
        ("名称,数量\r\n苹果,3\r\n", "gbk", "gb18030"),
        *((word, "gbk", "gb18030") for word in ("a中", "朱镕基", "A与B")),
        *((word, "cp1252", "cp1252") for word in ("São Paulo", "25°C", "Größe")),
        *((word, name, name) for word in ("Müller", "½ cup", "“可写”\r\n") for name in ("utf-16-le", "utf-16-be")),
    ],
)
def test_text_is_read_in_its_own_encoding(files, put, text, saved_as, reported):
    result = files.call("read_file", path=put("a.txt", text.encode(saved_as)))
    assert result["content"][0]["text"] == result["structuredContent"]["content"] == text
    assert result["structuredContent"]["encoding"] == reported
    assert reported == "utf-8" or reported in result["content"][1]["text"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_the_encoding_is_found_after_much_ascii_and_in_one_long_line(files, put, encoding):
    path = put("a.log", ("ascii\n" * 100_000 + "x" + "数据库连接失败" * 20_000).encode(encoding))
    assert files.data("read_file", path=path, tail=1, max_length=7)["content"] == "数据库连接失败"


@pytest.mark.parametrize(
    ("comment", "encoding"), [("初始提交", "gbk"), ("指定連線端點", "gbk"), ("Optionen für das Parsen", "cp1252")]
)
def test_one_comment_decides_the_encoding_of_much_code(files, folder, put, comment, encoding):
    code = "def add(first, second):\n    return first + second\n" * 500
    path = put("a.py", f"{code}# {comment}\n{code}".encode(encoding))
    assert files.data("read_file", path=path, line=1001, head=1)["content"] == f"# {comment}\n"
    assert [
        match["line"] for match in files.data("search_text", directory=str(folder), pattern=comment)["matches"]
    ] == [1001]


def test_a_damaged_gbk_log_comes_with_advice_that_works(files, put):
    line = "连接数据库失败\n".encode("gbk")
    path = put("a.log", line[:3] + b"\n" + line)
    assert "gbk" in files.data("read_file", path=path)["note"]
    assert files.data("read_file", path=path, tail=1, encoding="gbk")["content"] == "连接数据库失败\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((word, "gbk") for word in ("系统", "学习", "目录", "状态=未知\r\n", "实时图片", "學習")),
        *((word, "cp1252") for word in ("Müller, café crème", "OPÇÃO")),
    ],
)
def test_a_few_words_that_fit_several_encodings_come_with_advice(files, put, text, encoding):
    assert encoding in files.data("read_file", path=put("a.txt", text.encode(encoding)))["note"]
    assert files.data("read_file", path=put("b.txt", "系统找不到指定的路径。".encode("gbk")))["note"] == ""


def test_bytes_that_are_text_in_both_utf_8_and_gbk_say_so(files, put):
    path = put("a.txt", "谢谢".encode("gbk"))
    assert "encoding=gbk" in files.data("read_file", path=path)["note"]
    assert files.data("read_file", path=path, encoding="gbk")["content"] == "谢谢"
    assert files.data("read_file", path=put("b.txt", "café"))["note"] == ""


def test_a_file_uri_is_a_path(files, put):
    assert files.data("read_file", path=Path(put("笔记 1.txt", "hello")).as_uri())["content"] == "hello"


def test_a_damaged_byte_does_not_garble_the_rest(files, put):
    data = files.data("read_file", path=put("a.log", "连接数据库失败\n".encode() + b"\xe4\n"))
    assert data["content"] == "连接数据库失败\n\ufffd\n"
    assert "not valid utf-8" in data["note"]


def test_an_encoding_can_be_named(files, put):
    path = put("a.txt", "繁體中文".encode("big5"))
    assert files.data("read_file", path=path, encoding="Big5")["content"] == "繁體中文"
    assert files.data("read_file", path=put("b.txt", b"\xfe\xff\0a"), encoding="utf-16")["content"] == "a"
    for unusable in ("klingon", "zlib", "rot13", "idna", "a\0"):
        assert "no text encoding" in files.refusal("read_file", path=path, encoding=unusable)


@pytest.mark.parametrize(
    "content",
    [
        bytes(range(256)),
        b"\0\1\2\3",
        b"one two \0three four\n",
        b"./a\0./b\0",
        b"\x7fELF\2\1\1\0\0\0 \0",
        b"\x01\x02\xff\x80",
    ],
)
def test_a_binary_file_is_called_binary(files, put, content):
    assert "binary" in files.refusal("read_file", path=put("a.txt", content))


def test_an_image_is_returned_as_an_image(files, put):
    [block] = files.call("read_file", path=put("no extension", PNG))["content"]
    assert (block["type"], block["mimeType"], base64.b64decode(block["data"])) == ("image", "image/png", PNG)
    assert "smaller" in files.refusal("read_file", path=put("large.png", PNG + bytes(4_000_000)))
    assert files.data("read_file", path=put("text.png", "not an image"))["content"] == "not an image"


def test_mistakes_say_what_to_do(files, folder, put):
    assert "list_directory" in files.refusal("read_file", path=str(folder))
    assert "find_files" in files.refusal("read_file", path=str(folder / "absent"))
    assert "Make two calls" in files.refusal("read_file", path=put("a", "a"), head=1, tail=1)
    assert "offset" in files.refusal("read_file", path=put("a", "a"), offset=-1)
    assert "empty" in text_of(files.call("read_file", path=put("a", "")))
    assert "no text in that part" in text_of(files.call("read_file", path=put("a", "a"), offset=10**30))


# In UTF-16, U+0A41 then U+4E00 hold the bytes of a newline across two characters.
@given(
    text=st.text("ab中😀\u0a41\u4e00\r\n\n", max_size=30),
    encoding=st.sampled_from(["utf-8", "utf-16-le", "utf-16-be"]),
    count=st.integers(0, 5),
    length=st.integers(1, 12),
)
def test_every_part_is_what_slicing_the_whole_text_gives(files, put, text, encoding, count, length):
    path = put("a.txt", ("\ufeff" + text).encode(encoding))
    *ended, last = text.split("\n")
    lines = [line + "\n" for line in ended] + ([last] if last else [])
    tail = "".join(lines[-count:] if count else [])

    def read(**part):
        return files.data("read_file", path=path, **part)

    def in_pages(**part):
        pages = [read(offset=0, max_length=length, **part)]
        while pages[-1]["truncated"]:
            pages.append(read(offset=pages[-1]["next_offset"], max_length=length, **part))
        return "".join(page["content"] for page in pages)

    assert read(head=count)["content"] == "".join(lines[:count])
    assert read(line=count + 1, head=2)["content"] == "".join(lines[count : count + 2])
    short_tail = read(tail=count, max_length=length)
    assert (short_tail["content"], short_tail["truncated"]) == (tail[-length:], len(tail) > length)
    assert in_pages() == text
    assert in_pages(tail=count) == tail


def test_parts_that_cross_a_block_are_whole(files, put):
    lines = [f"第{number}行\n" for number in range(1, 60_001)]
    text = "".join(lines)
    path = put("a.txt", text)
    across = len(text.encode()[:BLOCK].decode(errors="ignore")) - 50
    assert files.data("read_file", path=path, offset=across, max_length=100)["content"] == text[across : across + 100]
    assert files.data("read_file", path=path, tail=22_000, max_length=200_000)["content"] == "".join(lines[-22_000:])
    page = files.data("read_file", path=path, line=50_000, max_length=8)
    assert page["content"] == "第50000行\n"
    assert files.data("read_file", path=path, offset=page["next_offset"], head=1)["content"] == "第50001行\n"


def test_a_large_file_gives_a_capped_reply_that_says_how_to_go_on(files, put):
    path = put("large.txt", b"0123456789abcdefghi\n" * 2_500_000)
    for wanted in ({}, {"max_length": 10**12}, {"head": 10**12}, {"tail": 10**12}):
        result = files.call("read_file", path=path, **wanted)
        assert len(json.dumps(result)) < 500_000
        assert result["structuredContent"]["truncated"]
        assert "offset=" in result["content"][1]["text"]


def is_removed(path):
    with contextlib.suppress(PermissionError):  # Windows keeps a file that is open.
        path.unlink()
    return not path.exists()


def test_gigabytes_and_a_20_mb_line_take_no_more_memory_than_a_page(files, folder, put):
    line = put("line.txt", b"start" + b"x" * 20_000_000 + b"end")
    with open(log := put("huge.log", "first\n" * 5000), "r+b") as file:
        file.seek(5 * 2**30)
        file.write(b"\nbefore\nlast\n")
    server = psutil.Process(files.process.pid)
    before = server.memory_info().rss
    assert files.data("read_file", path=line, head=1)["content"].startswith("startx")
    assert files.data("read_file", path=line, tail=1)["content"].endswith("xend")
    assert files.data("read_file", path=line, offset=20_000_004)["content"] == "xend"
    assert files.data("read_file", path=log, head=1)["content"] == "first\n"
    assert files.data("read_file", path=log, tail=2)["content"] == "before\nlast\n"
    assert files.data("read_file", path=log, offset=200_000_000, max_length=1)["next_offset"] == 200_000_001
    assert server.memory_info().rss - before < 15_000_000

    reading = files.send("tools/call", name="read_file", arguments={"path": log, "line": 10**9})
    files.request("ping")
    files.notify("notifications/cancelled", requestId=reading)
    assert files.logged("1000000000", "outcome=cancelled")
    wait_until(lambda: is_removed(folder / "huge.log"), "the server to close the file")
