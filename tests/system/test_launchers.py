import pytest

from mcptray.common.shellwords import join_words, split_words
from mcptray.system.launchers import parse_call, subject_of


@pytest.mark.parametrize(
    ("line", "launcher", "options", "package", "target", "server_args"),
    [
        ("npx -y @a/b@1 --port 1", "npx", "-y", "@a/b@1", "@a/b@1", "--port 1"),
        ("cmd /d /c C:\\node\\NPX.cmd -y -p kit bin -p 1", "npx", "-y -p kit", "kit", "bin", "-p 1"),
        ("npm exec --yes --package=kit@2 -- bin a", "npm exec", "--yes --package=kit@2 --", "kit@2", "bin", "a"),
        ("pnpm dlx kit", "pnpm dlx", "", "kit", "kit", ""),
        ("uvx -p 3.12 --with x --from kit==1 bin -v", "uvx", "-p 3.12 --with x --from kit==1", "kit==1", "bin", "-v"),
        ("uv tool run kit a", "uv tool run", "", "kit", "kit", "a"),
        ("uv --directory /srv run --with x a.py b", "uv run", "--directory /srv --with x", "", "a.py", "b"),
        ("pipx run --spec kit bin", "pipx run", "--spec kit", "kit", "bin", ""),
        ("docker run -it --rm -e A -p80:80 --cpus 2 a/b:1 -e", "docker run", "-it --rm -e A -p80:80 --cpus 2", "a/b:1", "a/b:1", "-e"),  # noqa: E501
        ("wsl -e podman exec -i box serve", "podman exec", "-i", "", "box", "serve"),
        ("mcptray-relay --name python -- bunx kit", "bunx", "", "kit", "kit", ""),
        ("deno run -A jsr:@a/b x", "deno run", "-A", "", "jsr:@a/b", "x"),
        ("java -Xmx1g -cp lib -jar a.jar x", "java", "-Xmx1g -cp lib -jar", "", "a.jar", "x"),
        ("dotnet a.dll x", "dotnet", "", "", "a.dll", "x"),
        ("python3.12 -u -m notes x", "python", "-u -m", "", "notes", "x"),
        ("npx -y", "npx", "-y", "", "", ""),
    ],
)  # fmt: skip
def test_a_call_is_taken_apart(line, launcher, options, package, target, server_args):
    call = parse_call(line.split())
    assert " ".join([call.launcher.program, *call.launcher.verbs]) == launcher
    assert " ".join(call.argv[index] for option in call.options for index in option) == options
    assert (call.package, call.target, " ".join(call.server_args)) == (package, target, server_args)


@pytest.mark.parametrize("line", ["", "server --runtime python a.py", "docker compose run a", "docker mcp gateway run"])
def test_what_calls_no_launcher(line):
    assert parse_call(line.split()) is None


@pytest.mark.parametrize(
    ("line", "subject"),
    [
        ("uv run python a.py", "a.py"),
        ("cmd /c npx -y tsx a.ts", "a.ts"),
        ("npm start", "start"),
        ("proxy uvx a", "proxy"),
    ],
)
def test_the_subject_is_found_through_launchers(line, subject):
    assert subject_of(line.split()) == subject


def test_words():
    assert split_words("""node "C:\\My Notes\\a.js" a#b 'c d'""") == ["node", "C:\\My Notes\\a.js", "a#b", "c d"]
    assert split_words("a\\ b c", escapes=True) == ["a b", "c"]
    assert split_words("it's") is None
    assert join_words(["a b", "***", "", "笔记"], windows=False) == "'a b' *** '' 笔记"
    assert join_words(["a b", "C:\\a"], windows=True) == '"a b" C:\\a'
