"""One connection as the GUI thread sees it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from mcptray.gui.context import Context
from mcptray.inspector.items import Era, Offering, Target

if TYPE_CHECKING:
    from mcptray.inspector.connection import Connection


class Session(QObject):
    """It connects at once. Closing it, or deleting its parent, ends the connection and any process behind it."""

    listed = Signal(Offering)
    signing_in = Signal(str)
    failed = Signal(Exception)

    def __init__(self, parent: QObject, context: Context, target: Target, era: Era) -> None:
        super().__init__(parent)
        self.target = target
        self.connection: Connection | None = None
        self._context = context
        job = self._job = context.run(self, self._hold(era), on_error=self.failed.emit)
        self.destroyed.connect(lambda: job.cancel())

    def refresh(self) -> None:
        if self.connection:
            self._context.run(self, self.connection.offering(), self.listed.emit, self.failed.emit)

    def close(self) -> None:
        self.blockSignals(True)
        self._job.cancel()
        self.deleteLater()

    async def _hold(self, era: Era) -> None:
        bridge = self._context.bridge
        on_sign_in = bridge.on_gui(self, lambda url: self.signing_in.emit(url))
        on_listed = bridge.on_gui(self, self._take)
        async with self._context.service.inspector.connect(self.target, era=era, on_sign_in=on_sign_in) as connection:
            while True:
                on_listed(connection, await connection.offering())
                await connection.changed()

    def _take(self, connection: "Connection", offering: Offering) -> None:
        self.connection = connection
        self.listed.emit(offering)
