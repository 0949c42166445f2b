"""Mutates the graphs of sound files, repairs the checksums, and has the engine run them."""

import random
import struct
from collections import Counter
from dataclasses import replace

from harness.runtime.opt import nb
from harness.runtime.opt.operators import COPIES
from harness.runtime.opt.places import PLACES
from harness.runtime.opt.versions import VERSION
from tests.runtime import nb_bytes
from tests.runtime.eager import place_eagerly
from tests.runtime.engine.cases import FAMILIES, cases
from tests.runtime.engine.driver import EngineError, Status
from tests.runtime.engine.files import altered, graph_part

_EDGES = (0, 1, 2, 3, 4, 5, 7, 8, 9, 255, 65535, 2**16, 2**30, 2**31 - 1, 2**31, 2**32 - 1)


def _mutated(graph, rng):
    graph = bytearray(graph)
    # Counts, sizes and references are small numbers; a changed name alters little.
    numbers = [
        at for at in range(len(graph) - 8) if graph[at + 1 : at + 4] == bytes(3) and graph[at]
    ]
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        at, kind = rng.choice(numbers), rng.randrange(8)
        if kind < 3:
            graph[at] = (graph[at] + rng.choice((-2, -1, 1, 2))) % 256
        elif kind < 6:
            graph[at : at + 4] = struct.pack("<I", rng.choice(_EDGES))
        elif kind == 6:
            graph[at : at + 8] = struct.pack("<q", rng.choice((-1, -(2**63), 2**63 - 1)))
        else:
            graph[rng.randrange(len(graph))] = rng.randrange(256)
    return bytes(graph)


def _rewired(graph, rng):
    """A well-formed file whose nodes make no sense, which gets past the parser to the planner."""
    donors = [node for family in FAMILIES for node in rng.choice(cases(family))[0].nodes]
    nodes, index = list(graph.nodes), rng.randrange(len(graph.nodes))
    node, donor = nodes[index], rng.choice(donors)
    known = [*(p.name for p in graph.inputs), *graph.constants, *(n.output for n in nodes[:index])]
    if rng.random() < 0.5:
        inputs = tuple(rng.choice(known) for _ in donor.inputs)
        nodes[index] = replace(donor, inputs=inputs, output=node.output, place=node.place)
    else:
        name = rng.choice([*node.attributes, None])
        value = node.attributes.get(name)
        if isinstance(value, tuple):
            value = tuple(rng.choice((each, each, *_EDGES[:12])) for each in value)
        elif isinstance(value, int):
            value = rng.choice(_EDGES)
        attributes = {**node.attributes, name: value} if name else {}
        nodes[index] = replace(node, attributes=attributes)
    return nb_bytes.write(replace(graph, nodes=tuple(nodes)), VERSION)


def _misplaced(graph, rng):
    """Some nodes and copies go to any place, or to none that exists; some copies do nothing."""

    def moved(node):
        where = rng.choice([*PLACES] * 4 + ["", "opencl"])
        if node.op not in COPIES:
            return replace(node, place=where)
        return rng.choice(
            [replace(node, attributes={"to": where}), replace(node, op="Identity", attributes={})]
        )

    return replace(graph, nodes=tuple(moved(n) if rng.random() < 0.2 else n for n in graph.nodes))


def fuzz(engine, seed, count, places=()):
    """How many files ended in each status. A crash or a sanitizer's report raises.

    With `places`, each graph is first put on one of them, and then partly misplaced.
    """
    rng, outcomes = random.Random(seed), Counter()
    engine.ask("largest-allocation", 1 << 19)  # or a huge pad would take minutes, harmlessly
    for _ in range(count):
        graph, inputs, _ = rng.choice(cases(rng.choice(list(FAMILIES))))
        if places:
            graph = _misplaced(place_eagerly(graph, [rng.choice(places)]), rng)
        if rng.random() < 0.5:
            data = _rewired(graph, rng)
        else:
            data = nb_bytes.write(graph, VERSION)
            data = altered(data, graph=_mutated(graph_part(data), rng))
        nb.describe(data)
        try:
            engine.load(data, how="load-buffer")
            engine.run(*inputs)
            outcomes[Status.OK] += 1
        except EngineError as error:
            outcomes[error.status] += 1
    return outcomes
