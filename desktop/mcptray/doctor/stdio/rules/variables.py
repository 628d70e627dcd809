"""Variables and values that do not reach the server as the user meant them to."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from mcptray.clients.launch.environment import Unresolved, forwarded_names
from mcptray.common.fields import Field, FieldType
from mcptray.common.i18n import tr
from mcptray.common.masking.patterns import is_secret_name
from mcptray.common.masking.redaction import secret_values
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.failure import lines_of
from mcptray.doctor.findings import Finding, Severity
from mcptray.doctor.fixes import Fix, answer
from mcptray.doctor.ids import FindingId
from mcptray.doctor.signatures import Signature
from mcptray.doctor.values import Value, values_of, with_env, with_values
from mcptray.model import Entry
from mcptray.system.launchers import is_shell


def unresolved_references(evidence: Evidence) -> Iterator[Finding]:
    if references := _references(evidence):
        said = "\n".join(lines_of(evidence.complaints))
        is_involved = (
            evidence.run.spawn_error
            or _is_rejection(evidence.complaints)
            or any(
                found.variable.name in said or (value.part == "env" and str(value.key) in said)
                for value, found in references
            )
        )
        symptom = next((found.variable.text for _, found in references if found.variable.text in said), "")
        yield replace(
            _unexpanded(evidence, references, "error"), proof="optional" if is_involved else "needed", symptom=symptom
        )


def unresolved_reference_risk(evidence: Evidence) -> Iterator[Finding]:
    """It lists its tools all the same, and may fail when one is called."""
    references = [
        (value, found)
        for value, found in _references(evidence)
        # Some servers, mcp-remote for one, fill their own variables into their arguments.
        if value.part != "args" or found.variable.name not in evidence.entry.env
    ]
    if references:
        yield _unexpanded(evidence, references, "warning")


def _references(evidence: Evidence) -> list[tuple[Value, Unresolved]]:
    entry = evidence.entry
    runs_code = any(map(is_shell, entry.argv)) or bool({"-c", "-e"} & set(entry.args[:1]))
    return [
        (value, found)
        for value in values_of(entry)
        for found in dict.fromkeys(evidence.launch.unresolved)
        if found.variable.text in value.text and not (runs_code and value.part == "args") and _is_meant(value, found)
    ]


def _is_meant(value: Value, found: Unresolved) -> bool:
    """`pa$word` is a password, unless this client takes it for a reference. VS Code asks for its own inputs."""
    variable = found.variable
    if found.is_understood:
        return variable.kind == "env"
    starts_a_word = re.search(rf"(?<![A-Za-z0-9]){re.escape(variable.text)}", value.text) is not None
    return "{" in variable.text or (starts_a_word and (found.value is not None or variable.name.isupper()))


def _unexpanded(evidence: Evidence, references: list[tuple[Value, Unresolved]], severity: Severity) -> Finding:
    client, first = evidence.client.title, references[0][1]
    if first.is_understood:
        title = tr("{reference} has no value in {client}", reference=first.variable.text, client=client)
        remedy = tr("Set that variable where {client} is started, or write the value itself.", client=client)
    else:
        title = tr("{client} passes {reference} on as it is", reference=first.variable.text, client=client)
        remedy = tr(
            "{client} does not know this way of naming a variable. Use its own, or write the value.", client=client
        )
    entry, questions = evidence.entry, {}
    for value, found in references:
        if translated := _translated(evidence, entry, value, found):
            entry = translated
        else:
            name = found.variable.name
            kind: FieldType = "secret" if is_secret_name(name) or is_secret_name(str(value.key)) else "text"
            questions[name] = Field(name, name, kind, required=True)
            entry = _substituted(entry, value, found.variable.text, answer(name))
    summary = tr("Enter the value") if questions else tr("Write it as {client} needs it", client=client)
    seen = [f"{value.place} → {found.variable.text}" for value, found in references]
    said = [evidence.key_line] if severity == "error" else []
    fix = evidence.edit(summary, entry, *questions.values())
    return Finding(FindingId.UNEXPANDED_VARIABLE, title, "\n".join([*seen, *said]), remedy, (fix,), severity=severity)


def _translated(evidence: Evidence, entry: Entry, value: Value, found: Unresolved) -> Entry | None:
    variable, form = found.variable, evidence.client.variables.env_form
    if found.value is None:
        # Each system has only its own name for the home folder.
        is_home = variable.kind == "env" and variable.name in ("HOME", "USERPROFILE")
        return _substituted(entry, value, variable.text, str(evidence.host.home)) if is_home else None
    if variable.kind == "env" and variable.name in evidence.view.env:
        if form:
            return _substituted(entry, value, variable.text, form % variable.name)
        if (value.part, value.key, value.text) == ("env", variable.name, variable.text):
            without = replace(entry, env={name: text for name, text in entry.env.items() if name != value.key})
            if forwarding := _forwarding(evidence, without, [variable.name]):
                return forwarding
    is_private = is_secret(variable.name, found.value) or is_secret_name(str(value.key)) or ":" in variable.name
    return None if is_private else _substituted(entry, value, variable.text, found.value)


def _substituted(entry: Entry, place: Value, old: str, new: str) -> Entry:
    return with_values(entry, lambda value: value.text.replace(old, new) if value.place == place.place else value.text)


def _forwarding(evidence: Evidence, entry: Entry, names: list[str]) -> Entry | None:
    field = evidence.client.features.get("passed_variables")
    present = forwarded_names(evidence.client, entry)
    # Its items stay as they are written, since one may be a table.
    listed = [*entry.extra.get(field or "", ()), *(name for name in names if name not in present)]
    return replace(entry, extra={**entry.extra, field: listed}) if field else None


def is_secret(name: str, value: str) -> bool:
    return is_secret_name(name) or bool(
        secret_values({name: value}) or re.search("TOKEN|KEY|SECRET|PASSW", name.upper())
    )


def sample_values(evidence: Evidence) -> Iterator[Finding]:
    said = "\n".join(lines_of(evidence.complaints))
    for value in (value for value in values_of(evidence.entry) if value.text in evidence.samples):
        # Windows turns a path's slashes round, and Python then doubles them.
        is_named = _with_slashes(evidence.samples[value.text]) in _with_slashes(said) or (
            value.part == "env" and str(value.key) in said
        )
        stops_launch = evidence.run.spawn_error and value.part in ("command", "cwd")
        if is_named or stops_launch or _is_rejection(evidence.complaints):
            yield replace(_placeholder(evidence, "error"), proof="none")
            return


def _with_slashes(text: str) -> str:
    return re.sub(r"\\+", "/", text)


def doubtful_values(evidence: Evidence) -> Iterator[Finding]:
    """The server gives no reason that another rule knows, and the entry has a value that cannot be right."""
    if evidence.run.ending == "timeout" or stderr.is_fault_of_code(evidence.complaints) or evidence.failed_launcher:
        return
    if references := _references(evidence):
        yield _unexpanded(evidence, references, "error")
    elif evidence.samples:
        yield _placeholder(evidence, "error")


def _is_rejection(said: str) -> bool:
    return (
        not stderr.is_fault_of_code(said) and Signature.REJECTED_CREDENTIALS.search(stderr.key_line(said)) is not None
    )


def sample_value_risk(evidence: Evidence) -> Iterator[Finding]:
    if evidence.samples:
        yield _placeholder(evidence, "warning")


def _placeholder(evidence: Evidence, severity: Severity) -> Finding:
    samples = evidence.samples
    values = [value for value in values_of(evidence.entry) if value.text in samples]
    entry, questions = evidence.entry, []
    for value in values:
        sample = samples[value.text]
        in_home = re.match(r"(?i)(?:[a-z]:)?[/\\](?:users|home)[/\\]+[^/\\]+(.*)", sample)
        questions.append(
            Field(
                value.place,
                value.place,
                "secret" if is_secret_name(str(value.key)) or Signature.REJECTED_CREDENTIALS.search(sample) else "text",
                tr("In place of {sample}", sample=sample),
                required=True,
                default=str(evidence.host.home / in_home[1].lstrip("/\\")) if in_home else None,
            )
        )
        entry = _substituted(entry, value, sample, answer(value.place))
    said = [evidence.key_line] if severity == "error" else []
    return Finding(
        FindingId.PLACEHOLDER,
        tr("A sample value was left in the entry"),
        "\n".join([*(f"{value.place} → {samples[value.text]}" for value in values), *said]),
        tr("Replace it with your own value."),
        (evidence.edit(tr("Enter the value"), entry, *questions),),
        severity=severity,
    )


def withheld_variables(evidence: Evidence) -> Iterator[Finding]:
    if not (needed := evidence.experiments.needed_variables):
        return
    client, names = evidence.client.title, ", ".join(needed)
    is_path = list(needed) == ["PATH"]
    yield Finding(
        FindingId.GUI_PATH if is_path else FindingId.ENV_STRIPPED,
        tr("{client} does not pass your {names} on to the server", client=client, names=names),
        "\n".join([evidence.key_line, tr("With {names}, the server gets further.", names=names)]),
        tr("{client} gives a server only some of your variables. Name the others in the entry.", client=client),
        (_passing_on(evidence, needed),),
        proof="none",
    )


def _passing_on(evidence: Evidence, needed: Mapping[str, str]) -> Fix:
    summary, entry = tr("Pass {names} on", names=", ".join(needed)), evidence.entry
    if all(evidence.view.env.get(name) == value for name, value in needed.items()):
        if forwarding := _forwarding(evidence, entry, list(needed)):
            return evidence.edit(summary, forwarding)
        if form := evidence.client.variables.env_form:
            return evidence.edit(summary, with_env(entry, **{name: form % name for name in needed}))
    is_public = not any(is_secret(name, value) for name, value in needed.items())
    return evidence.edit(summary, with_env(entry, **needed), automatic=is_public)
