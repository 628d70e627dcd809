"""The manifest: a TOML (or JSON) file that describes each script."""

import difflib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError

from mcptray.common.errors import StartError
from mcptray.common.i18n import tr
from mcptray.common.shellwords import split_words
from mcptray_servers.user_files import parse_typed

FORMAT_VERSION = 1
LARGEST_MANIFEST = 1_000_000
MOST_TOOLS = 128
DEEPEST = 40
USUAL_SECONDS = 30
LONGEST_SECONDS = 3600
CONFIRM = "confirm"

# The strictest rule of any client. With one name that breaks it, a client may hide all the tools.
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_TOOL_KEYS = ("description", "command", "parameters", "title", "env", "timeout", "read_only", "destructive", "jsonrpc")
_SHELL_OPERATORS = ("|", "||", "&&", ";", "<", ">", ">>", "2>&1")
_TYPES = ("string", "integer", "number", "boolean", "array", "object")
_CONFIRM_SCHEMA = {
    "type": "boolean",
    "description": "Must be true. Set it only after the user has agreed to this call.",
}


class ManifestError(StartError):
    pass


@dataclass(frozen=True)
class Script:
    name: str
    title: str
    description: str
    # Its variables are not expanded yet, nor those of `env`.
    command: tuple[str, ...]
    env: Mapping[str, str]
    schema: dict[str, Any]
    seconds: float
    # None where the manifest does not say.
    read_only: bool | None
    destructive: bool | None
    speaks_jsonrpc: bool


def read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(LARGEST_MANIFEST + 1)
    except OSError as error:
        reason = tr("The file cannot be opened: {reason}.", reason=error.strerror)
        raise ManifestError(f"{path}: {reason}") from error


def parse(path: Path, raw: bytes) -> dict[str, Script]:
    """The scripts by name."""
    try:
        data = _data(path, raw)
        if depth_of(data) >= DEEPEST:
            raise RecursionError
        return _scripts(data)
    except ManifestError as error:
        raise ManifestError(f"{path}: {error}") from None
    except RecursionError:
        raise ManifestError(f"{path}: " + tr("It is nested too deeply.")) from None


def _data(path: Path, raw: bytes) -> Any:
    if len(raw) > LARGEST_MANIFEST:
        raise ManifestError(tr("This is too large to be a manifest."))
    try:
        return parse_typed(raw, "JSON" if path.suffix.lower() == ".json" else "TOML")
    except ValueError as error:
        raise ManifestError(str(error)) from None


def depth_of(value: object) -> int:
    """How many lists and tables are nested in JSON data."""
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


def _scripts(data: Any) -> dict[str, Script]:
    version = data.get("version", FORMAT_VERSION) if isinstance(data, dict) else FORMAT_VERSION
    if version != FORMAT_VERSION:
        raise ManifestError(tr("This mcptray reads only version = 1. Correct the version, or upgrade mcptray."))
    tools = data.get("tools") if isinstance(data, dict) else None
    if not isinstance(tools, dict) or not tools:
        raise ManifestError(tr("It has no tools. Give each one a table, such as [tools.my_tool]."))
    _refuse_unknown(data, ("version", "tools"))
    if len(tools) > MOST_TOOLS:
        raise ManifestError(tr("It has more than {count} tools. Split it into several.", count=MOST_TOOLS))
    scripts = {}
    for name, table in tools.items():
        try:
            scripts[name] = _script(name, table)
        except ManifestError as error:
            raise ManifestError(f"tools.{name}: {error}") from None
    return scripts


def _script(name: str, table: Any) -> Script:
    _check_name(name)
    if not isinstance(table, dict) or not isinstance(table.get("description"), str) or not table["description"].strip():
        raise ManifestError(tr("It needs a description, from which the model learns when to use the tool."))
    _refuse_unknown(table, _TOOL_KEYS)
    seconds = table.get("timeout", USUAL_SECONDS)
    if type(seconds) not in (int, float) or not 0 < seconds <= LONGEST_SECONDS:
        raise ManifestError(tr("timeout must be a number of seconds, {most} at most.", most=LONGEST_SECONDS))
    env = table.get("env", {})
    if not isinstance(env, dict) or not all(isinstance(value, str) for value in env.values()):
        raise ManifestError(tr('env must be a table of quoted values, such as { PORT = "8000" }.'))
    destructive, read_only = _flag(table, "destructive"), _flag(table, "read_only")
    if destructive and read_only:
        raise ManifestError(tr("It cannot be both destructive and read_only."))
    return Script(
        name=name,
        title=str(table.get("title", "")),
        description=table["description"].strip(),
        command=_command(table.get("command")),
        env=env,
        schema=_schema(table.get("parameters", {}), needs_confirm=destructive),
        seconds=seconds,
        read_only=table.get("read_only"),
        destructive=table.get("destructive"),
        speaks_jsonrpc=_flag(table, "jsonrpc"),
    )


def _command(given: Any) -> tuple[str, ...]:
    words = given
    if isinstance(given, str):
        words = given if (split := split_words(given)) is None else split
        if operator := next((word for word in given.split() if word in _SHELL_OPERATORS and word in words), None):
            raise ManifestError(
                tr(
                    "No shell reads the command, so {operator} would be a mere argument. Put the steps in a script, "
                    "or write the command as a list.",
                    operator=operator,
                )
            )
    if not (isinstance(words, list) and words and words[0] and all(isinstance(word, str) for word in words)):
        raise ManifestError(tr('It needs a command: a program and its arguments, such as ["node", "tool.js"].'))
    return tuple(words)


def _schema(parameters: Any, *, needs_confirm: bool) -> dict[str, Any]:
    if not isinstance(parameters, dict) or not all(isinstance(one, dict) for one in parameters.values()):
        raise ManifestError(tr('Each parameter must be a table, such as text = { type = "string" }.'))
    if needs_confirm and CONFIRM in parameters:
        raise ManifestError(tr("A destructive tool is given the parameter confirm. Remove yours."))
    properties, required = {}, []
    for name, given in parameters.items():
        try:
            _check_name(name)
            properties[name] = _property(given)
        except ManifestError as error:
            raise ManifestError(f"parameters.{name}: {error}") from None
        if given.get("required") is True:
            required.append(name)
    if needs_confirm:
        properties[CONFIRM] = _CONFIRM_SCHEMA
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | ({"required": required} if required else {})


def _property(given: dict[str, Any]) -> dict[str, Any]:
    """JSON Schema, but for `required = true`, which clients do not accept inside a property."""
    schema = {key: value for key, value in given.items() if not (key == "required" and isinstance(value, bool))}
    if not schema.keys() & {"type", "enum", "anyOf", "oneOf"}:
        schema["type"] = "string"
    if schema.get("type") == "array":
        schema.setdefault("items", {})
    _refuse_unknown(schema, [*Draft202012Validator.VALIDATORS, "title", "description", "default", "examples"])
    try:
        as_json = json.dumps(schema, allow_nan=False)
        Draft202012Validator.check_schema(schema)
    except (TypeError, ValueError, SchemaError) as error:
        reason = _flaw(error) if isinstance(error, SchemaError) else error
        raise ManifestError(tr("It is not valid JSON Schema ({reason}).", reason=reason)) from None
    if re.search(r'"\$(ref|dynamicRef)":', as_json):
        raise ManifestError(tr("Write the schema out in place of $ref."))
    if "default" in schema and (misfit := next(Draft202012Validator(schema).iter_errors(schema["default"]), None)):
        raise ManifestError(tr("Its default does not fit it ({reason}). Correct one of them.", reason=misfit.message))
    return schema


def _flaw(error: SchemaError) -> str:
    place = error.json_path[2:]
    if place.rpartition(".")[2] == "type":
        return tr("{place} must be one of: {types}", place=place, types=", ".join(_TYPES))
    return f"{place}: {error.message}"


def _flag(table: dict[str, Any], key: str) -> bool:
    if not isinstance(value := table.get(key, False), bool):
        raise ManifestError(tr("{key} must be true or false, without quotes.", key=key))
    return value


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ManifestError(tr("Clients accept only names of 1 to 64 English letters, digits, _ and -."))


def _refuse_unknown(table: dict[str, Any], known: Sequence[str]) -> None:
    """A misspelt `destructive` must not pass unnoticed."""
    for key in table:
        if key not in known:
            likely = " / ".join(difflib.get_close_matches(key, known) or known)
            raise ManifestError(tr("The key {key} is unknown. Did you mean {likely}?", key=key, likely=likely))
