"""The engine's files include one another in one direction only."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter

from harness.adapters.intree.trees import WORKING_TREE

ENGINE = WORKING_TREE.resolve() / "engine"
LAYERS = ["include", "base", "kernels", "model", "ops", "opencl", "."]  # the lowest first


def includes():
    for file in ENGINE.rglob("*.[ch]"):
        for name in re.findall(r'(?m)^#include "(.+)"', file.read_text()):
            found = next(p for p in (file.parent / name, ENGINE / "include" / name) if p.exists())
            yield file.relative_to(ENGINE), found.resolve().relative_to(ENGINE)


def test_no_folder_includes_from_one_above_it():
    def layer(path):
        return LAYERS.index(path.parts[0] if path.parent.name else ".")

    assert [(a, b) for a, b in includes() if layer(a) < layer(b)] == []


def test_there_is_no_circle_even_with_a_header_and_its_source_counted_as_one():
    needs = defaultdict(set)
    for a, b in includes():
        needs[a.with_suffix("")] |= {b.with_suffix("")} - {a.with_suffix("")}
    assert len(list(TopologicalSorter(needs).static_order())) > 50
