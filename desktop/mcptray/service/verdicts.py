"""The doctor's last verdicts, in `verdicts.json`. Each holds until its entry changes."""

from __future__ import annotations

import contextlib
import hashlib
import json
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Literal, TypedDict

from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common import stored
from mcptray.common.atomic import make_private_folder
from mcptray.common.i18n import current_language, retranslated
from mcptray.model import ConfigFile, Installed
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.doctor.findings import Report

FORMAT_VERSION = 1
_MOST_KEPT = 2000


@dataclass(frozen=True)
class Verdict:
    # Which entry it is about, and a digest of what that said.
    place: str
    digest: str
    name: str
    verdict: Literal["healthy", "warning", "broken"]
    # Seconds since 1970.
    time: float
    # The id and title of the finding that decided it. Empty for a healthy entry.
    finding: str = ""
    title: str = ""
    language: str = "en"
    # None if it listed none.
    tools: int | None = None
    tokens: int | None = None
    # The title of each warning by its id, muted ones too.
    warnings: dict[str, str] = field(default_factory=dict)

    @property
    def cause(self) -> str:
        """The title, in the language of the moment."""
        return retranslated(self.title, self.language)


class _Stored(TypedDict, total=False):
    verdicts: list[Verdict]


def place_of(file: ConfigFile, name: str) -> str:
    return json.dumps([file.client, str(file.path), file.project and str(file.project), name], ensure_ascii=False)


def verdict_of(report: Report, digest: str = "", when: float = 0.0) -> Verdict | None:
    """None for a report that judges no running entry."""
    from mcptray.inspector.items import Item

    if not (report.installed and report.installed.entry.enabled) or report.needs_consent:
        return None
    name, severity = report.installed.entry.name, {"broken": "error"}.get(report.verdict, report.verdict)
    top = next((finding for finding in report.findings if finding.severity == severity), None)
    verdict = Verdict(place_of(report.file, name), digest, name, report.verdict, when, language=current_language())
    warned = (it for it in report.findings if it.severity == "warning" or it.is_muted)
    verdict = replace(verdict, warnings={str(it.id): it.title for it in warned})
    if report.tools:
        tokens = sum(Item("tool", tool).tokens for tool in report.tools)
        verdict = replace(verdict, tools=len(report.tools), tokens=tokens)
    return replace(verdict, finding=str(top.id), title=top.title) if top else verdict


class VerdictStore:
    def __init__(self, host: Host) -> None:
        self._data_dir = host.data_dir
        self._path = host.data_dir / "verdicts.json"

    def of(self, entries: Iterable[Installed]) -> dict[str, Verdict | None]:
        """By place, for those that were ever judged: None if the entry has changed since. Raises StoredFileError."""
        verdicts = self._load()
        by_digest, places = {(it.place, it.digest): it for it in verdicts}, {it.place for it in verdicts}
        placed = ((place_of(it.file, it.entry.name), it) for it in entries)
        return {place: by_digest.get((place, self._digest(it))) for place, it in placed if place in places}

    def remember(self, reports: Iterable[Report]) -> None:
        new = [verdict_of(it, self._digest(it.installed), time.time()) for it in reports if it.installed]
        if places := {it.place for it in new if it}:
            self._change(lambda old: [*(it for it in old if it.place not in places), *filter(None, new)])

    def remember_trial(self, report: Report, installed: Installed) -> None:
        """Of an entry that may be written next. Until it is, the verdict on the present one stands."""
        new = verdict_of(replace(report, installed=installed), self._digest(installed), time.time())
        if new and new.verdict != "broken":
            key = (new.place, new.digest)
            self._change(lambda old: old if key in ((it.place, it.digest) for it in old) else [*old, new])

    def rejudge(self, name: str, muted: Collection[str]) -> None:
        """After one of a server's warnings was muted, or is no longer."""

        def judged(old: Verdict) -> Verdict:
            finding, title = next((it for it in old.warnings.items() if it[0] not in muted), ("", ""))
            return replace(old, verdict="warning" if finding else "healthy", finding=finding, title=title)

        self._change(lambda old: [judged(it) if it.name == name and it.verdict != "broken" else it for it in old])

    def forget(self, name: str) -> None:
        """For a change that no entry shows, such as a new stored key or another locked version."""
        self._change(lambda old: [it for it in old if it.name != name])

    def _load(self) -> list[Verdict]:
        records = stored.load(self._path, FORMAT_VERSION, _Stored).get("verdicts", [])
        known = Verdict.__dataclass_fields__
        verdicts = (Verdict(**{key: value for key, value in it.items() if key in known}) for it in records)
        return [it for it in verdicts if it.verdict in ("healthy", "warning", "broken")]

    def _change(self, change: Callable[[list[Verdict]], list[Verdict]]) -> None:
        """A diagnosis is worth having even if it cannot be stored. A damaged file is named when it is next read."""
        from filelock import FileLock

        with contextlib.suppress(stored.StoredFileError, OSError):
            make_private_folder(self._data_dir)
            with FileLock(self._data_dir / "verdicts.lock", mode=0o600):
                if (new := change(old := self._load())[-_MOST_KEPT:]) != old:
                    stored.save(self._path, FORMAT_VERSION, {"verdicts": list(map(asdict, new))})

    def _digest(self, installed: Installed) -> str:
        """Too short to give away a password in the entry. A bundled server's settings count as part of it."""
        parts: list[object] = [asdict(replace(installed.entry, enabled=True))]
        if (relay := relay_invocation(installed.entry)) and relay.is_bundled:
            from mcptray.common.bundled.instances import Instances

            with contextlib.suppress(stored.StoredFileError):
                parts.append(Instances(self._data_dir).get(relay.name))
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:6]
