"""What the doctor says: findings, and the report on one entry."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, TypeVar

from mcptray.clients.behaviour import Outcome
from mcptray.clients.table import client_by_id
from mcptray.common.fields import Field
from mcptray.common.i18n import retranslated, tr, tr_noop
from mcptray.doctor.fixes import Fix
from mcptray.doctor.ids import FindingId, Stage
from mcptray.model import ConfigFile, Installed

Severity = Literal["error", "warning", "info"]
Verdict = Literal["healthy", "warning", "broken"]
StageState = Literal["running", "passed", "warning", "failed", "not-reached"]
STAGE_MARKS = {"running": "…", "passed": "✓", "warning": "!", "failed": "✗", "not-reached": "–"}
_Worded = TypeVar("_Worded", "Finding", Fix, Field)
_VERDICT_TITLES = {"healthy": tr_noop("Healthy"), "warning": tr_noop("Needs attention"), "broken": tr_noop("Broken")}


@dataclass(frozen=True)
class Finding:
    """Its text is already translated. The doctor hides secrets in it before it goes into a report."""

    id: FindingId
    title: str
    evidence: str = ""
    remedy: str = ""
    # Alternatives, the best first. Where the user must choose between them, none is automatic.
    fixes: tuple[Fix, ...] = ()
    _: KW_ONLY
    severity: Severity = "error"
    # Where the fault shows, if that is not its id's usual stage.
    at: Stage | None = None
    # Of the possible causes of a failure, the doctor keeps the first whose fix gets the server further.
    # "needed": it is a guess until a fix helps. "optional": it stands if nothing else is proved. "none": it is plain.
    proof: Literal["needed", "optional", "none"] = field(default="optional", compare=False)
    # Text in the server's complaints. A fix that makes it go away has helped, even if the server then fails otherwise.
    symptom: str = field(default="", compare=False, repr=False)
    # The user has muted this warning, which makes its severity "info".
    is_muted: bool = False

    @property
    def stage(self) -> Stage:
        return self.at or self.id.stage

    @property
    def automatic_fix(self) -> Fix | None:
        return next((fix for fix in self.fixes if fix.automatic and not fix.questions), None)

    @property
    def is_for_author(self) -> bool:
        """Only the server's author can act on it, so it is shown on request."""
        return self.id == FindingId.TOOL_QUALITY

    @property
    def can_be_muted(self) -> bool:
        """An entry that was not started must not pass for healthy."""
        return self.severity == "warning" and self.id != FindingId.NEEDS_CONSENT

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

    def needs_own_edit(self, finding: Finding) -> bool:
        """Whether all that can be offered for it is to edit or remove the entry."""
        is_open = finding.severity != "info" and not finding.fixes and finding.id != FindingId.NEEDS_CONSENT
        return is_open and self.installed is not None

    def retranslated(self, language: str) -> "Report":
        """A report that was made in that language, in today's."""

        def worded(thing: _Worded, *names: str) -> _Worded:
            texts: dict[str, Any] = {name: retranslated(getattr(thing, name), language) for name in names}
            return replace(thing, **texts)

        def fix(old: Fix) -> Fix:
            return replace(worded(old, "summary"), questions=tuple(worded(it, "title", "help") for it in old.questions))

        findings = (worded(it, "title", "evidence", "remedy") for it in self.findings)
        return replace(self, findings=tuple(replace(it, fixes=tuple(map(fix, it.fixes))) for it in findings))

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


def notes_to(on_progress: Callable[[Progress], None] | None, file: ConfigFile, server: str) -> Callable[[str], None]:
    """For work that tells its progress as plain text."""
    return lambda note: on_progress(Progress(file, server, note=note)) if on_progress else None


def severity_of(outcome: Outcome) -> Severity:
    return "error" if outcome == "all" else "warning"
