"""The command that installs a server, and the steps from a draft to written files, which `import` also takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcptray.cli import asking, output
from mcptray.cli.changes import agreed, carry_out, for_each, warn
from mcptray.cli.options import (
    allow_secret_option,
    change_options,
    clients_option,
    combined,
)
from mcptray.common.errors import ConflictError, McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.configs import ALL_CLIENTS
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.catalog.draft import Draft
    from mcptray.doctor.findings import Progress
    from mcptray.model import Installed, Transport
    from mcptray.service.proposals import Proposal, Ready, Request


@dataclass(frozen=True)
class InstallOptions:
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
    manage: bool
    secret_stdin: bool = False


_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
install_options = combined(
    asking.set_option,
    click.option("--env", multiple=True, metavar="NAME=VALUE", help="A variable for the command. Repeats."),
    asking.env_file_option,
    click.option("--header", "headers", multiple=True, metavar="'NAME: VALUE'", help="For a URL. Repeats."),
    click.option("--transport", type=click.Choice(["http", "sse"]), help="For a URL. By default sse for /sse."),
    click.option("--project", type=_FOLDER, help="Write into this project's file instead of your own."),
    click.option("--cmd/--no-cmd", default=None, help="On Windows, force cmd /c on or off."),
    click.option("--no-check", is_flag=True, help="Write without first checking that it lists tools."),
    click.option("--force", is_flag=True, help="Replace a different entry, or settings that clients share."),
    click.option("--manage", is_flag=True, help="Install it managed, as `mcptray manage` would leave it."),
    allow_secret_option,
    change_options,
)


class _Install(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        after_dashes = args[args.index("--") + 1 :] if "--" in args else []
        try:
            rest = super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            hint = tr("If it belongs to the server's command, put -- before that command.")
            raise click.UsageError(f"{error.format_message()}\n{hint}", ctx) from error
        if len(after_dashes) > len(ctx.params.get("command") or ()) and not after_dashes[0].startswith("-"):
            raise click.UsageError(tr("Give the server a name, before the --."), ctx)
        return rest


@click.command("install", cls=_Install)
@click.argument("name")
@click.argument("command", nargs=-1, metavar="[-- COMMAND [ARG]...]")
@click.option(
    "--from", "source", metavar="KIND|ID", help="Make another instance of a bundled server, or copy this client's."
)
@click.option("--url", help="The address of a remote server.")
@clients_option(required=True)
@install_options
@asking.secret_stdin_option
@click.pass_obj
def install_command(
    service: Service, /, name: str, command: tuple[str, ...], source: str | None, url: str | None, **given: Any
) -> None:
    """Install a server into clients, once it has shown that it lists tools.

    \b
    mcptray install files --client cursor --set root=~/notes      a bundled server
    mcptray install github --client codex                         one that another client has
    mcptray install memory --client cursor -- npx -y PACKAGE      any command
    mcptray install docs --client zed --url https://HOST/mcp      a remote server

    A bundled server's secret comes from a prompt, standard input or its variable (MYSQL_PASSWORD), never from --set.
    """
    options = options_of(service, given)
    if sum(map(bool, (command, url is not None, source))) > 1:
        raise UsageError(tr("Give only one of a command, --url and --from."))
    if command or url is not None:
        draft = _typed_draft(name, command, url)
    else:
        draft = _known_draft(service, name, source, options)
        if ALL_CLIENTS in given["clients"] and not (draft.kind or options.force):
            options = replace(options, clients=_clients_without(service, name, options))
    if options.clients:
        install_drafts(service, [draft], options, ask_first=False)


def options_of(service: Service, given: dict[str, Any]) -> InstallOptions:
    return replace(InstallOptions(**given), clients=service.configs.targets(given["clients"], given["project"]))


def _typed_draft(name: str, command: tuple[str, ...], url: str | None) -> Draft:
    from mcptray.catalog.commandlines import transport_for
    from mcptray.catalog.draft import Draft
    from mcptray.model import Entry

    if url is not None:
        return Draft(Entry(name, url=url.strip(), transport=transport_for(url)))
    if not command[0].strip():
        raise UsageError(tr("The command after -- is empty."))
    return Draft(Entry(name, command[0], command[1:]), folder=Path.cwd())


def _known_draft(service: Service, name: str, source: str | None, options: InstallOptions) -> Draft:
    from mcptray.clients.table import CLIENT_IDS

    if source in CLIENT_IDS:
        return service.installing.draft_from_client(name, source, options.project)
    bundled = service.bundled.get(name)
    if kind := source or (bundled.kind if bundled and (options.settings or options.env_file) else None):
        return service.installing.draft_of_kind(kind, name)
    return service.installing.draft_named(name, options.clients, options.project, _chosen_source)


def _clients_without(service: Service, name: str, options: InstallOptions) -> tuple[str, ...]:
    """A copy to all clients fills the gaps. Its source, above all, is no conflict."""
    from mcptray.clients.table import client_by_id

    files = {it.file for it in service.configs.find(name, (), options.project)}
    having = [it for it in options.clients if service.configs.file_with(name, it, options.project) in files]
    for title in (client_by_id(it).title for it in having):
        output.message(tr("{client} already has {name}, which stays as it is.", client=title, name=name), "quiet")
    return tuple(it for it in options.clients if it not in having)


def _chosen_source(sources: list[Installed]) -> Installed:
    from mcptray.clients.showing import shown_line
    from mcptray.clients.wrapping.relay import without_relay

    if len(sources) == 1:
        return sources[0]
    output.message(tr("The clients have different entries of {name}:", name=sources[0].entry.name), "warning")
    for number, it in enumerate(sources, 1):
        output.message(f"  {number}. {it.file.client}: {shown_line(without_relay(it.entry))}")
    if output.is_interactive():
        return sources[
            int(click.prompt(tr("Which one is to be copied?"), type=click.IntRange(1, len(sources)), err=True)) - 1
        ]
    output.message(tr("Taking the first. Choose another with --from ID."))
    return sources[0]


def install_drafts(service: Service, drafts: Sequence[Draft], options: InstallOptions, *, ask_first: bool) -> None:
    """Writes nothing until every server has been planned and has passed its check."""
    drafts = with_options(drafts, options)
    proposals = [_propose(service, draft, values, options) for draft, values in _values(service, drafts, options)]
    for proposal in proposals:
        clients_by_form: dict[str, list[str]] = {}
        for target in proposal.targets:
            clients_by_form.setdefault(target.shown, []).append(target.plan.file.client)
        describe(proposal.request.draft, clients_by_form)
        if twins := service.syncing.twin_notice(proposal.request.draft):
            warn([twins])
    if options.dry_run:
        plans = [plan for proposal in proposals for plan in proposal.plans]
        for_each(plans, lambda plan: carry_out(service, plan, dry_run=True))
        return
    if ask_first:
        ask_to_go_on(options)
    plans = [plan for it in proposals for plan in _get_ready(service, it, check=not options.no_check).plans]
    for_each(plans, lambda plan: carry_out(service, plan, restart=options.restart))


def with_options(drafts: Sequence[Draft], options: InstallOptions) -> list[Draft]:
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


def _values(service: Service, drafts: Sequence[Draft], options: InstallOptions) -> list[tuple[Draft, dict[str, Any]]]:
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
            describe(draft, {preview(service.host, draft, values): options.clients})
        values |= asking.prompt_for(draft.fields, values)
        asking.require(draft.fields, values)
        answered.append((draft, values))
    return answered


def ask_to_go_on(options: InstallOptions) -> None:
    question = tr("Install it?") if options.no_check else tr("Run it to check it, and then install it?")
    if output.is_interactive() and not output.agrees(question):
        raise McptrayError(tr("Nothing was run or written."))


def request_of(draft: Draft, values: dict[str, Any], options: InstallOptions) -> Request:
    from mcptray.service.proposals import Request

    force = options.force
    request = Request(draft, options.clients, values, options.project, force, force, options.cmd, options.allow_secret)
    return replace(request, manage=options.manage)


def _propose(service: Service, draft: Draft, values: dict[str, Any], options: InstallOptions) -> Proposal:
    proposal = _settled(service, request_of(draft, values, options))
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


def describe(draft: Draft, clients_by_form: Mapping[str, Sequence[str]]) -> None:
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
    for text in ready.locked:
        output.message(text)
    return ready
