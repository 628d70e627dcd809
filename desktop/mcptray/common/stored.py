"""Our own JSON files: private, written atomically, and each with a format version and a shape.

A shape is an annotation: `str`, `int`, `float`, `bool`, `Any`, `list[X]`, `dict[str, X]`, `X | None`, or a TypedDict or
dataclass of those. Fields that a shape does not name are let through, so that they can be written back.
"""

import dataclasses
import functools
import json
import math
import os
from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin, get_type_hints, is_typeddict

from mcptray.common.atomic import StrPath, make_private_folder, open_to_read, write_atomically
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr, tr_noop

DATA_VARIABLE = "MCPTRAY_HOME"
_TYPE_NAMES = {
    str: tr_noop("text in quotes"),
    int: tr_noop("a whole number"),
    float: tr_noop("a number"),
    bool: tr_noop("true or false"),
    list: tr_noop("a list"),
    dict: tr_noop("an object"),
}


class StoredFileError(McptrayError):
    """One of our files cannot be used. It is left as it is; the message says what to do."""


def usual_data_dir() -> str:
    """Where the data folder is unless DATA_VARIABLE moves it."""
    import platformdirs

    return platformdirs.user_data_dir("mcptray", appauthor=False)


def load(path: StrPath, version: int, shape: Any = Any) -> dict[str, Any]:
    """The file's fields, which have that shape, or none if it does not exist."""
    try:
        with open_to_read(path) as file:
            fields = json.load(file)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise damaged(path, error) from error
    if not isinstance(fields, dict) or "version" not in fields:
        raise damaged(path, tr("it has no format version"))
    check(path, fields["version"], int, "version")
    if fields.pop("version") > version:
        raise StoredFileError(tr("{path} was written by a newer mcptray. Upgrade mcptray to use it.", path=path))
    check(path, fields, shape)
    return fields


def check(path: StrPath, value: Any, shape: Any, field: str = "") -> None:
    """Raises StoredFileError, which names the first field that lacks its shape, but never a value: it may be secret."""
    if shape is Any:
        return
    origin, parts = get_origin(shape), get_args(shape)
    if type(None) in parts:
        if value is not None:
            check(path, value, parts[0], field)
        return
    is_record = is_typeddict(shape) or dataclasses.is_dataclass(shape)
    wanted = dict if is_record else type(parts[0]) if origin is Literal else origin or shape
    # By `type`, since True is an instance of int.
    if type(value) not in ((int, float) if wanted is float else (wanted,)) or _is_infinite(value):
        raise damaged(path, tr("“{field}” must be {type}", field=field, type=tr(_TYPE_NAMES[wanted])))
    inside = f"{field}." if field else ""
    if origin is list:
        for index, item in enumerate(value):
            check(path, item, parts[0], f"{field}[{index}]")
    elif origin is dict:
        for key, item in value.items():
            check(path, item, parts[1], inside + key)
    elif is_record:
        for key, part, is_required in _fields_of(shape):
            if key in value:
                check(path, value[key], part, inside + key)
            elif is_required:
                raise damaged(path, tr("“{field}” is missing", field=inside + key))


def damaged(path: StrPath, reason: object) -> StoredFileError:
    return StoredFileError(tr("{path} cannot be read: {reason}. Repair it or move it away.", path=path, reason=reason))


def _is_infinite(value: object) -> bool:
    """Python's JSON reader takes NaN and Infinity for numbers."""
    return isinstance(value, float) and not math.isfinite(value)


@functools.cache
def _fields_of(record: Any) -> list[tuple[str, Any, bool]]:
    """Each field's name and shape, and whether it is required."""
    if is_typeddict(record):
        required = record.__required_keys__
    else:
        required = {it.name for it in dataclasses.fields(record) if it.default is it.default_factory}  # Both MISSING.
    return [(key, shape, key in required) for key, shape in get_type_hints(record).items()]


def save(path: StrPath, version: int, fields: Mapping[str, Any]) -> None:
    text = json.dumps({"version": version, **fields}, indent=2, ensure_ascii=False) + "\n"
    try:
        make_private_folder(os.path.dirname(path))
        # backslashreplace turns a lone surrogate (from an undecodable file name) into its JSON escape.
        write_atomically(path, text.encode(errors="backslashreplace"), private=True)
    except OSError as error:
        message = tr(
            "{path} cannot be written: {reason}. Check the free space and the folder's permissions.",
            path=path,
            reason=error.strerror,
        )
        raise StoredFileError(message) from error
