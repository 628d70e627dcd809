"""How the window words and draws servers, entries and their states."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from mcptray.clients.layers import origin
from mcptray.clients.showing import shown_line
from mcptray.clients.table import CLIENTS, client_by_id
from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.clients.wrapping.relay import without_relay
from mcptray.common.i18n import tr, tr_noop
from mcptray.gui.theme import Tone
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.service.servers import Condition, Presence, Server
from mcptray.service.triage import is_off
from mcptray.supervisor.state import State
from mcptray.supervisor.status import ServerStatus, SessionStatus


class Look(NamedTuple):
    """A state as a shape, a colour and a word."""

    icon: str
    tone: Tone
    word: str


CLIENT_TITLES = {client.id: client.title for client in CLIENTS}
_STATE_SHAPES: dict[State, tuple[str, Tone]] = {
    State.STOPPED: ("stop", "quiet"),
    State.IDLE: ("quiet", "good"),
    State.STARTING: ("busy", "info"),
    State.RUNNING: ("dot", "good"),
    State.UNHEALTHY: ("warning", "warning"),
    State.BACKOFF: ("restart", "warning"),
    State.FAILED: ("bad", "bad"),
}
_LOOKS: dict[str, Look] = {
    "needs-set-up": Look("quiet", "quiet", tr_noop("Set up")),
    "unchecked": Look("quiet", "quiet", tr_noop("Not checked")),
    "checking": Look("busy", "info", tr_noop("Checking…")),
    "disabled": Look("pause", "quiet", tr_noop("Disabled")),
    "healthy": Look("good", "good", tr_noop("Healthy")),
    "warning": Look("warning", "warning", tr_noop("Needs attention")),
    "broken": Look("bad", "bad", tr_noop("Broken")),
    "absent": Look("plus", "quiet", tr_noop("Install")),
    "in-project": Look("folder", "info", tr_noop("In a project")),
    "differs": Look("warning", "warning", tr_noop("Differs")),
    "installed": Look("good", "good", tr_noop("Installed")),
}
_WORST_FIRST: tuple[Tone, ...] = ("bad", "warning", "info", "good", "quiet")


def look_of(state: Condition | Presence | ServerStatus | Literal["checking"]) -> Look:
    if isinstance(state, ServerStatus):
        is_troubled = state.trouble and not state.is_down and state.state is not State.STOPPED
        return (
            Look("warning", "warning", state.summary)
            if is_troubled
            else Look(*_STATE_SHAPES[state.state], state.summary)
        )
    return _LOOKS[state]._replace(word=tr(_LOOKS[state].word))


def server_look(server: Server) -> Look:
    return look_of("disabled" if is_off(server) else server.condition)


def worst_tone(looks: Iterable[Look]) -> Tone:
    return min((look.tone for look in looks), key=_WORST_FIRST.index, default="quiet")


def tool_count(count: int) -> str:
    return tr("1 tool") if count == 1 else tr("{count} tools", count=count)


def session_title(session: SessionStatus) -> str:
    return tr("the Tools tab") if session.client == "inspector" else CLIENT_TITLES.get(session.client, session.client)


def file_title(file: ConfigFile) -> str:
    title = client_by_id(file.client).title
    return " · ".join(filter(None, (title, file.project.name if file.project else "", origin(file))))


def command_text(entry: Entry) -> str:
    """What the entry starts or connects to, without our relay and without secrets."""
    entry = without_relay(entry)
    bridge = bridge_invocation(entry)
    return shown_line(Entry(entry.name, url=bridge.url) if bridge else entry)


def trust_question(installed: Installed) -> str:
    """To ask before a command from a project's file is run."""
    return tr(
        "Run a command from a project's file?\nDo so only if you trust {folder}.\n{command}",
        folder=installed.file.project,
        command=command_text(installed.entry),
    )


def differences(server: Server, installed: Installed) -> list[str]:
    """A sentence for each other client whose entry of this name would do something else."""
    return [
        tr("Differs from {client} in: {fields}", client=file_title(file), fields=", ".join(fields))
        for file, fields in server.differences(installed)
    ]
