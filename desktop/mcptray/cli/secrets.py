"""The `secrets` command."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import asking, output
from mcptray.cli.changes import carry_out, for_each, place, warn
from mcptray.cli.options import allow_secret_option, change_options, clients_option, json_option, project_option
from mcptray.clients.editing.actions import one_action
from mcptray.common.errors import ConflictError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.service.secrets import Secret


@click.group("secrets", invoke_without_command=True)
@json_option
@click.pass_context
def secrets_command(context: click.Context, as_json: bool) -> None:
    """List each secret, its last four characters if it is long, and where it is used."""
    if context.invoked_subcommand:
        return
    secrets = context.obj.secrets.all()
    if as_json:
        output.as_json({"secrets": list(map(_described, secrets))})
    elif secrets:
        rows = [
            [it.server, it.name, f"***{it.tail}" if it.value else output.Cell(tr("missing"), "bad"), it.clients]
            for it in secrets
        ]
        output.table([tr("Server"), tr("Secret"), tr("Value"), tr("Used in")], rows)
    else:
        output.message(tr("No server has a secret."))


@secrets_command.command("set")
@click.argument("name")
@click.argument("variable")
@clients_option(required=False)
@project_option
@click.option("--force", "--yes", "-y", is_flag=True, help="Replace it even where the entries hold different values.")
@allow_secret_option
@change_options
@click.pass_obj
def set_command(
    service: Service,
    /,
    name: str,
    variable: str,
    clients: Sequence[str],
    project: Path | None,
    force: bool,
    allow_secret: bool,
    **options: bool,
) -> None:
    """Give the secret VARIABLE of the server NAME a new value in every client, from a prompt or standard input."""
    from mcptray.service.secrets import DifferentValuesError

    service.secrets.check_names(name, variable, clients, project)
    value = _new_value(variable)
    try:
        rekeying = service.secrets.plan_set(name, variable, value, clients, project, force=force)
    except DifferentValuesError as error:
        if not output.agrees(f"{error}\n{tr('Replace them all?')}"):
            remedy = tr("Name the clients to change with --client, or add --force to replace them all.")
            raise ConflictError(error.title, f"{error.remedy}\n{remedy}") from error
        rekeying = service.secrets.plan_set(name, variable, value, clients, project, force=True)
    warn(rekeying.warnings)
    if rekeying.setting and not options["dry_run"]:
        warn(service.secrets.save_setting(rekeying))
        output.result(rekeying.title, "good")
    plans = [plan.allowing_secret() if allow_secret else plan for plan in rekeying.plans]
    with one_action(rekeying.title):
        for_each(plans, lambda plan: carry_out(service, plan, **options))


def _new_value(variable: str) -> str:
    from mcptray.service.secrets import LONGEST_VALUE

    if output.is_terminal(sys.stdin):
        return str(click.prompt(output.printable(variable), hide_input=True, err=True))
    piped = asking.as_utf8(sys.stdin.buffer.read(4 * LONGEST_VALUE + 8)) if sys.stdin else b""
    asking.return_to_keyboard()
    return piped.decode(json.detect_encoding(piped), errors="surrogateescape").replace("\r\n", "\n")


def _described(secret: Secret) -> dict[str, Any]:
    uses = [{**place(it.installed.file), "field": it.field, "kept_in": it.kept_in} for it in secret.holders]
    return {
        "server": secret.server,
        "name": secret.name,
        "last_four": secret.tail or None,
        "missing": secret.value is None,
        "clients": list(dict.fromkeys(it["client"] for it in uses)),
        "uses": uses,
    }
