"""The ONNX operators with which exporters work out shapes, indices and masks."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from ..deferred import mapped
from ..errors import ConversionError
from ..graph import Array
from .lowering import cast
from .program import Call, Rule

_LONGEST_RANGE = 2**22


def _sizes(c: Call) -> list[str]:
    """Exporters compare and choose only to work out shapes. Truth is an int64, 0 or 1."""
    if any(c.builder.dtype(x) != "int64" for x in c.in_order):
        raise ConversionError("only integers are supported")
    return c.in_order


def _equal(c: Call) -> str:
    add, (a, b) = c.builder.add, _sizes(c)
    return add("Sub", 1, add("Min", add("Sub", add("Max", a, b), add("Min", a, b)), 1))


def _where(c: Call) -> str:
    add, (truth, a, b) = c.builder.add, _sizes(c)
    return add("Add", add("Mul", truth, a), add("Mul", add("Sub", 1, truth), b))


def _mod(c: Call) -> str:
    add, (a, b) = c.builder.add, _sizes(c)

    def remainder(x: str) -> str:
        return add("Sub", x, add("Mul", add("Div", x, b), b))

    return remainder(a) if c.get("fmod") else remainder(add("Add", remainder(a), b))


def _truth(c: Call) -> str:
    add, (x,) = c.builder.add, _sizes(c)
    return add("Min", add("Max", x, add("Mul", x, -1)), 1)


def _cast(c: Call) -> str | list[str]:
    if c.attributes["to"] == "bool":
        return _on_constants(lambda x: x != 0, _truth)(c)
    return cast(c.builder, c[0], c.attributes["to"])


def _range(c: Call) -> str:
    start, limit, delta = (c.constant(slot).item() for slot in range(3))
    if not (limit - start) / delta <= _LONGEST_RANGE:
        raise ConversionError(f"more than {_LONGEST_RANGE} elements are not supported")
    return c.builder.constant(np.arange(start, limit, delta))


def _scatter(c: Call) -> str:
    c.choice("reduction", "none")
    result = c.constant(0).copy()
    result[tuple(np.moveaxis(c.constant(1), -1, 0))] = c.constant(2)
    return c.builder.constant(result)


def _on_constants(function: Callable[..., Array], otherwise: Rule | None = None) -> Rule:
    """`otherwise` is the rule for inputs that vary, if there is one."""

    def rule(c: Call) -> str | list[str]:
        if otherwise and any(c.builder.fixed(x) is None for x in c.in_order):
            return otherwise(c)
        return c.builder.constant(mapped(function, *map(c.weight, c.inputs)))

    return rule


RULES: Mapping[str, Rule] = {
    "Cast": _cast,
    "Ceil": _on_constants(np.ceil),
    "Equal": _on_constants(np.equal, _equal),
    "Floor": _on_constants(np.floor),
    "Mod": _mod,
    "Not": lambda c: c.builder.add("Sub", 1, *_sizes(c)),
    "Range": _range,
    "ScatterND": _scatter,
    "Where": _on_constants(np.where, _where),
}
