"""The command line of `python -m mcptray_servers`. It checks all it can before the slow import of the SDK."""

import argparse
import functools
import gc
import importlib
import io
import json
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from mcptray.common.bundled import settings
from mcptray.common.bundled.instances import Instances
from mcptray.common.bundled.kinds import kinds
from mcptray.common.errors import McptrayError, StartError
from mcptray.common.fields import FieldError, check_values
from mcptray.common.i18n import LANGUAGES, set_language, tr

if TYPE_CHECKING:
    from types import ModuleType


def main() -> None:
    options = _parse()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.basicConfig(format="%(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("mcptray").setLevel(logging.INFO)
    set_language(options.language)
    try:
        if options.check:
            print(json.dumps(_check(options.kind, json.load(sys.stdin.buffer))))
        elif options.example:
            print(json.dumps(_write_example(options.kind, options.example)))
        else:
            _serve(options)
    except FieldError as error:
        _fail(error, 1 if options.instance else 2)
    except McptrayError as error:
        _fail(error, 1)
    except KeyboardInterrupt:
        sys.exit(130)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m mcptray_servers", description="Runs one of mcptray's own servers.")
    parser.add_argument("kind", nargs="?", choices=list(kinds()))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting")
    parser.add_argument("--env-file", metavar="FILE", help="read settings from a .env file")
    parser.add_argument("--http", metavar="[HOST:]PORT", help="serve Streamable HTTP instead of stdio")
    parser.add_argument("--check", action="store_true", help="try the settings that are on stdin, as JSON")
    parser.add_argument("--example", type=Path, metavar="DIR", help="write a sample and print its settings")
    parser.add_argument("--data", metavar="DIR", help="mcptray's data folder")
    parser.add_argument("--instance", metavar="NAME", help="a server that has been set up there")
    parser.add_argument("--shared", action="store_true", help="serve the relays of all clients until stdin ends")
    parser.add_argument("--language", choices=list(LANGUAGES), default="en", help="of messages for the user")
    options = parser.parse_args()
    if options.kind and (options.instance or options.shared):
        parser.error("give either a kind or --instance")
    if not options.kind and (not options.instance or not options.data or options.check or options.example):
        parser.error("give a kind, or --data and --instance")
    return options


def _serve(options: argparse.Namespace) -> None:
    kind, values = _saved(options.data, options.instance) if options.instance else _given(options)
    if options.http is not None:
        from mcptray_servers.http import Listener

        listener = Listener(options.http)
    server = _load(kind).build(values | {"data": options.data})

    import anyio

    from mcptray_servers.calls import stop_calls_on_signals
    from mcptray_servers.transports import serve_shared, serve_stdio

    stop_calls_on_signals()
    if options.http is not None:
        anyio.run(listener.serve, server)
    elif options.shared:
        anyio.run(serve_shared, server, options.data, options.instance)
    else:
        anyio.run(serve_stdio, server)


def _saved(data_dir: str, name: str) -> tuple[str, dict[str, Any]]:
    instances = Instances(data_dir)
    if (instance := instances.get(name)) is None:
        raise StartError(tr("The server {name} has not been set up. Open mcptray and set it up.", name=name))
    fields = kinds()[instance.kind].fields
    known = {field.key for field in fields}
    values = {key: value for key, value in instance.settings.items() if key in known}
    # Neither a drive that is unplugged for now, nor a locked keychain, must cost the client its tools.
    secrets = {key: functools.partial(instances.secret, instance, key) for key in instance.secret_keys}
    return instance.kind, check_values(fields, values, paths_must_exist=False) | secrets


def _given(options: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    kind = kinds()[options.kind]
    values = settings.from_variables(kind, os.environ)
    if options.env_file:
        values |= settings.from_env_file(kind, options.env_file)
    return kind.id, check_values(kind.fields, values | settings.from_pairs(kind, options.set))


def _check(kind: str, given: dict[str, Any]) -> dict[str, Any]:
    verdict = {"ok": True, "message": "", "warnings": [], "grant": ""}
    try:
        values = check_values(kinds()[kind].fields, given)
        return verdict | (_load(kind).check(values) if kinds()[kind].has_test else {})
    except McptrayError as error:
        return verdict | {"ok": False, "message": str(error)}


def _write_example(kind: str, folder: Path) -> Any:
    if not kinds()[kind].has_example:
        raise StartError(tr("The {kind} server has no example.", kind=kind))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return _load(kind).write_example(folder.absolute())
    except OSError as error:
        message = tr("The example cannot be written to {folder}: {reason}.", folder=folder, reason=error.strerror)
        raise StartError(message) from error


def _load(kind: str) -> "ModuleType":
    module = importlib.import_module(kinds()[kind].module)
    gc.freeze()
    gc.enable()
    return module


def _fail(error: Exception, status: int) -> NoReturn:
    print(error, file=sys.stderr)
    sys.exit(status)
