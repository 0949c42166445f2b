"""The first seeds of each fuzzer. `python -m benchmarks.fuzz` goes on from there."""

import pytest

from tests.runtime.opt.fuzzing import nb_file, onnx_file, paddle_json, paddle_weights, pdmodel


@pytest.mark.parametrize(
    "fuzzer",
    [nb_file, onnx_file, paddle_json, paddle_weights, pdmodel],
    ids=lambda module: module.__name__.rpartition(".")[2],
)
def test_a_damaged_file_is_read_or_refused_by_name(fuzzer, tmp_path):
    outcomes = next(fuzzer.batches(tmp_path))
    assert 0 < outcomes["refused"] < outcomes.total()
