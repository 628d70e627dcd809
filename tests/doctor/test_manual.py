"""The doctor's pages say what the code does."""

import re
from pathlib import Path

import mcptray.doctor
from mcptray.cli.doctor import doctor_command
from mcptray.doctor.ids import FindingId, Stage

DOCS = Path(__file__).parents[2] / "docs"


def first_column(page):
    return re.findall(r"(?m)^\| `([a-z0-9-]+)", (DOCS / page).read_text(encoding="utf-8"))


def test_the_page_of_findings_has_each_id_once_and_no_other():
    source = "".join(path.read_text("utf-8") for path in Path(mcptray.doctor.__file__).parent.rglob("*.py"))
    in_code = {FindingId[name] for name in re.findall(r"FindingId\.([A-Z0-9_]+)", source)}
    assert sorted(first_column("findings.md")) == sorted(in_code) == sorted(FindingId)


def test_the_manual_has_every_option_and_stage():
    listed = first_column("doctor.md")
    options = [name for option in doctor_command.params for name in option.opts if name.startswith("--")]
    assert [name for name in listed if name.startswith("--")] == options
    assert listed[: len(Stage)] == list(Stage)
