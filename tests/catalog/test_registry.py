import asyncio
import hashlib

import pytest

from mcptray.catalog import registry as registry_module
from mcptray.catalog.client_entry import checked_values
from mcptray.catalog.published import draft_for, published_server
from mcptray.common.errors import McptrayError, NotFoundError
from tests.support.bundles import write_bundle
from tests.support.registry import package, published


def search(service, words, cursor=""):
    return asyncio.run(service.installing.search(words, cursor))


def entry_for(values=None, **fields):
    server = published_server(published("io.example/notes-mcp", **fields))
    draft = draft_for(server, server.way())
    return draft.filled(checked_values(draft, values or {}))


def test_a_search_is_paged_and_leaves_out_deleted_servers(service, registry):
    registry.items = [published(f"io.example/notes-{number}") for number in range(40)]
    registry.items += [published("io.example/notes-gone", status="deleted"), published("io.example/other")]
    first = search(service, "Notes")
    second = search(service, "Notes", first.cursor)
    assert (len(first.servers), len(second.servers), second.cursor) == (30, 10, "")


def test_further_words_are_matched_in_the_description(service, registry):
    registry.items = [published(f"io.example/notes-{number}") for number in range(40)]
    registry.items += [published("io.example/notes-x", description="Syncs with Git.")]
    assert [server.name for server in search(service, "git notes").servers] == ["io.example/notes-x"]


def test_answers_are_cached_and_serve_when_it_is_out_of_reach(service, registry, monkeypatch):
    registry.items = [published("io.example/notes")]
    assert search(service, "notes") == search(service, "notes")
    assert len(registry.requests) == 1

    monkeypatch.setattr(registry_module, "FRESH_SECONDS", 0)
    registry.failure = (503, b"")
    page = search(service, "notes")
    assert page.stale_since and len(page.servers) == 1
    with pytest.raises(McptrayError, match="cannot be reached: HTTP 503"):
        search(service, "other")


@pytest.mark.parametrize(("content", "is_kept"), [('{"version": 2}', True), ('{"version": 1, "body": 0}', False)])
def test_a_cached_answer_that_cannot_be_used_is_fetched_again(service, registry, content, is_kept):
    registry.items = [published("io.example/notes")]
    first = search(service, "notes")
    (cached,) = service.host.data_dir.glob("cache/registry/*")
    cached.write_text(content)
    assert search(service, "notes") == first
    assert (cached.read_text() == content) == is_kept


@pytest.mark.parametrize(
    "failure", [(200, b"<html>Sign in to the Wi-Fi</html>"), (200, {"ok": 1}), (404, b""), (302, b"")]
)
def test_an_address_that_is_no_registry_is_named_and_not_followed(service, registry, failure):
    registry.failure = failure
    with pytest.raises(McptrayError, match=r"(?s)127\.0\.0\.1.*address in Preferences"):
        search(service, "notes")
    assert len(registry.requests) == 1
    registry.failure = None
    assert search(service, "notes").servers == ()


def test_one_server_by_its_name(service, registry):
    registry.items = [published("io.example/notes")]
    assert asyncio.run(service.installing.published("io.example/notes")).version == "1.2.3"
    assert registry.requests == ["/v0.1/servers/io.example%2Fnotes/versions/latest"]
    with pytest.raises(NotFoundError):
        asyncio.run(service.installing.published("io.example/notes", "9.9"))


@pytest.mark.parametrize(
    ("described", "line"),
    [
        (package("npm", "@acme/notes", version="2.0.0"), "npx -y @acme/notes@2.0.0"),
        (
            package("npm", "notes", version="latest", runtimeArguments=[{"type": "positional", "value": "-y"}]),
            "npx -y notes@1.2.3",
        ),
        (package("pypi", "notes"), "uvx notes@1.2.3"),
        (package("oci", "example.com:5000/notes"), "docker run -i --rm example.com:5000/notes:1.2.3"),
        (package("oci", "acme/notes:7", environmentVariables=[{"name": "A"}]), "docker run -i --rm -e A acme/notes:7"),
        (
            package("nuget", "Notes", packageArguments=[{"type": "positional", "value": "go"}]),
            "dnx --yes Notes@1.2.3 -- go",
        ),
    ],
)
def test_the_version_is_pinned(described, line):
    entry = entry_for(packages=[described])
    assert (entry.name, " ".join([entry.command, *entry.args])) == ("notes", line)


def test_variables_and_arguments_make_the_form():
    arguments = [
        {"type": "named", "name": "--mode", "choices": ["a", "b"], "default": "a"},
        {"type": "named", "name": "--port", "format": "number"},
        {"type": "named", "name": "--loud", "format": "boolean", "default": "false"},
        {"type": "named", "name": "--tag", "valueHint": "tag", "isRepeated": True},
        {"type": "named", "name": "--mount", "value": "src={source},ro", "variables": {"source": {}}},
        {"type": "positional", "valueHint": "target", "isRequired": True},
    ]
    variables = [
        {"name": "KEY", "isSecret": True, "isRequired": True},
        {"name": "LEVEL"},
        {"name": "FIXED", "value": "1"},
    ]
    packages = [package("pypi", "notes", packageArguments=arguments, environmentVariables=variables)]

    least = entry_for({"KEY": "k", "target": "t"}, packages=packages)
    assert (least.args[1:], least.env) == (("--mode", "a", "t"), {"KEY": "k", "FIXED": "1"})
    values = {"KEY": "k", "target": "t", "port": "80", "loud": "true", "tag": ["x", "y"], "source": "/s"}
    most = entry_for(values, packages=packages)
    assert " ".join(most.args[1:]) == "--mode a --port 80 --loud true --tag x --tag y --mount src=/s,ro t"


def test_a_remote_with_variables_in_its_address_and_headers():
    headers = [{"name": "Authorization", "value": "Bearer {key}", "isSecret": True, "isRequired": True}]
    remote = {"type": "sse", "url": "https://{team}.example.com/sse", "variables": {"team": {}}, "headers": headers}
    entry = entry_for({"team": "a", "key": "k"}, remotes=[remote])
    assert (entry.url, entry.transport, entry.headers) == (
        "https://a.example.com/sse",
        "sse",
        {"Authorization": "Bearer k"},
    )


def test_packages_that_cannot_be_installed_are_not_offered():
    listening = package("npm", "a") | {"transport": {"type": "streamable-http"}}
    server = published_server(
        published("a/b", packages=[listening, package("cargo", "a"), package("npm", "--call=x"), 7])
    )
    with pytest.raises(McptrayError, match="README"):
        server.way()


def test_a_bundle_is_held_to_its_checksum(service, registry, tmp_path):
    registry.files["/a.mcpb"] = content = write_bundle(tmp_path / "a.mcpb").read_bytes()

    def draft(checksum):
        described = package("mcpb", f"{registry.url}/a.mcpb", fileSha256=checksum)
        server = published_server(published("a/b", packages=[described]))
        return asyncio.run(service.installing.draft_from_registry(server, server.way()))

    assert draft(hashlib.sha256(content).hexdigest()).name == "teller"
    for checksum in ("0" * 64, ""):
        with pytest.raises(McptrayError, match="checksum"):
            draft(checksum)


def test_search_and_import_on_the_command_line(sandbox, registry, entries):
    registry.items = [published(f"io.example/notes-{n}", packages=[package("npm", f"notes-{n}")]) for n in range(40)]
    found = sandbox.json("search", "notes", "--limit", "35")
    assert (len(found["servers"]), found["more"]) == (35, True)
    assert found["servers"][0]["ways"] == [{"type": "npm", "identifier": "notes-0"}]

    sandbox.run("import", "--registry", "io.example/notes-1", "--client", "cursor", "--name", "mine", "--no-check")
    assert entries("cursor")["mine"].args[-1] == "notes-1@1.2.3"


def test_search_when_offline(sandbox, registry):
    registry.close()
    assert "cannot be reached" in sandbox.run("search", "notes", expect=1).stderr
    partly = sandbox.run("search", "maps")
    assert "baidu-maps" in partly.stdout and "cannot be reached" in partly.stderr


SOURCE = "https://packages.example.com"


@pytest.mark.parametrize(
    ("kind", "name", "source", "line"),
    [
        ("npm", "@acme/notes", f"{SOURCE}/", f"-y --registry {SOURCE} @acme/notes@1.2.3"),
        ("pypi", "notes", SOURCE, f"--index {SOURCE}/simple --default-index {SOURCE}/simple notes@1.2.3"),
        ("pypi", "notes", f"{SOURCE}/a", f"--index {SOURCE}/a --default-index {SOURCE}/a notes@1.2.3"),
        ("nuget", "Notes", SOURCE, f"--yes Notes@1.2.3 --source {SOURCE}/v3/index.json"),
        ("nuget", "Notes", "https://api.nuget.org/v3/index.json", "--yes Notes@1.2.3"),
        ("oci", "acme/notes", f"{SOURCE}:5000", "run -i --rm packages.example.com:5000/acme/notes:1.2.3"),
        ("oci", "images.example.com/notes:7", SOURCE, "run -i --rm images.example.com/notes:7"),
        ("oci", "acme/notes", "https://docker.io", "run -i --rm acme/notes:1.2.3"),
    ],
)  # fmt: skip
def test_a_package_comes_from_its_own_registry(service, registry, kind, name, source, line):
    registry.items = [published("io.example/notes", packages=[package(kind, name, registryBaseUrl=source)])]
    server = asyncio.run(service.installing.published("io.example/notes"))
    assert " ".join(draft_for(server, server.way()).entry.args) == line


def test_the_public_registry_leaves_the_users_mirror_in_place(service, registry, monkeypatch):
    monkeypatch.setattr("mcptray.service.installing.PUBLIC_REGISTRY", registry.url)
    packages = [package(kind, "notes", registryBaseUrl=SOURCE) for kind in ("npm", "pypi", "oci")]
    registry.items = [published("io.example/notes", packages=packages)]
    (server,) = search(service, "notes").servers
    lines = [" ".join(draft_for(server, way).entry.args) for way in server.ways]
    assert lines == ["-y notes@1.2.3", "notes@1.2.3", "run -i --rm packages.example.com/notes:1.2.3"]


@pytest.mark.parametrize("source", ["--call=x", "packages.example.com", "https://[", "file:///tmp"])
def test_a_package_with_an_unusable_registry_is_not_offered(source):
    assert published_server(published("a/b", packages=[package("npm", "a", registryBaseUrl=source)])).ways == ()


@pytest.mark.parametrize(
    ("argument", "values", "words"),
    [
        ({"format": "boolean", "default": "true"}, {}, "--x true"),
        ({"format": "boolean", "default": "true"}, {"x": "no"}, "--x false"),
        ({"format": "boolean"}, {"x": "false"}, "--x false"),
        ({"format": "boolean"}, {}, ""),
        ({"format": "boolean", "default": "false"}, {"x": False}, ""),
        ({"format": "boolean", "default": "false", "isRequired": True}, {}, "--x false"),
        ({"description": "Use stdio", "isRequired": True}, {}, "--x"),
        ({"description": "Enable writing"}, {"x": "true"}, "--x"),
        ({"description": "Enable writing"}, {"x": "false"}, ""),
        ({"description": "The port", "isRequired": True}, {"x": "80"}, "--x 80"),
        ({"value": "shots/{date}.png"}, {}, "--x shots/{date}.png"),
        ({"value": "{a}/{b}", "variables": {"a": {}}}, {"a": "1"}, "--x 1/{b}"),
        ({"value": "{a}", "variables": {"a": {"value": "fixed"}}}, {}, "--x fixed"),
        ({"value": "s={a}", "variables": {"a": {}}, "isRepeated": True}, {"a": ["1", "2"]}, "--x s=1 --x s=2"),
    ],
)
def test_a_named_argument(argument, values, words):
    packages = [package("pypi", "notes", packageArguments=[{"type": "named", "name": "--x", **argument}])]
    assert " ".join(entry_for(values, packages=packages).args[1:]) == words


def test_undeclared_braces_stay_in_a_variable():
    packages = [package("npm", "notes", environmentVariables=[{"name": "FORMAT", "value": "{time} {message}"}])]
    assert entry_for(packages=packages).env == {"FORMAT": "{time} {message}"}
