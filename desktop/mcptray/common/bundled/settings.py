"""A bundled server's settings as they are given from outside: by `--set`, by variables and by a `.env` file."""

import io
import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from mcptray.common.bundled.kinds import Kind
from mcptray.common.fields import FieldError
from mcptray.common.i18n import tr

LARGEST_ENV_FILE = 1_000_000
# In double quotes, as Explorer's "Copy as path" gives it, the `\n` of `C:\new` has been read as a line break.
_BACKSLASHES_AGAIN = str.maketrans(
    {char: f"\\{letter}" for char, letter in zip("\a\b\f\n\r\t\v", "abfnrtv", strict=True)}
)


def from_pairs(kind: Kind, pairs: Iterable[str]) -> dict[str, list[str]]:
    """The values of `--set KEY=VALUE`. A secret is refused, since other programs can read a command line."""
    secrets = {field.key: field for field in kind.fields if field.type == "secret"}
    values: dict[str, list[str]] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise FieldError({"--set": tr("Write each setting as KEY=VALUE.")})
        if key in secrets:
            problem = tr(
                "Other programs can read a command line, so a secret cannot be given with --set. "
                "Put it in the variable {variable}, or in a .env file.",
                variable=secrets[key].variable,
            )
            raise FieldError({key: problem})
        values.setdefault(key, []).append(value)
    return values


def from_variables(kind: Kind, variables: Mapping[str, str]) -> dict[str, Any]:
    return {field.key: value for field in kind.fields if field.variable and (value := variables.get(field.variable))}


def from_env_file(kind: Kind, path: str | os.PathLike[str]) -> dict[str, Any]:
    """A relative path in the file is relative to the file."""
    variables = read_env_file(path)
    values = from_variables(kind, variables)
    if kind.url_schemes:
        from mcptray.common.bundled.database_variables import database_settings

        try:
            values = database_settings(values, variables, kind.url_schemes)
        except ValueError as error:
            raise FieldError({str(path): str(error)}) from None
    for field in kind.fields:
        if field.type in ("file", "folder") and field.key in values:
            written = values[field.key].translate(_BACKSLASHES_AGAIN)
            values[field.key] = os.path.join(os.path.dirname(path), os.path.expanduser(written))
    return values


def read_env_file(path: str | os.PathLike[str]) -> dict[str, str]:
    from dotenv.parser import parse_stream

    try:
        with open(path, "rb") as file:
            raw = file.read(LARGEST_ENV_FILE + 1)
        if len(raw) > LARGEST_ENV_FILE:
            raise FieldError({str(path): tr("This is too large to be a .env file.")})
        text = raw.decode(json.detect_encoding(raw))
    except OSError as error:
        raise FieldError({str(path): tr("The file cannot be opened: {reason}.", reason=error.strerror)}) from error
    except UnicodeDecodeError as error:
        raise FieldError({str(path): tr("The file is not UTF-8 text. Save it as UTF-8.")}) from error
    variables = {}
    # Not `dotenv_values`: it skips a line that it cannot read, and a default would silently stand in for that setting.
    for name, value, (source, line), is_faulty in parse_stream(io.StringIO(text, newline=None)):
        if is_faulty or (name and value is None and re.search("[:：＝]", name)):
            line += source.count("\n", 0, len(source) - len(source.lstrip()))
            problem = tr("Line {line} is not NAME=value. Check its quotes, and use a plain = sign.", line=line)
            raise FieldError({str(path): problem})
        if name and value is not None:
            variables[name] = value
    return variables
