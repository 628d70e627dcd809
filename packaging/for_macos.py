"""`mcptray.app`, and on a Mac its disk image."""

import json
import plistlib
import sys
from pathlib import Path

import runtime
import toolbox
from toolbox import HERE, OLDEST_MACOS, PYTHON, VERSION, link, write

from mcptray.system.icon_files import BUNDLE_ID, macos_icon

_EXECUTABLE = "mcptray-app"
_BINARIES = ("lib/*.dylib", "lib/ossl-modules")
# By Apple's name for the processor: conda's, and that of uv and zig.
_PLATFORMS = {"arm64": ("osx-arm64", "aarch64"), "x86_64": ("osx-64", "x86_64")}
_ABOUT = {
    "CFBundleName": "mcptray",
    "CFBundleIdentifier": BUNDLE_ID,
    "CFBundleExecutable": _EXECUTABLE,
    "CFBundleIconFile": "mcptray",
    "CFBundlePackageType": "APPL",
    "CFBundleVersion": VERSION,
    "CFBundleShortVersionString": VERSION,
    "CFBundleLocalizations": ["en", "zh_CN"],
    "LSMinimumSystemVersion": OLDEST_MACOS,
    "NSHighResolutionCapable": True,
    "NSPrincipalClass": "NSApplication",
    # Without a reason to show, macOS refuses these unasked. Servers that the app starts count as the app.
    "NSAppleEventsUsageDescription": "mcptray restarts a client when you ask, and your servers may control other apps.",
    "NSLocalNetworkUsageDescription": "Your MCP servers may be on your network, or use a database there.",
}


def build(processor: str) -> Path:
    conda_platform, cpu = _PLATFORMS[processor]
    app = toolbox.fresh(toolbox.DIST / f"macos-{processor}") / "mcptray.app"
    resources = app / "Contents" / "Resources"
    runtime.assemble(runtime.Target("macos", conda_platform, f"{cpu}-apple-darwin", _BINARIES), resources / "runtime")
    (resources / "runtime" / "licences").rename(resources / "licences")
    write(resources / "mcptray.icns", macos_icon((toolbox.ICONS / "app.png").read_bytes()))
    write(app / "Contents" / "Info.plist", plistlib.dumps(_ABOUT))

    _compile_launcher(cpu, app / "Contents" / "MacOS" / _EXECUTABLE)
    for program in set(toolbox.PROGRAMS) - {_EXECUTABLE}:
        link(app / "Contents" / "MacOS" / program, _EXECUTABLE)
    link(resources / "runtime" / "bin" / f"python{PYTHON}", f"../../../MacOS/{_EXECUTABLE}")

    if sys.platform == "darwin":
        image = toolbox.DIST / f"mcptray-{VERSION}-{processor}.dmg"
        toolbox.run("bash", HERE / "app" / "seal.sh", app, image)
        return image
    print("The app is not sealed, so macOS would call it damaged. Build it on a Mac to use it.")
    return app


def _compile_launcher(cpu: str, launcher: Path) -> None:
    """With zig, which compiles for macOS on any system."""
    zig = toolbox.tool_from_wheel("ziglang==0.17.*") / "ziglang" / "zig"
    rows = (f'{{"{program}", {json.dumps(runtime.launching_script(program))}}}' for program in toolbox.PROGRAMS)
    defines = (f'-DPYTHON="{PYTHON}"', f"-DPROGRAMS={', '.join(rows)}")
    # The padding leaves room for codesign's own header.
    options = ("-target", f"{cpu}-macos.{OLDEST_MACOS}", "-Os", "-Wall", "-Werror", "-Wl,-headerpad,0x1000")
    launcher.parent.mkdir()
    toolbox.run(zig, "cc", *options, *defines, HERE / "app" / "launcher.c", "-o", launcher)
