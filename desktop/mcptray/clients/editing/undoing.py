"""Plans taking one of our changes back, keeping whatever others have changed since."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from mcptray.clients.editing.diffs import changed_range
from mcptray.clients.editing.edit import ABSENT, FileEdit
from mcptray.clients.editing.history import Change, History, contents
from mcptray.clients.editing.plan import Plan
from mcptray.clients.editing.seen import SeenEntries, settled_content
from mcptray.clients.parking import Parked, Parking
from mcptray.clients.reading import (
    BrokenFileError,
    Snapshot,
    client_warnings,
    read_content,
    snapshot_of,
    snapshot_unless_broken,
)
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import tr
from mcptray.documents.syntax import KeyPath, value_at

# How many bytes before and after the edit must still be there, tried in this order.
_CONTEXTS = [(left, right) for size in (200, 40, 10, 0) for left, right in ((size, size), (size, 0), (0, size))]


def plan_undo_action(history: History, parking: Parking, seen: SeenEntries, action_id: int | None) -> list[Plan]:
    """A plan for each change of the action that still stands, newest first. Raises if none can be taken back."""
    standing = (it for it in history.actions(action_id) if action_id is not None or not (it.undone or it.is_undo))
    if (action := next(standing, None)) is None:
        raise NotFoundError(tr("There is nothing to undo."))
    if action.undone:
        raise McptrayError(tr("“{change}” is already undone.", change=action.summary))
    plans, refusals = list[Plan](), list[McptrayError]()
    for change in (it for it in reversed(action.changes) if not it.undone):
        try:
            plans.append(plan_undo(history, parking, seen, change.id, plans))
        except McptrayError as error:
            # Applying it makes it again, and so reports this file while the others are taken back.
            again = partial(plan_undo, history, parking, seen, change.id)
            summary = tr("Undid “{change}”", change=change.summary)
            plans.append(Plan(change.file, summary, None, None, again, (error.title,), undoes=change.id))
            refusals.append(error)
    if len(refusals) == len(plans):
        raise refusals[0]
    return plans


def plan_undo(
    history: History, parking: Parking, seen: SeenEntries, change_id: int | None, pending: Sequence[Plan] = ()
) -> Plan:
    """Takes back one file's change, as things will be once the `pending` plans are written."""
    change = _find(history, change_id)
    file, (before, after) = change.file, contents(change)
    pending = [plan for plan in pending if plan.file.path == file.path and not plan.is_empty]
    current = pending[-1].after if pending else settled_content(seen, file, repairing=read_content(file.path) == after)
    result = before if current in (before, after) else _merged(change, snapshot_of(file, current), before, after)
    try:
        faults = client_warnings(snapshot_of(file, result))
    except BrokenFileError as error:
        faults = [error.title]
    parked = parking.of(file)
    for plan in (it for it in pending if it.file == file):
        parked = {name: kept for name, kept in {**parked, **plan.parking}.items() if kept}
    _require_parked_unchanged(change, history.changes(), parked)
    standing = (it for it in history.changes() if it.id > change.id and not it.undone and it.undoes is None)
    if any(it.keys_before.keys() & change.keys_before.keys() and it.action != change.action for it in standing):
        raise _refusal(change, tr("its key"))
    return Plan(
        file,
        tr("Undid “{change}”", change=change.summary),
        current,
        result,
        lambda: plan_undo(history, parking, seen, change.id),
        names=change.names,
        parking={name: kept for name, kept in change.parked_before.items() if kept != parked.get(name)},
        undoes=change.id,
        rekeys=history.earlier_keys(change),
        secrets=history.secrets(),
    ).with_faults(faults)


def _find(history: History, change_id: int | None) -> Change:
    if change_id is None:
        if latest := next((it for it in history.changes() if not it.undone and it.undoes is None), None):
            return latest
        raise NotFoundError(tr("There is nothing to undo."))
    (change,) = history.changes(change_id)
    if change.undone:
        raise McptrayError(tr("“{change}” is already undone.", change=change.summary))
    return change


def _require_parked_unchanged(change: Change, changes: list[Change], parked: dict[str, Parked]) -> None:
    """Undoing must not overwrite or drop an entry that was disabled later under the same name."""
    for name, kept in change.parked_before.items():
        later = [it for it in changes if it.id > change.id and it.file == change.file and name in it.parked_before]
        # The first change after this one recorded what this one had left.
        if later and (now := parked.get(name)) and now not in (kept, later[-1].parked_before[name]):
            raise _refusal(change, name)


def _merged(change: Change, current: Snapshot, before: bytes | None, after: bytes | None) -> bytes | None:
    old, new = snapshot_unless_broken(change.file, before), snapshot_unless_broken(change.file, after)
    if not (old and new):
        raise _refusal(change, str(change.file.path))
    edit, off_list = FileEdit(current), current.client.dialect.off_list
    for path, was, became in _differences(old.data, new.data, (), (edit.table, off_list[:-1])):
        now = value_at(current.data, path, ABSENT)
        if path == off_list and change.names:
            for name in change.names:
                edit.list_as_off(name, name in old.off_list)
        elif now != was:
            entry_path = path[: len(edit.table) + 1]
            entry_is_gone = path != entry_path and value_at(current.data, entry_path) is None
            if now != became or entry_is_gone:
                raise _refusal(change, ".".join(entry_path))
            edit.set(path, was)
    # Reversing the text also brings back comments and layout, which the data does not have.
    if (reversed_text := take_back(current.content or b"", before or b"", after or b"")) is not None:
        candidate = snapshot_unless_broken(change.file, reversed_text)
        if candidate and edit.holds_intended_data(candidate):
            return reversed_text
    if old.data == new.data and before != after:
        raise _refusal(change, str(change.file.path))
    return edit.finish().content


def _differences(old: Any, new: Any, path: KeyPath, tables: tuple[KeyPath, ...]) -> Iterator[tuple[KeyPath, Any, Any]]:
    """Each smallest value that differs. One of `tables` that we created is looked into: others may have added to it."""
    if old == new:
        return
    if any(table[: len(path)] == path for table in tables):
        old, new = ({} if side is ABSENT or side is None else side for side in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _differences(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key), tables)
    else:
        yield path, old, new


def _refusal(change: Change, what: str) -> McptrayError:
    title = tr("“{change}” cannot be undone, because {what} has been changed since.", change=change.summary, what=what)
    if change.backup is None:
        return McptrayError(title, tr("Nothing was changed. Edit {path} by hand instead.", path=change.file.path))
    return McptrayError(title, tr("Nothing was changed. The file as it was before is in {path}.", path=change.backup))


def take_back(current: bytes, before: bytes, after: bytes) -> bytes | None:
    """`current` without the edit that turned `before` into `after`. A guess: check what the result means."""
    if current == after:
        return before
    start, old_end, new_end = changed_range(before, after)
    for left, right in _CONTEXTS:
        lead, tail = after[max(start - left, 0) : start], after[new_end : new_end + right]
        edited = lead + after[start:new_end] + tail
        if edited and current.count(edited) == 1:
            return current.replace(edited, lead + before[start:old_end] + tail)
    return None
