import json
import tomllib

import pytest

from tests.doctor.config.practice import COMMAND, ENTRY, FIELDS, SOUND, TABLE

PRETTY = """{
  "mcpServers": {
    "notes": {
      "command": "PYTHON",
      "args": [
        "-S",
        "SERVER"
      ],
      "env": {
        "NOTES_TOKEN": "wombat-4711"
      }
    },
    "diary": {
      "command": "PYTHON",
      "args": ["-S", "SERVER"]
    }
  },
  "preferences": {"sidebar": true}
}
"""
COMMENTED = f"""model = "o5" # mine

# The notes
{TABLE}env = {{ NOTES_TOKEN = "wombat-4711" }} # expires in May

[mcp_servers.diary]
{FIELDS}
[projects."/work/site"]
trust_level = "trusted"
"""
TITLES = {
    "config-syntax": "{} cannot read its config file because of a syntax error",
    "smart-punctuation": "{} cannot read its config file because of curly quotes or other look-alike characters",
    "backslash-escape": "{} cannot read its config file because of single backslashes",
    "duplicate-key": "{} cannot read its config file because a key is defined twice",
}


@pytest.mark.parametrize(
    ("sound", "broken", "finding_id", "line", "fault"),
    [
        ('    },\n    "diary"', '    }\n    "diary"', "config-syntax", 12, "A comma is missing"),
        ('      }\n    },\n    "diary"', '      },\n    "diary"', "config-syntax", 11, "A brace or bracket is missing"),
        ('"SERVER"\n', '"SERVER\n', "config-syntax", 7, "A quote is missing"),
        ("    }\n  },", "    },\n  },", "config-syntax", 16, "There is a comma after the last item"),
        ("true}\n}\n", "true}\n}\n}\n", "config-syntax", 20, "There is a brace or bracket too many"),
        ('    "diary"', '    // mine\n    "diary"', "config-syntax", 13, "There is a comment"),
        ('"wombat-4711"', "“wombat-4711”", "smart-punctuation", 10, "A curly quote stands where a straight one"),
        ('"diary": {', '"diary"： ｛', "smart-punctuation", 13, "Full-width punctuation"),
        ('  "mcpServers"', '\xa0\xa0"mcpServers"', "smart-punctuation", 2, "There is an invisible or non-breaking"),
    ],
)
def test_broken_json_gets_its_text_back(practice, sound, broken, finding_id, line, fault):
    path = practice.write("claude-desktop", PRETTY.replace(sound, broken))
    reports = practice.diagnose("claude-desktop")
    assert {name: report.findings[0].id for name, report in reports.items()} == dict.fromkeys(
        (None, "notes", "diary"), finding_id
    )
    finding = reports[None].findings[0]
    assert finding.title == TITLES[finding_id].format("Claude Desktop")
    assert finding.evidence.startswith(f"{path}:{line}: ")
    assert fault in finding.evidence
    assert list(reports["notes"].stages.values())[:3] == ["passed", "failed", "not-reached"]
    assert practice.cured("claude-desktop") == {"notes", "diary"}
    assert path.read_bytes().decode() == practice.filled(PRETTY)


@pytest.mark.parametrize(
    ("sound", "broken", "finding_id"),
    [
        ('"-S", "SERVER"', '"-S" "SERVER"', "config-syntax"),
        ('["-S", "SERVER"]', '"-S", "SERVER"]', "config-syntax"),
        ('"trusted"', '"trusted', "config-syntax"),
        ("[mcp_servers.diary]", "mcp_servers.diary]", "config-syntax"),
        ('"PYTHON"', "“PYTHON”", "smart-punctuation"),
    ],
)
def test_broken_toml_gets_its_text_back(practice, sound, broken, finding_id):
    path = practice.write("codex", COMMENTED.replace(sound, broken))
    finding = practice.cause("codex")
    assert (finding.id, finding.title) == (finding_id, TITLES[finding_id].format("Codex"))
    assert practice.cured("codex") == {"notes", "diary"}
    assert path.read_bytes().decode() == practice.filled(COMMENTED)


def test_a_repair_keeps_comments_and_line_endings_and_can_be_undone(practice):
    text = f'// mine\n{{\n  "servers": {{\n    /* why */ "notes": {ENTRY},\n    "diary": {ENTRY}\n  }}\n}}\n'
    text = text.replace("\n", "\r\n")
    path = practice.write("vscode", text.replace("},\r", "}\r"))
    broken = path.read_bytes()
    assert practice.cured("vscode") == {"notes", "diary"}
    assert path.read_bytes().decode() == practice.filled(text)
    practice.service.configs.apply(practice.service.configs.plan.undo())
    assert path.read_bytes() == broken


def test_two_pasted_objects_are_joined(practice):
    practice.write("cursor", f"{SOUND}\n{SOUND.replace('notes', 'diary')}")
    assert "A second object was pasted after the first" in practice.cause("cursor").evidence
    assert practice.cured("cursor") == {"notes", "diary"}


def test_json_pasted_into_codex_becomes_tables(practice):
    path = practice.write("codex", f'model = "o5" # mine\n{SOUND}')
    assert "JSON was pasted into a TOML file" in practice.cause("codex").evidence
    assert practice.cured("codex") == {"notes"}
    assert path.read_text().startswith('model = "o5" # mine\n')


@pytest.mark.parametrize("folder", [r"C:\Users\tom\new", r"C:\temp\new"])
@pytest.mark.parametrize("client", ["cursor", "codex"])
def test_a_windows_path_gets_its_backslashes(practice, client, folder):
    path = practice.write(client, (TABLE if client == "codex" else SOUND).replace('"SERVER"', f'"SERVER", "{folder}"'))
    finding = practice.cause(client)
    assert (finding.id, finding.severity) == ("backslash-escape", "error")
    assert "single backslashes" in finding.title
    assert folder in finding.evidence
    assert practice.cured(client) == {"notes"}
    [servers] = (tomllib if client == "codex" else json).loads(path.read_text()).values()
    assert servers["notes"]["args"][-1] == folder


@pytest.mark.parametrize(
    ("client", "encoding", "title"),
    [
        ("claude-desktop", "utf-8-sig", "starts with a byte order mark (BOM), which Claude Desktop cannot read"),
        ("gemini", "utf-8-sig", "starts with a byte order mark (BOM), which Gemini CLI cannot read"),
        ("cursor", "utf-16", "is saved as UTF-16, which Cursor cannot read"),
        ("cline", "utf-16-be", "is saved as UTF-16, which Cline cannot read"),
        ("codex", "utf-16", "is saved as UTF-16, which Codex cannot read"),
    ],
)
def test_a_file_is_saved_as_plain_utf8(practice, client, encoding, title):
    text = (TABLE if client == "codex" else SOUND).replace('"SERVER"', '"SERVER", "我的笔记"')
    path = practice.write(client, text, encoding)
    finding = practice.cause(client)
    assert (finding.id, finding.severity, finding.title) == ("bom", "error", f"The config file {title}")
    assert practice.cured(client) == {"notes"}
    assert path.read_bytes() == practice.filled(text).encode()


def test_a_legacy_encoding_is_blamed_for_the_entry_that_it_garbles(practice):
    practice.sandbox.write("../我的笔记/server.py", practice.filled("exec(open('SERVER', encoding='utf-8').read())"))
    moved = ENTRY.replace("SERVER", (practice.home.parent / "我的笔记/server.py").as_posix())
    practice.write("cursor", f'{{"mcpServers": {{"notes": {moved}, "diary": {ENTRY}}}}}', "gbk")
    reports = practice.diagnose("cursor")
    assert (reports["notes"].verdict, reports["notes"].findings[0].id) == ("broken", "bom")
    assert reports["diary"].verdict == "healthy"
    assert reports["notes"].findings[0].evidence.splitlines()[1].startswith("gbk: ")
    practice.choose("cursor", "notes", "bom", "Choose the encoding, and save the file as UTF-8", {"encoding": "gbk"})
    assert practice.cured("cursor") == {"notes", "diary"}


def test_what_a_client_may_accept_is_only_a_warning(practice):
    practice.write("cursor", SOUND[:-1] + ",}", "utf-8-sig")
    reports = practice.diagnose("cursor")
    assert [(found.id, found.severity) for found in reports[None].findings] == [
        ("bom", "warning"),
        ("config-syntax", "warning"),
    ]
    assert reports["notes"].verdict == "healthy"
    assert practice.cured("cursor") == {"notes"}


def test_faults_on_top_of_each_other_are_all_repaired(practice):
    practice.write("claude-desktop", f'{{“servers”: {{"notes": {{{COMMAND}, "env": {{"PORT": 80}},}}}}}}', "utf-16")
    assert [found.id for found in practice.diagnose("claude-desktop")["notes"].findings] == [
        "bom",
        "wrong-key",
        "wrong-type",
    ]
    assert practice.cured("claude-desktop") == {"notes"}


def test_a_second_table_of_servers_hides_the_first(practice):
    practice.write("cursor", f'{SOUND[:-1]}, "mcpServers": {{"diary": {ENTRY}}}}}')
    reports = practice.diagnose("cursor")
    finding = reports["notes"].findings[0]
    assert (finding.id, finding.severity) == ("duplicate-key", "error")
    assert finding.title == "mcpServers is defined twice, and Cursor reads only the later one"
    assert reports["diary"].verdict == "healthy"
    assert practice.cured("cursor") == {"notes", "diary"}


def test_a_toml_table_written_bare_and_quoted_is_one_table(practice):
    practice.write("codex", TABLE + TABLE.replace(".notes", '."notes"'))
    assert practice.cause("codex").title == TITLES["duplicate-key"].format("Codex")
    assert practice.cured("codex") == {"notes"}


def test_an_exact_repetition_is_not_blamed_for_a_crash(practice):
    entry = ENTRY.replace('"SERVER"', '"-c", "1/0"')
    practice.write("cursor", f'{{"mcpServers": {{"notes": {entry}, "notes": {entry}}}}}')
    assert [found.id for found in practice.diagnose("cursor")["notes"].findings] == ["crash", "duplicate-key"]


def test_two_different_definitions_wait_for_a_choice(practice):
    path = practice.write("codex", TABLE + TABLE.replace('"SERVER"', '"SERVER", "--other"'))
    before = path.read_bytes()
    assert practice.fix_all("codex").fixed == ()
    assert path.read_bytes() == before
    finding = practice.cause("codex")
    assert "choose the one that you meant" in finding.remedy
    assert len(finding.fixes) == 3
    practice.choose("codex", None, "duplicate-key", "Keep both, and rename the earlier one")
    assert practice.healthy("codex") == {"notes", "notes-2"}


@pytest.mark.parametrize("content", [b'{"mcpServers": {"notes": , }}', b"<html>Not found</html>", b"[" * 5000])
def test_a_file_past_repair_is_named_and_left_alone(practice, content):
    path = practice.write("cursor", content)
    [report] = practice.fix_all("cursor").reports
    assert (report.server, report.findings[0].id, report.findings[0].fixes) == (None, "config-syntax", ())
    assert "No repair is safe here without guessing" in report.findings[0].remedy
    assert path.read_bytes() == content


def test_a_repair_that_leaves_a_quote_in_a_key_is_only_offered(practice):
    practice.write("cursor", PRETTY.replace('"mcpServers": {\n    "notes"', '"mcpServers"notes"'))
    finding = practice.cause("cursor", None)
    assert (finding.id, finding.fixable) == ("config-syntax", False)


def test_rich_text_is_named_and_left_alone(practice):
    practice.write("cursor", r'{\rtf1\ansi \{"mcpServers": 1\}}')
    finding = practice.cause("cursor", None)
    assert (finding.title, finding.fixes) == ("The config file is saved as rich text, which Cursor cannot read", ())


def test_a_folder_in_place_of_the_file_is_named(practice):
    practice.path("cursor").mkdir(parents=True)
    assert practice.cause("cursor", None).title == "Cursor cannot open its config file"
