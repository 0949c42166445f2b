import numpy as np
import pytest

from harness.runtime.opt import nb
from tests.runtime import nb_bytes
from tests.runtime.engine.cases import FAMILIES, cases
from tests.runtime.engine.files import altered, small_file, small_graph


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_reads_back_what_was_written(family):
    for graph, *_ in cases(family)[:5]:
        back = nb.read(nb_bytes.write(graph, "1.2"))
        assert (back.inputs, back.outputs) == (graph.inputs, graph.outputs)
        assert [n.inputs for n in back.nodes] == [n.inputs for n in graph.nodes]
        assert nb_bytes.write(back, "1.2") == nb_bytes.write(graph, "1.2")
        np.testing.assert_equal(dict(back.constants), dict(graph.constants))


def test_describes_a_whole_file():
    data = small_file("1.2")
    found = nb.describe(data)
    assert (found.state, found.header.converter, found.header.length) == ("whole", "1.2", len(data))
    assert found.needs == small_graph().operators
    assert found.nodes == small_graph().nodes


def test_describes_a_file_as_far_as_it_goes():
    data = small_file()
    assert all(nb.describe(data[:size]).state == "truncated" for size in range(len(data)))
    found = nb.describe(data[:-1])
    assert found.outputs == small_graph().outputs
    last = found.tensors[-1].name
    assert found.problem.endswith(f"{len(data) - 1} of {len(data)} bytes, inside tensor '{last}'")
    assert nb.describe(data[:150]).needs == small_graph().operators


def test_damage_anywhere_is_corrupt():
    data = small_file()
    for at in range(len(nb.MAGIC), len(data), 3):
        damaged = data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]
        assert nb.describe(damaged).state == "corrupt"
    with pytest.raises(nb.FormatError, match="fails its checksum"):
        nb.read(damaged)


def test_a_newer_format_still_shows_its_converter_and_needs():
    found = nb.describe(altered(small_file("9.9"), format=99, needs=b"int2"))
    assert (found.state, found.header.converter, found.needs) == ("newer-format", "9.9", ("int2",))


def test_refuses_another_kind_of_file():
    with pytest.raises(nb.FormatError, match="lacks the magic"):
        nb.describe(b"\x02\x00v2.12")
