import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcptray.protocol import paging
from mcptray.protocol.framing import Framer
from mcptray.relay.mending import listing
from mcptray.relay.mending.mender import Mender
from tests.support.waiting import wait_until

OBJECT = {"type": "object"}


def line(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def tool(name, schema=OBJECT, **fields):
    return {"name": name, "inputSchema": schema, **fields}


class Wire:
    """A mender with a client on one side, and on the other a function from a request to its result or error."""

    def __init__(self, *mends, serve=None, name="notes"):
        self.server_got, self.client_got, self.notes = [], [], []
        self._serve, self._served = serve, 0
        self.mender = Mender(mends, self.server_got.append, self.client_got.append, self.notes.append, name)

    @property
    def requests(self):
        return [json.loads(raw) for raw in self.server_got]

    def ask(self, method, **params):
        before = len(self.client_got)
        self.mender.from_client(line(id=7, method=method, params=params))
        wait_until(lambda: self._pump() or len(self.client_got) > before, "a reply")
        reply = json.loads(self.client_got[before])
        assert reply["id"] == 7
        return reply.get("result", reply)

    def _pump(self):
        while self._served < len(self.server_got):
            request = json.loads(self.server_got[self._served])
            self._served += 1
            if "id" in request:
                self.mender.from_server(line(id=request["id"], **self._serve(request)))


def listed(*tools, mend):
    return Wire(mend, serve=lambda _: {"result": {"tools": list(tools)}}).ask("tools/list")["tools"]


REPLY = b'{"jsonrpc":"2.0","id":1,"result":{"text":"a } \\" {\\\\","n":1.10}}'


@pytest.mark.parametrize(
    ("mend", "output"),
    [
        ("noise", b"Server ready\n" + REPLY + b"\n"),
        ("noise", b"\xef\xbb\xbf" + REPLY + b"\r\n"),
        ("noise", "正在启动".encode("gbk") + REPLY + b"done"),
        ("noise", b'config = {\n{"level": "info", "id": 1}\n{"id": 2, "cut": [\n{"open": "\n' + REPLY + b"\n"),
        ("noise", b'got {"jsonrpc":"2.0","id":1,"method":"tools/call"}\nsending ' + REPLY + b"\n" + REPLY + b"\n"),
        ("framing", b"Content-Length: %d\r\nContent-Type: x\r\n\r\n%s" % (len(REPLY), REPLY)),
        ("framing", REPLY),
        ("framing", REPLY.replace(b',"', b',\r\n  "').replace(b'{"', b'{\n"') + b"\n"),
    ],
)
@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_only_the_message_reaches_the_client_on_a_line_of_its_own(mend, output, size):
    wire = Wire(mend)
    wire.mender.from_client(line(id=1, method="tools/call"))
    for start in range(0, len(output), size):
        wire.mender.from_server(output[start : start + size])
    assert wire.client_got == [REPLY + b"\n"]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)


@given(
    st.lists(st.tuples(st.text('ab{}"\\: \n', max_size=12), JSON_VALUES, st.sampled_from([None, 2])), max_size=4),
    st.integers(1, 50),
)
def test_no_noise_or_chunking_loses_a_message(parts, size):
    messages = [{"jsonrpc": "2.0", "id": number, "result": part[1]} for number, part in enumerate(parts)]
    output = "".join(
        noise + json.dumps(message, indent=indent, ensure_ascii=False) + "\n"
        for (noise, _, indent), message in zip(parts, messages, strict=True)
    ).encode()
    scanner = Framer()
    pieces = [piece for at in range(0, len(output), size) for piece in scanner.feed(output[at : at + size])]
    assert [json.loads(raw) for message, raw in pieces if message] == messages


def test_dropped_noise_goes_to_the_log_and_is_kept_by_other_mends():
    dropping, keeping = Wire("noise"), Wire("pages")
    for wire in (dropping, keeping):
        wire.mender.from_server(b"hello\nbye")
        wire.mender.close()
    assert (dropping.client_got, dropping.notes) == ([], ["stdout: hello", "stdout: bye"])
    assert keeping.client_got == [b"hello\n", b"bye\n"]


def test_sound_traffic_passes_byte_for_byte_under_every_mend():
    of_messages = ("noise", "framing", "notification-replies")
    of_handshake = ("capability", "version", "ask-2024-11-05", "discover", "stateless")
    wire = Wire(*of_messages, *of_handshake, "pages", "schemas", "names", "dialect", "late-tools")
    request = '{"id": "é", "jsonrpc": "2.0", "method": "resources/read", "params": {"n": 1e2}}\n'.encode()
    replies = ['{ "jsonrpc": "2.0", "id": "é", "result": {"n": 1e2} }\n'.encode(), line(id=1, method="roots/list")]
    wire.mender.from_client(request)
    wire.mender.from_server(b"".join(replies))
    assert (wire.server_got, wire.client_got) == ([request], replies)


def test_a_server_that_reads_headers_gets_them():
    wire = Wire("framing-in")
    wire.mender.from_client('{"jsonrpc":"2.0","method":"é"}\n'.encode())
    assert wire.server_got == ['Content-Length: 31\r\n\r\n{"jsonrpc":"2.0","method":"é"}'.encode()]


def test_a_reply_gets_its_envelope_and_the_id_as_the_client_wrote_it():
    wire = Wire("framing")
    wire.mender.from_client(line(id=1, method="ping"))
    wire.mender.from_server(b'{"id": "1", "result": {}, "error": null}\n')
    assert wire.client_got == [b'{"jsonrpc":"2.0","id":1,"result":{}}\n']


def test_replies_to_notifications_are_dropped():
    wire = Wire("notification-replies")
    wire.mender.from_client(line(method="notifications/initialized") + line(id=0, method="ping"))
    wire.mender.from_server(line(id=None, error={"code": -32601}) + line(result={}) + line(id=0, result={}))
    assert wire.client_got == [line(id=0, result={})]


@pytest.mark.parametrize("capabilities", [None, {}, {"tools": True}, {"tools": None}, []])
def test_the_tools_capability_is_declared(capabilities):
    wire = Wire("capability", serve=lambda _: {"result": {"protocolVersion": "x", "capabilities": capabilities}})
    for method in ("server/discover", "initialize"):
        assert wire.ask(method) == {"protocolVersion": "x", "capabilities": {"tools": {}}}


@pytest.mark.parametrize(
    ("next_cursor", "count"),
    [(lambda page: str(page + 1) if page < 2 else None, 3), (lambda page: "1", 2), (lambda page: str(page + 1), 6)],
    ids=["three pages", "the same cursor", "no end"],
)
def test_pages_become_one(monkeypatch, next_cursor, count):
    monkeypatch.setattr(paging, "MOST_PAGES", 5)

    def serve(request):
        page = int(request["params"].get("cursor", 0))
        return {"result": {"tools": [tool(f"t{page}")], "nextCursor": next_cursor(page), "ttlMs": 0}}

    assert Wire("pages", serve=serve).ask("tools/list") == {"tools": [tool(f"t{n}") for n in range(count)], "ttlMs": 0}


@pytest.mark.parametrize("at_first", [[], ["a"]])
def test_the_first_listing_waits_for_late_tools(monkeypatch, at_first):
    monkeypatch.setattr(listing, "POLL_SECONDS", 0)
    monkeypatch.setattr(listing, "WAIT_FOR_MORE_SECONDS", 60)
    lists = iter([at_first, at_first, ["a", "b"], ["a", "b", "c"], ["a", "b", "c"], ["z"]])
    wire = Wire("late-tools", serve=lambda _: {"result": {"tools": [tool(name) for name in next(lists)]}})
    assert [len(wire.ask("tools/list")["tools"]) for _ in range(2)] == [3, 1]


def test_a_list_that_stays_empty_is_given_in_the_end(monkeypatch):
    monkeypatch.setattr(listing, "WAIT_FOR_ANY_SECONDS", 0)
    assert listed(mend="late-tools") == []


def test_another_version_is_tried_and_the_client_hears_its_own():
    def serve(request):
        if request["params"]["protocolVersion"] != "2024-11-05":
            return {"error": {"code": -32602, "message": "Unsupported"}}
        return {"result": {"protocolVersion": "0.1"}}

    assert (
        Wire("version", serve=serve).ask("initialize", protocolVersion="2025-06-18")["protocolVersion"] == "2025-06-18"
    )


def test_the_first_refusal_is_passed_on_when_no_version_helps():
    wire = Wire("version", "discover", serve=lambda request: {"error": {"message": str(request["params"])}})
    assert "2025-06-18" in wire.ask("initialize", protocolVersion="2025-06-18")["error"]["message"]


def test_a_fragile_server_never_sees_the_discover_probe():
    wire = Wire("discover")
    assert wire.ask("server/discover")["error"]["code"] == -32601
    assert wire.server_got == []


def test_a_stateless_server_is_given_to_a_client_of_the_handshake_era():
    def serve(request):
        if request["params"].get("_meta", {}).get("io.modelcontextprotocol/protocolVersion") != "2026-07-28":
            return {"error": {"code": -32022, "message": "Unsupported"}}
        return {"result": {"capabilities": {"tools": {"listChanged": True}}, "tools": [tool("a")]}}

    wire = Wire("discover", serve=serve)
    opening = wire.ask("initialize", protocolVersion="2025-11-25")
    assert (opening["protocolVersion"], opening["capabilities"]) == ("2025-11-25", {"tools": {}})
    wire.mender.from_client(line(method="notifications/initialized"))
    assert wire.ask("ping") == {}
    assert wire.ask("tools/list")["tools"] == [tool("a")]
    assert [request["method"] for request in wire.requests] == ["initialize", "server/discover", "tools/list"]


TEXT = {"type": "string"}


def with_properties(required=None, **properties):
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


@pytest.mark.parametrize(
    ("given_schema", "mended"),
    [
        (None, OBJECT),
        ({}, OBJECT),
        ({"type": "array", "items": TEXT}, OBJECT),
        ({"type": "object", "properties": None, "required": None}, with_properties()),
        (json.dumps(with_properties(a=TEXT)), with_properties(a=TEXT)),
        ({"a": TEXT}, with_properties(a=TEXT)),
        (with_properties(a=True, b=False, c="str", d={"type": "strnig"}), with_properties(a={}, c=TEXT, d={})),
        (with_properties(a=TEXT | {"required": True}), with_properties(["a"], a=TEXT)),
        (with_properties(a={"type": "array"}), with_properties(a={"type": "array", "items": {}})),
        (with_properties(a={"$ref": "#/$defs/gone"}, type=TEXT), with_properties(a={}, type=TEXT)),
        (
            {"anyOf": [with_properties(["a", "b"], a=TEXT, b=TEXT), with_properties(["a"], a=TEXT, b=OBJECT)]},
            with_properties(["a"], a=TEXT, b={"anyOf": [TEXT, OBJECT]}),
        ),
        (
            {"$ref": "#/$defs/x", "$defs": {"x": with_properties(["a"], a=TEXT)}},
            with_properties(["a"], a=TEXT) | {"$defs": {"x": with_properties(["a"], a=TEXT)}},
        ),
    ],
)
def test_an_input_schema_is_repaired(given_schema, mended):
    assert listed(tool("good"), tool("odd", given_schema), mend="schemas") == [tool("good"), tool("odd", mended)]
    jsonschema.Draft202012Validator.check_schema(mended)


def test_what_cannot_be_repaired_is_set_aside():
    odd = tool("odd", description=None, outputSchema={"type": "array"})
    assert listed(odd, {"inputSchema": OBJECT}, "text", mend="schemas") == [tool("odd")]


KEYWORDS = st.sampled_from(["type", "properties", "required", "items", "anyOf", "allOf", "if", "$ref", "$defs", "a"])


@given(st.recursive(JSON_VALUES, lambda inner: st.dictionaries(KEYWORDS, inner) | st.lists(inner, max_size=2)))
def test_any_schema_becomes_a_plain_object_and_then_stays(schema):
    [mended] = listed(tool("odd", schema), mend="schemas")
    assert mended["inputSchema"]["type"] == "object"
    assert all(isinstance(value, dict) for value in mended["inputSchema"].get("properties", {}).values())
    assert mended["inputSchema"].keys().isdisjoint({"anyOf", "allOf", "if"})
    assert listed(mended, mend="schemas") == [mended]


def test_an_older_dialect_is_rewritten():
    old = with_properties(pair={"items": [TEXT]}) | {"$schema": "http://json-schema.org/draft-07/schema#"}
    [mended] = listed(tool("a", outputSchema=old), mend="dialect")
    assert mended["outputSchema"] == with_properties(pair={"items": {}, "prefixItems": [TEXT]})


def serve_named(names):
    def serve(request):
        if request["method"] == "tools/list":
            return {"result": {"tools": [tool(name) for name in names]}}
        return {"result": request["params"]}

    return serve


@given(st.lists(st.text("ab._ 名", min_size=1, max_size=4) | st.text("ab", min_size=50, max_size=70), max_size=6))
def test_names_are_changed_both_ways(names):
    wire = Wire("names", serve=serve_named(names), name="my-notes")
    shown = [tool["name"] for tool in wire.ask("tools/list")["tools"]]
    assert all(name.isascii() and name.isidentifier() and len("my-notes" + name) < 60 for name in shown)
    calls = [wire.ask("tools/call", name=name, arguments={"x": 1}) for name in shown]
    assert calls == [{"name": name, "arguments": {"x": 1}} for name in dict.fromkeys(names)]


def test_a_good_name_stays_and_a_cached_one_works_before_any_listing():
    wire = Wire("names", serve=serve_named(["notes.read", "a.b", "a_b"]))
    assert wire.ask("tools/call", name="notes_read") == {"name": "notes.read"}
    assert wire.ask("tools/call", name="a_b") == {"name": "a_b"}
