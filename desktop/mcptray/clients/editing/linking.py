"""Installing into a client that has no file: it is given a link, and asks the user."""

import webbrowser
from collections.abc import Callable
from typing import Any

from mcptray.clients.editing.plan import Applied, Plan
from mcptray.clients.presence import is_installed
from mcptray.clients.reading import snapshot_of
from mcptray.clients.wrapping.managed import filled, is_managed, stored_keys
from mcptray.clients.wrapping.relay import without_relay
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.system.host import Host


def hand_over(host: Host, plan: Plan, link_for: Callable[[dict[str, Any]], str]) -> Applied:
    """Nothing is written, so there is nothing to list or to undo."""
    planned = snapshot_of(plan.file, plan.after)
    client, warnings = planned.client, plan.warnings
    if not planned.servers:
        return Applied(plan.file, plan.summary, None)
    entries = [it.entry for it in planned.installed()]
    keys = {name: key for it in entries if is_managed(it) for name, key in stored_keys(host, it).items()} | {
        **plan.keys
    }
    if any(map(is_managed, entries)):
        # We could not see that it still uses a stored key, nor give it its own command back.
        entries = [without_relay(filled(it, keys)) for it in entries]
        warnings += (tr("It is not managed in {client}, whose servers mcptray cannot see.", client=client.title),)
    link = link_for({client.key: {entry.name: client.dialect.write(entry) for entry in entries}})
    # Without a desktop, Python would open it in a text browser.
    has_desktop = host.os != "linux" or any(map(host.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    names = {"name": ", ".join(planned.servers), "client": client.title}
    if has_desktop and is_installed(host, client, plan.file) and webbrowser.open(link):
        summary = tr("Sent {name} to {client}.", **names)
    elif keys:
        raise McptrayError(
            tr(
                "{client} could not be opened, and its link for {name} is not shown, since it holds a stored key.",
                **names,
            ),
            tr("Try again on the desktop where {client} is installed.", client=client.title),
        )
    else:
        summary = tr("To add {name} to {client}, open this link:", **names) + f"\n{link}"
        if any(entry.env or entry.headers for entry in entries):
            warnings += (tr("The link holds the server's variables and headers. Do not share it."),)
    return Applied(plan.file, summary, None, tr(client.advice, client=client.title), warnings, is_handed_over=True)
