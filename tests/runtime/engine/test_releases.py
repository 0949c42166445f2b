"""Released engines beside the working tree's."""

import shutil

import pytest

from harness.adapters.intree.recipe import engine_version
from harness.adapters.intree.trees import released_tree
from tests.runtime import nb_bytes
from tests.runtime.engine.cache_files import is_right, packed_graph, taken_apart
from tests.runtime.engine.driver import ENGINE_VERSION


def test_only_the_released_sources_go_by_the_plain_version(tmp_path):
    tree = shutil.copytree(released_tree("0.4"), tmp_path / "runtime")
    names = [engine_version(tree)]
    for file in ("engine/ops/gemm.c", "engine/kernels/generic/gemm.h"):
        (tree / file).write_text((tree / file).read_text() + "\n")
        names.append(engine_version(tree))
    assert names[0] == "0.4"
    assert len(set(names)) == 3


def test_a_release_keeps_its_caches_and_a_later_engine_rebuilds_them(start, tmp_path):
    def load(engine):
        engine.ask("cache", tmp_path / "model.hcc")
        engine.load(nb_bytes.write(packed_graph(), "0.4"))
        assert is_right(engine)
        made_by = taken_apart((tmp_path / "model.hcc").read_bytes())[0]["runtime"]
        return engine.ask("cache-state"), made_by

    with start("host", tree=released_tree("0.4")) as released, start("host") as later:
        assert [load(released), load(released)] == [("built", "0.4"), ("used", "0.4")]
        assert [load(later), load(later)] == [("rebuilt", ENGINE_VERSION), ("used", ENGINE_VERSION)]


@pytest.mark.parametrize(("target", "isa"), [("armv7", "neon"), ("armv7-without-neon", "portable")])
def test_a_release_chooses_its_kernels_on_a_cortex_a9(start, target, isa):
    with start(target, tree=released_tree("0.4")) as engine:
        engine.load(packed_graph())
        assert (engine.ask("isa"), is_right(engine)) == (isa, True)
