"""Commands about the clients and their files."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import output
from mcptray.cli.changes import carry_out, for_each, place, warn
from mcptray.cli.options import (
    Command,
    change_options,
    clients_option,
    combined,
    json_option,
    project_option,
)
from mcptray.clients import layers
from mcptray.clients.table import client_by_id
from mcptray.common.errors import NotFoundError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.clients.editing.seen import Vanished
    from mcptray.model import ConfigFile, Installed


@click.command("clients")
@click.option("--set-path", nargs=2, metavar="ID FILE", help="Use FILE for this client from now on.")
@click.option("--reset-path", metavar="ID", help="Use this client's usual file again.")
@click.option("--restart", metavar="ID", help="Restart Claude Desktop, keeping the servers that are now in its file.")
@json_option
@click.pass_obj
def clients_command(
    service: Service, set_path: tuple[str, str] | None, reset_path: str | None, restart: str | None, as_json: bool
) -> None:
    """List the clients, and the file that each reads."""
    if set_path:
        service.configs.set_path(set_path[0], Path(set_path[1]))
    if reset_path:
        service.configs.set_path(reset_path, None)
    if restart:
        with output.progress(tr("Restarting the client…")):
            service.configs.restart_client(restart)
    described: list[dict[str, Any]] = []
    rows: list[list[str | output.Cell]] = []
    for client in service.configs.clients():
        listing, has_file = service.configs.read(client.file), not client_by_id(client.id).sources.link
        described.append(
            {
                "id": client.id,
                "title": client.title,
                "path": str(client.file.path) if has_file else "",
                "exists": listing.exists,
                "installed": client.installed,
                "running": client.running,
                "needs_restart": client.needs_restart,
                "servers": len(listing.servers),
                "error": listing.error and listing.error.title,
                "warnings": listing.warnings,
            }
        )
        if listing.error or listing.warnings:
            state = output.Cell(tr("cannot read its file"), "bad")
        elif client.needs_restart:
            state = output.Cell(tr("needs a restart"), "warning")
        elif client.running:
            state = output.Cell(tr("running"), "good")
        else:
            state = output.Cell(tr("found")) if client.installed else output.Cell(tr("not found"), "quiet")
        rows.append(
            [client.id, state, *([str(len(listing.servers)), str(client.file.path)] if has_file else ["?", tr("none")])]
        )
    if as_json:
        output.as_json({"clients": described})
    else:
        output.table([tr("Client"), tr("State"), tr("Servers"), tr("Config file")], rows)


@click.command("list")
@clients_option(required=False)
@project_option
@json_option
@click.pass_obj
def list_command(service: Service, clients: Sequence[str], project: Path | None, as_json: bool) -> None:
    """List every server in every client. Starts nothing."""
    listings = service.configs.listings(clients, project)
    servers = [server for listing in listings for server in listing.servers]
    vanished = service.configs.vanished(listings, on_fault=lambda fault: warn([fault]))
    if as_json:
        errors = [
            {**place(listing.file), "message": error.title, "line": error.line, "column": error.column}
            for listing in listings
            if (error := listing.error)
        ]
        warnings = [{**place(listing.file), "message": text} for listing in listings for text in listing.warnings]
        gone = [{**place(found.file), "name": name} for found in vanished for name in found.names]
        output.as_json(
            {"servers": list(map(_described, servers)), "errors": errors, "warnings": warnings, "vanished": gone}
        )
    elif servers:
        output.table([tr("Client"), tr("Server"), tr("State"), tr("Command or URL")], [_row(one) for one in servers])
    elif not any(listing.error for listing in listings):
        output.message(tr("No client has a server yet. Try `mcptray install system --client ID`."))
        if any(listing.exists for listing in listings):
            output.message(tr("If you expected one, `mcptray doctor` looks for entries in the wrong place."))
    for listing in listings:
        if listing.error:
            output.error(str(listing.error))
        warn(listing.warnings)
    warn([_vanished_notice(found) for found in vanished])
    if any(listing.error for listing in listings):
        raise click.exceptions.Exit(1)


def _entry_command(name: str) -> Callable[[Command], Command]:
    """A command that changes one entry in some clients."""
    options = (clients_option(required=False), project_option, change_options)
    return combined(click.command(name), click.argument("name"), *options, click.pass_obj)


@_entry_command("uninstall")
def uninstall_command(
    service: Service, name: str, clients: Sequence[str], project: Path | None, **options: bool
) -> None:
    """Remove the server NAME from every client, or from those named."""

    def remove(file: ConfigFile) -> bool:
        if (plan := service.configs.plan.remove(file, name)).is_empty:
            output.message(tr("{path} has no server called {name}.", path=file.path, name=name))
            if hint := _project_hint(service, name, file.client):
                output.message(hint)
        carry_out(service, plan, **options)
        return True

    try:
        files = _files_with(service, name, clients, project)
    except NotFoundError as error:
        output.message(str(error))
    else:
        for_each(files, remove)


@_entry_command("enable")
def enable_command(service: Service, name: str, **options: Any) -> None:
    """Switch the server NAME on again in every client, or in those named."""
    _switch(service, name, True, **options)


@_entry_command("disable")
def disable_command(service: Service, name: str, **options: Any) -> None:
    """Switch the server NAME off in every client, or in those named, keeping its settings."""
    _switch(service, name, False, **options)


@_entry_command("record")
@click.option("--off", is_flag=True, help="Take the relay away again.")
def record_command(
    service: Service, name: str, clients: tuple[str, ...], project: Path | None, off: bool, dry_run: bool, restart: bool
) -> None:
    """Put the relay in front of an entry, so that its stderr and traffic reach `mcptray logs`."""
    plans = []
    for client in dict.fromkeys(file.client for file in _files_with(service, name, clients, project)):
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
    for fault in detachment.faults:
        output.error(fault)
    # A file that its client cannot read is rid of mcptray all the same.
    for_each(detachment.plans, lambda plan: carry_out(service, plan, dry_run=dry_run, restart=restart) or True)
    if detachment.faults:
        raise click.exceptions.Exit(1)


def _switch(
    service: Service, name: str, enabled: bool, clients: Sequence[str], project: Path | None, **options: bool
) -> None:
    def switch(file: ConfigFile) -> bool:
        try:
            plan = service.configs.plan.switch(file, name, enabled)
        except NotFoundError as error:
            raise NotFoundError(error.title, _project_hint(service, name, file.client) or error.remedy) from error
        return carry_out(service, plan, **options) or not enabled

    for_each(_files_with(service, name, clients, project), switch)


def _files_with(service: Service, name: str, clients: Sequence[str], project: Path | None) -> list[ConfigFile]:
    files, skipped = service.configs.files_with(name, clients, project), service.configs.skipped(name, clients, project)
    if not files:
        for server in service.configs.find(name, (), project) if skipped else ():
            layers.require_editable(server.file)
        raise _nowhere(service, name)
    for reason in skipped:
        output.message(reason)
    return files


def _nowhere(service: Service, name: str) -> NotFoundError:
    remedy = _project_hint(service, name) or tr("Run `mcptray list` to see the names.")
    return NotFoundError(tr("No client has a server called {name}.", name=name), remedy)


def _project_hint(service: Service, name: str, *clients: str) -> str:
    """`claude mcp add` puts a server into the current project unless it is told otherwise."""
    projects = [project for server in service.configs.find(name, clients) if (project := server.file.project)]
    return tr("A project has one of that name. Add: --project {path}", path=projects[0]) if projects else ""


def _described(server: Installed) -> dict[str, Any]:
    from mcptray.common.masking.redaction import redact_entry

    entry = redact_entry(server.entry)
    return {
        "client": server.file.client,
        "name": entry.name,
        "enabled": entry.enabled,
        "command": entry.command,
        "args": list(entry.args),
        "url": entry.url or None,
        "transport": entry.transport,
        **place(server.file),
        "plugin": server.file.plugin or None,
        "profile": server.file.profile or None,
        "overridden_by": server.overridden_by and str(server.overridden_by.path),
    }


def _row(server: Installed) -> list[str | output.Cell]:
    from mcptray.clients.showing import shown_line

    file, entry = server.file, server.entry
    state = output.Cell(tr("enabled"), "good") if entry.enabled else output.Cell(tr("disabled"), "quiet")
    if server.overridden_by:
        state = output.Cell(tr("overridden"), "quiet")
    where = ", ".join(str(part) for part in (file.project, layers.origin(file)) if part)
    return [f"{file.client} ({where})" if where else file.client, entry.name, state, shown_line(entry)]


def _vanished_notice(vanished: Vanished) -> str:
    return tr(
        "{names} vanished from {path}. `mcptray restore --client {id}` puts that back; add --dismiss to forget it.",
        names=", ".join(vanished.names),
        path=vanished.file.path,
        id=vanished.file.client,
    )
