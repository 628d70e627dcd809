"""A file that is not Unicode is rewritten only in the encoding that the user chooses."""

import contextlib
import os
import subprocess

import pytest

from mcptray.system.programs import own_program
from tests.doctor.config.practice import SOUND, TABLE
from tests.support.supervising import posix_only

CHOOSE = "Choose the encoding, and save the file as UTF-8"


def with_word(text, word):
    return text.replace('"SERVER"', f'"SERVER", "{word}"')


@pytest.mark.parametrize("client", ["cursor", "codex"])
@pytest.mark.parametrize(
    ("word", "name", "codec"),
    [
        ("王", "gbk", "gbk"),
        ("許功蓋", "big5", "big5"),
        ("表示", "shift-jis", "shift-jis"),
        ("김", "euc-kr", "euc-kr"),
        ("Иван", "windows-1251", "cp1251"),
        ("café", "windows-1252", "cp1252"),
        ("Łódź", "windows-1250", "cp1250"),
    ],
)
def test_the_right_reading_is_shown_and_can_be_chosen(practice, client, word, name, codec):
    text = with_word(TABLE if client == "codex" else SOUND, word)
    path = practice.write(client, text, codec)
    finding = practice.cause(client, None)
    # The second byte of some characters is a backslash, which breaks the JSON too.
    is_fatal = client == "codex" or b"\\" in word.encode(codec)
    assert (finding.id, finding.severity) == ("bom", "error" if is_fatal else "warning")
    assert "is not saved as UTF-8" in finding.title and not finding.fixable
    assert any(name in line and line.endswith(f": {word}") for line in finding.evidence.splitlines())
    practice.choose(client, None, "bom", CHOOSE, {"encoding": name})
    assert path.read_bytes() == practice.filled(text).encode()


@pytest.mark.parametrize(
    "text",
    [
        with_word(SOUND, "王"),
        with_word(SOUND, "王").replace('", "args', '" "args'),
        with_word(SOUND, "王").replace("mcpServers", "mcpservers"),
        with_word(SOUND, "王").replace('"command"', '"Command"'),
    ],
    ids=["alone", "comma", "key", "field"],
)
def test_no_other_fix_carries_a_guess_into_the_file(practice, text):
    path = practice.write("cursor", text, "gbk")
    before = path.read_bytes()
    run = practice.fix_all("cursor")
    assert path.read_bytes() == before
    assert {found.id for report in run.reports for found in report.findings if found.fixes} == {"bom"}
    practice.choose("cursor", None, "bom", CHOOSE, {"encoding": "gbk"})
    assert practice.cured("cursor") == {"notes"}
    assert '"王"' in path.read_text("utf-8")


def test_an_entry_is_not_copied_out_of_a_wrong_file_on_a_guess(practice):
    practice.write(".claude/settings.json", with_word(SOUND, "王"), "gbk")
    finding = practice.cause("claude-code")
    assert (finding.id, finding.fixes) == ("wrong-file", ())


def test_lines_that_are_already_utf8_can_be_kept(practice):
    table = practice.filled(with_word(TABLE, "王"))
    path = practice.write("codex", "# 我的笔记\n".encode() + table.encode("gbk"))
    practice.choose("codex", None, "bom", CHOOSE, {"encoding": "utf-8+gbk"})
    assert path.read_text("utf-8") == "# 我的笔记\n" + table


def test_a_secret_is_not_among_the_samples(practice):
    practice.write("codex", with_word(TABLE, "王") + 'env = {DB_PASSWORD = "密码hunter22"}\n', "gbk")
    assert "hunter22" not in practice.cause("codex", None).evidence


def test_without_a_terminal_the_encoding_must_be_named(practice, sandbox):
    path = practice.write("codex", with_word(TABLE, "王"), "gbk")
    before = path.read_bytes()
    assert "gbk: 王" in sandbox.run("doctor", "--fix", stdin="gbk\n", expect=1).stdout
    assert "--answer encoding=" in sandbox.run("doctor", "--apply", "bom", expect=2).stderr
    assert path.read_bytes() == before
    sandbox.run("doctor", "--apply", "bom", "--answer", "encoding=gbk")
    assert path.read_text("utf-8") == before.decode("gbk")


@posix_only
@pytest.mark.parametrize(("typed", "encoding"), [("GBK\n", "utf-8"), ("\n", "gbk")])
def test_at_a_terminal_fix_shows_the_readings_and_asks(practice, sandbox, typed, encoding):
    path = practice.write("codex", with_word(TABLE, "王"), "gbk")
    ours, theirs = os.openpty()
    doctor = sandbox.start(
        own_program("mcptray"), "doctor", "--fix", stdin=theirs, stderr=theirs, stdout=subprocess.PIPE
    )
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as terminal:
        shown = b""
        while b"Enter leaves" not in shown:
            shown += terminal.read(4096)
        assert "gbk: 王" in shown.decode()
        terminal.write(typed.encode())
        with contextlib.suppress(OSError):  # Linux's way of saying that the terminal has been closed.
            terminal.read()
    doctor.communicate()
    assert path.read_bytes() == practice.filled(with_word(TABLE, "王")).encode(encoding)
