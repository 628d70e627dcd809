"""The framer finds the same messages however the output is cut into reads."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcptray.protocol.framing import Framer

MESSAGES = [{"jsonrpc": "2.0", "id": n, "result": {"text": '搜索 } { \\" \n', "inner": {"id": 1}}} for n in (1, 2)]
FRAMINGS = {
    frozenset(): lambda message: json.dumps(message, ensure_ascii=False) + "\r\n",
    frozenset({"noise"}): lambda message: f"state {{\n}}\n{json.dumps(message)}\n",
    frozenset({"glued"}): lambda message: f"Loading...{json.dumps(message)}\n",
    frozenset({"pretty"}): lambda message: json.dumps(message, indent=2) + "\n",
    frozenset({"unterminated"}): json.dumps,
    frozenset({"headers", "unterminated"}): lambda message: f"Content-Length: 9\r\n\r\n{json.dumps(message)}",
}


@pytest.mark.parametrize("defects", FRAMINGS, ids=lambda defects: "+".join(sorted(defects)))
@given(cuts=st.lists(st.integers(0, 300), max_size=8))
def test_cuts_change_nothing(defects, cuts):
    output, framer = "".join(map(FRAMINGS[defects], MESSAGES)).encode(), Framer()
    edges = sorted({0, *cuts, len(output)})
    chunks = (output[start:end] for start, end in itertools.pairwise(edges))
    assert [message for chunk in chunks for message, _ in framer.feed(chunk) if message] == MESSAGES
    framer.finish()
    assert framer.defects.keys() == defects


@given(st.lists(st.sampled_from([b"{", b"}", b'"', b"\n", b"\\", b'{"jsonrpc":', b'"result":', b"\xff", b"1", b"["])))
def test_a_reply_is_found_after_any_lines(pieces):
    framer = Framer()
    for piece in pieces:
        framer.feed(piece)
    assert framer.feed(b"\n" + json.dumps(MESSAGES[0]).encode() + b"\n")[-1][0] == MESSAGES[0]


BODY = '"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"a"},{"name":"b"}]}'
ODD_STREAMS = {
    "objects at the margin": "{" + BODY.replace("[{", "[\n{").replace(",{", ",\n{") + "}\n",
    "no indent": json.dumps(json.loads("{" + BODY + "}"), indent=0) + "\n",
    "text before the brace": "Sending {\n" + BODY + "\n}\n",
    "after an open list": '{"id": 2, "cut": [\n{' + BODY + "}\n",
    "after a flood": '{"level":"info"}\n' * 500 + "{" + BODY + "}\n",
    "after many false starts": '{"a":' * 5000 + "\n{" + BODY + "}\n",
    "logged first": "Sending: {" + BODY + "}\n{" + BODY + "}\n",
}


@pytest.mark.parametrize("name", ODD_STREAMS)
@pytest.mark.parametrize("size", [1, 13, 100_000])
def test_an_odd_stream_gives_its_message_once_on_one_line(name, size):
    output, framer = ODD_STREAMS[name].encode(), Framer()
    pieces = [piece for at in range(0, len(output), size) for piece in framer.feed(output[at : at + size])]
    [raw] = [raw for message, raw in pieces if message]
    assert json.loads(raw) == json.loads("{" + BODY + "}") and b"\n" not in raw
