"""Rewrites a tool's description into a form that every client takes. A schema may get looser, never stricter."""

import json
import math
from typing import Any

from mcptray.protocol.messages import part
from mcptray.protocol.schemas import (
    CONDITIONS,
    HOLD_SCHEMAS,
    HOLD_SCHEMAS_BY_NAME,
    TOOL,
    TYPES,
    UNIONS,
    resolve,
    subschemas,
    without_mistyped,
)

Schema = dict[str, Any]

_MEANT_TYPES = {name: name for name in TYPES} | {
    "str": "string", "text": "string", "int": "integer", "long": "integer", "float": "number", "double": "number",
    "bool": "boolean", "list": "array", "tuple": "array", "dict": "object", "map": "object", "none": "null",
}  # fmt: skip
_MAX_DEPTH = 64


def with_tools_in_array(result: Any) -> Any:
    """For a result that is the array itself, or has its tools by name."""
    if isinstance(result, list):
        return {"tools": result}
    if isinstance(result, dict) and isinstance(by_name := result.get("tools"), dict):
        return result | {"tools": [{"name": name} | tool for name, tool in by_name.items() if isinstance(tool, dict)]}
    return result


def with_sound_schemas(tool: Any) -> Schema | None:
    """None for a tool that has no name, and so cannot be called."""
    if not isinstance(tool, dict) or not isinstance(tool.get("name"), str) or not tool["name"]:
        return None
    mended = without_mistyped(tool, TOOL)
    given = tool.get("inputSchema") or tool.get("input_schema") or tool.get("parameters")
    mended["inputSchema"] = _input_schema(_as_schema(given))
    output = mended.get("outputSchema")
    if isinstance(output, dict) and output.get("type") == "object":
        mended["outputSchema"] = _sound(output, output, 0)
    else:
        mended.pop("outputSchema", None)
    return mended


def in_current_dialect(tool: Any) -> Any:
    """Without the marker of an older draft, so that JSON Schema 2020-12 is assumed."""
    tool = json.loads(json.dumps(tool))
    for key in ("inputSchema", "outputSchema"):
        for _, schema in subschemas(part(tool, key)):
            if "2020-12" not in str(schema.get("$schema")):
                schema.pop("$schema", None)
            if isinstance(schema.get("items"), list):
                schema["prefixItems"], schema["items"] = schema["items"], schema.pop("additionalItems", {})
    return tool


def _as_schema(given: Any) -> Schema:
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except (ValueError, RecursionError):
            return {}
    if not isinstance(given, dict):
        return {}
    # Only the parameters were given, without the object around them.
    keywords = {"properties", *HOLD_SCHEMAS, *HOLD_SCHEMAS_BY_NAME}
    if given and keywords.isdisjoint(given) and all(isinstance(item, dict) for item in given.values()):
        return {"properties": given}
    return given


def _input_schema(root: Schema) -> Schema:
    flat = _flattened(root, root, 0)
    if flat.get("type") != "object":
        flat = {key: value for key, value in flat.items() if key not in ("items", "enum", "const")}
    flat["type"] = "object"
    return _sound(flat, flat, 0)


def _flattened(schema: Schema, root: Schema, depth: int) -> Schema:
    """One object with the properties of all alternatives. It requires only what every one of them does."""
    flat = {key: value for key, value in schema.items() if key not in (*UNIONS, *CONDITIONS, "$ref")}
    if len(flat) == len(schema) or depth > 4:
        return flat
    properties, required = dict(part(schema, "properties")), _required(schema)
    groups = [(key == "allOf", schema[key]) for key in UNIONS if isinstance(schema.get(key), list)]
    groups += [(True, [resolve(root, schema.get("$ref"))]), (False, [schema.get("then"), schema.get("else"), {}])]
    for all_apply, members in groups:
        branches = [_flattened(member, root, depth + 1) for member in members[:50] if isinstance(member, dict)]
        for branch in branches:
            for name, value in part(branch, "properties").items():
                if properties.setdefault(name, value) != value:
                    properties[name] = {"anyOf": [properties[name], value]}
            required += [
                name for name in _required(branch) if all_apply or all(name in _required(other) for other in branches)
            ]
    return flat | {"properties": properties} | ({"required": list(dict.fromkeys(required))} if required else {})


def _required(schema: Schema) -> list[str]:
    names = schema.get("required")
    names = [names] if isinstance(names, str) else names if isinstance(names, list) else []
    flagged = [name for name, item in part(schema, "properties").items() if part(item).get("required") is True]
    return list(dict.fromkeys(name for name in (*names, *flagged) if isinstance(name, str)))


def _sound(schema: Any, root: Schema, depth: int) -> Schema:
    if isinstance(schema, str):
        schema = {"type": schema}
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return {}
    sound: Schema = {}
    for key, value in schema.items():
        if key == "type":
            meant = [_MEANT_TYPES.get(str(name).lower()) for name in (value if isinstance(value, list) else [value])]
            if meant and None not in meant:
                sound[key] = meant if isinstance(value, list) else meant[0]
        elif key in HOLD_SCHEMAS_BY_NAME:
            items = value.items() if isinstance(value, dict) else ()
            sound[key] = {name: _sound(item, root, depth + 1) for name, item in items if item is not False}
        elif key in HOLD_SCHEMAS and isinstance(value, list):
            sound[key] = [_sound(item, root, depth + 1) for item in value]
        elif key in HOLD_SCHEMAS and key not in UNIONS and isinstance(value, dict | str):
            sound[key] = _sound(value, root, depth + 1)
        elif key == "required":
            sound[key] = []
        elif key == "$ref":
            sound |= {key: value} if resolve(root, value) is not None else {}
        elif isinstance(value, float) and not math.isfinite(value):
            continue
        elif value is not None or key in ("default", "const"):
            sound[key] = value
    if required := _required(schema):
        sound["required"] = required
    elif not isinstance(schema.get("required"), list):
        sound.pop("required", None)
    kinds = sound.get("type", "")
    if "array" in (kinds if isinstance(kinds, list) else [kinds]) and not isinstance(sound.get("items"), dict | list):
        sound["items"] = {}
    return sound
