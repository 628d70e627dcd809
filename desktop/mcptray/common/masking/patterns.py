"""What a secret's name and value look like, and what a harmless value looks like.

Patterns are strings, compiled at first use, so that importing this costs the relay nothing.
"""

import re
from functools import cache, lru_cache

from mcptray.common.managed import references

_SECRET_NAME = (
    r"(?:token|secret|passw(?:or)?d|passphrase|passcode|credential|(?:api|access|private|secret|app|auth)_?key)"
    r"s?(?![a-z])|(?:^|_)(?:key|pass|pw|psw|pswd|pat|auth|authorization|cookies?|dsn|jwt|bearer|creds|pin|salt|sig"
    r"|signature|ak|sk|otp|totp|mnemonic|seed_phrase|session|session_?id)(?:_?\d\d?)?$|(?:^|_)auth_(?:header|code)$"
    r"|[a-z]_?(?<!^old)pwd$|^_+pwd$|(?:^|_)(?:pw|pwd|pass)_(?!through)|(?:db|sql|pg|admin|root|user|mail|smtp)p(?:w|ass)$"
    r"|_keys$|密码|密钥|秘钥|令牌|口令"
)
# Names that speak of a secret without holding one.
_HARMLESS_NAME = (
    r"_(?:file|path|dir|ur[il]|endpoint|type|name|count|limit|length|size|ttl|env|vars?|usage|expiry|enabled|required"
    r"|mode|method|timeout|store|storage|provider|budget|stdin|helper)$"
    r"|(?:^|_)(?:progress|page|next|continuation|max|eos|bos|pad|no|use|skip|ask|disable|enable|allow|require|save)"
    r"_(?:token|password|auth|pass|session|cookie|credential|secret)s?$"
    r"|(?:^|_)(?:primary|foreign|public|sort|partition|cache|unique|idempotency|project|issue|object)_keys?$"
    r"|(?<!api_)(?<!auth_)(?<!access_)(?<!bearer_)tokens$|(?:desktop|xdg|mcp|dbus|wt|term)_session(?:_id)?$"
)
# Names of settings whose values are identifiers, such as `utf8mb4` and `llama3.1:8b`.
_SETTING_NAME = (
    r"(?:models?|host|hostname|region|version|user|username|db|database|schema|name|charset|encoding|lang|locale|term"
    r"|profile|tz|timezone|mode|level|type|format|tools|toolsets|options|opts|agent|accept|branch|image|python|path"
    r"|dir|file|folder|root|home|bucket|namespace|collection|deployment|provider|proxy|debug|logname|pathext|os|lc_\w+)$"
)
_NOT_A_SECRET = frozenset(
    "true false yes no none null nil undefined required missing invalid empty unset not expired optional "  # noqa: SIM905
    "string str bearer basic redacted hidden".split()
)
# ${env:NAME}, {env:NAME}, $NAME, %NAME%, $(command), op://vault/item/field, a form's ⟨field⟩ and a stored key.
REFERENCE = (
    r"\$\{[^{}]{0,300}\}|\{(?:env|file|input):[^{}]{1,300}\}|(?<![\w$])\$[A-Z_][A-Z0-9_]++(?![\w$!@#%^*])"
    r"|%[A-Z_][A-Z0-9_]{2,80}%|\$\([^()]{1,300}\)|^op://.+|⟨[^⟨⟩]{1,200}⟩|" + references.REFERENCE
)
# <key>, {{key}}, {key}, and what masking leaves.
_BLANK = r"<[^<>]{0,80}>|\{\{[\w. -]{1,80}\}\}|\{[A-Za-z_-]{1,40}\}|\*+|\*\*\*[\w=+/.-]{4}"
# your-api-key, ghp_xxxx, TOKEN_HERE, 你的密钥.
_SAMPLE = (
    r"(?i)(?<![a-z0-9])(?:your(?:[_ -]|api|key|token|pass|secret)|replace[_ -]?(?:me|with|this)|change[_-]?me$"
    r"|placeholder|x{3,}$|x{6})|[_ -]here$|^todo$|\.\.\.$|…|你的|您的|请填|请替换|请输入|替换为|在此填|填入"
)
# The word before the credential in an Authorization header.
SCHEME = r"(?i:bearer|basic|token|bot|api-?key|key|digest|oauth|ssws) +"
# By its spelling alone, the name of an environment variable or of a header.
VARIABLE_NAME = r"[A-Z][A-Z0-9_]+|[Xx]-[\w-]+"
UUID = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
# /srv, ~/a, ./a, ..\a, C:\a, \\host\share, ${HOME}/a, %APPDATA%\a.
_PATH_START = (
    r"(?:[~.]|\.\.|[A-Za-z]:|\$\{[^{}]{1,80}\}|\$[A-Z_]+|%\w+%|\\)[/\\]"
    r"|/(?:[\w .-]*+[/\\:]|[^\W\d]*+$|[a-z0-9._ -]*+$)"
)
_NO_PATH = r"://|[\n=<>|\"^`]"
# The letters that commonly follow each letter, in English, pinyin and programmers' abbreviations.
_FOLLOWERS = (
    "a:bcdfgiklmnoprstuvwxyz b:aeilorsuy c:acehiklmoprstuy d:abdeilorsuy e:abcdefgiklmnopqrstuvwxy f:aefilorstuy "
    "g:aeghilnoprsu h:aeimortuy i:abcdefgklmnoprstuvxz j:aeiosu k:aeinsu l:adefilmopstuvy m:abceilmopsuy "
    "n:acdefgiklmnopstuvy o:abcdefgiklmnoprstuvwxy p:aehiloprstuy q:ilu r:abcdefgiklmnoprstuvy s:acehiklmopqstuwy "
    "t:acehilmoprstuwy u:abcdefgilmnoprst v:aeio w:aehinorsu x:aeiptu y:aeilmnopstu z:aehiou"
)
# Every entry inherits the same variables, so the same values are judged again and again.
_REMEMBERED = 512
_SHORTEST_RANDOM = 12
# Of all pairs of neighbouring characters. Words have about 0.1, hex 0.5 and base64 0.7.
_RANDOM_SHARE = 0.3


def name_words(name: str) -> str:
    """`apiKey`, `--api-key` and `API_KEY` all end in `api_key`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()


@lru_cache(maxsize=512)
def is_secret_name(name: str) -> bool:
    """Whether a variable, header, flag or setting of this name is likely to hold a secret."""
    words = name_words(name)
    return re.search(_SECRET_NAME, words) is not None and re.search(_HARMLESS_NAME, words) is None


def is_setting_name(name: str) -> bool:
    return re.search(_SETTING_NAME, name_words(name)) is not None


def is_reference(value: str) -> bool:
    """Whether the value only stands for another: a variable in any client's syntax, a blank to fill, or a mask."""
    return re.fullmatch(f"(?:{SCHEME})?(?:{REFERENCE}|{_BLANK})", value) is not None


def is_sample(value: str) -> bool:
    """Whether the value is what a README puts where the secret goes."""
    return len(value) <= 200 and re.search(_SAMPLE, value) is not None


def is_filler(value: str) -> bool:
    """Whether the value is a word such as `none` or `required`, which follows a secret's name in ordinary text."""
    return value.lower() in _NOT_A_SECRET or is_reference(value)


@lru_cache(_REMEMBERED)
def is_path(value: str) -> bool:
    if re.fullmatch(r"/[A-Za-z0-9+/=]+", value) and looks_random(value.replace("/", "")):
        return False  # One base64 key in 64 starts with a slash.
    return value in (".", "..", "~") or (re.match(_PATH_START, value) is not None and not re.search(_NO_PATH, value))


@lru_cache(_REMEMBERED)
def looks_random(word: str) -> bool:
    """Whether a machine made this up: a UUID, hex, base64, or groups such as K7Q2M-X9P4T-B3N8R."""
    if len(word) < _SHORTEST_RANDOM:
        return False
    if re.search(UUID, word):
        return True
    runs = re.findall(r"[A-Za-z0-9]+", word)
    is_grouped = len(runs) >= 3 and len({len(run) for run in runs[1:]}) == 1 and len(runs[1]) >= 4
    if (is_grouped or len(re.findall("[a-z][A-Z]", word[:200])) >= 2) and _is_random_run("".join(runs)):
        return True
    if any(len(run) >= 24 and not run.isalpha() and not run.isdigit() for run in runs):
        return True
    # Shorter runs are the sizes and versions in names such as Qwen3-235B-A22B.
    runs = [run for run in runs if len(run) >= 6]
    return any(map(_is_random_run, [*runs, "".join(runs)] if len(runs) > 1 else runs))


@lru_cache(_REMEMBERED)
def is_harmless(value: str, name: str = "") -> bool:
    """Whether the value is plainly no secret: a path, a number, a short word, a host, a model, or a list of such."""
    if is_path(value):
        return True
    if is_setting_name(name) and not re.search(r"[!#$&^]|^\w+:(?=\w*\d)[A-Za-z]\w*$", value):
        return not any(map(looks_random, re.split(r"[\s,;:/\\]", value)))
    items = re.split(r"[,;] ?| (?=-)", value)
    return all(_is_harmless_item(item) for item in items)


def _is_harmless_item(item: str) -> bool:
    if re.fullmatch(r"[-+]?\d{0,12}(?:[.:/]\d{1,6}){0,6}[%a-zA-Z]{0,3}|[*:]{1,2}\d?", item) or is_path(item):
        return True
    if option := re.fullmatch(r"--?[A-Za-z][\w.-]*(?:[= ](.*))?", item):
        return not looks_random(item) and not (option[1] or "").startswith("-") and _is_harmless_item(option[1] or "")
    if looks_random(item) or not re.fullmatch(r"@?[\w./\\:* -]+(?:@(?:latest|[\d.]+))?", item):
        return False
    pieces = re.findall(r"[^\W_]+", item)
    # A host, a file, a package or a model: db01.example.com, data/notes.db, @scope/server, llama3.1:8b, gpt-4o-mini.
    is_structured = re.search(r"\.[a-z][a-z0-9]{1,9}(?::\d+)?$|^@|[a-z]\d?[-.]v?\d{1,2}(?!\d)|:\d+b$|mcp", item.lower())
    if is_structured or ("/" in item and all(piece.isalpha() for piece in pieces)):
        return not re.search(r" |[a-z][A-Z]+\d|\d[a-z][A-Z]", item)
    is_short = len(item) <= 20 and len(pieces) <= 3 and all(len(piece) <= 14 for piece in pieces)
    return is_short and all(
        re.fullmatch(r"[^\W\d]+|\d{1,5}|[a-zA-Z]{1,3}\d\d?|py\d+|\d+[a-z]", piece) for piece in pieces
    )


def _is_random_run(run: str) -> bool:
    if len(run) < _SHORTEST_RANDOM or run.isdigit():
        return False
    if re.fullmatch(r"[0-9a-f]+|[0-9A-F]+", run):
        return True
    # Only the start is read, which bounds the time.
    chunks = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", run[:200])
    words = [chunk.lower() for chunk in chunks if chunk.isalpha()]
    pairs = [word[index : index + 2] for word in words for index in range(len(word) - 1)]
    odd = sum(pair not in _common_pairs() for pair in pairs)
    odd += sum(len(re.findall("(?=[^aeiouy]{5})", word)) for word in words)
    # A change of case or to digits is odd unless a word follows, as in camelCase.
    odd += sum(not (len(chunk) >= 3 and re.search("[aeiouy]", chunk)) for chunk in chunks[1:])
    return odd >= 4 and odd >= _RANDOM_SHARE * (len(pairs) + len(chunks) - 1)


@cache
def _common_pairs() -> frozenset[str]:
    return frozenset(group[0] + letter for group in _FOLLOWERS.split() for letter in group[2:])
