"""Verdicts and profiles outlive the program."""

import asyncio

from mcptray.common.i18n import set_language
from mcptray.service.facade import Service
from tests.support.fleet import OLD_KEY, write_servers
from tests.support.plain import plain_entry


def servers(host):
    return Service(host).inventory().servers([], {})


def test_a_verdict_is_remembered_until_its_entry_changes(sandbox, service, host):
    broken = {"command": "no-such-program", "env": {"GITHUB_TOKEN": OLD_KEY}}
    write_servers(
        sandbox,
        service,
        cursor={"a": broken, "b": plain_entry("x")},
        gemini={"a": plain_entry("x"), "b": plain_entry("x")},
    )
    assert servers(host)["a"].verdict is None
    reports = asyncio.run(service.doctor.diagnose())
    title = next(it for it in reports if it.verdict == "broken").findings[0].title
    a, b = servers(host)["a"], servers(host)["b"]
    assert (a.condition, a.verdict.cause, a.original.file.client) == ("broken", title, "gemini")
    assert (b.condition, b.tools.count) == ("healthy", 1)
    assert OLD_KEY not in (sandbox.data_dir / "verdicts.json").read_text()
    set_language("zh_CN")
    assert a.verdict.cause != title and "no-such-program" in a.verdict.cause
    write_servers(sandbox, service, cursor={"a": broken, "b": plain_entry("y")})
    assert [it["verdict"] for it in sandbox.json("servers")["servers"]] == ["broken", None]


def test_a_profile_switches_as_one_change(sandbox, service):
    both = {"a": {"command": "a"}, "b": {"command": "b"}}
    write_servers(sandbox, service, codex=both, claude_desktop=both)

    def on():
        return sorted((it.file.client, name) for name in "ab" for it in service.configs.find(name) if it.entry.enabled)

    everything = on()
    service.profiles.save("all")
    sandbox.run("disable", "a")
    sandbox.run("profile", "save", "工作")
    sandbox.run("profile", "use", "all")
    assert (on(), service.inventory().current_profiles) == (everything, ["all"])
    assert service.configs.actions()[0].summary == "Switched to the profile all"
    sandbox.run("undo")
    assert on() == [("claude-desktop", "b"), ("codex", "b")]
    assert [it["name"] for it in sandbox.json("profile", "list")["profiles"] if it["active"]] == ["工作"]
    assert "all, 工作" in sandbox.run("profile", "use", "other", expect=1).stderr
