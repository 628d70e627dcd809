import asyncio
import json
import subprocess
import sys

import psutil
import pytest

from mcptray.common.bundled.instances import Instances
from mcptray.common.endpoint import Endpoint
from mcptray.system.programs import own_program
from mcptray_servers.scripts import server as scripts_server
from mcptray_servers.scripts.calling import DEEPEST_DATA
from tests.support.rpc import LEGACY, MODERN, SERVERS, Session, serve, text_of
from tests.support.sandbox import Sandbox
from tests.support.waiting import wait_until

# One script for every tool: it runs the code that it is given.
SCRIPT = """
import json, os, subprocess, sys, time
given = json.load(sys.stdin)
exec(given.get("params", {}).get("arguments", given).get("code", "print(json.dumps(given))"))
"""
MANIFEST = """
[tools.echo]
description = "Prints its arguments."
command = ["${PYTHON}", "my scripts/run.py"]
read_only = true
[tools.echo.parameters]
text = { required = true }
count = { type = "integer", minimum = 1, default = 3 }

[tools.run]
description = "Runs code."
command = "${PYTHON} 'my scripts/run.py' ${GREETING} ${ABSENT:-usual} $${KEPT} ${MANIFEST_DIR}"
env = { API_TOKEN = "${TEAM_TOKEN}" }
parameters.code = {}

[tools.hurried]
description = "Has little time."
command = ["${PYTHON}", "my scripts/run.py"]
timeout = 0.3
parameters.code = {}

[tools.erase]
description = "Is destructive."
command = ["${PYTHON}", "my scripts/run.py"]
destructive = true
parameters.code = {}

[tools.one_shot]
description = "Speaks JSON-RPC."
command = ["${PYTHON}", "my scripts/run.py"]
jsonrpc = true
destructive = false
parameters.code = {}

[tools.no_program]
description = "Cannot start."
command = ["no-such-program"]

[tools.no_variable]
description = "Cannot start."
command = ["${ABSENT}"]

[tools.no_interpreter]
description = "Cannot start."
command = ["my scripts/run.py"]
"""
LEAVE_A_CHILD = """
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
with open("pids.tmp", "w") as file: file.write(f"{os.getpid()} {child.pid}")
os.replace("pids.tmp", "pids")
"""


def write_project(sandbox):
    sandbox.write("项目/my scripts/run.py", SCRIPT)
    sandbox.write("项目/.env", "GREETING=two words\nTEAM_TOKEN=plain-looking-value\n")
    return sandbox.write("项目/tools.toml", MANIFEST)


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("scripts").resolve())
    yield sandbox
    sandbox.close()


@pytest.fixture(scope="module")
def manifest(shared_home):
    return write_project(shared_home)


@pytest.fixture(scope="module")
def scripts(shared_home, manifest):
    return serve(shared_home, "scripts", manifest=manifest)


def started_pids(manifest):
    file = manifest.with_name("pids")
    wait_until(file.exists, "the script to start")
    pids = [int(pid) for pid in file.read_text().split()]
    file.unlink()
    return pids


def is_listening(endpoint):
    try:
        endpoint.connect().close()
    except OSError:
        return False
    return True


def wait_until_gone(pids):
    def is_gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_until(lambda: all(map(is_gone, pids)), "the script's processes to end")


def test_arguments_arrive_as_json_with_defaults_and_never_meet_a_shell(scripts, manifest):
    text = "你好 $(touch made); `touch made` \"'\n%PATH%"
    assert scripts.data("echo", text=text) == {"text": text, "count": 3}
    assert not manifest.with_name("made").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [({}, "'text' is a required"), ({"text": 1}, "text: 1 is not of type"), ({"text": "", "count": 0}, "count: 0"),
     ({"text": "", "other": 1}, "'other' was unexpected")],
)  # fmt: skip
def test_arguments_are_checked_against_the_schema(scripts, arguments, said):
    assert said in scripts.refusal("echo", **arguments)


def test_paths_and_variables_are_the_manifests(scripts, manifest):
    code = "print(json.dumps({'cwd': os.getcwd(), 'args': sys.argv[1:], 'token': os.environ['API_TOKEN']}))"
    folder = str(manifest.parent)
    expected = {"cwd": folder, "args": ["two words", "usual", "${KEPT}", folder], "token": "plain-looking-value"}
    assert scripts.data("run", code=code) == expected


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("print('你好', end=''); print('aside', file=sys.stderr)", "你好"),
        ("sys.stdout.buffer.write('你好，世界'.encode('gbk'))", "你好，世界"),
        ("pass", "The script succeeded and printed nothing."),
        ("print('{\"a\": NaN}', end='')", '{"a": NaN}'),
        ("print(json.dumps({'a': chr(0xD800)}), end='')", '{"a": "\\ud800"}'),
        ("print('{\"a\":' * 5000, end='')", '{"a":' * 5000),
    ],
    ids=["text", "gbk", "nothing", "nan", "surrogate", "deep"],
)
def test_what_it_prints_is_the_result(scripts, code, text):
    result = scripts.call("run", code=code)
    assert (text_of(result), result.get("isError", False), result.get("structuredContent")) == (text, False, None)


@pytest.mark.parametrize("levels", [DEEPEST_DATA, DEEPEST_DATA + 1, 199])
def test_deep_json_is_data_up_to_the_limit_and_text_past_it(scripts, levels):
    text = '{"a":' * levels + "1" + "}" * levels
    result = scripts.call("run", code=f"print({text!r})")
    assert json.loads(text_of(result)) == json.loads(text)
    assert result.get("structuredContent") == (json.loads(text) if levels <= DEEPEST_DATA else None)


def test_a_failure_carries_the_end_of_stderr_without_secrets(scripts):
    said = scripts.refusal("run", code="print('x' * 10**6, os.environ['API_TOKEN'], '坏了', file=sys.stderr); exit(3)")
    assert "exit status 3" in said
    assert said.endswith("*** 坏了")
    assert len(said) < 10_000


def test_what_a_successful_script_says_on_stderr_goes_to_the_log(scripts):
    scripts.call("run", code="print('用的是', os.environ['API_TOKEN'], file=sys.stderr)")
    assert scripts.logged("INFO run: 用的是") == "INFO run: 用的是 ***"


def test_output_is_capped_and_endless_output_is_stopped(scripts):
    kept, note = scripts.call("run", code="print('x' * 6_000_000)")["content"]
    assert kept["text"] == "x" * 100_000
    assert "Truncated" in note["text"]
    assert "bytes of output" in scripts.refusal("run", code="while True: print('x' * 100_000)")


def test_a_script_is_stopped_at_its_time_limit(scripts):
    assert "time limit of 0.3 s" in scripts.refusal("hurried", code="time.sleep(300)")


def test_nothing_outlives_a_call_that_ends_or_is_cancelled(scripts, manifest):
    assert text_of(scripts.call("run", code=LEAVE_A_CHILD + "print('done', end='')")) == "done"
    wait_until_gone(started_pids(manifest))

    request = scripts.send("tools/call", name="run", arguments={"code": LEAVE_A_CHILD + "time.sleep(300)"})
    pids = started_pids(manifest)
    scripts.notify("notifications/cancelled", requestId=request)
    wait_until_gone(pids)


@pytest.mark.parametrize("end", [lambda process: process.stdin.close(), lambda process: process.terminate()])
def test_nothing_outlives_the_server(sandbox, end):
    manifest = write_project(sandbox)
    scripts = serve(sandbox, "scripts", manifest=manifest)
    scripts.send("tools/call", name="run", arguments={"code": LEAVE_A_CHILD + "time.sleep(300)"})
    pids = started_pids(manifest)
    end(scripts.process)
    scripts.process.wait(20)
    wait_until_gone(pids)


def test_a_tool_is_announced_with_only_what_its_manifest_says(scripts):
    hints = {name: tool.get("annotations") for name, tool in scripts.tools().items()}
    assert hints["run"] is None
    assert hints["echo"] == {"readOnlyHint": True}
    assert hints["erase"] == {"destructiveHint": True}
    assert hints["one_shot"] == {"destructiveHint": False}


def test_a_destructive_tool_needs_confirm(scripts, manifest):
    tools = scripts.tools()
    assert tools["erase"]["annotations"]["destructiveHint"]
    assert tools["echo"]["annotations"]["readOnlyHint"]
    for unconfirmed in ({}, {"confirm": False}, {"confirm": "false"}):
        assert "confirm" in scripts.refusal("erase", code="open('ran', 'w')", **unconfirmed)
    assert not manifest.with_name("ran").exists()
    assert scripts.data("erase", confirm=True) == {}


def test_a_one_shot_script_gets_a_request_and_gives_a_reply(scripts):
    def printing(reply, before="", indent=None):
        return f"print({before + json.dumps({'jsonrpc': '2.0', 'id': 1, **reply}, indent=indent)!r})"

    code = "print(json.dumps({'result': given}))"
    request = scripts.data("one_shot", code=code)
    assert (request["method"], request["params"]) == ("tools/call", {"name": "one_shot", "arguments": {"code": code}})

    result = {"content": [{"type": "text", "text": "晴"}]}
    for code in (printing({"result": result}, before="starting\n"), printing({"result": result}, indent=2)):
        assert scripts.call("one_shot", code=code)["content"] == result["content"]
    assert scripts.refusal("one_shot", code=printing({"result": result | {"isError": True}})) == "晴"
    assert "no city" in scripts.refusal("one_shot", code=printing({"error": {"code": -1, "message": "no city"}}))
    assert "no JSON-RPC reply" in scripts.refusal("one_shot", code="print('hello')")


def test_a_script_that_cannot_start_says_why(scripts):
    assert "no-such-program was not found" in scripts.refusal("no_program")
    assert "ABSENT is not set" in scripts.refusal("no_variable")
    assert "name its interpreter" in scripts.refusal("no_interpreter")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not read a script's first line")
@pytest.mark.parametrize("start", [b"#!/bin/sh\r\n", b"\xef\xbb\xbf#!/bin/sh\n"])
def test_a_script_saved_for_windows_is_named_as_the_cause(sandbox, start):
    sandbox.write("greet.sh", start + b"echo hello").chmod(0o755)
    path = sandbox.write("tools.toml", '[tools.greet]\ndescription = "Greets."\ncommand = "./greet.sh"')
    [warning] = scripts_server.check({"manifest": path})["warnings"]
    assert "LF line ends and no BOM" in warning


def test_checking_a_manifest_warns_about_what_cannot_start(manifest):
    verdict = scripts_server.check({"manifest": str(manifest)})
    assert "echo, run" in verdict["message"]
    expected = ["no_program", "no_variable", *([] if sys.platform == "win32" else ["no_interpreter"])]
    assert [warning.partition(":")[0] for warning in verdict["warnings"]] == expected


def test_an_edit_reaches_every_client_of_a_shared_server_and_a_broken_one_loses_nothing(sandbox):
    manifest = write_project(sandbox)
    Instances(sandbox.data_dir).save("mine", "scripts", {"manifest": str(manifest)})
    sandbox.start(own_program("mcptray"), "supervise")
    wait_until(lambda: is_listening(Endpoint.of_server(sandbox.data_dir, "mine")), "the shared server")
    relay = (own_program("mcptray-relay"), "--data", sandbox.data_dir, "--client", "cursor", "--server", "mine")
    gone, *clients = (Session(sandbox, *relay, era=era) for era in (LEGACY, LEGACY, "2024-11-05", MODERN))
    gone.process.stdin.close()
    assert all(client.opening["capabilities"]["tools"]["listChanged"] for client in clients)
    clients[-1].send("subscriptions/listen", notifications={"toolsListChanged": True})
    wait_until(lambda: clients[-1].notifications, "the subscription")
    assert len({text_of(client.call("run", code="print(os.getppid())")) for client in clients}) == 1

    def health():
        return json.loads(clients[0].request("resources/read", uri="mcptray://health")["contents"][0]["text"])

    manifest.write_text("[tools.added")
    assert "echo" in clients[0].tools()
    assert "not valid TOML" in health()["problem"]

    manifest.write_text(MANIFEST.replace("tools.echo", "tools.renamed"))
    for client in clients:
        wait_until(lambda c=client: any(n["method"].endswith("list_changed") for n in c.notifications), "the change")
        assert client.data("renamed", text="a")["text"] == "a"
    assert "There is no tool" in clients[0].refusal("echo", text="a")
    assert health()["ok"]


def test_the_example_works_and_never_replaces_the_users_files(sandbox):
    written = sandbox.start(*SERVERS, "scripts", "--example", "new/示例", stdout=subprocess.PIPE).communicate()[0]
    server = scripts_server.build(json.loads(written))
    result = asyncio.run(server.call_tool("word_count", {"text": "one 二\nthree"}))
    assert result.structured_content == {"lines": 2, "words": 3, "characters": 11}

    mine = sandbox.write("new/示例/tools.toml", "mine")
    scripts_server.write_example(mine.parent)
    assert mine.read_text() == "mine"
    assert "not valid TOML" in sandbox.run("serve", "scripts", "--set", f"manifest={mine}", expect=1).stderr
