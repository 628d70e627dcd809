"""A command line as one string, and as words. No variable is filled in, and no operator means anything."""

import re
import shlex
import sys
from collections.abc import Iterable


def split_words(line: str, *, escapes: bool = False) -> list[str] | None:
    """The words, less their quotes. None if a quote is never closed.

    A backslash is part of a Windows path, unless `escapes` makes it what it is in sh. A `#` starts no comment.
    """
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", "\\" if escapes else ""
    try:
        return list(lexer)
    except ValueError:
        return None


def join_words(words: Iterable[str], *, windows: bool = sys.platform == "win32", to_paste: bool = False) -> str:
    """Quoted as that system quotes. A mask and a form's ⟨field⟩ stay bare, unless it is to be pasted into a shell."""
    import subprocess

    def quoted(word: str) -> str:
        if not to_paste and re.fullmatch(r"[\w@%+=:,./*⟨⟩-]+", word):
            return word
        return subprocess.list2cmdline([word]) if windows else shlex.quote(word)

    return " ".join(map(quoted, words))
