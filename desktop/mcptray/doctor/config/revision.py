"""A file as it would be after the repairs so far, and the faults that lead from one draft to the next."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal

from mcptray.common.errors import ConflictError
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import MASK
from mcptray.doctor.config.evidence import FileEvidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, RewriteFile
from mcptray.documents.document import parse, value_at
from mcptray.documents.encoding import decode
from mcptray.documents.masking import ConfigText
from mcptray.documents.syntax import DocumentError, KeyPath, position

# What the client does: reads nothing from the file, skips the entry, starts it in a form that may fail, or copes.
Effect = Literal["fatal", "hides", "suspect", "none"]

_LONGEST_QUOTE = 160
# `/home/王/notes`, of `"cwd": "/home/王/notes",`
_BEYOND_ASCII = re.compile(r"""[^\s"']{0,16}[^\0-\x7f][^"']{0,24}""")


@dataclass(frozen=True)
class Fault:
    finding: Finding
    effect: Effect
    # The entries that it is about; none for a fault of the whole file.
    servers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Draft:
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
    def servers(self) -> dict[str, Any]:
        servers = value_at(self.data, self.evidence.container)
        return servers if isinstance(servers, dict) else {}

    def with_text(self, text: str, *, is_certain: bool = True) -> "Draft":
        data = parse(text, self.evidence.client.syntax)
        return replace(self, text=text, data=data, is_certain=self.is_certain and is_certain)

    def fix(self, summary: str) -> Fix:
        return Fix(summary, self.rewriting(), self.is_certain)

    def rewriting(self) -> RewriteFile:
        """Makes the file what this draft is."""
        after = self._encoded(self.text)

        def rewrite(content: bytes) -> bytes:
            if content not in (self.evidence.content, after):
                raise self._changed_meanwhile()
            return after

        return RewriteFile(self.evidence.file, rewrite)

    def fix_at(self, path: KeyPath, edit: Callable[[str], str], summary: str, *, automatic: bool) -> Fix:
        """Edits one value. It still applies after other parts of the file have changed."""

        def rewrite(content: bytes) -> bytes:
            if content == self.evidence.content:
                return self._encoded(edit(self.text))
            try:
                decoded = decode(content)
                if value_at(parse(decoded.text, self.evidence.client.syntax), path) == value_at(self.data, path):
                    return decoded.encode(edit(decoded.text))
            except DocumentError:
                pass
            raise self._changed_meanwhile()

        return Fix(summary, RewriteFile(self.evidence.file, rewrite, path[-1]), automatic and self.is_certain)

    def quote_line(self, number: int, column: int = 1) -> str:
        """The file, the line's number and its text near the column, with secrets masked."""
        lines = self.original.split("\n", number)
        line = lines[number - 1] if 0 < number <= len(lines) else ""
        offset, start = sum(len(before) + 1 for before in lines[: number - 1]), max(0, column - 4000)
        shown = ConfigText(self.original, offset + start, offset + min(len(line), column + 4000)).masked()
        start = max(0, min(column - start, len(shown)) - _LONGEST_QUOTE // 2) if len(shown) > _LONGEST_QUOTE else 0
        visible = "".join(
            sign if sign.isprintable() else ascii(sign)[1:-1] for sign in shown[start:][:_LONGEST_QUOTE].strip()
        )
        before, after = "…" * bool(shown[:start].strip()), "…" * bool(shown[start + _LONGEST_QUOTE :].strip())
        return f"{self.evidence.file.path}:{number}: {before}{visible}{after}"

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

    def _encoded(self, text: str) -> bytes:
        return ("\ufeff" * self.has_bom + text).encode()

    def _changed_meanwhile(self) -> ConflictError:
        return ConflictError(
            tr("{path} has changed since it was checked.", path=self.evidence.file.path), tr("Diagnose again.")
        )
