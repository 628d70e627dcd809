"""Rules about values of the wrong type. Only a conversion that can mean nothing else is automatic."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mcptray.clients.shapes import without
from mcptray.common.fields import BOOLEANS
from mcptray.common.i18n import tr
from mcptray.common.shellwords import split_words
from mcptray.doctor.config.revision import Effect, EntryEvidence, Fault
from mcptray.doctor.ids import FindingId
from mcptray.documents import jsonc
from mcptray.documents.syntax import value_at

_LISTS = ("env_vars", "enabled_tools", "disabled_tools", "includeTools", "excludeTools", "autoApprove")
_SCALARS = str | int | float


def whole_entry(subject: EntryEvidence) -> Iterator[Fault]:
    raw, corrected = subject.raw, None
    if isinstance(raw, list) and len(raw) == 1 and isinstance(raw[0], dict):
        corrected = raw[0]
    elif isinstance(raw, str) and re.match(r"https?://", raw):
        corrected = {subject.client.dialect.url_keys[0]: raw}
    elif isinstance(raw, str | list) and raw and not subject.name.startswith(("/", "_", "#", "$")):
        words = _words(subject, raw) if isinstance(raw, str) else list(map(str, raw))
        corrected = {"command": words[0], "args": words[1:]} if words else None
    if not isinstance(raw, dict):
        yield subject.fault(
            FindingId.WRONG_TYPE,
            subject.rejection,
            tr("{name} is a list or a single value, not an entry with fields", name=subject.name),
            tr("Give it a command or a URL as a field, or take it out of the servers."),
            corrected=corrected,
            summary=tr("Write it as an entry"),
            automatic=False,
        )


def text_values(subject: EntryEvidence) -> Iterator[Fault]:
    """Numbers and booleans in `args`, `env` and headers."""
    raw, dialect = subject.raw, subject.client.dialect
    for key in ("args", dialect.env_key, dialect.headers_key, "command"):
        value = raw.get(key)
        items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        wrong = [place for place, item in items if isinstance(item, int | float)]
        if dialect.takes_numbers and key == dialect.env_key:
            wrong = [place for place in wrong if isinstance(value[place], bool)]
        if not wrong or (key == "command" and isinstance(value, dict)):
            continue
        corrected = value.copy()
        for place in wrong:
            corrected[place] = _as_written(subject, key, place, value[place])
        place = (key, wrong[0]) if isinstance(wrong[0], str) else (key,)
        # Node turns them into text by itself, unless the client checks first.
        effect: Effect = "suspect" if subject.client.tolerance.invalid_entry is None else subject.rejection
        yield subject.fault(
            FindingId.WRONG_TYPE,
            effect,
            tr(
                "{field} has a number or a boolean where {client} needs text",
                field=".".join(place),
                client=subject.client.title,
            ),
            tr("Put the value between double quotes."),
            place,
            raw | {key: corrected},
            tr("Write the values as text"),
        )


def word_lists(subject: EntryEvidence) -> Iterator[Fault]:
    """One text where the client needs a list."""
    raw, client = subject.raw, subject.client
    for key in ("args", *(name for name in _LISTS if name in client.features.values())):
        if isinstance(value := raw.get(key), _SCALARS):
            yield _list_fault(
                subject, key, raw | {key: _words(subject, value if isinstance(value, str) else json.dumps(value))}
            )
    command, args = raw.get("command"), raw.get("args", [])
    if client.dialect.command_is_list and isinstance(args, list) and (isinstance(command, str) or (command and args)):
        words = _words(subject, command) if isinstance(command, str) and not args else command
        rest = without(raw, "args")
        yield _list_fault(
            subject, "command", rest | {"command": [*(words if isinstance(words, list) else [words]), *args]}
        )


def _list_fault(subject: EntryEvidence, key: str, corrected: dict[str, Any]) -> Fault:
    return subject.fault(
        FindingId.WRONG_TYPE,
        subject.rejection,
        tr("{client} needs {field} to be a list", client=subject.client.title, field=key),
        tr('Write each word as an item of its own, as in ["-y", "package"].'),
        (key,),
        corrected,
        tr("Write {field} as a list", field=key),
    )


def numbers_and_switches(subject: EntryEvidence) -> Iterator[Fault]:
    raw, client = subject.raw, subject.client
    numbers = client.dialect.number_fields
    for key in (*numbers, *client.dialect.off_flags, *client.dialect.switch_fields):
        value = raw.get(key)
        if value is None or type(value) in ((int, float) if key in numbers else (bool,)):
            continue
        written = str(value).strip().lower()
        if key in numbers:
            title = tr("{client} needs {field} to be a number", field=key, client=client.title)
            meant = json.loads(written) if re.fullmatch(r"(?:0|[1-9]\d{0,9})(?:\.\d+)?", written) else None
        else:
            title = tr("{client} needs {field} to be true or false", field=key, client=client.title)
            meant = BOOLEANS.get(written)
        yield subject.fault(
            FindingId.WRONG_TYPE,
            subject.rejection,
            title,
            tr("Write the value without quotes or a unit."),
            (key,),
            None if meant is None else raw | {key: meant},
            tr("Write {value}", value=json.dumps(meant)),
        )


def variable_names(subject: EntryEvidence) -> Iterator[Fault]:
    """Codex's `env_vars` lists names to pass on, and is easily taken for the place of their values."""
    raw, field = subject.raw, subject.client.features.get("passed_variables")
    if field and isinstance(given := raw.get(field), dict):
        env = raw.get("env", {})
        can_merge = isinstance(env, dict) and env.keys().isdisjoint(given)
        yield subject.fault(
            FindingId.WRONG_TYPE,
            "fatal",
            tr("{client} needs {field} to be a list", client=subject.client.title, field=field),
            tr("env_vars lists the names of variables to pass on. Values belong in env."),
            (field,),
            without(raw, field) | {"env": env | given} if can_merge else None,
            tr("Move the values to env"),
            renamed={} if "env" in raw else {field: "env"},
        )


def other_types(subject: EntryEvidence) -> Iterator[Fault]:
    """What is left has more than one reading, so its fix is only offered."""
    raw, client = subject.raw, subject.client
    wrong = [
        *client.dialect.wrong_fields(raw),
        *(key for key in client.dialect.url_keys if not isinstance(raw.get(key, ""), str)),
    ]
    for key in wrong:
        value = raw.get(key)
        if (
            client.dialect.null_unsets
            and isinstance(value, dict)
            and all(isinstance(item, str | int | float | None) for item in value.values())
        ):
            continue
        corrected = _reinterpreted(raw, key, is_map=key in (client.dialect.env_key, client.dialect.headers_key))
        yield subject.fault(
            FindingId.WRONG_TYPE,
            "suspect" if value is None and client.tolerance.invalid_entry is None else subject.rejection,
            tr("{field} has a type that {client} does not accept", field=key, client=client.title),
            tr("A command or a URL is one text, args is a list of texts, and variables are texts by name."),
            (key,),
            corrected,
            tr("Convert {field}", field=key),
            automatic=False,
        )


def _reinterpreted(raw: dict[str, Any], key: str, is_map: bool) -> dict[str, Any] | None:
    value = raw.get(key)
    if key not in raw:
        return None
    if value in (None, [], {}, ""):
        return without(raw, key)
    if key == "command" and isinstance(value, list) and isinstance(args := raw.get("args", []), list):
        return raw | {"command": _text(value[0]), "args": [*map(_text, value[1:]), *args]}
    if key == "args" and isinstance(value, list):
        flat = [word for item in value for word in (item if isinstance(item, list) else [item]) if word is not None]
        return raw | {key: list(map(_text, flat))}
    if is_map and isinstance(value, dict):
        return raw | {key: {name: _text(item) for name, item in value.items() if item is not None}}
    if is_map:
        pairs = [_pair(item) for item in (value if isinstance(value, list) else [value])]
        return raw | {key: dict(filter(None, pairs))} if all(pairs) else None
    return None


def _pair(item: Any) -> tuple[str, str] | None:
    if isinstance(item, dict) and len(item) == 1:
        return next((name, _text(value)) for name, value in item.items())
    if isinstance(item, dict) and item.keys() in ({"name", "value"}, {"key", "value"}):
        return str(item.get("name", item.get("key"))), _text(item["value"])
    found = re.fullmatch(r"([\w-]+)(?:=|: ?)(.*)", item) if isinstance(item, str) else None
    return (found[1], found[2]) if found else None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _as_written(subject: EntryEvidence, key: str, place: Any, value: float) -> str:
    """`3.10` must not become `3.1`."""
    if isinstance(value, float):
        import tomllib

        text = subject.revision.text
        is_toml = subject.client.syntax == "toml"
        data = tomllib.loads(text, parse_float=str) if is_toml else json.loads(jsonc.blank(text), parse_float=str)
        try:
            return str(value_at(data, (*subject.path, key))[place])
        except (LookupError, TypeError):
            pass  # An earlier correction has moved it.
    return json.dumps(value)


def _words(subject: EntryEvidence, text: str) -> list[str]:
    if text in subject.paths:
        return [text]
    try:
        if text.lstrip().startswith("[") and isinstance(items := json.loads(text), list):
            return list(map(_text, items))
    except ValueError:
        pass
    words = split_words(text)
    return text.split() if words is None else words
