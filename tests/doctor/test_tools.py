"""Names, schemas and limits, as each client judges them."""

import pytest

from tests.support.broken_servers import with_odd_tool, with_property

BOTH = ["search", "odd"]
OBJECT = {"type": "object"}


@pytest.mark.parametrize(
    ("code", "field"),
    [
        ("inf = float('inf')\n" + with_property({"maximum": float("inf")}), "Infinity"),
        (with_odd_tool(), "odd: inputSchema is missing"),
        (with_odd_tool(inputSchema={"anyOf": [OBJECT, OBJECT]}), "odd: inputSchema.type"),
        (with_odd_tool(inputSchema=OBJECT | {"properties": None}), "odd: inputSchema.properties has the wrong type"),
        (with_odd_tool(inputSchema=OBJECT, outputSchema={"type": "array"}), "odd: outputSchema.type"),
    ],
)
def test_one_schema_hides_every_tool(clinic, code, field):
    clinic.add_server(code, client="claude-desktop")
    clinic.finds("schema-invalid", "The schema of odd makes Claude Desktop drop all of the server's tools", field)
    assert clinic.heals() == BOTH


@pytest.mark.parametrize(
    ("client", "code", "finding", "title", "kept"),
    [
        ("codex", with_property({"type": "string", "required": True}), "schema-invalid", "Codex drops the tool odd", 1),
        ("claude-code", with_odd_tool(inputSchema=OBJECT | {"anyOf": [{}]}), "schema-client-quirk", "drops the", 1),
        ("vscode", with_property({"type": "array"}), "schema-client-quirk", "VS Code may refuse the schema of odd", 2),
        ("cursor", with_property(True), "schema-client-quirk", "Cursor may refuse", 2),
    ],
)
def test_schema_that_one_client_dislikes(clinic, client, code, finding, title, kept):
    clinic.add_server(code, client=client)
    clinic.finds(finding, title, "odd: inputSchema", verdict="healthy" if kept == 2 else "warning")
    assert clinic.report.tool_names == BOTH[:kept]
    assert clinic.cures("repair the schemas") == BOTH
    assert finding not in [found.id for found in clinic.diagnose().findings]


def test_property_name_is_left_to_the_author(clinic):
    clinic.add_server(with_property({"type": "string"}, "a[b] c"), client="claude-code")
    assert not clinic.finds("schema-client-quirk", "Claude Code may refuse", "a[b] c", verdict="warning").fixes


def test_output_schema_in_an_older_dialect(clinic):
    old = OBJECT | {"$schema": "http://json-schema.org/draft-07/schema#"}
    clinic.add_server(with_odd_tool(inputSchema=OBJECT, outputSchema=old), client="claude-desktop")
    clinic.finds("output-schema-dialect", "Claude Desktop may refuse the schema of odd", "draft-07", verdict="healthy")
    assert clinic.cures("repair the schemas") == BOTH
    assert "output-schema-dialect" not in [found.id for found in clinic.diagnose().findings]


@pytest.mark.parametrize(
    ("client", "name"), [("claude-desktop", "notes.search"), ("cursor", "搜索"), ("cursor", "x" * 70)]
)
def test_refused_name_is_renamed_both_ways(clinic, client, name):
    echo = "tools_call = lambda params: {'result': {'called': params['name']}}"
    clinic.add_server(f"TOOLS = [tool({name!r})]", echo, client=client)
    clinic.finds("tool-name", "may refuse a tool because of its name", name, verdict="warning")
    (shown,) = clinic.heals()
    assert shown != name and clinic.strict_tools(call=shown) == {"called": name}


def test_long_server_name_is_shortened(clinic):
    clinic.add_server("TOOLS = [tool('t' * 30)]", name="s" * 40)
    clinic.finds("tool-name", "Cursor may refuse a tool", "11 characters too long", verdict="warning")
    assert clinic.heals() == ["t" * 30]
    assert clinic.entry.name == "s" * 29


def test_too_many_tools_over_all_servers(clinic):
    for name, count in (("small", 60), ("large", 70)):
        clinic.add_server(f"TOOLS = [tool(f't{{n}}') for n in range({count})]", name=name, client="vscode")
    small, large = clinic.reports()
    finding = large.findings[0]
    assert (small.verdict, large.verdict, finding.id, finding.fixable) == ("healthy", "warning", "tool-count", False)
    assert finding.title == "VS Code has 130 tools, and may use only 128"
    assert finding.evidence == "large: 70\nsmall: 60"


def test_filter_that_hides_every_tool(clinic):
    clinic.add_server(client="codex", enabled_tools=["serch"])
    clinic.finds("disabled", "The entry's own filter hides every tool", "The server has: search")
    clinic.is_left_alone()
    assert clinic.cures("Take the filter out") == ["search"]


def test_advice_for_the_servers_author(clinic):
    clinic.add_server(with_property({"type": "string"}))
    finding = clinic.finds("tool-quality", "could be easier for a model to use", "odd.a", verdict="healthy")
    assert finding.severity == "info" and "tokens" in finding.evidence


def test_well_described_tool_gets_no_advice(clinic):
    clinic.add_server("TOOLS = [tool('search', description='按关键词搜索笔记', annotations={'readOnlyHint': True})]")
    assert clinic.diagnose().findings == ()
