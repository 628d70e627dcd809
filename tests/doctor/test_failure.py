"""The root of an error, and what it means, in each runtime's format."""

import pytest

from mcptray.doctor.causes import Cause, cause_in
from mcptray.doctor.failure import failure_in
from tests.doctor.reports import traceback

DIRECT = "\n\nThe above exception was the direct cause of the following exception:\n\n"
HANDLING = "\n\nDuring handling of the above exception, another exception occurred:\n\n"
ROOTS = {
    "OSError: no index": traceback("OSError: no index") + DIRECT + traceback("RuntimeError: cannot load"),
    "ValueError: no profile": traceback("KeyError: 'a'") + HANDLING + traceback("ValueError: no profile"),
    "ValueError: bad index": traceback("ValueError: bad index")
    + HANDLING
    + traceback("ValueError: I/O operation on closed file"),
    "LookupError: no zone": "  + Exception Group Traceback (most recent call last):\n"
    "  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)\n  +-+---------------- 1 ----------------\n"
    "    | LookupError: no zone\n    +------------------------------------",
    "connect ECONNREFUSED ::1:1": "TypeError: fetch failed\n    at node:internal/undici:1:1 {\n"
    "  [cause]: Error: connect ECONNREFUSED ::1:1\n      at TCPConnectWrap.afterConnect (node:net:1:1) {\n"
    "    code: 'ECONNREFUSED'\n  }\n}\n\nNode.js v22.1.0",
    "SQLException: no driver": 'Exception in thread "main" java.lang.Exception: context\n\tat a.B.c(B.java:1)\n'
    "Caused by: a.BeanException: bean\n\tat a.B.c(B.java:1)\nCaused by: java.sql.SQLException: no driver\n\t... 9 more",
    "assignment to entry in nil map": "panic: assignment to entry in nil map\n\ngoroutine 1 [running]:\n"
    "main.failOnError()\n\t/src/main.go:9 +0x1d\nexit status 2",
    "no index is loaded": "Error: no index is loaded\nUsage:\n  notes [flags]\n\nFlags:\n  --strict  fail on any error",
    "expected `=`": "Error: cannot load settings\n\nCaused by:\n    0: cannot parse a.toml\n    1: expected `=`",
    "no home": "thread 'main' panicked at src/main.rs:9:5:\nno home\nnote: run with `RUST_BACKTRACE=1`",
    "System.FormatException: bad id": "Unhandled exception. System.AggregateException: One or more errors occurred.\n"
    " ---> System.FormatException: bad id\n   at Notes.Main()\n   --- End of inner exception stack trace ---",
    "open store: index is locked": '{"level":"info","msg":"starting"}\n'
    '{"level":"fatal","msg":"open store","error":"index is locked"}',
    "No such option: --db": "Usage: notes [OPTIONS]\n╭─ Error ───╮\n│ No such option: --db │\n╰────╯",
    "索引已损坏": "2026-01-05 10:00:00 [INFO] 正在启动\n错误：索引已损坏\n服务器启动失败",
    "the index is too old": "Error: the index is too old\nFatal error in main()\nServer exited with code 1",
    "1 validation error for Settings: port Input should be a valid integer": "ValidationError: 1 validation error for "
    "Settings\nport\n  Input should be a valid integer [type=int_parsing, input_value='hunter2']\n"
    "    For further information visit https://errors.example/int_parsing",
}


@pytest.mark.parametrize("root", ROOTS)
def test_root_of_an_error(root):
    failure = failure_in(ROOTS[root])
    assert failure.is_error and failure.headline.endswith(root)
    assert "hunter2" not in failure.text


@pytest.mark.parametrize("cause", Cause)
def test_a_cause_is_read_from_its_sample_and_not_from_a_warning_before_another_error(cause):
    assert cause_in(cause.sample)[0] is cause
    assert cause_in(f"WARNING: {cause.sample}\n{traceback('ValueError: no index')}") is None


@pytest.mark.parametrize(
    "text",
    [
        "Error: the index is damaged\nCheck for: connection refused, an invalid API key, permission denied",
        "SyntaxError: Invalid or unexpected token",
        "ValueError: row 401 has 503 columns",
    ],
)
def test_advice_and_numbers_are_no_cause(text):
    assert cause_in(text) is None
