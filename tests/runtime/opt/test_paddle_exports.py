"""Both Paddle readers, on what real Paddle versions export: whole, and damaged."""

import json
import random
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from harness.core.cache import cached
from harness.core.digest import file_digest
from harness.core.environments import python_environment
from harness.runtime.opt import ConversionError, nb, read_model, run
from harness.runtime.opt.conversion import convert

ZOO = Path(__file__).with_name("paddle_zoo.py")
VERSIONS = {"pdmodel": "2.6.2", "paddle-json": "3.3.1"}


@cache
def exports(format):
    def export(folder):
        packages = [f"paddlepaddle=={VERSIONS[format]}", "setuptools"]
        python = python_environment(packages, oldest=(3, 9), newest=(3, 12)).python
        subprocess.run([python, "-I", ZOO, folder], check=True)

    return cached("test-models", format, [VERSIONS[format], file_digest(ZOO)], export)


@pytest.mark.parametrize("network", ["layers", "tensors", "transformer", "mobilenet_v3"])
@pytest.mark.parametrize("format", VERSIONS)
def test_answers_as_paddle_does(format, network):
    model = read_model(exports(format) / network)
    x, *answers = np.load(exports(format) / network / "answers.npz").values()
    assert model.format == format
    assert [str(port) for port in model.inputs] == ["'x' float32[?, 3, ?, ?]"]
    for graph in (model.graph(), convert(model)):
        for index, (got, want) in enumerate(zip(run(graph, {"x": x}), answers, strict=True)):
            tolerance = 1e-4 * abs(want).max()
            np.testing.assert_allclose(got, want, 0, tolerance, err_msg=str(index), strict=True)


@pytest.mark.parametrize("format", VERSIONS)
def test_a_quantisation_aware_model_gets_integer_convolutions(format):
    folder = exports(format) / "quantisation_aware"
    x, want = np.load(folder / "answers.npz").values()
    model = read_model(folder)
    assert "ConvInt8" in convert(model).operators
    # Rounding may tip either way, and weights with one scale are rounded again by channel.
    for graph, tolerance in [(model.graph(), 0.001), (convert(model), 0.01)]:
        assert (run(graph, {"x": x})[0] - want).std() < tolerance * want.std()


def test_a_program_is_described_without_its_weights_and_beside_other_json(tmp_path):
    text = (exports("paddle-json") / "transformer/inference.json").read_text()
    (tmp_path / "inference.json").write_text(text.replace("1.gelu", "1.novel"))
    (tmp_path / "config.json").write_text('{"Global": {}}')
    model = read_model(tmp_path)
    assert model.unsupported == ("novel",)
    assert "layer_norm" in model.operators


def flip_bytes(data, dice):
    damaged = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        damaged[dice.randrange(len(data))] = dice.choice(
            [0, 1, 2, 5, 127, 255, dice.randrange(256)]
        )
    return damaged[: dice.randrange(len(data))] if dice.random() < 0.1 else damaged


def change_a_value(data, dice):
    """Still JSON, so that the damage gets past the parser."""
    document = json.loads(data)
    parent = document["program"]["regions"][0]["blocks"][0]["ops"]
    while True:
        key = dice.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key] and dice.random() < 0.95):
            break
        parent = parent[key]
    parent[key] = dice.choice([0, 1, -1, 3, -7, 2**40, 1e30, 0.5, None, "", "x", [], [1], {}])
    return json.dumps(document).encode()


@pytest.mark.parametrize(
    ("format", "file", "damage"),
    [
        ("pdmodel", "inference.pdmodel", flip_bytes),
        ("pdmodel", "inference.pdiparams", flip_bytes),
        ("paddle-json", "inference.json", change_a_value),
    ],
)
@pytest.mark.parametrize("network", ["layers", "transformer"])
def test_a_damaged_model_is_converted_or_refused_by_name(format, network, file, damage, tmp_path):
    folder = shutil.copytree(exports(format) / network, tmp_path / "model")
    whole, refused = (folder / file).read_bytes(), 0
    for seed in range(20):
        (folder / file).write_bytes(damage(whole, random.Random(seed)))
        try:
            nb.write(convert(read_model(folder)), "test")
        except ConversionError as error:
            assert str(folder) in str(error)
            refused += 1
    assert refused
