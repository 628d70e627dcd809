"""What the inspector connects to, and what it finds there. Nothing here needs the SDK."""

import json
import math
from collections.abc import Mapping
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


@dataclass(frozen=True)
class Target:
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
