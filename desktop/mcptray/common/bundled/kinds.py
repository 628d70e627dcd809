"""The kinds of bundled server, read from their descriptions in `mcptray_resources/servers`."""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass

from mcptray.common.fields import Field
from mcptray_resources import FOLDER


@dataclass(frozen=True)
class Kind:
    """Titles and help are in English: pass them through `tr` to show them."""

    id: str
    title: str
    summary: str
    fields: tuple[Field, ...]
    # What URLs and frameworks call its database. With these, an application's own `.env` file sets it up.
    url_schemes: Sequence[str] = ()


@functools.cache
def kinds() -> dict[str, Kind]:
    """Every kind by its id, in the order in which they are shown."""
    described = {file.stem: json.loads(file.read_bytes()) for file in (FOLDER / "servers").glob("*.json")}
    return {
        name: Kind(
            name,
            data["title"],
            data["summary"],
            tuple(Field(**field) for field in data["settings"]),
            data.get("url_schemes", ()),
        )
        for name, data in sorted(described.items(), key=lambda item: item[1]["order"])
    }
