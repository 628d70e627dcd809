"""`update` and `rollback`."""

from __future__ import annotations

import asyncio
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import output
from mcptray.cli.options import json_option
from mcptray.common.errors import McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.service.locking import Outcome


@click.command("update")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--check", is_flag=True, help="Only ask the package registry for the latest version.")
@click.option("--to", default="", metavar="VERSION", help="This version, whatever the entry allows.")
@click.option("--reinstall", is_flag=True, help="Install the present version again.")
@click.option("--dry-run", is_flag=True, help="Install it, try it and show the differences, but do not switch.")
@json_option
@click.pass_obj
def update_command(
    service: Service, names: tuple[str, ...], check: bool, to: str, reinstall: bool, dry_run: bool, as_json: bool
) -> None:
    """Update locked servers, or those named.

    The new version is installed beside the old one, and is used only if it lists tools in each of its clients.
    """
    from mcptray.service.locking import Outcome

    if check + reinstall + bool(to or dry_run) > 1:
        raise UsageError(tr("--check and --reinstall go with no other option of updating."))
    if to and len(names) != 1:
        raise UsageError(tr("--to needs the name of one server."))
    locking, outcomes = service.locking, []
    for name in dict.fromkeys(names) or locking.names():
        with output.progress(name) as show:
            if check or reinstall:
                work = (locking.check if check else locking.reinstall)(name, show)
            else:
                work = locking.update(name, to, show, dry_run=dry_run)
            try:
                found = asyncio.run(work)
            except UsageError:
                raise
            except McptrayError as error:
                found = [Outcome(name, str(error), failed=True)]
        outcomes += found
        for outcome in found:
            if outcome.failed or not as_json:
                show_outcome(outcome)
    if as_json:
        output.as_json({"servers": [_as_json(outcome, check) for outcome in outcomes]})
    elif not outcomes:
        output.result(tr("No server is locked. `mcptray manage NAME` locks one that npx or uvx starts."))
    if any(outcome.failed for outcome in outcomes):
        raise click.exceptions.Exit(1)


@click.command("rollback")
@click.argument("name")
@click.option("--dry-run", is_flag=True, help="Only say which version it would go back to.")
@click.pass_obj
def rollback_command(service: Service, name: str, dry_run: bool) -> None:
    """Go back to a locked server's version before, with no network."""
    outcomes = asyncio.run(service.locking.rollback(name, dry_run=dry_run))
    for outcome in outcomes:
        show_outcome(outcome)
    if any(outcome.failed for outcome in outcomes):
        raise click.exceptions.Exit(1)


def show_outcome(outcome: Outcome) -> None:
    if outcome.failed:
        output.error(outcome.message)
        return
    output.result(outcome.message, "warning" if outcome.has_update else "good")
    if outcome.changes is not None:
        output.diff(outcome.differences)


def _as_json(outcome: Outcome, is_check: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"name": outcome.name, "version": outcome.version or None}
    if is_check:
        fields["latest"] = outcome.latest or None
    else:
        fields["changes"] = [asdict(change) for change in outcome.changes or ()]
    return (
        fields
        | ({"pinned": True} if outcome.is_pinned else {})
        | ({"error": outcome.message} if outcome.failed else {})
    )
