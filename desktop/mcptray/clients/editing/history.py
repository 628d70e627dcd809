"""Our changes, in `history.json`, and in `backups/` each file as it was before and after."""

import contextlib
import hashlib
import json
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from mcptray.clients.editing.actions import open_action
from mcptray.clients.editing.plan import Plan
from mcptray.clients.parking import Parked, parked_from
from mcptray.clients.table import CLIENTS
from mcptray.common import stored
from mcptray.common.atomic import make_private_folder, write_atomically
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import current_language, retranslated, tr
from mcptray.common.managed.references import new_reference
from mcptray.common.secrets import SecretStore
from mcptray.model import ConfigFile
from mcptray.system.host import Host

FORMAT_VERSION = 1
MAX_ACTIONS = 100
_MOST_NAMED = 4
MAX_BACKUP_BYTES = 256 * 1024 * 1024


class _Record(TypedDict):
    id: int
    time: float
    client: str
    path: str
    project: str | None
    table: NotRequired[list[str]]
    summary: str
    names: list[str]
    before: str | None
    after: str | None
    size: int
    parked_before: dict[str, Parked | None]
    undoes: int | None
    unaware_pids: list[int]
    secrets: NotRequired[list[str]]
    # Without it, the change is an action by itself.
    action: NotRequired[int]
    title: NotRequired[str]
    # Of the summary and the title.
    language: NotRequired[str]
    keys_before: NotRequired[dict[str, str | None]]


class _Stored(TypedDict):
    changes: NotRequired[list[_Record]]
    # The copies that were in `backups/` when this history began. They are never deleted.
    inherited: NotRequired[list[str]]


@dataclass(frozen=True)
class Change:
    id: int
    # Seconds since 1970.
    time: float
    file: ConfigFile
    summary: str
    names: tuple[str, ...]
    # Copies of the file. None where it did not exist.
    backup: Path | None
    result: Path | None
    # What we kept for these names before the change.
    parked_before: Mapping[str, Parked | None] = field(default_factory=dict, repr=False)
    # The id of the change that this one took back.
    undoes: int | None = None
    undone: bool = False
    # The processes of a client that reads its file only at start, and so has not seen the change.
    unaware_pids: tuple[int, ...] = ()
    # The id of the action that it is part of, and that action's title if it was given one.
    action: int = 0
    title: str = ""
    # For each stored key that it replaced, the reference under which the earlier one is kept, if there was one.
    keys_before: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Action:
    # Oldest first.
    changes: tuple[Change, ...]
    # The action that this one took back.
    undoes: "Action | None" = None

    @property
    def id(self) -> int:
        return self.changes[0].action

    @property
    def time(self) -> float:
        return self.changes[0].time

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for change in self.changes for name in change.names))

    @property
    def undone(self) -> bool:
        return all(change.undone for change in self.changes)

    @property
    def is_undo(self) -> bool:
        return self.changes[0].undoes is not None

    @property
    def summary(self) -> str:
        if self.undoes and len(self.undoes.changes) == len(self.changes) > 1:
            return tr("Undid “{change}”", change=self.undoes.summary)
        return self.changes[-1].title or _merged(self.changes)


class History:
    """Call the methods that write with the lock on changes held."""

    def __init__(self, host: Host) -> None:
        self._path = host.data_dir / "history.json"
        self._backups = host.data_dir / "backups"
        self._new_copies: list[str] = []
        self._store = SecretStore(host.data_dir)

    def changes(self, change_id: int | None = None) -> list[Change]:
        """Newest first. With an id, only that change."""
        changes, undone = [], set()
        for record in reversed(self._records()):
            changes.append(self._change(record, record["id"] in undone))
            if record["id"] not in undone:
                undone.add(record["undoes"])
        changes = [change for change in changes if change_id in (None, change.id)]
        if change_id is not None and not changes:
            raise _no_such_change(change_id)
        return changes

    def actions(self, action_id: int | None = None) -> list[Action]:
        """Newest first. With an id, only that action."""
        actions = [action for action in _actions_of(self.changes()) if action_id in (None, action.id)]
        if action_id is not None and not actions:
            raise _no_such_change(action_id)
        return actions

    def secrets(self) -> tuple[str, ...]:
        """Values that were given as secrets in earlier changes, to mask wherever they show again."""
        return tuple({secret for record in self._records() for secret in record.get("secrets", ())})

    def earlier_keys(self, change: Change) -> dict[str, str | None]:
        """What each stored key was before the change replaced it."""
        return {reference: spare and self._store.get(spare) for reference, spare in change.keys_before.items()}

    def add(self, plan: Plan, parked_before: Mapping[str, Parked | None], unaware_pids: Sequence[int]) -> int:
        records, self._new_copies = self._records(), []
        if not records and (inherited := sorted(copy.name for copy in self._backups.glob("*"))):
            stored.save(self._path, FORMAT_VERSION, {"inherited": inherited})
        change_id: int = records[-1]["id"] + 1 if records else 1
        action = open_action.get()
        record = {
            "id": change_id,
            "action": (action and action.id) or change_id,
            "title": action.title if action else "",
            "time": time.time(),
            "client": plan.file.client,
            "path": str(plan.file.path),
            "project": plan.file.project and str(plan.file.project),
            "table": plan.file.table,
            "summary": plan.summary,
            "language": current_language(),
            "names": plan.names,
            "before": self._keep(plan.file, plan.before),
            "after": self._keep(plan.file, plan.after),
            "size": len(plan.before or b"") + len(plan.after or b""),
            "parked_before": {name: parked and asdict(parked) for name, parked in parked_before.items()},
            "keys_before": {reference: self._keep_key(reference) for reference in plan.rekeys},
            "undoes": plan.undoes,
            "unaware_pids": unaware_pids,
            # The backups hold them anyway.
            "secrets": [secret for secret in plan.secrets if _holds(plan.after, secret)],
        }
        self._save([*records, record])
        return change_id

    def discard(self, change_id: int) -> None:
        """Forgets a change that could not be written after all."""
        self._save([record for record in self._records() if record["id"] != change_id])
        self._delete(self._new_copies)

    def trim(self) -> set[Path]:
        """Returns the files whose changes it drops, and deletes only their copies, not those of an earlier history."""
        records = self._records()
        sizes = Counter[int]()
        for record in records:
            sizes[_action_of(record)] += record["size"]
        # Whole actions go, since half of one could not be undone.
        for action in list(sizes)[:-1]:
            if len(sizes) > MAX_ACTIONS or sizes.total() > MAX_BACKUP_BYTES:
                del sizes[action]
        kept = [record for record in records if _action_of(record) in sizes]
        if kept != records:
            self._save(kept)
            self._delete(_copies_of(records) - _copies_of(kept) - set(self._load().get("inherited", ())))
        return {Path(record["path"]) for record in records if _action_of(record) not in sizes}

    def _delete(self, names: Iterable[str]) -> None:
        for name in names:
            with contextlib.suppress(OSError, ValueError):
                (self._backups / Path(name).name).unlink()

    def _load(self) -> dict[str, Any]:
        return stored.load(self._path, FORMAT_VERSION, _Stored)

    def _records(self) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = self._load().get("changes", [])
        return records

    def _save(self, records: list[dict[str, Any]]) -> None:
        stored.save(self._path, FORMAT_VERSION, self._load() | {"changes": records})

    def _keep(self, file: ConfigFile, content: bytes | None) -> str | None:
        if content is None:
            return None
        # Named by content, so that one change's result and the next one's backup are one file.
        copy = self._backups / f"{file.client}-{_digest(content)}{file.path.suffix}"
        try:
            if not copy.exists():
                self._new_copies.append(copy.name)
            if copy.name in self._new_copies or copy.read_bytes() != content:
                make_private_folder(self._backups)
                write_atomically(copy, content, private=True)
        except OSError as error:
            raise McptrayError(
                tr("No backup can be made in {path}: {reason}", path=self._backups, reason=error.strerror),
                tr("Nothing was changed. Check the free space and the permissions, then try again."),
            ) from error
        return copy.name

    def _keep_key(self, reference: str) -> str | None:
        if (key := self._store.get(reference)) is None:
            return None
        self._store.set(spare := new_reference(), key)
        return spare

    def _change(self, record: dict[str, Any], undone: bool) -> Change:
        return Change(
            record["id"],
            record["time"],
            ConfigFile(
                record["client"],
                Path(record["path"]),
                record["project"] and Path(record["project"]),
                tuple(record.get("table", ())),
            ),
            retranslated(record["summary"], record.get("language", "")),
            tuple(record["names"]),
            record["before"] and self._backups / record["before"],
            record["after"] and self._backups / record["after"],
            {name: kept and parked_from(kept) for name, kept in record["parked_before"].items()},
            record["undoes"],
            undone,
            tuple(record["unaware_pids"]),
            _action_of(record),
            retranslated(record.get("title", ""), record.get("language", "")),
            record.get("keys_before", {}),
        )


def _actions_of(changes: Sequence[Change]) -> list[Action]:
    """Newest first, as `changes` are."""
    groups: dict[int, list[Change]] = {}
    for change in reversed(changes):
        groups.setdefault(change.action, []).append(change)
    holding: dict[int | None, Action] = {}
    for group in groups.values():
        holding |= dict.fromkeys((it.id for it in group), Action(tuple(group), holding.get(group[0].undoes)))
    return [holding[group[0].id] for group in reversed(groups.values())]


def _merged(changes: Sequence[Change]) -> str:
    """Sentences that differ only in the server and the client become one: "Installed a, b in Cursor, Zed"."""
    titles = {client.id: client.title for client in CLIENTS}
    alike: dict[str, list[tuple[str, str]]] = {}
    for change in changes:
        name, client = "".join(change.names[:1]), titles.get(change.file.client, change.file.client)
        form = "\1".join(change.summary.rsplit(client, 1))
        # A short name may also be part of a word.
        form = form.replace(f" {name} ", " \0 ", 1) if name else form
        alike.setdefault(form, []).append((name, client))
    return " · ".join(
        form.replace("\0", _listed([name for name, _ in pairs])).replace("\1", _listed([it for _, it in pairs]))
        for form, pairs in alike.items()
    )


def _listed(words: Sequence[str]) -> str:
    words = list(dict.fromkeys(words))
    if len(words) <= _MOST_NAMED:
        return ", ".join(words)
    return tr("{names} and {count} more", names=", ".join(words[: _MOST_NAMED - 1]), count=len(words) - _MOST_NAMED + 1)


def _action_of(record: Mapping[str, Any]) -> int:
    return int(record.get("action", record["id"]))


def _no_such_change(change_id: int) -> NotFoundError:
    return NotFoundError(
        tr("There is no change {id}.", id=change_id),
        tr("`mcptray history`, or History in the window, lists the changes."),
    )


def _holds(content: bytes | None, secret: str) -> bool:
    """A secret that went to the keychain, or has left the file, is not kept here."""
    spellings = (secret, json.dumps(secret, ensure_ascii=False)[1:-1])
    return any(text.encode(errors="replace") in (content or b"") for text in spellings)


def _copies_of(records: Iterable[Mapping[str, Any]]) -> set[str]:
    return {record[side] for record in records for side in ("before", "after") if record[side]}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def contents(change: Change) -> tuple[bytes | None, bytes | None]:
    """The file before and after the change. Raises if a copy is missing, or lacks the digest in its name."""
    remedy = tr("Nothing was changed. Edit {path} by hand instead.", path=change.file.path)

    def verified(copy: Path | None) -> bytes | None:
        if copy is None:
            return None
        try:
            content = copy.read_bytes()
        except OSError as error:
            title = tr("The backup {path} cannot be read: {reason}", path=copy, reason=error.strerror)
            raise McptrayError(title, remedy) from error
        if _digest(content) not in copy.name:
            raise McptrayError(tr("The backup {path} is damaged: it is not what was saved.", path=copy), remedy)
        return content

    return verified(change.backup), verified(change.result)
