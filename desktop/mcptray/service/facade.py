"""The one object through which the window and the command line do everything.

Plain methods may block on files. Whatever talks to a process or a socket is a coroutine, and all of those run on one
event loop. Each area is imported when first used, so a command pays only for what it needs.
An area is given the parts that it needs, and never this object.
A McptrayError has a message that is fit to show; any other exception is a bug of ours.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from mcptray.service.preferences import PreferenceStore
from mcptray.system.host import Host

if TYPE_CHECKING:
    from collections.abc import Callable

    from mcptray.clients.restarting import Lingering
    from mcptray.service.bundled import BundledService
    from mcptray.service.configs import ConfigService
    from mcptray.service.desktop import DesktopService
    from mcptray.service.detaching import DetachService
    from mcptray.service.doctor import DoctorService
    from mcptray.service.exporting import ExportService
    from mcptray.service.hiding import HidingService
    from mcptray.service.inspector import InspectorService
    from mcptray.service.installing import InstallService
    from mcptray.service.locking import LockService
    from mcptray.service.logs import LogService
    from mcptray.service.managing import ManagingService
    from mcptray.service.moving import MovingService
    from mcptray.service.profiles import ProfileService
    from mcptray.service.recording import RecordingService
    from mcptray.service.removal import RemovalService
    from mcptray.service.secrets import SecretService
    from mcptray.service.servers import Inventory
    from mcptray.service.stocktaking import Stocktaking
    from mcptray.service.supervision import SupervisionService
    from mcptray.service.syncing import SyncService


class Service:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.preferences = PreferenceStore(host)
        # The window sets this, before the doctor is first used.
        self.started_from_desktop = False
        # Called, on the thread that waits, when a client that is being restarted does not quit.
        self.on_lingering: Callable[[Lingering], object] = lambda _: None

    def inventory(self) -> Inventory:
        """Reads every file, and starts nothing. `Inventory.servers` joins the entries into servers."""
        return self._stocktaking.inventory()

    @cached_property
    def _stocktaking(self) -> Stocktaking:
        from mcptray.service.stocktaking import Stocktaking

        return Stocktaking(
            self.host, self.configs, self.bundled, self.preferences, self.profiles, self.moving, lambda: self.hiding
        )

    @cached_property
    def profiles(self) -> ProfileService:
        from mcptray.service.profiles import ProfileService

        return ProfileService(self.host, self.configs)

    @cached_property
    def syncing(self) -> SyncService:
        from mcptray.service.syncing import SyncService

        return SyncService(self.host, self.configs, self.installing)

    @cached_property
    def exporting(self) -> ExportService:
        from mcptray.service.exporting import ExportService

        return ExportService(self.host, self.configs, self.installing, self.syncing, self.managing, self.profiles)

    @cached_property
    def secrets(self) -> SecretService:
        from mcptray.service.secrets import SecretService

        return SecretService(self.host, self.configs, self.bundled)

    @cached_property
    def configs(self) -> ConfigService:
        from mcptray.service.configs import ConfigService

        return ConfigService(self.host, self.preferences, lambda it: self.on_lingering(it))

    @cached_property
    def bundled(self) -> BundledService:
        from mcptray.service.bundled import BundledService

        return BundledService(self.host, self.configs)

    @cached_property
    def installing(self) -> InstallService:
        from mcptray.service.installing import InstallService

        return InstallService(
            self.host, self.configs, self.bundled, lambda: self.doctor, self.managing, self.preferences
        )

    @cached_property
    def supervision(self) -> SupervisionService:
        from mcptray.service.supervision import SupervisionService

        return SupervisionService(self.host, self.configs)

    @cached_property
    def recording(self) -> RecordingService:
        from mcptray.service.recording import RecordingService

        return RecordingService(self.host, self.configs)

    @cached_property
    def detaching(self) -> DetachService:
        from mcptray.service.detaching import DetachService

        return DetachService(self.host, self.configs, self.recording, self.managing)

    @cached_property
    def removal(self) -> RemovalService:
        from mcptray.service.removal import RemovalService

        return RemovalService(self.host, self.configs, self.detaching, self.supervision)

    @cached_property
    def moving(self) -> MovingService:
        from mcptray.service.moving import MovingService

        return MovingService(self.configs, self.desktop)

    @cached_property
    def managing(self) -> ManagingService:
        from mcptray.service.managing import ManagingService

        return ManagingService(
            self.host, self.configs, self.recording, lambda: self.doctor, lambda: self.logs, lambda: self.locking
        )

    @cached_property
    def locking(self) -> LockService:
        from mcptray.service.locking import LockService

        return LockService(self.host, self.configs, self.managing.client_environment)

    @cached_property
    def hiding(self) -> HidingService:
        from mcptray.service.hiding import HidingService

        return HidingService(self.host, self.configs, self.bundled, self.logs)

    @cached_property
    def logs(self) -> LogService:
        from mcptray.service.logs import LogService

        return LogService(self.host, self.configs)

    @cached_property
    def doctor(self) -> DoctorService:
        from mcptray.service.doctor import DoctorService

        doctor = DoctorService(self.host, self.configs, self.logs, self.supervision)
        doctor.started_from_desktop = self.started_from_desktop
        doctor.manager, doctor.locking = lambda: self.managing, lambda: self.locking
        return doctor

    @cached_property
    def inspector(self) -> InspectorService:
        from mcptray.service.inspector import InspectorService

        return InspectorService(self.host, self.configs, self.bundled)

    @cached_property
    def desktop(self) -> DesktopService:
        from mcptray.service.desktop import DesktopService

        return DesktopService(self.host)
