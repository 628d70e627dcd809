"""A client is one module: nothing else in the source names one, and no trait that matters is left to a default."""

import ast
import dataclasses
from pathlib import Path

import pytest

import mcptray
import mcptray_servers
from mcptray.clients import known
from mcptray.clients.behaviour import Behaviour
from mcptray.clients.dialects import Dialect
from mcptray.clients.table import CLIENT_IDS
from mcptray.clients.traits import Client

KNOWN = Path(known.__file__).parent
# Where "cursor" is the protocol's word for a place in a paged list.
PAGING = (ast.Dict, ast.Subscript, ast.Call)


def named_clients(source):
    """The ids that stand as strings, and the imports of a client's module."""
    for parent in ast.walk(ast.parse(source)):
        if isinstance(parent, ast.ImportFrom | ast.Import) and "clients.known" in ast.unparse(parent):
            yield ast.unparse(parent)
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.Constant) and node.value in CLIENT_IDS:
                is_paging = isinstance(parent, PAGING) and "client" not in ast.unparse(parent).lower()
                if not (node.value == "cursor" and is_paging):
                    yield node.value


def test_no_client_is_named_outside_its_module():
    paths = [path for package in (mcptray, mcptray_servers) for path in Path(package.__file__).parent.rglob("*.py")]
    found = {str(path): list(named_clients(path.read_text("utf-8"))) for path in paths if path.parent != KNOWN}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        'it.id == "cursor"',
        'X = ("cursor",)',
        'client_by_id("cursor")',
        'X = {"zed": 1}',
        "import mcptray.clients.known.zed",
    ],
)
def test_that_check_sees_a_client(source):
    assert list(named_clients(source))


def test_each_module_is_the_client_of_its_name():
    assert sorted(path.stem.replace("_", "-") for path in KNOWN.glob("[!_]*.py")) == sorted(CLIENT_IDS)


@pytest.mark.parametrize(
    ("kind", "traits"),
    [
        (Client, "user_files project_file syntax key tolerance dialect names variables features trust behaviour logs"),
        (Behaviour, "unix_variables windows_variables start_folder start_seconds first_id untyped_url outcomes"),
        (Dialect, "honours_cwd"),
    ],
)
def test_a_new_client_must_state_what_matters(kind, traits):
    required = {it.name for it in dataclasses.fields(kind) if it.default is it.default_factory is dataclasses.MISSING}
    assert set(traits.split()) <= required
