"""The one masker: hides secrets in what is about to be logged, shown or shared. Never use its results for writing.

An entry's values are hidden unless they are plainly harmless (`parts`). In running text, such as a log, those
same values are hidden, and whatever is shaped or labelled like a secret (`spans`).
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from mcptray.common.masking.parts import Level, Part, argument_parts, merged, text_parts, value_parts
from mcptray.common.masking.patterns import SCHEME, is_filler, is_harmless, is_secret_name
from mcptray.common.masking.spans import secret_spans

TYPE_CHECKING = False  # Importing `typing` would slow the relay's start.
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from mcptray.common.masking.credentials import EntryLike

    AnyEntry = TypeVar("AnyEntry", bound=EntryLike)

MASK = "***"
# Hiding a shorter value everywhere would shred ordinary text.
_SHORTEST_CREDENTIAL = 4
_SHORTEST_PRIVATE = 6
# A shorter word or number is hidden only where it stands alone: `postgres`, but not in `server-postgres`.
_SHORTEST_INSIDE_WORDS = 12
# From this length on, the last four characters tell two keys apart and give little away.
_SHORTEST_WITH_TAIL = 16


def secret_values(*mappings: Mapping[str, str]) -> list[str]:
    """What to hide in a server's output, of its environment or headers."""
    pairs = (pair for mapping in mappings for pair in mapping.items())
    return [secret for name, value in pairs for secret in private_values(value, value_parts(name, value))]


def secret_arguments(words: Sequence[str]) -> list[str]:
    """What to hide in a server's output, of its command line."""
    pairs = zip(words, argument_parts(words), strict=True)
    return [secret for word, parts in pairs for secret in private_values(word, parts)]


def entry_secrets(entry: EntryLike) -> list[str]:
    """What to hide in a server's output, of its whole entry."""
    words = [entry.command, *entry.args]
    return [*secret_values(entry.env, entry.headers), *secret_arguments(words), *secret_arguments([entry.url])]


def private_values(text: str, parts: Iterable[Part]) -> list[str]:
    shortest = {Level.CREDENTIAL: 1, Level.PRIVATE: _SHORTEST_PRIVATE}
    kept = (part for part in parts if part.level in shortest and part.end - part.start >= shortest[part.level])
    return list(dict.fromkeys(text[part.start : part.end] for part in kept))


class Redactor:
    """For much running text with the same known secrets."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: set[str] = set()
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets if secret and not is_filler(secret) for form in _forms(secret)}
        self._secrets |= {form for form in forms if len(form) >= _SHORTEST_CREDENTIAL and not is_filler(form)}

    def redact(self, text: str) -> str:
        parts = self.parts(text)
        return _replaced(text, ((part, MASK) for part in merged(parts))) if parts else text

    def parts(self, text: str) -> list[Part]:
        return [*self.known_parts(text), *(Part(start, end, Level.PRIVATE) for start, end, _ in secret_spans(text))]

    def known_parts(self, text: str) -> list[Part]:
        found = []
        for secret in self._secrets:
            start = text.find(secret)
            while start >= 0:
                found.append(Part(start, start + len(secret), Level.PRIVATE))
                start = text.find(secret, start + len(secret))
        return found and [part for part in merged(found) if not _is_inside_word(text, part.start, part.end)]

    def ends_inside_secret(self, text: str) -> bool:
        return self._cut_secret_length(text) > 0

    def without_cut_secret(self, text: str) -> str:
        """Text that was cut short, less any start of a known secret, or of a token, that it ends with."""
        text = text[: len(text) - self._cut_secret_length(text)]
        return text[:-40] + re.sub(r"[\w-]+$", "", text[-40:], flags=re.ASCII)

    def _cut_secret_length(self, text: str) -> int:
        starts = (secret[:length] for secret in self._secrets for length in range(3, min(len(secret), 500)))
        return max((len(start) for start in starts if text.endswith(start)), default=0)


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Running text without the known `secrets`, and without anything shaped or labelled like one."""
    return Redactor(secrets).redact(text)


def redact_urls(text: str) -> str:
    """Text whose addresses lack the keys that services put in a path or a query."""
    if "://" not in text:
        return text
    return re.sub(r"""(?<![\w+])[\w+]{2,30}://[^\s"'“”‘’<>\\]+""", lambda url: redact_url(url[0]), text)


def redact_url(url: str) -> str:
    return masked(url, text_parts(url))


def redact_args(words: Sequence[str], secrets: Iterable[str] = ()) -> list[str]:
    """A command line, to be shown."""
    known = entry_redactor(secrets).known_parts
    return [masked(word, [*parts, *known(word)]) for word, parts in zip(words, argument_parts(words), strict=True)]


def redact_entry(entry: AnyEntry, secrets: Iterable[str] = ()) -> AnyEntry:
    """A copy to be shown. `secrets` are further values to hide, such as those typed into a form's secret fields."""
    from dataclasses import replace

    typed, own = Redactor(secrets), entry_redactor(entry_secrets(entry))

    def shown(text: str, parts: list[Part]) -> str:
        return masked(text, [*parts, *typed.known_parts(text), *own.known_parts(text)])

    def pairs(mapping: Mapping[str, str]) -> dict[str, str]:
        return {name: shown(value, value_parts(name, value)) for name, value in mapping.items()}

    words = [entry.command, *entry.args]
    command, *args = map(shown, words, argument_parts(words))
    url = shown(entry.url, text_parts(entry.url))
    changes = {"command": command, "args": tuple(args), "url": url, "env": pairs(entry.env)}
    return replace(entry, headers=pairs(entry.headers), **changes)  # type: ignore[type-var]


def redact_data(value: Any, secrets: Sequence[str] = ()) -> Any:
    """A copy of JSON data, such as a call's arguments, with secret-looking fields hidden and every string redacted."""
    return _redact_data(value, Redactor(secrets))


def entry_redactor(secrets: Iterable[str]) -> Redactor:
    """For the rest of an entry, where hiding a password such as `postgres` would show what it is."""
    return Redactor(secret for secret in secrets if not is_harmless(secret))


def tail_of(secret: str) -> str:
    """The last four characters of a long one, which may be shown."""
    # No backslash comes shortly before them, so that they are not the end of an escape.
    has_tail = len(secret) >= _SHORTEST_WITH_TAIL and re.fullmatch(r"[^\\\n]{5}[\w=+/.-]{4}", secret[-9:])
    return secret[-4:] if has_tail else ""


def masked(text: str, parts: Iterable[Part]) -> str:
    """The same lines without those parts, but for the last four characters of a long one."""

    def mask(value: str) -> str:
        return MASK + (tail_of(value) or "\n" * value.count("\n"))

    return _replaced(text, ((part, mask(text[part.start : part.end])) for part in merged(parts)))


def _replaced(text: str, replacements: Iterable[tuple[Part, str]]) -> str:
    pieces, position = [], 0
    for part, replacement in replacements:
        pieces += [text[position : part.start], replacement]
        position = part.end
    return "".join([*pieces, text[position:]])


def _is_inside_word(text: str, start: int, end: int) -> bool:
    value = text[start:end]
    if len(value) >= _SHORTEST_INSIDE_WORDS or not value.isascii() or not (value.isalpha() or value.isdigit()):
        return False
    before, after = text[max(0, start - 3) : start], text[end : end + 2]
    # Neither an escape, as in \\nword and %3Dword, nor a flag, as in -pword, is the start of a word.
    is_joined = re.search(r"[A-Za-z0-9]-?\Z", before) and not re.search(r"(?:\\[nrt]|%\w\w|(?<!\w)-\w)\Z", before)
    return bool(is_joined or re.match(r"-?[A-Za-z0-9]", after))


def _redact_data(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, Mapping):
        return {
            key: MASK if isinstance(item, str) and item and is_secret_name(key) else _redact_data(item, redactor)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        is_command = all(isinstance(item, str) for item in value) and any(item.startswith("-") for item in value)
        return [_redact_data(item, redactor) for item in (redact_args(value) if is_command else value)]
    return redactor.redact(value) if isinstance(value, str) else value


def _forms(secret: str) -> set[str]:
    """The ways in which programs write a value: as it is, in JSON, in JSON within JSON, in a URL, line by line."""
    forms = {secret, secret.strip(), *(line.strip() for line in secret.splitlines() if len(line.strip()) >= 16)}
    if credential := re.fullmatch(SCHEME + r"(\S+)", secret):
        forms.add(credential[1])
    if secret.isascii() and secret.isalnum():
        return forms
    for escaped in (json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]):
        as_go_does = re.sub("[&<>]", lambda match: f"\\u{ord(match[0]):04x}", escaped)
        forms |= {escaped, json.dumps(escaped, ensure_ascii=False)[1:-1], escaped.replace("/", "\\/"), as_go_does}
    quoted = re.sub(rb"[^\w.~-]", lambda match: b"%%%02X" % match[0][0], secret.encode(errors="replace")).decode()
    decoded = re.sub(rb"%([0-9A-Fa-f]{2})", lambda match: bytes([int(match[1], 16)]), secret.encode(errors="replace"))
    return forms | {decoded.decode(errors="replace"), quoted, quoted.replace("%20", "+"), repr(secret)[1:-1]}
