"""`mcptray manage`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import output
from mcptray.cli.changes import carry_out, carry_out_all, for_each
from mcptray.cli.options import change_options, clients_option, project_option
from mcptray.common.errors import McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.clients.editing.plan import Plan
    from mcptray.model import Installed


@click.command("manage")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--all", "everything", is_flag=True, help="Every enabled server that runs on this computer.")
@click.option("--off", is_flag=True, help="Give the entry its own command and keys back.")
@click.option("--share/--no-share", default=None, help="One process for all sessions while mcptray runs.")
@click.option("--start", type=click.Choice(["on-demand", "eager"]), help="At the first call, or with the session.")
@click.option("--idle", type=float, metavar="MINUTES", help="End a process with no call for so long. 0 is never.")
@click.option("--watch", metavar="DIR", help="Restart it when the source in this folder changes.")
@click.option("--no-watch", is_flag=True, help="Stop watching its source.")
@click.option("--lock/--no-lock", default=None, help="Keep an npx or uvx package at one installed version.")
@clients_option(required=False)
@project_option
@click.option("--allow-project", is_flag=True, help="Manage it even in a project's shared file.")
@change_options
@click.pass_obj
def manage_command(
    service: Service,
    /,
    names: tuple[str, ...],
    everything: bool,
    off: bool,
    clients: tuple[str, ...],
    project: Path | None,
    allow_project: bool,
    dry_run: bool,
    restart: bool,
    **given: Any,
) -> None:
    """Manage a server: listed at once, started on use, restarted when it dies, its keys out of the file.

    It is first checked, and left as it is unless it lists tools. Run again, this changes its options.
    """
    from mcptray.clients.wrapping.managed import is_managed

    managing, changes = service.managing, _option_changes(**given)
    if bool(names) == everything:
        raise UsageError(tr("Give the names of servers, or --all."))
    if off and changes:
        raise UsageError(tr("--off goes with no other option of managing."))
    changes = managing.checked_options(**changes)
    entries = [it for name in dict.fromkeys(names) or [None] for it in managing.entries(name, clients, project)]
    unreadable = [it.error for it in service.configs.listings(clients, project) if it.error]
    for error in unreadable:
        output.message(str(error), "warning")
    if off:
        if not (managed := [it for it in entries if is_managed(it.entry)]):
            output.result(tr("Nothing to change: no such entry is managed."))
        _unmanage(service, managed, dry_run, restart)
        return
    entries, has_refused = _manageable(service, entries, everything, allow_project)
    if everything and not entries:
        output.result(tr("There is no server to manage."))
    # An option alone needs no check, so it can be changed for a server that does not start at present.
    checked = [it for it in entries if not (is_managed(it.entry) and changes and "lock" not in changes)]
    if dry_run:
        for_each(checked, lambda it: carry_out(service, managing.plan_manage(it, allow_project=True), dry_run=True))
    else:
        _manage(service, entries, checked, changes, restart)
    if has_refused:
        raise click.exceptions.Exit(1)


def _option_changes(
    share: bool | None, start: str | None, idle: float | None, watch: str | None, no_watch: bool, lock: bool | None
) -> dict[str, Any]:
    if watch is not None and (no_watch or not watch):
        raise UsageError(tr("Give either --watch with a folder, or --no-watch."))
    eager = start and start == "eager"
    changes = {"share": share, "eager": eager, "idle_minutes": idle, "watch": "" if no_watch else watch, "lock": lock}
    return {option: value for option, value in changes.items() if value is not None}


def _manageable(
    service: Service, entries: Sequence[Installed], everything: bool, allow_project: bool
) -> tuple[list[Installed], bool]:
    """Says why the others are left. Also returns whether that leaves no entry of a server that was asked for."""
    judged = [(it, service.managing.obstacle(it, allow_project=allow_project)) for it in entries]
    taken = [it for it, obstacle in judged if not obstacle and (it.entry.enabled or not everything)]
    refused = set() if everything else {it.entry.name for it in entries} - {it.entry.name for it in taken}
    for text, name in {str(obstacle): it.entry.name for it, obstacle in judged if obstacle}.items():
        if name in refused:
            output.error(text)
        else:
            output.message(text, "quiet")
    return taken, bool(refused)


def _unmanage(service: Service, entries: Sequence[Installed], dry_run: bool, restart: bool) -> None:
    import asyncio

    if dry_run:
        for_each(entries, lambda it: carry_out(service, service.managing.plan_unmanage(it), dry_run=True))
        return
    plans, failures = [], list[McptrayError]()
    for installed in entries:
        try:
            plans.append(service.managing.plan_unmanage(installed))
        except McptrayError as error:
            failures.append(error)
    try:
        _finish(service, plans, failures, restart)
    finally:
        for name in {it.entry.name for it in entries}:
            asyncio.run(service.locking.release(name))


def _manage(
    service: Service, entries: Sequence[Installed], checked: Sequence[Installed], changes: dict[str, Any], restart: bool
) -> None:
    import asyncio

    from mcptray.service.managing import caution

    managing = service.managing
    with output.progress(tr("Checking the servers…")) as show:
        prepared = asyncio.run(
            managing.get_ready(
                checked,
                changes,
                allow_project=True,
                on_progress=lambda progress: show(f"{tr('Checking {name}…', name=progress.server)} {progress.note}"),
            )
        )
    for lock in prepared.locks:
        output.message(lock.message, "warning" if lock.failed else "plain")
    unchecked = dict.fromkeys(it.entry.name for it in entries if it not in checked)
    for name in unchecked:
        managing.set_options(name, **changes)
    passed = dict.fromkeys(name for plan in prepared.plans for name in plan.names)
    for name in unchecked | passed if changes else ():
        output.result(tr("Changed the options of {name}.", name=name), "good")
    for option, value in changes.items() if unchecked or passed else ():
        if value and caution(option):
            output.message(caution(option), "warning")

    changing = [plan for plan in prepared.plans if not plan.is_empty]
    for plan in prepared.plans:
        if plan.is_empty:
            output.result(tr("{name} is already managed in {path}.", name=plan.names[0], path=plan.file.path))
    _finish(service, changing, prepared.failures, restart)


def _finish(service: Service, plans: Sequence[Plan], failures: Sequence[McptrayError], restart: bool) -> None:
    is_done = carry_out_all(service, plans, restart=restart)
    for failure in failures:
        output.error(str(failure))
    if failures or not is_done:
        raise click.exceptions.Exit(1)
