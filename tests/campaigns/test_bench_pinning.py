from types import SimpleNamespace

import pytest

from harness.campaigns.bench.pinning import pinned
from harness.core.device import DeviceFacts
from harness.core.errors import UsageError
from tests.records import case

FACTS = DeviceFacts(abi="arm64-v8a", cpus=(1, 0, 5, 4))  # 6 and 7 are offline
SESSION = SimpleNamespace(scheduler=SimpleNamespace(facts=lambda _: FACTS))


@pytest.mark.parametrize(
    ("cpus", "threads", "chosen", "spare"),
    [("auto", 1, (1,), True), ("auto", 3, (0, 1, 5), True), ("4-5", 1, (4, 5), False)],
)
def test_the_fastest_cores_are_taken_however_they_are_numbered(cpus, threads, chosen, spare):
    (it,) = pinned(SESSION, [case(threads=threads)], cpus)
    assert (it.scenario.cpus, it.scenario.spare_cpus) == (chosen, spare)


def test_a_core_that_is_offline_is_refused():
    with pytest.raises(UsageError, match=r"offers the cores \(0, 1, 4, 5\), not 7"):
        pinned(SESSION, [case()], "7")
