"""What a model may not reach even inside the allowed folders: mcptray's own data, and credential files."""

import contextlib
import functools
import os
import re
import stat
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from bracex import expand
from mcp.server.mcpserver.exceptions import ToolError

from mcptray.common import stored
from mcptray.common.bundled.instances import Instances
from mcptray_resources import FOLDER
from mcptray_servers.calls import RunningCall, current_call

HOW_TO_ALLOW = 'Only the user can allow it, with the setting "Allow credential files" (credentials=true).'
_EXAMINED_BYTES = 1024 * 1024
# .bak, .backup.1712, -old, ~, .2024-05-01
_BACKUP = r"(?:~|[-._ ](?:bak|backup|old|orig|save|copy|swp|tmp|\d)[^/]*)?"
# The header and then key material, so that code which only names the header is no key. In JSON a line end is `\n`.
#   -----BEGIN RSA PRIVATE KEY-----\nMIIEow…    PuTTY-User-Key-File-3: ssh-rsa    AGE-SECRET-KEY-1QQP…
_PRIVATE_KEY = re.compile(
    rb"PRIVATE KEY(?: BLOCK)? ?----[\s\S]{0,200}?[A-Za-z0-9+/]{40}"
    rb"|PuTTY-User-Key-File-\d: \S+\s+Encryption:|AGE-SECRET-KEY-1[A-Z0-9]{50}"
)
# A client's config file under another name: a list of servers, and after it variables or headers.
_SERVER_LIST = re.compile(rb"""(?m)(?:["'\[]|^)(?:mcpServers|mcp_servers|context_servers)["']?\s*[:.\]]""")
_SERVER_KEYS = re.compile(rb"""\b(?:env|headers|http_headers)["']?\s*[:=\]]""")
_CONFIG_NAME = re.compile(rf"\.(?:json[c5]?|toml|ya?ml){_BACKUP}$")
# Where the folders that the patterns name are found, below a home folder.
_APP_FOLDERS = {".config", "appdata", "roaming", "local", "library", "application support"}
# Package managers hard-link these folders' files into the user's own projects.
_PACKAGE_FOLDERS = {"node_modules", "site-packages"}
_DEEPEST_CREDENTIAL = 7

# A file's device and number, which all its names share.
Identity = tuple[int, int]


class Protection:
    def __init__(self, data_dir: str | None, *, allow_credentials: bool) -> None:
        # Clients pass on few variables, so this process may have been told of only one of several data folders.
        folders = (
            data_dir,
            os.environ.get(stored.DATA_VARIABLE),
            stored.usual_data_dir(),
            Path.home() / ".local/share/mcptray",
        )
        self._data_dirs = tuple(dict.fromkeys(os.path.abspath(folder) for folder in folders if folder))
        self._allow_credentials = allow_credentials

    def check(self, path: str, real: str, typed: str) -> None:
        """Refuses `path`, which leads to `real`, if it is protected."""
        if self.is_own_data(real):
            raise ToolError(f"{typed!r} is part of mcptray's own data, which no setting makes reachable.")
        if not os.path.isdir(real) and self.is_credential(path, real):
            raise ToolError(
                f"{typed!r} is a credential file, or a link to one, so it is not read, searched or written. "
                + HOW_TO_ALLOW
            )

    def check_writable(self, real: str, typed: str) -> None:
        if not self._allow_credentials and _folded(real) in self._survey.manifests():
            raise ToolError(
                f"{typed!r} says which programs a scripts server runs, so it is not written. {HOW_TO_ALLOW}"
            )

    def is_own_data(self, real: str) -> bool:
        return self._survey.is_own_data(real)

    def hides(self, entry: os.DirEntry[str]) -> bool:
        """Whether an entry of a folder that is reachable is a data folder."""
        return entry.is_dir(follow_symlinks=False) and _identity(entry.path) in self._survey.own_identities

    def is_credential(self, path: str, real: str) -> bool:
        if self._allow_credentials:
            return False
        named = is_credential_name(path) or is_credential_name(real)
        return named or self._survey.is_linked_credential(real) or _holds_credentials(real)

    @property
    def _survey(self) -> "_Survey":
        return _survey_for(current_call(), self._data_dirs)


@functools.lru_cache(maxsize=8)
def _survey_for(call: RunningCall, data_dirs: tuple[str, ...]) -> "_Survey":
    return _Survey(data_dirs)


class _Survey:
    """Which files the protected names lead to. Links come and go, so it is made anew for each call."""

    def __init__(self, data_dirs: tuple[str, ...]) -> None:
        self._data_dirs = data_dirs
        # A part of the data folder may be a link to somewhere else, such as a repository of dotfiles.
        parts = [
            entry.path for folder in data_dirs for below in ("", "servers") for entry in _entries(f"{folder}/{below}")
        ]
        own = [os.path.realpath(path) for path in (*data_dirs, *filter(os.path.islink, parts))]
        # By name for a folder that is not there yet, and by identity for its other names, as on a mount.
        self._own_names = tuple(_folded(path) + "/" for path in own)
        self.own_identities = _identities(own)
        self._is_own_folder = functools.cache(self._is_in_own_folder)
        self._credentials_in = functools.cache(lambda folder: _identities(_credentials_below(folder)))

    def is_own_data(self, real: str) -> bool:
        if (_folded(real) + "/").startswith(self._own_names) or self._is_in_own_folder(real):
            return True
        with contextlib.suppress(OSError):
            status = os.stat(real)
            return stat.S_ISREG(status.st_mode) and status.st_nlink > 1 and _identity(real) in self._own_files
        return False

    def is_linked_credential(self, real: str) -> bool:
        """Whether a credential's name, in the home folder or in a folder above `real`, leads to the same file."""
        identity, folder = _identity(real), os.path.dirname(real)
        if identity in self._users_credentials:
            return True
        while identity not in self._credentials_in(folder):
            if folder == (folder := os.path.dirname(folder)):
                return False
        return True

    def manifests(self) -> Iterator[str]:
        for instances in map(Instances, self._data_dirs):
            for name in instances.names():
                with contextlib.suppress(stored.StoredFileError):
                    if (instance := instances.get(name)) and instance.kind == "scripts":
                        yield _folded(os.path.realpath(str(instance.settings.get("manifest"))))

    def _is_in_own_folder(self, path: str) -> bool:
        parent = os.path.dirname(path)
        return _identity(path) in self.own_identities or (parent != path and self._is_own_folder(parent))

    @functools.cached_property
    def _own_files(self) -> set[Identity]:
        paths = []
        for folder, subfolders, names in (step for top in self._data_dirs for step in os.walk(top)):
            subfolders[:] = set(subfolders) - _PACKAGE_FOLDERS
            paths += [os.path.join(folder, name) for name in names]
        return _identities(paths)

    @functools.cached_property
    def _users_credentials(self) -> set[Identity]:
        """Those of the home folder, and the clients' files that the user has pointed mcptray to."""
        chosen: list[str] = []
        for folder in self._data_dirs:
            with contextlib.suppress(stored.StoredFileError, AttributeError):
                chosen += map(
                    str, stored.load(f"{folder}/preferences.json", sys.maxsize).get("client_paths", {}).values()
                )
        return self._credentials_in(os.path.realpath(Path.home())) | _identities(chosen)


def is_credential_name(path: str) -> bool:
    named, excepted, _ = _patterns()
    return bool(named.search(folded := _folded(path)) and not excepted.search(folded))


@functools.cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], set[str]]:
    """What `credentials.txt` names, its exceptions, and the names of the folders in it."""
    named: list[str] = []
    excepted: list[str] = []
    folders = set(_APP_FOLDERS)
    for line in (FOLDER / "credentials.txt").read_text("utf-8").splitlines():
        # bracex takes `${` for the shell's, and would not expand it.
        for pattern in expand(line.lstrip("!$")) if line and not line.startswith("#") else ():
            if line.startswith("$"):
                variable, slash, rest = pattern.partition("/")
                if not (value := os.environ.get(variable)):
                    continue
                pattern = _folded(os.path.realpath(os.path.expanduser(value))).lstrip("/") + slash + rest
            folders.update(pattern.casefold().split("/")[:-1])
            expression = re.escape(pattern.casefold()).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
            (excepted if line.startswith("!") else named).append(expression)
    return re.compile(f"(?s)/(?:{'|'.join(named)}){_BACKUP}$"), re.compile(f"/(?:{'|'.join(excepted)})$"), folders


def _credentials_below(folder: str, depth: int = _DEEPEST_CREDENTIAL) -> Iterator[str]:
    """The credential files in a folder, and in those below it that the patterns name. Links are followed."""
    for entry in _entries(folder):
        with contextlib.suppress(OSError):
            if not entry.is_dir():
                # Any other file has no second name by which it could be reached.
                is_shared = depth < _DEEPEST_CREDENTIAL or entry.is_symlink() or os.stat(entry).st_nlink > 1
                if is_shared and is_credential_name(entry.path):
                    yield entry.path
            elif depth and entry.name.casefold() in _patterns()[2]:
                yield from _credentials_below(entry.path, depth - 1)


def _holds_credentials(real: str) -> bool:
    try:
        if not os.path.isfile(real):
            return False
        with open(real, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0))) as file:
            # Without its zero bytes, UTF-16 matches too.
            start = file.read(_EXAMINED_BYTES).replace(b"\0", b"")
    except OSError:
        return False
    if any(word in start for word in (b"PRIVATE KEY", b"PuTTY-", b"AGE-SECRET")) and _PRIVATE_KEY.search(start):
        return True
    servers = (
        _CONFIG_NAME.search(name := _folded(real)) and not _patterns()[1].search(name) and _SERVER_LIST.search(start)
    )
    return bool(servers and _SERVER_KEYS.search(start, servers.end()))


def _folded(path: str) -> str:
    """The same for all spellings that some file system takes for one name, with / between the names."""
    folded = "/" + unicodedata.normalize("NFC", path).casefold().replace(os.sep, "/").lstrip("/")
    # Windows opens `.env` for `.env. ` and for `.env::$DATA`.
    return re.sub(r"(?::[^/]+|[. ]+)(?=/|$)", "", folded) if sys.platform == "win32" else folded


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _identity(path: str) -> Identity | None:
    """None for a missing file, and on a file system that does not number its files."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else None


def _identities(paths: Iterable[str]) -> set[Identity]:
    return set(filter(None, map(_identity, paths)))
