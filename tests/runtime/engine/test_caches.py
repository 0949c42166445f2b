"""A cache is built, used, refused by name and rebuilt, and never costs a right answer."""

import os
import re
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from fcntl import LOCK_EX, flock

import pytest

from harness.formats import inspect_file
from harness.formats.intree_cache import cache_identity
from harness.runtime.opt.versions import VERSION
from tests.runtime import nb_bytes
from tests.runtime.engine import cases
from tests.runtime.engine.cache_files import (
    assembled,
    flipped,
    is_right,
    packed_graph,
    taken_apart,
)
from tests.runtime.engine.driver import ENGINE_VERSION, EngineError, Status
from tests.runtime.engine.fuzzing_caches import fuzz


@pytest.fixture
def path(engine):
    """Where the engine keeps its cache, which is not there yet."""
    engine.ask("cache", "model.hcc")
    engine.ask("soc", "acme,one")
    return engine.folder / "model.hcc"


def names(folder):
    return sorted(each.name for each in folder.iterdir())


def said(engine):
    return "\n".join(engine.notices())


def load(engine, model=None):
    engine.load(model or packed_graph())
    return engine.ask("cache-state")


def test_a_cache_is_built_once_and_then_used(engine, path):
    assert [load(engine), load(engine)] == ["built", "used"]
    engine.ask("clone")
    path.unlink()
    assert is_right(engine)
    assert said(engine) == ""
    engine.ask("cache", "-")
    assert load(engine) == "none"
    assert not path.exists()


def test_a_cache_records_what_it_was_made_for(engine, path):
    load(engine)
    made = cache_identity(path)
    assert (made.runtime, made.soc, made.isa) == (ENGINE_VERSION, "acme,one", engine.ask("isa"))
    assert (made.shapes, made.device, made.driver) == ("x [1,3,-1,-1]", "none", "none")
    roles = {name.rpartition("/")[2] for name in taken_apart(path.read_bytes())[1]}
    assert roles > {"weights", "winograd", "scales"}
    assert inspect_file(path).state == "whole"


@pytest.mark.parametrize(
    "family",
    [cases.conv, cases.conv_int8, cases.winograd, cases.depthwise, cases.conv_transpose],
    ids=lambda family: family.__name__,
)
def test_a_cache_changes_no_result_by_one_bit(engine, path, family):
    for graph, inputs, _ in cases.cases(family)[:15]:
        assert load(engine, graph) != "used"
        [first] = engine.run(*inputs)
        assert load(engine, graph) == "used"
        assert engine.run(*inputs)[0].tobytes() == first.tobytes()


def edited(**fields):
    def edit(data):
        identity, entries = taken_apart(data)
        return assembled(identity | fields, entries)

    return edit


def with_entry(value):
    def edit(data):
        identity, entries = taken_apart(data)
        del entries["cpu/2/weights"]
        return assembled(identity, entries | value)

    return edit


REFUSALS = {
    f"mismatch: runtime is '0.1' in the cache, but '{ENGINE_VERSION}' here; soc is 'b'": edited(
        soc="b", runtime="0.1"
    ),
    "mismatch: abi is 'riscv64' in the cache": edited(abi="riscv64"),
    "mismatch: isa is 'sve' in the cache": edited(isa="sve"),
    "mismatch: driver is '1.2' in the cache, but 'none' here": edited(driver="1.2"),
    "mismatch: format is '2' in the cache, but '1'": lambda d: assembled(*taken_apart(d), 2),
    "mismatch: it has no entry 'cpu/2/weights'": with_entry({}),
    "mismatch: entry 'cpu/2/weights' has 3 bytes": with_entry({"cpu/2/weights": b"abc"}),
    "damaged: it has 0 of at least 64 bytes": lambda data: b"",
    "damaged: it has 5000 bytes, but its header says": lambda data: data[:5000],
    "damaged: it lacks the magic bytes": lambda data: flipped(data, 1),
    "damaged: the header fails": lambda data: flipped(data, 40),
    "damaged: the identity fails": lambda data: flipped(data, 70),
    "damaged: the directory fails": lambda data: flipped(data, data.index(b"cpu/")),
    "damaged: entry 'cpu/constant/": lambda data: flipped(data, -1),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_a_bad_cache_is_refused_by_name_and_rebuilt_unless_it_is_required(engine, path, words):
    load(engine)
    sound = path.read_bytes()
    path.unlink()
    path.write_bytes(bad := REFUSALS[words](sound))
    engine.ask("cache-required", 1)
    with pytest.raises(EngineError, match=re.escape(f"CACHE_MISMATCH: model.hcc: cache {words}")):
        load(engine)
    assert path.read_bytes() == bad
    engine.ask("cache-required", 0)
    assert load(engine) == "rebuilt"
    assert said(engine).startswith(f"cache {words}")
    assert is_right(engine)
    assert path.read_bytes() == sound


def test_other_weights_of_the_same_shapes_are_another_model(engine, path):
    load(engine)
    assert load(engine, packed_graph(seed=2)) == "rebuilt"
    assert re.fullmatch(r"cache mismatch: model is '\w{16}' [^;]*", said(engine))
    assert is_right(engine, packed_graph(seed=2))


def test_a_required_cache_is_never_written(engine, path):
    engine.ask("cache-required", 1)
    with pytest.raises(EngineError, match="cache mismatch: there is no such file"):
        load(engine)
    assert not path.exists()


def test_a_cache_for_lesser_kernels_is_used_unless_others_are_named(engine, path):
    load(engine)
    best = engine.ask("isa")
    engine.ask("load", "portable", 1, "model.nb")
    assert engine.ask("cache-state") == "rebuilt"
    assert (load(engine), engine.ask("isa")) == ("used", "portable")
    assert f"for the 'portable' kernels, though this CPU has '{best}'" in said(engine)
    assert is_right(engine)


def test_a_damaged_model_leaves_no_cache(engine, path):
    with pytest.raises(EngineError, match="MODEL_CORRUPT"):
        load(engine, flipped(nb_bytes.write(packed_graph(), VERSION), -9000))
    assert not path.exists()


@pytest.mark.parametrize("name", ["model.nb", "pipe.hcc", "absent/model.hcc", "."])
def test_a_path_that_cannot_take_a_cache_is_a_notice_and_loses_nothing(engine, name):
    os.mkfifo(engine.folder / "pipe.hcc")
    engine.ask("cache", name)
    load(engine)
    assert "cache not written: " in said(engine)
    assert names(engine.folder) == ["model.nb", "pipe.hcc"]
    assert (engine.folder / "pipe.hcc").is_fifo()
    assert inspect_file(engine.folder / "model.nb").format == "intree-nb"
    assert is_right(engine)


def test_a_write_that_fails_leaves_the_old_cache(engine, path):
    load(engine)
    old = path.read_bytes()
    resource.prlimit(engine.pid, resource.RLIMIT_FSIZE, (10000, 10000))
    load(engine, packed_graph(seed=2))
    assert "cache not written: File too large" in said(engine)
    assert path.read_bytes() == old
    assert names(engine.folder) == ["model.hcc", "model.nb"]


def test_any_one_allocation_may_fail_while_a_cache_is_rebuilt(engine, path):
    def stale():
        engine.ask("fail-allocation", -1)
        path.unlink()
        path.write_bytes(bad)

    load(engine)
    bad = with_entry({})(path.read_bytes())
    stale()
    before = int(engine.ask("allocations"))
    load(engine)
    for doomed in range(int(engine.ask("allocations")) - before):
        stale()
        engine.ask("fail-allocation", doomed)
        try:
            engine.ask("load", "best", 1, "model.nb")
            assert "cache not written: out of memory" in said(engine)
        except EngineError as error:
            assert error.status == Status.OUT_OF_MEMORY


def test_threads_may_build_one_cache_at_once(start):
    with start("tsan") as engine:
        engine.ask("cache", "model.hcc")
        load(engine)
        for soc in "abc":
            engine.ask("soc", soc)
            assert engine.ask("race-loads", "model.nb") == "0"
            assert load(engine) == "used"
        assert names(engine.folder) == ["model.hcc", "model.nb"]


def test_processes_may_replace_one_cache_under_each_other(start, tmp_path):
    def work(seed, engine):
        engine.ask("cache", tmp_path / "shared.hcc")
        for _ in range(30):
            load(engine, packed_graph(seed))
            assert not re.search("damaged|not written", said(engine))
            assert is_right(engine, packed_graph(seed))

    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        engines = [stack.enter_context(start("host")) for _ in range(4)]
        list(pool.map(work, (1, 1, 2, 2), engines))
    assert names(tmp_path) == ["shared.hcc"]


def test_what_a_killed_writer_left_is_removed_and_a_live_ones_is_not(engine, path):
    dead, live = (path.with_name(f"model.hcc.writing-{pid}-0") for pid in (1, 2))
    dead.write_bytes(b"half")
    (notes := path.with_name("model.hcc.writing-notes.txt")).write_text("the user's")
    with live.open("wb") as held:
        flock(held, LOCK_EX)
        load(engine)
    assert (dead.exists(), live.exists(), notes.exists()) == (False, True, True)


@pytest.mark.parametrize(
    ("files", "soc"),
    [
        ({"proc/device-tree/compatible": "radxa,rock\0rockchip,rk3588\0"}, "rockchip,rk3588"),
        ({"proc/cpuinfo": "cpu family\t: 64\nModel Name\t: Loongson-3A5000 \n"}, "Loongson-3A5000"),
        ({"proc/cpuinfo": "Hardware\t: b\n", "sys/devices/soc0/machine": "SM8350\n"}, "SM8350"),
        ({"proc/cpuinfo": "Hardware\t: MT6765\n", "proc/device-tree/compatible": ""}, "MT6765"),
        ({"proc/cpuinfo": "processor\t: 0\n"}, "generic"),
    ],
)
def test_the_soc_is_detected_or_else_a_default_is_stated(engine, path, files, soc):
    for name, text in files.items():
        (engine.folder / "system" / name).parent.mkdir(parents=True, exist_ok=True)
        (engine.folder / "system" / name).write_text(text)
    engine.ask("soc", "-")
    load(engine)
    assert cache_identity(path).soc == soc
    stated = "soc: not detected, so it is taken to be 'generic'" in said(engine)
    assert stated == (soc == "generic")


def test_no_mutated_cache_crashes_the_engine(engine):
    outcomes = fuzz(engine, seed=0, files=400)
    assert set(outcomes) == {"used", "rebuilt", "cache damaged", "cache mismatch"}
    assert min(outcomes.values()) > 20
