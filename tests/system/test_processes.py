import asyncio
import os
import subprocess
import sys

import pytest

from mcptray.common import children
from mcptray.system.processes import Exit, spawn
from tests.support.supervising import is_alive, wait_until_gone

PARENT = """
import subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"], start_new_session=True)
print(child.pid, flush=True)
"""


def test_an_exit_is_seen_although_a_grandchild_holds_the_pipes_and_stopping_ends_that_one():
    async def main():
        async with await spawn([sys.executable, "-c", PARENT + "sys.exit(3)"], os.environ) as child:
            grandchild = int(await child.stdout.readline())
            assert await child.wait() == Exit(3) and is_alive(grandchild)
        return grandchild

    wait_until_gone(asyncio.run(main()))


def test_a_child_that_leaves_at_the_end_of_input_gets_the_time_to():
    async def main():
        child = await spawn([sys.executable, "-c", "import sys; sys.stdin.read(); print('bye')"], os.environ)
        return await child.stop(grace=120), (await child.stdout.read()).strip()

    assert asyncio.run(main()) == (Exit(0), b"bye")


def test_a_cancelled_stop_still_ends_the_tree():
    async def main():
        child = await spawn([sys.executable, "-c", PARENT + "time.sleep(300)"], os.environ)
        grandchild = int(await child.stdout.readline())
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(child.stop(grace=120), 0.05)
        return child.pid, grandchild

    wait_until_gone(*asyncio.run(main()))


def test_a_missing_program_is_an_os_error():
    with pytest.raises(FileNotFoundError):
        asyncio.run(spawn(["no-such-program"], os.environ))


@pytest.mark.parametrize(("code", "words"), [(2, "code 2."), (-15, "SIGTERM"), (0xC0000005, "0xC0000005")])
def test_an_exit_describes_itself(code, words):
    assert words in str(Exit(code))


@pytest.mark.skipif(sys.platform != "linux", reason="plays macOS with Linux's ps")
def test_without_proc_the_guard_finds_what_left_the_group_and_nothing_else(sandbox, monkeypatch):
    if not os.path.exists("/bin/ps"):
        pytest.skip("needs ps")
    as_on_macos = children._GUARD.replace("/proc/self/environ", "/no/proc").replace("ps -AEww", "ps axeww")
    monkeypatch.setattr(children, "_GUARD", as_on_macos)
    stranger = sandbox.start(sys.executable, "-c", "import time; time.sleep(300)")
    process, tree = children.start_in_tree([sys.executable, "-c", PARENT], os.environ, stdout=subprocess.PIPE)
    with process:
        grandchild = int(process.stdout.readline())
    assert is_alive(grandchild)
    tree.end()
    wait_until_gone(grandchild)
    assert stranger.poll() is None
