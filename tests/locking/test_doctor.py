from tests.locking.conftest import only


def test_a_server_that_is_already_broken_is_locked_as_on_its_release_day(user, sandbox):
    user.registry.publish_helper("2.0.0", broken=True)
    before = user.entry()
    sandbox.run("doctor", "notes", "--fix", expect=1)
    assert user.entry() == before and user.copies() == []
    sandbox.run("doctor", "notes", "--apply", "dependency-drift")
    answer = user.about()
    assert answer["helper"] == "1.0.0" and user.is_locked(answer)
    assert "notes (Cursor): It is locked with older dependencies" in sandbox.run("detach", "--dry-run").stderr


def another_node(sandbox, path):
    real = (sandbox.home / "bin" / "node").resolve()
    (sandbox.home / path).unlink(missing_ok=True)
    sandbox.write(path, f'#!/bin/sh\n[ "$1" = --version ] && echo v99.1.0 && exit\nexec "{real}" "$@"\n').chmod(0o755)


@only("npm")
def test_a_lock_is_tried_with_each_clients_node(user, sandbox):
    another_node(sandbox, "newer/node")
    path = f"{sandbox.home / 'newer'}:{sandbox.env['PATH']}"
    user.write("notes", "--first", env={"PATH": path}, file=".gemini/settings.json")
    sandbox.run("manage", "notes")
    assert "lock-outdated" not in sandbox.run("doctor", "notes").stdout


@only("npm")
def test_another_node_is_noticed_and_the_same_versions_are_installed_for_it(user, sandbox):
    sandbox.run("manage", "notes")
    user.registry.publish_helper("2.0.0")
    another_node(sandbox, "bin/node")
    assert "now gets Node 99" in sandbox.run("doctor", "notes").stdout
    sandbox.run("doctor", "notes", "--apply", "lock-outdated")
    assert "Node 99" not in sandbox.run("doctor", "notes").stdout
    assert user.about()["helper"] == "1.0.0"


@only("uv")
def test_a_python_that_is_gone_is_named(user, sandbox):
    sandbox.run("manage", "notes")
    [python] = user.copies()[0].glob("*/bin/python")
    python.unlink()
    python.symlink_to("/no/such/python")
    assert "which is gone" in sandbox.run("doctor", "notes").stdout
