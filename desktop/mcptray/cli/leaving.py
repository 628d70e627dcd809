"""`repoint` and `purge`: moving to another copy of mcptray, and removing it."""

import asyncio

import click

from mcptray.cli import output
from mcptray.cli.changes import carry_out, carry_out_all, warn
from mcptray.cli.options import change_options
from mcptray.common.errors import UsageError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service


@click.command("repoint")
@change_options
@click.pass_obj
def repoint_command(service: Service, dry_run: bool, restart: bool) -> None:
    """Point the entries and shortcuts that name another copy of mcptray at this one.

    Run it after you move to an installer, before you delete the old copy.
    """
    plans, shortcuts = service.moving.plan(), service.desktop.stale_shortcuts()
    if not (plans or shortcuts):
        output.result(tr("Nothing names another copy of mcptray."))
    if dry_run:
        for plan in plans:
            carry_out(service, plan, dry_run=True)
        for path in shortcuts:
            output.result(tr("The shortcut {path} opens another copy.", path=path))
        return
    is_done = carry_out_all(service, plans, restart=restart)
    service.desktop.repoint()
    for path in shortcuts:
        output.result(tr("Replaced the shortcut {path}", path=path), "good")
    if not is_done:
        raise click.exceptions.Exit(1)


@click.command("purge")
@click.option("--yes", is_flag=True, help="Do not ask, even if servers will stop working.")
@change_options
@click.pass_obj
def purge_command(service: Service, yes: bool, dry_run: bool, restart: bool) -> None:
    """Remove mcptray from this computer, with all that it has stored.

    It first says what will stop working and what will be deleted. Nothing is deleted unless `detach` succeeds.
    """
    removing = service.removal
    removal = removing.plan()
    output.result("\n".join(removal.notice))
    if dry_run:
        return
    asyncio.run(removing.require_alone())
    if yes and removal.to_restart and not restart:
        raise UsageError(tr("Quit {clients} first, or add --restart.", clients=", ".join(removal.to_restart)))
    if not yes and not output.is_interactive():
        raise UsageError(tr("This cannot be undone."), tr("To remove mcptray all the same, add --yes."))
    if not yes:
        click.confirm(
            f"{tr('This cannot be undone.')} {tr('Remove mcptray from this computer?')}", abort=True, err=True
        )
    with output.progress(tr("Taking mcptray out of every client…")):
        applied = removing.detach(removal)
    farewell = removing.delete(applied)
    output.result(farewell.title, "warning" if farewell.left else "good")
    warn(farewell.left)
    for text in farewell.advice:
        output.result(text)
    removing.hand_over()
    if farewell.left:
        raise click.exceptions.Exit(1)
