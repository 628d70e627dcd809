"""Reads an `.mcpb` bundle's manifest. Nothing is unpacked until the user has seen what will run."""

import hashlib
import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from mcptray.catalog import archives
from mcptray.catalog.draft import BundleFile, Draft, slot
from mcptray.catalog.json_fields import as_text, list_in, number_in, object_in, text_in
from mcptray.catalog.runtimes import missing_runtime
from mcptray.common.errors import McptrayError
from mcptray.common.fields import Field, FieldType
from mcptray.common.i18n import tr
from mcptray.model import Entry
from mcptray.system.commands import program_name
from mcptray.system.host import Host

SUFFIXES = (".mcpb", ".dxt")
MAX_MANIFEST_BYTES = 4 * 1024 * 1024

_PLATFORMS = {"linux": "linux", "macos": "darwin", "windows": "win32"}
_FIELD_TYPES: dict[str, FieldType] = {"number": "number", "boolean": "boolean", "directory": "folder", "file": "file"}
# What runs each type of server when the manifest gives only its entry point.
_LAUNCHERS = {"node": ["node"], "python": ["python"], "uv": ["uv", "run", "--directory", "${__dirname}"], "binary": []}
_PATH_LABEL = re.compile(r"(?i)(?:dir|directory|folder|path|file|project|prefix|cwd|root)$")


def is_bundle(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or (path.is_file() and zipfile.is_zipfile(path))


def read_bundle(host: Host, path: Path) -> Draft:
    with archives.opened(path) as archive:
        manifest = _manifest(archive, path)
        members = {name.replace("\\", "/") for name in archive.namelist()}
    _require_platform(host, manifest)
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", text_in(manifest, "name").rpartition("/")[2])[:48].strip("-") or "bundle"
    with path.open("rb") as file:
        # Named by its contents, so that another version never changes what an installed entry runs.
        folder = host.data_dir / "bundles" / f"{name}-{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"

    variables = _variables(host, folder)
    fields = tuple(_field(key, described, variables) for key, described in object_in(manifest, "user_config").items())
    variables |= {f"user_config.{field.key}": slot(field.key) for field in fields}
    entry = _entry(host, name, object_in(manifest, "server"), variables)
    if not entry.command:
        raise _not_a_bundle(path, tr("its manifest.json does not say what to run"))
    entry = _anchored(host, entry, folder, members, text_in(object_in(manifest, "server"), "entry_point"))
    program = Path(entry.command).relative_to(folder) if Path(entry.command).is_relative_to(folder) else None
    runtimes = object_in(object_in(manifest, "compatibility"), "runtimes")
    return Draft(
        entry,
        fields,
        description=text_in(manifest, "description"),
        notes=tuple(tr("It needs {runtime} {version}.", runtime=key, version=runtimes[key]) for key in runtimes),
        options={slot(field.key): "" for field in fields if field.multiple},
        bundle=BundleFile(path.absolute(), folder, program),
    )


def _manifest(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    if "manifest.json" not in archive.namelist():
        raise _not_a_bundle(path, tr("it has no manifest.json at its top"))
    if archive.getinfo("manifest.json").file_size > MAX_MANIFEST_BYTES:
        raise _not_a_bundle(path, tr("its manifest.json is larger than 4 MB"))
    try:
        manifest = json.loads(archive.read("manifest.json"))
    except (ValueError, RecursionError) as error:
        raise _not_a_bundle(path, f"manifest.json: {error}") from error
    if not text_in(manifest, "name") or not object_in(manifest, "server"):
        raise _not_a_bundle(path, tr("its manifest.json lacks “name” or “server”"))
    return dict(manifest)


def _not_a_bundle(path: Path, reason: str) -> McptrayError:
    return McptrayError(
        tr("{file} is not a usable bundle: {reason}.", file=path.name, reason=reason),
        tr("Ask its author for a file made by “mcpb pack”."),
    )


def _require_platform(host: Host, manifest: dict[str, Any]) -> None:
    platforms = [as_text(platform) for platform in list_in(object_in(manifest, "compatibility"), "platforms")]
    if platforms and _PLATFORMS[host.os] not in platforms:
        raise McptrayError(
            tr("This bundle runs only on: {platforms}.", platforms=", ".join(platforms)),
            tr("Look for a bundle that was made for {platform}.", platform=_PLATFORMS[host.os]),
        )


def _variables(host: Host, folder: Path) -> dict[str, str]:
    separator = "\\" if host.is_windows else "/"
    folders = {name.upper(): str(host.home / name) for name in ("Desktop", "Documents", "Downloads")}
    return {"__dirname": str(folder), "HOME": str(host.home), "/": separator, "pathSeparator": separator, **folders}


def _substituted(value: Any, variables: dict[str, str]) -> str:
    return re.sub(r"\$\{([^{}]+)\}", lambda found: variables.get(found[1], found[0]), as_text(value))


def _field(key: str, described: Any, variables: dict[str, str]) -> Field:
    described = described if isinstance(described, dict) else {}
    multiple, default = described.get("multiple") is True, described.get("default")
    if default in ("", []):
        default = None
    elif isinstance(default, list) or (multiple and default is not None):
        default = [_substituted(item, variables) for item in (default if isinstance(default, list) else [default])]
    elif isinstance(default, str):
        default = _substituted(default, variables)
    kind = _FIELD_TYPES.get(text_in(described, "type"), "secret" if described.get("sensitive") else "text")
    return Field(
        key,
        text_in(described, "title") or key,
        kind,
        text_in(described, "description"),
        required=described.get("required") is True,
        multiple=multiple,
        default=default,
        minimum=number_in(described, "min"),
        maximum=number_in(described, "max"),
    )


def _entry(host: Host, name: str, server: dict[str, Any], variables: dict[str, str]) -> Entry:
    config = object_in(server, "mcp_config")
    config = config | object_in(object_in(config, "platform_overrides"), _PLATFORMS[host.os])
    words = [text_in(config, "command"), *list_in(config, "args")]
    if not words[0] and text_in(server, "type") in _LAUNCHERS:
        words = [*_LAUNCHERS[server["type"]], text_in(server, "entry_point")] if server.get("entry_point") else [""]
    command, *args = (_substituted(word, variables) for word in words)
    if command == "python" and missing_runtime(host, command):
        command = "python3"  # macOS and most Linux systems have only this name.
    env = {key: _substituted(value, variables) for key, value in object_in(config, "env").items()}
    return Entry(name, command, tuple(args), env)


def _anchored(host: Host, entry: Entry, folder: Path, members: set[str], entry_point: str) -> Entry:
    """With the bundle's own files named in full, since no client starts a server in the bundle's folder."""
    inside = entry.command.removeprefix(str(folder)).replace("\\", "/").removeprefix("./").removeprefix("/")
    candidates = [f"{inside}.exe", inside] if host.is_windows else [inside]
    command = next((str(folder / name) for name in candidates if name in members), entry.command)
    files = {PurePosixPath(name) for name in (*members, entry_point) if name and not name.endswith("/")}
    folders = {parent for file in files for parent in file.parents}

    def full(text: str, label: str) -> str:
        """`label` is the option or variable that `text` is the value of."""
        path = PurePosixPath(text.replace("\\", "/"))
        # A plain word may be a subcommand or a module that a folder is named after, as in "run server".
        is_path = re.search(r"[./\\]", text) or text == entry_point or _PATH_LABEL.search(label)
        return str(folder / path) if text and is_path and (path in files or path in folders) else text

    def argument(before: str, word: str) -> str:
        option, equals, value = word.partition("=")
        return f"{option}={full(value, option)}" if equals and word.startswith("-") else full(word, before)

    args = list(map(argument, ("", *entry.args), entry.args))
    separator = ";" if host.is_windows else ":"
    env = {name: separator.join(full(it, name) for it in text.split(separator)) for name, text in entry.env.items()}
    if program_name(command) == "uv" and "run" in args:
        # uv finds the bundle's pyproject.toml, and with it the dependencies, only from its folder.
        if not any(re.match(r"--(?:directory|project)\b", word) for word in args):
            after_run = args.index("run") + 1
            args[after_run:after_run] = ["--directory", str(folder)]
    elif "-m" in args[:-1]:
        module = args[args.index("-m") + 1].partition(".")[0]
        if PurePosixPath(module) in folders or PurePosixPath(f"{module}.py") in files:
            env["PYTHONPATH"] = separator.join(filter(None, [str(folder), env.get("PYTHONPATH")]))
    return replace(entry, command=command, args=tuple(args), env=env)
