"""The package for Debian and Ubuntu. `deb/postinst` explains its folders."""

from pathlib import Path

import runtime
import toolbox
from toolbox import BUILD, ICONS, PYTHON, VERSION, link, write

from mcptray.system.qt_libraries import DEBIAN_PACKAGES

# What Qt's wheels ask for.
_OLDEST_GLIBC = "2.34"
_TARGET = runtime.Target(
    "deb",
    "linux-64",
    f"x86_64-manylinux_{_OLDEST_GLIBC.replace('.', '_')}",
    ("bin/python3", f"bin/python{PYTHON}", "lib/lib[!p]*.so.*", "lib/ossl-modules"),
)
_DEPENDS = (f"libc6 (>= {_OLDEST_GLIBC})", "libgcc-s1", "libstdc++6", "ca-certificates", *DEBIAN_PACKAGES)


def build() -> Path:
    root = toolbox.fresh(toolbox.WORK / "deb")
    home, share = root / "opt" / "mcptray", root / "usr" / "share"
    packaged = home / "runtime" / "packaged"
    runtime.assemble(_TARGET, packaged)
    (packaged / "licences").rename(home / "licences")
    python = f"/opt/mcptray/runtime/{BUILD}/bin/python{PYTHON}"
    for program in toolbox.PROGRAMS:
        write(packaged / "bin" / program, f"#!{python} -I\n{runtime.launching_script(program)}", 0o755)
        link(home / "bin" / program, f"../runtime/current/bin/{program}")
    link(root / "usr" / "bin" / "mcptray", "/opt/mcptray/bin/mcptray")

    write(share / "applications" / "mcptray.desktop", _filled("mcptray.desktop"))
    write(share / "icons/hicolor/256x256/apps/mcptray.png", (ICONS / "app.png").read_bytes())
    write(share / "icons/hicolor/scalable/apps/mcptray.svg", (ICONS / "app.svg").read_bytes())
    write(share / "doc/mcptray/copyright", "The licences of what mcptray carries are in /opt/mcptray/licences.\n")
    size = str(toolbox.size_of(root) // 1024)
    write(root / "DEBIAN" / "control", _filled("control", VERSION=VERSION, SIZE=size, DEPENDS=", ".join(_DEPENDS)))
    for script in ("postinst", "prerm", "postrm"):
        write(root / "DEBIAN" / script, _filled(script, BUILD=BUILD), 0o755)
    package = toolbox.DIST / f"mcptray_{VERSION}_amd64.deb"
    toolbox.run("dpkg-deb", "--root-owner-group", "-Zxz", "--build", root, package)
    return package


def _filled(name: str, **values: str) -> str:
    text = (toolbox.HERE / "deb" / name).read_text("utf-8")
    for key, value in values.items():
        text = text.replace(f"@{key}@", value)
    return text
