"""The licence texts of all that an installer carries: a folder for each part, and a list of them."""

import re
import shutil
import sys
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path

import toolbox
from toolbox import CondaPackage

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|authors|sboms/", re.IGNORECASE)
# Qt's wheels have no texts. These packages have the LGPL, the GPL that it adds to, and the licence of ICU.
_WITH_TEXTS_FOR_QT = ("pyside6", "readline", "icu")
# Ourselves, and SQLite, which is in the public domain.
_WITHOUT_TEXT = ("mcptray", "libsqlite")
_PREFACE = """\
mcptray carries the parts below. The folder of each name holds its licence texts.

Qt and Qt for Python are used under the LGPL, version 3. They are separate libraries, which you may replace: see the
folder PySide6 in site-packages. Their source is at https://download.qt.io/official_releases/, and the notices of what
Qt itself includes are at https://doc.qt.io/qt-6/licenses-used-in-qt.html.

"""


def gather(folder: Path, packages: Iterable[CondaPackage], site: Path) -> None:
    toolbox.write(folder / "README.txt", _PREFACE)
    for package in packages:
        add(folder, package.name, f"{package.version}: {package.licence}", _texts_of(package))
    for wheel in sorted(distributions(path=[str(site)]), key=lambda wheel: wheel.name.lower()):
        add_wheel(folder, wheel)


def add_wheel(folder: Path, wheel: Distribution) -> None:
    files = (file for file in wheel.files or () if _LICENCE_FILE.search(str(file)) and file.suffix != ".py")
    texts = {"-".join(file.parts[1:]): Path(str(file.locate())) for file in files}
    if wheel.name.lower().startswith(("pyside6", "shiboken6")):
        for package in toolbox.conda_packages("linux-64", "--no-deps", *_WITH_TEXTS_FOR_QT):
            prefix = "GPL-3.0" if package.name == "readline" else package.name
            texts |= {f"{prefix}-{name}": path for name, path in _texts_of(package).items()}
    stated = wheel.metadata.get_all("License-Expression") or wheel.metadata.get_all("License") or [""]
    add(folder, wheel.name, f"{wheel.version}: {stated[0].partition(chr(10))[0]}".rstrip(": "), texts)


def add(folder: Path, name: str, about: str, texts: dict[str, Path]) -> None:
    texts = {file_name: path for file_name, path in texts.items() if path.is_file()}
    if not texts and name not in _WITHOUT_TEXT:
        sys.exit(f"{name} has no licence text. Tell packaging/licences.py where to find one.")
    for file_name, path in texts.items():
        (folder / name).mkdir(exist_ok=True)
        shutil.copyfile(path, folder / name / file_name)
    with (folder / "README.txt").open("a", encoding="utf-8") as listing:
        listing.write(f"{name} {about}\n")


def _texts_of(package: CondaPackage) -> dict[str, Path]:
    top = package.folder / "info" / "licenses"
    return {"-".join(path.relative_to(top).parts): path for path in top.rglob("*")}
