"""Commands for a bundled server by itself: set it up, write an example for it, or run it in the foreground."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import asking, output
from mcptray.common.bundled.kinds import kinds
from mcptray.common.errors import ConflictError, McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.service.bundled import BundledServer


@click.command("setup")
@click.argument("name")
@click.option("--from", "kind", metavar="KIND", help="Make NAME another instance of this bundled server.")
@asking.set_option
@asking.env_file_option
@asking.secret_stdin_option
@click.option("--test", is_flag=True, help="Try the settings first, and save them only if they work.")
@click.option("--remove", is_flag=True, help="Forget its settings and secrets.")
@click.option("--force", is_flag=True, help="Go on although clients have this server.")
@click.pass_obj
def setup_command(
    service: Service,
    name: str,
    kind: str | None,
    settings: tuple[str, ...],
    env_file: Path | None,
    secret_stdin: bool,
    test: bool,
    remove: bool,
    force: bool,
) -> None:
    """Show, change, test or remove a bundled server's settings.

    A secret comes from a prompt, standard input or its variable (MYSQL_PASSWORD), never from --set.
    """
    if remove:
        if kind or settings or env_file or test:
            raise UsageError(tr("--remove goes with no other option but --force."))
        service.bundled.remove(name, confirmed=force)
        output.result(tr("Removed the settings of {name}.", name=name), "good")
        return
    saved = service.bundled.get(name)
    draft = service.installing.draft_of_kind(kind or (saved.kind if saved else name), name)
    values = asking.bundled_values(service, name, draft.kind, settings, env_file, secret_stdin=secret_stdin)
    asking.require(draft.fields, values)
    if test:
        _test(service, name, draft.kind, values)
    checked = service.bundled.checked(name, draft.kind, values)
    if saved and saved.is_set_up and not service.bundled.changes(name, checked):
        _show(saved)
        return
    try:
        server = service.bundled.save(name, draft.kind, checked, confirmed=force)
    except ConflictError as error:
        asking.confirm_shared_change(error, name, draft.kind)
        server = service.bundled.save(name, draft.kind, checked, confirmed=True)
    _show(server)
    output.message(tr("Saved the settings of {name}.", name=name), "good")
    for notice in service.bundled.secret_notices(server):
        output.message(notice, "warning")


@click.command("example")
@click.argument("kind", type=click.Choice([kind.id for kind in kinds().values() if kind.has_example]))
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.pass_obj
def example_command(service: Service, kind: str, folder: Path | None) -> None:
    """Write a working example to start from: a small database, or a script with its manifest.

    It goes into FOLDER, by default the current one, and never over a file that is there.
    """
    from mcptray.catalog.client_entry import shown
    from mcptray.clients.table import CLIENTS
    from mcptray.model import Entry

    values = service.bundled.example(kind, folder or Path.cwd())
    for path in values.values():
        output.result(str(path))
    name = service.installing.new_instance(kind).name
    options = [word for key, value in values.items() for word in ("--set", f"{key}={value}")]
    *_, client = (client for client in CLIENTS if client.is_popular)
    words = ("install", name, *(() if name == kind else ("--from", kind)), "--client", client.id, *options)
    output.message(tr("To use it, in {client} for example:", client=client.title))
    output.message("  " + shown(service.host, Entry(name, "mcptray", words), []))


@click.command("serve")
@click.argument("kind")
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="A setting. Repeat it for each one.")
@click.option("--env-file", metavar="FILE", help="Read settings, secret ones too, from a .env file.")
@click.option("--http", metavar="[HOST:]PORT", help="Serve Streamable HTTP, on 127.0.0.1 unless a host is named.")
def serve_command(kind: str, pairs: tuple[str, ...], env_file: str | None, http: str | None) -> None:
    """Run a bundled server in the foreground.

    KIND is system, files, mysql, sqlite or scripts. It speaks on stdio unless --http is given. HTTP needs a bearer
    token: MCPTRAY_TOKEN, or else one that is made and shown.

    \b
    mcptray serve files --set root=~/notes --set write=true
    mcptray serve mysql --env-file .env --http 8000
    """
    from mcptray.common.bundled.kinds import kind_by_id

    command = kind_by_id(kind).command(*(f"--set={pair}" for pair in pairs))
    command += [f"{flag}={value}" for flag, value in (("--env-file", env_file), ("--http", http)) if value is not None]
    if sys.platform == "win32":
        import subprocess

        from mcptray.common.children import ProcessTree

        # Windows has no exec: its stand-in ends this process at once, and a client would take that for a crash.
        server = subprocess.Popen(command, stdin=sys.stdin, stdout=sys.stdout, stderr=sys.stderr)
        ProcessTree().adopt(server.pid)  # Or the server would outlive a kill of this process.
        sys.exit(server.wait())
    os.execv(command[0], command)


def _test(service: Service, name: str, kind: str, values: dict[str, Any]) -> None:
    import asyncio

    with output.progress(tr("Trying the settings…")):
        tested = asyncio.run(service.bundled.test(name, kind, values))
    if not tested.ok:
        raise McptrayError(tested.message, tr("Nothing was saved."))
    output.message(tested.message or tr("The settings work."), "good")
    for warning in tested.warnings:
        output.message(tr("Warning: {text}", text=warning), "warning")
    if tested.grant:
        output.message(tested.grant)


def _show(server: BundledServer) -> None:
    places = {"keychain": tr("(in the keychain)"), "file": tr("(in a private file)")}
    rows = [
        [key, str(item).lower() if isinstance(item, bool) else str(item)]
        for key, value in server.settings.items()
        for item in (value if isinstance(value, list | tuple) else [value])
    ]
    rows += [[key, places[place]] for key, place in server.secrets.items()]
    if rows:
        output.table([tr("Setting"), tr("Value")], rows)
    else:
        output.message(tr("{name} has no settings.", name=server.name))
