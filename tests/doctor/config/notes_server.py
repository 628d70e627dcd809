"""A sound server with one tool. Like a real one, it refuses an argument that a bad config file has garbled.

It is started hundreds of times, and importing json would double the time that takes.
"""

import sys

INITIALIZED = (
    '{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}'
)
TOOLS = (
    '{"tools": [{"name": "list_notes", "description": "Lists the titles of the notes in the notebook.",'
    ' "inputSchema": {"type": "object", "properties": {}}, "annotations": {"readOnlyHint": true}}]}'
)
ANSWERS = {'"initialize"': f'"result": {INITIALIZED}', '"tools/list"': f'"result": {TOOLS}'}
UNKNOWN = '"error": {"code": -32601, "message": "Method not found"}'

if strange := [arg for arg in sys.argv[1:] if not arg.isprintable() or arg.startswith(("—", "–", "“"))]:
    sys.exit(f"unknown argument {strange[0]!a}")
for line in sys.stdin:
    if request_id := line.partition('"id":')[2].split(",")[0].strip("} \n"):
        answer = next((text for method, text in ANSWERS.items() if method in line), UNKNOWN)
        print(f'{{"jsonrpc": "2.0", "id": {request_id}, {answer}}}', flush=True)
