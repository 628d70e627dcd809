"""Checks of what a user says about a bundled server: its kind, its name and its .env file."""

import re
from pathlib import Path
from typing import Any

from mcptray.common.bundled.kinds import Kind, kinds
from mcptray.common.bundled.settings import from_env_file
from mcptray.common.errors import McptrayError, UsageError
from mcptray.common.i18n import tr


def kind_by_id(kind_id: str) -> Kind:
    if kind_id not in kinds():
        raise UsageError(
            tr("There is no bundled server “{kind}”.", kind=kind_id),
            tr("The bundled servers are: {kinds}.", kinds=", ".join(kinds())),
        )
    return kinds()[kind_id]


def check_instance_name(name: str, kind: Kind) -> None:
    """The name becomes a file's, a socket's and an entry's in every client, so it is held to the strictest rule."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,47}", name):
        raise UsageError(
            tr("“{name}” cannot be a bundled server's name.", name=name),
            tr("Use up to 48 letters (A to Z), digits, - and _, starting with a letter or a digit."),
        )
    if re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name):
        raise UsageError(tr("Windows keeps the name “{name}” for a device.", name=name), tr("Choose another name."))
    if name.lower() in kinds() and name != kind.id:
        raise UsageError(tr("The name “{name}” belongs to a bundled server.", name=name), tr("Choose another name."))


def values_from_env_file(kind: Kind, path: Path) -> dict[str, Any]:
    """Unlike a server at its start, a user who chose a file wants to hear that it holds nothing of use."""
    values = from_env_file(kind, path)
    if not values:
        others = ["DB_HOST…", "DATABASE_URL"] if kind.url_schemes else []
        variables = ", ".join([*(field.variable for field in kind.fields if field.variable), *others])
        raise McptrayError(
            tr("{path} has no setting for {kind}.", path=path, kind=kind.id),
            tr("It is read for: {variables}.", variables=variables or tr("none")),
        )
    return values
