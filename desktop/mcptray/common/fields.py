"""Values that a user is asked for: a bundled server's settings, a snippet's placeholders, a bundle's options."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr

FieldType = Literal["text", "secret", "integer", "number", "boolean", "choice", "folder", "file"]

BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@dataclass(frozen=True)
class Field:
    key: str
    title: str
    type: FieldType = "text"
    help: str = ""
    required: bool = False
    # The value is a list.
    multiple: bool = False
    default: Any = None
    choices: Sequence[str] = ()
    minimum: float | None = None
    maximum: float | None = None
    # An environment variable that can supply the value.
    variable: str = ""
    # Folded away in a form.
    advanced: bool = False


class FieldError(McptrayError):
    """Some values are missing or wrong. `problems` has a sentence for each key."""

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__("\n".join(f"{key}: {problem}" for key, problem in problems.items()))
        self.problems = problems


def check_values(
    fields: Sequence[Field], values: Mapping[str, Any], *, paths_must_exist: bool = True
) -> dict[str, Any]:
    """Typed values from what the user typed, with defaults filled in and paths made absolute."""
    known = [field.key for field in fields]
    unknown = tr("There is no such setting. The settings are: {keys}.", keys=", ".join(known) or tr("none"))
    problems = {key: unknown for key in values if key not in known}
    checked: dict[str, Any] = {}
    for field in fields:
        given = values.get(field.key)
        items = [item for item in (given if isinstance(given, list | tuple) else [given]) if item not in (None, "")]
        if not items:
            if field.default is not None:
                checked[field.key] = field.default
            elif field.required:
                problems[field.key] = tr("A value is required.")
        elif len(items) > 1 and not field.multiple:
            problems[field.key] = tr("Give only one value.")
        else:
            try:
                converted = [_convert(field, item, paths_must_exist) for item in items]
                checked[field.key] = converted if field.multiple else converted[0]
            except ValueError as error:
                problems[field.key] = str(error)
    if problems:
        raise FieldError(problems)
    return checked


def _convert(field: Field, value: Any, paths_must_exist: bool) -> Any:
    text = str(value)
    if "\0" in text:
        raise ValueError(tr("The value contains a NUL character."))
    match field.type:
        case "boolean":
            if (flag := BOOLEANS.get(text.strip().lower())) is None:
                raise ValueError(tr("Use true or false."))
            return flag
        case "integer" | "number":
            return _number(field, text)
        case "choice" if text not in field.choices:
            raise ValueError(tr("Use one of: {choices}.", choices=", ".join(field.choices)))
        case "folder" | "file":
            path = _path(text)
            if paths_must_exist and field.type == "folder" and not os.path.isdir(path):
                raise ValueError(tr("There is no folder {path}.", path=path))
            if paths_must_exist and field.type == "file" and not os.path.isfile(path):
                raise ValueError(tr("There is no file {path}.", path=path))
            return path
    return text


def _path(text: str) -> str:
    """A pasted path may come with spaces around it, or in the quotes that Windows' "Copy as path" adds."""
    if not os.path.lexists(os.path.expanduser(text)):
        text = text.strip().strip('"') or text
    return os.path.abspath(os.path.expanduser(text))


def _number(field: Field, text: str) -> float:
    from decimal import Decimal

    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if field.type == "integer" and not number.is_integer():
        raise ValueError(tr("Use a whole number."))
    if not math.isfinite(number):
        raise ValueError(tr("Use a number."))
    if field.minimum is not None and number < field.minimum:
        raise ValueError(tr("Use {minimum} or more.", minimum=field.minimum))
    if field.maximum is not None and number > field.maximum:
        raise ValueError(tr("Use {maximum} or less.", maximum=field.maximum))
    # From the text, since a float would round a long id.
    return int(Decimal(text)) if number.is_integer() else number
