"""The doctor sees through a managed entry, and offers to manage one."""

from mcptray.clients.wrapping.managed import as_meant, is_managed
from mcptray.common.secrets import SecretStore

KEY = "ghp_Zk81mQpL02xVb7Rt5YwNc3HdJ9sAe6Uf4GiO"


def add_managed(clinic, script='[ "$GITHUB_TOKEN" = "$(cat ~/key)" ] || exit 1'):
    clinic.sandbox.write("key", KEY)
    wrapper = clinic.shell_script("run.sh", f'{script}\nexec "{clinic.program("server")}"')
    clinic.add(wrapper, "stdio", env={"GITHUB_TOKEN": KEY})
    clinic.service.configs.apply(clinic.service.managing.plan_manage(clinic.installed))


def test_the_server_gets_its_key_and_hidden_tools_do_not_count(clinic):
    add_managed(clinic)
    names = [tool["name"] for tool in clinic.finds_nothing().tools]
    clinic.service.hiding.set_hidden("notes", names[:1], clients=["cursor"], offered=names)
    assert [tool["name"] for tool in clinic.finds_nothing().tools] == names[1:]


def test_a_key_that_the_server_prints_is_hidden(clinic):
    add_managed(clinic, 'echo "fatal: refused $GITHUB_TOKEN" >&2; exit 1')
    report = clinic.diagnose()
    assert "refused" in report.stderr and KEY not in clinic.service.doctor.markdown([report])


def test_a_missing_key_is_named_and_its_fix_keeps_it_out_of_the_file(clinic):
    add_managed(clinic)
    SecretStore(clinic.sandbox.data_dir).delete(clinic.entry.env["GITHUB_TOKEN"])
    clinic.finds("missing-env", "GITHUB_TOKEN")
    clinic.choose(answers={"GITHUB_TOKEN": KEY})
    assert KEY not in clinic.file.path.read_text("utf-8")
    assert as_meant(clinic.service.host, clinic.entry).env == {"GITHUB_TOKEN": KEY}


def test_a_mend_keeps_it_managed_with_the_same_reference(clinic):
    add_managed(clinic, "printf 'Starting up...'")
    before = clinic.entry.env
    assert clinic.fix_all().fixed
    assert is_managed(clinic.entry) and "--mend" in clinic.entry.args and clinic.entry.env == before


def test_a_slow_start_offers_manage_which_cures_it(clinic):
    wrapper = clinic.shell_script("run.sh", f'sleep 0.3\nexec "{clinic.program("server")}"')
    clinic.add(wrapper, client="codex", startup_timeout_sec=0.1)
    fix = clinic.finds("slow-start", "more slowly").fixes[0]
    assert "Manage" in fix.summary and not fix.automatic
    clinic.choose("Manage")
    assert is_managed(clinic.entry) and clinic.service.hiding.tools("notes")
    clinic.finds_nothing()
