"""Finds out which of the variables that a client withholds the server needs."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from mcptray.clients.launch.environment import normalised
from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.gathering.bench import Runner
from mcptray.probe.run import Run

_MOST_NEEDED = 6


def withheld_from(evidence: Evidence) -> dict[str, str]:
    """What the server would have if the user started it by hand, and does not get from this client."""
    host = evidence.host
    own = normalised(host, evidence.entry.env)
    whole = normalised(host, host.env) | dict(evidence.view.env)
    withheld = {name: value for name, value in whole.items() if name not in evidence.launch.env}
    if "PATH" not in own and (path := host.getenv("PATH")) != evidence.launch.env.get("PATH"):
        withheld["PATH"] = path
    return withheld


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
