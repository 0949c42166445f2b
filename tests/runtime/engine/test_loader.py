"""What the engine makes of files that are missing, damaged, foreign or too new."""

import os
import struct
from dataclasses import replace

import pytest

from harness.runtime.opt import nb
from harness.runtime.opt.versions import VERSION
from tests.runtime import nb_bytes
from tests.runtime.engine.driver import EngineError, Status
from tests.runtime.engine.files import X, altered, is_right, small_file, small_graph


def refusal(engine, data, how="load"):
    with pytest.raises(EngineError) as caught:
        engine.load(data, how=how)
    return caught.value


def with_first_node(**changes):
    first, *rest = small_graph().nodes
    changes["attributes"] = {**first.attributes, **changes.get("attributes", {})}
    return nb_bytes.write(replace(small_graph(), nodes=(replace(first, **changes), *rest)), "9.9")


def test_needs_neither_file_nor_buffer_once_loaded(engine):
    engine.load(small_file(), how="load-buffer")
    assert is_right(engine.run(X))
    engine.load(small_file())
    (engine.folder / "model.nb").write_bytes(b"")
    assert is_right(engine.run(X))


@pytest.mark.parametrize("how", ["load", "load-buffer"])
def test_a_file_cut_anywhere_is_truncated(engine, how):
    data = small_file()
    for size in [*range(70), *range(70, len(data), 37), len(data) - 1]:
        error = refusal(engine, data[:size], how)
        whole = len(data) if size >= 64 else "at least 64"
        assert error.status is Status.MODEL_TRUNCATED
        assert f"truncated: it has {size} of {whole} bytes" in error.message


def test_a_bit_flipped_in_any_byte_is_corrupt(engine):
    data = small_file()
    for at in range(len(data)):
        damaged = bytearray(data)
        damaged[at] ^= 1 << at % 8
        assert refusal(engine, bytes(damaged)).status is Status.MODEL_CORRUPT, at


def test_names_the_file_and_the_damaged_tensor(engine):
    data = small_file()
    name = nb.describe(data).tensors[-1].name
    error = refusal(engine, data[:-4] + bytes(4))
    assert error.message.startswith("model.nb: model file is corrupt: MatMul")
    assert error.message.endswith(f"tensor '{name}' fails its checksum")


def test_bytes_after_the_end_are_corrupt(engine):
    assert "but its header says" in refusal(engine, small_file() + b"\0").message


def test_a_long_path_does_not_crowd_out_the_cause(engine):
    with pytest.raises(EngineError, match=r"MODEL_MISSING: \.\.\..*m\.nb: model file not found$"):
        engine.ask("load", "best", 1, "folder/" * 100 + "m.nb")


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_refuses_what_is_not_a_file_without_blocking(engine, make):
    make(engine.folder / "odd")
    with pytest.raises(EngineError, match=r"MODEL_UNREADABLE.*not a regular file"):
        engine.ask("load", "best", 1, "odd")


@pytest.mark.parametrize("version", [b"v2.12", b"v2.13-rc", b"cd09a8e01"])
def test_refuses_a_paddle_lite_file_by_name(engine, version):
    error = refusal(engine, struct.pack("<H16sQ", 2, version, 100) + bytes(100))
    assert error.status is Status.UNSUPPORTED
    assert "this is a Paddle-Lite model file" in error.message


def test_loads_a_newer_converters_file_if_it_knows_all_that_is_used(engine):
    engine.load(small_file(converter="9.9"))
    assert is_right(engine.run(X))


@pytest.mark.parametrize(
    ("data", "missing"),
    [
        (altered(small_file("9.9"), needs=b"Conv Fold Warp"), "lacks: Fold, Warp"),
        (altered(small_file("9.9"), needs=b"Conv int2", format=99), "it lacks: int2"),
        (with_first_node(op="Warp"), "lacks: Warp"),
        (with_first_node(attributes={"activation": "Mish"}), "lacks: Mish"),
        (with_first_node(attributes={"twist": 1}), "lacks: Conv with the attribute twist"),
        (with_first_node(attributes={"auto_pad": "odd"}), "lacks: Conv with auto_pad 'odd'"),
    ],
    ids=["needs", "format", "operator", "activation", "attribute", "value"],
)
def test_a_refusal_names_both_versions_and_what_is_missing(engine, data, missing):
    error = refusal(engine, data)
    assert error.status is Status.UNSUPPORTED
    assert "converter 9.9" in error.message
    assert f"runtime {VERSION}" in error.message
    assert error.message.endswith(missing)
