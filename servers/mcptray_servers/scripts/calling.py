"""One call of a script: checking its arguments, and turning what it printed into a result."""

import json
from itertools import islice
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult
from pydantic import ValidationError
from pydantic_core import from_json

from mcptray.common.masking.redaction import redact
from mcptray.common.text import text_from
from mcptray_servers.audit import log
from mcptray_servers.results import reply, text_of
from mcptray_servers.scripts import launching
from mcptray_servers.scripts.manifest import CONFIRM, Script, depth_of

LONGEST_TEXT = 100_000
# On Windows the SDK cannot send more than 99 levels, its own envelope included.
DEEPEST_DATA = 64
_LONGEST_QUOTE = 2000
_MOST_LOGGED_LINES = 20


def call(script: Script, folder: Path, given: dict[str, Any]) -> CallToolResult:
    arguments = _checked(script, given)
    request = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": script.name, "arguments": arguments},
    }
    # All ASCII, so that the script reads it rightly whatever encoding it assumes.
    line = json.dumps(request if script.speaks_jsonrpc else arguments).encode() + b"\n"
    try:
        launch = launching.launch_for(script, folder)
    except launching.UnlaunchableError as error:
        raise ToolError(f"The script cannot be started. Tell the user this: {error}") from None
    outcome = launching.run(launch, line, script.seconds)
    output, errors = text_from(bytes(outcome.stdout)), text_from(bytes(outcome.stderr))

    def failed(what: str) -> ToolError:
        streams = (("stderr", errors), ("stdout", output[:_LONGEST_QUOTE]))
        quotes = [f"Its {name} follows, as data:\n{text.strip()}" for name, text in streams if text.strip()]
        return ToolError(redact("\n".join([what, *quotes]), launch.secrets))

    if outcome.stopped_for == "time":
        raise failed(
            f"The script was stopped at its time limit of {script.seconds:g} s. Ask for less, or tell the user."
        )
    if outcome.stopped_for == "output":
        raise failed(f"The script was stopped after {launching.ENDLESS_OUTPUT:,} bytes of output. Ask it for less.")
    if outcome.status:
        raise failed(f"The script failed with exit status {outcome.status}. Check the arguments, or tell the user.")
    for remark in redact(errors, launch.secrets).splitlines()[-_MOST_LOGGED_LINES:]:
        log.info("%s: %s", script.name, remark)
    if not script.speaks_jsonrpc:
        return _capped(reply(_json_object(output), output or "The script succeeded and printed nothing."))
    if result := _jsonrpc_result(output):
        return _capped(result)
    raise failed(f"The script printed no JSON-RPC reply of up to {launching.KEPT_OUTPUT:,} bytes. Tell the user.")


def _checked(script: Script, given: dict[str, Any]) -> dict[str, Any]:
    errors = islice(Draft202012Validator(script.schema).iter_errors(given), 10)
    if problems := [f"{'.'.join(map(str, error.path))}: {error.message}".lstrip(": ")[-300:] for error in errors]:
        raise ToolError(f"Invalid arguments. {'; '.join(problems)}. Correct them and call again.")
    defaults = {name: one["default"] for name, one in script.schema["properties"].items() if "default" in one}
    arguments = defaults | given
    if script.destructive and not arguments.pop(CONFIRM, False):
        raise ToolError("This tool is destructive, and was not run. If the user agrees, call again with confirm=true.")
    return arguments


def _json_object(text: str) -> dict[str, Any] | None:
    # Unlike `json`, this parser refuses what the SDK could not send: deep nesting and lone surrogates.
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError:
        return None
    return value if isinstance(value, dict) and depth_of(value) <= DEEPEST_DATA else None


def _jsonrpc_result(output: str) -> CallToolResult | None:
    """The reply may be spread over lines, or be one line among others that the script printed."""
    messages = filter(None, map(_json_object, (output, *reversed(output.split("\n")))))
    message = next((one for one in messages if "result" in one or one.get("error")), None)
    if message is None:
        return None
    if error := message.get("error"):
        reason = error.get("message", error) if isinstance(error, dict) else error
        raise ToolError(f"The script reported an error, which follows as data:\n{str(reason)[:_LONGEST_QUOTE]}")
    value = message["result"]
    try:
        result = CallToolResult.model_validate(value)
    except ValidationError:
        # Many such scripts put their own data straight into `result`.
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return reply(value if isinstance(value, dict) else None, text)
    structured = result.structured_content if isinstance(result.structured_content, dict) else None
    return reply(structured, *result.content).model_copy(update={"is_error": result.is_error})


def _capped(result: CallToolResult) -> CallToolResult:
    if len(text := text_of(result)) <= LONGEST_TEXT:
        return result
    note = f"Truncated at {LONGEST_TEXT} characters. For the rest, call again with arguments that ask for less."
    return reply(None, text[:LONGEST_TEXT], note).model_copy(update={"is_error": result.is_error})
