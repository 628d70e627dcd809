"""Rules about the names of an entry's fields, and about fields that do not go together."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mcptray.clients.dialects import is_url
from mcptray.clients.shapes import is_entry, is_entry_field, plain, role_of, without
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import redact_url
from mcptray.common.network import is_this_computer
from mcptray.common.regexes import regex
from mcptray.doctor.config.revision import EntryEvidence, Fault
from mcptray.doctor.fixes import Fix, RemoveEntry
from mcptray.doctor.ids import FindingId
from mcptray.model import Transport

_TRANSPORTS: dict[str, Transport] = {
    "stdio": "stdio", "local": "stdio", "command": "stdio", "sse": "sse", "http": "http", "https": "http",
    "remote": "http", "streamablehttp": "http", "httpstream": "http", "streamable": "http", "url": "http",
}  # fmt: skip

_FIELD_TYPES: dict[str, Any] = {
    **dict.fromkeys(("command", "cwd"), str),
    **dict.fromkeys(("args", "env_vars", "enabled_tools", "disabled_tools", "autoApprove"), list),
    **dict.fromkeys(("startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec"), int | float),
    **dict.fromkeys(("enabled", "required", "disabled"), bool),
}
_VARIABLE = regex(r"[A-Z][A-Z0-9_]+")
_DASHES = "—–−－‑"
_LONG_DASH = regex(rf"(?:[{_DASHES}][{_DASHES}-]?|-[{_DASHES}])(?=([A-Za-z][\w-]*)(?:=|$)|$)")
_CURLY_QUOTED = regex(r"((?:--?[\w-]+=)?)[“”‘]([^“”‘’]*)[”“’]")


def misspelt_fields(subject: EntryEvidence) -> Iterator[Fault]:
    raw, dialect = subject.raw, subject.client.dialect
    proper = {"command": "command", "args": "args", "env": dialect.env_key, "url": dialect.url_keys[0]}
    proper |= {"headers": dialect.headers_key} | ({"cwd": "cwd"} if dialect.honours_cwd else {})
    kinds: dict[str, Any] = {"env": dict, "headers": dict, "args": list | str}
    for key, value in raw.items():
        role = role_of(key) or ""
        right = proper.get(role)
        if not right or key in (right, *dialect.url_keys) or not value or not isinstance(value, kinds.get(role, str)):
            continue
        is_essential = role in ("command", "url")
        if is_essential and any(raw.get(name) for name in ("command", *dialect.url_keys)):
            continue
        present = raw.get(right)
        can_merge = isinstance(present, dict) and isinstance(value, dict) and present.keys().isdisjoint(value)
        if present and not can_merge:
            continue
        corrected = {right if name == key else name: item for name, item in raw.items() if name != right}
        yield subject.fault(
            FindingId.REMOTE_ENTRY_SHAPE if role == "url" else FindingId.WRONG_KEY,
            subject.rejection if is_essential else "suspect",
            tr(
                "{client} does not know the field {field}: it reads {right}",
                client=subject.client.title,
                field=key,
                right=right,
            ),
            tr("Rename {field} to {right}.", field=key, right=right),
            (key,),
            corrected | ({right: present | value} if can_merge else {}),
            tr("Rename the field to {right}", right=right),
            renamed={} if right in raw else {key: right},
        )


def address_as_command(subject: EntryEvidence) -> Iterator[Fault]:
    dialect = subject.client.dialect
    entry = dialect.read(subject.name, subject.raw)
    if re.fullmatch(r"https?://\S+", entry.command) and not entry.url:
        rest = {key: value for key, value in subject.raw.items() if key != "command" and (value or key != "args")}
        remote = dialect.read(subject.name, {dialect.url_keys[0]: entry.command})
        yield subject.fault(
            FindingId.TRANSPORT_MISMATCH,
            "hides",
            tr("The command is a web address, not a program"),
            tr("A server that runs elsewhere is named in {field}.", field=dialect.url_keys[0]),
            ("command",),
            without(rest, "type") | dialect.write(remote),
            tr("Connect to it as a remote server"),
            automatic=not entry.args,
        )


def misplaced_fields(subject: EntryEvidence) -> Iterator[Fault]:
    """A brace in the wrong place, or a line added below TOML's table `env`, leaves a field among the variables."""
    raw, env_key = subject.raw, subject.client.dialect.env_key
    env = raw.get(env_key)
    for key, kind in _FIELD_TYPES.items() if isinstance(env, dict) else ():
        if key not in raw and isinstance(env.get(key), kind):
            yield subject.fault(
                FindingId.WRONG_KEY,
                "suspect" if key == "cwd" else subject.rejection,
                tr("{field} is inside {place}, so it is taken for a variable", field=key, place=env_key),
                tr("Move {field} up, next to {place}.", field=key, place=env_key),
                (env_key, key),
                raw | {key: env[key], env_key: without(env, key)},
                tr("Move {field} out of {place}", field=key, place=env_key),
            )


def misplaced_variables(subject: EntryEvidence) -> Iterator[Fault]:
    """Variables beside `env`, or in a second `env` inside it."""
    raw, env_key = subject.raw, subject.client.dialect.env_key
    if not isinstance(env := raw.get(env_key, {}), dict) or not isinstance(raw.get("command"), str | list):
        return
    inner = env[env_key] if isinstance(env.get(env_key), dict) else {}
    beside = {key: value for key, value in raw.items() if _VARIABLE.fullmatch(key) and not is_entry_field(key)}
    if (loose := beside | inner) and loose.keys().isdisjoint(env):
        name, kept = next(iter(loose)), {key: value for key, value in env.items() if key != env_key or not inner}
        yield subject.fault(
            FindingId.WRONG_KEY,
            subject.rejection if inner else "suspect",
            tr("{name} is not directly inside {place}, so the server does not get it", name=name, place=env_key),
            tr("Put it directly under {key}, as {name}.", key=env_key, name=name),
            (name,),
            without(raw, *beside) | {env_key: kept | loose},
            tr("Move it under {key}", key=env_key),
        )


def nothing_to_start(subject: EntryEvidence) -> Iterator[Fault]:
    entry = subject.client.dialect.read(subject.name, subject.raw)
    if not entry.command and not entry.url:
        fault = subject.fault(
            FindingId.WRONG_KEY,
            subject.rejection,
            tr("{name} has neither a command nor a URL", name=subject.name),
            tr("Copy the whole entry from the server's instructions again, or remove this one."),
        )
        removal = Fix(tr("Remove {name}", name=subject.name), RemoveEntry(subject.name), automatic=False)
        # An entry can be removed only from a file that parses as it stands.
        yield replace(fault, fixes=(removal,)) if subject.revision.text == subject.revision.original else fault


def is_no_server(subject: EntryEvidence) -> bool:
    """Whether it is a note, or adjusts a server that is defined elsewhere: by an extension, or in another file."""
    if isinstance(subject.raw, str) and subject.name.startswith(("/", "_", "#", "$")):
        return subject.rejection != "fatal"  # It stands in for a comment.
    if not isinstance(subject.raw, dict) or is_entry(subject.raw):
        return False
    evidence, dialect = subject.revision.evidence, subject.client.dialect
    if dialect.merges_fields and evidence.file.project and (user := evidence.around.user):
        return subject.name in user.data.get(subject.client.key, ())
    return dialect.is_defined_elsewhere(subject.raw)


def transport_type(subject: EntryEvidence) -> Iterator[Fault]:
    raw, client = subject.raw, subject.client
    types, given = client.dialect.types, raw.get("type")
    entry = client.dialect.read(subject.name, raw)
    if not types or isinstance(raw.get("transport"), dict) or not (entry.command or entry.url):
        return
    if (given is None and not client.dialect.needs_type) or given in client.dialect.other_types:
        return
    meant = _TRANSPORTS.get(plain(str(given)), entry.transport)
    transport = entry.transport if (meant == "stdio") == entry.is_remote else meant
    right = types.get(transport, "stdio")
    if given == right or (entry.command and entry.url):
        return
    if given is None:
        title = tr("{client} needs a type in this entry", client=client.title)
    else:
        title = tr("{client} does not take the type {given} for this entry", client=client.title, given=given)
    yield subject.fault(
        FindingId.REMOTE_ENTRY_SHAPE if entry.is_remote else FindingId.WRONG_KEY,
        subject.rejection if client.dialect.checks_type else "suspect",
        title,
        tr('Write "type": "{right}".', right=right),
        ("type",),
        {"type": right} | raw | {"type": right},
        tr("Set the type to {right}", right=right),
    )


def mixed_transports(subject: EntryEvidence) -> Iterator[Fault]:
    raw, dialect, client = subject.raw, subject.client.dialect, subject.client.title
    is_stdio, field, headers = "command" in raw, dialect.refused_token_field, raw.get(dialect.headers_key, {})
    if extra := [
        key for key in (dialect.remote_fields if is_stdio else dialect.stdio_fields) if key in raw and is_entry(raw)
    ]:
        yield subject.fault(
            FindingId.REMOTE_ENTRY_SHAPE,
            "fatal",
            tr(
                "{client} refuses an entry that has both {first} and {second}",
                client=client,
                first="command" if is_stdio else "url",
                second=extra[0],
            ),
            tr("Keep either the command or the URL. A URL's token goes in bearer_token_env_var or http_headers."),
            (extra[0],),
            without(raw, *extra),
            tr("Remove {fields}", fields=", ".join(extra)),
            automatic=not any(raw[key] for key in extra),
        )
    elif field and isinstance(token := raw.get(field), str) and isinstance(headers, dict):
        rest = without(raw, field)
        yield subject.fault(
            FindingId.REMOTE_AUTH,
            "fatal",
            tr("{client} refuses the field {field}", client=client, field=field),
            tr("Send the token as an Authorization header, or name its variable in bearer_token_env_var."),
            (field,),
            rest if is_stdio else rest | {dialect.headers_key: {"Authorization": f"Bearer {token}"} | headers},
            tr("Move the token to an Authorization header"),
            automatic=not is_stdio and "Authorization" not in headers,
        )


def unparsable_url(subject: EntryEvidence) -> Iterator[Fault]:
    """A variable in it does no harm only if every program that reads the file fills it in."""
    client = subject.client
    entry, programs = client.dialect.read(subject.name, subject.raw), subject.revision.evidence.around.programs
    if not (client.dialect.checks_urls and entry.is_remote) or is_url(entry.url):
        return
    readers = (client.variants[program](client) if program else client for program in programs)
    if reader := next((it for it in readers if not it.variables.find(entry.url)), None):
        meant = f"{'http' if is_this_computer(entry.url.split('/')[0].split(':')[0]) else 'https'}://{entry.url}"
        is_host = re.match(r"[\w.-]+\.\w+(?::\d+)?(?:/|$)", entry.url)
        yield subject.fault(
            FindingId.REMOTE_ENTRY_SHAPE,
            "fatal",
            tr("{client} takes only a whole address as a URL, and fills no variable into it", client=reader.title),
            tr("Write it in full, with http:// or https:// and without spaces."),
            ("url",),
            client.dialect.write(replace(entry, url=meant), subject.raw) if is_host else None,
            tr("Use {url}", url=redact_url(meant)),
        )


def project_variables(subject: EntryEvidence) -> Iterator[Fault]:
    client, texts = subject.client, subject.installed.entry.texts
    names = () if subject.revision.evidence.file.project else client.variables.only_in_projects
    for found in (it for text in texts if names for it in client.variables.find(text) if it.name in names):
        yield subject.fault(
            FindingId.UNEXPANDED_VARIABLE,
            "hides",
            tr("{reference} has no value in {client}", reference=found.text, client=client.title),
            tr("It has one only in a project's file. Write the folder's path, or move the entry there."),
        )


def ignored_variables(subject: EntryEvidence) -> Iterator[Fault]:
    dialect = subject.client.dialect
    for name in (it for it in subject.installed.entry.env if it.upper() in dialect.ignored_variables):
        yield subject.fault(
            FindingId.ENV_STRIPPED,
            "suspect",
            tr("{client} does not let an entry set {name}", client=subject.client.title, name=name),
            tr(
                "Set it in the environment that {client} itself starts in, then start it again.",
                client=subject.client.title,
            ),
            (dialect.env_key, name),
        )


def smart_punctuation(subject: EntryEvidence) -> Iterator[Fault]:
    dialect = subject.client.dialect
    corrected = dict(subject.raw)
    for key in ("command", "args", "cwd", dialect.env_key, dialect.headers_key, *dialect.url_keys):
        value = corrected.get(key)
        if isinstance(value, list):
            corrected[key] = [word for item in value for word in _plain_arguments(item)]
        elif isinstance(value, dict):
            corrected[key] = {name: _unquoted(item) for name, item in value.items()}
        elif isinstance(value, str):
            corrected[key] = _unquoted(value)
    if key := next((key for key, value in corrected.items() if value != subject.raw[key]), ""):
        yield subject.fault(
            FindingId.SMART_PUNCTUATION,
            "suspect",
            tr("{field} has a long dash or curly quotes, which the server gets as they are", field=key),
            tr("An option starts with plain hyphens, and a value needs no quotes of its own."),
            (key,),
            corrected,
            tr("Use plain punctuation"),
        )


def _unquoted(value: Any) -> Any:
    quoted = _CURLY_QUOTED.fullmatch(value) if isinstance(value, str) else None
    # Quotes around a sentence are meant.
    return quoted[1] + quoted[2] if quoted and (quoted[2].isascii() or re.search(r"[/\\]", quoted[2])) else value


def _plain_arguments(argument: Any) -> list[Any]:
    if not isinstance(argument, str):
        return [argument]
    words = [argument] if "“" in argument.partition("”")[0] else re.split(r"”\s*[,，]\s*“", argument)
    return [_unquoted(_LONG_DASH.sub(_hyphens, word, count=1) if _LONG_DASH.match(word) else word) for word in words]


def _hyphens(dash: re.Match[str]) -> str:
    """Editors turn `--` into a dash and `-` into a shorter one, but not always the same; the option's length tells."""
    option = dash[1] or ""
    is_short = len(option) == 1 or (len(option) == 2 and dash[0] != "—" and option != "rm") or option == "jar"
    return "-" if len(dash[0]) == 1 and is_short else "--"
