"""What a server offers, and what using it returns: text, JSON, a table and images. Nothing here needs the SDK."""

import base64
import binascii
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from mcptray.common.i18n import tr
from mcptray.model import Installed

Era = Literal["auto", "legacy", "modern"]
ItemKind = Literal["tool", "resource", "template", "prompt"]
# "unstated": the tool does not say, and the protocol's default is that it may destroy.
Effect = Literal["reads", "changes", "destroys", "unstated"]

WAIT_SECONDS = 30.0
# Rows with more facts than this beside them are only one part of the result, and a table would hide the rest.
_MOST_OTHER_FIELDS = 5
# Objects with little in common are not rows: together they may have this many times the keys of the largest.
_MOST_SPREAD = 4


@dataclass(frozen=True)
class InspectedServer:
    name: str
    # Where it comes from, for the user.
    source: str
    # None for a bundled server, reached through its relay whether or not a client has it.
    installed: Installed | None = None


@dataclass(frozen=True)
class Item:
    kind: ItemKind
    # As the server listed it, so any field may be absent or of the wrong type.
    definition: Mapping[str, Any]

    @property
    def name(self) -> str:
        return self._text("name")

    @property
    def title(self) -> str:
        return self._text("title") or str(self._annotations.get("title") or "")

    @property
    def description(self) -> str:
        return self._text("description").strip()

    @property
    def address(self) -> str:
        """What a request names it by."""
        return self._text({"resource": "uri", "template": "uriTemplate"}.get(self.kind, "name"))

    @property
    def effect(self) -> Effect:
        if self.kind != "tool" or self._annotations.get("readOnlyHint") is True:
            return "reads"
        destructive = self._annotations.get("destructiveHint")
        return "destroys" if destructive is True else "changes" if destructive is False else "unstated"

    @property
    def effect_title(self) -> str:
        titles = {
            "reads": tr("Read-only"),
            "changes": tr("Makes changes"),
            "destroys": tr("Destructive"),
            "unstated": tr("Effects not stated"),
        }
        return titles[self.effect]

    @property
    def hint_titles(self) -> list[str]:
        """Its other annotations."""
        repeatable = self.effect != "reads" and self._annotations.get("idempotentHint") is True
        outside = self._annotations.get("openWorldHint") is True
        return [
            title for title, holds in ((tr("Safe to repeat"), repeatable), (tr("Reaches outside"), outside)) if holds
        ]

    @cached_property
    def tokens(self) -> int:
        """What a tool's definition costs in each request to a model, which sees only these fields."""
        seen = {key: self.definition[key] for key in ("name", "description", "inputSchema") if key in self.definition}
        return approximate_tokens(json.dumps(seen, ensure_ascii=False, separators=(",", ":")))

    @property
    def _annotations(self) -> Mapping[str, Any]:
        annotations = self.definition.get("annotations")
        return annotations if isinstance(annotations, dict) else {}

    def _text(self, key: str) -> str:
        value = self.definition.get(key)
        return value if isinstance(value, str) else ""


@dataclass(frozen=True)
class Offering:
    # The server's own name and version. It need not give them.
    server: str
    protocol: str
    instructions: str
    items: tuple[Item, ...]
    # Lists that could not be read, or only in part.
    warnings: tuple[str, ...] = ()

    def of_kind(self, kind: ItemKind) -> list[Item]:
        return [item for item in self.items if item.kind == kind]

    @property
    def tokens(self) -> int:
        return sum(tool.tokens for tool in self.of_kind("tool"))

    @property
    def summary(self) -> str:
        count = len(self.of_kind("tool"))
        tools = tr("1 tool") if count == 1 else tr("{count} tools", count=count)
        cost = tr("about {count} tokens", count=f"{self.tokens:,}")
        return " · ".join(filter(None, [tools, cost, self.server[:80], f"MCP {self.protocol}"]))


def approximate_tokens(text: str) -> int:
    """Tokenizers differ. Most take about four ASCII characters to a token, and about one Chinese character."""
    ascii_length = len(text.encode("ascii", "ignore"))
    return math.ceil(ascii_length / 4) + len(text) - ascii_length


@dataclass(frozen=True)
class ResultTable:
    columns: list[str]
    # JSON values. A row may be shorter than `columns`.
    rows: list[list[Any]]
    # What the server said beside the rows, such as that there are more.
    note: str = ""


@dataclass(frozen=True)
class Attachment:
    media_type: str
    data: bytes


@dataclass(frozen=True)
class Outcome:
    is_error: bool
    seconds: float
    # All its text as sent, with a line in place of each attachment.
    text: str
    # The same, indented if it is JSON.
    readable_text: str
    result: Mapping[str, Any]
    result_json: str
    table: ResultTable | None
    attachments: tuple[Attachment, ...]
    tokens: int


def outcome_of(result: Mapping[str, Any], seconds: float) -> Outcome:
    """From the result of `tools/call`, `resources/read` or `prompts/get`, whether or not it follows the protocol."""
    lines, attachments = [], []
    for prefix, block in _blocks(result):
        if isinstance(block.get("text"), str):
            lines.append(prefix + block["text"])
        elif attachment := _attachment(block):
            attachments.append(attachment)
            size = f"{len(attachment.data):,}"
            lines.append(prefix + tr("[{type}, {size} bytes]", type=attachment.media_type, size=size))
        else:
            lines.append(prefix + str(block.get("uri") or json.dumps(block, ensure_ascii=False)))
    structured = result.get("structuredContent")
    text = "\n".join(lines) if lines or structured is None else json.dumps(structured, ensure_ascii=False)
    parsed = _json_in(text)
    return Outcome(
        is_error=result.get("isError") is True,
        seconds=seconds,
        text=text,
        readable_text=text if parsed is None else indented(parsed),
        result=result,
        result_json=indented(result),
        table=_table_in(structured) or _table_in(parsed),
        attachments=tuple(attachments),
        tokens=approximate_tokens(text),
    )


def indented(data: Any) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False)


def cell_text(value: Any) -> str:
    if value is None:
        return "NULL"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def objects_in(value: Any) -> list[dict[str, Any]]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _blocks(result: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each block of content, and what to put before it."""
    found = [("", block) for key in ("content", "contents") for block in objects_in(result.get(key))]
    for number, message in enumerate(objects_in(result.get("messages"))):
        heading = ("\n" if number else "") + f"[{message.get('role')}]\n"
        found += [(heading, block) for block in objects_in([message.get("content")])]
    for prefix, block in found:
        yield prefix, block["resource"] if isinstance(block.get("resource"), dict) else block


def _attachment(block: Mapping[str, Any]) -> Attachment | None:
    encoded = block.get("data", block.get("blob"))
    if not isinstance(encoded, str) or not encoded.isascii():
        return None
    try:
        return Attachment(str(block.get("mimeType") or "application/octet-stream"), base64.b64decode(encoded))
    except binascii.Error:
        return None


def _json_in(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _table_in(data: Any) -> ResultTable | None:
    match data:
        case {"columns": list(columns), "rows": list(rows)} if columns and all(isinstance(row, list) for row in rows):
            return ResultTable([cell_text(column) for column in columns], rows, str(data.get("note") or ""))
        case [dict(), *_] if len(objects_in(data)) == len(data):
            keys = list(dict.fromkeys(key for row in data for key in row))
            if 0 < len(keys) <= _MOST_SPREAD * max(map(len, data)):
                return ResultTable(keys, [[row.get(key, "") for key in keys] for row in data])
        case dict() if len(data) <= _MOST_OTHER_FIELDS + 1:
            nested = [value for value in data.values() if value and isinstance(value, list | dict)]
            if len(nested) == 1 and isinstance(nested[0], list) and (table := _table_in(nested[0])):
                return ResultTable(table.columns, table.rows, str(data.get("note") or ""))
    return None
