"""Gathers a server's values on the command line: from options, variables, standard input and prompts."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import output
from mcptray.common.errors import ConflictError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.common.fields import Field

# How long an open pipe may stay silent before we take it that no secret is coming.
_PIPE_SECONDS = 3

set_option = click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="A setting. Repeats.")
env_file_option = click.option(
    "--env-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Read values from a .env file, such as MYSQL_HOST and MYSQL_PASSWORD.",
)
secret_stdin_option = click.option(
    "--secret-stdin", is_flag=True, help="Wait for the secret on standard input, however long it takes."
)


def pairs(option: str, given: Iterable[str]) -> list[tuple[str, str]]:
    split = [text.partition("=") for text in given]
    if not all(key and equals for key, equals, _ in split):
        # The text is not repeated, since it may be a secret.
        raise UsageError(tr("Write each {option} as KEY=VALUE.", option=option))
    return [(key, value) for key, _, value in split]


def bundled_values(
    service: Service,
    name: str,
    kind_id: str,
    settings: Sequence[str],
    env_file: Path | None,
    *,
    secret_stdin: bool,
) -> dict[str, Any]:
    """The saved settings, under the variables, under the .env file, under `--set`; then whatever is still needed."""
    from mcptray.common.bundled.kinds import kind_by_id
    from mcptray.common.bundled.settings import from_pairs

    kind, saved = kind_by_id(kind_id), service.bundled.get(name)
    given = service.bundled.values_from_environment(kind.id)
    if env_file:
        given |= service.bundled.values_from_env_file(kind.id, env_file)
    given |= from_pairs(kind, settings)
    known = saved if saved and saved.is_set_up and saved.kind == kind.id else None
    values = {field.key: known.settings.get(field.key) for field in kind.fields if known} | given
    if known and not (settings or env_file or secret_stdin):
        return values
    values |= prompt_for([field for field in kind.fields if field.type != "secret"], values)
    for field in kind.fields:
        if field.type == "secret" and (secret_stdin or field.key not in given):
            values[field.key] = secret(field, secret_stdin, is_stored=bool(known and field.key in known.secrets))
    return values


def draft_values(fields: Sequence[Field], settings: Sequence[str], env_file: Path | None) -> dict[str, Any]:
    """For somebody else's server, from the .env file and then `--set`.

    Our own environment is not looked at: a stranger's snippet could ask for any variable in it.
    """
    from mcptray.common.bundled.kinds import Kind
    from mcptray.common.bundled.settings import from_env_file

    by_variable = Kind("", "", "", tuple(replace(field, variable=field.key) for field in fields))
    given: dict[str, list[str]] = {}
    for key, value in pairs("--set", settings):
        given.setdefault(key, []).append(value)
    keys = list(dict.fromkeys(field.key for field in fields))
    if unknown := [key for key in given if key not in keys]:
        raise UsageError(
            tr("This server asks for no value called {key}.", key=unknown[0]),
            tr("It asks for: {keys}.", keys=", ".join(keys)) if keys else tr("Use --env."),
        )
    return (from_env_file(by_variable, env_file) if env_file else {}) | given


def prompt_for(fields: Sequence[Field], values: Mapping[str, Any]) -> dict[str, Any]:
    """On a terminal, asks for each required value that is missing."""
    from mcptray.common.fields import FieldError, check_values

    answers: dict[str, Any] = {}
    for field in missing(fields, values) if output.is_interactive() else ():
        if field.help:
            output.message(tr(field.help), "quiet")
        while field.key not in answers:
            answer = click.prompt(output.printable(tr(field.title)), hide_input=field.type == "secret", err=True)
            try:
                check_values([field], {field.key: answer}, paths_must_exist=field.type == "folder")
                answers[field.key] = answer
            except FieldError as error:
                output.message(error.problems[field.key], "bad")
    return answers


def missing(fields: Sequence[Field], values: Mapping[str, Any]) -> list[Field]:
    return [
        field
        for field in fields
        if field.required and field.default is None and values.get(field.key) in (None, "", [""])
    ]


def require(fields: Sequence[Field], values: Mapping[str, Any]) -> None:
    """Names every missing value, each with the option that gives it."""
    if lacking := missing(fields, values):
        lines = (f"  --set {field.key}=…  {tr(field.help or field.title)}" for field in lacking)
        keys = ", ".join(field.key for field in lacking)
        raise UsageError(tr("A value is still needed for: {keys}.", keys=keys), "\n".join(lines))


def confirm_shared_change(error: ConflictError, name: str, kind: str) -> None:
    """Returns if the user agrees to change settings that clients share."""
    remedy = tr(
        "Add --force to change it for all of them, or make a second instance: {name}-2 --from {kind}",
        name=name,
        kind=kind,
    )
    confirm_or_raise(error, tr("Change it for all of them?"), remedy)


def confirm_or_raise(error: ConflictError, question: str, remedy: str) -> None:
    if not output.agrees(f"{error.title}\n{question}"):
        raise ConflictError(error.title, remedy) from error


def as_utf8(piped: bytes) -> bytes:
    """cmd's `echo` writes the console's code page, and `type` passes on Notepad's. In East Asia they are the same."""
    try:
        piped.decode(json.detect_encoding(piped))
    except UnicodeDecodeError:
        with contextlib.suppress(UnicodeDecodeError):
            if sys.platform == "win32" and (text := piped.decode("oem")) == piped.decode("mbcs"):
                return text.encode()
    return piped


def first_line(piped: bytes) -> str:
    return as_utf8(piped).decode("utf-8-sig", errors="surrogateescape").partition("\n")[0].removesuffix("\r")


def return_to_keyboard() -> None:
    """After a snippet was piped in on a terminal, the user is still there to be asked."""
    if output.is_terminal(sys.stderr) and not output.is_terminal(sys.stdin):
        with contextlib.suppress(OSError):
            terminal = "CONIN$" if sys.platform == "win32" else os.ttyname(sys.stderr.fileno())
            sys.stdin = open(terminal, encoding="utf-8")  # noqa: SIM115


def secret(field: Field, is_promised: bool, *, is_stored: bool) -> str:
    if output.is_interactive():
        title = tr("{title} (Enter keeps the saved one)", title=tr(field.title)) if is_stored else tr(field.title)
        return str(click.prompt(title, default="", show_default=False, hide_input=True, err=True))
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    received = bytearray()

    def read_line() -> None:
        # Not through sys.stdin, whose lock a thread that is still waiting would hold when Python exits.
        while b"\n" not in received and (chunk := os.read(sys.stdin.fileno(), 4096)):
            received.extend(chunk)

    reader = threading.Thread(target=read_line, daemon=True)
    reader.start()
    reader.join(None if is_promised else _PIPE_SECONDS)
    if reader.is_alive() and not received:
        output.message(tr("No secret came on standard input. To wait for one, add --secret-stdin."), "quiet")
    return first_line(bytes(received))
