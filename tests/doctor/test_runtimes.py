"""The wrong Python, the wrong Node, and packages that a launcher cannot get or run."""

import sys
import venv
from pathlib import Path

import pytest

from tests.support.broken_servers import PYTHON, failing_unless
from tests.support.doctoring import not_on_windows

SEARCH = ["search"]
DESKTOP = "claude-desktop"


def environment_with(clinic, at, module):
    """A real virtual environment. Returns its interpreter."""
    venv.create(clinic.home / at, symlinks=sys.platform != "win32")
    python = clinic.home / at / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    (packages_of(python) / f"{module}.py").touch()
    return python


def packages_of(python):
    return next(python.parents[1].rglob("site-packages"))


@pytest.mark.parametrize(
    ("environment", "script"),
    [
        ("notes/.venv", "notes/server.py"),
        ("notes/env", "notes/src/notes/server.py"),
        (".virtualenvs/notes", "notes/s.py"),
    ],
)
def test_package_is_only_in_the_projects_environment(clinic, environment, script):
    python = environment_with(clinic, environment, "notes_index")
    clinic.add(PYTHON, clinic.script("import notes_index", at=script), client=DESKTOP)
    clinic.finds("wrong-python", "This Python does not have the module notes_index", "ModuleNotFoundError")
    assert clinic.heals() == SEARCH
    assert clinic.entry.command == str(python)


@not_on_windows
def test_clients_path_gives_another_python_than_the_shells(clinic):
    clinic.env["PATH"] = clinic.path_with(environment_with(clinic, "conda", "notes_index"))
    clinic.add("python3", clinic.script("import notes_index"), client=DESKTOP)
    clinic.finds("wrong-python", "does not have the module notes_index")
    assert clinic.heals() == SEARCH


def test_wrapper_forgets_to_activate_the_environment(clinic):
    environment_with(clinic, "notes/.venv", "notes_index")
    wrapper = clinic.shell_script("notes/run.sh", f"exec python3 '{clinic.script('import notes_index')}'")
    clinic.add(wrapper, client="codex", env={"PATH": PYTHON.rpartition("/")[0]})
    clinic.finds("wrong-python", "does not have the module notes_index")
    assert clinic.heals() == SEARCH


def test_projects_environment_is_tried_whatever_the_failure(clinic):
    environment_with(clinic, "notes/.venv", "notes_index")
    clinic.add_server("try: import notes_index\nexcept ImportError: sys.exit('No backend')")
    clinic.finds("wrong-python", "started with the wrong Python", "No backend")
    assert clinic.heals() == SEARCH


def test_script_imports_its_own_package(clinic):
    clinic.sandbox.write("notes/src/notes_index/store.py", "")
    clinic.add(PYTHON, clinic.script("import notes_index.store", at="notes/src/notes_index/server.py"))
    clinic.finds("working-directory", "does not find the server's own package notes_index", str(Path("notes/src")))
    assert clinic.heals() == SEARCH


def test_server_that_catches_its_import_error(clinic):
    environment_with(clinic, "notes/.venv", "notes_index")
    clinic.add_server("try: import notes_index\nexcept ImportError: sys.exit('Please run: pip install notes-index')")
    clinic.finds("wrong-python", "started with the wrong Python", "pip install notes-index")
    assert clinic.heals() == SEARCH


def test_package_that_is_nowhere_is_installed_only_if_the_user_says_so(clinic):
    clinic.sandbox.write("notes/requirements.txt", "notes-index\n")
    clinic.add_server("import notes_index")
    finding = clinic.finds("wrong-python", "does not have the module notes_index")
    assert [(fix.change.argv[1:4], fix.automatic) for fix in finding.fixes] == [(("-m", "pip", "install"), False)]
    clinic.is_left_alone()


def test_uv_with_too_old_a_python(clinic):
    said = "Because the current Python version (3.9.6) does not satisfy Python>=3.10 and notes depends on Python>=3.10"
    clinic.add(clinic.program("bin/uvx", failing_unless("'>=3.10' in sys.argv", said)), "notes")
    clinic.finds("wrong-python", "needs a newer Python", "3.9.6")
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize(
    ("launcher", "args", "error"),
    [
        ("uvx", ["notes-mcp", "--verbose"], "ModuleNotFoundError: No module named 'mcp.server.fastmcp'"),
        ("uv", ["run", "server.py"], "AttributeError: 'Server' object has no attribute 'list_tools'"),
        ("uvx", ["--from", "notes", "notes-mcp"], "ImportError: cannot import name 'McpError' from 'mcp.shared'"),
    ],
)
def test_server_for_sdk_1_gets_sdk_2(clinic, launcher, args, error):
    is_pinned = "'mcp<2' in sys.argv[:next(n for n, a in enumerate(sys.argv) if a in ('notes-mcp', 'server.py'))]"
    clinic.add(clinic.program(f"bin/{launcher}", failing_unless(is_pinned, error)), *args)
    clinic.finds("python-sdk-2", "written for mcp 1, and gets mcp 2", error)
    assert clinic.heals() == SEARCH


def test_pin_becomes_the_fault_once_the_server_is_ported(clinic):
    said = "ImportError: cannot import name 'MCPServer' from 'mcp.server'"
    clinic.add(clinic.program("bin/uvx", failing_unless("'mcp<2' not in sys.argv", said)), "--with", "mcp<2", "notes")
    clinic.finds("python-sdk-2", "now needs mcp 2")
    assert clinic.heals() == SEARCH
    assert clinic.entry.args == ("notes",)


def test_file_called_mcp_is_not_taken_for_the_new_sdk(clinic):
    clinic.sandbox.write("notes/mcp.py", "")
    clinic.add_server("from mcp.server.fastmcp import FastMCP")
    clinic.finds("crash", "imported in place of the mcp package", str(Path("notes/mcp.py")))


def node(clinic, version):
    """A stand-in that runs Python, and tells the script which Node it is."""
    text = f'[ "$1" = --version ] && echo v{version}.1.0 && exit\nNODE={version} exec {PYTHON} "$@"'
    return clinic.shell_script(f".nvm/versions/node/v{version}.1.0/bin/node", text)


@pytest.mark.parametrize(
    "error",
    [
        "ReferenceError: TransformStream is not defined",
        "TypeError: items.toSorted is not a function",
        "This server needs Node.js 22 or later.",
    ],
)
def test_claude_desktop_picks_the_oldest_node(clinic, error):
    clinic.os = "macos"
    node(clinic, 16), node(clinic, 99)
    npx = failing_unless("os.environ['NODE'] == '99'", error)
    program = clinic.program(".nvm/versions/node/v99.1.0/bin/npx", npx, first_line="#!/usr/bin/env node\n")
    clinic.add(program, "-y", "notes", client=DESKTOP)
    clinic.finds("old-node", "Claude Desktop runs the server on Node 16, which is too old", error)
    assert clinic.heals() == SEARCH


def test_old_node_that_the_entry_names(clinic):
    clinic.add(node(clinic, 14), clinic.script(failing_unless("False", "ReferenceError: fetch is not defined")))
    clinic.finds("old-node", "Node 14", "fetch")


def test_warning_about_the_engine_is_not_blamed_for_another_failure(clinic):
    said = "npm warn EBADENGINE Unsupported engine { node: '>=99' }\nError: NOTES_DB is not set"
    clinic.add(node(clinic, 98), clinic.script(failing_unless("False", said)))
    clinic.finds("missing-env", "NOTES_DB")


def test_bug_on_a_current_node_is_a_crash(clinic):
    node(clinic, 99)
    clinic.add(node(clinic, 98), clinic.script(failing_unless("False", "ReferenceError: confg is not defined")))
    clinic.finds("crash", "fails as it starts", "confg")


@pytest.mark.parametrize(
    "error",
    [
        """Error: The module '/srv/node_modules/better-sqlite3/build/Release/better_sqlite3.node'
        was compiled against a different Node.js version using
        NODE_MODULE_VERSION 115. This version of Node.js requires
        NODE_MODULE_VERSION 127. Please try re-compiling or re-installing""",
        "Error: Could not locate the bindings file. Tried:\n → /srv/node_modules/sqlite3/build/node_sqlite3.node",
    ],
    ids=["version", "bindings"],
)
def test_native_module_of_another_node(clinic, error):
    node(clinic, 98)
    clinic.add(node(clinic, 99), clinic.script(failing_unless("os.environ['NODE'] == '98'", error)))
    clinic.finds("native-module", "was not built for this Node", "It runs on Node 99.1.0")
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize(
    ("launcher", "error"),
    [
        ("npx", "npm error code E404\nnpm error 404 Not Found - GET https://registry.example/notse - Not found"),
        ("bunx", "error: GET https://registry.example/notse - 404"),
        ("uvx", "  × No solution found:\n  ╰─▶ Because notse was not found in the package\n      registry and you..."),
    ],
)
def test_package_that_the_registry_lacks(clinic, launcher, error):
    clinic.add(clinic.program(f"bin/{launcher}", failing_unless("'notes' in sys.argv", error)), "-q", "notse")
    assert not clinic.finds("package-not-found", "The registry has no such package", "notse").fixable
    assert clinic.cures("Enter the name", {"package": "notes"}) == SEARCH


NPX = """
cache = os.environ.get("npm_config_cache") or os.path.expanduser("~/.npm")
folder = cache + "/_npx/15b07286cbcc3329/node_modules"
if not os.path.exists(folder):
    os.makedirs(folder + "/zod")
if not os.path.exists(folder + "/zod") or "notes@1.4.0" not in sys.argv and BROKEN_RELEASE:
    sys.exit(f"Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'zod' imported from {folder}/notes/index.js")
"""


def test_damaged_npx_cache(clinic):
    clinic.sandbox.write(".npm/_npx/15b07286cbcc3329/node_modules/notes/index.js", "")
    other = clinic.sandbox.write(".npm/_npx/0123456789abcdef/package.json", "{}")
    clinic.add(clinic.program("bin/npx", "BROKEN_RELEASE = False", NPX), "-y", "notes")
    clinic.finds("npx-cache", "npx's copy of the package is damaged", "With an empty cache")
    clinic.is_left_alone()
    assert clinic.cures("Download it again") == SEARCH
    assert other.exists()


def test_release_that_fails_with_an_empty_cache_too(clinic):
    clinic.add(clinic.program("bin/npx", "BROKEN_RELEASE = True", NPX), "-y", "notes@latest")
    clinic.finds("dependency-drift", "This release of the package", "Cannot find package 'zod'")
    assert clinic.cures("Choose a version", {"version": "1.4.0"}) == SEARCH


def test_release_goes_back_to_the_version_in_the_clients_log(clinic):
    replies = ['{"serverInfo":{"name":"notes","version":"1.4.0"}}', '{"tools":[{"name":"search"}]}']
    lines = [f'2025-01-01T09:00:00.000Z [notes] [info] Message from server: {{"result":{r}}}\n' for r in replies]
    clinic.write_desktop_log("".join(lines))
    clinic.add(clinic.program("bin/npx", "BROKEN_RELEASE = True", NPX), "-y", "notes", client=DESKTOP)
    clinic.finds("dependency-drift", "is broken")
    assert clinic.heals() == SEARCH
    assert clinic.entry.args == ("-y", "notes@1.4.0")


def test_tool_list_fails_with_an_internal_error(clinic):
    clinic.add_server("def tools_list(_): return {'error': {'code': -32603, 'message': 'v3Schema._def is undefined'}}")
    clinic.finds("dependency-drift", "fails when it is asked for its tools", "-32603 v3Schema")


def test_python_that_fails_sooner_is_no_fix(clinic):
    python = environment_with(clinic, "notes/.venv", "notes_index")
    clinic.add(python, clinic.script("import notes_index", "import notes_extras"))
    assert not clinic.finds("wrong-python", "does not have the module notes_extras").fixable


def test_python_that_fails_later_is_a_step_forward(clinic):
    environment_with(clinic, "notes/.venv", "notes_index")
    clinic.add_server("import notes_index", "import notes_extras")
    assert clinic.finds("wrong-python", "does not have the module notes_index").fixable


def test_script_for_mcp_1_catches_its_import_error(clinic):
    python = environment_with(clinic, "notes/.venv", "mcp")
    (packages_of(python) / "mcp-2.4.1.dist-info").mkdir()
    guarded = "try: from mcp.server.fastmcp import FastMCP\nexcept ImportError: sys.exit('请先安装 mcp')"
    clinic.add(python, clinic.script(guarded))
    clinic.finds("python-sdk-2", "written for mcp 1", "请先安装 mcp")
