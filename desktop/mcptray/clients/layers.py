"""Which of several entries with one name a client uses, and which entries are not ours to change."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from mcptray.clients.reading import Listing
from mcptray.clients.table import client_by_id, is_shared
from mcptray.clients.traits import Client
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.model import ConfigFile, Installed


class ReadOnlyError(McptrayError):
    """The entry belongs to a plugin, or to another client."""


def require_editable(file: ConfigFile) -> None:
    if note := read_only_note(file):
        raise ReadOnlyError(*note.split("\n", 1))


def require_file(client: Client) -> None:
    if client.sources.link:
        raise McptrayError(no_file_note(client), tr("Change or remove the server in {client}.", client=client.title))


def no_file_note(client: Client) -> str:
    return tr("{client} keeps its servers in its own store, so mcptray can only install into it.", client=client.title)


def read_only_note(file: ConfigFile) -> str:
    """Why we do not change the file and, on a second line, what to do instead. Empty for a file that we do change."""
    if file.owner:
        return tr(
            "{path} is the project file of {owner}.\nChange the entry there, and all that read the file follow.",
            path=file.path,
            owner=client_by_id(file.owner).title,
        )
    if not file.plugin:
        return ""
    reason = tr(
        "This entry belongs to the plugin or extension {plugin} of {client}, so mcptray does not change it.",
        plugin=file.plugin,
        client=client_by_id(file.client).title,
    )
    return f"{reason}\n{plugin_remedy(file)}"


def plugin_remedy(file: ConfigFile) -> str:
    client = client_by_id(file.client).title
    return tr("Set up, update, switch off or remove {plugin} in {client} itself.", plugin=file.plugin, client=client)


def left_alone(installed: Installed) -> str:
    """Why an action on all of a server's entries skips this one. Empty if it does not."""
    file = installed.file
    names = {"name": installed.entry.name, "client": client_by_id(file.client).title}
    if file.plugin:
        return tr("Skipped {name} in {client}: it belongs to the plugin {plugin}.", **names, plugin=file.plugin)
    if file.owner:
        owner = client_by_id(file.owner).title
        return tr("{client} reads {name} from the file of {owner}, and follows that entry.", **names, owner=owner)
    return ""


def origin(file: ConfigFile) -> str:
    """What tells a file from the client's usual one. Empty for that one."""
    if file.plugin:
        return tr("plugin {name}", name=file.plugin)
    if file.profile:
        return tr("profile {name}", name=file.profile)
    name = file.path.name if file.is_extra else ""
    return f"{name} {'.'.join(file.table)}" if file.table else name


def resolved(client: Client, listings: Sequence[Listing]) -> list[Listing]:
    """Given all that a client loads in one folder, the strongest first: tells each entry what its namesakes do."""
    by_name: dict[str, list[Installed]] = defaultdict(list)
    for listing in listings:
        if not (listing.file.plugin and client.sources.prefixes_plugins):
            for server in listing.servers:
                by_name[server.entry.name] += [] if server.parked else [server]

    def judged(server: Installed) -> Installed:
        file, others = server.file, by_name.get(server.entry.name, ())
        if len(others) < 2 or not any(other is server for other in others):
            return server
        together = [it for it in others if it.file.profile in ("", file.profile)]
        if not client.dialect.merges_fields or file.plugin:
            rivals = [it for it in together if it.file.profile == file.profile] if file.profile else together
            return server if rivals[0] is server else replace(server, overridden_by=rivals[0].file)
        return _merged(client, server, [it for it in together if not it.file.plugin])

    return [replace(listing, servers=tuple(map(judged, listing.servers))) for listing in listings]


def _merged(client: Client, server: Installed, layers: Sequence[Installed]) -> Installed:
    """Where entries are merged field by field. The first that says what to start stands for all."""
    winner = next((it for it in layers if it.entry.command or it.entry.url), server)
    flags = client.dialect.off_flags.keys()
    switch = next((it for it in layers if isinstance(it.raw, dict) and it.raw.keys() & flags), server)
    entry = replace(server.entry, enabled=switch.entry.enabled)
    if winner is not server:
        return replace(server, entry=entry, overridden_by=winner.file)
    env = {name: (it, value) for it in reversed(layers) for name, value in it.entry.env.items()}
    added = {name: value for name, (source, value) in env.items() if source is not server}
    return replace(server, entry=entry, switched_in=None if switch is server else switch.file, added_env=added)


def after_effects(file: ConfigFile, name: str, found: Sequence[Installed]) -> str:
    """Why a change to an entry does not show in its client. `found` has that name there now."""
    client = client_by_id(file.client).title
    own = next((it for it in found if it.file == file and it.entry.enabled), None)
    if own and (winner := own.overridden_by) and winner.project != file.project:
        return tr("{client} uses the {name} of {path} instead.", client=client, name=name, path=winner.path)
    others = (it.file for it in found if it.entry.enabled and not it.overridden_by and not it.file.profile)
    if not own and not file.profile and (other := next((it for it in others if not _same_scope(it, file)), None)):
        return tr("{client} still starts the {name} of {path}.", client=client, name=name, path=other.path)
    return ""


def _same_scope(one: ConfigFile, other: ConfigFile) -> bool:
    def scope(file: ConfigFile) -> object:
        return file.project, file.plugin, bool(file.profile), is_shared(file)

    return scope(one) == scope(other)


def rank(installed: Installed) -> tuple[object, ...]:
    """Sorts the entries of one name so that the one that a user means comes first."""
    file = installed.file
    return bool(file.plugin), bool(file.profile), bool(file.owner), bool(installed.overridden_by)


def files_to_change(found: Sequence[Installed]) -> list[ConfigFile]:
    """Of the entries with one name, the best first: the files in which to switch or remove it, the weakest first."""
    return [it.file for it in reversed(found) if _same_scope(it.file, found[0].file)]
