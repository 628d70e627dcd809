"""Editing clients' files and the command line, run by Windows Python under Wine.

Only tests that wait on no server's time limit, which Wine on a busy machine could exceed.
"""

import pytest

from tests.support.wine import run_tests

pytestmark = [pytest.mark.interop, pytest.mark.timeout(900)]

PATHS = (
    "clients/test_open_files.py",
    "clients/test_undo.py",
    "clients/test_changes.py::test_eight_installs_at_once_all_land",
    "cli/test_windows.py",
    "cli/test_purge.py::test_an_open_session_is_ended_so_that_it_writes_nothing_again",
    "cli/test_configs.py::test_a_reader_that_leaves_early_gets_no_complaint",
    "catalog/test_bundled.py::test_a_name_in_another_case_does_not_reach_an_instances_file",
)


@pytest.mark.parametrize("path", PATHS)
def test_it_passes_on_windows_python(tmp_path, path):
    run_tests(tmp_path, path, needs_sdk=True)


def test_the_keychain_and_the_folders_on_windows_python(tmp_path):
    paths = ("common/test_keychain.py", "common/test_atomic.py", "locking/test_folders.py")
    run_tests(tmp_path, *paths, "servers/files/test_other_disks.py", needs_sdk=True)
