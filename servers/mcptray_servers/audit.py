"""One line on stderr for each call.

INFO tool=read_file args={"path": "notes.md"} bytes=2100 ms=3 outcome=ok
"""

import json
import logging
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from mcp.types import CallToolResult

from mcptray.common.masking.redaction import redact, redact_data
from mcptray_servers.results import size_of, text_of

LONGEST_VALUE = 200
LONGEST_ARGUMENTS = 800
# Values are cut to this before redaction, which is slow, and to their final length after it, so no secret is halved.
_REDACTED_LENGTH = 4000
_MOST_ITEMS = 20
_DEEPEST = 4

log = logging.getLogger("mcptray")


def audit(
    tool: str, arguments: Mapping[str, Any], result: CallToolResult | None, seconds: float, secrets: Sequence[str]
) -> None:
    """`result` is None for a cancelled call."""
    shown = _shortened(redact_data(_shortened(arguments, _REDACTED_LENGTH), secrets), LONGEST_VALUE)
    fields = [f"tool={_quoted(_safe(tool, secrets))[1:-1]}", f"args={_cut(_quoted(shown), LONGEST_ARGUMENTS)}"]
    if result is None:
        level, outcome = logging.WARNING, "cancelled"
    elif result.is_error:
        level, outcome = logging.ERROR, f"error reason={_quoted(_safe(text_of(result), secrets))}"
    else:
        data = result.structured_content
        rows = data.get("rows") if isinstance(data, dict) else None
        fields.append(f"rows={len(rows)}" if isinstance(rows, list) else f"bytes={size_of(result)}")
        level, outcome = logging.INFO, "ok"
    log.log(level, "%s ms=%.0f outcome=%s", " ".join(fields), seconds * 1000, outcome)


def _safe(text: str, secrets: Sequence[str]) -> str:
    return _cut(redact(text[:_REDACTED_LENGTH], secrets), LONGEST_VALUE)


def _shortened(value: Any, longest: int, depth: int = _DEEPEST) -> Any:
    if isinstance(value, Mapping | list) and not depth:
        return "…"
    if isinstance(value, Mapping):
        items = islice(value.items(), _MOST_ITEMS)
        return {_cut(key, longest): _shortened(item, longest, depth - 1) for key, item in items}
    if isinstance(value, list):
        return [_shortened(item, longest, depth - 1) for item in value[:_MOST_ITEMS]]
    return _cut(value, longest) if isinstance(value, str) else value


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def _quoted(value: Any) -> str:
    """As JSON, with nothing in it that could start another line or steer a terminal."""
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)
