"""The doctor's tests, run by Windows Python under Wine.

Starting a process is slow there, so by default these are the ones about what Windows does in its own way.
`MCPTRAY_TEST_WHOLE_DOCTOR=1` runs them all.
"""

import os

import pytest

from tests.support.wine import run_tests

pytestmark = [pytest.mark.interop, pytest.mark.timeout(0)]

CHOSEN = {
    "test_arguments.py": (),
    "test_failure.py": (),
    "test_rules.py": (),
    "test_finding_the_command.py": (
        "launcher_in_a_usual_folder",
        "whole_command_line_in_command",
        "command_line_with_shell_operators_is_only_offered_a_shell",
        "miswritten_script",
        "relative_command",
        "start_folder_that_is_gone",
        "relay_that_was_moved",
    ),
    "test_runtimes.py": ("projects_environment_is_tried_whatever_the_failure", "damaged_npx_cache"),
    "test_harmlessness.py": ("no_process_is_left", "killing_the_doctor_ends_every_process"),
    "test_starting.py": ("crash", "second_copy_is_tried_in_a_deep_look"),
    "test_stdout.py": ("legacy_code_page",),
}


def test_it_passes_on_windows_python(tmp_path):
    if os.environ.get("MCPTRAY_TEST_WHOLE_DOCTOR"):
        run_tests(tmp_path, "doctor", needs_sdk=True, timeout=7200)
        return
    paths = [
        f"doctor/{file}{end}" for file, names in CHOSEN.items() for end in [f"::test_{it}" for it in names] or [""]
    ]
    run_tests(tmp_path, *paths, needs_sdk=True)
