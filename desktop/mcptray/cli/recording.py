"""Commands that put the relay in front of an entry, and take mcptray out again."""

from pathlib import Path

import click

from mcptray.cli import output
from mcptray.cli.changes import carry_out, change_options
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service


@click.command("record")
@click.argument("name")
@click.option("--client", "clients", metavar="ID", multiple=True, required=True, help="The client; repeat for more.")
@click.option("--project", type=click.Path(path_type=Path), metavar="DIR", help="The entry in this project's file.")
@click.option("--off", is_flag=True, help="Take the relay away again.")
@change_options
@click.pass_obj
def record_command(
    service: Service, name: str, clients: tuple[str, ...], project: Path | None, off: bool, dry_run: bool, restart: bool
) -> None:
    """Put the relay in front of an entry, so that its stderr and traffic reach `mcptray logs`."""
    plans = []
    for client in dict.fromkeys(clients):
        plans.append(service.recording.plan_record(service.recording.entry(name, client, project), on=not off))
    for plan in plans:
        carry_out(service, plan, dry_run=dry_run, restart=restart)


@click.command("detach")
@click.option("--yes", is_flag=True, help="Do not ask, even if servers will stop working.")
@change_options
@click.pass_obj
def detach_command(service: Service, yes: bool, dry_run: bool, restart: bool) -> None:
    """Take mcptray out of every client, before you uninstall it.

    It first says which servers will stop working. Recorded entries get their own command back, bundled servers are
    removed, and disabled entries are saved outside the data folder.
    """
    detachment = service.detaching.plan()
    if detachment.is_empty:
        output.result(tr("No client uses mcptray."))
    if detachment.notice:
        output.message(detachment.notice, "warning")
    if not dry_run:
        if detachment.losses and not yes and output.is_interactive():
            click.confirm(tr("Take mcptray out of every client?"), abort=True, err=True)
        service.detaching.save_disabled(detachment)
        for path in detachment.disabled:
            output.result(tr("Saved disabled servers in {path}", path=path), "good")
    failed = False
    for plan in detachment.plans:
        try:
            carry_out(service, plan, dry_run=dry_run, restart=restart)
        except McptrayError as error:  # One locked file must not keep mcptray in all the others.
            output.error(str(error))
            failed = True
    for fault in detachment.faults:
        output.error(fault)
    if failed or detachment.faults:
        raise click.exceptions.Exit(1)
