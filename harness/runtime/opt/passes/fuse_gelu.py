"""Recognise GELU, exact or by tanh, however an exporter has ordered its products."""

import math

from ..graph import Graph, Node
from .rewrite import Rewriter, both_ways, new, rewrite

_DEEPEST = 6


def fuse_gelu(graph: Graph) -> Graph:
    return rewrite(graph, _rule)


def _rule(sweep: Rewriter, node: Node) -> Node | None:
    """0.5 * x * (1 + erf(x / sqrt(2))), or with tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))."""
    coefficient, factors = _product(sweep, node, "")
    if len(factors) != 2 or not math.isclose(coefficient, 0.5, rel_tol=1e-5):
        return None
    for x, gate in (factors, factors[::-1]):
        shifted = sweep.with_scalar(sweep.only_for_us(gate, "Add"))
        curve = shifted and shifted[1] == 1 and sweep.only_for_us(shifted[0], "Erf", "Tanh")
        if not curve:
            continue
        if curve.op == "Erf" and _multiple(sweep, curve.inputs[0], math.sqrt(0.5), x) == [x]:
            return new("Gelu", x)
        terms = _multiple(sweep, curve.inputs[0], math.sqrt(2 / math.pi), x)
        total = curve.op == "Tanh" and len(terms) == 1 and sweep.made_by(terms[0], "Add")
        for linear, cubic in both_ways(total) if total else []:
            if linear == x and _multiple(sweep, cubic, 0.044715, x) == [x] * 3:
                return new("GeluTanh", x)
    return None


def _multiple(sweep: Rewriter, tensor: str, expected: float, x: str) -> list[str]:
    """The factors of a product, if it has the expected coefficient."""
    coefficient, factors = _factors(sweep, tensor, x)
    return factors if math.isclose(coefficient, expected, rel_tol=1e-5) else []


def _factors(sweep: Rewriter, tensor: str, x: str, depth: int = 0) -> tuple[float, list[str]]:
    node = sweep.only_for_us(tensor, "Mul", "Div", "Pow") if tensor != x else None
    return _product(sweep, node, x, depth + 1) if node and depth < _DEEPEST else (1, [tensor])


def _product(sweep: Rewriter, node: Node, x: str, depth: int = 0) -> tuple[float, list[str]]:
    """A tree of products as a coefficient and its tensors. `x` is not looked into."""
    scalar = sweep.with_scalar(node) if node.op in ("Mul", "Div", "Pow") else None
    if scalar and node.op == "Pow" and scalar[1] in (2, 3):
        return 1, [scalar[0]] * int(scalar[1])
    if scalar and node.op != "Pow" and scalar[1]:
        coefficient, factors = _factors(sweep, scalar[0], x, depth)
        return coefficient * scalar[1] ** (1 if node.op == "Mul" else -1), factors
    if node.op == "Mul":
        (a, left), (b, right) = (_factors(sweep, name, x, depth) for name in node.inputs)
        return a * b, left + right
    return 1, [node.output]
