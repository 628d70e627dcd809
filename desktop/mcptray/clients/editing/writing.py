"""Carries out a plan: one change at a time, with a backup first, and never over content that it has not seen."""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from mcptray.clients.editing.actions import open_action
from mcptray.clients.editing.history import History
from mcptray.clients.editing.keys import forget_keys, forget_unused_keys, store_keys
from mcptray.clients.editing.plan import Applied, Plan
from mcptray.clients.editing.seen import SeenEntries, busy_error
from mcptray.clients.editing.sharing import exposure, gaining_credentials
from mcptray.clients.parking import Parking
from mcptray.clients.reading import is_blank, read_content, snapshot_unless_broken
from mcptray.clients.table import client_by_id, is_shared
from mcptray.common.atomic import make_private_folder, replacing, when_free
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.system.host import Host

_LOCK_SECONDS = 120
# Our lock does not bind the clients, which write these files too.
_ATTEMPTS = 5


class _ChangedMeanwhileError(Exception):
    pass


def write_plan(host: Host, plan: Plan, before_writing: Callable[[], None], unaware_pids: Sequence[int]) -> Applied:
    """`before_writing` runs under the lock, if there is anything to write."""
    with _locked(host):
        for _ in range(_ATTEMPTS):
            # What is parked, and what is undone, can change while the file does not.
            if plan.parking or plan.undoes or read_content(plan.file.path) != plan.before:
                again = replace(plan.again(), summary=plan.summary)
                plan = again.with_warnings(plan.warnings).with_secrets(plan.secrets)
            if plan.is_empty and not plan.undoes:
                return Applied(plan.file, plan.summary, None, "", plan.warnings, plan.is_unusable)
            if refusal := exposure(plan):
                raise refusal
            before_writing()
            with contextlib.suppress(_ChangedMeanwhileError):
                change_id, notices = _commit(host, plan, unaware_pids)
                plan = plan.with_warnings(notices)
                if action := open_action.get():
                    change_id = action.id = action.id or change_id
                return Applied(plan.file, plan.summary, change_id, _advice(plan), plan.warnings, plan.is_unusable)
    raise busy_error(plan.file)


@contextlib.contextmanager
def _locked(host: Host) -> Iterator[None]:
    lock = FileLock(host.data_dir / "changes.lock", mode=0o600)
    try:
        make_private_folder(host.data_dir)
        lock.acquire(_LOCK_SECONDS, poll_interval=0.01)
    except Timeout as error:
        raise McptrayError(tr("Another mcptray is busy changing a file."), tr("Try again in a moment.")) from error
    except OSError as error:
        raise write_error(host.data_dir, error) from error
    try:
        yield
    finally:
        lock.release()


def _commit(host: Host, plan: Plan, unaware_pids: Sequence[int]) -> tuple[int, list[str]]:
    """Returns the change's id, and what to tell of its keys.

    In this order, a kill between any two steps loses nothing: an entry is in the file, parked, or both.
    """
    history, parking, file = History(host), Parking(host), plan.file
    parking.migrate()
    parked = parking.of(file)
    parked_before = {name: parked.get(name) for name in plan.parking}
    change_id = history.add(plan, parked_before, unaware_pids)
    try:
        notices = store_keys(host, plan.keys)
        parking.update(file, {name: kept for name, kept in plan.parking.items() if kept})
        if plan.before != plan.after:
            _replace_content(plan)
        notices += store_keys(host, {reference: key for reference, key in plan.rekeys.items() if key})
        forget_keys(host, [reference for reference, key in plan.rekeys.items() if not key])
    except Exception:
        history.discard(change_id)
        parking.update(file, parked_before)
        forget_unused_keys(host, [file.path], among=plan.keys)
        raise
    finally:
        forgotten = history.trim()
    parking.update(file, {name: None for name, kept in plan.parking.items() if not kept})
    _note_entries(SeenEntries(host), plan)
    if forgotten:
        forget_unused_keys(host, forgotten)
    return change_id, notices


def _replace_content(plan: Plan) -> None:
    path = plan.file.path
    target = Path(os.path.realpath(path))
    try:
        # Renaming over a read-only file would succeed, but somebody made it read-only on purpose.
        if plan.before is not None and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise McptrayError(
                tr("{path} is read-only.", path=path), tr("Nothing was changed. Make it writable, then try again.")
            )
        if plan.after is None:
            when_free(lambda: _remove(plan, target))
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        is_own = not is_shared(plan.file)
        restrict = is_own and bool(gaining_credentials(plan))
        with replacing(target, private=is_own, restrict=restrict, last_look=lambda: _require_unchanged(plan)) as file:
            file.write(plan.after)
    except OSError as error:
        raise write_error(path, error) from error


def _remove(plan: Plan, target: Path) -> None:
    _require_unchanged(plan)
    target.unlink()


def _require_unchanged(plan: Plan) -> None:
    if read_content(plan.file.path) != plan.before:
        raise _ChangedMeanwhileError


def write_error(path: Path, error: OSError) -> McptrayError:
    title = tr("{path} cannot be written: {reason}", path=path, reason=error.strerror)
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return McptrayError(title, tr("Nothing was changed. Free some disk space, then try again."))
    return McptrayError(
        title, tr("Nothing was changed. Check the folder's permissions, and that no program has the file locked.")
    )


def _note_entries(seen: SeenEntries, plan: Plan) -> None:
    """What we removed ourselves has not vanished."""
    snapshots = (snapshot_unless_broken(plan.file, content) for content in (plan.before, plan.after))
    before, after = (snapshot.servers if snapshot else {} for snapshot in snapshots)
    if plan.after is None or is_blank(plan.after) or is_blank(plan.before):
        seen.set_aside(plan.file)
    seen.copy_file(plan.file)
    seen.observe(plan.file, after, forget={*before, *plan.names})


def _advice(plan: Plan) -> str:
    """None while the client will not use the change: the warnings then say what to do."""
    if plan.before == plan.after or plan.is_unusable:
        return ""
    client = client_by_id(plan.file.client)
    advice = (client.advice, client.project_advice if is_shared(plan.file) else "")
    return " ".join(tr(sentence, client=client.title) for sentence in advice if sentence)
