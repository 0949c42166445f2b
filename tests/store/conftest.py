import pytest


@pytest.fixture(autouse=True)
def no_database_yet(home):
    (home / "results.db").unlink()
