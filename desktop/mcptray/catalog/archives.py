"""Opens and unpacks a bundle's zip, refusing one that would write outside its folder or fill the disk."""

import contextlib
import os
import posixpath
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from mcptray.catalog.draft import BundleFile
from mcptray.common.atomic import scratch_folder, when_free
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr

MAX_UNPACKED_MEGABYTES = 512
MAX_FILES = 100_000
_LONGEST_LINK = 4096


@contextlib.contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """The archive, once its table of contents has been found harmless."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check(archive, path)
            yield archive
    # RuntimeError is how zipfile reports a password or an unknown compression.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError) as error:
        raise McptrayError(
            tr("{file} is damaged, or is not a bundle: {reason}.", file=path.name, reason=error),
            tr("Download it again. A bundle is a zip file with manifest.json at its top."),
        ) from error


def unpack(bundle: BundleFile) -> bool:
    """Fills the bundle's folder, whole or not at all. False if it was there already."""
    if bundle.folder.is_dir():
        return False
    with (
        opened(bundle.archive) as archive,
        scratch_folder(bundle.folder.parent) as temporary,
    ):
        contents = Path(temporary, "contents")
        for member in archive.infolist():
            relative = _path_of(member)
            if not _is_link(member) and not member.filename.endswith(("/", "\\")):
                _write(archive, member, contents / relative, runnable=Path(relative) == bundle.program)
        try:
            when_free(lambda: contents.rename(bundle.folder))
        except OSError:
            if not bundle.folder.is_dir():
                raise
            return False  # Another install of the same bundle got there first.
    return True


def _check(archive: zipfile.ZipFile, path: Path) -> None:
    members = archive.infolist()
    distrust = tr("Nothing was unpacked. Do not use this bundle unless its author repairs it.")
    # zipfile never yields more of a member than its stated size, so the sum holds even if the table lies.
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_MEGABYTES * 2**20:
        too_large = tr(
            "{file} is too large: the limit is {size} MB and {count} files, unpacked.",
            file=path.name,
            size=MAX_UNPACKED_MEGABYTES,
            count=MAX_FILES,
        )
        raise McptrayError(too_large, distrust)
    for member in members:
        if _climbs_out(archive, member):
            outside = tr("{file} reaches outside its own folder: {member}", file=path.name, member=member.filename)
            raise McptrayError(outside, distrust)


def _climbs_out(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    path = _path_of(member)
    # Windows drops the spaces at the end of a name, and reads a colon as a drive or a stream.
    if path.is_absolute() or ":" in member.filename[:2] or any(part.rstrip() == ".." for part in path.parts):
        return True
    if os.name == "nt" and ":" in member.filename:
        return True
    if _is_link(member):
        with archive.open(member) as file:
            target = file.read(_LONGEST_LINK).decode(errors="replace")
        return posixpath.normpath(path.parent / target).split("/")[0] in ("", "..")
    return False


def _path_of(member: zipfile.ZipInfo) -> PurePosixPath:
    # Some Windows archivers separate folders with backslashes.
    return PurePosixPath(member.filename.replace("\\", "/"))


def _is_link(member: zipfile.ZipInfo) -> bool:
    return stat.S_ISLNK(member.external_attr >> 16)


def _write(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path, *, runnable: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(member) as source, target.open("wb") as file:
        shutil.copyfileobj(source, file)
    if runnable or (member.external_attr >> 16) & stat.S_IXUSR:
        target.chmod(0o700)
