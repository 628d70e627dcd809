"""What can be done to several servers at once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QMenu, QWidget

from mcptray.common.i18n import tr
from mcptray.gui.applying import plan_and_apply
from mcptray.gui.everywhere import add_item
from mcptray.gui.marks import mark_icon
from mcptray.gui.page import Shared
from mcptray.gui.updates import check_for_updates
from mcptray.service.servers import Server


class Action(NamedTuple):
    title: str
    run: Callable[[], object]
    is_possible: bool


def actions_on(shared: Shared, window: QWidget, servers: Sequence[Server]) -> list[Action]:
    """The most used first, and always the same ones. A project's or a plugin's entry is left alone."""
    context, entries = shared.context, [it for server in servers for it in server.own_entries]
    service, live = context.service, [it for it in servers if it.is_controlled and it.status and it.status.processes]

    def switch(is_on: bool) -> None:
        plan_and_apply(context, window, lambda: service.syncing.plan_switch(entries, is_on))

    def restart() -> None:
        for server in live:
            context.run(window, service.supervision.restart(server.name))

    locked = [it.name for it in servers if it.locks]
    remove = partial(plan_and_apply, context, window, lambda: service.syncing.plan_remove(entries))
    return [
        Action(tr("Check"), partial(shared.roster.check_servers, servers), any(it.entries for it in servers)),
        Action(tr("Manage…"), partial(shared.manager.manage_all, servers), bool(shared.manager.unmanaged(servers))),
        Action(tr("Enable"), partial(switch, True), any(not it.entry.enabled for it in entries)),
        Action(tr("Disable"), partial(switch, False), any(it.entry.enabled for it in entries)),
        Action(tr("Restart"), restart, bool(live)),
        Action(tr("Check for updates"), partial(check_for_updates, context, locked), bool(locked)),
        Action(tr("Remove from every client"), remove, bool(entries)),
    ]


def fill_menu(menu: QMenu, shared: Shared, window: QWidget, servers: Sequence[Server], skip: int = 0) -> None:
    """Without the first `skip` actions, which have buttons."""
    *usual, remove = actions_on(shared, window, servers)[skip:]
    for action in usual:
        add_item(menu, *action)
    targets, clients = menu.addMenu(tr("Install in")), shared.roster.files.found_clients
    for client in clients:
        is_missing = any(server.missing_from([client.id]) for server in servers)
        add_item(targets, client.title, partial(shared.installer.spread, servers, [client.id]), is_missing)
        targets.actions()[-1].setIcon(mark_icon(client.id))
    menu.addSeparator()
    add_item(menu, *remove)
