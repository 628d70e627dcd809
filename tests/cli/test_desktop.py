import re
import shutil
import subprocess

import pytest

from mcptray.system import shortcuts
from mcptray.system.programs import own_program


def test_preferences_are_changed_and_shown(sandbox, host):
    changed = sandbox.json("preferences", "language=zh_CN", "menu_entry=true")
    assert (changed["language"], changed["menu_entry"], changed["start_at_login"]) == ("zh_CN", True, False)
    assert shortcuts.menu_entry(host).exists()
    assert "例如" in sandbox.run("preferences", "theme", expect=2).stderr


@pytest.mark.parametrize(("assignment", "said"), [("theme=pink", "dark"), ("theme", "KEY=VALUE"), ("hue=1", "hue")])
def test_a_wrong_preference_is_a_usage_error(sandbox, assignment, said):
    assert said in sandbox.run("preferences", assignment, expect=2).stderr


@pytest.mark.skipif(not shutil.which("bash", path="/usr/bin:/bin"), reason="needs bash")
def test_bash_completes_a_command(sandbox):
    script = 'eval "$(mcptray completion bash)"; COMP_WORDS=(mcptray doc); COMP_CWORD=1; _mcptray_completion mcptray'
    env = sandbox.env | {"PATH": f"{own_program('mcptray').parent}:/usr/bin:/bin"}
    done = subprocess.run(["bash", "-c", script + '; echo "${COMPREPLY[@]}"'], env=env, capture_output=True, text=True)
    assert done.stdout == "doctor\n"


def test_help_and_usage_errors_follow_the_language(sandbox):
    assert "\nCommands:" in sandbox.run("--help").stdout
    sandbox.run("preferences", "language=zh_CN")
    assert "列出所有客户端中的所有服务器。\n" in sandbox.run("--help").stdout
    assert not re.search(r"Usage|Options|Show this|Print", sandbox.run("list", "--help").stdout)
    assert "错误：缺少选项 '--client'" in sandbox.run("install", "x", expect=2).stderr


def test_help_does_not_need_the_preferences(sandbox):
    sandbox.write(sandbox.data_dir / "preferences.json", {"version": 2})
    assert "Commands:" in sandbox.run("--help").stdout
