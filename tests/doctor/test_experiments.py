"""Causes that only a trial shows, guesses that none confirms, and the bound on a diagnosis."""

import pytest

from mcptray.doctor.stdio import runner
from tests.doctor.reports import traceback
from tests.support.broken_servers import HTTP, failing_unless

SEARCH = ["search"]
COUNTS = "open(os.path.expanduser('~/starts'), 'a').write(repr(sys.argv[1:]) + '\\n')"


def starts(clinic):
    return (clinic.home / "starts").read_text().splitlines()


def test_inherited_proxy(clinic):
    clinic.env = {"HTTPS_PROXY": "http://127.0.0.1:1", "NODE_OPTIONS": "--trace-warnings"}
    clinic.add_server(failing_unless("not os.environ['HTTPS_PROXY']", "Error: no index"), client="claude-code")
    assert clinic.finds("inherited-variable", "because of HTTPS_PROXY").title.endswith("HTTPS_PROXY")
    assert clinic.heals() == SEARCH


def test_another_projects_dotenv(clinic):
    clinic.sandbox.write("elsewhere/.env", "WEB_PORT=1")
    uvx = clinic.program("bin/uvx", failing_unless("not os.path.exists('.env')", "Error: web_port [extra_forbidden]"))
    clinic.add(uvx, "notes", client="claude-code")
    clinic.finds("working-directory", ".env file", "In an empty folder")
    assert clinic.heals() == SEARCH


def test_only_a_serving_subcommand_of_its_own_is_tried(clinic):
    usage = "Usage: notes <command>\\n\\nCommands:\\n  reset  Delete all\\n  serve  Start the server"
    clinic.add_server(COUNTS, f"if sys.argv[1:] != ['serve']: print('{usage}'); sys.exit()")
    clinic.finds("wrong-arguments", "needs the subcommand serve")
    assert set(starts(clinic)) == {"[]", "['serve']"}


def test_no_argument_is_invented_for_an_http_server(clinic):
    clinic.add_server(COUNTS, "STDIO = False", HTTP)
    clinic.finds("transport-mismatch", "speaks HTTP")
    assert set(starts(clinic)) == {"[]"}


def test_permission_is_never_widened_unasked(clinic):
    said = 'error: Uncaught NotCapable: Requires env access to "NOTES_MODE", run again with the --allow-env flag'
    clinic.add(
        clinic.program("bin/deno", COUNTS, failing_unless("'--allow-env' in sys.argv", said)), "run", "npm:notes"
    )
    assert not clinic.finds("runtime-permission", "--allow-env").fixable
    assert len(starts(clinic)) == 1
    assert clinic.cures("--allow-env") == SEARCH


def test_newer_java_is_found_without_other_experiments(clinic):
    clinic.shell_script(".jdks/99/bin/java", "echo 'openjdk version \"99.0.1\"' >&2")
    said = (
        "UnsupportedClassVersionError: compiled by a more recent version of the Java Runtime (class file version 143.0)"
    )
    clinic.add_server(COUNTS, failing_unless("'.jdks' in os.environ['PATH']", said))
    assert clinic.finds("wrong-runtime", "needs Java 99").fixable
    assert len(starts(clinic)) == 2


def test_mirror_that_refuses(clinic):
    said = "error: Failed to fetch: `http://127.0.0.1:1/notes/`\n  Caused by: HTTP status client error (403 Forbidden)"
    clinic.add(
        clinic.program("bin/uvx", failing_unless("'-i' not in sys.argv", said)), "-i", "http://127.0.0.1:1", "notes"
    )
    assert not clinic.finds("download-failed", "uv cannot download", "never ran").fixable
    assert clinic.cures("default registry") == SEARCH


def test_one_of_two_variables_is_enough(clinic):
    clinic.add_server(failing_unless("'NOTES_TOKEN' in os.environ", "Error: NOTES_KEY or NOTES_TOKEN is required"))
    clinic.finds("missing-env", "one of the variables")
    assert clinic.cures("NOTES_TOKEN", {"NOTES_TOKEN": "abc"}) == SEARCH


def test_diagnosis_stops_at_its_limit_and_says_so(clinic, monkeypatch):
    monkeypatch.setattr(runner, "MOST_STARTS", 1)
    clinic.add_server(COUNTS, "sys.exit('Error: no index')")
    clinic.finds("crash", "no index", "reached its limit")
    assert len(starts(clinic)) == 2


@pytest.mark.parametrize(
    ("said", "root"),
    [
        (
            traceback("ModuleNotFoundError: No module named 'tzdata'")
            + "\n\nDuring handling of the above exception, another exception occurred:\n\n"
            + traceback("LookupError: no time zone CST"),
            "no time zone CST",
        ),
        ("Error: the browser is not running. Please start it, or set BROWSER_URL", "not running"),
    ],
)
def test_what_an_error_mentions_in_passing_is_not_its_cause(clinic, said, root):
    clinic.add(clinic.program("bin/uvx", failing_unless("False", said)), "notes")
    clinic.finds("crash", root)
