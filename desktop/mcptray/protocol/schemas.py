"""The shapes of what a server says about itself: its tools' JSON Schemas, and the protocol's optional fields."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
UNIONS = ("anyOf", "oneOf", "allOf")
CONDITIONS = ("if", "then", "else", "not")
# The keywords whose values are schemas, unlike `default` and `examples`.
HOLD_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
HOLD_SCHEMAS = ("items", "prefixItems", "additionalProperties", "contains", *UNIONS, *CONDITIONS)
_MOST_SUBSCHEMAS = 5000

# A client that validates a reply refuses all of it over one optional field of the wrong type.
Shape = Mapping[str, "type | Shape"]
HANDSHAKE: Shape = {
    "instructions": str,
    "_meta": dict,
    "serverInfo": {"title": str, "description": str, "websiteUrl": str, "icons": list},
    "capabilities": {
        **dict.fromkeys(("experimental", "logging", "completions"), dict),
        "tools": {"listChanged": bool},
        "prompts": {"listChanged": bool},
        "resources": {"listChanged": bool, "subscribe": bool},
    },
}
TOOL: Shape = {
    "title": str,
    "description": str,
    "icons": list,
    **dict.fromkeys(("outputSchema", "_meta", "execution"), dict),
    "annotations": {
        "title": str,
        **dict.fromkeys(("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"), bool),
    },
}


def subschemas(schema: dict[str, Any], root: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """The schema and those inside it, each with its path. The caller may change one before its members are read."""
    waiting = [(root, schema)]
    for path, outer in itertools.islice(waiting, _MOST_SUBSCHEMAS):
        yield path, outer
        for keyword in (*HOLD_SCHEMAS, *HOLD_SCHEMAS_BY_NAME):
            held = outer.get(keyword)
            is_one = keyword in HOLD_SCHEMAS and not isinstance(held, list)
            members = {keyword: held} if is_one else {f"{keyword}.{key}": item for key, item in _members(held).items()}
            waiting += [(f"{path[:200]}.{key}", inner) for key, inner in members.items() if isinstance(inner, dict)]


def resolve(schema: Any, reference: Any) -> Any:
    """What a pointer into the schema itself leads to, or None. Nothing is ever fetched."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    for step in unquote(reference).split("/")[1:]:
        schema = _members(schema).get(step.replace("~1", "/").replace("~0", "~"))
    return schema


def _members(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(index): item for index, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def mistyped(fields: Mapping[str, Any], shape: Shape) -> Iterator[tuple[str, Any]]:
    """The path and the value of each field that has another type than its own."""
    for key, value in fields.items():
        kind = shape.get(key, object)
        if not _fits(value, kind):
            yield key, value
        elif not isinstance(kind, type):
            yield from ((f"{key}.{path}", inner) for path, inner in mistyped(value, kind))


def without_mistyped(fields: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
    return {
        key: value if isinstance(kind, type) else without_mistyped(value, kind)
        for key, value in fields.items()
        if _fits(value, kind := shape.get(key, object))
    }


def _fits(value: Any, kind: type | Shape) -> bool:
    return isinstance(value, kind if isinstance(kind, type) else dict)
