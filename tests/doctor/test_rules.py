"""What holds for every rule and every signature."""

import ast
import importlib
import inspect
from collections.abc import Iterator
from pathlib import Path

import pytest

import mcptray.doctor
from mcptray.doctor.config.revision import Fault
from mcptray.doctor.findings import Finding
from mcptray.doctor.rules import RULES, When
from mcptray.doctor.signatures import Signature

LISTED = {rule for rules in RULES.values() for rule in rules}
PACKAGE = Path(mcptray.doctor.__file__).parent
MODULES = sorted(
    {rule.__module__ for rule in LISTED}
    | {f"mcptray.doctor.stdio.rules.{path.stem}" for path in PACKAGE.glob("stdio/rules/[a-z]*.py")}
)
READS = {"open", "exists", "isfile", "isdir", "is_file", "is_dir", "read_text", "read_bytes", "glob", "stat"}
READS |= {"realpath", "iterdir", "listdir", "find_command", "read_content", "spawn", "own_program"}


@pytest.mark.parametrize("sign", Signature)
def test_a_signature_matches_its_sample_and_not_a_healthy_start(sign):
    assert sign.search(sign.sample)
    assert not sign.search("Notes MCP server 1.2.0 running on stdio")


def test_every_rule_is_listed_and_has_the_one_shape():
    def is_rule(function):
        shape = inspect.signature(function)
        return len(shape.parameters) == 1 and shape.return_annotation in (
            Iterator[Finding],
            Iterator[Fault],
            "Iterator[Finding]",
        )

    functions = (item for name in MODULES for item in vars(importlib.import_module(name)).items())
    assert {it for name, it in functions if inspect.isfunction(it) and name[0] != "_" and is_rule(it)} == LISTED
    assert RULES.keys() == set(When)


@pytest.mark.parametrize("name", MODULES)
def test_rules_do_not_read_the_disk(name):
    nodes = ast.walk(ast.parse(inspect.getsource(importlib.import_module(name))))
    assert not READS & {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}
