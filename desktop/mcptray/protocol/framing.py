"""Finds the JSON-RPC messages in a server's stdout, however badly they are framed, and notes what was wrong.

A client stops at the first defect. The doctor reads on, to name them all, and the relay to mend them.
"""

from __future__ import annotations

import json
import re

from mcptray.protocol.messages import Message, parse

# A message and its bytes on one line, or None and a line of other output.
Piece = tuple[Message | None, bytes]

# More output than this without a message is a flood.
MOST_BYTES = 32 * 2**20
_LONGEST_OBJECT = 256 * 2**20
# Python's parser goes no deeper.
_DEEPEST = 1000
_LONGEST_NOISE = 65536
_SAMPLE_BYTES = 300
_ENDS_BYTES = 4096
_MOST_FALSE_STARTS = 16
_MOST_NOISE_LINES = 100

# The patterns are compiled at first use: a sound server needs few of them, and the relay must start quickly.
_OPENING = rb'\{\s{0,100}+(?:"|\Z)'
_MESSAGE_OPENING = rb'\{\s*(?:"(?:jsonrpc|id|result|error|method|params)"|\Z)'
_UP_TO_BRACE = rb'(?:[^"{}\n]++|"(?:[^"\\\n]++|\\[^\n])*+")*+'
_REST_OF_STRING = rb'(?:[^"\\\n]++|\\[^\n])*+'
_HEADER = rb"(?i)content-(?:length: *\d+\s*$|type:)"
# {'jsonrpc': '2.0', 'id': 1, 'result'   or   "{\"jsonrpc\": ... \"result\"   or   {" in UTF-16
_MEANT_AS_REPLY = rb"""\s*(?:b?["'])?\{\s*\\?["']?jsonrpc\\?["']?\s*:.{0,60}\b(?:result|error)\b|(?:\xff\xfe)?\{\0"\0"""
# What only a client sends. From a server it is a log of what it received.
_CLIENT_METHODS = ("initialize", "notifications/initialized", "notifications/roots/", "server/", "tools/", "resources/",
                   "prompts/", "logging/", "completion/")  # fmt: skip


class Defect:
    def __init__(self, sample: bytes) -> None:
        # The first bytes that showed it.
        self.sample = sample[:_SAMPLE_BYTES].rstrip(b"\r\n")
        # How many messages had been read before it was last seen.
        self.position = 0
        self.count = 0


class Framer:
    """Follows braces instead of line breaks. `defects` has these keys:

    noise          a line of its own that is not a message
    glued          other text on the line of a message
    garbled        a line that was meant as a reply and does not parse
    unterminated   a message with no newline after it
    headers        Content-Length framing
    pretty         a message over several lines
    encoding       a message that is not UTF-8
    envelope       a reply without "jsonrpc": "2.0"
    """

    def __init__(self) -> None:
        self.defects: dict[str, Defect] = {}
        self._pieces: list[Piece] = []
        self._messages_read = self._bytes_since_message = 0
        # While `_depth` is above 0, the buffer starts with an object that has been followed up to `_position`.
        self._buffer = bytearray()
        self._position = self._depth = self._false_starts = 0
        self._in_string = False
        # The position and depth of an inner object that begins a line, and so may be a message after a broken one.
        self._inner = (0, 0)
        # The current line: the end of its latest message, and the other text since then.
        self._unterminated = self._text = b""
        # The latest message, and its line if other text came before it.
        self._latest: Message | None = None
        self._latest_glued = b""

    @property
    def is_flooded(self) -> bool:
        return self._bytes_since_message > MOST_BYTES

    def feed(self, chunk: bytes) -> list[Piece]:
        self._bytes_since_message += len(chunk)
        if not self._buffer and chunk.find(b"\n") == len(chunk) - 1 and _is_message(message := parse(chunk)):
            self._add_message(message, chunk.strip())
            self._end_line()
        else:
            self._buffer += chunk
            if chunk.count(b"\n") > _MOST_NOISE_LINES and not self._may_hold_message():
                self._depth = 0  # A flood is not worth scanning.
                self._skip(self._buffer.rfind(b"\n", 0, -_SAMPLE_BYTES) + 1)
            while (self._depth or self._skip_to_object()) and (has_ended := self._follow_object()) is not None:
                self._take_object(has_ended)
        pieces, self._pieces = self._pieces, []
        return pieces

    def finish(self) -> list[Piece]:
        """The output that was still waiting for its end."""
        self._skip(len(self._buffer))
        self._end_line()
        pieces, self._pieces, self._depth = self._pieces, [], 0
        return pieces

    def _may_hold_message(self) -> bool:
        is_inside_one = self._depth and re.compile(_MESSAGE_OPENING).match(self._buffer)
        return bool(is_inside_one or re.compile(rb'"(?:jsonrpc|result)"').search(self._buffer))

    def _skip_to_object(self) -> bool:
        buffer = self._buffer
        start = 0 if self._false_starts < _MOST_FALSE_STARTS else buffer.find(b"\n")
        opening = re.compile(_OPENING).search(buffer, start) if start >= 0 else None
        is_certain = bool(opening and opening[0].endswith(b'"'))
        self._skip(opening.start() if opening else len(buffer))
        self._position, self._depth, self._in_string, self._inner = 1, int(is_certain), False, (0, 0)
        return is_certain

    def _follow_object(self) -> bool | None:
        """True once the object has ended, False if it cannot be a message, None if more output must tell."""
        buffer, up_to_brace, rest_of_string = self._buffer, re.compile(_UP_TO_BRACE), re.compile(_REST_OF_STRING)
        while len(buffer) <= _LONGEST_OBJECT and self._depth <= _DEEPEST:
            skipped = (rest_of_string if self._in_string else up_to_brace).match(buffer, self._position)
            assert skipped
            self._position = at = skipped.end()
            sign, following = buffer[at : at + 1], buffer[at + 1 : at + 2]
            if sign == b"\n" and not self._continues_after_newline(at, following):
                return False
            if not sign or (sign in b"\n\\" and not following):
                return None
            if sign == b"\\":
                return False
            self._position += 1
            self._in_string ^= sign == b'"'
            self._depth += (sign == b"{") - (sign == b"}")
            if sign == b"{" and buffer[at - 1 : at] == b"\n" and not self._inner[0]:
                self._inner = (at, self._depth)
            elif self._depth < self._inner[1]:
                if "jsonrpc" in parse(bytes(buffer[self._inner[0] : at + 1])):
                    return False
                self._inner = (0, 0)
            if not self._depth:
                return True
        return False

    def _continues_after_newline(self, at: int, following: bytearray) -> bool:
        buffer = self._buffer
        if self._in_string or not re.compile(_MESSAGE_OPENING).match(buffer, 0, at):
            return False
        expects_more = buffer[max(0, at - 100) : at].rstrip().endswith((b",", b"{", b"[", b":"))
        if not expects_more and buffer.find(b"\n") == at and re.compile(_MEANT_AS_REPLY).match(buffer, 0, at):
            return False  # A reply that was cut short.
        return expects_more if following == b"{" else not re.match(rb'[^\s"\[\]},:\dtfn-]', following)

    def _take_object(self, has_ended: bool) -> None:
        raw, self._depth = bytes(self._buffer[: self._position]) if has_ended else b"", 0
        if _is_message(value := parse(raw)):
            del self._buffer[: len(raw)]
            self._add_message(value, raw)
        else:
            # Valid JSON is skipped whole, since a message inside it is only quoted.
            self._false_starts += not value
            self._skip(len(raw) if value else 1)

    def _skip(self, length: int) -> None:
        """Moves the start of the buffer to the text outside messages."""
        *lines, rest = bytes(self._buffer[:length]).split(b"\n")
        del self._buffer[:length]
        for line in lines[:_MOST_NOISE_LINES]:
            self._text += line[: _LONGEST_NOISE - len(self._text)]
            self._end_line()
        self._text += rest[: _LONGEST_NOISE - len(self._text)]

    def _add_message(self, message: Message, raw: bytes) -> None:
        is_repeated = bool(self._latest_glued or self._text.strip()) and message == self._latest
        if is_repeated and self._latest_glued and not self._text.strip():
            # A server that prints `Sending: {...}` before the message itself has ruined nothing.
            self._note("noise", self._latest_glued)
            self._latest_glued = b""
            self.defects["glued"].count -= 1
            if not self.defects["glued"].count:
                del self.defects["glued"]
            return
        if is_repeated or str(message.get("method")).startswith(_CLIENT_METHODS):
            self._text += (raw if is_repeated else json.dumps(message).encode())[: _LONGEST_NOISE - len(self._text)]
            return
        self._latest, self._latest_glued = message, b""
        if self._unterminated:
            self._note_sequel(raw)
        elif self._text.strip() and "method" in message:
            self._note("noise", self._text + raw)
        elif self._text.strip():
            self._latest_glued = self._text[-_SAMPLE_BYTES // 2 :] + raw[:_SAMPLE_BYTES]
            self._note("glued", self._latest_glued)
        self._pass_on_text()
        if b"\n" in raw:
            self._note("pretty", raw)
            raw = re.sub(rb"\r?\n\s*", b"", raw)
        try:
            raw.decode()
        except UnicodeDecodeError as error:
            self._note("encoding", raw[max(0, error.start - 40) : error.start + 40])
        if message.get("jsonrpc") != "2.0":
            self._note("envelope", raw)
        self._pieces.append((message, raw))
        self._messages_read += 1
        self._unterminated, self._bytes_since_message = raw[-60:], len(self._buffer)

    def _end_line(self) -> None:
        if line := self._text.strip():
            noise = self.defects.get("noise")
            if self._unterminated:
                self._note_sequel(b"")
            elif re.match(_HEADER, line):
                self._note("headers", line)
            elif re.match(_MEANT_AS_REPLY, line):
                self._note("garbled", line)
            elif noise and noise.count == 1 and noise.sample.count(b"{") > noise.sample.count(b"}"):
                noise.sample = (noise.sample + b" " + line)[:_SAMPLE_BYTES]  # An object that is printed over lines.
            else:
                self._note("noise", self._text)
        self._pass_on_text()
        self._unterminated, self._false_starts = b"", 0

    def _note_sequel(self, next_message: bytes) -> None:
        """What follows a message on its line: the next one, its header, a newline escaped once too often, or noise."""
        between = self._text.strip()
        is_framing = between in (b"", rb"\n", b"/n") or re.match(_HEADER, between)
        if is_framing or not self._latest_glued:
            sample = self._unterminated + self._text + next_message[:_SAMPLE_BYTES]
            self._note("unterminated" if is_framing else "glued", sample).position -= 1

    def _pass_on_text(self) -> None:
        if self._text.strip() and not re.match(_HEADER, self._text.strip()):
            self._pieces.append((None, self._text))
        self._text = b""

    def _note(self, kind: str, sample: bytes) -> Defect:
        defect = self.defects.get(kind) or self.defects.setdefault(kind, Defect(sample))
        defect.count, defect.position = defect.count + 1, self._messages_read
        return defect


class Lines:
    """Cuts a client's output, which is framed properly, into lines. Of one over `limit` only the ends are kept."""

    def __init__(self, limit: int = _LONGEST_OBJECT) -> None:
        self._limit = limit
        self._line = bytearray()
        self._is_cut = False

    def feed(self, chunk: bytes) -> list[tuple[bytes, bool]]:
        """Each line that is not blank, without its newline, and whether it was cut."""
        lines = []
        for index, piece in enumerate(chunk.split(b"\n")):
            if index:
                lines += [(bytes(self._line), self._is_cut)] if self._line.strip() else []
                self._line, self._is_cut = bytearray(), False
            self._line += piece
            if self._is_cut or len(self._line) >= self._limit:
                del self._line[_ENDS_BYTES:-_ENDS_BYTES]
                self._is_cut = True
        return lines


def _is_message(value: Message) -> bool:
    is_reply = "result" in value or "error" in value
    if "jsonrpc" in value:
        return is_reply or isinstance(value.get("method"), str)
    return is_reply and "id" in value and value.keys() <= {"id", "result", "error"}
