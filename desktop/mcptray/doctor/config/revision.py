"""What the config rules are given, a file or an entry with the repairs so far, and the faults that they yield."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Literal

from mcptray.clients.traits import Client
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import MASK
from mcptray.common.text import escaped
from mcptray.doctor.config.evidence import FileEvidence
from mcptray.doctor.findings import Finding, Severity
from mcptray.doctor.fixes import Fix, RewriteFile, ValueEdit
from mcptray.doctor.ids import FindingId, Stage
from mcptray.documents.document import Decoded, parse
from mcptray.documents.masking import ConfigText
from mcptray.documents.syntax import KeyPath, position, value_at
from mcptray.model import Installed

# What the client does: reads nothing from the file, skips the entry, starts it in a form that may fail, or copes.
Effect = Literal["fatal", "hides", "suspect", "none"]

_LONGEST_QUOTE = 160
# `/home/王/notes`, of `"cwd": "/home/王/notes",`
_BEYOND_ASCII = re.compile(r"""[^\s"']{0,16}[^\0-\x7f][^"']{0,24}""")


@dataclass(frozen=True, kw_only=True)
class Fault(Finding):
    """A finding about a file's text, with what the client does about it."""

    effect: Effect = field(compare=False)
    # The entries that it is about; none for a fault of the whole file.
    servers: tuple[str, ...] = field(default=(), compare=False)
    # The rule's evidence with this fault repaired, for the next rule. None if it has no repair.
    after: Any = field(default=None, compare=False, repr=False)


def fault(
    id: FindingId,
    effect: Effect,
    title: str,
    shown: str,
    remedy: str,
    *fixes: Fix,
    about: str | None = None,
    after: Any = None,
) -> Fault:
    severity: Severity = "error" if effect in ("fatal", "hides") else "warning"
    servers = () if about is None else (about,)
    return Fault(
        id, title, shown, remedy, fixes, severity=severity, at=Stage.SYNTAX, effect=effect, servers=servers, after=after
    )


@dataclass(frozen=True)
class Revision:
    """A file as it would be after the repairs so far."""

    evidence: FileEvidence
    # As it is in the file now, for quoting.
    original: str
    text: str
    data: Any = None
    has_bom: bool = False
    # False once a step rests on a guess, so that no later fix carries that guess into the file unasked.
    is_certain: bool = True
    is_cut_off: bool = False
    # The file is in a legacy encoding, so the client misreads all in it that is not ASCII.
    is_garbled: bool = False

    @property
    def client(self) -> Client:
        return self.evidence.client

    @property
    def container(self) -> KeyPath:
        return self.evidence.container

    @property
    def servers(self) -> dict[str, Any]:
        servers = value_at(self.data, self.evidence.container)
        return self.client.dialect.entries_of(servers) if isinstance(servers, dict) else {}

    def with_text(self, text: str, *, is_certain: bool = True) -> "Revision":
        data = parse(text, self.evidence.client.syntax)
        return replace(self, text=text, data=data, is_certain=self.is_certain and is_certain)

    def fix(self, summary: str, edit: ValueEdit | None = None, *, automatic: bool = True) -> Fix:
        """Makes the file what this revision is, with `edit` of one entry on top."""
        return Fix(summary, self.rewriting(edit), automatic and self.is_certain)

    def rewriting(self, edit: ValueEdit | None = None) -> RewriteFile:
        repaired = Decoded(self.text, has_bom=self.has_bom)
        return RewriteFile(self.evidence.file, self.evidence.content, repaired, edit, edit.path[-1] if edit else None)

    def quote_line(self, number: int, column: int = 1) -> str:
        """The file, the line's number and its text near the column, with secrets masked."""
        lines = self.original.split("\n", number)
        line = lines[number - 1] if 0 < number <= len(lines) else ""
        offset, start = sum(len(before) + 1 for before in lines[: number - 1]), max(0, column - 4000)
        shown = ConfigText(self.original, offset + start, offset + min(len(line), column + 4000)).masked()
        start = max(0, min(column - start, len(shown)) - _LONGEST_QUOTE // 2) if len(shown) > _LONGEST_QUOTE else 0
        visible = escaped(shown[start:][:_LONGEST_QUOTE].strip())
        before, after = "…" * bool(shown[:start].strip()), "…" * bool(shown[start + _LONGEST_QUOTE :].strip())
        # What is judged of a plugin's or another client's file is a copy, with other lines.
        line = "" if self.evidence.file.plugin or self.evidence.file.owner else f":{number}"
        return f"{self.evidence.file.path}{line}: {before}{visible}{after}"

    def beyond_ascii(self) -> str:
        """The first few pieces of the text that are not ASCII, with secrets masked."""
        pieces: list[str] = []
        for found in islice(re.finditer(r"[^\0-\x7f][^\"\n]*", self.original), 3):
            quoted = self.quote_line(*position(self.original, found.start())).removeprefix(str(self.evidence.file.path))
            pieces += _BEYOND_ASCII.findall(quoted.partition(": ")[2].strip("…"))
        return " · ".join(list(dict.fromkeys(pieces))[:3]) or MASK

    def quote_key(self, path: KeyPath) -> str:
        """The line on which the last of these keys seems to be."""
        offset = 0
        for key in path:
            if found := re.compile(rf"(?<![\w-]){re.escape(key)}(?=[\"'”]?\s*[:=.\]：])").search(self.original, offset):
                offset = found.start()
        return self.quote_line(self.original.count("\n", 0, offset) + 1, offset - self.original.rfind("\n", 0, offset))


@dataclass(frozen=True)
class EntryEvidence:
    """One entry of a revision."""

    revision: Revision
    name: str
    # With the faults that earlier rules found already corrected.
    raw: Any
    # Those of its texts that name an existing file, and so are one word even with a space in them.
    paths: frozenset[str] = frozenset()
    # The client does not see this entry, so a fault in it cannot make the client refuse the file.
    is_hidden: bool = False
    # Set if it is out of the file, and kept by us while it is switched off.
    parked: Installed | None = None
    # Of the corrections so far, which a later fix includes: the keys that they renamed, and whether none was a guess.
    renames: tuple[tuple[str, str], ...] = ()
    is_certain: bool = True

    @property
    def client(self) -> Client:
        return self.revision.client

    @property
    def path(self) -> KeyPath:
        return (*self.revision.container, self.name)

    @property
    def rejection(self) -> Effect:
        """What this client does about an entry that it finds invalid."""
        return "fatal" if self.client.tolerance.invalid_entry is False else "hides"

    @property
    def installed(self) -> Installed:
        dialect = self.client.dialect
        entry = dialect.read(self.name, self.raw)
        # With both, a client that goes by the type ignores the command.
        if entry.command and entry.url and self.raw.get("type") in ("http", "sse") and "http" in dialect.types:
            entry = replace(entry, transport=self.raw["type"])
        switched_off = value_at(self.revision.data, dialect.off_list) if dialect.off_list else None
        if isinstance(switched_off, list) and self.name in switched_off:
            entry = replace(entry, enabled=False)
        return Installed(self.revision.evidence.file, entry, self.raw)

    def fault(
        self,
        id: FindingId,
        effect: Effect,
        title: str,
        remedy: str,
        place: KeyPath = (),
        corrected: Any = None,
        summary: str = "",
        automatic: bool = True,
        renamed: Mapping[str, str] = {},
    ) -> Fault:
        """`place` is the keys inside the entry whose line shows it. `summary` names the fix that writes `corrected`."""
        if effect == "fatal" and self.is_hidden:
            effect = "hides"
        elif effect == "fatal":
            remedy += " " + tr(
                "Because of this fault in {name}, {client} loads none of its servers.",
                name=self.name,
                client=self.client.title,
            )
        shown = self.revision.quote_key(self.path + place)
        if corrected is None:
            return fault(id, effect, title, shown, remedy, about=self.name)
        renames, is_certain = (*self.renames, *renamed.items()), self.is_certain and automatic
        edit = ValueEdit(self.path, self.revision.servers[self.name], corrected, renames)
        fix = self.revision.fix(summary, edit, automatic=is_certain)
        after = replace(self, raw=corrected, renames=renames, is_certain=is_certain)
        return fault(id, effect, title, shown, remedy, fix, about=self.name, after=after)
