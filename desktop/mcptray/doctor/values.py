"""The strings of an entry, each with its place, so that one rule can look at all of them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from mcptray.model import Entry

Part = Literal["command", "args", "env", "cwd", "url", "headers"]


@dataclass(frozen=True)
class Value:
    part: Part
    # The position of an argument, or the name of a variable or header.
    key: int | str
    text: str

    @property
    def place(self) -> str:
        return f"args[{self.key}]" if self.part == "args" else f"{self.part}.{self.key}" if self.key else self.part

    def __str__(self) -> str:
        # Not `name = value`, which redaction would take for a secret.
        return f"{self.place} → {self.text}"


def values_of(entry: Entry) -> list[Value]:
    values = [
        Value("command", "", entry.command),
        *(Value("args", index, arg) for index, arg in enumerate(entry.args)),
        *(Value("env", name, text) for name, text in entry.env.items()),
        Value("cwd", "", entry.cwd or ""),
        Value("url", "", entry.url),
        *(Value("headers", name, text) for name, text in entry.headers.items()),
    ]
    return [value for value in values if value.text]


def with_values(entry: Entry, change: Callable[[Value], str]) -> Entry:
    return replace(
        entry,
        command=change(Value("command", "", entry.command)),
        args=tuple(change(Value("args", index, arg)) for index, arg in enumerate(entry.args)),
        env={name: change(Value("env", name, text)) for name, text in entry.env.items()},
        cwd=entry.cwd and change(Value("cwd", "", entry.cwd)),
        url=change(Value("url", "", entry.url)),
        headers={name: change(Value("headers", name, text)) for name, text in entry.headers.items()},
    )


def with_command_line(entry: Entry, *words: object) -> Entry:
    return replace(entry, command=str(words[0]), args=tuple(map(str, words[1:])))


def with_env(entry: Entry, **variables: object) -> Entry:
    return replace(entry, env={**entry.env, **{name: str(value) for name, value in variables.items()}})


def split_option(argument: str) -> tuple[str, str]:
    """`--root=` and `x` for `--root=x`."""
    option = re.match(r"--?[\w-]+=", argument)
    return (option[0], argument[option.end() :]) if option else ("", argument)
