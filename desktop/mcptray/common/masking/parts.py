"""Finds the parts of an entry's strings that are not to be shown, and says how sure it is of each."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum

from mcptray.common.masking import patterns
from mcptray.common.masking.spans import secret_spans, url_login

# Names under which a random-looking value identifies something, and opens nothing.
_IDENTIFIER_NAME = (
    r"(?:^|_)(?:ids?|uuid|guid|sid|tenant|org|organization|project|workspace|account|team|subscription|hash|sha\d*"
    r"|commit|rev|ref|digest|checksum|fingerprint|public_key|address|name|model|database|db|host|version|user)$"
)
# Programs whose own -p is a package, a Python, a project or a port.
_OWNS_DASH_P = r"(?i)(?:^|[/\\])(?:npx|pnpx|bunx|uvx|uv|npm|pnpm|yarn|dlx|exec|run|compose|mkdir)(?:\.\w{3})?$"
_HEADER_FLAGS = ("-H", "--header", "--headers")
_USER_FLAGS = ("-u", "-U", "--user", "--username")
# A string in any of the quotes that files and shells have, rightly or wrongly, or a bare word.
_WORD = r""""((?:[^"\\]|\\.)*+)"|'([^']*+)'|((?:[^\s"'=]|=(?!["']))++=?)"""
# Too plain to be taken for a secret without a label. Most words are, which spares them every other test.
_PLAIN_WORD = r"(?!-)(?:[\w./-]{0,7}|[a-z0-9./_-]{8,11})"
_DEEPEST_NESTING = 3


class Level(IntEnum):
    # Hidden where the entry is shown, and nowhere else: a sample or a path under a secret's name.
    NAMED = 1
    # Hidden in the server's logs too.
    PRIVATE = 2
    CREDENTIAL = 3


class Part:
    """A stretch of a string. `label` is the flag, parameter or variable that names it, if any.

    Not a dataclass or a NamedTuple, whose imports would add to the memory of every relay.
    """

    __slots__ = ("end", "label", "level", "start")

    def __init__(self, start: int, end: int, level: Level, label: str = "") -> None:
        self.start, self.end, self.level, self.label = start, end, level, label


def value_parts(name: str, value: str, depth: int = 0) -> list[Part]:
    """In a variable's or a header's value, which is private unless it is plainly harmless."""
    parts = text_parts(value, name, depth)
    if patterns.is_secret_name(name) or re.match(r"[A-Za-z][\w+.:-]{0,40}://\S*$", value):
        return parts
    literal = re.sub(patterns.REFERENCE, "", value).strip()
    if patterns.is_reference(value) or patterns.is_sample(value) or patterns.is_harmless(literal, name):
        return parts
    return [*parts, Part(0, len(value), Level.PRIVATE, name)] if re.search(r"\w", literal) else parts


def argument_parts(words: Sequence[str], depth: int = 0) -> list[list[Part]]:
    """For each word of a command line."""
    has_user = any(word in _USER_FLAGS or re.fullmatch(r"-u\w+|--user(?:name)?=.*", word) for word in words)
    has_port = "-P" in words or "--port" in words
    is_proxy = any("mcp-proxy" in word for word in words)
    found, program = [], ""
    for earlier, flag, word in zip(["", "", *words], ["", *words], words, strict=False):
        if re.fullmatch(_PLAIN_WORD, word) and not (flag.startswith("-") or flag.endswith("=") or "-" in earlier):
            parts = []
        elif (flag == "-p" or (flag == "-P" and has_user and not word.isdecimal())) and not re.search(
            _OWNS_DASH_P, program
        ):
            parts = _dash_p_parts(word, has_user, has_port)
        elif re.fullmatch(r"-p[^\s=]{3,}", word) and (has_user or not patterns.is_harmless(word[2:])):
            parts = shifted(_dash_p_parts(word[2:], has_user, has_port), 2)
        elif (earlier in _HEADER_FLAGS or (is_proxy and earlier in ("-e", "--env"))) and re.fullmatch(
            r"\w[\w-]*", flag
        ):
            parts = value_parts(flag, word, depth)  # mcp-proxy takes a name and its value as two words.
        elif re.fullmatch(r"--?\w[\w.-]*=?", flag) and not re.fullmatch(r"--[a-z][a-z-]*(?:=.*)?|--|-[A-Za-z]", word):
            parts = _option_parts(flag.rstrip("="), word, depth)
        elif re.fullmatch(r"\w[\w.-]*=", flag):
            parts = value_parts(flag[:-1], word, depth)  # NAME="value" in a shell's command.
        else:
            parts = _option_parts("", word, depth)
        found.append(parts)
        program = program if word.startswith("-") or flag == "-p" else word
    return found


def text_parts(text: str, name: str = "", depth: int = 0) -> list[Part]:
    """In any string of an entry: all of it under a secret's name, else what is labelled, or looks random."""
    if not text or (re.fullmatch(_PLAIN_WORD, text) and not patterns.is_secret_name(name)):
        return []
    if patterns.is_reference(text):
        default = re.fullmatch(r"((?:\w+ )?\$\{(\w+):-)(.+)\}", text)
        named = default and (name if patterns.is_secret_name(name) else default[2])
        return shifted(text_parts(default[3], named, depth), default.end(1)) if default and named else []
    is_url = re.match(r"(?:[\w.@-]{1,100}[=@])?[A-Za-z][\w+.:-]{0,40}://", text)
    if patterns.is_secret_name(name):
        parts = _url_parts(text, name) if is_url else []
        return [*parts, Part(0, len(text), Level.NAMED, name)] if is_url else _secret_parts(text, name)
    parts = [part for start, end, label in secret_spans(text) for part in _secret_parts(text, label, start, end)]
    if is_url and not re.search(r"\s-|://.*\s.*://", text[:2000]):
        return [*_url_parts(text, name), *parts]
    # Server=db;Password=a b,c;Port=1
    for pair in re.finditer(r"(?:^|;)([\w .-]{1,40})=([^;]++)", text if ";" in text else ""):
        if patterns.is_secret_name(pair[1]) or pair[1].strip().lower() == "pwd":
            parts += _secret_parts(text, pair[1], *pair.span(2))
    if depth < _DEEPEST_NESTING and re.search(r"""\s|["']""", text):
        return parts + _nested_parts(text, name, depth + 1)
    # me:password@host/db, and Oracle's scott/tiger@host:1521/db.
    if login := re.match(
        r"(?:jdbc:[\w:]+:)?[\w.-]+(?::|/(?=.*@/*[\w.-]+[:/]))(.+)@(?!sha\d|latest)/*[\w(]", text[:600]
    ):
        is_package = re.match(r"(?:npm|jsr|github|gitlab|git|file|pypi):|.*/.*@v?[\d.]+$", text[:600])
        parts += [] if is_package else _secret_parts(text, "password", *login.span(1))
    return parts if patterns.is_path(text) else parts + _random_parts(text, name)


def merged(parts: Iterable[Part]) -> list[Part]:
    """In order, with those that touch made one."""
    result: list[Part] = []
    for part in sorted(parts, key=lambda part: (part.start, -part.end, not part.label)):
        if result and part.start <= result[-1].end:
            result[-1].end = max(result[-1].end, part.end)
        else:
            result.append(Part(part.start, part.end, part.level, part.label))
    return result


def _option_parts(flag: str, word: str, depth: int) -> list[Part]:
    """In the word that follows `flag`, or that stands alone."""
    if patterns.is_secret_name(flag):
        return text_parts(word, flag, depth)
    if joined := re.match(r"(--?\w[\w.-]*)=", word):
        return shifted(_option_parts(joined[1], word[joined.end() :], depth + 1), joined.end()) if depth < 9 else []
    header = r"([A-Za-z][\w-]*): ?(?!//)" if flag in _HEADER_FLAGS else r"((?i:authorization|cookie|x-[\w-]+)): ?"
    if named := re.match(header, word) or re.match(r"([A-Za-z_][\w.-]*+)=(?!=\d[\w.]*$|$)", word):
        name, value = named[1], word[named.end() :]
        if re.match(r"[^;]*;[\w ]+=", value) and not name.isupper():
            return text_parts(word, flag, depth)  # A connection string.
        is_variable = flag in ("-e", "--env", *_HEADER_FLAGS) or (name.isupper() and " " not in value)
        parts = value_parts(name, value, depth) if is_variable else text_parts(value, name, depth)
        return shifted(parts, named.end()) + ([] if is_variable else text_parts(word, flag, depth))
    if flag in (*_USER_FLAGS, "--login") and (login := re.fullmatch(r"[^:]+:(?!\d+$)(.+)", word)):
        return _secret_parts(word, "password", *login.span(1))
    parts = text_parts(word, flag, depth)
    is_plain = "://" in word or " " in word or patterns.is_reference(word) or patterns.is_harmless(word)
    # These letters often stand for key, token, auth, password or secret.
    if flag in ("-k", "-t", "-a", "-P", "-w", "-s") and not is_plain and not re.search("[/:]", word):
        parts.append(Part(0, len(word), Level.PRIVATE))
    return parts


def _dash_p_parts(word: str, has_user: bool, has_port: bool) -> list[Part]:
    """`-p` is a password, unless its value is a port, a path or a package."""
    is_number = word.isdecimal() and len(word) <= 5 and int(word) <= 65535 and not (has_user and has_port)
    is_other = re.fullmatch(r"[\d.:-]+:\d+(?:/\w+)?|3\.\d+|@[\w.-]+/[\w.@-]+|--[a-z-]*|-[A-Za-z]|\w+://.*", word)
    if is_number or is_other or (patterns.is_path(word) and not has_user):
        return text_parts(word)
    if not has_user and not word.isdecimal() and patterns.is_harmless(word):
        return [Part(0, len(word), Level.NAMED)]  # As likely a profile or a project.
    return _secret_parts(word, "password")


def _secret_parts(text: str, label: str, start: int = 0, end: int | None = None) -> list[Part]:
    """In a stretch that is known to be a secret's place."""
    end = len(text) if end is None else end
    if scheme := re.compile(patterns.SCHEME).match(text, start, end):
        start = scheme.end()
    value = text[start:end]
    literal = re.sub(patterns.REFERENCE, "", value)
    if patterns.is_reference(value) or not re.search(r"\w" if literal != value else r"\S", literal):
        return []
    is_password = re.search("pass|pw", label.lower())
    if not is_password and value.lower() in ("true", "false"):
        return []  # A switch, such as `credentials=true`, which whoever approves the entry must see.
    is_file = patterns.is_path(value) and (not is_password or re.fullmatch(r"[\w~./\\:-]+[/\\][a-z_.-]+", value))
    is_setting = patterns.is_filler(value) or (not is_password and re.fullmatch(r"\d|on|off|oauth2?|auto", value))
    if is_file or is_setting or patterns.is_sample(value) or (literal != value and len(literal) < 12):
        return [Part(start, end, Level.NAMED, label)]
    return [Part(start, end, Level.CREDENTIAL, label)]


def _url_parts(url: str, name: str) -> list[Part]:
    scheme, _, rest = url.partition("://")
    offset = len(scheme) + 3
    start, end, host = url_login(rest, scheme)
    parts = _secret_parts(url, "password", offset + start, offset + end) if end else []
    user = rest[: start - 1 if end else max(host - 1, 0)].rstrip(":")
    if patterns.looks_random(user) or (user and not end and "http" in scheme and not patterns.is_harmless(user)):
        parts += _secret_parts(url, "token", offset, offset + len(user))
    path = re.compile(r"[^/?#;]*+([^?#;]*+)").match(url, offset + host)
    assert path
    # A commit is a version, and the UUID in a service's address is as a rule a tenant's.
    for segment in re.compile(r"(?<!/commit/)(?<!/archive/)(?<=[/:=])[\w.~%+-]++=*").finditer(url, *path.span(1)):
        if patterns.looks_random(segment[0]):
            is_tenant = (
                name and re.fullmatch(patterns.UUID, segment[0]) and not re.search("(?i)mcp|hook|sse", url + name)
            )
            parts.append(Part(*segment.span(), Level.PRIVATE if is_tenant else Level.CREDENTIAL, "key"))
    for pair in re.compile(r"[?&#;](?:([\w.%\[\]-]++)=)?([^&;#]++)").finditer(url, path.end()):
        label, value = pair[1] or "", pair[2]
        if patterns.is_secret_name(label) or label.lower() == "pwd":
            # The rest of an unescaped password, up to the next parameter.
            whole = re.compile(r"(?:[^&;]|[&;](?![\w.-]{1,40}=))*+").match(url, pair.start(2))
            assert whole
            parts += _secret_parts(url, label, *whole.span())
            if whole.end() == len(url):
                break
        elif patterns.looks_random(value) and not patterns.is_reference(value) and not ("git" in scheme and not label):
            parts.append(Part(*pair.span(2), _random_level(value, label), label))
    return parts


def _nested_parts(text: str, name: str, depth: int) -> list[Part]:
    """In a shell's command or in JSON that is given as one string."""
    if text.lstrip().startswith(("{", "[")):
        pairs = re.finditer(r'(?:"([^"\\]{1,100})"\s*:\s*)?"((?:[^"\\]|\\.)*+)"(?!\s*:)', text)
        find = value_parts if re.search("(?i)header|env", name) else _field_parts
        return [part for pair in pairs for part in shifted(find(pair[1] or "", pair[2], depth), pair.start(2))]
    spans = [word.span(word.lastindex or 0) for word in re.finditer(_WORD, text)]
    found = argument_parts([text[start:end] for start, end in spans], depth)
    return [part for (start, _), parts in zip(spans, found, strict=True) for part in shifted(parts, start)]


def _field_parts(name: str, value: str, depth: int) -> list[Part]:
    return (
        value_parts(name, value, depth)
        if re.fullmatch(patterns.VARIABLE_NAME, name)
        else text_parts(value, name, depth)
    )


def _random_parts(text: str, name: str) -> list[Part]:
    # A digest or a commit is a version.
    literal = re.sub(
        rf"{patterns.REFERENCE}|(?:@sha\d+:|(?<=\w)[@#])[0-9a-f]{{7,}}$", lambda it: " " * len(it[0]), text
    )
    if re.fullmatch(r"(?:@[\w.-]+/)[\w.@/-]+|[\w./\\-]+\.(?:[cm]?js|ts|py|jar|dll|exe|json|toml|ya?ml|db)", text):
        return []
    if re.fullmatch(r"(?=.*[A-Za-z])(?=.*\d)(?=.*\w[!#$%^&*]|.*[A-Za-z]@[A-Za-z0-9]*$)[^\s/\\:=<>,]{8,64}", literal):
        is_version = re.search(r"@(?:[\^~v]?\d{1,2}(?:\.|$)|latest|next)|\*\.", literal)
        return [] if is_version else [Part(0, len(text), Level.PRIVATE, name)]  # P@ssw0rd!
    is_mixed = re.fullmatch(r"(?a)(?=.*[a-z])(?=.*[A-Z])(?=.*\d)\w{8,19}", literal)  # Summer2024
    if is_mixed and not patterns.is_setting_name(name):
        return [Part(0, len(text), Level.PRIVATE, name)]
    words = (word for word in re.finditer(r"[A-Za-z0-9+/_.~|:-]++=*", literal) if patterns.looks_random(word[0]))
    return [Part(*word.span(), _random_level(word[0], name), name) for word in words]


def _random_level(value: str, name: str) -> Level:
    is_identifier = re.search(_IDENTIFIER_NAME, patterns.name_words(name)) or re.search(r"\.[a-z]{2,6}(:\d+)?$", value)
    is_key = len(value) >= 20 and not is_identifier and not re.fullmatch(patterns.UUID, value)
    return Level.CREDENTIAL if is_key and not patterns.is_sample(value) else Level.PRIVATE


def shifted(parts: Iterable[Part], offset: int) -> list[Part]:
    return [Part(part.start + offset, part.end + offset, part.level, part.label) for part in parts]
