"""The servers that command lines name: `claude mcp add …` and its kin, a plain command, or a URL."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PureWindowsPath

from mcptray.catalog.naming import host_of, named
from mcptray.common.shellwords import split_words
from mcptray.model import Entry, Transport
from mcptray.system.commands import program_name
from mcptray.system.launchers import is_interpreter, parse_call

# A line that ends in \, in ^ (cmd) or in a backtick (PowerShell)
_CONTINUATION = re.compile(r"(?:\\|(?<=\s)[`^])[ \t]*\n[ \t]*")
# `$ `, `PS C:\> `, `C:\work> `
_PROMPT = re.compile(r"^\s*(?:PS[^>\n]{0,200}>|[A-Z]:\\[^>\n]{0,200}>|[$%>❯&])\s+")
# Such as "Run this:" before a command on the same line.
_LABEL = re.compile(r"^[\w ,'.]{1,60}(?:: +|： *)(?=(?:npx|uvx|docker run|\w+ mcp add) |https?://\S+$)")
# `C:\a`, `.\a`, `%APPDATA%\a`: there a backslash escapes nothing.
_WINDOWS_PATH = re.compile(r"(?<!\w)[A-Za-z]:\\|(?<![^\s\"'=])(?:\.{1,2}|%\w+%|\$\{\w+\}|\\)\\\w")
# `<your api key>` stays one word.
_ANGLED = re.compile(r"<[^\W\d][^<>\n]{0,80}>")
# Word processors and blogs put these in place of what was typed.
_TYPOGRAPHY = str.maketrans({"\u00a0": " ", "\u3000": " ", "\u200b": ""})
_CURLY_QUOTES = ((r"(?<![^\s=])[“”]([^“”\"]*)[“”]", r'"\1"'), (r"(?<![^\s=])[‘’]([^‘’']*)[‘’]", r"'\1'"))
_LONG_DASH = re.compile(r"(?<=\s)[–—](?=([A-Za-z]\b)?)")
# `$KEY`, `$env:KEY`, `%KEY%`, `$(pwd)`. Lower case is left alone, as in the password pa$word.
_VARIABLE = re.compile(r"(?<![\w\\])\$(?:env:)?([A-Z_]{2}[A-Z0-9_]*)\b(?!\s*=)|%([A-Z_]{3}[A-Z0-9_]*)%|\$\((pwd)\)")
# A # starts a comment only at the start of a word, and so not in a URL.
_QUOTED_OR_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|(?<!\S)#.*""")
_HELD_SPACE = "\ue000"
_QUOTED_JSON = re.compile(r"(?<= )'\s*+\{[^']*+'")
# Words past this are not a command that anybody typed, and shlex is slow.
_LONGEST_LINE = 32_768
_ASSIGNMENT = re.compile(r"(?:\$env:)?([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SHELL_OPERATORS = {"|", "||", "&&", ";", ">", ">>", "<", "&", "2>", "2>&1"}
# READMEs are full of these, and none of them starts a server.
_NOT_SERVERS = re.compile(
    r"@smithery/cli|@modelcontextprotocol/inspector|mcp-get|install-mcp|add-mcp| -m (?:pip|venv|pytest)\b| --help\b"
    r"| (?:install|pytest|build|test)(?: |$)"
)
_ADD_OPTIONS = {"-e": "--env", "-H": "--header", "-t": "--transport", "-s": "--scope", "--type": "--transport"}
_ADD_OPTIONS_WITH_VALUE = (
    "--env", "--header", "--transport", "--scope", "--url", "--bearer-token-env-var", "--timeout", "--description",
    "--client-id", "--callback-port", "--include-tools", "--exclude-tools",
)  # fmt: skip
# People take a project's page for its server.
_PAGES = ("github.com", "gitlab.com", "gitee.com")


def commands_in(text: str) -> list[list[str]]:
    """The words of each line, with variables as ${NAME}. A line with a quote that is never closed is prose."""
    text = _CONTINUATION.sub(" ", text.translate(_TYPOGRAPHY))
    # Only JSON in quotes, as `claude mcp add-json` takes it, goes on over several lines.
    text = _QUOTED_JSON.sub(lambda found: found[0].replace("\n", " "), text)
    lines = (_with_braced_variables(_PROMPT.sub("", _LABEL.sub("", line))) for line in text.split("\n"))
    return [words for line in lines if (words := words_of(line))]


def words_of(line: str) -> list[str] | None:
    """The line's words, with typographic quotes and dashes made plain. None if a quote is open or it is too long."""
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


def added_entry(words: Sequence[str]) -> Entry | None:
    """What `CLIENT mcp add …` would add."""
    if list(words[1:3]) != ["mcp", "add"]:
        return None
    options, rest = _add_arguments(list(words[3:]))
    if not rest:
        return None
    name, *command = rest
    if len(command) == 1 and _is_quoted_command(command[0]):
        command = words_of(command[0]) or command
    url = next(iter(options["--url"]), command[0] if command and _is_url(command[0]) else "")
    if not url:
        env = {key: value for key, _, value in (pair.partition("=") for pair in options["--env"])}
        return without_env_command(Entry(name, command[0], tuple(command[1:]), env)) if command else None
    headers = dict(filter(None, map(split_header, options["--header"])))
    for variable in options["--bearer-token-env-var"]:
        headers["Authorization"] = f"Bearer ${{{variable}}}"
    is_sse = "sse" in (options["--transport"] or [transport_for(url)])
    return Entry(name, url=url, transport="sse" if is_sse else "http", headers=headers)


def plain_entries(commands: Sequence[Sequence[str]]) -> Iterator[Entry]:
    """Each line that starts a server, with the variables and the folder that the lines before it set."""
    exported: dict[str, str] = {}
    folder = None
    for words in (list(part) for line in commands for _, part in groupby(line, lambda word: word == "&&")):
        env, rest = _leading_assignments(words)
        if not rest:
            exported |= env
        elif rest[0] == "cd" and len(rest) == 2:
            folder = rest[1] if PureWindowsPath(rest[1]).anchor or rest[1].startswith("~") else None
        elif len(words) == 1 and _is_url(url := re.sub(r"^<(.*)>$", r"\1", rest[0])):
            if host_of(url) not in ("", *_PAGES):
                yield named(Entry("", url=url, transport=transport_for(url)))
        elif (
            starts_server(rest) and not _SHELL_OPERATORS.intersection(rest) and not _NOT_SERVERS.search(" ".join(rest))
        ):
            yield named(Entry("", rest[0], tuple(rest[1:]), exported | env, folder))


def without_env_command(entry: Entry) -> Entry:
    """`env NAME=value program` as the entry's own variables, since Windows has no `env`."""
    env, rest = _leading_assignments(entry.argv)
    if entry.command != "env" or not rest or rest[0].startswith("-"):
        return entry
    return replace(entry.with_argv(rest), env={**entry.env, **env})


def transport_for(url: str) -> Transport:
    return "sse" if url.partition("?")[0].rstrip("/").endswith("/sse") else "http"


def split_header(text: str) -> tuple[str, str] | None:
    found = re.fullmatch(r"\s*([\w.-]+)\s*[:=：]\s*([^\r\n]*?)\s*", text)
    return (found[1], found[2]) if found else None


def _add_arguments(words: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The options of `mcp add`, and the name followed by the command or URL."""
    options: dict[str, list[str]] = {option: [] for option in _ADD_OPTIONS_WITH_VALUE}
    rest: list[str] = []
    while words:
        word = words.pop(0)
        if word == "--":
            break
        option, equals, value = word.partition("=")
        option = _ADD_OPTIONS.get(option, option)
        if option in options and (equals or words):
            options[option].append(value if equals else words.pop(0))
            while option == "--env" and words and _ASSIGNMENT.fullmatch(words[0]):
                options[option].append(words.pop(0))
        elif not word.startswith("-"):
            rest.append(word)
            if len(rest) == 2 and not (_is_url(word) or _is_quoted_command(word) or "--" in words):
                break  # What follows belongs to the command.
    return options, rest + words


def _leading_assignments(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    env, rest = {}, list(words[1:] if words and words[0] in ("env", "export", "set") else words)
    while rest and (found := _ASSIGNMENT.fullmatch(rest[0])):
        env[found[1]] = found[2]
        rest.pop(0)
    return env, rest


def starts_server(words: Sequence[str]) -> bool:
    """Tells a command from prose, which can also begin with a program's name ("node is needed")."""
    first, *args = words
    program = program_name(first)
    if program == "cmd":
        return len(args) > 1 and args[0].lower() == "/c"
    call = parse_call(words)
    if call and call.start == 0 and call.launcher.source not in ("file", "container"):
        return bool(args) and args[0] not in ("is", "and", "or", "to", "will", "must", "can")
    if re.match(r"(?:[A-Za-z]:|~|\.{1,2})[/\\]|/[^/\s*]+/", first):
        return True
    if is_interpreter(first) and program != "uv":
        return bool(args) and re.search(r"^-|[/\\]|\.[a-z]+$", args[0]) is not None
    if not (re.fullmatch(r"[a-z][\w.-]*", first) and re.search(r"mcp|server", first)):
        return False
    return any(arg.startswith("--") for arg in args) or (len(args) < 2 and re.search(r"[_-]", first) is not None)


def _is_quoted_command(word: str) -> bool:
    return re.match(r"[\w.-]+ ", word) is not None


def _is_url(word: str) -> bool:
    return word.lower().startswith(("http://", "https://"))
