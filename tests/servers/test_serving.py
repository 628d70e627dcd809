"""Starting a bundled server: its settings, stdio and HTTP, and what every kind promises."""

import asyncio
import contextlib
import http.client
import importlib
import json
import re
import signal
import socket
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator
from mcp import Client

from mcptray.common.bundled import settings
from mcptray.common.bundled.instances import Instances
from mcptray.common.bundled.kinds import kinds
from mcptray.common.fields import FieldError, check_values
from mcptray.system.programs import own_program
from mcptray_servers.http import own_names
from tests.support.examples import example_settings, holding_a_port
from tests.support.rpc import MODERN, MODERN_META, SERVERS, Session


@pytest.fixture
def held_port():
    with holding_a_port() as port:
        yield port


def nested(value):
    """Every table in JSON data."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from nested(item)


@pytest.mark.parametrize("era", ["legacy", "auto"])
@pytest.mark.parametrize("kind", kinds())
def test_every_kind_lists_few_tools_that_no_client_drops(kind, era, tmp_path, held_port):
    values = check_values(kinds()[kind].fields, example_settings(kind, tmp_path, held_port))

    async def list_tools():
        async with Client(importlib.import_module(kinds()[kind].module).build(values), mode=era) as client:
            return (await client.list_tools()).tools

    tools = asyncio.run(list_tools())
    assert 1 <= len(tools) <= 8
    for tool in tools:
        assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool.name)
        assert len(tool.description) > 60
        assert tool.annotations.read_only_hint == (tool.name not in ("write_file", "append_file", "edit_file"))
        # The example script's manifest says only that it is read-only.
        destructive = None if kind == "scripts" else tool.name in ("write_file", "edit_file")
        assert tool.annotations.destructive_hint == destructive
        assert kind == "scripts" or tool.output_schema
        for schema in filter(None, (tool.input_schema, tool.output_schema)):
            Draft202012Validator.check_schema(schema)
            assert schema["type"] == "object"
            assert not schema.keys() & {"$schema", "anyOf", "oneOf", "allOf"}
            for part in nested(schema):
                assert part.get("type") != "array" or "items" in part
                assert "$ref" not in part or part["$ref"].removeprefix("#/$defs/") in schema["$defs"]
        for parameter in tool.input_schema["properties"].values():
            assert parameter["description"]
            assert parameter["type"]


def test_serve_runs_on_stdio_audits_and_leaves_at_the_end_of_input(sandbox):
    sandbox.write("笔记/a.txt", "hello")
    files = Session(sandbox, own_program("mcptray"), "serve", "files", "--set", "root=笔记", era=MODERN)
    assert files.data("read_file", path="a.txt")["content"] == "hello"
    assert re.fullmatch(r'INFO tool=read_file args={"path": "a.txt"} bytes=5 ms=\d+ outcome=ok', files.logged("tool="))
    files.process.stdin.close()
    assert files.process.wait(60) == 0


def test_requests_that_are_piped_in_are_all_answered(sandbox):
    call = {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "get_current_time", "_meta": MODERN_META}}
    lines = [json.dumps(call | {"id": 1}), "not JSON", json.dumps(call | {"id": 2})]
    replies = map(json.loads, sandbox.run("serve", "system", stdin="\n".join(lines)).stdout.splitlines())
    assert {reply["id"] for reply in replies if "result" in reply} == {1, 2}


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_saved_instance_is_served_and_ctrl_c_ends_it(sandbox):
    Instances(sandbox.data_dir).save("笔记", "files", {"root": [str(sandbox.home / "unplugged")], "write": True})
    files = Session(sandbox, *SERVERS, "--data", sandbox.data_dir, "--instance", "笔记")
    assert "write_file" in files.tools()
    files.process.send_signal(signal.SIGINT)
    assert files.process.wait(60) == -signal.SIGINT
    assert files.stderr == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["nonsense"], "system, files, mysql, sqlite, scripts"),
        (["files"], "root: A value is required."),
        (["files", "--set", "root=absent"], "There is no folder"),
        (["files", "--set", "root"], "KEY=VALUE"),
        (["system", "--set", "colour=red"], "no such setting"),
        (["system", "--http", "99999"], "Give a port"),
        (["system", "--env-file", "absent"], "cannot be opened"),
        (["mysql", "--set", "password=hunter2"], "MYSQL_PASSWORD"),
    ],
)
def test_wrong_usage_is_explained(sandbox, arguments, said):
    done = sandbox.run("serve", *arguments, expect=2)
    assert said in done.stderr
    assert "hunter2" not in done.stderr
    assert done.stdout == ""


def test_start_up_errors_are_in_the_users_language(sandbox, held_port):
    assert "无法监听" in sandbox.run("serve", "system", "--http", held_port, expect=1, env={"LANG": "zh_CN"}).stderr


def test_set_wins_over_the_env_file_and_that_over_variables(sandbox, held_port):
    sandbox.write(".env", f"MYSQL_HOST=127.0.0.1\nMYSQL_PORT={held_port}\nMYSQL_TIMEOUT=not a number\n")
    options = ("--env-file", ".env", "--set", "timeout=30")
    mysql = Session(sandbox, *SERVERS, "mysql", *options, env={"MYSQL_USER": "reader", "MYSQL_PORT": "not a port"})
    assert f"127.0.0.1:{held_port}" in mysql.refusal("query_mysql", sql="SELECT 1")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_env_file_is_read_as_people_save_it(sandbox, encoding):
    text = "MYSQL_USER = 读者\r\n# note\r\nexport MYSQL_PASSWORD='p#${x} 密'\r\nOTHER=1\r\nMYSQL_DATABASE=\r\n"
    values = settings.from_env_file(kinds()["mysql"], sandbox.write(".env", text.encode(encoding)))
    assert values == {"user": "读者", "password": "p#${x} 密"}


def test_an_env_file_in_a_legacy_encoding_is_refused_rather_than_guessed(sandbox):
    with pytest.raises(FieldError, match="Save it as UTF-8"):
        settings.from_env_file(kinds()["mysql"], sandbox.write(".env", "MYSQL_PASSWORD=密码".encode("gbk")))


@pytest.mark.parametrize(
    "line", ["MYSQL_HOST＝db", "MYSQL_HOST: db", "MYSQL_HOST:db", "set MYSQL_HOST=db", 'MYSQL_PASSWORD="hunter2']
)
def test_a_line_of_an_env_file_that_would_be_skipped_is_named(sandbox, line):
    with pytest.raises(FieldError, match="Line 3 is not NAME=value") as raised:
        settings.read_env_file(sandbox.write(".env", f"MYSQL_USER=reader\n\n{line}\n"))
    assert "hunter2" not in str(raised.value)


def test_a_path_in_an_env_file_is_relative_to_the_file(sandbox):
    values = settings.from_env_file(kinds()["sqlite"], sandbox.write("app/.env", "SQLITE_PATH=shop.db"))
    assert values == {"path": str(sandbox.home / "app" / "shop.db")}


def test_a_keychain_that_keeps_nothing_does_not_lose_the_password(sandbox):
    disabled = {"PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring"}
    code = "import sys; from mcptray.common.secrets import SecretStore; SecretStore(sys.argv[1]).set('name', 'value')"
    assert sandbox.start(sys.executable, "-c", code, sandbox.data_dir, env=disabled).wait() == 0
    secrets = Instances(sandbox.data_dir).secrets
    assert (secrets.place("name"), secrets.get("name")) == ("file", "value")


def post(address, **headers):
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream", **headers}
    headers |= {"MCP-Protocol-Version": MODERN, "Mcp-Method": "tools/list"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": MODERN_META}}
    with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as connection:
        connection.request("POST", "/mcp", json.dumps(request), headers)
        response = connection.getresponse()
        return response.status, response.read()


@pytest.mark.parametrize(("host", "token"), [("", ""), ("127.0.0.2", "my-own-token")])
def test_http_needs_the_token_and_checks_host_and_origin(sandbox, host, token):
    """For 127.0.0.2, as for any host but its three usual ones, the SDK alone would check nothing."""
    if host and sys.platform == "darwin":
        pytest.skip("macOS has only one loopback address")
    command = (own_program("mcptray"), "serve", "system", "--http", f"{host}:0" if host else "0")
    server = sandbox.start(*command, env={"MCPTRAY_TOKEN": token}, stderr=subprocess.PIPE, text=True)
    address, port = re.search(r"http://(.+:(\d+))/mcp", server.stderr.readline()).groups()
    assert address == f"{host or '127.0.0.1'}:{port}"
    shown = (line.removeprefix("Authorization:").strip() for line in server.stderr if line.startswith("Authorization:"))
    bearer = f"Bearer {token}" if token else next(shown)

    status, body = post(address, Authorization=bearer)
    assert status == 200
    assert b"get_system_info" in body
    assert post(address)[0] == 401
    for wrong in ("Bearer", "Bearer wrong", "Bearer é", bearer + "x", bearer.replace("Bearer", "Basic")):
        assert post(address, Authorization=wrong)[0] == 401
    assert post(address, Authorization=bearer, Origin="http://elsewhere.example")[0] == 403
    assert post(address, Authorization=bearer, Host="elsewhere.example")[0] == 421
    assert post(address, Authorization=bearer, Host=f"localhost:{port}", Origin=f"http://localhost:{port}")[0] == 200
    server.terminate()
    assert "Traceback" not in server.communicate()[1]


def test_a_server_on_all_addresses_answers_to_this_computers_name():
    assert socket.gethostname() in own_names("0.0.0.0", "0.0.0.0")
    assert set(own_names("127.0.0.1", "127.0.0.1")) == {"127.0.0.1", "localhost", "::1"}


@pytest.mark.parametrize("kind", kinds().values(), ids=kinds())
def test_a_description_says_what_its_module_has(kind):
    module = importlib.import_module(kind.module)
    assert (hasattr(module, "check"), hasattr(module, "write_example")) == (kind.has_test, kind.has_example)
