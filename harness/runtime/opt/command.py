"""The converter's command line."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from . import nb, reference
from .budget import within
from .conversion import convert, convert_calibrated
from .errors import ConversionError, PathError
from .flags import IGNORED_SWITCHES, QUANTISED, parse
from .graph import CPU, Graph
from .output import replacing
from .passes import PASSES
from .places import PLACES
from .quantisation.samples import read_samples
from .readers import read_model
from .readers.program import SourceModel
from .targets import for_targets, summary
from .versions import VERSION


def main(arguments: Sequence[str]) -> int:
    """Exits 0 when done, 1 when the model is refused, and 2 for wrong usage."""
    flags = parse(arguments)
    try:
        if flags.print_supported_ops or flags.print_all_ops:
            _print_supported()
        elif flags.print_passes:
            print(*PASSES, sep="\n")
        elif flags.print_model_ops:
            _print_operators(_model(flags))
        else:
            _convert(_model(flags), flags)
    except ConversionError as error:
        print("error:", *str(error).split(), file=sys.stderr)
        return 2 if isinstance(error, PathError) else 1
    except MemoryError as error:
        print("error: out of memory.", error, file=sys.stderr)
        return 1
    return 0


def _model(flags: Namespace) -> SourceModel:
    weights = Path(flags.param_file) if flags.param_file else None
    return read_model(Path(flags.model_file or flags.model_dir), weights)


def _convert(model: SourceModel, flags: Namespace) -> None:
    for switch in IGNORED_SWITCHES:
        if getattr(flags, switch):
            _warn(f"--{switch} has no effect in this converter")
    if flags.calibration_data and flags.max_memory:
        reference.warm_up()
    path = Path(flags.optimize_out.removesuffix(".nb") + ".nb")
    inputs = [model.path, flags.param_file, flags.calibration_data]
    named = flags.optimize_out.endswith(".nb")
    with replacing(path, filter(None, inputs), named=named) as file, within(flags.max_memory):
        graph = _calibrated(model, flags) if flags.calibration_data else _plain(model, flags)
        graph, warnings = for_targets(graph, flags.valid_targets, flags.target_version)
        nb.write_to(file, graph, VERSION)
    for warning in warnings:
        _warn(warning)
    for line in summary(graph):
        print(line)
    size = path.stat().st_size
    print(f"wrote {path}: {size} bytes, {len(graph.nodes)} operations, converter {VERSION}")


def _plain(model: SourceModel, flags: Namespace) -> Graph:
    if flags.quant_type and not flags.quant_model:
        _warn("--quant_type has no effect without --quant_model=true")
    weights = QUANTISED[flags.quant_type or "QUANT_INT16"] if flags.quant_model else "float32"
    return convert(
        model, weights=weights, target=flags.target_version, disabled=flags.disable_passes
    )


def _calibrated(model: SourceModel, flags: Namespace) -> Graph:
    graph, losses = convert_calibrated(
        model,
        read_samples(flags.calibration_data, model.inputs),
        largest_loss=flags.max_layer_loss,
        target=flags.target_version,
        disabled=flags.disable_passes,
    )
    for name, loss in losses.items():
        print(f"kept in float32: '{name}' would lose {loss:.1%}")
    print(f"{sum(node.op == 'ConvInt8' for node in graph.nodes)} convolutions in INT8")
    return graph


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _print_supported() -> None:
    from .readers import onnx_rules, paddle_json_file, paddle_rules

    sources = {"onnx": onnx_rules, "pdmodel": paddle_rules, "paddle-json": paddle_json_file}
    for source, module in sources.items():
        for name in sorted(module.RULES):
            print(f"{source:12} {name}")
    for op in sorted(PLACES[CPU].kernels):
        print(f"{'kernel':12} {op:16}", *(name for name in PLACES if op in PLACES[name].kernels))
    for name, each in PLACES.items():
        print(f"{'place':12} {name:16} {each.target}/{each.precision}/{each.layout}")


def _print_operators(model: SourceModel) -> None:
    for name in model.operators:
        print(f"{name:32} {'unsupported' if name in model.unsupported else 'supported'}")
    # An operator may be supported, and yet not in the form that this model uses.
    model.deferred_graph()
