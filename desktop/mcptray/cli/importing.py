"""The command that reads servers from a snippet, a bundle, an export or the MCP Registry, and installs them."""

from __future__ import annotations

import io
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import asking, output
from mcptray.cli.changes import carry_out, for_each, warn
from mcptray.cli.install import (
    InstallOptions,
    ask_to_go_on,
    describe,
    install_drafts,
    install_options,
    options_of,
    request_of,
    with_options,
)
from mcptray.cli.options import clients_option
from mcptray.common.errors import NotFoundError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.catalog.draft import Draft


@click.command("import")
@click.argument("file")
@click.option("--name", help="The name to install it under. Of several servers, the one to take.")
@click.option("--pick", type=click.IntRange(1), metavar="NUMBER", help="Of several servers, the one to take.")
@click.option("--registry", is_flag=True, help="FILE is a name in the MCP Registry, perhaps with @VERSION.")
@click.option("--via", metavar="TYPE", help="With --registry: npm, pypi, oci, nuget, mcpb or remote.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before running the command.")
@clients_option(required=False)
@install_options
@click.pass_obj
def import_command(
    service: Service,
    /,
    file: str,
    name: str | None,
    pick: int | None,
    registry: bool,
    via: str | None,
    yes: bool,
    **given: Any,
) -> None:
    """Install what a README's snippet (- is standard input), an export or an .mcpb bundle describes.

    Give the values that it asks for, such as <YOUR_KEY>, with --set or --env, or at the prompts.
    """
    if via and not registry:
        raise UsageError(tr("--via goes only with --registry."))
    drafts = [_published_draft(service, file, via)] if registry else _drafts_in(service, file)
    options = options_of(service, given)
    drafts = _chosen(service, drafts, name, pick)
    if drafts[0].exported:
        _import_export(service, drafts, options, ask_first=not yes)
        return
    if not options.clients:
        raise UsageError(tr("Choose at least one client."), tr("Add --client ID, or --client all."))
    if len({service.installing.accepted_name(draft, options.clients) for draft in drafts}) < len(drafts):
        raise UsageError(
            tr("Two of these servers would get the same name."), tr("Import each by itself, with --pick and --name.")
        )
    install_drafts(service, drafts, options, ask_first=not yes)


def _drafts_in(service: Service, file: str) -> list[Draft]:
    from mcptray.catalog.readme import MAX_BYTES, read_text

    if file == "-":
        if output.is_interactive():
            end = "Ctrl+Z, Enter" if service.host.is_windows else "Ctrl+D"
            output.message(tr("Paste the snippet, then press {keys} on a new line.", keys=end))
        text = read_text(io.BytesIO(asking.as_utf8(sys.stdin.buffer.read(MAX_BYTES + 1))))
        asking.return_to_keyboard()
        return service.installing.drafts_from_text(text, Path.cwd())
    if not Path(file).exists() or Path(file).is_dir():
        raise NotFoundError(
            tr("There is no file {path}.", path=Path(file).absolute()),
            tr("Give a file, or - to paste a snippet, or add --registry for a name in the MCP Registry."),
        )
    return service.installing.drafts_from_file(Path(file))


def _published_draft(service: Service, reference: str, via: str | None) -> Draft:
    import asyncio

    name, _, version = reference.partition("@")
    with output.progress(tr("Searching the registry…")) as show:
        server = asyncio.run(service.installing.published(name, version or "latest"))
        return asyncio.run(service.installing.draft_from_registry(server, server.way(via), show))


def _chosen(service: Service, drafts: list[Draft], name: str | None, pick: int | None) -> list[Draft]:
    """One draft for each server: a README often gives one server in several forms."""
    from mcptray.catalog.client_entry import preview

    def listed() -> str:
        commands = (preview(service.host, draft, {}).replace("\n", " ") for draft in drafts)
        return "\n".join(
            f"  {n}. {it.name}: {text}" for n, (it, text) in enumerate(zip(drafts, commands, strict=True), 1)
        )

    if pick and pick > len(drafts):
        raise UsageError(tr("There is no number {number}. The text has:", number=pick), listed())
    wanted = [drafts[pick - 1]] if pick else [draft for draft in drafts if draft.name == name] or drafts
    firsts: dict[str, Draft] = {}
    for draft in wanted:
        firsts.setdefault(draft.server, draft)
    if name is not None and len(firsts) > 1:
        raise UsageError(tr("--name needs one server. Choose it with --pick NUMBER:"), listed())
    if len(firsts) < len(wanted):
        output.message(tr("Taking the first form of each server. Choose another with --pick NUMBER:") + "\n" + listed())
    return [draft if name is None else draft.named(name) for draft in firsts.values()]


def _import_export(service: Service, drafts: Sequence[Draft], options: InstallOptions, *, ask_first: bool) -> None:
    """A server that fails its check holds up no other."""
    import asyncio

    from mcptray.catalog.client_entry import preview
    from mcptray.service.exporting import Chosen

    fields = list({field.key: field for draft in drafts for field in draft.fields}.values())
    env = dict(asking.pairs("--env", options.env))
    values = asking.draft_values(fields, options.settings, options.env_file)
    values = {field.key: env[field.key] for field in fields if field.key in env} | values
    drafts = with_options(drafts, replace(options, env=tuple(f"{k}={v}" for k, v in env.items() if k not in values)))
    for draft in drafts:
        describe(draft, {preview(service.host, draft, {}): ()})
    for field in fields:
        if field.default and field.type != "secret" and field.key not in values:
            if output.is_interactive():
                values[field.key] = click.prompt(output.printable(field.help), default="", show_default=False, err=True)
            else:
                output.message(f"{field.help} --set {field.key}=…", "warning")
    if not options.dry_run:
        values |= asking.prompt_for(fields, values)
        asking.require(fields, values)
    values = {field.key: f"<{field.key}>" for field in asking.missing(fields, values)} | values
    chosen = [
        Chosen(draft, {it.key: values[it.key] for it in draft.fields if it.key in values}, not options.clients)
        for draft in drafts
    ]
    like = request_of(drafts[0], {}, options)
    if options.dry_run:
        requests = [request for it in chosen for request in service.exporting.requests(it, like)]
        for_each(requests, lambda it: carry_out(service, service.installing.propose(it).plans[0], dry_run=True))
        return
    if ask_first:
        ask_to_go_on(options)
    with output.progress(tr("Checking…")):
        batch = asyncio.run(service.exporting.ready(chosen, like, check=not options.no_check))
    warn(batch.notes)
    for failure in batch.failures:
        output.error(str(failure))
    for_each(batch.plans, lambda plan: carry_out(service, plan, restart=options.restart))
    if batch.failures:
        raise click.exceptions.Exit(1)
