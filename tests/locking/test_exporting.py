"""An import locks the version that was exported, not the newest."""

from tests.locking.conftest import User
from tests.support.sandbox import Sandbox


def test_the_locked_version_moves_with_an_export(sandbox, tmp_path):
    user, other = User(sandbox, "uv"), Sandbox(tmp_path / "other")
    try:
        sandbox.run("manage", "notes")
        path = other.write("set-up.json", sandbox.run("export").stdout)
        user.registry.publish_server("2.0.0")
        user.registry.use_in(other)
        other.run("import", path, "--client", "cursor")
        assert [it["version"] for it in other.json("servers")["servers"]] == ["1.0.0"]
    finally:
        user.registry.close()
