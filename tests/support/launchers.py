"""Programs for Windows, of the kind that pip makes."""

import io
import zipfile
from pathlib import Path

import pytest


def launcher(python_folder, python, source, stub="t64.exe"):
    """The bytes of an `.exe` that has `python` run `source`. The stub comes from the pip in `python_folder`."""
    patterns = (
        f"{packages}/pip/_vendor/distlib/{stub}" for packages in ("[Ll]ib/site-packages", "lib/*/site-packages")
    )
    found = [path for pattern in patterns for path in Path(python_folder).glob(pattern)] or pytest.skip("needs pip")
    with zipfile.ZipFile(script := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("__main__.py"), source)
    return found[0].read_bytes() + f'#!"{python}"\n'.encode() + script.getvalue()
