"""The folders of locked copies: what was installed, what a server has written there since, and removing them."""

import contextlib
import os
import shutil
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from mcptray.common.atomic import is_link, make_private_folder, remove_folder, replacing
from mcptray.common.managed import files
from mcptray.common.managed.locks import MANIFEST, Copy

# In a copy's folder. Its time is when the server's own files were last taken from there.
_HANDED_OVER = "handed-over"
_SAVED = "saved"
_CACHES = ("__pycache__", ".cache")


def new_folder(parent: str) -> Path:
    """With a short name, since Windows limits the length of a path."""
    make_private_folder(folder := Path(parent, os.urandom(4).hex()))
    return folder


def seal(copy: Copy) -> None:
    """Notes what has been installed. Call it before the copy is first run."""
    sizes = {path: status.st_size for path, status in _files_in(copy.folder)}
    copy.size, copy.installed_at = sum(sizes.values()), time.time()
    files.write(os.path.join(copy.folder, MANIFEST), {"sizes": sizes})


def own_files(folder: str | Path) -> list[str]:
    """What a server has written beside its code, in a copy or in npx's folder. server-memory keeps its graph there."""
    # Each is written as an install ends.
    marks = (os.path.join(folder, name) for name in (MANIFEST, "package.json"))
    if not (installed := next(filter(None, map(files.stamp, marks)), None)):
        return []
    return [path for path, status in _files_in(folder) if os.path.dirname(path) and status.st_mtime_ns > installed[1]]


def hand_over(source: str | Path, target: str | Path, *, only_newer: bool = False) -> None:
    """Copies a server's own files to the install that it runs from next. That one's code is never replaced."""
    shipped = files.read(os.path.join(target, MANIFEST)).get("sizes", {})
    is_all = True
    for path in own_files(source):
        old, new = Path(source, path), Path(target, path)
        is_outdated = only_newer and new.exists() and new.stat().st_mtime > old.stat().st_mtime
        if is_outdated or (new.exists() and (path in shipped or not shipped) and Copy.is_code(path)):
            is_all = False
            continue
        new.parent.mkdir(parents=True, exist_ok=True)
        with old.open("rb") as reading, replacing(new) as writing:
            shutil.copyfileobj(reading, writing)
        shutil.copymode(old, new)
    # npx empties its own install at each new release, so files that went only there are still to be saved.
    if is_all and shipped and os.path.exists(os.path.join(source, MANIFEST)):
        Path(source, _HANDED_OVER).touch()


def discard(folder: str | Path) -> None:
    with contextlib.suppress(OSError):
        remove_folder(folder)


def sweep(parent: str, kept: Collection[str]) -> None:
    """Removes the other copies, and what killed installs left, unless a process runs from there."""
    names = {os.path.basename(folder) for folder in kept} | {_SAVED}
    unwanted = [
        Path(parent, name) for name in (os.listdir(parent) if os.path.isdir(parent) else ()) if name not in names
    ]
    running = _running_texts() if unwanted else ""
    for folder in unwanted:
        if os.path.join(folder.parent.name, folder.name) not in running:
            with contextlib.suppress(OSError):
                _save_own_files(folder)
                discard(folder)


def _save_own_files(folder: Path) -> None:
    """Those that no later copy has been given."""
    handed_over = (files.stamp(folder / _HANDED_OVER) or (0, 0))[1]
    for path in own_files(folder) if (folder / MANIFEST).exists() else ():
        if (folder / path).stat().st_mtime_ns > handed_over:
            os.renames(folder / path, folder.parent / _SAVED / folder.name / path)


def _running_texts() -> str:
    """Each process's command and PATH. A server may change its title, but its PATH still begins with its copy."""
    from mcptray.common.running import UNREADABLE, all_processes

    texts = []
    for process in all_processes():
        with contextlib.suppress(*UNREADABLE):
            texts += process.cmdline()
            texts.append(process.environ().get("PATH", ""))
    return "\n".join(texts)


def _files_in(root: str | Path) -> Iterator[tuple[str, os.stat_result]]:
    """By relative path, without links."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _CACHES and not is_link(os.path.join(folder, name))]
        inside = folder[len(str(root)) + 1 :]
        for name in names:
            with contextlib.suppress(OSError):
                if not os.path.islink(path := os.path.join(folder, name)):
                    yield os.path.join(inside, name), os.stat(path)
