"""Cuts PySide6 down to what the app loads, which is under a third of it."""

from collections.abc import Iterable
from pathlib import Path

from toolbox import remove

MODULES = ("QtCore", "QtGui", "QtSvg", "QtWidgets")
# Qt finds these by looking in their folders, so nothing names them.
_PLUGINS = (
    *(f"platforms/*q{name}*" for name in ("windows", "cocoa", "xcb", "wayland", "offscreen")),
    *(f"imageformats/*q{name}.*" for name in ("gif", "ico", "jpeg", "svg", "webp")),
    *(f"platforminputcontexts/*{name}*" for name in ("compose", "ibus")),
    "wayland-shell-integration/*xdg-shell*",
    *(f"{folder}/*" for folder in ("iconengines", "platformthemes", "styles", "wayland-decoration-client")),
)


def prune(pyside: Path) -> None:
    qt = pyside / "Qt" if (pyside / "Qt").is_dir() else pyside
    loaded = {path for name in MODULES for path in pyside.glob(f"{name}.*") if path.suffix != ".pyi"}
    loaded |= {path for pattern in _PLUGINS for path in qt.glob(f"plugins/{pattern}")}
    libraries = [*pyside.glob("*.dll"), *pyside.glob("lib*.*"), *qt.glob("lib/*")]
    kept = needed(loaded, libraries)
    kept |= {*pyside.glob("*.py"), pyside / "support", *qt.glob("translations/qtbase_zh_CN.qm")}
    _keep_only(pyside, kept)


def needed(loaded: Iterable[Path], libraries: Iterable[Path]) -> set[Path]:
    """With the libraries that they need in turn. In every system's format a binary holds those libraries' names."""
    found, unused = list(loaded), set(libraries)
    for path in found:
        binary = path / "Versions" / "A" / path.stem if path.suffix == ".framework" else path
        content = binary.read_bytes().lower()
        named = {library for library in unused if library.name.lower().encode() in content}
        unused -= named
        found += named
    return set(found)


def _keep_only(folder: Path, kept: set[Path]) -> None:
    for path in set(folder.iterdir()) - kept:
        if any(path in inner.parents for inner in kept):
            _keep_only(path, kept)
        else:
            remove(path)
