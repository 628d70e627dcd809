"""Each stored file, as the product wrote it, with one value anywhere in it replaced by one of another type."""

import asyncio
import contextlib
import copy
import json
import random

import pytest

from mcptray.common.bundled.instances import Instances
from mcptray.common.errors import McptrayError
from mcptray.common.stored import StoredFileError
from mcptray.service.facade import Service
from mcptray.system.programs import own_program
from tests.support.registry import LoopbackRegistry, published
from tests.support.waiting import wait_until

ODD_VALUES = [None, True, 7, 1.5, float("nan"), "text", [], [None], [[]], {}, {"a": None}]


@pytest.fixture
def used(sandbox, service):
    """A data folder with a file of each kind."""
    entry = {"command": "notes", "args": ["-v"], "env": {"API_KEY": "hunter2hunter2"}}
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": entry, "more": entry, "last": entry}})
    configs, file = service.configs, service.configs.file("cursor")
    configs.vanished()
    configs.apply(configs.plan.switch(file, "notes", False))
    configs.apply(configs.plan.remove(file, "more"))
    configs.apply(configs.plan.undo())
    configs.apply(configs.plan.switch(file, "more", False))
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"other": {"command": "other"}}})
    service.bundled.save("files", "files", {"root": [str(sandbox.write("shared/a", "").parent)]})
    service.bundled.save("shop", "mysql", {"user": "app", "password": "hunter2", "database": "shop"})
    with contextlib.closing(LoopbackRegistry()) as registry:
        registry.items = [published("io.example/notes")]
        paths = {"cursor": str(file.path)}
        service.preferences.update(registry_url=registry.url, projects=[str(sandbox.home)], client_paths=paths)
        asyncio.run(service.installing.search("notes"))
        yield sandbox


def readers(service, report):
    """What the commands and the window ask for, short of writing."""
    configs, instances = service.configs, Instances(service.host.data_dir)
    return [
        service.preferences.language,
        configs.listings,
        lambda: configs.vanished(on_fault=report),
        lambda: [configs.diff_of(change) for change in configs.history()],
        lambda: configs.plan.undo().diff,
        lambda: configs.plan.switch(configs.file("cursor"), "notes", True).diff,
        lambda: configs.plan.restore(configs.file("cursor")).diff,
        service.bundled.servers,
        lambda: [instances.values(instances.get(name)) for name in instances.names()],
        instances.secrets.remember_session,
    ]


def places_in(value, steps=()):
    for step, part in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*steps, step), part
        yield from places_in(part, (*steps, step))


def with_value(data, steps, value):
    inner = data = copy.deepcopy(data)
    for step in steps[:-1]:
        inner = inner[step]
    inner[steps[-1]] = value
    return data


def mutations(path):
    """Every place in the file, each with two values of another type."""
    data, chance = json.loads(path.read_bytes()), random.Random(12)
    for steps, value in places_in(data):
        for odd in chance.sample([odd for odd in ODD_VALUES if type(odd) is not type(value)], 2):
            path.write_text(json.dumps(with_value(data, steps, odd)), encoding="utf-8")
            yield steps, value, odd


@pytest.mark.parametrize(
    "name", ["preferences", "servers/files", "servers/shop", "secrets", "history", "parked", "seen/cursor-*"]
)
def test_a_wrong_type_is_named_and_the_file_is_left_as_it_is(used, name):
    (path,) = used.data_dir.glob(f"{name}.json")
    for steps, value, odd in mutations(path):
        written, messages = path.read_bytes(), []
        for read in readers(Service(used.host()), messages.append):
            try:
                read()
            except (StoredFileError, McptrayError) as error:
                messages.append(str(error))
        # A client's entry may hold anything.
        is_free = name.startswith("seen") and len(steps) > 1
        assert is_free or path.read_bytes() == written
        assert "hunter2" not in "".join(messages)
        may_be_null = name in ("history", "parked") and None in (value, odd)
        is_a_number_still = {type(value), type(odd)} == {int, float} and odd == odd
        if not (may_be_null or is_a_number_still or is_free):
            field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)[1:]
            assert any(f"{path} cannot be read: “{field}”" in message for message in messages), (field, odd, messages)


def test_a_cached_answer_with_a_wrong_type_does_not_fail_a_search(used, service):
    (path,) = used.data_dir.glob("cache/registry/*.json")

    async def search_each():
        for steps, _, _ in mutations(path):
            page = await service.installing.search("notes")
            assert steps[0] == "body" or page.servers

    asyncio.run(search_each())


def test_the_supervisor_runs_the_others_and_takes_up_the_repaired_file(used):
    def status(name):
        return next(server for server in used.json("status", expect=None)["servers"] if server["name"] == name)

    path = used.data_dir / "servers/files.json"
    whole = path.read_bytes()
    (used.data_dir / "servers/shop.json").unlink()
    used.write(path, json.loads(whole) | {"secrets": None})
    for leftover in ("supervisor.lock", "control/socket", "control/address", "server-system/address"):
        used.write(used.data_dir / "run" / leftover, "[null]")
    supervisor = used.start(own_program("mcptray"), "supervise")
    wait_until(lambda: status("system")["state"] == "running", "system to run")
    wait_until(lambda: "“secrets” must be a list" in str(status("files")), "the field to be named")
    used.write(path, whole)
    wait_until(lambda: status("files")["state"] == "running", "files to run")
    assert supervisor.poll() is None
