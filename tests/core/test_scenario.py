import pytest

from harness.config.reader import read
from harness.config.suites import SHIPPED
from harness.core.errors import UsageError
from harness.core.scenario import Scenario, Suite


@pytest.mark.parametrize("name", ["stress", "extended", "soak"])
def test_only_the_faults_suite_has_faults(name):
    assert not any(each.faults for each in read(SHIPPED / f"{name}.yaml", Suite).scenarios)


def test_a_scenario_needs_only_what_it_uses():
    assert Scenario(name="s", lanes=8, reload_every=1).needs == set()
    assert Scenario(name="s", predictor="clone").needs == {"clone", "thread-lanes"}
    assert Scenario(name="s", predictor="shared", force=True).needs == set()


@pytest.mark.parametrize(
    ("scenarios", "words"),
    [
        ("[{name: a, lanes: 65}]", "64"),
        ("[{name: a, faults: [flop]}]", "flip"),
        ("[{name: a, rate: 5, ramp: 3}]", "not both"),
        ("[{name: a, latency_bound: 30ms}]", "needs a rate or a ramp"),
        ("[{name: a, options: {threads: 2}}]", "use --threads"),
        ("[{name: a}, {name: a}]", "give each its own name"),
        ("[]", "at least 1"),
    ],
)
def test_an_impossible_suite_is_refused_in_words(tmp_path, scenarios, words):
    (tmp_path / "suite.yaml").write_text(f"scenarios: {scenarios}")
    with pytest.raises(UsageError, match=words):
        read(tmp_path / "suite.yaml", Suite)
