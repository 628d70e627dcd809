"""Splits a README's command lines into words, as sh, cmd or PowerShell would have."""

import re

from mcptray.common.shellwords import split_words

_CONTINUATION = re.compile(r"(?:\\|(?<=\s)[`^])[ \t]*\n[ \t]*")
_PROMPT = re.compile(r"^\s*(?:PS[^>\n]{0,200}>|[A-Z]:\\[^>\n]{0,200}>|[$%>❯&])\s+")
# Such as "Run this:" before a command on the same line.
_LABEL = re.compile(r"^[\w ,'.]{1,60}(?:: +|： *)(?=(?:npx|uvx|docker run|\w+ mcp add) |https?://\S+$)")
_WINDOWS_PATH = re.compile(r"(?<!\w)[A-Za-z]:\\|(?<![^\s\"'=])(?:\.{1,2}|%\w+%|\$\{\w+\}|\\)\\\w")
_ANGLED = re.compile(r"<[^\W\d][^<>\n]{0,80}>")
# Word processors and blogs put these in place of what was typed.
_TYPOGRAPHY = str.maketrans({"\u00a0": " ", "\u3000": " ", "\u200b": ""})
_CURLY_QUOTES = ((r"(?<![^\s=])[“”]([^“”\"]*)[“”]", r'"\1"'), (r"(?<![^\s=])[‘’]([^‘’']*)[‘’]", r"'\1'"))
_LONG_DASH = re.compile(r"(?<=\s)[–—](?=([A-Za-z]\b)?)")
# Lower case is left alone, as in a password such as pa$word.
_VARIABLE = re.compile(r"(?<![\w\\])\$(?:env:)?([A-Z_]{2}[A-Z0-9_]*)\b(?!\s*=)|%([A-Z_]{3}[A-Z0-9_]*)%|\$\((pwd)\)")
# A # starts a comment only at the start of a word, and so not in a URL.
_QUOTED_OR_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|(?<!\S)#.*""")
_HELD_SPACE = "\ue000"
_QUOTED_JSON = re.compile(r"(?<= )'\s*+\{[^']*+'")
# Words past this are not a command that anybody typed, and shlex is slow.
_LONGEST_LINE = 32_768


def commands_in(text: str) -> list[list[str]]:
    """The words of each line, with variables as ${NAME}. A line with a quote that is never closed is prose."""
    text = _CONTINUATION.sub(" ", text.translate(_TYPOGRAPHY))
    # Only JSON in quotes, as `claude mcp add-json` takes it, goes on over several lines.
    text = _QUOTED_JSON.sub(lambda found: found[0].replace("\n", " "), text)
    lines = (_with_braced_variables(_PROMPT.sub("", _LABEL.sub("", line))) for line in text.split("\n"))
    return [words for line in lines if (words := words_of(line))]


def words_of(line: str) -> list[str] | None:
    """None if it is not a command line."""
    if len(line) > _LONGEST_LINE:
        return None
    for pattern, straight in _CURLY_QUOTES:
        line = re.sub(pattern, straight, line)
    line = _LONG_DASH.sub(lambda found: "-" if found[1] else "--", line)
    line = _ANGLED.sub(lambda found: found[0].replace(" ", _HELD_SPACE), line)
    line = _QUOTED_OR_COMMENT.sub(r"\1", line)
    words = split_words(line, escapes=not _WINDOWS_PATH.search(line))
    return words and [word.replace(_HELD_SPACE, " ") for word in words]


def _with_braced_variables(line: str) -> str:
    def braced(found: re.Match[str]) -> str:
        return f"${{{found[found.lastindex or 0].upper()}}}"

    parts = re.split(r"""('[^']*'|"[^"]*")""", line)
    return "".join(part if part.startswith("'") else _VARIABLE.sub(braced, part) for part in parts)
