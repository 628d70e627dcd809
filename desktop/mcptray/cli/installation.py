"""What `install` and `import` share: their options, and the way from drafts to written entries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import asking, output
from mcptray.cli.changes import agreed, carry_out, for_each
from mcptray.cli.options import (
    allow_secret_option,
    change_options,
    clients_option,
    combined,
)
from mcptray.common.errors import ConflictError, McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.catalog.draft import Draft
    from mcptray.doctor.findings import Progress
    from mcptray.model import Transport
    from mcptray.service.proposals import Proposal, Ready, Request


@dataclass(frozen=True)
class Options:
    clients: tuple[str, ...]
    settings: tuple[str, ...]
    env: tuple[str, ...]
    env_file: Path | None
    headers: tuple[str, ...]
    transport: Transport | None
    project: Path | None
    cmd: bool | None
    no_check: bool
    force: bool
    dry_run: bool
    restart: bool
    allow_secret: bool
    secret_stdin: bool = False


_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
install_options = combined(
    clients_option(required=True),
    asking.set_option,
    click.option("--env", multiple=True, metavar="NAME=VALUE", help="A variable for the command. Repeats."),
    asking.env_file_option,
    click.option("--header", "headers", multiple=True, metavar="'NAME: VALUE'", help="For a URL. Repeats."),
    click.option("--transport", type=click.Choice(["http", "sse"]), help="For a URL. By default sse for /sse."),
    click.option("--project", type=_FOLDER, help="Write into this project's file instead of your own."),
    click.option("--cmd/--no-cmd", default=None, help="On Windows, force cmd /c on or off."),
    click.option("--no-check", is_flag=True, help="Write without first checking that it lists tools."),
    click.option("--force", is_flag=True, help="Replace a different entry, or settings that clients share."),
    allow_secret_option,
    change_options,
)


def install_drafts(service: Service, drafts: Sequence[Draft], options: Options, *, ask_first: bool) -> None:
    """Writes nothing until every server has been planned and has passed its check."""
    drafts = _with_options(drafts, options)
    proposals = [_propose(service, draft, values, options) for draft, values in _values(service, drafts, options)]
    for proposal in proposals:
        clients_by_form: dict[str, list[str]] = {}
        for target in proposal.targets:
            clients_by_form.setdefault(target.shown, []).append(target.plan.file.client)
        _describe(proposal.request.draft, clients_by_form)
    if options.dry_run:
        plans = [plan for proposal in proposals for plan in proposal.plans]
        for_each(plans, lambda plan: carry_out(service, plan, dry_run=True))
        return
    question = tr("Install it?") if options.no_check else tr("Run it to check it, and then install it?")
    if ask_first and output.is_interactive() and not output.agrees(question):
        raise McptrayError(tr("Nothing was run or written."))
    plans = [plan for it in proposals for plan in _get_ready(service, it, check=not options.no_check).plans]
    for_each(plans, lambda plan: carry_out(service, plan, restart=options.restart))


def _with_options(drafts: Sequence[Draft], options: Options) -> list[Draft]:
    from mcptray.catalog.commandlines import split_header

    env, headers = dict(asking.pairs("--env", options.env)), [split_header(text) for text in options.headers]
    if None in headers:
        raise UsageError(tr("Write each --header as 'NAME: VALUE', on one line."))
    local = [draft for draft in drafts if not draft.entry.is_remote and not draft.kind]
    if (headers or options.transport) and not any(draft.entry.is_remote for draft in drafts):
        raise UsageError(tr("--header and --transport are only for a remote server."))
    if env and not local:
        raise UsageError(
            tr("--env is only for a server that is started by a command."),
            tr("A bundled server takes --set, and a remote one takes --header."),
        )
    declared = {name for draft in local for name in draft.entry.env}

    def changed(draft: Draft) -> Draft:
        if draft.entry.is_remote:
            entry = replace(draft.entry, transport=options.transport or draft.entry.transport)
            return replace(draft, entry=entry).overridden({}, dict(filter(None, headers)))
        # Of several servers, only the one that asks for a key is given it.
        return draft.overridden({k: v for k, v in env.items() if k in draft.entry.env or k not in declared}, {})

    return list(map(changed, drafts))


def _values(service: Service, drafts: Sequence[Draft], options: Options) -> list[tuple[Draft, dict[str, Any]]]:
    from mcptray.catalog.client_entry import preview

    if (first := drafts[0]).kind:
        values = asking.bundled_values(
            service, first.name, first.kind, options.settings, options.env_file, secret_stdin=options.secret_stdin
        )
        asking.require(first.fields, values)
        return [(first, values)]
    fields = [field for draft in drafts for field in draft.fields]
    if options.env_file and not fields:
        raise UsageError(tr("This server asks for no values, so --env-file has nothing to fill."), tr("Use --env."))
    given = asking.draft_values(fields, options.settings, options.env_file)
    answered = []
    for draft in drafts:
        values = {field.key: given[field.key] for field in draft.fields if field.key in given}
        if asking.missing(draft.fields, values):
            _describe(draft, {preview(service.host, draft, values): options.clients})
        values |= asking.prompt_for(draft.fields, values)
        asking.require(draft.fields, values)
        answered.append((draft, values))
    return answered


def _propose(service: Service, draft: Draft, values: dict[str, Any], options: Options) -> Proposal:
    from mcptray.service.proposals import Request

    force = options.force
    request = Request(draft, options.clients, values, options.project, force, force, options.cmd, options.allow_secret)
    proposal = _settled(service, request)
    if options.dry_run:
        return proposal
    # Asked now, before anything is run or another client's file is written.
    return replace(proposal, targets=tuple(replace(it, plan=agreed(service, it.plan)) for it in proposal.targets))


def _settled(service: Service, request: Request) -> Proposal:
    """The proposal, after asking about each conflict on a terminal."""
    from mcptray.service.bundled import SharedSettingsError

    try:
        return service.installing.propose(request)
    except SharedSettingsError as error:
        asking.confirm_shared_change(error, request.draft.name, request.draft.kind)
        return _settled(service, replace(request, confirmed=True))
    except ConflictError as error:
        if request.force:
            raise
        asking.confirm_or_raise(error, tr("Replace it?"), tr("Add --force to replace it, or choose another name."))
        return _settled(service, replace(request, force=True))


def _describe(draft: Draft, clients_by_form: Mapping[str, Sequence[str]]) -> None:
    if draft.kind:
        return
    output.message(f"{draft.name}: {draft.description}".removesuffix(": "))
    for shown, clients in clients_by_form.items():
        if len(clients_by_form) > 1:
            output.message(f"  [{', '.join(clients)}]", "quiet")
        output.message("\n".join(f"  {line}" for line in shown.split("\n")))
    for note in draft.notes:
        output.message(note, "quiet")


def _get_ready(service: Service, proposal: Proposal, *, check: bool) -> Ready:
    import asyncio

    from mcptray.service.proposals import CheckFailedError

    name = proposal.request.draft.name
    checking = tr("Checking {name}…", name=name)
    try:
        with output.progress(checking) as show:

            def on_progress(progress: Progress) -> None:
                if detail := progress.note or progress.stderr.strip().rpartition("\n")[2]:
                    show(f"{checking} {detail}")

            ready = asyncio.run(service.installing.get_ready(proposal, check=check, on_progress=on_progress))
    except CheckFailedError as error:
        raise McptrayError(error.title, error.remedy + "\n" + tr("To write it anyway, add --no-check.")) from error
    if ready.tools:
        output.message(tr("{name} starts. Tools: {count}.", name=name, count=ready.tools))
    return ready
