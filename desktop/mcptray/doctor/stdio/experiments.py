"""Runs an entry, and where that fails, runs it again with one thing changed at a time."""

import asyncio
import re
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from mcptray.common.i18n import tr
from mcptray.common.regexes import regex
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence, Experiments
from mcptray.doctor.signatures import Signature
from mcptray.doctor.stdio import variations
from mcptray.doctor.stdio.runner import OutOfTrialsError, Runner, withheld_from
from mcptray.doctor.stdio.silence import Silence, examine_silence
from mcptray.probe.run import Reach, Run
from mcptray.probe.stdio import StdioProbe
from mcptray.probe.tasks import running
from mcptray.protocol.eras import LEGACY_VERSIONS
from mcptray.system.launchers import is_package_launcher

# `/home/me/.npm/_npx/15b07286cbcc3329`, `/home/me/.cache/uv/archive-v0/Xy-12`
_CACHE_FOLDER = regex(r"(?:[A-Za-z]:)?[/\\][^'\"\n:]*?[/\\](?:_npx[/\\][0-9a-f]+|archive-v\d[/\\][\w-]+)(?![\w.])")
_DISCOVER_SECONDS = 3
_PAUSE_SECONDS = 0.2
_MOST_NEEDED = 6


async def observe(
    runner: Runner, evidence: Evidence, on_stderr: Callable[[str], None], on_reach: Callable[[Reach], None]
) -> Evidence:
    """The evidence with the run to judge, and with what the experiments showed."""
    with runner.launch() as launch:
        probe = StdioProbe(launch, runner.script, on_stderr, on_reach)
        async with running(_when_quiet(runner, evidence, probe)) as beside:
            run = await runner.scheduler.run(probe)
            is_silent = run.ending == "timeout" and run.reach == Reach.STARTED and not run.was_downloading
            silence = (await beside if probe.quiet.is_set() else None) if is_silent else Silence()
    evidence = replace(evidence, run=run)
    try:
        return await _experiment(runner, evidence, is_silent, silence)
    except OutOfTrialsError:
        return evidence


async def _experiment(runner: Runner, evidence: Evidence, is_silent: bool, silence: Silence | None) -> Evidence:
    run = evidence.run
    if run.works and run.has_downloaded:
        evidence = await _after_download(runner, evidence)
    if run.works:
        return await _stress(runner, evidence) if runner.script.linger == "always" else evidence
    if (
        run.spawn_error
        or run.was_downloading
        or run.ending in ("flood", "garbled")
        or stderr.is_conclusive(run.complaints)
    ):
        return evidence
    if any("://" in arg for arg in evidence.entry.args) and not (
        stderr.is_fault_of_code(run.complaints) or evidence.failed_launcher
    ):
        from mcptray.doctor.stdio.bridges import remote_fault

        if fault := await remote_fault(evidence, runner.script.wait):
            return replace(evidence, experiments=Experiments(remote_fault=fault))
    if is_silent:
        return await _after_silence(runner, evidence, silence or await examine_silence(runner, evidence, run))
    return await _after_failure(runner, evidence)


async def _after_download(runner: Runner, evidence: Evidence) -> Evidence:
    """The client's next start will find the package there, so it is that start which counts."""
    first, second = evidence.run, await runner.run(runner.script)
    if not second.works:
        return evidence
    slow = replace(first, ending="timeout") if first.seconds > evidence.start_limit else None
    return replace(evidence, run=second, experiments=Experiments(failed_first=slow))


async def _when_quiet(runner: Runner, evidence: Evidence, probe: StdioProbe) -> Silence | None:
    await probe.quiet.wait()
    await asyncio.sleep(0.3)  # A server that only ignored `server/discover` is being sent `initialize` now.
    if probe.seen.reach > Reach.STARTED:
        return None
    try:
        silence = await examine_silence(runner, evidence, probe.seen)
    except OutOfTrialsError:
        return Silence()
    if silence.is_explained and probe.seen.reach == Reach.STARTED:
        probe.give_up()
    return silence


async def _after_silence(runner: Runner, evidence: Evidence, silence: Silence) -> Evidence:
    if silence.repeated:
        return await _with_working_run(runner, evidence, silence.repeated)
    needed = await needed_variables(runner, evidence) if silence.answers_with_all_variables else {}
    is_open = not silence.is_explained and not evidence.run.activity.listening_ports
    harmful = await variations.harmful_variables(runner, evidence) if is_open else ()
    found = replace(silence.experiments, needed_variables=needed, harmful_variables=harmful)
    return replace(evidence, experiments=found)


async def _after_failure(runner: Runner, evidence: Evidence) -> Evidence:
    failed = evidence.run
    plain = replace(runner.trial_script(failed), discover_seconds=None, pause=_PAUSE_SECONDS)
    collision = stderr.collision(failed.complaints)
    if failed.ending == "exited":
        runner.note(tr("It exited. Looking for the cause… {line}", line=stderr.key_line(failed.complaints)))
    # Doing it again unchanged comes first: otherwise any change would seem to cure a server that fails only once.
    if not stderr.is_fault_of_code(failed.complaints) or is_package_launcher(evidence.launch.argv):
        again = await runner.run(plain, alone=bool(collision))
        if again.reach > failed.reach:
            return await _with_working_run(runner, evidence, again)
    is_understood = evidence.cause or evidence.failed_launcher or collision
    if (failed.ending == "exited" or failed.reach == Reach.ANSWERED) and not is_understood:
        found = await _other_handshakes(runner, failed)
        if found != Experiments():
            return replace(evidence, experiments=found)
    port = stderr.port_in(collision)
    found = await _one_change(runner, evidence)
    from mcptray.common.running import listener_on

    holder = await asyncio.to_thread(listener_on, port) if port else None
    return replace(evidence, experiments=replace(found, port_holder=holder))


async def _one_change(runner: Runner, evidence: Evidence) -> Experiments:
    """Stops at the first change that helps."""
    if needed := await needed_variables(runner, evidence):
        return Experiments(needed_variables=needed)
    if harmful := await variations.harmful_variables(runner, evidence):
        return Experiments(harmful_variables=harmful)
    if (of_cache := await _empty_cache(runner, evidence.run)) != Experiments():
        return of_cache
    if text := await variations.help_text(runner, evidence):
        return Experiments(help_text=text)
    has_failed = evidence.run.ending == "exited" or evidence.run.refusal
    return Experiments(empty_folder=await variations.empty_folder(runner, evidence) if has_failed else None)


async def _with_working_run(runner: Runner, evidence: Evidence, better: Run) -> Evidence:
    """`better` differs from the first run only in being later, and in starting without `server/discover`."""
    failed = evidence.run
    if runner.script.discover_seconds is not None:
        as_client = await runner.run(
            replace(runner.script, wait=2 * better.seconds + _DISCOVER_SECONDS + 1, pause=_PAUSE_SECONDS), alone=True
        )
        if as_client.reach < better.reach:
            return replace(evidence, run=better, experiments=Experiments(failed_discover=failed))
        better = as_client
    return replace(evidence, run=better, experiments=Experiments(failed_first=failed))


async def _other_handshakes(runner: Runner, failed: Run) -> Experiments:
    """Each in a process of its own, since the first message fixes a server's era."""
    plain = replace(runner.trial_script(failed), discover_seconds=None)
    plain = replace(plain, wait=min(plain.wait, 2 * failed.seconds + 2))
    if failed.reach == Reach.ANSWERED or re.search(r"(?i)version|protocol|_meta\b", failed.complaints):
        for version in LEGACY_VERSIONS:
            if (
                version != plain.protocol
                and (await runner.run(replace(plain, protocol=version))).reach > Reach.ANSWERED
            ):
                return Experiments(accepted_version=version)
        modern = await runner.run(replace(plain, discover_seconds=plain.wait))
        return Experiments(is_modern_only=modern.is_modern and not failed.is_modern)
    if failed.reach == Reach.STARTED and not stderr.is_fault_of_code(failed.complaints):
        return Experiments(needs_headers=(await runner.run(replace(plain, headers=True))).reach >= Reach.ANSWERED)
    return Experiments()


async def _empty_cache(runner: Runner, failed: Run) -> Experiments:
    named = _CACHE_FOLDER.search(failed.stderr.replace("file://", " "))
    if not named or not stderr.in_failure(failed.stderr, Signature.DAMAGED_PACKAGE):
        return Experiments()
    runner.note(tr("Trying it with an empty cache…"))
    with tempfile.TemporaryDirectory(prefix="mcptray-doctor-", ignore_cleanup_errors=True) as cache:
        names = ("npm_config_cache", "NPM_CONFIG_CACHE", "UV_CACHE_DIR")
        clean = await runner.run(runner.trial_script(failed), env=dict.fromkeys(names, cache))
    if clean.reach > failed.reach:
        return Experiments(damaged_cache=Path(named[0]))
    return Experiments(fresh_copy=clean)


async def _stress(runner: Runner, evidence: Evidence) -> Evidence:
    """What some clients do besides: open with `server/discover`, and start a server twice."""
    run = evidence.run
    plain = replace(runner.trial_script(run), wait=min(runner.script.wait, 2 * run.seconds + _DISCOVER_SECONDS + 1))
    failed_discover = failed_twin = None
    if runner.script.discover_seconds is None and evidence.behaviour.may_discover:
        discovering = await runner.run(replace(plain, discover_seconds=_DISCOVER_SECONDS), alone=True)
        failed_discover = None if discovering.works or stderr.collision(discovering.complaints) else discovering
    with runner.launch() as launch:
        first = StdioProbe(launch, replace(plain, stays=True))
        async with running(runner.scheduler.run_alone(first)) as holding, running(first.has_listed.wait()) as listed:
            await asyncio.wait([holding, listed], return_when=asyncio.FIRST_COMPLETED)
            if listed.done() and (twin := await runner.run(plain)).ending == "exited":
                failed_twin = twin
            first.give_up()
            await holding
    found = replace(evidence.experiments, failed_discover=failed_discover, failed_twin=failed_twin)
    return replace(evidence, experiments=found)


async def needed_variables(runner: Runner, evidence: Evidence) -> dict[str, str]:
    """The fewest of them with which the server gets as far as it does with all."""
    failed, withheld = evidence.run, withheld_from(evidence)
    if not withheld:
        return {}
    script = runner.trial_script(failed) if failed.ending == "timeout" else runner.fix_script(failed)
    cause = stderr.key_line(failed.complaints)
    named = [name for name in withheld if len(name) > 2 and name in cause and name != "PATH"]
    best = await runner.run(script, env=withheld)

    def is_better(run: Run) -> bool:
        # If it next fails for another reason, it is enough that it no longer asks for the variable.
        moved_on = bool(named) and run.reach >= failed.reach and stderr.key_line(run.complaints) != cause
        goal = best.rank_beside(failed)
        return run.rank_beside(failed) >= goal if goal > failed.rank_beside(failed) else moved_on

    if not is_better(best):
        return {}
    runner.note(tr("It gets further with all your variables. Finding the one that it needs…"))
    if failed.ending == "timeout":
        script = replace(script, wait=min(script.wait, 2 * best.seconds + 1))

    async def suffices(names: list[str]) -> bool:
        return is_better(await runner.run(script, env={name: withheld[name] for name in names}))

    names = await _fewest(sorted(withheld, key=lambda name: name not in named), suffices)
    return {name: withheld[name] for name in names}


async def _fewest(names: list[str], suffices: Callable[[list[str]], Awaitable[bool]]) -> list[str]:
    """Bisects for the last name that is needed, keeps it, and goes on among those before it."""
    needed: list[str] = []
    while names and len(needed) < _MOST_NEEDED and not await suffices(needed):
        too_few, enough = 0, len(names)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            too_few, enough = (too_few, middle) if await suffices([*needed, *names[:middle]]) else (middle, enough)
        needed.insert(0, names[enough - 1])
        names = names[: enough - 1]
    return needed
