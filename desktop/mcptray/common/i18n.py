"""Translation, without Qt, so that findings and errors read the same in the window and in a terminal.

The English text is the key. Each language is a folder of JSON files under `mcptray_resources/translations`.
"""

import functools
import json
import re
from collections.abc import Iterable

LANGUAGES = {"en": "English", "zh_CN": "简体中文"}

# After a line or a sentence, and before a count such as ` (3)`.
_BETWEEN_SENTENCES = re.compile(r"(\n|(?<=[.?!]) |(?<=[。？！]) ?| (?=\(\d))")
_MOST_SENTENCES = 6
# The English text, and of its translation the fixed words and the names of the fields between them.
_Wording = tuple[str, list[str], list[str]]

_language = "en"
_translations: dict[str, str] = {}


def language_for(locales: Iterable[str]) -> str:
    """Our language for the first locale name (such as `zh_CN.UTF-8` or `zh-Hans`) that is not empty."""
    name = next(filter(None, locales), "").lower()
    return "zh_CN" if name.startswith(("zh", "chinese")) else "en"


def set_language(language: str) -> None:
    global _language, _translations
    _language, _translations = language, _catalog(language)


def _catalog(language: str) -> dict[str, str]:
    translations: dict[str, str] = {}
    if language != "en":
        from mcptray_resources import FOLDER

        for file in sorted((FOLDER / "translations" / language).glob("*.json")):
            translations.update(json.loads(file.read_bytes()))
    return translations


def retranslated(text: str, language: str) -> str:
    """Text that `tr` made in that language and that was kept, in today's. What is not our wording stays as it is."""
    return text if language == _language or language not in LANGUAGES else _retranslated(text, language, _language)


@functools.cache
def _wordings(language: str, _: str) -> list[_Wording]:
    catalog = _catalog(language) or {key: key for key in _translations}
    pieces = {english: re.split(r"\{(\w+)\}", written) for english, written in catalog.items()}
    # A server's own output is quoted in our text, and may well read `Error: …`.
    vague = re.compile(r"\W*|[A-Za-z]+: ")
    return [(english, it[::2], it[1::2]) for english, it in pieces.items() if not vague.fullmatch("".join(it[::2]))]


@functools.lru_cache(4096)
def _retranslated(text: str, language: str, now: str) -> str:
    """Sentences may have been joined, or put inside others. The reading that explains most of the text wins."""
    wordings = [it for it in _wordings(language, now) if all(word in text for word in it[1])]

    @functools.cache
    def sentence(text: str) -> tuple[int, str]:
        best = (0, text)
        for english, words, names in wordings:
            if not (found := re.fullmatch("(.+?)".join(map(re.escape, words)), text, re.DOTALL)):
                continue
            # One English word in a field is a name, even if we have that word too.
            values = [(0, it) if it.isascii() and " " not in it else passage(it) for it in found.groups()]
            if (size := len("".join(words)) + sum(size for size, _ in values)) > best[0]:
                best = (size, tr(english, **{name: value for name, (_, value) in zip(names, values, strict=True)}))
        return best

    def passage(text: str) -> tuple[int, str]:
        parts = _BETWEEN_SENTENCES.split(text)
        readings = {0: (0, "")}
        for end in range(2, len(parts) + 2, 2):
            for start in range(max(0, end - 2 * _MOST_SENTENCES), end, 2):
                size, new = sentence("".join(parts[start : end - 1]))
                before, gap = readings[start][1], parts[start - 1] if start else ""
                gap = " " if not gap and new and before.endswith(".") else gap
                reading = (readings[start][0] + size, before + gap + new)
                readings[end] = max(readings.get(end, reading), reading, key=lambda it: it[0])
        return readings[len(parts) + 1]

    return passage(text)[1]


def current_language() -> str:
    return _language


def tr(text: str, /, **values: object) -> str:
    """`text` in the user's language, with `{name}` fields filled in. Pass a literal, or text marked with `tr_noop`."""
    translated = _translations.get(text, text)
    return translated.format(**values) if values else translated


def tr_noop(text: str) -> str:
    """Marks text in a table, which `tr` translates when it is shown."""
    return text
