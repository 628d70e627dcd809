"""The credentials that are written out in an entry.

Much is hidden from view on the chance that it is secret. Only a credential is refused in a project's file, changes a
file's mode or is moved anywhere.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from mcptray.common.masking import patterns
from mcptray.common.masking.parts import Level, Part, argument_parts, merged, text_parts, value_parts

Place = Literal["env", "headers", "command", "args", "url"]


class Credential(NamedTuple):
    place: Place
    # The variable's or header's name, the argument's index, or "" for the command and the URL.
    key: str | int
    # A name for a variable to hold it. Two credentials have the same name only if they have the same value.
    variable: str
    value: str
    # Where the value is in that string. Credentials never overlap.
    start: int
    end: int


class EntryLike(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def command(self) -> str: ...
    @property
    def args(self) -> Sequence[str]: ...
    @property
    def env(self) -> Mapping[str, str]: ...
    @property
    def url(self) -> str: ...
    @property
    def headers(self) -> Mapping[str, str]: ...


def credentials(entry: EntryLike) -> list[Credential]:
    """The passwords, keys and tokens that are written out in an entry. References, samples and paths are not."""
    found: list[Credential] = []
    values: dict[str, str] = {}
    for place, key, text, parts in _strings(entry):
        for part in merged(part for part in parts if part.level is Level.CREDENTIAL):
            value = text[part.start : part.end]
            variable = stem = _variable(entry.name, part.label, key if place == "env" else "", value == text)
            number = 1
            while values.setdefault(variable, value) != value:
                number += 1
                variable = f"{stem}_{number}"
            found.append(Credential(place, key, variable, value, part.start, part.end))
    return found


def _strings(entry: EntryLike) -> Iterator[tuple[Place, str | int, str, list[Part]]]:
    """Each string of an entry: its place, its key, its text and its private parts."""
    for name, value in entry.env.items():
        yield "env", name, value, value_parts(name, value)
    for name, value in entry.headers.items():
        yield "headers", name, value, value_parts(name, value)
    in_command, *in_args = argument_parts([entry.command, *entry.args])
    yield "command", "", entry.command, in_command
    for index, parts in enumerate(in_args):
        yield "args", index, entry.args[index], parts
    yield "url", "", entry.url, text_parts(entry.url)


def _variable(server: str, label: str, env_name: str | int, is_whole: bool) -> str:
    if env_name and is_whole and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(env_name)):
        return str(env_name)
    if re.fullmatch(r"[A-Z][A-Z0-9]*_[A-Z0-9_]+", label) and label != env_name:
        return label
    what = (
        re.sub(r"^_*x_", "", patterns.name_words(label))
        if patterns.is_secret_name(label) and label != env_name
        else "token"
    )
    words = re.findall("[A-Z0-9]+", f"{env_name or server}_{what.replace('authorization', 'token')}".upper())
    return "_".join(words if len(words) > 1 and words[0][0].isalpha() else ["MCP", *words])
