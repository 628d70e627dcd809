"""Commands that look back and take back: history, undo and restore."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import output
from mcptray.cli.changes import carry_out, for_each, place
from mcptray.cli.options import (
    allow_secret_option,
    change_options,
    clients_option,
    json_option,
    project_option,
)
from mcptray.common.errors import NotFoundError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.clients.editing.history import Action
    from mcptray.clients.editing.seen import Vanished


@click.command("history")
@click.argument("change_id", metavar="[ID]", type=int, required=False)
@json_option
@click.pass_obj
def history_command(service: Service, change_id: int | None, as_json: bool) -> None:
    """List our changes to clients' files, newest first. With an ID, print that change's diff."""
    actions = service.configs.actions(change_id)
    if as_json:
        output.as_json({"changes": list(map(_described, actions))})
    elif change_id is not None:
        output.diff(service.configs.diff_of(*actions[0].changes))
    elif actions:
        rows = [
            [
                str(action.id),
                time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(action.time)),
                tr("{change} (undone)", change=action.summary) if action.undone else action.summary,
                str(*paths) if len(paths) == 1 else tr("{count} files", count=len(paths)),
            ]
            for action in actions
            for paths in [{change.file.path for change in action.changes}]
        ]
        output.table(["ID", tr("Time"), tr("Change"), tr("Config file")], rows)
    else:
        output.message(tr("mcptray has not changed any file yet."))


def _described(action: Action) -> dict[str, Any]:
    files = [
        {**place(it.file), "names": it.names, "backup": it.backup and str(it.backup), "undone": it.undone}
        for it in action.changes
    ]
    return {
        "id": action.id,
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(action.time)),
        **files[0],
        "summary": action.summary,
        "names": action.names,
        "undoes": action.undoes.id if action.undoes else action.changes[0].undoes,
        "undone": action.undone,
        "files": files,
    }


@click.command("undo")
@click.argument("change_id", metavar="[ID]", type=int, required=False)
@change_options
@click.pass_obj
def undo_command(service: Service, change_id: int | None, dry_run: bool, restart: bool) -> None:
    """Take back our latest change, or the one with this ID. What others changed since stays."""
    plans = service.configs.plan_undo(change_id)
    # A file that its client could not read before is taken back all the same.
    for_each(plans, lambda plan: carry_out(service, plan, dry_run=dry_run, restart=restart) or True)


@click.command("restore")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@clients_option(required=False)
@project_option
@click.option("--dismiss", is_flag=True, help="Forget them instead: they were removed on purpose.")
@change_options
@allow_secret_option
@click.pass_obj
def restore_command(
    service: Service,
    /,
    names: Sequence[str],
    clients: Sequence[str],
    project: Path | None,
    dismiss: bool,
    allow_secret: bool,
    **options: bool,
) -> None:
    """Put back servers that vanished from a client's file: the named ones, or all."""
    listings = service.configs.listings(clients, project)
    faults = [str(listing.error) for listing in listings if listing.error]
    vanished = service.configs.vanished(listings, on_fault=faults.append)
    for fault in faults:
        output.error(fault)
    if unknown := [name for name in names if not any(name in found.names for found in vanished)]:
        raise NotFoundError(tr("No server called {name} has vanished.", name=unknown[0]))
    if not vanished and not faults:
        output.message(tr("No server has vanished."))

    def restore(found: Vanished) -> bool:
        chosen = [name for name in found.names if name in names or not names]
        if chosen and not dismiss:
            plan = service.configs.plan.restore(found.file, chosen)
            return carry_out(service, plan.allowing_secret() if allow_secret else plan, **options)
        if chosen and not options["dry_run"]:
            service.configs.dismiss(found.file, chosen)
            output.result(tr("Forgot {names} ({path})", names=", ".join(chosen), path=found.file.path))
        return True

    for_each(vanished, restore)
    if faults:
        raise click.exceptions.Exit(1)
