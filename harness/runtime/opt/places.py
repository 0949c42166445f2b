"""Where an operator can run, and which places `--valid_targets` asks for."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .graph import CPU, Node, Shape
from .operators import COPIES, OPERATORS
from .shapes import Fact
from .versions import has

IMAGE, HALF, BUFFER = "opencl-image", "opencl-half", "opencl-buffer"


@dataclass(frozen=True)
class Use:
    """A node, and what is known of the graph around it."""

    node: Node
    facts: Mapping[str, Fact]
    constants: Container[str]

    def shape(self, index: int) -> Shape:
        return self.facts[self.node.inputs[index]].shape

    def __getitem__(self, attribute: str) -> Any:
        return self.node.attributes[attribute]


Condition = Callable[[Use], bool]


def _always(use: Use) -> bool:
    return True


@dataclass(frozen=True)
class KernelSet:
    target: str
    precision: str
    """Of stored tensors. Arithmetic is float32 everywhere."""
    layout: str
    kernels: Mapping[str, Condition]
    """The operators that have one, and which of their uses it takes."""
    holds: Condition = _always
    """What all of its kernels ask."""
    since: str = "0.1"

    def runs(self, use: Use) -> bool:
        return use.node.op in self.kernels and self.holds(use) and self.kernels[use.node.op](use)


_OPENCL_ACTIVATIONS = ("Relu", "Clip", "LeakyRelu", "HardSigmoid", "HardSwish", "Sigmoid", "Swish")


def _opencl_holds(use: Use) -> bool:
    node = use.node
    return (
        use.facts[node.output].dtype == "float32"
        and all(len(use.facts[name].shape) <= 4 for name in (*node.inputs, node.output))
        and node.attributes.get("activation", "") in ("", *_OPENCL_ACTIVATIONS)
    )


def _is_linear_layer(use: Use) -> bool:
    constant = all(name in use.constants for name in use.node.inputs[1:])
    return constant and len(use.shape(0)) == len(use.shape(1)) == 2


def _is_global_pool(use: Use) -> bool:
    return len(use.shape(0)) == 4 and use["axes"] == (2, 3)


# The engine's side of these tables is in engine/opencl/.
_IMAGE_KERNELS: Mapping[str, Condition] = {
    "Conv": lambda use: use["group"] == 1 or use.shape(1)[:2] == (use["group"], 1),
    "ConvTranspose": lambda use: use["group"] == 1,
    "MatMul": _is_linear_layer,
    "ReduceMean": _is_global_pool,
    "ReduceMax": _is_global_pool,
    "Interleave": lambda use: len(use.node.inputs) == 2,
    **dict.fromkeys(_OPENCL_ACTIVATIONS, _always),
    **dict.fromkeys(("MaxPool", "AveragePool", "Resize"), _always),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div", "Max", "Min"), _always),
    **dict.fromkeys(("Concat", "Slice", "Transpose", "Reshape", "Identity"), _always),
}

_BUFFER_KERNELS: Mapping[str, Condition] = {
    **_IMAGE_KERNELS,
    "Softmax": lambda use: use["axis"] == 1 and len(use.shape(0)) in (2, 4),
}

PLACES: Mapping[str, KernelSet] = {
    CPU: KernelSet(
        "host", "float32", "NCHW", {op: _always for op in OPERATORS if op not in COPIES}
    ),
    IMAGE: KernelSet("opencl", "float32", "image2d", _IMAGE_KERNELS, _opencl_holds, since="0.4"),
    HALF: KernelSet("opencl", "float16", "image2d", _IMAGE_KERNELS, _opencl_holds, since="0.4"),
    BUFFER: KernelSet("opencl", "float32", "buffer", _BUFFER_KERNELS, _opencl_holds, since="0.4"),
}

TARGETS: Mapping[str, tuple[str, ...]] = {
    **dict.fromkeys(("arm", "x86", "host"), (CPU,)),
    **dict.fromkeys(("opencl", "x86_opencl"), (IMAGE, BUFFER)),
    "opencl_half": (HALF,),
    "opencl_buffer": (BUFFER,),
    # Paddle-Lite's other accelerators. Scripts name them before a CPU, which then does the work.
    **dict.fromkeys(("metal", "arm_metal", "x86_metal", "npu", "xpu", "nnadapter"), ()),
}


def places_for(targets: Sequence[str], version: str) -> list[str]:
    """Those of the targets' places that a runtime version has, in order of preference."""
    named = dict.fromkeys(name for target in targets for name in TARGETS[target])
    if IMAGE in named and HALF in named:  # They have the same kernels, so the first gets them all.
        del named[max(IMAGE, HALF, key=list(named).index)]
    return [name for name in named if has(version, PLACES[name].since)]
