"""What `import` and `install --from` write, for snippets and entries that need more than copying."""

import json

import pytest


def snippet(sandbox, *blocks):
    configs = (
        json.dumps({"mcpServers": {name: {"command": "npx", "args": [package]} for name, package in block.items()}})
        for block in blocks
    )
    return str(sandbox.write("README.md", "\nOr:\n".join(f"```json\n{config}\n```" for config in configs)))


@pytest.mark.parametrize(("options", "name"), [((), "notes"), (("--pick", "2"), "dev"), (("--name", "dev"), "dev")])
def test_one_form_of_a_server_is_installed(sandbox, entries, options, name):
    readme = snippet(sandbox, {"notes": "notes-mcp"}, {"dev": "./build"})
    sandbox.run("import", readme, "--client", "cursor", "--no-check", *options)
    assert list(entries("cursor")) == [name]


@pytest.mark.parametrize(("given", "name"), [("Notes for Teams", "notes-for-teams"), ("笔记", "jotter")])
def test_a_name_that_a_client_refuses_is_replaced_in_all(sandbox, entries, given, name):
    readme = snippet(sandbox, {given: "jotter-mcp"})
    result = sandbox.run("import", readme, "--client", "codex", "--client", "cursor", "--no-check")
    assert list(entries("codex")) == list(entries("cursor")) == [name]
    assert f"installed as {name}" in result.stderr


def test_two_servers_never_get_one_name(sandbox, entries):
    readme = snippet(sandbox, {"a b": "one", "A B": "two"})
    assert "same name" in sandbox.run("import", readme, "--client", "codex", "--no-check", expect=2).stderr
    assert entries("codex") == {}


def test_a_copy_asks_for_the_inputs_of_vs_code(sandbox, service, entries):
    inputs = [{"id": "site", "type": "promptString"}, {"id": "zone", "type": "promptString", "default": "eu"}]
    server = {"type": "http", "url": "https://${input:site}.example.com/${input:zone}"}
    path = service.configs.file("vscode").path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"inputs": inputs, "servers": {"far": server}}))
    copy = ("install", "far", "--from", "vscode", "--client", "cursor", "--no-check")
    assert "site" in sandbox.run(*copy, expect=2).stderr
    sandbox.run(*copy, "--set", "site=acme")
    assert entries("cursor")["far"].url == "https://acme.example.com/eu"
