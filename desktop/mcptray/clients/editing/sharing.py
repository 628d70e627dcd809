"""Keeps credentials out of the files that a team commits."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from mcptray.clients.editing.plan import Plan
from mcptray.clients.reading import Snapshot, snapshot_unless_broken
from mcptray.clients.table import is_shared
from mcptray.clients.traits import Client
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.masking.credentials import Credential, credentials
from mcptray.common.masking.patterns import is_secret_name
from mcptray.model import Entry

# A shorter value that a form called secret counts only where it stands alone: it could be part of any word.
_SHORTEST_WITHIN_TEXT = 8


def with_references(
    snapshot: Snapshot, entry: Entry, old: Entry | None, secrets: Sequence[str] = ()
) -> tuple[Entry, list[str]]:
    """The entry with a variable for each new credential, where the client has one, and a note on each to set.

    `secrets` are values that a form called secret. The credentials that `old` already has stay as they are.
    """
    client = snapshot.client
    kept = _values_in(client, old, secrets) if old else set()
    if not is_shared(snapshot.file) or _values_in(client, entry, secrets) <= kept:
        return entry, []
    others = _dumped({name: raw for name, raw in snapshot.servers.items() if name != entry.name})
    referrer = _Referrer(client, entry.name, others, kept, secrets)
    entry = referrer.in_text(entry) if client.variables.env_form else referrer.in_fields(entry)
    return entry, [
        tr(
            "{path} is shared, so a secret was left out. Set the variable {variable} to {value} "
            "where {client} is started.",
            path=snapshot.file.path,
            value=value,
            variable=variable,
            client=client.title,
        )
        for variable, value in referrer.to_set.items()
    ]


def gaining_credentials(plan: Plan) -> list[str]:
    """The servers through which a credential would come into the plan's file."""
    before, after = snapshot_unless_broken(plan.file, plan.before), snapshot_unless_broken(plan.file, plan.after)
    if not (before and after):
        return []  # A repair of the text brings in nothing.

    def is_gained(value: str) -> bool:
        text = _dumped(value)[1:-1]
        return _dumped(after.data).count(text) > _dumped(before.data).count(text)

    changed = (after.entry(name) for name, raw in after.servers.items() if before.servers.get(name) != raw)
    return [entry.name for entry in changed if any(map(is_gained, _values_in(after.client, entry, plan.secrets)))]


def exposure(plan: Plan) -> McptrayError | None:
    """Why the plan is not to be written unless the user insists. Undo and enable only give a file its own text back."""
    if plan.allows_secret or plan.undoes or plan.parking or not is_shared(plan.file):
        return None
    if not (names := gaining_credentials(plan)):
        return None
    return McptrayError(
        tr(
            "This would write a secret of {name} into {path}, a file that teams commit.",
            name=", ".join(names),
            path=plan.file.path,
        ),
        tr("Put the server in your own file instead, or, to write it anyway, add --allow-secret."),
    )


class _Referrer:
    def __init__(self, client: Client, server: str, others: str, kept: set[str], secrets: Sequence[str]) -> None:
        self._client = client
        self._server = server
        self._others = others
        self._kept = kept
        self._secrets = secrets
        # Each variable, and which value it is to have.
        self.to_set: dict[str, str] = {}

    def in_text(self, entry: Entry) -> Entry:
        """For a client that fills in variables wherever they stand."""
        args, env, headers, url = dict(enumerate(entry.args)), dict(entry.env), dict(entry.headers), {"": entry.url}
        places: dict[str, dict[Any, str]] = {"args": args, "env": env, "headers": headers, "url": url}
        places["command"] = command = {"": entry.command}
        for found in reversed(self._new_in(entry)):
            place = found.key if found.place in ("env", "headers") else found.place
            places[found.place][found.key] = self._referred(places[found.place][found.key], found, str(place))

        def in_extra(found: Credential, text: str) -> str:
            return text if found.value in self._kept else self._referred(text, found, str(found.key))

        extra = _mapped_extra(self._client, entry, in_extra)
        entry = replace(entry, command=command[""])
        return replace(entry, args=tuple(args.values()), env=env, headers=headers, url=url[""], extra=extra)

    def in_fields(self, entry: Entry) -> Entry:
        """For one that can only pass on a variable of its own, or take a whole header from one."""
        fields, env, headers, extra = self._client.features, dict(entry.env), dict(entry.headers), dict(entry.extra)
        for found in self._new_in(entry):
            key = str(found.key)
            if found.place == "env" and key in env and (field := fields.get("passed_variables")):
                del env[key]
                extra[field] = [*(name for name in extra.get(field, ()) if name != key), key]
                self.to_set[key] = tr("the whole value of {name}", name=key)
            elif found.place == "headers" and key in headers and (field := fields.get("header_variables")):
                variable = self._unused(found.variable)
                if f"{key}: {headers.pop(key)}".lower() == f"authorization: bearer {found.value.lower()}":
                    extra[fields["token_variable"]], self.to_set[variable] = (
                        variable,
                        tr("the secret in {name}", name=key),
                    )
                else:
                    extra[field] = {**extra.get(field, {}), key: variable}
                    self.to_set[variable] = tr("the whole value of {name}", name=key)
        return replace(entry, env=env, headers=headers, extra=extra)

    def _new_in(self, entry: Entry) -> list[Credential]:
        return [found for found in credentials_with(entry, self._secrets) if found.value not in self._kept]

    def _referred(self, text: str, found: Credential, place: str) -> str:
        start, end, variable = found.start, found.end, self._unused(found.variable)
        # The default of ${KEY:-sk-123} goes, and the variable stays.
        if (opening := re.search(r"\$\{(\w+):-[^}]*$", text[:start])) and "}" in text[end:]:
            start, end, variable = opening.start(), text.index("}", end) + 1, opening[1]
        self.to_set[variable] = tr("the secret in {name}", name=place)
        return text[:start] + self._client.variables.env_form % variable + text[end:]

    def _unused(self, variable: str) -> str:
        """Two servers that both read API_KEY must not be sent each other's key."""
        is_used = re.search(rf'[{{:$]{variable}\b|: "{variable}"', self._others)
        return _variable_name(self._server, variable) if is_used else variable


def _values_in(client: Client, entry: Entry, secrets: Sequence[str]) -> set[str]:
    values = {found.value for found in credentials_with(entry, secrets)}

    def note(found: Credential, text: str) -> str:
        values.add(found.value)
        return text

    _mapped_extra(client, entry, note)
    return values


def credentials_with(entry: Entry, secrets: Sequence[str]) -> list[Credential]:
    """With the places that hold one of `secrets`. Within each string they are in order."""
    # After the bridge's --secret-header comes only the name of a place in the keychain.
    words = ("", *entry.args)
    found = [it for it in credentials(entry) if it.place != "args" or words[int(it.key)] != "--secret-header"]
    texts: dict[Any, Any] = {"env": entry.env, "headers": entry.headers, "args": dict(enumerate(entry.args))}
    for place, key, text in [(p, *item) for p in texts for item in texts[p].items()] + [("url", "", entry.url)]:
        for number, secret in enumerate(secrets, 1):
            if secret not in text or (secret != text and len(secret) < _SHORTEST_WITHIN_TEXT):
                continue
            start, end = text.index(secret), text.index(secret) + len(secret)
            if not any((it.place, it.key) == (place, key) and it.start < end and start < it.end for it in found):
                own_name = place == "env" and secret == text and re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII)
                variable = key if own_name else _variable_name(entry.name, f"SECRET_{number}".removesuffix("_1"))
                found.append(Credential(place, key, variable, secret, start, end))
    return sorted(found, key=lambda it: it.start)


def _mapped_extra(client: Client, entry: Entry, change: Callable[[Credential, str], str]) -> dict[str, Any]:
    """The entry's extra fields, with `change` made to each credential, such as `oauth.clientSecret`."""

    def mapped(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {inner: mapped(inner, item) for inner, item in value.items()}
        if isinstance(value, str) and is_secret_name(key):
            for found in reversed(credentials(Entry(entry.name, headers={key: value}))):
                value = change(found, value)
        return value

    # A feature's field, such as `bearer_token_env_var`, holds names.
    named = client.features.values()
    return {key: value if key in named else mapped(key, value) for key, value in entry.extra.items()}


def _variable_name(server: str, what: str) -> str:
    name = "_".join(re.findall("[A-Z0-9]+", f"{server}_{what}".upper()))
    return name if name != what and name[0].isalpha() else f"MCP_{name}"


def _dumped(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
