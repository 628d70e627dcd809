"""The servers that command lines name: `claude mcp add …` and its kin, a plain command, or a URL."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from urllib.parse import urlsplit

from mcptray.catalog.draft import server_name
from mcptray.catalog.shell import words_of
from mcptray.clients.traits import Client
from mcptray.model import Entry, Transport
from mcptray.system.commands import program_name
from mcptray.system.launchers import is_interpreter, parse_call, subject_of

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
_GENERIC_NAMES = (
    "server", "mcp", "mcp-server", "index", "main", "cli", "app", "dist", "build", "src", "bin", "to", "path",
)  # fmt: skip
_PAGES = ("github.com", "gitlab.com", "gitee.com")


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
    for words in (part for line in commands for part in _split_at_and(line)):
        env, rest = _leading_assignments(words)
        if not rest:
            exported |= env
        elif rest[0] == "cd" and len(rest) == 2:
            folder = rest[1] if PureWindowsPath(rest[1]).anchor or rest[1].startswith("~") else None
        elif len(words) == 1 and _is_url(url := re.sub(r"^<(.*)>$", r"\1", rest[0])):
            yield from filter(None, [remote_entry(url)])
        elif (
            starts_server(rest) and not _SHELL_OPERATORS.intersection(rest) and not _NOT_SERVERS.search(" ".join(rest))
        ):
            yield named(Entry("", rest[0], tuple(rest[1:]), exported | env, folder))


def without_env_command(entry: Entry) -> Entry:
    """`env NAME=value program` as the entry's own variables, since Windows has no `env`."""
    env, rest = _leading_assignments((entry.command, *entry.args))
    if entry.command != "env" or not rest or rest[0].startswith("-"):
        return entry
    return replace(entry, command=rest[0], args=tuple(rest[1:]), env={**entry.env, **env})


def remote_entry(url: str) -> Entry | None:
    """None for the page of a project, which people take for its server."""
    return None if _host_of(url) in ("", *_PAGES) else named(Entry("", url=url, transport=transport_for(url)))


def transport_for(url: str) -> Transport:
    return "sse" if url.partition("?")[0].rstrip("/").endswith("/sse") else "http"


def split_header(text: str) -> tuple[str, str] | None:
    found = re.fullmatch(r"\s*([\w.-]+)\s*[:=：]\s*([^\r\n]*?)\s*", text)
    return (found[1], found[2]) if found else None


def named(entry: Entry) -> Entry:
    """With a name made from its package, script or host, if it has none."""
    if entry.name:
        return entry
    if entry.is_remote:
        labels = _host_of(entry.url).split(".")
        is_local = labels == ["localhost"] or not labels[-1].isalpha()
        return replace(entry, name="local" if is_local else server_name(labels[-2:][0]))
    return replace(entry, name=_name_in(subject_of((entry.command, *entry.args))))


def program_of(entry: Entry) -> str:
    """What it runs or contacts, as a name that is the same for any launcher, version and options."""
    return named(replace(entry, name="")).name


def accepted_name(entry: Entry, clients: Sequence[Client]) -> str:
    """The entry's name, or one like it if any of `clients` would refuse it."""
    rules = [client.names for client in clients]
    plain = re.sub(r"[^a-z0-9]+", "-", entry.name.lower()).strip("-") or program_of(entry)
    names = (entry.name, plain, f"{plain}-mcp")
    fits = (it for it in names if all(re.fullmatch(rule.pattern, it) and it not in rule.reserved for rule in rules))
    return next(fits, entry.name)


def _name_in(subject: str) -> str:
    parts = re.split(r"[/\\]", subject)
    parts[-1] = re.split(r"(?<=.)[@:=<>\[]|\.(?:[cm]?js|ts|py|jar|exe|dll|sh)$", parts[-1])[0]
    telling = (name for name in map(server_name, reversed(parts)) if name not in _GENERIC_NAMES)
    return next(telling, server_name(parts[-1]))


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


def _split_at_and(words: Sequence[str]) -> Iterator[list[str]]:
    part: list[str] = []
    for word in (*words, "&&"):
        if word == "&&":
            yield part
            part = []
        else:
            part.append(word)


def _leading_assignments(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    env, rest = {}, list(words[1:] if words and words[0] in ("env", "export", "set") else words)
    while rest and (found := _ASSIGNMENT.fullmatch(rest[0])):
        env[found[1]] = found[2]
        rest.pop(0)
    return env, rest


def starts_server(words: Sequence[str]) -> bool:
    """Tells a command from prose, which can also begin with a program's name ("node is needed")."""
    if not words:
        return False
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


def _host_of(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").removeprefix("www.")
    except ValueError:
        return ""
