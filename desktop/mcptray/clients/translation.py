"""Carries an entry from one client to another: its fields, and its variables in the other's syntax."""

import re
from dataclasses import replace
from typing import Any

from mcptray.clients.launch.environment import names_in
from mcptray.clients.table import client_by_id
from mcptray.clients.traits import Client
from mcptray.clients.variables import BRIDGE, Variable
from mcptray.clients.wrapping.bridge import BRIDGE_FEATURES
from mcptray.clients.wrapping.relay import relayed_for
from mcptray.common.i18n import tr
from mcptray.model import Entry
from mcptray.system.host import Host

_TOOL_LISTS = ("only_tools", "hidden_tools")
_TIMEOUT_UNITS = {"timeout_seconds": 1, "timeout_milliseconds": 1000}
# Fields that clients accept only beside a URL, such as `oauth`, `scopes` and `bearer_token`.
_SIGN_IN_FIELD = re.compile(r"(?i)auth|scope|bearer|header|audience|serviceaccount")


def translate(
    host: Host, entry: Entry, source_id: str, target_id: str, *, bridged: bool = False
) -> tuple[Entry, list[str]]:
    """The entry for the target client, and a note on each thing that cannot carry over.

    A remote entry stays remote. With `bridged` it is made ready for our bridge to be put in front.
    """
    if source_id == target_id and not bridged and not entry.extra.keys() & BRIDGE_FEATURES.values():
        return entry, []
    translation = _Translation(host, client_by_id(source_id), client_by_id(target_id), entry.is_remote, bridged)
    translated = translation.carry(relayed_for(entry, target_id))
    return translated, list(dict.fromkeys(translation.notes))


def unbridged(host: Host, remote: Entry, client_id: str) -> tuple[Entry, list[str]]:
    """What the bridge stood in front of, for the same client to reach by itself."""
    translation = _Translation(host, client_by_id(client_id), client_by_id(client_id), True, False)
    return translation.carry(remote), translation.notes


def only_bridge_carries(entry: Entry, source_id: str, target_id: str) -> bool:
    """Whether a remote entry limits its tools or makes its headers in a way that the target lacks."""
    features, target = _features_by_field(client_by_id(source_id)), client_by_id(target_id)
    used = {features.get(field) for field, value in entry.extra.items() if _has_effect(features.get(field), value)}
    return entry.is_remote and bool(used & (BRIDGE_FEATURES.keys() - target.features.keys()))


def headers_helper(entry: Entry, client: Client) -> str:
    """The shell command that prints a remote entry's headers, if it has one."""
    features = _features_by_field(client)
    command = next((value for field, value in entry.extra.items() if features.get(field) == "headers_helper"), "")
    return command if entry.is_remote and isinstance(command, str) else ""


def unfilled_note(client: Client, variable: Variable) -> str:
    return tr(
        "{client} does not fill in {variable}. Put the value in its place.", client=client.title, variable=variable.text
    )


def _features_by_field(client: Client) -> dict[str, str]:
    return {field: feature for feature, field in (*client.features.items(), *BRIDGE_FEATURES.items())}


def _has_effect(feature: str | None, value: Any) -> bool:
    """An empty list of allowed tools allows none. Any other empty value says nothing."""
    return value not in ([], {}, None) or (feature == "only_tools" and value == [])


class _Translation:
    def __init__(self, host: Host, source: Client, target: Client, is_remote: bool, is_bridged: bool) -> None:
        self._host = host
        self._source = source
        self._target = target
        self._is_bridged = is_bridged
        self._reads = BRIDGE if is_remote and not source.variables.env_form else source.variables
        self._writes = BRIDGE if is_bridged and not target.variables.env_form else target.variables
        self._fields = dict(target.features)
        if is_bridged:
            # To the client it is now a command, which has no headers.
            for feature in ("header_variables", "token_variable", "headers_helper"):
                self._fields.pop(feature, None)
            self._fields = BRIDGE_FEATURES | self._fields
        self._extra: dict[str, Any] = {}
        self.notes: list[str] = []

    def carry(self, entry: Entry) -> Entry:
        is_direct = entry.is_remote and not self._is_bridged
        env = {} if is_direct else {k: self._value(v) for k, v in entry.env.items() if not self._passes_on(k, v)}
        headers = {name: self._value(value) for name, value in entry.headers.items() if not self._sends(name, value)}
        features = _features_by_field(self._source)
        for field, value in entry.extra.items():
            feature = features.get(field, "")
            if not feature and self._source is self._target and not _SIGN_IN_FIELD.search(field):
                # A doctor's fix may have said the remote entry's type outright.
                self._extra |= {} if field == "type" else {field: value}
            elif _has_effect(feature, value) and not self._carry_feature(feature, value, env, headers):
                self._drop(field, feature)
        keeps_cwd = self._target.dialect.honours_cwd and not is_direct
        if entry.cwd and not keeps_cwd:
            self._drop("cwd")
        if is_direct and entry.env:
            # Codex refuses its whole file when a remote entry has one.
            self._drop("env")
        url = self._text(entry.url)
        if self._writes is BRIDGE:
            self._pass_to_bridge([url, *headers.values()], env)
        return replace(
            entry,
            command=self._text(entry.command),
            args=tuple(map(self._text, entry.args)),
            env={} if is_direct else env,
            cwd=self._text(entry.cwd) if entry.cwd and keeps_cwd else None,
            url=url,
            headers=headers,
            extra=self._extra,
        )

    def _carry_feature(self, feature: str, value: Any, env: dict[str, str], headers: dict[str, str]) -> bool:
        """Returns whether the target has a way to say it."""
        fields, form = self._fields, self._writes.env_form
        is_names = isinstance(value, list) and all(isinstance(item, str) for item in value)
        if feature in _TOOL_LISTS and feature in fields and is_names:
            self._extra[fields[feature]] = value
        elif feature in ("env_file", "headers_helper") and feature in fields and isinstance(value, str):
            # A helper's variables are its shell's to fill in.
            self._extra[fields[feature]] = self._text(value) if feature == "env_file" else value
        elif feature in _TIMEOUT_UNITS and isinstance(value, int | float) and 0 < value < 1e12:
            unit = next((unit for unit in _TIMEOUT_UNITS if unit in fields), None)
            if unit is None:
                return False
            self._extra[fields[unit]] = max(1, round(value * _TIMEOUT_UNITS[unit] / _TIMEOUT_UNITS[feature]))
        elif feature == "passed_variables" and feature in fields and isinstance(value, list):
            # Without the bridge, the variables of its headers have fields of their own.
            if self._is_bridged:
                self._extra.setdefault(fields[feature], []).extend(value)
        elif feature == "passed_variables" and self._target.variables.env_form and isinstance(value, list):
            env.update({name: form % name for name in names_in(value) if name not in env})
        elif feature == "header_variables" and form and isinstance(value, dict):
            headers.update({header: form % str(name) for header, name in value.items()})
        elif feature == "token_variable" and form:
            headers["Authorization"] = f"Bearer {form % str(value)}"
        else:
            return False
        return True

    def _pass_to_bridge(self, texts: list[str], env: dict[str, str]) -> None:
        """The bridge fills in variables, but some clients pass hardly any on to it."""
        field = self._fields.get("passed_variables")
        for variable in (found for text in texts for found in BRIDGE.find(text) if found.name not in env):
            if field and variable.name not in self._extra.setdefault(field, []):
                self._extra[field].append(variable.name)
            elif not field and variable.default is None and self._target.behaviour.unix_variables is not None:
                self.notes.append(unfilled_note(self._target, variable))

    def _passes_on(self, name: str, value: str) -> bool:
        """Codex has no variables, but can pass on one of its own under the same name."""
        field = self._fields.get("passed_variables")
        if not field or self._sole_variable(value) != name:
            return False
        self._extra.setdefault(field, []).append(name)
        return True

    def _sends(self, header: str, value: str) -> bool:
        """Codex can also take a whole header, or a bearer token, from a variable."""
        fields = self._fields
        token = self._sole_variable(value.removeprefix("Bearer ")) if value.startswith("Bearer ") else None
        if token and header.lower() == "authorization" and "token_variable" in fields:
            self._extra[fields["token_variable"]] = token
        elif (name := self._sole_variable(value)) and "header_variables" in fields:
            self._extra.setdefault(fields["header_variables"], {})[header] = name
        else:
            return False
        return True

    def _sole_variable(self, text: str) -> str | None:
        found = self._reads.find(text)
        is_sole = found and found[0].text == text and found[0].kind == "env" and not found[0].default
        return found[0].name if is_sole else None

    def _value(self, text: str) -> str:
        """For a value of `env` or of a header, where Gemini CLI takes `\\$` for a dollar and loses a bare `$word`."""
        if self._writes.expands_twice and not self._reads.expands_twice:
            references = {found.text for found in self._reads.find(text) if not self._is_literal(found)}
            parts = re.split(r"(\$\w+)", text)
            escaped = [
                f"\\{it}" if index % 2 and it not in references else self._text(it) for index, it in enumerate(parts)
            ]
            return "".join(escaped)
        if self._reads.expands_twice and not self._writes.expands_twice:
            return "$".join(map(self._text, text.split("\\$")))
        return self._text(text)

    def _is_literal(self, variable: Variable) -> bool:
        """Whether the source passes it on as it is, like the end of `pa$word`."""
        return variable.is_doubtful and self._reads.keeps_unset and variable.name not in self._host.env

    def _text(self, text: str) -> str:
        if self._source.behaviour.expands_tilde != "never":
            text = re.sub(r"^~(?=[/\\]|$)", "${userHome}", text)
        literal = self._reads.substitute(text, lambda _: " ")
        if self._writes.find(literal):
            # The value itself is not shown, since it may be a password.
            self.notes.append(
                tr(
                    "A value has text that {source} passes on as it is, but that {client} replaces as a variable.",
                    source=self._source.title,
                    client=self._target.title,
                )
            )
        return self._reads.substitute(text, self._variable)

    def _variable(self, variable: Variable) -> str:
        syntax, title = self._writes, self._target.title
        if self._is_literal(variable):
            return variable.text
        if variable.kind == "env" and syntax.env_form:
            if variable.default is not None and syntax.has_defaults:
                return syntax.env_form % f"{variable.name}:-{variable.default}"
            if variable.default:
                self.notes.append(
                    tr("{client} has no default values, so {name} must be set.", client=title, name=variable.name)
                )
            return syntax.env_form % variable.name
        if variable.kind == "editor":
            for spelling in (f"${{{variable.name}}}", f"{{{variable.name}}}"):
                if syntax.find(spelling) == [replace(variable, text=spelling)]:
                    return spelling
        home, separator = str(self._host.home), "\\" if self._host.is_windows else "/"
        fixed = {"userHome": home, "HOME": home, "USERPROFILE": home, "pathSeparator": separator, "/": separator}
        if variable.name in fixed:
            return fixed[variable.name]
        if variable.default:
            self.notes.append(
                tr("{client} has no variables, so {name} became its default value.", client=title, name=variable.name)
            )
            return variable.default
        self.notes.append(unfilled_note(self._target, variable))
        return variable.text

    def _drop(self, field: str, feature: str = "") -> None:
        title = self._target.title
        note = tr("{field} does not carry over to {client}, and was left out.", field=field, client=title)
        if feature in _TOOL_LISTS:
            note += " " + tr("{client} will offer all of the server's tools, also those that were off.", client=title)
        elif feature in ("headers_helper", "header_variables", "token_variable") or _SIGN_IN_FIELD.search(field):
            note += " " + tr("The server may refuse {client} without it.", client=title)
        self.notes.append(note)
