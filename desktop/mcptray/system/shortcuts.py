"""Starting at login, and our entry in the applications menu. Each is a file, so being there is being switched on."""

import html
import os
import plistlib
import re
import shlex
import shutil
import struct
from collections.abc import Sequence
from pathlib import Path

from mcptray.common.atomic import make_private_folder, write_atomically
from mcptray.common.stored import DATA_VARIABLE
from mcptray.system.host import Host
from mcptray.system.icon_files import BUNDLE_ID, macos_icon, windows_icon
from mcptray.system.installation import Installation
from mcptray_resources import FOLDER

# 256 pixels square, which both .ico and .icns can hold as it is.
_ICON = FOLDER / "icons" / "app.png"


def login_item(host: Host) -> Path:
    if host.is_windows:
        return _start_menu(host) / "Startup" / "mcptray.lnk"
    if host.os == "macos":
        return host.home / "Library" / "LaunchAgents" / f"{BUNDLE_ID}.plist"
    return host.xdg_config_dir / "autostart" / "mcptray.desktop"


def menu_entry(host: Host) -> Path:
    if host.is_windows:
        return _start_menu(host) / "mcptray.lnk"
    if host.os == "macos":
        bundle = host.home / "Applications" / "mcptray.app"
        # The app from the disk image may have been put there. It is no shortcut, to be written over or deleted.
        is_the_app = (bundle / "Contents" / "MacOS" / "mcptray-app").exists()
        return bundle.with_name("mcptray shortcut.app") if is_the_app else bundle
    return host.folder_from("XDG_DATA_HOME", host.home / ".local" / "share") / "applications" / "mcptray.desktop"


def add_login_item(host: Host, program: Path) -> None:
    if host.os == "macos":
        agent = {"Label": BUNDLE_ID, "ProgramArguments": [*_command(host, program), "--hidden"], "RunAtLoad": True}
        _write(login_item(host), plistlib.dumps(agent | {"ProcessType": "Interactive"}))
    else:
        _write(login_item(host), _shortcut(host, program, ["--hidden"]))


def add_menu_entry(host: Host, program: Path) -> None:
    if host.os != "macos":
        _write(menu_entry(host), _shortcut(host, program, []))
        return
    contents = menu_entry(host) / "Contents"
    names = dict.fromkeys(("CFBundleName", "CFBundleExecutable", "CFBundleIconFile"), "mcptray")
    about = {"CFBundleIdentifier": f"{BUNDLE_ID}.shortcut", "CFBundlePackageType": "APPL", "LSUIElement": True}
    _write(contents / "Info.plist", plistlib.dumps(names | about))
    _write(contents / "Resources" / "mcptray.icns", macos_icon(_ICON.read_bytes()))
    script = contents / "MacOS" / "mcptray"
    # In a process of its own, as from a terminal: macOS 26 gives no menu-bar icon to one that a bundle has turned into.
    _write(script, f"#!/bin/sh\n{shlex.join(_command(host, program))} &\n".encode())
    script.chmod(0o755)


def starts_another(shortcut: Path, program: Path) -> bool:
    """Whether we wrote that shortcut, and for another copy than `program`."""
    try:
        data = (shortcut / "Contents" / "MacOS" / "mcptray" if shortcut.is_dir() else shortcut).read_bytes()
    except OSError:
        return False
    if program.stem.encode() not in data or (shortcut.is_dir() and not data.startswith(b"#!")):
        return False
    path = str(program)
    texts = (html.escape(path, quote=False), shlex.quote(path), _exec_word(path).replace("\\", "\\\\"))
    return not any(it in data for it in (path.encode("utf-16-le", "replace"), *map(os.fsencode, texts)))


def remove(shortcut: Path) -> None:
    if shortcut.is_dir():
        shutil.rmtree(shortcut)
    else:
        shortcut.unlink(missing_ok=True)


def _start_menu(host: Host) -> Path:
    return host.app_dir / "Microsoft" / "Windows" / "Start Menu" / "Programs"


def _command(host: Host, program: Path) -> list[str]:
    """A variable that was set in a shell would not reach the app at login."""
    chosen_folder = ["/usr/bin/env", f"{DATA_VARIABLE}={host.data_dir}"] if host.getenv(DATA_VARIABLE) else []
    return [*chosen_folder, str(program)]


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)


def _shortcut(host: Host, program: Path, arguments: Sequence[str]) -> bytes:
    if host.is_windows:
        icon = host.data_dir / "mcptray.ico"
        make_private_folder(host.data_dir)
        _write(icon, windows_icon(_ICON.read_bytes()))
        return windows_link(str(program), " ".join(arguments), str(icon))
    lines = {
        "Type": "Application",
        "Name": "mcptray",
        "Comment": "Run, install and repair MCP servers",
        "Comment[zh_CN]": "运行、安装和修复 MCP 服务器",
        "Exec": " ".join(map(_exec_word, [*_command(host, program), *arguments])),
        # The package's own file moves with each upgrade.
        "Icon": "mcptray" if Installation.current().kind == "deb" else str(_ICON),
        "Terminal": "false",
        "Categories": "Development;",
        "StartupWMClass": "mcptray",
    }
    escaped = (f"{key}={value}".replace("\\", "\\\\").replace("\n", "\\n") for key, value in lines.items())
    return "\n".join(["[Desktop Entry]", *escaped, ""]).encode(errors="surrogateescape")


def _exec_word(word: str) -> str:
    return '"' + re.sub(r'["`$\\]', r"\\\g<0>", word).replace("%", "%%") + '"'


def windows_link(target: str, arguments: str, icon: str) -> bytes:
    """A shell link (MS-SHLLINK). Written here because the system's own way needs COM, and could not be tested."""
    has_link_info, has_arguments, has_icon, is_unicode, normal_window = 0x02, 0x20, 0x40, 0x80, 1
    has_environment_path, prefers_environment_path = 0x200, 0x2000000
    class_id = bytes.fromhex("0114020000000000c000000000000046")
    flags = has_link_info | has_arguments | has_icon | is_unicode | has_environment_path | prefers_environment_path
    header = struct.pack("<I16sII24xIiI12x", 76, class_id, flags, 0, 0, 0, normal_window)

    fixed_drive = struct.pack("<4I", 17, 3, 0, 16) + b"\0"
    narrow_target, wide_target = target.encode("ascii", "replace"), target.encode("utf-16-le")
    parts = [fixed_drive, narrow_target + b"\0", b"\0", wide_target + b"\0\0", b"\0\0"]
    volume, path, suffix, wide_path, wide_suffix, end = (36 + sum(map(len, parts[:count])) for count in range(6))
    link_info = struct.pack("<9I", end, 36, 1, volume, path, 0, suffix, wide_path, wide_suffix) + b"".join(parts)

    wide = (text.encode("utf-16-le") for text in (arguments, icon))
    strings = b"".join(struct.pack("<H", len(text) // 2) + text for text in wide)
    # Link info is meant for finding a target that has moved. Windows' own links that have no item list name it here.
    environment_path = struct.pack("<2I259sx518s2x", 788, 0xA0000001, narrow_target, wide_target)
    return header + link_info + strings + environment_path + bytes(4)
