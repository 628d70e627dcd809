"""Parses the files that users write by hand for a server, and names the usual slips."""

import json
import re
import tomllib
from typing import Any, Literal

from mcptray.common.i18n import tr
from mcptray.common.text import text_from


def parse_typed(raw: bytes, syntax: Literal["TOML", "JSON"]) -> Any:
    """Raises ValueError with a message for the user, or RecursionError."""
    text = re.sub(r"\r\n?", "\n", text_from(raw))
    try:
        return json.loads(text) if syntax == "JSON" else tomllib.loads(text)
    except ValueError as error:
        reason = str(error).replace("at end of document", f"at the end of line {len(text.splitlines())}")
        message = tr("It is not valid {syntax}: {reason}.", syntax=syntax, reason=reason)
        raise ValueError(f"{message} {_advice(text, reason)}".rstrip()) from None


def _advice(text: str, reason: str) -> str:
    if text.lstrip().startswith("```"):
        return tr("Remove the ``` lines around it.")
    if re.search(r"(?i)escape|hex value", reason):
        return tr("In a path, write / or \\\\ in place of \\.")
    if re.search("[“”‘’，：＝［］【】\u3000\xa0]", re.sub(r'"[^"\n]*"|#.*', "", text)):
        return tr("Replace curly quotes, full-width punctuation and special spaces with plain ones.")
    return ""
