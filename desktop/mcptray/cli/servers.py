"""Commands about a server as a whole: servers, sync and export."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import output
from mcptray.cli.changes import carry_out, for_each, place, warn
from mcptray.cli.options import allow_secret_option, change_options, clients_option, json_option, project_option
from mcptray.clients.table import client_by_id
from mcptray.common.errors import NotFoundError
from mcptray.common.i18n import tr, tr_noop
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.service.servers import Server
    from mcptray.service.verdicts import Verdict

_VERDICTS: dict[str, tuple[str, output.Tone]] = {
    "healthy": (tr_noop("Healthy"), "good"),
    "warning": (tr_noop("Needs attention"), "warning"),
    "broken": (tr_noop("Broken"), "bad"),
}


@click.command("servers")
@click.argument("name", required=False)
@json_option
@click.pass_obj
def servers_command(service: Service, name: str | None, as_json: bool) -> None:
    """List each server once, or with NAME its entries side by side. Starts nothing."""
    inventory = service.inventory()
    servers = [it for it in inventory.servers([], {}).values() if it.entries or (it.bundled and it.bundled.settings)]
    errors = [str(listing.error) for listing in inventory.listings if listing.error]
    warn(inventory.damage)
    for error in errors:
        output.error(error)
    if name is not None and not (servers := [it for it in servers if it.name == name]):
        raise NotFoundError(
            tr("No client has a server called {name}.", name=name), tr("Run `mcptray list` to see the names.")
        )
    if as_json:
        output.as_json({"servers": [_described(it) | (_entries(it) if name else {}) for it in servers]})
    elif name is not None:
        for server in servers:
            _print_side_by_side(server)
    elif servers:
        headings = [tr("Server"), tr("State"), tr("Clients"), tr("Managed"), tr("Tools"), tr("Tokens"), tr("Notes")]
        output.table(headings, list(map(_row, servers)))
    elif not errors:
        output.message(tr("No client has a server yet. Try `mcptray install system --client ID`."))
    if errors:
        raise click.exceptions.Exit(1)


@click.command("sync")
@click.argument("name")
@click.option("--from", "source", metavar="ID", required=True, help="The client whose entry the others follow.")
@clients_option(required=False)
@project_option
@allow_secret_option
@change_options
@click.pass_obj
def sync_command(
    service: Service,
    /,
    name: str,
    source: str,
    clients: Sequence[str],
    project: Path | None,
    allow_secret: bool,
    **options: bool,
) -> None:
    """Make the other entries of the server NAME mean the same as one client's. Each keeps its client's own fields."""
    import asyncio

    from mcptray.clients.layers import left_alone

    original, targets = service.syncing.entries_to_sync(name, source, clients, project)
    for reason in (left_alone(it) for it in service.configs.find(name, clients, project) if it != original):
        if reason:
            output.message(reason)
    proposal = service.syncing.propose_sync(original, targets)
    plans = proposal.plans if options["dry_run"] else asyncio.run(service.syncing.ready_edit(proposal, check=False))
    if not plans:
        output.result(tr("Nothing needed to change."))
    for_each(plans, lambda plan: carry_out(service, plan.allowing_secret() if allow_secret else plan, **options))


@click.command("export")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.pass_obj
def export_command(service: Service, names: Sequence[str]) -> None:
    """Print all servers, or the named ones, as one JSON document without secrets, which `import` reads."""
    inventory = service.inventory()
    export = service.exporting.export(inventory, names)
    output.as_json(export.document)
    warn(export.notes)
    if any(listing.error for listing in inventory.listings):
        raise click.exceptions.Exit(1)


def _described(server: Server) -> dict[str, Any]:
    tools = server.tools
    return {
        "name": server.name,
        "clients": list(dict.fromkeys(it.file.client for it in server.entries)),
        "enabled": any(it.entry.enabled for it in server.entries),
        "bundled": server.bundled is not None,
        "managed": server.is_managed,
        **_judged(server.verdict),
        "differs": server.differs,
        "same_as": server.same_as,
        "tools": tools and tools.count,
        "hidden_tools": tools.hidden if tools else 0,
        "tokens": tools and tools.tokens,
        "version": server.version,
    }


def _judged(verdict: Verdict | None) -> dict[str, Any]:
    return {
        "verdict": verdict and verdict.verdict,
        "checked": verdict and time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(verdict.time)),
        "finding": {"id": verdict.finding, "title": verdict.cause} if verdict and verdict.finding else None,
    }


def _entries(server: Server) -> dict[str, Any]:
    fields = server.side_by_side()
    return {
        "entries": [
            {
                **place(it.file),
                "enabled": it.entry.enabled,
                **_judged(server.verdicts.get(it.file)),
                "fields": {name: values[index] for name, values in fields.items() if values[index] is not None},
            }
            for index, it in enumerate(server.entries)
        ]
    }


def _state(verdict: Verdict | None, is_enabled: bool) -> output.Cell:
    if not verdict:
        return output.Cell(tr("Not checked") if is_enabled else tr("Disabled"), "quiet")
    word, tone = _VERDICTS[verdict.verdict]
    return output.Cell(f"{tr(word)}: {verdict.cause}" if verdict.title else tr(word), tone)


def _notes(server: Server) -> list[str]:
    return [
        *([tr("Differs in: {fields}", fields=", ".join(server.differs))] if server.differs else []),
        *([tr("The same as: {names}", names=", ".join(server.same_as))] if server.same_as else []),
    ]


def _row(server: Server) -> list[str | output.Cell]:
    tools, described = server.tools, _described(server)
    count = tools and (f"{tools.count - tools.hidden}/{tools.count}" if tools.hidden else str(tools.count))
    return [
        server.name,
        _state(server.verdict, described["enabled"] or not server.entries),
        ", ".join(described["clients"]),
        tr("yes") if server.is_managed else "",
        count or "",
        str(tools.tokens) if tools else "",
        output.Cell(" · ".join(_notes(server)), "warning"),
    ]


def _print_side_by_side(server: Server) -> None:
    files, differs = [it.file for it in server.entries], server.differs
    states = [_state(server.verdicts.get(it.file), it.entry.enabled) for it in server.entries]
    rows: list[list[str | output.Cell]] = [
        [tr("Client"), *(f"{it.client} ({it.project})" if it.project else it.client for it in files)],
        [tr("State"), *states],
    ]
    for name, values in server.side_by_side().items():
        tone: output.Tone = "warning" if name in differs else "plain"
        rows.append([output.Cell(text, tone) for text in (name, *("–" if it is None else it for it in values))])
    output.table([server.name, *(client_by_id(it.client).title for it in files)], rows)
    for note in _notes(server):
        output.message(note, "warning")
