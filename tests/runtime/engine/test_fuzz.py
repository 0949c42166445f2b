from tests.runtime.engine.driver import Status
from tests.runtime.engine.fuzzing import fuzz


def test_no_mutated_file_crashes_the_engine_or_the_reader(engine):
    outcomes = fuzz(engine, seed=0, count=650)
    # The mutations reach the parser, the planner and the kernels.
    for status in (Status.MODEL_CORRUPT, Status.UNSUPPORTED, Status.INPUT_MISMATCH, Status.OK):
        assert outcomes[status] > 30
