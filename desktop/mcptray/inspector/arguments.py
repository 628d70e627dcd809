"""From an item's schema to the inputs of a form, and from what was typed there to arguments."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from mcptray.common.errors import UsageError
from mcptray.common.fields import FieldError
from mcptray.common.i18n import tr
from mcptray.inspector.items import Item, objects_in
from mcptray.protocol.messages import part
from mcptray.protocol.schemas import resolve

# "lines" is a list of strings, one a line. A "choice" is typed as its value's JSON.
Input = Literal["text", "number", "choice", "lines", "json"]

# Past these the form has a JSON box, or leaves the parameter to the raw mode.
_DEEPEST = 3
_MOST_PARAMETERS = 100
_MOST_REFERENCES = 8


@dataclass(frozen=True)
class Parameter:
    # More than one name for a field of a nested object.
    path: tuple[str, ...]
    input: Input = "text"
    type: str = "string"
    description: str = ""
    required: bool = False
    choices: tuple[Any, ...] = ()
    # What the server uses when it is left empty.
    default: Any = None

    @property
    def name(self) -> str:
        return ".".join(self.path)


def parameters_of(item: Item) -> list[Parameter]:
    return list(islice(_parameters(item), _MOST_PARAMETERS))


def arguments_from(
    parameters: Sequence[Parameter], texts: Mapping[str, str], *, complete: bool = True
) -> dict[str, Any]:
    """Leaves out what is empty, and leaves all finer checks to the server. Raises FieldError."""
    arguments: dict[str, Any] = {}
    problems = {}
    for parameter in parameters:
        if not (text := texts.get(parameter.name, "")):
            if parameter.required and complete:
                problems[parameter.name] = tr("A value is required.")
            continue
        holder = arguments
        for key in parameter.path[:-1]:
            holder = holder.setdefault(key, {})
        try:
            holder[parameter.path[-1]] = _value(parameter, text)
        except ValueError as error:
            problems[parameter.name] = str(error)
    if problems:
        raise FieldError(problems)
    return arguments


def texts_from(parameters: Sequence[Parameter], arguments: Mapping[str, Any]) -> dict[str, str] | None:
    """What to type in the form to get exactly these arguments, or None if it cannot hold them."""
    texts = {}
    for parameter in parameters:
        holder: Any = arguments
        for key in parameter.path[:-1]:
            holder = holder.get(key) if isinstance(holder, dict) else None
        if isinstance(holder, dict) and parameter.path[-1] in holder:
            texts[parameter.name] = text_for(parameter, holder[parameter.path[-1]])
    try:
        again = arguments_from(parameters, texts, complete=False)
    except FieldError:
        return None
    return texts if json.dumps(again, sort_keys=True) == json.dumps(arguments, sort_keys=True) else None


def text_for(parameter: Parameter, value: Any) -> str:
    if parameter.input == "text" and isinstance(value, str):
        return value
    if parameter.input == "lines" and isinstance(value, list):
        return "\n".join(map(str, value))
    return json.dumps(value, ensure_ascii=False)


def parse_arguments(text: str | bytes) -> dict[str, Any]:
    """Raw JSON. Nothing at all means no arguments."""
    example = tr('Give one JSON object with straight double quotes, such as {"path": "notes.md"}.')
    try:
        arguments = _parse_json(text) if text.strip() else {}
    except ValueError as error:
        advice = tr("In a path, write / or \\\\ in place of \\.") if "escape" in str(error) else example
        raise UsageError(str(error), advice) from None
    if not isinstance(arguments, dict):
        raise UsageError(tr("The arguments are not a JSON object."), example)
    return arguments


def _parse_json(text: str | bytes) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except json.JSONDecodeError as error:
        place = {"line": error.lineno, "column": error.colno, "reason": error.msg}
        raise ValueError(tr("This is not valid JSON: {reason} (line {line}, column {column}).", **place)) from None
    except (ValueError, RecursionError) as error:
        raise ValueError(tr("This is not valid JSON: {reason}.", reason=error)) from None
    return value


def _value(parameter: Parameter, text: str) -> Any:
    match parameter.input:
        case "text":
            return text
        case "lines":
            return [line for line in text.split("\n") if line]
        case "number":
            return _number(text, is_whole=parameter.type == "integer")
        case "choice" if text not in [text_for(parameter, choice) for choice in parameter.choices]:
            raise ValueError(tr("Use one of: {choices}.", choices=", ".join(map(str, parameter.choices))))
    try:
        return _parse_json(text)
    except ValueError:
        # Where text is one of the possible types, it needs no quotes.
        if parameter.type == "any" or "string" in parameter.type.split(" | "):
            return text
        raise


def _number(text: str, *, is_whole: bool) -> float:
    for convert in (int,) if is_whole else (int, float):
        try:
            if isinstance(number := convert(text), int) or math.isfinite(number):
                return number
        except ValueError:
            continue
    raise ValueError(tr("Use a whole number.") if is_whole else tr("Use a number."))


def _parameters(item: Item) -> Iterator[Parameter]:
    if item.kind == "tool":
        root = item.definition.get("inputSchema")
        yield from _properties(_resolved(root, root), root, (), True)
    elif item.kind == "prompt":
        for argument in objects_in(item.definition.get("arguments")):
            description, required = str(argument.get("description") or ""), argument.get("required") is True
            yield Parameter((str(argument.get("name")),), description=description, required=required)
    elif item.kind == "template":
        for operator, names in re.findall(r"\{([+#./;?&]?)([^{}]+)\}", item.address):
            for name in names.split(","):
                yield Parameter((name.partition(":")[0].rstrip("*"),), required=operator in ("", "+"))


def _properties(schema: dict[str, Any], root: Any, path: tuple[str, ...], is_required: bool) -> Iterator[Parameter]:
    properties, required = schema.get("properties"), schema.get("required")
    for key, described in properties.items() if isinstance(properties, dict) else ():
        inner = _resolved(described, root)
        needed = is_required and isinstance(required, list) and key in required
        if isinstance(inner.get("properties"), dict) and inner["properties"] and len(path) + 1 < _DEEPEST:
            yield from _properties(inner, root, (*path, key), needed)
        else:
            yield _parameter((*path, key), inner, root, needed)


def _parameter(path: tuple[str, ...], schema: dict[str, Any], root: Any, required: bool) -> Parameter:
    kind = _type_of(schema, root)
    choices = _list(schema.get("enum")) or ([schema["const"]] if "const" in schema else [])
    choices = choices or ([True, False] if kind == "boolean" else [])
    inputs: dict[str, Input] = {"string": "text", "integer": "number", "number": "number"}
    shown: Input = "choice" if choices else inputs.get(kind, "json")
    if kind == "array" and _resolved(schema.get("items"), root).get("type") == "string":
        shown = "lines"
    kind = "enum" if choices and kind == "any" else kind
    description = str(schema.get("description") or "")
    return Parameter(path, shown, kind, description, required, tuple(choices), schema.get("default"))


def _type_of(schema: dict[str, Any], root: Any) -> str:
    declared = schema.get("type")
    types = _list(declared) or [declared or None]
    if not declared:
        types = [_resolved(option, root).get("type") for option in _alternatives(schema)] or types
    return " | ".join(dict.fromkeys(str(name or "any") for name in types if name != "null")) or "null"


def _resolved(schema: Any, root: Any) -> dict[str, Any]:
    """With a reference into the same schema followed, and "X or null" as X. Nothing is ever fetched."""
    for _ in range(_MOST_REFERENCES):
        if not isinstance(schema, dict):
            return {}
        rest = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "oneOf", "allOf")}
        if isinstance(reference := schema.get("$ref"), str):
            schema = part(resolve(root, reference)) | rest
        elif len(options := _alternatives(schema) or objects_in(schema.get("allOf"))) == 1:
            schema = options[0] | rest
        else:
            break
    return dict(schema)


def _alternatives(schema: dict[str, Any]) -> list[dict[str, Any]]:
    options = objects_in(schema.get("anyOf")) or objects_in(schema.get("oneOf"))
    return [option for option in options if option.get("type") != "null"]


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
