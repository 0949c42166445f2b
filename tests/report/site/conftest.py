import pytest

from harness.store.results import Store
from tests.report.site import month


@pytest.fixture(scope="session")
def lab_month(tmp_path_factory):
    """The month's records, with its store. Tests only read them."""
    root = tmp_path_factory.mktemp("month")
    store = Store(f"sqlite:///{root}/results.db")
    made = month.fill(store, root)
    made.store = store
    yield made
    store.close()


@pytest.fixture
def client(lab_month):
    return month.application(lab_month.store).test_client()
