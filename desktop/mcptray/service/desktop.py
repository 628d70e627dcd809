"""mcptray's place on the desktop: starting at login, and the applications menu."""

from pathlib import Path

from mcptray.system import shortcuts
from mcptray.system.host import Host
from mcptray.system.installation import Installation
from mcptray.system.programs import own_program

# Unlike `mcptray`, this launcher opens no console on Windows.
_WINDOWED_PROGRAM = "mcptray-app"


class DesktopService:
    def __init__(self, host: Host) -> None:
        self._host = host

    def starts_at_login(self) -> bool:
        return shortcuts.login_item(self._host).exists()

    def set_start_at_login(self, on: bool) -> None:
        if on:
            shortcuts.add_login_item(self._host, own_program(_WINDOWED_PROGRAM))
        else:
            shortcuts.remove(shortcuts.login_item(self._host))

    def is_always_in_menu(self) -> bool:
        """The Debian package has its own entry there, and the macOS app is one."""
        return Installation.current().kind in ("deb", "macos")

    def has_menu_entry(self) -> bool:
        return self.is_always_in_menu() or shortcuts.menu_entry(self._host).exists()

    def set_menu_entry(self, on: bool) -> None:
        if on and not self.is_always_in_menu():
            shortcuts.add_menu_entry(self._host, own_program(_WINDOWED_PROGRAM))
        else:
            shortcuts.remove(shortcuts.menu_entry(self._host))

    def stale_shortcuts(self) -> list[Path]:
        """Those that open another copy of mcptray."""
        paths = (shortcuts.login_item(self._host), shortcuts.menu_entry(self._host))
        return [path for path in paths if shortcuts.starts_another(path, own_program(_WINDOWED_PROGRAM))]

    def repoint(self) -> None:
        stale = self.stale_shortcuts()
        if shortcuts.login_item(self._host) in stale:
            self.set_start_at_login(True)
        if shortcuts.menu_entry(self._host) in stale:
            self.set_menu_entry(False)
            self.set_menu_entry(True)
