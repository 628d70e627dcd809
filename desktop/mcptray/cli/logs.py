"""`mcptray logs`."""

from __future__ import annotations

import contextlib
import json
import sys
import time
from collections import deque
from collections.abc import Iterable
from itertools import groupby, islice
from typing import TYPE_CHECKING

import click

from mcptray.cli import output
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.logs.records import Level, Record

_TONES: dict[str, output.Tone] = {"debug": "quiet", "info": "plain", "warning": "warning", "error": "bad"}
_LINES_ON_A_TERMINAL = 200
_POLL_SECONDS = 0.1


@click.command("logs")
@click.argument("name", required=False)
@click.option("-f", "--follow", is_flag=True, help="Keep printing what is new, until interrupted.")
@click.option("--traffic", is_flag=True, help="Only the calls, each with the JSON of its request and reply.")
@click.option("--all", "everything", is_flag=True, help="All servers at once, in place of NAME.")
@click.option(
    "-n",
    "--lines",
    type=click.IntRange(0, 10**9),
    metavar="N",
    help=f"Start with the last N records. The default is {_LINES_ON_A_TERMINAL} on a terminal, and all in a pipe.",
)
@click.option("--level", type=click.Choice(list(_TONES)), default="debug", help="The lowest level to show.")
@click.option("--client", metavar="ID", help="Only what came through this client.")
@click.option("--search", metavar="TEXT", default="", help="Only records that contain this text, in any case.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.option("--clear", is_flag=True, help="Delete what mcptray has recorded of this server.")
@click.pass_obj
def logs_command(
    service: Service,
    name: str | None,
    follow: bool,
    traffic: bool,
    everything: bool,
    lines: int | None,
    level: Level,
    client: str | None,
    search: str,
    as_json: bool,
    clear: bool,
) -> None:
    """Show a server's output, calls and events, with the clients' own logs of it.

    It works with the app closed.
    """
    from mcptray.clients.table import client_by_id
    from mcptray.logs.store import Filter

    if everything == (name is not None) or (clear and everything):
        raise click.UsageError("Give the NAME of one server." if clear else "Give a server's NAME, or --all.")
    if name is not None:
        service.logs.require_known(name)
        if clear:
            service.logs.clear(name)
            output.message(tr("Deleted the log of {name}.", name=name))
            return
    wanted = Filter(level, search=search, client=client and client_by_id(client).id)
    timeline = service.logs.timeline(name, traffic_only=traffic)
    if lines is None and sys.stdout.isatty():
        lines = _LINES_ON_A_TERMINAL

    def show(records: Iterable[Record]) -> int:
        return _print(records, as_json=as_json, with_server=everything, with_json=traffic)

    history = filter(wanted.accepts, timeline.poll(final=True))
    if not show(history if lines is None else deque(history, lines)) and lines != 0:
        output.message(_why_empty(name, traffic=traffic, is_filtered=wanted != Filter()), "quiet")
    with contextlib.suppress(KeyboardInterrupt):
        while follow:
            time.sleep(_POLL_SECONDS)
            show(filter(wanted.accepts, timeline.poll()))


def _print(records: Iterable[Record], *, as_json: bool, with_server: bool, with_json: bool) -> int:
    """Returns how many there were. They are printed in batches, since each write is flushed."""
    from mcptray.logs.records import as_data, as_text

    count = 0
    for level, run in groupby(records, lambda record: record.level):
        while batch := list(islice(run, 1000)):
            count += len(batch)
            if as_json:
                click.echo("\n".join(json.dumps(as_data(record)) for record in batch))
            else:
                texts = (as_text(record, with_server=with_server, with_json=with_json) for record in batch)
                output.result("\n".join(texts), _TONES[level])
    return count


def _why_empty(name: str | None, *, traffic: bool, is_filtered: bool) -> str:
    if is_filtered:
        return tr("Nothing in the log matches.")
    if traffic:
        return tr(
            "No calls have been recorded. Bundled servers are always recorded; for any other, "
            "run `mcptray record {name} --client ID` and restart that client.",
            name=name or "NAME",
        )
    return tr("Nothing has been logged yet. The log starts when a client, or mcptray, starts the server.")
