"""Experiments on a server that does not answer. They run beside the first probe, so nobody waits for its timeout."""

import asyncio
import contextlib
import json
from dataclasses import dataclass, field, replace

from mcptray.common.i18n import tr
from mcptray.doctor.evidence import Evidence, Experiments
from mcptray.doctor.stdio.runner import TRIAL_SECONDS, Runner, withheld_from
from mcptray.probe.run import ProbeSteps, Reach, Run
from mcptray.probe.tasks import running
from mcptray.protocol.eras import LEGACY_VERSIONS

_HTTP_SECONDS = 2
_HTTP_PATHS = ("/mcp", "/sse", "/")


@dataclass(frozen=True)
class Silence:
    experiments: Experiments = field(default_factory=Experiments)
    answers_with_all_variables: bool = False
    # The same launch, repeated unchanged, if that was answered: then the server is only slow.
    repeated: Run | None = None

    @property
    def is_explained(self) -> bool:
        return self.experiments != Experiments() or self.answers_with_all_variables


async def examine_silence(runner: Runner, evidence: Evidence, silent: Run) -> Silence:
    """`silent` may be a run that is still going on."""
    runner.note(tr("No answer yet. Trying other ways to ask…"))
    plain = replace(runner.trial_script(silent), wait=min(runner.script.wait, TRIAL_SECONDS))
    withheld = withheld_from(evidence)
    attempts = {
        "eof": runner.run(replace(plain, nudge="close-input")),
        "headers": runner.run(replace(plain, headers=True)),
        **({"modern": _modern_handshake(runner, plain)} if runner.script.discover_seconds is None else {}),
        **({"id": runner.run(replace(plain, first_id=1))} if plain.first_id == 0 else {}),
        **({"variables": runner.run(plain, env=withheld)} if withheld else {}),
    }
    async with contextlib.AsyncExitStack() as stack:
        names = {await stack.enter_async_context(running(attempt)): name for name, attempt in attempts.items()}
        await asyncio.sleep(0.5)  # By now the first probe has looked for listening ports.
        if url := await asyncio.to_thread(_own_endpoint, silent.activity.listening_ports):
            return Silence(Experiments(url=url))
        pending, answered = set(names), dict[str, Run]()
        while pending and not answered:
            done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            answered = {names[task]: task.result() for task in done if task.result().reach >= Reach.ANSWERED}
    if not answered:
        return Silence()
    # Whatever was changed, a server whose first start is slow answers the second time.
    took = max(run.handshake_seconds for run in answered.values())
    control = replace(plain, wait=2 * took + 1)
    if (repeated := await runner.run(control)).reach >= Reach.ANSWERED:
        return Silence(repeated=repeated)
    if repeated.activity.is_running:  # It was still starting, which proves nothing.
        return Silence()
    if "variables" in answered:
        return Silence(answers_with_all_variables=True)
    if "id" in answered:
        return Silence(Experiments(ignores_id_zero=True))
    if "modern" in answered:
        return Silence(Experiments(is_modern_only=True))
    if "headers" in answered:
        return Silence(Experiments(needs_headers=True))
    return Silence(await _held_back(runner, control))


async def _modern_handshake(runner: Runner, script: ProbeSteps) -> Run:
    run = await runner.run(replace(script, discover_seconds=script.wait, first_id=1))
    return run if run.is_modern else Run()


async def _held_back(runner: Runner, script: ProbeSteps) -> Experiments:
    """An unflushed buffer spills once it is full of replies. If input that needs none will do, it is the reading."""
    filled, padded = await asyncio.gather(
        runner.run(replace(script, nudge="fill-buffer")), runner.run(replace(script, nudge="pad-input"))
    )
    spills = filled.reach >= Reach.ANSWERED > padded.reach
    return Experiments(answers_at_end_of_input=True, answers_when_buffer_fills=spills)


def _own_endpoint(ports: tuple[int, ...]) -> str:
    """Asks only the ports on which the probe's own child listens."""
    places = ((port, path) for port in ports[:3] for path in _HTTP_PATHS)
    return next((f"http://127.0.0.1:{port}{path}" for port, path in places if _speaks_mcp(port, path)), "")


def _speaks_mcp(port: int, path: str) -> bool:
    """Any JSON-RPC reply or event stream will do. The probe for URLs asks for more: a whole, valid handshake."""
    import http.client

    params = {
        "protocolVersion": LEGACY_VERSIONS[0],
        "capabilities": {},
        "clientInfo": {"name": "mcptray", "version": "0"},
    }
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    try:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=_HTTP_SECONDS)) as connection:
            is_stream = path == "/sse"
            connection.request("GET" if is_stream else "POST", path, None if is_stream else body, headers)
            response = connection.getresponse()
            return "event-stream" in response.getheader("Content-Type", "") or b"jsonrpc" in response.read1(4096)
    except (OSError, http.client.HTTPException):
        return False
