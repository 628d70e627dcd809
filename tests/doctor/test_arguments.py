"""Arguments as a shell, a browser or a form would have them."""

import pytest

from tests.support.broken_servers import PYTHON, failing_unless
from tests.support.doctoring import except_on_windows

SEARCH = ["search"]


@pytest.mark.parametrize(
    "written",
    [
        except_on_windows(lambda path: f"{path} "),
        lambda path: str(path).replace(" ", "\\ "),
        except_on_windows(lambda path: str(path).replace("/", "\\")),
        lambda path: path.as_uri(),
    ],
    ids=["space-after", "escaped", "backslashes", "url"],
)
def test_path_in_another_spelling(clinic, written):
    script = clinic.script(at="我的 笔记/server.py")
    clinic.add(PYTHON, written(script))
    clinic.finds("command-with-args", "not written the way the system has it", str(script))
    assert clinic.heals() == SEARCH


def test_empty_argument(clinic):
    clinic.add(PYTHON, "", clinic.script())
    clinic.finds("command-with-args", "An argument is empty", "args[0]")
    assert clinic.heals() == SEARCH


def test_shell_code_in_several_arguments(clinic):
    clinic.add("sh", "-c", clinic.program("notesd", "sys.argv[1]"), "my notes")
    clinic.finds("command-with-args", "only the first word after -c")
    assert clinic.heals() == SEARCH


def test_shell_operators_without_a_shell(clinic):
    clinic.add("cd", clinic.script(at="my notes/server.py").parent, "&&", PYTHON, "server.py")
    assert not clinic.finds("command-with-args", "has &&, which only a shell understands").fixable
    assert clinic.cures("through a shell") == SEARCH


def test_folder_in_place_of_the_script(clinic):
    clinic.add(PYTHON, clinic.script().parent)
    clinic.finds("command-missing", "script does not exist")


def test_crash_over_a_mistyped_folder_names_it(clinic):
    folder = clinic.home / "Documnets"
    clinic.add_server(failing_unless("False", f"Skipping {folder}\nError: no directory is accessible"), args=[folder])
    clinic.finds("missing-path", f"The path {folder} in the entry does not exist", "no directory is accessible")
    assert clinic.report.findings[0].fixes[0].questions


def test_packages_program_has_another_name(clinic):
    said = "An executable named `notes-mcp` is not provided.\nUse `uvx --from notes-mcp notes` instead."
    uvx = clinic.program("bin/uvx", failing_unless("sys.argv[1:] == ['--from', 'notes-mcp@1', 'notes', '-x']", said))
    clinic.add(uvx, "notes-mcp@1", "-x")
    clinic.finds("command-missing", "program has another name", "is not provided")
    assert clinic.heals() == SEARCH
