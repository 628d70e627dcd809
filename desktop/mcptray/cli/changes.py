"""What the commands that read or change clients' files share: options, and carrying out a plan."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mcptray.cli import output
from mcptray.common.errors import McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.clients.editing.plan import Plan
    from mcptray.model import ConfigFile

Command = TypeVar("Command", bound=Callable[..., Any])
Item = TypeVar("Item")


def change_options(command: Command) -> Command:
    """Adds `dry_run` and `restart`, for `carry_out`."""
    restart_help = "If Claude Desktop is running, quit it, write, and start it again."
    command = click.option("--restart", is_flag=True, help=restart_help)(command)
    return click.option("--dry-run", is_flag=True, help="Print the diff and change nothing.")(command)


def carry_out(service: Service, plan: Plan, *, dry_run: bool = False, restart: bool = False) -> bool:
    """Prints a plan's diff, or applies it and says what the client needs now. Returns whether that can read it."""
    if dry_run:
        if plan.diff:
            output.diff(plan.diff)
        else:
            output.message(tr("Nothing to change in {path}.", path=plan.file.path))
        refusal = service.configs.exposure(plan)
        warn([*plan.warnings, *([str(refusal)] if refusal else [])])
        return not (plan.is_unreadable or refusal)
    plan = agreed(service, plan)
    needs_quit = service.configs.needs_quit(plan)
    if restart := needs_quit and (restart or _agrees_to_restart(plan)):
        with output.progress(tr("Restarting the client…")):
            applied = service.configs.restart_and_apply(plan)
    else:
        applied = service.configs.apply(plan)
    if applied.change_id is None:
        output.result(tr("Nothing to change in {path}.", path=plan.file.path))
    elif applied.is_unreadable:
        text = tr(
            "{change}, but that client cannot read the file ({path})", change=applied.summary, path=plan.file.path
        )
        output.result(text, "bad")
    else:
        output.result(f"{applied.summary} ({applied.file.path})", "warning" if applied.warnings else "good")
    warn(applied.warnings)
    if applied.advice:
        output.message(applied.advice)
    if needs_quit and not restart:
        output.message(
            tr(
                "To have mcptray restart it and keep the change: {command}",
                command=f"mcptray clients --restart {plan.file.client}",
            )
        )
    return not applied.is_unreadable


def agreed(service: Service, plan: Plan) -> Plan:
    """Refuses a plan that puts a secret into a shared file, unless the user insists on a terminal."""
    if (refusal := service.configs.exposure(plan)) is None:
        return plan
    question = output.printable(f"{refusal.title}\n{tr('Write it anyway?')}")
    if not (output.is_interactive() and click.confirm(question, err=True)):
        raise refusal
    return plan.allowing_secret()


def for_each(items: Iterable[Item], change: Callable[[Item], bool]) -> None:
    """One client's failure does not hold up the others. Exits with 1 if `change` fails, or returns False, for any."""
    failed = False
    for item in items:
        try:
            failed |= not change(item)
        except UsageError:
            raise
        except McptrayError as error:
            output.error(str(error))
            failed = True
    if failed:
        raise click.exceptions.Exit(1)


def clients_option(*, required: bool) -> Callable[[Command], Command]:
    help = "A client's id, as `mcptray clients` lists them. Repeats."
    return click.option("--client", "clients", metavar="ID", multiple=True, required=required, help=help)


allow_secret_option = click.option(
    "--allow-secret", is_flag=True, help="Write a key as it is, even into a project's shared file."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project_option = click.option(
    "--project", type=click.Path(path_type=Path), metavar="DIR", help="Use this project's files."
)


def place(file: ConfigFile) -> dict[str, str | None]:
    return {"client": file.client, "path": str(file.path), "project": str(file.project) if file.project else None}


def _agrees_to_restart(plan: Plan) -> bool:
    from mcptray.clients.table import client_by_id

    title = client_by_id(plan.file.client).title
    question = tr("{client} is running and would overwrite this. Restart it and apply?", client=title)
    return output.is_interactive() and click.confirm(question, err=True)


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        output.message(tr("Warning: {text}", text=warning), "warning")
