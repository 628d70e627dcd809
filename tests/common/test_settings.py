import pytest

from mcptray.common.bundled import settings
from mcptray.common.bundled.kinds import kinds


@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_a_windows_path_in_an_env_file_is_the_same_in_any_quotes(sandbox, quote):
    path = r"C:\new\app\test 数据.db"
    values = settings.from_env_file(kinds()["sqlite"], sandbox.write(".env", f"SQLITE_PATH={quote}{path}{quote}\r\n"))
    assert values["path"].endswith(path)
