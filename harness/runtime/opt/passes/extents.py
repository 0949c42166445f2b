"""Which dynamic sizes are equal whatever the inputs. Fusions that assume so must prove it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from itertools import zip_longest

from ..graph import Graph, Node
from ..operators import ELEMENTWISE
from ..shapes import Fact, infer

Extents = tuple[Hashable, ...]
"""For each axis, its size, or a term that says where the size comes from."""


def extents(graph: Graph) -> dict[str, Extents]:
    facts = infer(graph)
    found = {name: _named(name, fact.shape) for name, fact in facts.items()}
    contents = {n: _named(f"{n}[]", f.sizes) for n, f in facts.items() if _is_vector(f)}
    for node in graph.nodes:
        name, inputs = node.output, [found[name] for name in node.inputs]
        if node.op == "Reshape":
            derived = _reshaped(inputs[0], contents[node.inputs[1]])
        else:
            derived = _derived(node, inputs)
        found[name] = _merged(found[name], derived)
        if name in contents:
            held = inputs[0] if node.op == "Shape" else _moved(node, facts, contents)
            contents[name] = _merged(contents[name], held)
        elif facts[name].shape == () and node.op == "Reshape" and node.inputs[0] in contents:
            contents[name] = contents[node.inputs[0]]
    return found


def _is_vector(fact: Fact) -> bool:
    return fact.elements is not None and len(fact.shape) == 1


def _named(name: str, sizes: Sequence[int | None]) -> Extents:
    return tuple((name, axis) if size is None else size for axis, size in enumerate(sizes))


def _merged(own: Extents, derived: Extents) -> Extents:
    """Numbers first, then what was derived, and else a term that equals no other."""
    return tuple(
        term if isinstance(term, int) or other is None else other
        for term, other in zip_longest(own, derived[: len(own)])
    )


def _derived(node: Node, inputs: Sequence[Extents]) -> Extents:
    x, a = inputs[0], node.attributes
    if node.op in ELEMENTWISE or node.op in ("Softmax", "LayerNorm", "ReduceMean", "ReduceMax"):
        columns = zip_longest(*(reversed(each) for each in inputs), fillvalue=1)
        choices = [set(column) - {1} for column in columns]
        return tuple(terms.pop() if len(terms) == 1 else None for terms in choices)[::-1]
    if node.op == "Transpose":
        return tuple(x[axis] for axis in a["perm"])
    if node.op in ("Concat", "Interleave", "Slice"):
        return tuple(None if axis == a.get("axis", 1) else term for axis, term in enumerate(x))
    if node.op in ("Conv", "MaxPool", "AveragePool") and not a.get("ceil_mode"):
        kernel = inputs[1][2:] if node.op == "Conv" else a["kernel"]
        return (*x[:2], *(_slid(x[2 + axis], kernel[axis], axis, node) for axis in (0, 1)))
    return ()


def _slid(term: Hashable, kernel: Hashable, axis: int, node: Node) -> Hashable:
    a = node.attributes
    assert isinstance(kernel, int)
    lost = (kernel - 1) * a.get("dilations", (1, 1))[axis] - sum(a["pads"][axis::2])
    step = (0 if a["auto_pad"] else lost), a["strides"][axis]
    return term if step == (0, 1) else (term, *step)


def _reshaped(x: Extents, sizes: Extents) -> Extents:
    wanted = [x[axis] if size == 0 else size for axis, size in enumerate(sizes)]
    # What -1 takes is known where one term is left over and the numbers cancel.
    left, ratio = [term for term in x if not isinstance(term, int)], 1.0
    for term in wanted:
        if isinstance(term, int):
            ratio *= abs(term)
        elif term in left:
            left.remove(term)
        else:
            ratio = 0
    for term in x:
        ratio /= term if isinstance(term, int) and term else 1
    rest = left[0] if len(left) == 1 and ratio == 1 else None
    return tuple(rest if term == -1 else term for term in wanted)


def _moved(node: Node, facts: Mapping[str, Fact], contents: Mapping[str, Extents]) -> Extents:
    """The terms in a vector of sizes that is cut from others, or joined from them."""
    if not all(name in contents for name in node.inputs):
        return ()
    if node.op == "Concat":
        return tuple(term for name in node.inputs for term in contents[name])
    if node.op == "Slice":
        (start,), (end,) = (facts[name].sizes for name in node.inputs[1:])
        return contents[node.inputs[0]][start : end : node.attributes["step"]]
    return contents[node.inputs[0]] if node.op in ("Reshape", "Identity") else ()
