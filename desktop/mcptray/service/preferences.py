"""The user's own choices, kept in `preferences.json`."""

import contextlib
import locale
import threading
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

from mcptray.common import stored
from mcptray.common.i18n import LANGUAGES, language_for
from mcptray.system.host import Host

FORMAT_VERSION = 1
PUBLIC_REGISTRY = "https://registry.modelcontextprotocol.io"


@dataclass(frozen=True)
class Preferences:
    language: str = "system"
    theme: Literal["system", "light", "dark"] = "system"
    notifications: bool = True
    # The window shows each change's diff and asks before writing it.
    preview_changes: bool = False
    # The app asks the package registries once a day for new versions of locked servers.
    check_updates: bool = False
    registry_url: str = PUBLIC_REGISTRY
    # Client id to the file to use in place of that client's usual one.
    client_paths: dict[str, str] = field(default_factory=dict)
    # Folders whose project files are listed beside the user's own.
    projects: list[str] = field(default_factory=list)
    window_geometry: str = ""


class PreferenceStore:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._path = host.data_dir / "preferences.json"
        # The window saves each preference on a thread of its own, and one click can save two.
        self._lock = threading.Lock()

    def get(self) -> Preferences:
        saved = stored.load(self._path, FORMAT_VERSION, Preferences)
        return Preferences(**{it.name: saved[it.name] for it in fields(Preferences) if it.name in saved})

    def update(self, **changes: Any) -> Preferences:
        with self._lock:
            updated = replace(self.get(), **changes)
            stored.save(self._path, FORMAT_VERSION, stored.load(self._path, FORMAT_VERSION) | asdict(updated))
        return updated

    def allows_secrets_in_file(self) -> bool:
        """This one is kept with the secrets, where the bridge and the servers find it too."""
        from mcptray.common.secrets import SecretStore

        with contextlib.suppress(stored.StoredFileError):  # Whatever needs a secret says that the file is damaged.
            return SecretStore(self._host.data_dir).allows_file()
        return False

    def allow_secrets_in_file(self, is_allowed: bool) -> None:
        from mcptray.common.secrets import SecretStore

        SecretStore(self._host.data_dir).allow_file(is_allowed)

    def language(self, system_locale: str = "") -> str:
        """The chosen language, or else that of the user's locale."""
        if (chosen := self.get().language) in LANGUAGES:
            return chosen
        variables = map(self._host.getenv, ("LC_ALL", "LC_MESSAGES", "LANG"))
        return language_for([*variables, system_locale, locale.setlocale(locale.LC_CTYPE)])
