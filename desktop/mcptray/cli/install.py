"""Commands that add a server: install, import and search."""

from __future__ import annotations

import io
import sys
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
    json_option,
)
from mcptray.common.errors import ConflictError, McptrayError, NotFoundError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.configs import ALL_CLIENTS
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.catalog.draft import Draft
    from mcptray.catalog.gallery import Offer
    from mcptray.catalog.published import PublishedServer
    from mcptray.doctor.findings import Progress
    from mcptray.model import Installed, Transport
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
    manage: bool
    secret_stdin: bool = False


_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_install_options = combined(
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
@_install_options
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
    options = _options(service, given)
    if sum(map(bool, (command, url is not None, source))) > 1:
        raise UsageError(tr("Give only one of a command, --url and --from."))
    if command or url is not None:
        draft = _typed_draft(name, command, url)
    else:
        draft = _known_draft(service, name, source, options)
        if ALL_CLIENTS in given["clients"] and not (draft.kind or options.force):
            options = replace(options, clients=_clients_without(service, name, options))
    if options.clients:
        _install(service, [draft], options, ask_first=False)


@click.command("import")
@click.argument("file")
@click.option("--name", help="The name to install it under. Of several servers, the one to take.")
@click.option("--pick", type=click.IntRange(1), metavar="NUMBER", help="Of several servers, the one to take.")
@click.option("--registry", is_flag=True, help="FILE is a name in the MCP Registry, perhaps with @VERSION.")
@click.option("--via", metavar="TYPE", help="With --registry: npm, pypi, oci, nuget, mcpb or remote.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before running the command.")
@clients_option(required=False)
@_install_options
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
    options = _options(service, given)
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
    _install(service, drafts, options, ask_first=not yes)


@click.command("search")
@click.argument("words", nargs=-1)
@click.option("--limit", type=click.IntRange(1, 1000), default=30, show_default=True, help="The most to show.")
@json_option
@click.pass_obj
def search_command(service: Service, words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Look for servers in the gallery and the MCP Registry. With no words, list the gallery, which needs no network."""
    import asyncio

    offers = service.installing.gallery(" ".join(words))
    if offers and not as_json:
        rows = [[it.name, tr(it.publisher), ", ".join(it.needs), tr(it.summary)] for it in offers]
        output.table([tr("Name"), tr("Publisher"), tr("Needs"), tr("Description")], rows)
        output.message(tr("To install one: mcptray install NAME --client ID"), "quiet")
    servers: list[PublishedServer] = []
    has_more = False
    if words:
        try:
            with output.progress(tr("Searching the registry…")):
                servers, has_more = asyncio.run(_search(service, " ".join(words), limit))
        except McptrayError as error:
            # A program could not tell the failure from an empty answer.
            if as_json or not offers:
                raise
            warn([error.title])
    if as_json:
        gallery = list(map(_offer_as_data, offers))
        output.as_json({"servers": [_as_data(server) for server in servers], "more": has_more, "gallery": gallery})
    elif not (servers or offers):
        output.message(tr("The registry looks only at names. Try one shorter word, in English."))
    elif servers:
        output.table([tr("Name"), tr("Version"), tr("Runs from"), tr("Description")], list(map(_as_row, servers)))
        if has_more:
            output.message(tr("There are more: raise --limit, or add a word."), "quiet")
        output.message(tr("To install one: mcptray import --registry NAME --client ID"), "quiet")


def _options(service: Service, given: dict[str, Any]) -> Options:
    return replace(Options(**given), clients=service.configs.targets(given["clients"], given["project"]))


def _typed_draft(name: str, command: tuple[str, ...], url: str | None) -> Draft:
    from mcptray.catalog.commandlines import transport_for
    from mcptray.catalog.draft import Draft
    from mcptray.model import Entry

    if url is not None:
        return Draft(Entry(name, url=url.strip(), transport=transport_for(url)))
    if not command[0].strip():
        raise UsageError(tr("The command after -- is empty."))
    return Draft(Entry(name, command[0], command[1:]), folder=Path.cwd())


def _known_draft(service: Service, name: str, source: str | None, options: Options) -> Draft:
    from mcptray.clients.table import CLIENT_IDS

    if source in CLIENT_IDS:
        return service.installing.draft_from_client(name, source, options.project)
    bundled = service.bundled.get(name)
    if kind := source or (bundled.kind if bundled and (options.settings or options.env_file) else None):
        return service.installing.draft_of_kind(kind, name)
    return service.installing.draft_named(name, options.clients, options.project, _chosen_source)


def _clients_without(service: Service, name: str, options: Options) -> tuple[str, ...]:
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


async def _search(service: Service, words: str, limit: int) -> tuple[list[PublishedServer], bool]:
    import time

    found: dict[str, PublishedServer] = {}
    cursor = ""
    while True:
        page = await service.installing.search(words, cursor)
        if page.stale_since is not None and not cursor:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(page.stale_since))
            output.message(tr("The registry cannot be reached. These results are from {time}.", time=when), "warning")
        before, cursor = len(found), page.cursor
        found |= {server.name: server for server in page.servers}
        if not cursor or len(found) >= limit or len(found) == before:
            return list(found.values())[:limit], bool(cursor) or len(found) > limit


def _as_data(server: PublishedServer) -> dict[str, Any]:
    texts = {key: getattr(server, key) for key in ("name", "title", "description", "version", "status", "homepage")}
    return texts | {"ways": [{"type": way.type, "identifier": way.identifier} for way in server.ways]}


def _offer_as_data(offer: Offer) -> dict[str, Any]:
    texts = {"title": tr(offer.title), "description": tr(offer.summary), "publisher": tr(offer.publisher)}
    source = {"homepage": offer.homepage, "package": offer.package}
    return {"name": offer.name, **texts, **source, "needs": offer.needs, "keys": [it.key for it in offer.fields]}


def _as_row(server: PublishedServer) -> list[str | output.Cell]:
    is_deprecated = server.status == "deprecated"
    version = output.Cell(f"{server.version} ({tr('deprecated')})", "warning") if is_deprecated else server.version
    return [server.name, version, ", ".join(dict.fromkeys(way.type for way in server.ways)), server.description]


def _install(service: Service, drafts: Sequence[Draft], options: Options, *, ask_first: bool) -> None:
    """Writes nothing until every server has been planned and has passed its check."""
    drafts = _with_options(drafts, options)
    proposals = [_propose(service, draft, values, options) for draft, values in _values(service, drafts, options)]
    for proposal in proposals:
        clients_by_form: dict[str, list[str]] = {}
        for target in proposal.targets:
            clients_by_form.setdefault(target.shown, []).append(target.plan.file.client)
        _describe(proposal.request.draft, clients_by_form)
        if twins := service.syncing.twin_notice(proposal.request.draft):
            warn([twins])
    if options.dry_run:
        plans = [plan for proposal in proposals for plan in proposal.plans]
        for_each(plans, lambda plan: carry_out(service, plan, dry_run=True))
        return
    question = tr("Install it?") if options.no_check else tr("Run it to check it, and then install it?")
    if ask_first and output.is_interactive() and not output.agrees(question):
        raise McptrayError(tr("Nothing was run or written."))
    plans = [plan for it in proposals for plan in _get_ready(service, it, check=not options.no_check).plans]
    for_each(plans, lambda plan: carry_out(service, plan, restart=options.restart))


def _import_export(service: Service, drafts: Sequence[Draft], options: Options, *, ask_first: bool) -> None:
    """A server that fails its check holds up no other."""
    import asyncio

    from mcptray.catalog.client_entry import preview
    from mcptray.service.exporting import Chosen
    from mcptray.service.proposals import Request

    fields = list({field.key: field for draft in drafts for field in draft.fields}.values())
    env = dict(asking.pairs("--env", options.env))
    values = asking.draft_values(fields, options.settings, options.env_file)
    values = {field.key: env[field.key] for field in fields if field.key in env} | values
    drafts = _with_options(drafts, replace(options, env=tuple(f"{k}={v}" for k, v in env.items() if k not in values)))
    for draft in drafts:
        _describe(draft, {preview(service.host, draft, {}): ()})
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
    force = options.force
    like = Request(drafts[0], options.clients, {}, options.project, force, force, options.cmd, options.allow_secret)
    like = replace(like, manage=options.manage)
    if options.dry_run:
        requests = [request for it in chosen for request in service.exporting.requests(it, like)]
        for_each(requests, lambda it: carry_out(service, service.installing.propose(it).plans[0], dry_run=True))
        return
    question = tr("Install it?") if options.no_check else tr("Run it to check it, and then install it?")
    if ask_first and output.is_interactive() and not output.agrees(question):
        raise McptrayError(tr("Nothing was run or written."))
    with output.progress(tr("Checking…")):
        batch = asyncio.run(service.exporting.ready(chosen, like, check=not options.no_check))
    warn(batch.notes)
    for failure in batch.failures:
        output.error(str(failure))
    for_each(batch.plans, lambda plan: carry_out(service, plan, restart=options.restart))
    if batch.failures:
        raise click.exceptions.Exit(1)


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
    proposal = _settled(service, replace(request, manage=options.manage))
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
    for text in ready.locked:
        output.message(text)
    return ready
