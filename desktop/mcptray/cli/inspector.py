"""`mcptray tools`, `mcptray call` and `mcptray login`."""

from __future__ import annotations

import re
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mcptray.cli import asking, output
from mcptray.cli.options import (
    combined,
)
from mcptray.common.errors import McptrayError, NotFoundError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.inspector.connection import Inspection
    from mcptray.inspector.items import Era, InspectedServer, Item, Offering, Outcome

T = TypeVar("T")

_EFFECT_TONES: dict[str, output.Tone] = {"reads": "good", "changes": "warning", "destroys": "bad", "unstated": "quiet"}
_LONGEST_SUMMARY = 200
_server_options = combined(
    click.option("--client", "clients", multiple=True, metavar="ID", help="Use this client's entry of that name."),
    click.option(
        "--project",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="DIR",
        help="Look in this project's files first.",
    ),
    click.option(
        "--era",
        type=click.Choice(["auto", "legacy", "modern"]),
        default="auto",
        help="The protocol: legacy is up to 2025-11-25, and modern from 2026-07-28.",
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(0, 86400, min_open=True),
        metavar="S",
        help="The longest wait for each answer. By default 30 s to connect or list, and no limit for a call.",
    ),
)


@click.command("tools")
@click.argument("name")
@click.argument("tool", required=False)
@click.option("--all", "everything", is_flag=True, help="Also its resources, templates and prompts.")
@click.option("--json", "as_json", is_flag=True, help="Everything that it offers, as the server defines it.")
@click.option("--hide", multiple=True, metavar="TOOL", help="Hide it from all clients, or from each --client. Repeats.")
@click.option("--show", multiple=True, metavar="TOOL", help="Show a hidden tool again. Repeats.")
@click.option("--hide-unused", is_flag=True, help="Hide the tools that its log has no call of.")
@_server_options
@click.pass_obj
def tools_command(
    service: Service,
    /,
    name: str,
    tool: str | None,
    everything: bool,
    as_json: bool,
    hide: tuple[str, ...],
    show: tuple[str, ...],
    hide_unused: bool,
    **server: Any,
) -> None:
    """List a server's tools, or show the parameters of one.

    NAME is a bundled server, or any client's entry, which is started as that client would start it.
    """
    if hide or show or hide_unused:
        if tool or everything or as_json or {*hide} & {*show}:
            raise UsageError(tr("Give each tool to either --hide or --show, and ask for no listing with them."))
        _change_hidden(service, name, hide, show, hide_unused, server)
        return
    only_tools = tool is not None or not (everything or as_json)
    offering = _with_server(service, name, lambda connection: connection.offering(only_tools=only_tools), **server)
    for warning in offering.warnings:
        output.message(warning, "warning")
    hidden = service.hiding.hidden_from(name, server["clients"])
    if tool is not None:
        _show_tool(_find(offering, "tool", tool), as_json)
    elif as_json:
        output.as_json(_as_data(name, offering, hidden))
    else:
        _show_offering(offering, hidden)


@click.command("call")
@click.argument("name")
@click.argument("tool")
@click.argument("arguments", metavar="[JSON]", default="")
@click.option(
    "--resource", "kind", flag_value="resource", help="TOOL is the URI or URI template of a resource to read."
)
@click.option("--prompt", "kind", flag_value="prompt", help="TOOL is the name of a prompt to get.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole result, as the server sent it.")
@click.option(
    "--save",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write its image or other binary data to a new file.",
)
@click.option("-y", "--yes", is_flag=True, help="On a terminal, do not ask before a destructive tool.")
@_server_options
@click.pass_obj
def call_command(
    service: Service,
    /,
    name: str,
    tool: str,
    arguments: str,
    kind: str | None,
    as_json: bool,
    save: Path | None,
    yes: bool,
    **server: Any,
) -> None:
    """Call a tool, with its arguments as a JSON object (- reads them from stdin).

    Exits with 1 if the tool reports an error. Ctrl+C cancels the call.
    """
    import asyncio

    from mcptray.inspector.arguments import parse_arguments
    from mcptray.inspector.items import Item

    if service.host.is_windows and re.match(r"'\{|\{\s*\w+\s*:", arguments):
        raise UsageError(
            tr("The shell took the double quotes out of the JSON."),
            tr('Write each one as \\", or pipe the JSON in and give - in its place.'),
        )
    values = parse_arguments(asking.as_utf8(sys.stdin.buffer.read()) if arguments == "-" else arguments)
    if save and save.exists():
        raise McptrayError(tr("{path} already exists.", path=save), tr("Choose another name."))

    async def call(connection: Inspection) -> Outcome:
        if kind == "resource":
            item = Item("template", {"uriTemplate": tool}) if values else Item("resource", {"uri": tool})
        else:
            item = _find(await connection.offering(only_tools=not kind), kind or "tool", tool)
        if item.effect == "destroys" and not yes and output.is_interactive():
            _confirm(item)
        with output.progress(tr("Running {name}…", name=tool)) as update:
            try:
                async with asyncio.timeout(server["timeout"]):
                    return await connection.use(item, values, update)
            except TimeoutError:
                raise McptrayError(
                    tr("The call was cancelled at the time limit."), tr("Allow more with --timeout.")
                ) from None

    outcome = _with_server(service, name, call, **server)
    _show_outcome(outcome, as_json)
    if outcome.is_error:
        raise McptrayError(tr("The tool reported an error."))
    if save:
        if not outcome.attachments:
            raise McptrayError(tr("The result has no image or binary data to save."))
        with save.open("xb") as file:
            file.write(outcome.attachments[0].data)


def _change_hidden(
    service: Service, name: str, hide: Sequence[str], show: Sequence[str], unused: bool, server: dict[str, Any]
) -> None:
    hiding, clients = service.hiding, server["clients"]
    direct, offered = hiding.direct_clients(name, clients), []
    if not {*hide, *show} <= hiding.known_names(name) or (unused and not hiding.tools(name)):
        # What is remembered may be missing, or out of date.
        anywhere = server if service.configs.find(name, clients) else server | {"clients": ()}
        offering = _with_server(service, name, lambda connection: connection.offering(only_tools=True), **anywhere)
        offered = [item.name for item in offering.items]
    hide = [*hide, *(hiding.never_called(name) if unused else ())]
    hiding.set_hidden(name, hide, show, clients, offered=offered)
    if hide:
        output.result(tr("Hidden: {tools}", tools=", ".join(hide)), "good")
    if show:
        output.result(tr("Shown: {tools}", tools=", ".join(show)), "good")
    if not (hide or show):
        output.result(tr("Nothing was hidden: its log has a call of every tool, or no call yet."))
    if direct and hide:
        notice = tr(
            "{name} is not managed in {clients}, where all its tools show.", name=name, clients=", ".join(direct)
        )
        output.message(notice, "warning")


@click.command("login")
@click.argument("name")
@click.option("--client-id", metavar="ID|URL", help="A client that you registered, or your metadata document's URL.")
@click.option("--redirect-uri", metavar="URL", default="", help="The client's redirect address, if not mcptray's own.")
@asking.secret_stdin_option
@click.option("--forget", is_flag=True, help="Sign out, and forget the client.")
@_server_options
@click.pass_obj
def login_command(
    service: Service,
    /,
    name: str,
    client_id: str | None,
    redirect_uri: str,
    secret_stdin: bool,
    forget: bool,
    **server: Any,
) -> None:
    """Sign in to a remote server, for the bridge and the inspector.

    A client's secret comes from a prompt or standard input.
    """
    import asyncio

    from mcptray.remote.registration import FIELDS
    from mcptray.service.login import Login

    if (client_id is None and (redirect_uri or secret_stdin)) or (client_id is not None and forget):
        raise UsageError(tr("--redirect-uri and --secret-stdin go with --client-id, and --forget goes alone."))
    target = service.inspector.targets(name, server["clients"], server["project"])[0]
    if not (login := Login.of(service.host, target)):
        raise McptrayError(tr("{name} is not a remote server, so there is nothing to sign in to.", name=name))
    if forget:
        asyncio.run(login.forget())
        output.result(tr("Signed out of {name}.", name=name), "good")
        return
    terms = asyncio.run(login.terms())
    if client_id is not None:
        secret = "" if "://" in client_id else asking.secret(FIELDS[1], secret_stdin, is_stored=False)
        login.save(terms, client_id, secret, redirect_uri)
    elif not (terms.registers or login.registration):
        raise terms.refusal(name)
    output.message(tr("Signing in at {issuer}", issuer=terms.issuer), "quiet")
    _with_server(service, name, lambda connection: connection.offering(only_tools=True), chosen=login.target, **server)
    output.result(tr("Signed in to {name}. Restart the clients that reach it through the bridge.", name=name), "good")


def _with_server(
    service: Service,
    name: str,
    work: Callable[[Inspection], Awaitable[T]],
    *,
    clients: tuple[str, ...],
    project: Path | None,
    era: Era,
    timeout: float | None,
    chosen: InspectedServer | None = None,
) -> T:
    import asyncio
    import contextlib

    from mcptray.inspector.items import WAIT_SECONDS

    target, *others = [chosen] if chosen else service.inspector.targets(name, clients, project)
    if others:
        sources = ", ".join(other.source for other in others)
        notice = tr("Using: {source}. Choose another with --client: {others}.", source=target.source, others=sources)
        output.message(notice, "quiet")

    def show_sign_in(url: str) -> None:
        output.message(tr("Sign in on the page that opens in your browser: {url}", url=url))

    async def run() -> T:
        connecting = service.inspector.connect(
            target, era=era, timeout=timeout or WAIT_SECONDS, on_sign_in=show_sign_in
        )
        async with contextlib.AsyncExitStack() as stack:
            with output.progress(tr("Connecting to {name}…", name=name)):
                connection = await stack.enter_async_context(connecting)
            return await work(connection)

    return asyncio.run(run())


def _find(offering: Offering, kind: str, name: str) -> Item:
    items = [item for item in offering.items if item.kind == kind]
    if found := next((item for item in items if item.name == name), None):
        return found
    names = ", ".join(item.name for item in items[:50]) or tr("none")
    raise NotFoundError(tr("The server offers no “{name}”.", name=name), tr("It offers: {names}.", names=names))


def _confirm(tool: Item) -> None:
    import signal

    # asyncio's own handler would only note Ctrl+C, and the question would go on waiting.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        question = tr("“{name}” may delete or overwrite data. Run it?", name=tool.name)
        click.confirm(output.printable(question), abort=True, err=True)
    finally:
        signal.signal(signal.SIGINT, previous)


def _as_data(name: str, offering: Offering, hidden: Mapping[str, str]) -> dict[str, Any]:
    return {
        "name": name,
        "server": offering.server,
        "protocolVersion": offering.protocol,
        "instructions": offering.instructions,
        "tools": [{**tool.definition, "approximateTokens": tool.tokens} for tool in offering.of_kind("tool")],
        "hiddenTools": [tool.name for tool in offering.of_kind("tool") if hidden.get(tool.name) == ""],
        "resources": [item.definition for item in offering.of_kind("resource")],
        "resourceTemplates": [item.definition for item in offering.of_kind("template")],
        "prompts": [item.definition for item in offering.of_kind("prompt")],
        "warnings": offering.warnings,
    }


def _show_offering(offering: Offering, hidden: Mapping[str, str]) -> None:
    kinds = {"resource": tr("Resource"), "template": tr("Template"), "prompt": tr("Prompt")}
    rows: list[list[str | output.Cell]] = []
    for item in offering.items:
        if item.kind == "tool":
            effect = output.Cell(item.effect_title, _EFFECT_TONES[item.effect])
            if (clients := hidden.get(item.name)) is not None:
                mark = tr("Hidden in {clients}", clients=clients) if clients else tr("Hidden")
                effect = output.Cell(f"{item.effect_title} · {mark}", "quiet")
            rows.append([item.name, effect, str(item.tokens), _summary(item)])
        else:
            rows.append([item.address, output.Cell(kinds[item.kind], "quiet"), "", _summary(item)])
    if rows:
        output.table([tr("Name"), tr("Kind"), tr("Tokens"), tr("Description")], rows)
    if not offering.of_kind("tool"):
        output.message(tr("The server lists no tools.") + " " + tr("Diagnose it to find the cause and a fix."))
    elif sys.stdout.isatty():
        output.message(offering.summary, "quiet")


def _summary(item: Item) -> str:
    paragraph = " ".join(item.description.partition("\n\n")[0].split())
    return paragraph if len(paragraph) <= _LONGEST_SUMMARY else paragraph[:_LONGEST_SUMMARY] + "…"


def _show_tool(tool: Item, as_json: bool) -> None:
    from mcptray.inspector.arguments import parameters_of

    if as_json:
        output.as_json({**tool.definition, "approximateTokens": tool.tokens})
        return
    cost = tr("about {count} tokens", count=f"{tool.tokens:,}")
    output.result(" · ".join([tool.name, tool.effect_title, *tool.hint_titles, cost]), _EFFECT_TONES[tool.effect])
    output.result(f"{tool.description}\n")
    rows = [
        [item.name, " | ".join(map(str, item.choices)) if item.type != "boolean" and item.choices else item.type,
         tr("required") if item.required else "", item.description]
        for item in parameters_of(tool)
    ]  # fmt: skip
    if rows:
        output.table([tr("Parameter"), tr("Type"), "", tr("Description")], rows)


def _show_outcome(outcome: Outcome, as_json: bool) -> None:
    from mcptray.inspector.items import cell_text

    if as_json:
        output.as_json(outcome.result)
    elif not sys.stdout.isatty():
        # JSON may hold these as they are, and would no longer parse with the usual \x85 in their place.
        text = re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", outcome.text)
        output.result(text.removesuffix("\n"))
    elif table := outcome.table:
        cells = [[output.Cell(cell_text(it), "quiet" if it is None else "plain") for it in row] for row in table.rows]
        output.table([output.printable(column) for column in table.columns], cells)
        if table.note:
            output.message(table.note, "warning")
    else:
        output.result(outcome.readable_text.removesuffix("\n"))
