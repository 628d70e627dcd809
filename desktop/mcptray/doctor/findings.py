"""What the doctor says: findings, their fixes as data, and the report on one entry."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from mcptray.clients.table import client_by_id
from mcptray.common.fields import Field
from mcptray.common.i18n import tr, tr_noop
from mcptray.model import ConfigFile, Entry, Installed

Severity = Literal["error", "warning", "info"]
Verdict = Literal["healthy", "warning", "broken"]
StageState = Literal["running", "passed", "warning", "failed", "not-reached"]

STAGE_MARKS = {"running": "…", "passed": "✓", "warning": "!", "failed": "✗", "not-reached": "–"}
_VERDICT_TITLES = {"healthy": tr_noop("Healthy"), "warning": tr_noop("Needs attention"), "broken": tr_noop("Broken")}


class Stage(StrEnum):
    """The steps that a client takes on its way to a tool list, in order."""

    FILE = "file"
    SYNTAX = "syntax"
    ENABLED = "enabled"
    COMMAND = "command"
    START = "start"
    HANDSHAKE = "handshake"
    LIST = "list"
    TOOLS = "tools"
    CLIENT = "client"

    @property
    def label(self) -> str:
        return tr(_STAGE_LABELS[self])


_STAGE_LABELS = {
    Stage.FILE: tr_noop("In the file that the client reads"),
    Stage.SYNTAX: tr_noop("Syntax and shape"),
    Stage.ENABLED: tr_noop("Enabled and trusted"),
    Stage.COMMAND: tr_noop("Command, folder and variables"),
    Stage.START: tr_noop("Server starts"),
    Stage.HANDSHAKE: tr_noop("Handshake"),
    Stage.LIST: tr_noop("Tool list"),
    Stage.TOOLS: tr_noop("Names, schemas and limits"),
    Stage.CLIENT: tr_noop("Client is up to date"),
}


def answer(key: str) -> str:
    """Stands, inside a string of a fix's entry, for the user's answer to the question with this key."""
    return f"\0{key}\0"


@dataclass(frozen=True)
class PutEntry:
    """Writes the entry over the one of that name: in `file`, or else in the file of the report."""

    entry: Entry
    file: ConfigFile | None = None


@dataclass(frozen=True)
class BridgeEntry:
    """Replaces a remote entry by one that reaches it through our bridge. Its secrets are stored only when applied."""

    entry: Entry


@dataclass(frozen=True)
class RewriteFile:
    """Changes a file's text, which need not parse. `rewrite` is given the bytes that are there when it is applied."""

    file: ConfigFile
    rewrite: Callable[[bytes], bytes]
    # The only entry that it edits, if it still applies after the others have been edited.
    entry: str | None = None


@dataclass(frozen=True)
class RenameEntry:
    name: str


@dataclass(frozen=True)
class EnableEntry:
    pass


@dataclass(frozen=True)
class RestoreEntries:
    """Puts back entries that the client dropped from its file."""

    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class RestoreFile:
    """Gives a blank file all the content that it last had."""


@dataclass(frozen=True)
class StartAfresh:
    """Makes a blank file a valid, empty one, and stops expecting what it held."""


@dataclass(frozen=True)
class RestartClient:
    pass


@dataclass(frozen=True)
class StartServer:
    """Starts a bundled server that the user stopped."""

    name: str


@dataclass(frozen=True)
class EndProcesses:
    # Each id with its start time, since the system reuses ids.
    processes: tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class ClearCache:
    """Deletes one package's folder in a launcher's cache, and has the launcher download it again."""

    folder: Path


@dataclass(frozen=True)
class InstallPackages:
    argv: tuple[str, ...]


@dataclass(frozen=True)
class OneOf:
    """Whichever of these the answer to the fix's one question names."""

    changes: Mapping[str, RewriteFile]


Change = (
    PutEntry
    | OneOf
    | BridgeEntry
    | RewriteFile
    | RenameEntry
    | EnableEntry
    | RestoreEntries
    | RestoreFile
    | StartAfresh
    | RestartClient
    | StartServer
    | EndProcesses
    | ClearCache
    | InstallPackages
)


@dataclass(frozen=True)
class Fix:
    # What it does, in the imperative: the text of its button.
    summary: str
    change: Change
    # Whether `--fix` may apply it unasked.
    automatic: bool = True
    questions: tuple[Field, ...] = ()


@dataclass(frozen=True)
class Finding:
    """Its text is already translated. The doctor hides secrets in it before it goes into a report."""

    id: str
    severity: Severity
    stage: Stage
    title: str
    evidence: str = ""
    remedy: str = ""
    # Alternatives, the best first. Where the user must choose between them, none is automatic.
    fixes: tuple[Fix, ...] = ()

    @property
    def automatic_fix(self) -> Fix | None:
        return next((fix for fix in self.fixes if fix.automatic and not fix.questions), None)

    def is_among(self, findings: Iterable["Finding"]) -> bool:
        """Evidence is left out of it, since it holds times and process ids."""
        return any((other.id, other.title) == (self.id, self.title) for other in findings)

    @property
    def fixable(self) -> bool:
        """Whether it can be fixed without asking the user anything."""
        return self.automatic_fix is not None


@dataclass(frozen=True)
class Report:
    """The diagnosis of one entry in one client. `server` is None for a fault of the whole file."""

    file: ConfigFile
    server: str | None
    # The root cause is the first.
    findings: tuple[Finding, ...] = ()
    stages: Mapping[Stage, StageState] = field(default_factory=dict)
    # The tools that this client would end up with, as the server described them.
    tools: tuple[Mapping[str, Any], ...] = ()
    installed: Installed | None = field(default=None, repr=False)
    # The entry as it will be once the faults of its file are repaired.
    repaired: Installed | None = field(default=None, repr=False)
    # How it was launched, and the end of its stderr; both without secrets.
    command_line: str = ""
    stderr: str = ""
    # From the launch to the tool list.
    seconds: float | None = None
    # It is in a project's file, and was not started because the user has not agreed to that.
    needs_consent: bool = False

    @property
    def client(self) -> str:
        return self.file.client

    @property
    def verdict(self) -> Verdict:
        severities = {finding.severity for finding in self.findings}
        return "broken" if "error" in severities else "warning" if "warning" in severities else "healthy"

    @property
    def verdict_title(self) -> str:
        return tr(_VERDICT_TITLES[self.verdict])

    @property
    def subject(self) -> str:
        return self.file.path.name if self.server is None else self.server

    @property
    def client_title(self) -> str:
        return client_by_id(self.client).title

    @property
    def tool_names(self) -> list[str]:
        return [str(tool.get("name")).encode(errors="backslashreplace").decode() for tool in self.tools]


@dataclass(frozen=True)
class Progress:
    """One thing that happened during a diagnosis. Beside the first two fields, only one group is set."""

    file: ConfigFile
    server: str | None
    stage: Stage | None = None
    state: StageState = "running"
    # Whole lines of the server's stderr, without secrets.
    stderr: str = ""
    # What the doctor is trying or waiting for.
    note: str = ""
    # This entry is done.
    report: Report | None = None
