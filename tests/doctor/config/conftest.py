import pytest

from tests.doctor.config.practice import Practice


@pytest.fixture
def practice(sandbox, monkeypatch):
    monkeypatch.chdir(sandbox.home)
    return Practice(sandbox)
