"""Translation, without Qt, so that findings and errors read the same in the window and in a terminal.

The English text is the key. Each language is a folder of JSON files under `mcptray_resources/translations`.
"""

import functools
import json
import re
from collections.abc import Iterable

LANGUAGES = {"en": "English", "zh_CN": "简体中文"}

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
    """Text that `tr` made in that language and that was stored, in today's. As it is if no sentence of ours fits."""
    return text if language == _language or language not in LANGUAGES else _retranslated(text, language, _language)


@functools.cache
def _retranslated(text: str, language: str, _: str) -> str:
    best = (0, text)
    for english, written in (_catalog(language) or {key: key for key in _translations}).items():
        pieces = re.split(r"\{(\w+)\}", written)
        words, names = pieces[::2], pieces[1::2]
        if (size := len("".join(words))) > best[0] and all(word in text for word in words):
            found = re.fullmatch("(.+?)".join(map(re.escape, words)), text, re.DOTALL)
            best = (size, tr(english, **dict(zip(names, found.groups(), strict=True)))) if found else best
    return best[1]


def current_language() -> str:
    return _language


def tr(text: str, /, **values: object) -> str:
    """`text` in the user's language, with `{name}` fields filled in. Pass a literal, or text marked with `tr_noop`."""
    translated = _translations.get(text, text)
    return translated.format(**values) if values else translated


def tr_noop(text: str) -> str:
    """Marks text in a table, which `tr` translates when it is shown."""
    return text
