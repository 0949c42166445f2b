"""Caches that are made on this host for another device."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from harness.adapters.intree import trees
from harness.adapters.intree.caches import pack, packer
from harness.core.errors import StageError, UsageError
from harness.formats.intree_cache import cache_identity
from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.graph import Scales
from harness.runtime.opt.quantisation.convolutions import Levels, with_integers
from harness.runtime.opt.versions import VERSION
from tests.runtime import nb_bytes
from tests.runtime.engine.cache_files import assembled, flipped, is_right, packed_graph, taken_apart
from tests.runtime.engine.conftest import HOST_ABI
from tests.runtime.engine.driver import EngineError

MIB = 1 << 20
HOST_FEATURES = re.findall(r"(?m)^(?:flags|Features)\s*:(.*)", Path("/proc/cpuinfo").read_text())
HOST = {"abi": HOST_ABI, "cpu_features": HOST_FEATURES[0].split()}
ARM64 = {"abi": "arm64-v8a", "cpu_features": ["fp", "asimd"]}
DEVICES = {
    "host": HOST,
    "arm64": ARM64,
    "arm64-dot": {"abi": "arm64-v8a", "cpu_features": ["asimd", "asimddp"]},
    "armv7": {"abi": "armeabi-v7a"},
    "armv7-without-neon": {"abi": "armeabi-v7a", "cpu_features": ["vfpv3"]},
    "x86-without-avx": {"abi": "x86_64", "cpu_features": ["sse4_2"]},
}


@pytest.fixture(scope="module")
def tree():
    return trees.working_tree()


@pytest.fixture(scope="module")
def make(tree):
    """Writes the graph into a folder as model.nb, and its cache as model.hcc."""

    def make(folder, graph, **target):
        (folder / "model.nb").write_bytes(nb_bytes.write(graph, VERSION))
        pack(tree, folder / "model.nb", folder / "model.hcc", soc="acme,one", **target)
        return folder / "model.hcc"

    return make


def load(engine, soc="acme,one", cache="model.hcc"):
    engine.ask("cache", cache)
    engine.ask("soc", soc)
    engine.ask("load", "best", 1, "model.nb")
    return engine.ask("cache-state")


@pytest.mark.parametrize("device", DEVICES)
def test_the_host_makes_the_very_file_that_the_device_would(start, make, device):
    with start(device) as engine:
        made = make(engine.folder, packed_graph(), **DEVICES[device])
        assert (load(engine), engine.notices()) == ("used", [])
        assert is_right(engine)
        assert load(engine, cache="own.hcc") == "built"
        assert made.read_bytes() == (engine.folder / "own.hcc").read_bytes()


def test_a_device_keeps_its_better_kernels_where_the_layout_is_the_same(start, make):
    with start("arm64-dot") as engine:
        assert cache_identity(make(engine.folder, packed_graph(), **ARM64)).isa == "neon"
        assert (load(engine), engine.ask("isa")) == ("used", "neon_dot")
        assert is_right(engine)


def test_arm64_refuses_and_rebuilds_a_cache_from_the_host_that_does_not_fit(start, make):
    with start("arm64") as engine:

        def made(seed=1, **target):
            return make(engine.folder, packed_graph(seed), **ARM64 | target).read_bytes()

        identity, entries = taken_apart(made())
        for words, data, soc in [
            ("model is", made(seed=2), "acme,one"),
            ("soc is 'acme,one' in the cache, but 'acme,two' here", made(), "acme,two"),
            ("runtime is '0.3.9'", assembled(identity | {"runtime": "0.3.9"}, entries), "acme,one"),
            ("abi is 'armeabi-v7a'", made(abi="armeabi-v7a"), "acme,one"),
            ("isa is 'neon_dot'", made(cpu_features=["asimddp"]), "acme,one"),
            ("its header says", made()[:-1], "acme,one"),
            ("fails its checksum", flipped(made(), 9000), "acme,one"),
        ]:
            (engine.folder / "model.hcc").unlink()
            (engine.folder / "model.hcc").write_bytes(data)
            assert load(engine, soc) == "rebuilt"
            assert words in engine.notices()[0]
            assert load(engine, soc) == "used"
            assert is_right(engine)


def one_tensor(operator, input_shape, shape, stored=np.float32, **attributes):
    """A model that is little but a tensor, whose elements differ from their neighbours."""
    weight = np.resize(np.arange(-125, 126, dtype=np.float32), shape)
    builder = GraphBuilder()
    x = builder.input("x", input_shape)
    graph = builder.finish(builder.add(operator, x, weight, **attributes))
    if stored == np.float32:
        return graph
    [name] = graph.constants
    scales = Scales(1, np.linspace(1, 2, shape[1], dtype=np.float32))
    return replace(graph, constants={name: weight.astype(stored)}, scales={name: scales})


LARGE = {
    "matrix": lambda: one_tensor("MatMul", (1, 2000), (2000, 2501)),
    "wide": lambda: one_tensor("MatMul", (1, 20), (20, 200_003), np.int8),
    "conv": lambda: one_tensor("Conv", (1, 700, 3, 3), (701, 700, 3, 3)),
    "transposed": lambda: one_tensor("ConvTranspose", (1, 1000, 1, 1), (1000, 999, 2, 2), group=2),
    "plain": lambda: one_tensor("Add", (1, 1), (2000, 2001), np.int16),
}


@pytest.mark.parametrize("kind", LARGE)
def test_the_least_memory_that_is_asked_for_is_kept_to(make, tree, require, tmp_path, kind):
    whole = make(tmp_path, LARGE[kind](), **ARM64).read_bytes()
    model, out = tmp_path / "model.nb", tmp_path / "pieces.hcc"
    with pytest.raises(UsageError, match="too little") as refusal:
        pack(tree, model, out, soc="acme,one", max_memory=0, **ARM64)
    least = int(re.search(r"at least (\d+) MiB", str(refusal.value))[1]) * MIB
    assert least < len(whole) / 2
    assert not out.exists()

    command = [packer(tree), model, out, "arm64-v8a", "acme,one", "", str(least)]
    done = subprocess.run([require("time"), "-f%M", *command], capture_output=True, check=True)
    assert int(done.stderr) << 10 <= least
    assert out.read_bytes() == whole


def test_bytes_that_are_widened_for_avx2_are_the_same_in_pieces(make, tree, tmp_path):
    graph = one_tensor("Conv", (1, 1501, 1, 1), (1500, 1501, 1, 1))
    levels = Levels("x", np.ones(1501, np.float32), np.zeros(1501, np.float32))
    target = {"abi": "x86_64", "cpu_features": ["avx2"]}
    whole = make(tmp_path, with_integers(graph, {graph.nodes[0].output: levels}), **target)
    pieces = tmp_path / "pieces.hcc"
    pack(tree, tmp_path / "model.nb", pieces, soc="acme,one", max_memory=4 * MIB, **target)
    assert whole.stat().st_size > 4 * MIB
    assert pieces.read_bytes() == whole.read_bytes()


def test_finding_that_the_limit_is_too_low_does_not_itself_overrun_it(tree, require, tmp_path):
    graph = one_tensor("MatMul", (1, 1), (1, 3_000_000))
    (tmp_path / "model.nb").write_bytes(nb_bytes.write(graph, VERSION))
    command = [require("time"), "-f%M", packer(tree), "model.nb", "out", "riscv64", "a", ""]
    done = subprocess.run([*command, str(8 * MIB)], cwd=tmp_path, capture_output=True, text=True)
    assert "too little" in done.stderr
    assert int(done.stderr.split()[-1]) << 10 <= 8 * MIB


def test_a_board_runs_from_a_cache_what_it_has_no_memory_to_prepare(start, make):
    graph, x = LARGE["matrix"](), np.ones((1, 2000), np.float32)
    with start("host") as engine:
        make(engine.folder, graph, **HOST)
        engine.ask("limit-data", 4 * MIB)
        with pytest.raises(EngineError, match=r"OUT_OF_MEMORY: model\.nb: out of memory"):
            load(engine, cache="own.hcc")
        with pytest.raises(EngineError, match=r"out of memory.*after cache mismatch: soc"):
            load(engine, soc="acme,two")
        assert load(engine) == "used"
        [weight] = graph.constants.values()
        assert np.array_equal(engine.run(x)[0], x @ weight)


def test_a_bad_request_is_the_users_error_and_a_bad_model_the_stages(make, tree, tmp_path):
    made, model = make(tmp_path, packed_graph(), **ARM64), tmp_path / "model.nb"
    before = made.read_bytes()
    for words, arguments, abi in [
        ('Did you mean "arm64-v8a"', (tree, model, made), "arm64"),
        ("model file not found", (tree, tmp_path / "absent.nb", made), "riscv64"),
        ("would replace something that is not a cache", (tree, model, model), "riscv64"),
        ("0.3 has no caches", (trees.released_tree("0.3"), model, made), "riscv64"),
    ]:
        with pytest.raises(UsageError, match=words):
            pack(*arguments, abi=abi, soc="a")
    model.write_bytes(flipped(model.read_bytes(), -9000))
    with pytest.raises(StageError, match="fails its checksum"):
        pack(tree, model, made, abi="riscv64", soc="a")
    assert made.read_bytes() == before
