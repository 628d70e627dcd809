"""The kinds of bundled server, read from their descriptions in `mcptray_resources/servers`."""

import functools
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from mcptray.common.errors import UsageError
from mcptray.common.fields import Field
from mcptray.common.i18n import current_language, tr
from mcptray_resources import FOLDER


@dataclass(frozen=True)
class Kind:
    """Titles and help are in English: pass them through `tr` to show them."""

    id: str
    title: str
    summary: str
    fields: tuple[Field, ...]
    order: int = 0
    # Has `build(values) -> MCPServer`, among whose values a stored secret is a function that fetches it.
    module: str = ""
    # The module also has `check(values) -> dict`, or `write_example(folder) -> dict`.
    has_test: bool = False
    has_example: bool = False
    is_database: bool = False
    # It lists its tools while its database is down, and reconnects by itself, so a failed test does not refuse it.
    reconnects: bool = False
    # The key of a file setting whose folder the user works in.
    folder_of: str = ""
    # What URLs and frameworks call its database. With these, an application's own `.env` file sets it up.
    url_schemes: Sequence[str] = ()

    @property
    def test_title(self) -> str:
        return tr("Test connection") if self.is_database else tr("Test")

    def command(self, *options: str) -> list[str]:
        """Runs it with no saved settings. The app never imports a server."""
        return [sys.executable, "-P", "-m", "mcptray_servers", self.id, f"--language={current_language()}", *options]


@functools.cache
def kinds() -> dict[str, Kind]:
    """Every kind by its id, in the order in which they are shown."""
    found = []
    for file in (FOLDER / "servers").glob("*.json"):
        described = json.loads(file.read_bytes())
        found.append(Kind(file.stem, fields=tuple(Field(**field) for field in described.pop("settings")), **described))
    return {kind.id: kind for kind in sorted(found, key=lambda kind: kind.order)}


def kind_by_id(kind_id: str) -> Kind:
    if kind_id not in kinds():
        raise UsageError(
            tr("There is no bundled server “{kind}”.", kind=kind_id),
            tr("The bundled servers are: {kinds}.", kinds=", ".join(kinds())),
        )
    return kinds()[kind_id]
