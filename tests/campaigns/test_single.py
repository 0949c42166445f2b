import numpy as np

from tests import toy
from tests.tiny_models import onnx_file

FILES = ("--device", "local", "--input", "x.npy", "--output", "y.npy")


def test_the_device_s_answer_is_saved(cli, tmp_path):
    x = np.arange(7, dtype=np.float32)[None]
    np.save(tmp_path / "x.npy", x)
    done = cli("run", *toy.model(tmp_path)[:2], *FILES)
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), 2 * x + 1)


def test_a_wrong_answer_is_saved_too_and_exits_1(cli, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((1, 16), np.float32))
    done = cli("run", *toy.model(tmp_path), *toy.backend(tmp_path, "y += 1"), *FILES)
    assert done.returncode == 1
    assert (np.load(tmp_path / "y.npy") == 2).all()


def test_a_missing_input_is_named(cli, tmp_path):
    done = cli("run", *toy.model(tmp_path), *FILES)
    assert done.returncode == 2
    assert "no file" in done.stderr and "x.npy" in done.stderr


def test_a_further_output_replaces_only_a_file_that_the_harness_wrote(cli, tmp_path):
    graph = "(float[2] x) => (float[2] y, float[2] z) { y = Add(x, x) z = Relu(x) }"
    np.save(tmp_path / "x.npy", np.ones(2, np.float32))
    command = ["run", "--device", "local", "--model", onnx_file(tmp_path, graph)]
    command += ["--input", "x.npy", "--output", "y.npy"]
    assert [cli(*command).returncode for _ in range(2)] == [0, 0]
    (tmp_path / "y-1.npy").write_text("mine")
    done = cli(*command)
    assert (done.returncode, "y-1.npy" in done.stderr) == (2, True)
    assert (tmp_path / "y-1.npy").read_text() == "mine"
