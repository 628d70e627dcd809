"""Actions on many entries at once: a server in all clients, all servers in a client, or all in all."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu, QWidget

from mcptray.clients.editing.plan import Applied
from mcptray.common.i18n import tr
from mcptray.gui.applying import apply_plans, plan_and_apply
from mcptray.gui.context import Context, Notice
from mcptray.gui.looks import file_title
from mcptray.gui.theme import TIGHT, WIDE
from mcptray.gui.widgets.buttons import check_box, choice_box
from mcptray.gui.widgets.dialogs import confirm
from mcptray.gui.widgets.layout import STRETCH, column, holder, scrolling
from mcptray.gui.widgets.text import label
from mcptray.model import Installed
from mcptray.service.servers import Server

if TYPE_CHECKING:
    from mcptray.service.syncing import Batch

_LONGEST_CHOICE = 110
_ROWS_WITHOUT_SCROLLING = 5


def ask_for_sources(
    parent: QWidget, servers: Sequence[Server], then: Callable[[Mapping[str, Installed], bool], object]
) -> None:
    """`then` is given the entry to copy by server key, and whether the other entries are to follow it."""
    boxes, rows = {}, []
    for server in servers:
        titles = (_choice(server, it)[:_LONGEST_CHOICE] for it in server.sources)
        boxes[server.key] = box = choice_box(server.name, {str(index): title for index, title in enumerate(titles)})
        box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        differs = label(tr("Differs in: {fields}", fields=", ".join(server.differs)), "quiet", wrap=True)
        rows.append(column(label(server.name, "strong"), differs, box, spacing=TIGHT))
    follow = check_box(tr("Also make the entries that differ the same as the chosen one"))
    choices = column(*rows, STRETCH, spacing=WIDE)
    detail = holder(column(scrolling(choices) if len(rows) > _ROWS_WITHOUT_SCROLLING else choices, follow))

    def go_on() -> None:
        then({it.key: it.sources[boxes[it.key].currentIndex()] for it in servers}, follow.isChecked())

    confirm(
        parent, tr("The clients have different entries. Which is to be copied?"), tr("Install"), go_on, detail=detail
    )


def _choice(server: Server, source: Installed) -> str:
    """Its client, and its values of the fields that differ."""
    fields, index = server.side_by_side(), server.entries.index(source)
    return f"{file_title(source.file)}: " + " · ".join(fields[name][index] or "–" for name in server.differs)


def spread(
    context: Context,
    window: QWidget,
    servers: Sequence[Server],
    clients: Sequence[str],
    mark: Callable[[list[tuple[str, str]], bool], object],
) -> None:
    """Installs each server in those of the clients that lack it. `mark` is told which are under way."""
    syncing = context.service.syncing

    def install(servers: Sequence[Server], sources: Mapping[str, Installed], follow: bool, check: bool = True) -> None:
        pairs = [(it.key, client) for it in servers for client in it.missing_from(clients)]
        mark(pairs, True)

        def failed(error: Exception) -> None:
            mark(pairs, False)
            context.report(error)

        def ready(batch: "Batch") -> None:
            def written(applied: list[Applied]) -> None:
                mark(pairs, False)
                if not batch.failures:
                    return
                done = {(plan.names[0], plan.file.client) for plan in batch.plans}
                left = [
                    it for it in servers if any((it.name, client) not in done for client in it.missing_from(clients))
                ]
                actions: dict[str, Callable[[], object]] = {}
                if check:
                    actions[tr("Install anyway")] = partial(install, left, sources, False, False)
                if changes := [it.change_id for it in applied if it.change_id]:
                    actions[tr("Undo")] = partial(context.undo_requested.emit, changes)
                names = ", ".join(it.name for it in left)
                heading = tr("Entries written: {count}. Left out: {names}", count=len(changes), names=names)
                context.noticed.emit(Notice("\n".join([heading, *batch.reasons]), "warning", actions))

            apply_plans(context, window, batch.plans, written)

        context.run(window, syncing.ready_spread(servers, clients, sources, follow=follow, check=check), ready, failed)

    servers = [it for it in servers if it.missing_from(clients) or (len(servers) > 1 and it.differs)]
    is_copied = any(it.missing_from(clients) for it in servers)
    if unsure := [it for it in servers if it.differs and (len(it.sources) > 1 or len(servers) > 1 or not is_copied)]:
        ask_for_sources(window, unsure, partial(install, servers))
    else:
        install(servers, {}, False)


def add_switches(menu: QMenu, context: Context, window: QWidget, entries: Sequence[Installed]) -> None:
    """Enable, disable and remove, for all of `entries`."""
    syncing = context.service.syncing
    for title, plan, is_possible in (
        (tr("Enable all"), partial(syncing.plan_switch, entries, True), any(not it.entry.enabled for it in entries)),
        (tr("Disable all"), partial(syncing.plan_switch, entries, False), any(it.entry.enabled for it in entries)),
        (tr("Remove all"), partial(syncing.plan_remove, entries), bool(entries)),
    ):
        add_item(menu, title, partial(plan_and_apply, context, window, plan), is_possible)


def add_item(menu: QMenu, title: str, action: Callable[[], object], is_enabled: bool = True) -> None:
    item = menu.addAction(title)
    item.setEnabled(is_enabled)
    item.triggered.connect(lambda: action())
