"""Finds secrets in running text by their shape or their label, without knowing them beforehand.

The relay runs this on all that it records, so a pattern is compiled and run only when a word that it needs is in the
text. Every pattern takes time in proportion to the text, whatever the text is.
"""

import re
from collections.abc import Iterator

from mcptray.common.masking.patterns import is_filler, is_secret_name

# Start, end, and the name that labels the secret, if any.
Span = tuple[int, int, str]

_LONGEST_LOGIN = 600
# A word that must be in the lower-cased text, and the token that it may belong to.
_TOKEN_SHAPES = {
    "sk-": r"sk-(?=[a-z_-]{0,40}[A-Z0-9]|[a-z]{20})[\w-]{16,}",
    "k_live_": r"[sr]k_live_\w{12,}",
    "k_test_": r"[sr]k_test_\w{12,}",
    **{f"gh{kind}_": rf"gh{kind}_\w{{20,}}" for kind in "pousr"},
    "github_pat_": r"github_pat_\w{20,}",
    "glpat-": r"glpat-[\w-]{16,}",
    "xox": r"xox[a-z]-[\w-]{10,}",
    "xapp-": r"xapp-\d-[\w-]{10,}",
    "akia": r"AKIA[0-9A-Z]{16}",
    "asia": r"ASIA[0-9A-Z]{16}\b",
    "ltai": r"LTAI[0-9A-Za-z]{12,}",
    "akid": r"AKID[0-9A-Za-z]{28,}",
    "aiza": r"AIza[\w-]{30,}",
    "ya29.": r"ya29\.[\w-]{20,}",
    "hf_": r"hf_[0-9A-Za-z]{30,}",
    "npm_": r"npm_[0-9A-Za-z]{30,}",
    "ntn_": r"ntn_[0-9A-Za-z]{30,}",
    "gsk_": r"gsk_[0-9A-Za-z]{30,}",
    "lin_api_": r"lin_api_\w{30,}",
    "tvly-": r"tvly-[\w-]{20,}",
    "pypi-": r"pypi-AgE[\w-]{30,}",
    "eyj": r"(?<!_)eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
}
_SHORTEST_TOKEN = 15
_WORD_BYTES = bytes(
    ord("w" if (chr(byte).isalnum() and byte < 128) or chr(byte) in "_-." else " ") for byte in range(256)
)
# A token starts a word, or follows a line break that JSON has escaped.
_WORD_START = r"(?:(?<![A-Za-z0-9-])|(?<=\\[nrt])|(?<=%3D)|(?<=%20))"
# A word that must be in the lower-cased text, and a pattern for that text whose group 1 is the secret.
_SECRETS_IN_PLACE = {
    "bearer": r"bearer +(?![a-z]{1,15}\b(?![\w~+/=-]|\.\w))([\w.~+/=-]{8,})",
    "authorization": r"authorization[\\\"' ]{0,4}[:=][\\\"' ]{0,4}(?:basic|bearer|token|bot|apikey) +([\w.~+/=-]{4,})",
    "@tcp(": r"(?<![\w.-])[\w.-]{1,100}+:([^\s\"']{1,200}?)@tcp\(",
    "key=": r"[?&]key=([\w.~%+-]{12,})",
    "sig": r"[?&](?:sig|signature|x-amz-signature)=([\w.~%+/=-]{12,})",
    "hooks.slack": r"hooks\.slack\.com/services/([\w/]{20,})",
    "cookie:": r"cookie: ?([\w.-]{1,100}=[^\r\n\"'\\]+)",
    "private key": r"private key(?: block)?-----(?:\s|\\+[nr]){0,8}+((?:[a-z0-9+/=\r\n]|\\+[nr/]){16,}+)",
    "identified by": r"identified by '([^'\n]{1,200})'",
}
_LABEL_WORDS = ("token", "secret", "pass", "pw", "key", "credential", "auth", "cookie", "密码", "密钥", "令牌", "口令")
# What follows one of those words: the rest of the name, then `=`, `:` or (after a flag) a space.
_AFTER_LABEL = r"[\w-]{0,40}+(\\{0,3}[\"']? {0,2}(?:=>|[=:：]) {0,2}| (?!-))(\\{0,3}[\"']|)"
_VALUES = {
    # With no quotes it ends at punctuation, unless that is followed by more of the same word and not by the next name.
    "": r"(?:\$\{[^{}\s]{0,100}\}|[^\s\"'\\&,;{}\[\]()，。]|[,()](?=\w)(?!\w{1,40}+[=:]))++",
    "'": r"(?:[^'\"\\\n]|\\[^\n\"])++",
    '"': r'(?:[^"\\\n]|\\.)++',
}
# Inside a quote that is itself escaped, as when JSON holds JSON.
_ESCAPED_VALUE = r"(?:[^\"'\\\n]|\\++[^\"'\n])++"


def secret_spans(text: str) -> Iterator[Span]:
    """They come in no order, and may overlap."""
    # İ is the one letter whose lower case is longer, which would shift every position after it.
    lower = text.replace("İ", "I").lower()
    for word in filter(lower.__contains__, _TOKEN_SHAPES if _has_long_word(text) else ()):
        for match in re.finditer(_WORD_START + _TOKEN_SHAPES[word], text, re.ASCII):
            yield *match.span(), ""
    for word in filter(lower.__contains__, _SECRETS_IN_PLACE):
        for match in re.finditer(_SECRETS_IN_PLACE[word], lower, re.ASCII):
            yield *match.span(1), ""
    for word in filter(lower.__contains__, _LABEL_WORDS):
        yield from _labelled_values(text, lower, word)
    if "@" in text and "://" in text:
        for url in re.finditer(r"://((?:(?!://)[^\s\"])++)", text):
            start, end, _ = url_login(url[1], lower[max(0, url.start() - 10) : url.start()])
            if start and not is_filler(url[1][start:end]):
                yield url.start(1) + start, url.start(1) + end, "password"


def url_login(rest: str, scheme: str) -> tuple[int, int, int]:
    """Where the password starts and ends in what follows `://` (0, 0 if there is none), and where the host starts.

    People paste passwords without escaping them, so one may hold any of `/ # ? & @ :`.
    """
    rest = rest[:_LONGEST_LOGIN]
    user = re.match(r"(?:\$?\{[^{}]*\}|[^/?#:\[])*+", rest)
    assert user
    no_password = (0, 0, user[0].rfind("@") + 1)
    if "@" not in rest[user.end() :] or rest[user.end()] != ":":
        return no_password
    start = user.end() + 1
    is_web = re.search("http|ws|git", scheme) is not None
    # An @ in a path or a query, as in /users/@me and ?to=a@b.c.
    later_at = r"/@|[?&][\w.-]+=[^&@]*@"
    if re.match(r"\d{1,5}[/?#]", rest[start:]):
        is_host = "." in user[0] or user[0].endswith("localhost")
        if (is_web and is_host) or ((is_web or is_host) and "@" not in re.sub(later_at, "", rest[start:])):
            return no_password
    end = rest.rindex("@")
    # An earlier @ ends the password if a host follows it, and the later ones are explained.
    if host := re.compile(r"@(?:localhost|[\w-]++(?:\.[\w-]++)++|[\w-]++(?=:\d))(?::\d++)?[/?]").search(rest, start):
        end = host.start() if is_web or "@" not in re.sub(later_at, "", rest[host.end() - 1 :]) else end
    return (start, end, end + 1) if end > start else (0, 0, end + 1)


def _has_long_word(text: str) -> bool:
    """One pass that spares most text the search for each kind of token."""
    return b"w" * _SHORTEST_TOKEN in text.encode(errors="replace").translate(_WORD_BYTES)


def _labelled_values(text: str, lower: str, word: str) -> Iterator[Span]:
    """Where the values are in `password=x`, `"apiKey": "x"` and `--token x`, for names that contain `word`."""
    labels = re.compile(word + _AFTER_LABEL, re.ASCII)
    position = 0
    while label := labels.search(lower, position):
        separator, quote = label.groups()
        position = label.end()
        before = text[max(0, label.start() - 40) : label.start()]
        if separator == " " and "--" not in before:
            continue
        prefix = re.split(r"\\[nrt]|[^A-Za-z0-9_.-]", before)[-1]
        name = prefix + text[label.start() : label.start(1)]
        if (separator == " " and not name.startswith("--")) or not _labels_secret(name, before):
            continue
        value = re.compile(_VALUES.get(quote, _ESCAPED_VALUE)).match(text, position)
        if value:
            position = value.end()
            if not is_filler(value[0]) and (quote or _is_bare_secret(name, separator, value[0])):
                yield *value.span(), name


def _labels_secret(name: str, before: str) -> bool:
    """Alone, these words are too common in running text and in data to mean a secret."""
    if name.lower() == "pwd":
        return before.rstrip().endswith(";")  # In a connection string, and not the working folder.
    if name.lower() == "key":
        return before.lower().endswith(("api ", "access ", "secret "))
    return name.lower() not in ("pass", "auth", "tokens", "secrets") and is_secret_name(name)


def _is_bare_secret(name: str, separator: str, value: str) -> bool:
    """Whether a value with no quotes is more likely a secret than the rest of a sentence or a number in JSON."""
    if '"' in separator:
        return value.isdigit() and "pass" in name.lower()
    if ":" not in separator or "pass" in name.lower():
        return not value.startswith(("=", "<"))
    return len(value) >= 4 and not re.fullmatch(r"[A-Z]?[a-z]{1,11}[.:]?|[A-Z]+(?:_[A-Z]+)+\.?", value)
