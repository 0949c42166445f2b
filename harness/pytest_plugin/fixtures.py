"""Fixtures for tests written in Python.

All have session scope, since Hypothesis refuses fixtures that it cannot reset between examples.
"""

from collections.abc import Sequence
from typing import Any

import pytest

from harness.campaigns.pytest_run import DEFAULT_BUILD, DEFAULT_MODEL, PytestRun
from harness.core.build import Build, Capability
from harness.core.device import Device
from harness.core.errors import UsageError, unknown_name
from harness.core.model import Model
from harness.core.result import Result, Status
from harness.pytest_plugin.session import RUN, as_usage, conclude

_MARKER_KEYS = ("model", "build", "tags", "needs")
_CURRENT = pytest.StashKey[pytest.Function]()


class Stress:
    """The type of the `stress` fixture."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def __call__(self, scenario: str = "steady", *, check: bool = True, **changes: Any) -> Result:
        """Run a scenario of the default suite, with `changes` to its keys or to the target's.

        A failed case fails the test, unless `check` is false. A skip or a lab fault always ends it.
        """
        __tracebackhide__ = True
        run, test = self._config.stash[RUN], self._config.stash[_CURRENT]
        given: dict[str, Any] = test.callspec.params  # as typed, so that a model may be a path
        target = {"device": [given["device"]], "build": given["build"], "model": given["model"]}
        case = run.case_for(test.nodeid, scenario, target | changes)
        result = run.execute(run.distinct(case))
        if check or result.status != Status.FAIL:
            conclude(result, run.session.run)
        return result


@pytest.fixture(scope="session")
def device(request: pytest.FixtureRequest) -> Device:
    """Each device that `--harness-device` and the marker's `tags` choose."""
    return _run(request).session.devices[request.param]


@pytest.fixture(scope="session")
def build(request: pytest.FixtureRequest) -> Build:
    """Each build of the marker, or else of `--harness-build`."""
    return _run(request).session.preparer.adapter(request.param).build


@pytest.fixture(scope="session")
def model(request: pytest.FixtureRequest) -> Model:
    """Each model of the marker, or else of `--harness-model`."""
    return _run(request).session.catalog.model(request.param)


@pytest.fixture(scope="session")
def stress(pytestconfig: pytest.Config, device: Device, build: Build, model: Model) -> Stress:
    """`stress("steady", lanes=4, duration="5s")` runs one case, and gives its result."""
    return Stress(pytestconfig)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # An unmarked test may well have a `model` or a `device` of its own.
    if not metafunc.definition.get_closest_marker("harness"):
        return
    option, run = metafunc.config.option, metafunc.config.stash[RUN]
    with as_usage():
        asked = _asked(metafunc.definition)
        needs = {_capability(name) for name in asked["needs"]}
        builds = asked["build"] or option.harness_build or [DEFAULT_BUILD]
        values = {
            "device": [d.name for d in run.devices if set(asked["tags"]) <= set(d.tags)],
            "model": asked["model"] or option.harness_model or [DEFAULT_MODEL],
            "build": [_unless_lacking(run, spec, needs) for spec in builds],
        }
    for name, choices in values.items():
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, choices, indirect=True)


def pytest_runtest_setup(item: pytest.Item) -> None:
    if isinstance(item, pytest.Function):
        item.config.stash[_CURRENT] = item


def _run(request: pytest.FixtureRequest) -> PytestRun:
    if not hasattr(request, "param"):
        pytest.fail(f"{request.fixturename} is for tests marked pytest.mark.harness", pytrace=False)
    return request.config.stash[RUN]


def _asked(test: pytest.Item) -> dict[str, Sequence[str]]:
    """The markers' keys, each as a list. The marker nearest to the test has the last word."""
    asked: dict[str, Sequence[str]] = dict.fromkeys(_MARKER_KEYS, ())
    for marker in reversed(list(test.iter_markers("harness"))):
        if marker.args:
            raise UsageError(f"{test.nodeid}: the harness marker takes only keywords.")
        for key, value in marker.kwargs.items():
            if key not in asked:
                raise unknown_name("key of the harness marker", key, _MARKER_KEYS)
            asked[key] = [value] if isinstance(value, str) else list(value)
    return asked


def _capability(name: str) -> Capability:
    try:
        return Capability(name)
    except ValueError:
        raise unknown_name("capability", name, Capability) from None


def _unless_lacking(run: PytestRun, spec: str, needs: set[Capability]) -> object:
    lacking = needs and needs - run.session.preparer.adapter(spec).build.capabilities
    reason = f"{spec} does not declare {', '.join(sorted(lacking))}"
    return pytest.param(spec, marks=pytest.mark.skipif(bool(lacking), reason=reason))
