"""From a build's spec, such as `intree@0.2` or `python:backend.py`, to its adapter."""

import re
from importlib.metadata import EntryPoint, entry_points

from harness.adapters.base import Adapter
from harness.core.errors import unknown_name

GROUP = "harness.adapters"
"""The entry point group in which another package offers its own `Adapter` class."""

_SHIPPED = {
    "intree": "harness.adapters.intree.adapter:InTree",
    "paddlelite": "harness.adapters.paddlelite.adapter:PaddleLite",
    "onnxruntime": "harness.adapters.onnxruntime.adapter:OnnxRuntime",
    "native": "harness.adapters.native.adapter:Native",
    "command": "harness.adapters.command.adapter:Command",
    "benchmark_bin": "harness.adapters.command.benchmark_bin:BenchmarkBin",
    "python": "harness.adapters.python:PythonBackend",
}


def resolve(spec: str) -> Adapter:
    name, *argument = re.split("[@:]", spec, maxsplit=1)
    offered = {name: EntryPoint(name, value, GROUP) for name, value in _SHIPPED.items()}
    if name.lower() not in offered:
        offered |= {point.name: point for point in entry_points(group=GROUP)}
    if name.lower() not in offered:
        raise unknown_name("build", name, offered)
    adapter: type[Adapter] = offered[name.lower()].load()
    return adapter(argument[0] if argument else None)
