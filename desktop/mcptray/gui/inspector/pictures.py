"""The images of a result."""

from collections.abc import Sequence

from PySide6.QtCore import QBuffer, QByteArray, QRect, QSize, Qt
from PySide6.QtGui import QImage, QImageReader, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame

from mcptray.common.i18n import tr
from mcptray.gui.theme import GAP
from mcptray.inspector.results import Attachment

# Not SVG, which can refer to files on this computer.
_FORMATS = (b"png", b"jpeg", b"gif", b"webp", b"bmp")
_MOST_IMAGES = 6
_MOST_PIXELS = 50_000_000


def decode_images(attachments: Sequence[Attachment]) -> list[QImage]:
    """Safe on any thread. Goes by the data, since servers often name the wrong type."""
    images = []
    for attachment in attachments[:_MOST_IMAGES]:
        buffer = QBuffer()
        buffer.setData(QByteArray(attachment.data))
        reader = QImageReader(buffer)
        reader.setAutoTransform(True)
        if reader.format().data() in _FORMATS and reader.size().width() * reader.size().height() <= _MOST_PIXELS:
            images.append(reader.read())
    return [image for image in images if not image.isNull()]


class Pictures(QFrame):
    """Side by side, each shrunk to fit and never enlarged."""

    def __init__(self) -> None:
        super().__init__()
        self.images: Sequence[QImage] = ()
        self.setProperty("panel", "card")
        self.setAccessibleName(tr("The result's images"))

    def show_images(self, images: Sequence[QImage]) -> None:
        self.images = images
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for index, image in enumerate(self.images):
                width = self.width() // len(self.images)
                room = QSize(width - 2 * GAP, self.height() - 2 * GAP).boundedTo(image.size())
                place = QRect()
                place.setSize(image.size().scaled(room, Qt.AspectRatioMode.KeepAspectRatio))
                place.moveCenter(QRect(index * width, 0, width, self.height()).center())
                painter.drawImage(place, image)
