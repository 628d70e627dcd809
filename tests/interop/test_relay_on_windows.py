"""The tests of the relay, the supervisor and the logs, run by Windows Python under Wine."""

import pytest

from tests.support.wine import run_tests

pytestmark = [pytest.mark.interop, pytest.mark.timeout(900)]

PATHS = (
    "common/test_endpoint.py",
    "system/test_processes.py",
    "relay/test_recording.py",
    "relay/test_bundled.py",
    "relay/test_managed.py",
    "relay/test_shared.py",
    "supervisor/test_supervisor.py",
    "supervisor/test_commands.py",
    "logs",
)


@pytest.mark.parametrize("path", PATHS)
def test_it_passes_on_windows_python(tmp_path, path):
    run_tests(tmp_path, path)


def test_the_real_servers_are_shared_on_windows_python(tmp_path):
    run_tests(tmp_path, "relay/test_supervised.py", needs_sdk=True)
