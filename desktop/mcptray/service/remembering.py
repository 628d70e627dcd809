"""Fills a managed server's remembered lists, so that even a client's first session with it starts no process."""

import asyncio
import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import replace

from mcptray.clients.editing.keys import forget_keys, store_keys
from mcptray.clients.editing.plan import Plan
from mcptray.clients.launch.environment import normalised
from mcptray.clients.launch.launch import Launch, launch_for
from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.model import Installed
from mcptray.probe.run import ProbeSteps
from mcptray.probe.stdio import StdioProbe
from mcptray.protocol.eras import LEGACY_VERSIONS
from mcptray.service.managed_options import OptionStore
from mcptray.system.host import Host

_WAIT_SECONDS = 60
# A server that starts this fast is also asked as a client with no capabilities would, in each current version.
_QUICK_SECONDS = 3.0


async def remember(
    host: Host, plan: Plan, installed: Installed, others: Iterable[Installed], client_env: Mapping[str, str]
) -> None:
    """`installed` is the entry as `plan` writes it, and `others` are that server's entries now.

    The plan's keys are stored only meanwhile. Should a run fail, the client's first session just starts the server.
    """
    entry, behaviour = installed.entry, client_by_id(installed.file.client).behaviour
    invocation = relay_invocation(entry)
    assert invocation
    trial = replace(entry, args=invocation.replace(fills_answers=True).arguments())
    launch = launch_for(host, replace(installed, entry=trial), client_env)
    await asyncio.to_thread(_note_inherited, host, invocation.name, [installed, *others], client_env)
    with contextlib.ExitStack() as stack:
        stack.callback(forget_keys, host, plan.keys)
        await asyncio.to_thread(store_keys, host, plan.keys)
        own = ProbeSteps.like(behaviour, _WAIT_SECONDS, installed.file.project)
        run = await StdioProbe(launch, own).run()
        if run.works and run.seconds < _QUICK_SECONDS:
            if behaviour.lists_in_own_folder and not (entry.cwd or installed.file.project):
                await StdioProbe(replace(launch, cwd=installed.file.path.parent), own).run()
            await _ask_as_plain_clients(launch)


async def _ask_as_plain_clients(launch: Launch) -> None:
    first = await StdioProbe(launch, ProbeSteps(_WAIT_SECONDS, discover_seconds=_QUICK_SECONDS)).run()
    # Unless the server is modern, that run fell back to the newest legacy version.
    for version in LEGACY_VERSIONS[0 if first.is_modern else 1 : 2]:
        await StdioProbe(launch, ProbeSteps(_WAIT_SECONDS, protocol=version)).run()


def _note_inherited(host: Host, name: str, entries: Iterable[Installed], client_env: Mapping[str, str]) -> None:
    """The session's variables differ from one terminal to the next, and must not tell one server from another."""
    session, chosen = normalised(host, {**host.env, **client_env}), set[str]()
    for installed in entries:
        session |= normalised(host, client_by_id(installed.file.client).behaviour.added_variables)
        bare = replace(installed, entry=replace(installed.entry, env={}, extra={}))
        # With the extra fields come a file of variables, and names that the client is told to pass on.
        chosen |= launch_for(host, installed, session).env.keys() - launch_for(host, bare, session).env.keys()
        chosen |= normalised(host, installed.entry.env).keys()
    with OptionStore(host).changing(name) as options:
        options.inherited = sorted({*options.inherited, *session} - chosen)
