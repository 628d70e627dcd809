"""Where a client finds servers besides its usual two files. The values are in its module, in `known/`."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mcptray.common.errors import McptrayError
from mcptray.documents.document import parse
from mcptray.documents.syntax import MAX_BYTES, KeyPath, Syntax, value_at
from mcptray.system.host import Host


class Plugin(NamedTuple):
    """A plugin or an extension that brings servers."""

    name: str
    # The file that declares them.
    path: Path
    # Each entry's raw data by name, in the client's dialect, with the plugin's own variables filled in.
    servers: Mapping[str, Any]
    enabled: bool = True
    # The one project that it is installed for.
    project: Path | None = None
    # Only the client can start its servers: it keeps values that they need where we cannot read them.
    is_sealed: bool = False


class Sources(NamedTuple):
    """Files are given with the strongest first: of two entries with one name, the client uses the earlier."""

    # Given the user's file, all of the user's files that the client merges.
    user: Callable[[Host, Path], Sequence[Path]] = lambda _, own: (own,)
    # All that it reads in a project, if that is more than `Client.project_file`.
    project: tuple[str, ...] = ()
    # It also reads those in the folders above: up to the repository's root, or all the way.
    parents: Literal["none", "repository", "all"] = "none"
    # A second table of servers in the same files.
    inner_table: KeyPath = ()
    # Given the user's file, the files that apply only under a profile, by the profile's name.
    profiles: Callable[[Host, Path], Mapping[str, Path]] = lambda *_: {}
    # Given the user's file and the folder that the client runs in.
    plugins: Callable[[Host, Path, Path], Iterable[Plugin]] = lambda *_: ()
    # It puts the plugin's name before a server's, so that no other entry hides that server.
    prefixes_plugins: bool = False
    # It has no file. It takes servers through this link, given what such a file would hold.
    link: Callable[[dict[str, Any]], str] | None = None


def object_in(path: Path, *keys: str, syntax: Syntax = "json") -> dict[str, Any]:
    """The object under these keys of a file. Empty if either is missing or broken."""
    with contextlib.suppress(OSError, ValueError, McptrayError):
        if os.path.isfile(path):
            with path.open("rb") as file:
                return as_object(value_at(parse(file.read(MAX_BYTES + 1), syntax), keys))
    return {}


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def filled(data: Any, variables: Mapping[str, object]) -> Any:
    """The data with each `${NAME}` of these variables replaced."""
    if isinstance(data, dict):
        return {key: filled(value, variables) for key, value in data.items()}
    if isinstance(data, list):
        return [filled(value, variables) for value in data]
    if isinstance(data, str):
        return re.sub(r"\$\{([^{}]+)\}", lambda found: str(variables.get(found[1], found[0])), data)
    return data


def started_in(root: Path, table: Mapping[str, Any]) -> dict[str, Any]:
    """A plugin's servers, with each relative `cwd` taken from its folder."""
    return {
        name: raw | {"cwd": str(root / cwd)} if isinstance(cwd := as_object(raw).get("cwd"), str) else raw
        for name, raw in table.items()
    }


def plugin_tables(root: Path, manifest: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The common layout of a plugin: its `.mcp.json`, and what the manifest's `mcpServers` holds or points to."""
    declared = object_in(manifest).get("mcpServers")
    parts = declared if isinstance(declared, list) else [declared]
    named = (root / part for part in parts if isinstance(part, str) and part.endswith(".json"))
    if inline := {name: raw for part in parts for name, raw in as_object(part).items()}:
        yield manifest, inline
    for path in filter(os.path.isfile, dict.fromkeys((*named, root / ".mcp.json"))):
        data = object_in(path)
        yield path, {name: raw for name, raw in as_object(data.get("mcpServers", data)).items() if name not in inline}


def extensions(folder: Path, manifest_name: str, workspace: Path) -> Iterator[Plugin]:
    """The extensions of Gemini CLI and of its forks."""
    switches = object_in(folder / "extension-enablement.json")
    for installed in sorted(folder.glob("*/")):
        # `extensions link` leaves only a note of where the extension is.
        note = next((object_in(path) for path in installed.glob(".*-extension-install.json")), {})
        root = Path(str(note.get("source"))) if note.get("type") == "link" else installed
        manifest = object_in(path := root / manifest_name)
        if "mcpServers" in manifest or (not manifest and os.path.isfile(path)):
            name = str(manifest.get("name") or installed.name)
            variables = {"extensionPath": root, "workspacePath": workspace, "/": os.sep, "pathSeparator": os.sep}
            servers = filled(as_object(manifest.get("mcpServers")), variables)
            is_on = _is_on_in(workspace, value_at(switches, (name, "overrides")))
            yield Plugin(name, path, servers, is_on, is_sealed=bool(manifest.get("settings")))


def _is_on_in(folder: Path, rules: Any) -> bool:
    """The last rule that fits decides. `!/home/me/*` switches off, there and below."""
    place = f"/{folder.as_posix().strip('/')}/".replace("//", "/")
    texts = map(str, rules if isinstance(rules, list) else ())
    fitting = [rule for rule in texts if fnmatchcase(place, rule.removeprefix("!").replace("[", "[[]"))]
    return not (fitting and fitting[-1].startswith("!"))
