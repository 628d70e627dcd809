import pytest

from mcptray.common.managed.locks import Copy
from mcptray.locking.differences import as_text, tool_changes
from mcptray.locking.requests import NotLockableError, Site
from mcptray.locking.versions import is_newer
from mcptray.model import ConfigFile, Entry, Installed


def site(host, words, **env):
    command, *args = words.split() if isinstance(words, str) else words
    return Site.of(host, Installed(ConfigFile("cursor", host.home / "mcp.json"), Entry("a", command, tuple(args), env)))


@pytest.mark.parametrize(
    ("words", "package", "others", "program", "runs"),
    [
        ("npx -y @a/b@^1.2 -p 80", ("@a/b", "^1.2", ""), (), "", "OURS -p 80"),
        (
            "npx --registry http://x -p a@1.0.0 --package=b run -- x",
            ("a", "1.0.0", "1.0.0"),
            ("b",),
            "run",
            "OURS -- x",
        ),
        ("npm exec --yes -- a@latest --flag", ("a", "", ""), (), "", "OURS --flag"),
        ("npm exec a -- --flag", ("a", "", ""), (), "", "OURS --flag"),
        ("cmd /c npx -y a@1 x", ("a", "1", ""), (), "", "OURS x"),
        (["cmd", "/d", "/c", 'npx -y a "x y"'], ("a", "", ""), (), "", "OURS x y"),
        (
            ["/bin/sh", "-c", 'cd "$0" && exec "$@"', "/", "uvx", "a"],
            ("a", "", ""),
            (),
            "a",
            '/bin/sh -c cd "$0" && exec "$@" / OURS',
        ),
        (
            "uvx -p 3.12 --with mcp>=1,<2,b[x,y] a[cli]@1.2 -v",
            ("a", "==1.2", "1.2"),
            ("mcp>=1,<2", "b[x,y]"),
            "a",
            "OURS -v",
        ),
        ("uv -q tool run --from=a==1.* b c", ("a", "==1.*", ""), (), "b", "OURS c"),
    ],
)
def test_what_a_command_asks_for(host, words, package, others, program, runs):
    found = site(host, words)
    request = found.request()
    assert (request.package.name, request.package.range, request.package.pin) == package
    assert (request.others, request.program) == (others, program)
    assert request.call.fits(found.command, found.launch.env)
    assert " ".join(request.call.through(Copy(program=["OURS"]), found.command)) == runs


@pytest.mark.parametrize(
    "words",
    [
        *(
            f"npx -y {spec}"
            for spec in (".", "./a", "/a", "C:\\a", "user/repo", "github:a/b", "a.tgz", "a@npm:b", "a@file:b")
        ),
        *(
            "npx --no-install a",
            "npx --prefix x a",
            "npm exec a --flag",
            "wsl npx -y a",
            "env A=1 uvx a",
            "npx -y local",
        ),
        *(
            "uvx --from . a",
            "uvx --from git+https://me:pw@x/a a",
            "uvx --with ./b a",
            "uvx --env-file x a",
            "uvx python",
        ),
        "uvx a-1-py3-none-any.whl",
    ],
)
def test_what_is_never_locked(host, sandbox, words):
    sandbox.write("node_modules/local/package.json", {})
    with pytest.raises(NotLockableError) as refusal:
        site(host, words).request()
    assert "pw" not in str(refusal.value)


def test_a_lock_stands_for_the_launchers_words_and_settings_only(host):
    call = site(host, "cmd /c npx -y a x", npm_config_registry="one", KEY="1").request().call
    assert call.fits(["cmd", "/c", "npx", "-y", "a", "other"], {"npm_config_registry": "one", "KEY": "2"})
    assert not call.fits(["cmd", "/c", "npx", "-y", "a", "x"], {"npm_config_registry": "two"})
    assert not call.fits(["cmd", "/c", "npx", "-y", "a@2", "x"], {"npm_config_registry": "one"})
    assert not call.fits(["cmd", "/c", "npx", "-y", "a", "%HOME%"], {"npm_config_registry": "one"})
    assert site(host, "cmd /c npx a x").request().key == site(host, "/usr/bin/npx -y a@latest y").request().key
    assert site(host, "node a.js").request() is None


def test_the_order_of_versions():
    order = [
        "0.9",
        "1.0.dev1",
        "1.0a2",
        "1.0.0-beta.9",
        "1.0.0-beta.10",
        "1.0rc1",
        "1.0",
        "1.0.post1",
        "1.0.1",
        "1.10",
        "2025.4.8",
    ]
    assert all(
        is_newer(later, it) and not is_newer(it, later) for n, it in enumerate(order) for later in order[n + 1 :]
    )
    assert not is_newer("1.0.0+build", "1.0")


def test_a_description_inside_a_schema_counts_as_a_change():
    def tool(text):
        return {"name": "a", "inputSchema": {"properties": {"path": {"description": text}}}}

    changes = tool_changes([tool("A path."), {"name": "b"}], [tool("A path.\u200b")])
    assert [(it.tool, it.kind, it.fields) for it in changes] == [
        ("a", "changed", ("inputSchema",)),
        ("b", "removed", ()),
    ]
    assert "A path.\\u200b" in as_text(changes)
