"""The app's icon and identity as each desktop wants them. The installers' build reads this too, so it needs nothing."""

import struct

BUNDLE_ID = "app.mcptray"


def windows_icon(png: bytes) -> bytes:
    """An .ico file, from a picture 256 pixels square."""
    return struct.pack("<3H4B2H2I", 0, 1, 1, 0, 0, 0, 0, 1, 32, len(png), 22) + png


def macos_icon(png: bytes) -> bytes:
    """An .icns file, from the same."""
    image = b"ic08" + struct.pack(">I", len(png) + 8) + png
    return b"icns" + struct.pack(">I", len(image) + 8) + image
