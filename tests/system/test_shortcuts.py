import configparser
import plistlib
import shlex
import subprocess
import sys
from dataclasses import replace

import pytest

from mcptray.service.facade import Service
from mcptray.system import shortcuts
from mcptray.system.installation import Installation
from mcptray.system.programs import own_program


def desktop_entry(path):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(path, encoding="utf-8")
    return parser["Desktop Entry"]


@pytest.mark.parametrize("os", ["linux", "macos", "windows"])
def test_both_shortcuts_switch_on_and_off(sandbox, os):
    desktop = Service(sandbox.host(os)).desktop
    for on in (True, True, False, False):
        desktop.set_start_at_login(on)
        assert desktop.starts_at_login() == on
        desktop.set_menu_entry(on)
        assert desktop.has_menu_entry() == on


def test_linux_starts_hidden_at_login_with_the_chosen_data_folder(sandbox):
    Service(sandbox.host("linux")).desktop.set_start_at_login(True)
    entry = desktop_entry(sandbox.home / ".config/autostart/mcptray.desktop")
    command = shlex.split(entry["Exec"].replace("\\\\", "\\"))
    assert command[1:] == [f"MCPTRAY_HOME={sandbox.data_dir}", str(own_program("mcptray-app")), "--hidden"]
    assert entry["Terminal"] == "false"


def test_a_linux_menu_entry_escapes_what_the_format_reserves(sandbox):
    host = replace(sandbox.host("linux"), env={})
    shortcuts.add_menu_entry(host, sandbox.home / "100% $x")
    assert desktop_entry(shortcuts.menu_entry(host))["Exec"].endswith(r'100%% \\$x"')


def test_macos_starts_hidden_at_login(sandbox):
    Service(sandbox.host("macos")).desktop.set_start_at_login(True)
    agent = plistlib.loads((sandbox.home / "Library/LaunchAgents/app.mcptray.plist").read_bytes())
    assert agent["RunAtLoad"]
    assert agent["ProgramArguments"][-2:] == [str(own_program("mcptray-app")), "--hidden"]


@pytest.mark.skipif(sys.platform == "win32", reason="runs a shell script")
def test_the_macos_bundle_starts_the_program(sandbox):
    program = sandbox.write("my app", '#!/bin/sh\necho "$MCPTRAY_HOME"\n')
    program.chmod(0o755)
    shortcuts.add_menu_entry(sandbox.host("macos"), program)
    contents = sandbox.home / "Applications/mcptray.app/Contents"
    about = plistlib.loads((contents / "Info.plist").read_bytes())
    output = subprocess.check_output([contents / "MacOS" / about["CFBundleExecutable"]], env={}, encoding="utf-8")
    assert output == f"{sandbox.data_dir}\n"
    assert (contents / "Resources" / f"{about['CFBundleIconFile']}.icns").read_bytes().startswith(b"icns")


@pytest.mark.skipif(sys.platform == "win32", reason="runs a shell script")
def test_the_macos_bundle_does_not_turn_into_the_program(sandbox):
    program = sandbox.write("my app", "#!/bin/sh\necho $$\n")
    program.chmod(0o755)
    shortcuts.add_menu_entry(sandbox.host("macos"), program)
    script = sandbox.home / "Applications/mcptray.app/Contents/MacOS/mcptray"
    with subprocess.Popen([script], stdout=subprocess.PIPE) as bundle:
        assert int(bundle.stdout.read()) != bundle.pid


def test_the_real_macos_app_is_never_taken_for_a_shortcut(sandbox):
    programs = [sandbox.write(f"Applications/mcptray.app/Contents/MacOS/{n}", n) for n in ("mcptray", "mcptray-app")]
    desktop = Service(sandbox.host("macos")).desktop
    for on in (False, True, False):
        desktop.set_menu_entry(on)
        assert desktop.has_menu_entry() == on
        assert [program.read_text() for program in programs] == ["mcptray", "mcptray-app"]


def test_the_debian_package_needs_no_second_menu_entry(sandbox, monkeypatch):
    host = sandbox.host("linux")
    desktop = Service(host).desktop
    desktop.set_menu_entry(True)
    monkeypatch.setattr(Installation, "current", lambda: Installation("deb", sandbox.home))
    desktop.set_menu_entry(True)
    assert desktop.has_menu_entry()
    assert not shortcuts.menu_entry(host).exists()
