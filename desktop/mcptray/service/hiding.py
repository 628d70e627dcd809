"""A managed or bundled server's tools as it last listed them, and hiding them from clients."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import tr
from mcptray.common.managed import files
from mcptray.common.managed.answers import Answers
from mcptray.common.managed.options import ALL_CLIENTS
from mcptray.inspector.items import Item
from mcptray.model import Entry
from mcptray.protocol.messages import part
from mcptray.service.bundled import BundledService
from mcptray.service.configs import ConfigService
from mcptray.service.logs import LogService
from mcptray.service.managed_options import OptionStore
from mcptray.system.host import Host


@dataclass(frozen=True)
class RememberedTool:
    item: Item
    is_hidden: bool

    @property
    def name(self) -> str:
        return self.item.name

    @property
    def tokens(self) -> int:
        return self.item.tokens


class HidingService:
    def __init__(self, host: Host, configs: ConfigService, bundled: BundledService, logs: LogService) -> None:
        self._host = host
        self._configs = configs
        self._bundled = bundled
        self._logs = logs
        self._options = OptionStore(host)

    def tools(self, name: str, client: str = ALL_CLIENTS) -> list[RememberedTool]:
        """As last listed to that client, or else to any. Starts nothing, and is empty if nothing is remembered."""
        hidden, lists = self.hidden(name, client), self._lists(name)
        items = next((items for to, items in lists if to == client), lists[0][1] if lists else [])
        return [RememberedTool(item, item.name in hidden) for item in items]

    def hidden(self, name: str, client: str = ALL_CLIENTS) -> frozenset[str]:
        return self._options.read(name).hidden_in(client)

    def hidden_from(self, name: str, clients: Sequence[str] = ()) -> dict[str, str]:
        """Each tool hidden from one of these clients, or of all that have it: their titles, or "" if from each."""
        options = self._options.read(name)
        if not options.hidden:
            return {}
        hidden = {
            it.file.client: options.hidden_in(it.file.client) if _can_hide(it.entry) else frozenset()
            for it in self._configs.find(name, clients)
        } or {ALL_CLIENTS: options.hidden_in(ALL_CLIENTS)}
        where = {tool: [client for client in hidden if tool in hidden[client]] for tool in options.hidden}
        return {
            tool: "" if len(ids) == len(hidden) else ", ".join(client_by_id(client).title for client in ids)
            for tool, ids in where.items()
            if ids
        }

    def known_names(self, name: str) -> set[str]:
        """The tools that any client was offered, and those that the user has chosen for."""
        return {item.name for _, items in self._lists(name) for item in items} | self._options.read(name).hidden.keys()

    def never_called(self, name: str, client: str = ALL_CLIENTS) -> list[str]:
        """The tools on show that the log has no call of. Empty until it has some call, since it then tells nothing."""
        called = {stats.tool for stats in self._logs.call_stats(name)}
        return [it.name for it in self.tools(name, client) if called and not it.is_hidden and it.name not in called]

    def direct_clients(self, name: str, clients: Sequence[str] = ()) -> list[str]:
        """The titles of those in which nothing can be hidden, since they start it directly. Raises if that is all."""
        entries = self._configs.find(name, clients)
        direct = [it.file.client for it in entries if not _can_hide(it.entry)]
        bundled = self._bundled.get(name)
        if not (entries or bundled):
            raise NotFoundError(
                tr("There is no server named “{name}”.", name=name), tr("Run “mcptray list” to see the names.")
            )
        if entries and len(direct) == len(entries) and (clients or not (bundled and bundled.is_set_up)):
            raise McptrayError(
                tr("{name} is not managed, so its tools cannot be hidden.", name=name),
                tr("Run `mcptray manage {name}` first.", name=name),
            )
        return list(dict.fromkeys(client_by_id(client).title for client in direct))

    def set_hidden(
        self,
        name: str,
        hide: Collection[str] = (),
        show: Collection[str] = (),
        clients: Sequence[str] = (),
        *,
        offered: Collection[str] = (),
    ) -> None:
        """With no `clients`, for all. `offered` are tools that it has just listed, which may not be remembered yet."""
        ids, known = [client_by_id(client).id for client in clients], self.known_names(name) | {*offered}
        if unknown := [tool for tool in (*hide, *show) if tool not in known]:
            near = difflib.get_close_matches(unknown[0], known, 3) or sorted(known)[:50]
            raise NotFoundError(
                tr("The server offers no “{name}”.", name=unknown[0]),
                tr("It offers: {names}.", names=", ".join(near) or tr("none")),
            )
        with self._options.changing(name) as options:
            for tool, is_hidden in (dict.fromkeys(hide, True) | dict.fromkeys(show, False)).items():
                chosen = (
                    options.hidden.get(tool, {}) | dict.fromkeys(ids, is_hidden) if ids else {ALL_CLIENTS: is_hidden}
                )
                options.hidden[tool] = chosen
                if not any(chosen.values()):
                    del options.hidden[tool]

    def _lists(self, name: str) -> list[tuple[str, list[Item]]]:
        """Each remembered list with its client, the newest first."""
        saved = (Answers(**files.read(path)) for path in files.newest_first(Answers.folder(self._host.data_dir, name)))
        lists = ((answers.client, part(answers.replies, "tools/list", "result").get("tools")) for answers in saved)
        return [
            (client, [Item("tool", part(it)) for it in tools]) for client, tools in lists if isinstance(tools, list)
        ]


def _can_hide(entry: Entry) -> bool:
    invocation = relay_invocation(entry)
    return invocation is not None and (invocation.is_managed or invocation.is_bundled)
