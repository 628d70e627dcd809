"""Carries out the plans of commands that change clients' files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, TypeVar

import click

from mcptray.cli import output
from mcptray.common.errors import McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.clients.editing.plan import Applied, Plan
    from mcptray.model import ConfigFile

Item = TypeVar("Item")


def carry_out(service: Service, plan: Plan, *, dry_run: bool = False, restart: bool = False) -> bool:
    """Prints a plan's diff, or applies it and says what the client needs now. Returns whether that will use it."""
    if dry_run:
        if plan.diff:
            output.diff(plan.diff)
        else:
            output.message(tr("Nothing to change in {path}.", path=plan.file.path))
        refusal = service.configs.exposure(plan)
        warn([*plan.warnings, *([str(refusal)] if refusal else [])])
        return not (plan.is_unusable or refusal)
    plan = agreed(service, plan)
    needs_quit = service.configs.needs_quit(plan)
    restart = needs_quit and (restart or _agrees_to_restart(plan))
    with output.progress(tr("Restarting the client…")) if restart else nullcontext():
        applied = service.configs.apply(plan, restart=restart)
    _report(applied)
    warn(applied.warnings)
    if applied.advice:
        output.message(applied.advice)
    if needs_quit and not restart:
        _offer_restart(plan.file.client)
    return not applied.is_unusable


def carry_out_all(service: Service, plans: Sequence[Plan], *, restart: bool = False) -> bool:
    """For many changes to the same files: a client is restarted once, and each remark is made once."""
    plans = [agreed(service, plan) for plan in plans]
    running = {plan.file.client: plan for plan in plans if service.configs.needs_quit(plan)}
    restart = bool(running) and (restart or all(map(_agrees_to_restart, running.values())))
    with output.progress(tr("Restarting the client…")) if restart else nullcontext():
        results, failures = service.configs.apply_all(plans, restart=restart)
    for applied in results:
        _report(applied)
    warn([warning for applied in results for warning in applied.warnings])
    for advice in dict.fromkeys(applied.advice for applied in results if applied.advice):
        output.message(advice)
    for client in () if restart else running:
        _offer_restart(client)
    for failure in failures:
        output.error(str(failure))
    return not (failures or any(applied.is_unusable for applied in results))


def _offer_restart(client: str) -> None:
    command = f"mcptray clients --restart {client}"
    output.message(tr("To have mcptray restart it and keep the change: {command}", command=command))


def _report(applied: Applied) -> None:
    if applied.is_handed_over:
        output.result(applied.summary, "good")
    elif applied.change_id is None:
        output.result(tr("Nothing to change in {path}.", path=applied.file.path))
    elif applied.is_unusable:
        text = tr(
            "{change}, but that client will not use it yet ({path})", change=applied.summary, path=applied.file.path
        )
        output.result(text, "bad")
    else:
        output.result(f"{applied.summary} ({applied.file.path})", "warning" if applied.warnings else "good")


def agreed(service: Service, plan: Plan) -> Plan:
    """Refuses a plan that puts a secret into a shared file, unless the user insists on a terminal."""
    if (refusal := service.configs.exposure(plan)) is None:
        return plan
    if not output.agrees(f"{refusal.title}\n{tr('Write it anyway?')}"):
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


def place(file: ConfigFile) -> dict[str, str | None]:
    return {"client": file.client, "path": str(file.path), "project": str(file.project) if file.project else None}


def _agrees_to_restart(plan: Plan) -> bool:
    from mcptray.clients.table import client_by_id

    title = client_by_id(plan.file.client).title
    return output.agrees(tr("{client} is running and would overwrite this. Restart it and apply?", client=title))


def warn(warnings: Sequence[str]) -> None:
    """Each once in a command, however many clients it concerns."""
    given: set[str] = click.get_current_context().meta.setdefault("warnings", set())
    for warning in warnings:
        if warning not in given:
            given.add(warning)
            output.message(tr("Warning: {text}", text=warning), "warning")
