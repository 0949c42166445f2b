import ast
import textwrap

import numpy as np
import pytest

from harness.agent.shell.harness_worker import DTYPES
from harness.agent.shells import PYTHON_SHELL
from harness.core.build import Capability, Place
from harness.core.errors import LabError
from harness.core.result import Outcome, Stage


def backend(run, extra=""):
    body = textwrap.indent(run, " " * 8)
    return (
        "import os, sys, time\nimport numpy as np\n"
        f"class load:\n    def __init__(self, path, options): pass\n"
        f"    def run(self, inputs):\n{body}\n{extra}"
    )


def test_the_shell_is_python_3_7():
    assert ast.parse(PYTHON_SHELL.read_text(), feature_version=(3, 7))


def test_named_inputs_and_outputs_of_every_type_are_compared(rig):
    arrays = {name: np.arange(6).reshape(2, 3).astype(name) for name in DTYPES.values()}
    arrays |= {"scalar": np.array(np.inf, np.float32), "empty": np.zeros((0, 2), np.float32)}
    goldens = [array.T for array in arrays.values()]
    samples = [(arrays, goldens)]
    for index in range(len(DTYPES)):  # then each type in turn has one element that differs
        spoiled = [array.copy() for array in goldens]
        spoiled[index][2, 1] = 0
        samples.append((arrays, spoiled))
    rig.workload = rig.samples(samples)
    metrics = rig(backend=backend(f"return [inputs[name].T for name in {list(arrays)}]")).metrics
    assert (metrics.checked, metrics.wrong) == (len(DTYPES) + 1, len(DTYPES))


def test_an_output_larger_than_expected_arrives_whole(rig):
    job = rig.job(backend=backend("return [np.arange(500_000)]"))
    assert np.load(rig.observe(job).outputs[0][0])[-1] == 499_999


def test_inputs_differ_from_call_to_call_and_may_be_written_to(rig):
    run = "last, self.last = self.last, inputs['x'].copy()\ninputs['x'] *= 2\n"
    run += "assert not np.array_equal(last, self.last)\nreturn [inputs['x']]"
    judgement = rig(backend=backend(run, "load.last = None"), duration=0.1, lanes=2)
    assert judgement.outcome == Outcome.WORKS


def test_a_stale_answer_is_traced_to_its_input(rig):
    run = "return [2 * self.__dict__.setdefault('first', inputs['x'])]"
    (finding,) = rig(backend=backend(run)).findings
    assert finding.message.endswith("It is the right answer to another input, sample-0")


def test_the_backend_declares_what_it_can_do_and_where_it_ran(rig):
    extra = "load.place = 'opencl'\nTHREAD_SAFE = CHECKSUM = True"
    observation = rig.observe(rig.job(backend=backend("return [2 * inputs['x']]", extra)))
    assert observation.places == (Place.OPENCL,)
    assert observation.declared == {
        Capability.CLONE: False,
        Capability.SHARED_PREDICTOR: True,
        Capability.CHECKSUM: True,
    }


def test_a_slow_start_is_no_hang_and_takes_nothing_from_the_duration(rig):
    slow = backend("return [2 * inputs['x']]", "time.sleep(1.2)")
    judgement = rig(backend=slow, patience=1, duration=0.2)
    assert judgement.outcome == Outcome.WORKS
    assert judgement.metrics.inferences > 1


@pytest.mark.parametrize(
    ("run", "outcome", "words"),
    [
        ("return inputs['x']", Outcome.REFUSED, "must return a list of arrays"),
        ("return [None]", Outcome.REFUSED, "which is no tensor"),
        ("sys.exit(0)", Outcome.CRASHED, "exited with status 1"),
        ("os.abort()", Outcome.CRASHED, 'backend.py", line 6 in run'),
    ],
)
def test_a_misbehaving_backend_is_explained(rig, run, outcome, words):
    judgement = rig(backend=backend(run), predictor="handoff")
    (finding,) = judgement.findings
    assert judgement.outcome == outcome
    assert words in "\n".join((finding.message, *finding.evidence))


def test_a_backend_that_cannot_be_imported_fails_at_load(rig):
    judgement = rig(backend="from os import no_such_runtime")
    assert judgement.failed_stage == Stage.LOAD
    assert "no_such_runtime" in "\n".join(judgement.findings[0].evidence)


@pytest.mark.parametrize(
    "source", ["import no_such_runtime", "def load(*_): import no_such_runtime"]
)
def test_a_module_that_the_device_lacks_is_a_fault_of_the_set_up(rig, source):
    with pytest.raises(LabError, match="its Python has no no_such_runtime") as raised:
        rig(backend=source)
    assert raised.value.kind == "missing-module"


def test_a_huge_answer_is_an_error_and_stays_on_the_device(rig):
    (finding,) = rig(backend=backend("return [np.zeros(257 << 20, 'uint8')]")).findings
    assert finding.message.endswith("and the limit is 256 MiB")


def test_python_s_own_numbers_are_judged_by_their_values(rig):
    assert rig(backend=backend("return [(2 * inputs['x']).tolist()]")).outcome == Outcome.WORKS
    (finding,) = rig(backend=backend("return [(3 * inputs['x']).tolist()]")).findings
    assert "elements are off" in finding.message
