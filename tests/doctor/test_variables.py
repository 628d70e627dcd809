"""Variables that are absent, withheld, not expanded, or still a sample."""

import pytest

from tests.support.broken_servers import PYTHON, failing_unless

SEARCH = ["search"]
DESKTOP = "claude-desktop"
SECRET = "s3cr3t-0123456789"
CHECKS_TOKEN = failing_unless(f"os.environ.get('NOTES_TOKEN') == {SECRET!r}", "Error: 401 Unauthorized")


@pytest.mark.parametrize(
    "said",
    [
        "Error: NOTES_DB environment variable is required",
        "fatal: $NOTES_DB is not set\nExiting.",
        "Missing required environment variables:\n  - NOTES_DB",
        '{"level":"error","msg":"env NOTES_DB must be provided"}',
        "错误：请设置环境变量NOTES_DB",
        "Cannot start without NOTES_DB.",
        "usage: NOTES_DB=<file> notes-server",
        'ZodError: [\n  {\n    "path": [\n      "NOTES_DB"\n    ],\n    "message": "Required"\n  }\n]',
        "ValidationError: 1 validation error for Settings\nnotes_db\n  Field required [type=missing]",
        "INFO loading LOG_LEVEL\nRuntimeError: expected a path in NOTES_DB, got None",
    ],
)
def test_variable_that_the_server_asks_for(clinic, said):
    clinic.add_server(failing_unless("'NOTES_DB' in os.environ", said))
    finding = clinic.finds("missing-env", "The server needs the variable NOTES_DB")
    assert finding.title.endswith("NOTES_DB") and not finding.fixable


@pytest.mark.parametrize(
    "code",
    [
        "os.environ['NOTES_DB']",
        "os.environ.get('NOTES_DB').strip()",
        "if not os.getenv('NOTES_DB'):\n  sys.exit('The database is not configured')",
    ],
)
def test_variable_that_the_server_takes_for_granted(clinic, code):
    clinic.add_server(code)
    clinic.finds("missing-env", "needs the variable NOTES_DB")
    assert clinic.cures("Enter the value", {"NOTES_DB": "notes.db"}) == SEARCH


def test_variable_that_a_wrapper_asks_for(clinic):
    clinic.add("sh", "-c", f": \"${{NOTES_DB:?}}\"; exec {PYTHON} '{clinic.script()}'", client="codex")
    clinic.finds("missing-env", "needs the variable NOTES_DB")


@pytest.mark.parametrize("written", ["NOTES_APIKEY", "NOTES_API_KEY "])
def test_misspelt_variable_is_renamed(clinic, written):
    clinic.add_server("os.environ['NOTES_API_KEY']", env={written: SECRET})
    clinic.finds("missing-env", "needs the variable NOTES_API_KEY", "similar name")
    assert clinic.heals() == SEARCH
    assert clinic.entry.env == {"NOTES_API_KEY": SECRET}


@pytest.mark.parametrize(
    "code",
    [
        "print('Warning: LOG_LEVEL is not set', file=sys.stderr); 1 / 0",
        "print('CACHE_DIR not set, using /tmp', file=sys.stderr); sys.exit('Error: the index is damaged')",
        "print(MAX_SIZE)",
        "{}['DEFAULT_PROFILE']",
        failing_unless("False", "Error: SQLITE_CANTOPEN: missing database"),
    ],
)
def test_capitals_in_a_crash_are_not_a_variable(clinic, code):
    clinic.add_server(code)
    clinic.finds("crash", "fails as it starts")


def test_container_is_not_given_the_entrys_variable(clinic):
    docker = clinic.program("bin/docker", failing_unless("'NOTES_DB' in sys.argv", "NOTES_DB is not set"))
    clinic.add(docker, "run", "-i", "notes:1", env={"NOTES_DB": "a.db"})
    clinic.finds("missing-env", "needs the variable NOTES_DB")
    assert clinic.heals() == SEARCH


def test_env_file_that_is_gone_stops_vs_code(clinic):
    clinic.add_server(client="vscode", envFile="${userHome}/gone.env")
    clinic.finds("missing-env", "The file with the server's variables cannot be read", "gone.env")
    assert clinic.cures("Choose the file", {"file": str(clinic.sandbox.write("real.env", "A=1"))}) == SEARCH


@pytest.mark.parametrize(
    ("client", "failure"),
    [
        ("codex", "sys.exit('cannot connect')"),
        ("codex", "time.sleep(600)"),
        (DESKTOP, "TOOLS = []"),
    ],
)
def test_withheld_variable_is_found_by_bisection(clinic, no_late_tools, client, failure):
    clinic.env = {f"OTHER_{n}": "1" for n in range(3)} | {"JAVA_HOME": "/opt/java"}
    clinic.add_server(f"if 'JAVA_HOME' not in os.environ: {failure}", client=client)
    clinic.finds("env-stripped", "does not pass your JAVA_HOME on to the server")
    assert clinic.heals() == SEARCH
    passed = (clinic.entry.extra.get("env_vars"), clinic.entry.env)
    assert passed == ((["JAVA_HOME"], {}) if client == "codex" else (None, {"JAVA_HOME": "/opt/java"}))


def test_two_withheld_variables(clinic):
    clinic.env = {"DISPLAY": ":9", "OTHER": "1", "XDG_RUNTIME_DIR": "/run/user/9"}
    clinic.add_server("os.environ['DISPLAY'], os.environ['XDG_RUNTIME_DIR']", client="codex")
    clinic.finds("env-stripped", "DISPLAY, XDG_RUNTIME_DIR")
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_withheld_secret_is_passed_by_name(clinic, client):
    clinic.env["NOTES_TOKEN"] = SECRET
    clinic.add_server(CHECKS_TOKEN, client=client)
    clinic.finds("env-stripped", "NOTES_TOKEN")
    assert clinic.heals() == SEARCH
    assert SECRET not in clinic.file.path.read_text()


@pytest.mark.parametrize(
    ("name", "value"), [("NOTES_TOKEN", SECRET), ("HTTPS_PROXY", f"http://me:{SECRET}@127.0.0.1:9")]
)
def test_withheld_secret_is_copied_only_if_the_user_says_so(clinic, name, value):
    clinic.env[name] = value
    clinic.add_server(f"os.environ[{name!r}]", client=DESKTOP)
    clinic.finds("env-stripped", name)
    clinic.is_left_alone()
    assert clinic.cures("Pass") == SEARCH


@pytest.mark.parametrize(
    ("client", "reference"),
    [
        ("codex", "${NOTES_TOKEN}"),
        ("claude-code", "${env:NOTES_TOKEN}"),
        ("cursor", "%NOTES_TOKEN%"),
    ],
)
def test_reference_in_another_clients_syntax(clinic, client, reference):
    clinic.env["NOTES_TOKEN"] = SECRET
    clinic.add_server(CHECKS_TOKEN, client=client, env={"NOTES_TOKEN": reference})
    clinic.finds("unexpanded-variable", f"passes {reference} on as it is", "401")
    assert clinic.heals() == SEARCH
    assert SECRET not in clinic.file.path.read_text()


def test_reference_to_a_secret_in_a_client_without_variables(clinic):
    clinic.env["NOTES_TOKEN"] = SECRET
    clinic.add_server(CHECKS_TOKEN, client=DESKTOP, env={"NOTES_TOKEN": "${NOTES_TOKEN}"})
    clinic.finds("unexpanded-variable", "Claude Desktop passes ${NOTES_TOKEN} on as it is")
    clinic.is_left_alone()
    assert clinic.cures("Enter the value", {"NOTES_TOKEN": SECRET}) == SEARCH


@pytest.mark.parametrize("home", ["$HOME", "${userHome}"])
def test_reference_in_a_path(clinic, home):
    clinic.script()
    clinic.add(PYTHON, f"{home}/notes/server.py", client=DESKTOP)
    clinic.finds("unexpanded-variable", f"passes {home} on as it is")
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize("said", ["NOTES_TOKEN is not set", "Something went wrong"])
def test_reference_to_a_variable_that_is_not_set(clinic, said):
    clinic.add_server(failing_unless("os.environ['NOTES_TOKEN'].isalnum()", said), env={"NOTES_TOKEN": "${env:MINE}"})
    clinic.finds("unexpanded-variable", "${env:MINE} has no value in Cursor")


def test_reference_is_only_a_warning_while_tools_are_listed(clinic):
    clinic.add_server(client=DESKTOP, env={"NOTES_TOKEN": "${NOTES_TOKEN}"})
    clinic.finds("unexpanded-variable", "on as it is", verdict="warning")
    assert clinic.report.tool_names == SEARCH


def test_dollar_signs_that_are_meant(clinic):
    script = f'exec {PYTHON} "$HOME/notes/server.py"'
    clinic.script()
    clinic.add("sh", "-c", script, client="codex", env={"PASSWORD": "pa$word", "PRICE": "$5"})
    clinic.finds_nothing()


@pytest.mark.parametrize("sample", ["<YOUR_TOKEN>", "你的密钥"])
def test_sample_key(clinic, sample):
    clinic.add_server(CHECKS_TOKEN, env={"NOTES_TOKEN": sample})
    assert not clinic.finds("placeholder", "A sample value was left in the entry", sample).fixable
    assert clinic.cures("Enter the value", {"env.NOTES_TOKEN": SECRET}) == SEARCH


@pytest.mark.parametrize("code", ["os.listdir(sys.argv[1])", failing_unless("os.path.isdir(sys.argv[1])", "Bad root")])
def test_sample_folder_suggests_the_users_own(clinic, code):
    clinic.add_server(code, args=["/Users/username/notes"])
    finding = clinic.finds("placeholder", "A sample value", "/Users/username/notes")
    assert finding.fixes[0].questions[0].default == str(clinic.home / "notes")
    assert clinic.cures("Enter the value") == SEARCH


def test_sample_script(clinic):
    clinic.add(PYTHON, "/ABSOLUTE/PATH/TO/server.py")
    clinic.finds("placeholder", "A sample value", "/ABSOLUTE/PATH/TO")


def test_sample_is_only_a_warning_while_tools_are_listed(clinic):
    clinic.add_server(env={"NOTES_TOKEN": "YOUR_TOKEN_HERE"})
    clinic.finds("placeholder", "A sample value", verdict="warning")


@pytest.mark.parametrize(
    "code",
    [
        "tools_list = lambda params: {'error': {'code': -32000, 'message': 'NOTES_DB is not set'}}",
        "TOOLS = []; print('Warning: NOTES_DB not set, so no tools are registered', file=sys.stderr)",
        "sys.exit(\"IllegalArgumentException: Could not resolve placeholder 'NOTES_DB'\")",
        "os.write(2, '错误：未设置环境变量 NOTES_DB，请检查配置'.encode('gbk')); sys.exit(1)",
    ],
    ids=["in-the-listing", "empty-list", "spring", "gbk"],
)
def test_variable_is_asked_for_in_another_place_or_form(clinic, no_late_tools, code):
    clinic.add_server(code)
    clinic.finds("missing-env", "needs the variable NOTES_DB")
