"""The converter's command line, which takes the flags of `paddle_lite_opt`."""

from __future__ import annotations

import argparse
import difflib
import os
import sys
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from . import nb
from .conversion import convert, convert_calibrated
from .errors import ConversionError
from .graph import CPU, Graph
from .operators import COPIES, LAYERS
from .passes import PASSES
from .placement import fits, place
from .places import PLACES, TARGETS, places_for
from .quantisation.calibration import LARGEST_LOSS
from .quantisation.samples import read_samples
from .readers import read_model
from .readers.program import SourceModel
from .versions import KNOWN, VERSION, has

_QUANTISED = {"QUANT_INT8": "int8", "QUANT_INT16": "int16"}
_IGNORED_SWITCHES = ("enable_fp16", "sparse_model", "record_tailoring_info")


def main(arguments: Sequence[str]) -> int:
    """Exits 0 when done, 1 when the model is refused, and 2 for wrong usage."""
    parser = _parser()
    flags = parser.parse_args(arguments)
    if flags.print_supported_ops or flags.print_all_ops:
        _print_supported()
        return 0
    if flags.print_passes:
        print(*PASSES, sep="\n")
        return 0
    if not (flags.model_file or flags.model_dir):
        parser.error("name the model, with --model_file or --model_dir")
    if not (flags.optimize_out or flags.print_model_ops):
        parser.error("name the file to write, with --optimize_out")
    if flags.calibration_data and flags.quant_type == "QUANT_INT16":
        parser.error("--calibration_data gives INT8, and cannot go with --quant_type=QUANT_INT16")
    try:
        weights = Path(flags.param_file) if flags.param_file else None
        model = read_model(Path(flags.model_file or flags.model_dir), weights)
        if flags.print_model_ops:
            _print_operators(model)
        else:
            _convert(model, flags)
    except ConversionError as error:
        print("error:", *str(error).split(), file=sys.stderr)
        return 1
    return 0


def _convert(model: SourceModel, flags: argparse.Namespace) -> None:
    for switch in _IGNORED_SWITCHES:
        if getattr(flags, switch):
            _warn(f"--{switch} has no effect in this converter")
    graph = _calibrated(model, flags) if flags.calibration_data else _plain(model, flags)
    graph = _placed(graph, flags.valid_targets, flags.target_version)
    data = nb.write(graph, VERSION)
    path = Path(flags.optimize_out.removesuffix(".nb") + ".nb")
    _save(path, data)
    print(f"wrote {path}: {len(data)} bytes, {len(graph.nodes)} operations, converter {VERSION}")


def _plain(model: SourceModel, flags: argparse.Namespace) -> Graph:
    if flags.quant_type and not flags.quant_model:
        _warn("--quant_type has no effect without --quant_model=true")
    weights = _QUANTISED[flags.quant_type or "QUANT_INT16"] if flags.quant_model else "float32"
    return convert(
        model, weights=weights, target=flags.target_version, disabled=flags.disable_passes
    )


def _calibrated(model: SourceModel, flags: argparse.Namespace) -> Graph:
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


def _save(path: Path, data: bytes) -> None:
    """By renaming, so that a runtime that is loading the old file never sees half of the new."""
    aside = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            aside.write_bytes(data)
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)
    except OSError as error:
        raise ConversionError(f"cannot write {path}: {error.strerror}") from error


def _placed(graph: Graph, targets: Sequence[str], version: str) -> Graph:
    places = places_for(targets, version)
    if not places:
        raise ConversionError(_no_kernel(graph, targets, version))
    for target in targets:
        if not places_for([target], version):
            _warn(f"{_lack(target, version)}; falling back to {places[0]}")
    if places[0] == CPU:
        return graph
    graph = place(graph, places)
    _print_places(graph)
    if all(node.place == CPU for node in graph.nodes):
        _warn(f"nothing in this model gains from {places[0]}; it all runs on the CPU")
    return graph


def _lack(target: str, version: str) -> str:
    lack = f"runtime {version} has no {target} kernels"
    if not TARGETS[target]:
        return lack
    return f"{lack} (they need --target_version={PLACES[TARGETS[target][0]].since})"


def _no_kernel(graph: Graph, targets: Sequence[str], version: str) -> str:
    node = next((node for node in graph.nodes if node.op in LAYERS), graph.nodes[0])
    working = [name for name in fits(graph)[node.output] if has(version, PLACES[name].since)]
    return (
        f"no kernel for {node.op} '{node.output}' in the targets tried: "
        f"{', '.join(_lack(target, version) for target in targets)}; "
        f"it would run on {', '.join(working)}: add arm or x86 to --valid_targets"
    )


def _print_places(graph: Graph) -> None:
    work = [node for node in graph.nodes if node.op not in COPIES]
    for name in PLACES:
        if counts := Counter(node.op for node in work if node.place == name):
            listed = ", ".join(f"{count} {op}" for op, count in counts.most_common())
            print(f"placed on {name}: {listed}")
    copies = Counter(node.op for node in graph.nodes)
    print("inserted:", ", ".join(f"{copies[op]} {op}" for op in COPIES))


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
    model.graph()  # An operator may be supported, and yet not in the form that this model uses.


def _truth(text: str) -> bool:
    try:
        return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
    except KeyError:
        raise argparse.ArgumentTypeError(f"expected true or false, not '{text}'") from None


def _among(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.replace(",", " ").split()
        for name in names:
            if name not in known:
                near = difflib.get_close_matches(name.lower(), known, 1)
                hint = f"did you mean '{near[0]}'?" if near else f"choose from {', '.join(known)}"
                raise argparse.ArgumentTypeError(f"unknown name '{name}'; {hint}")
        return names

    return parse


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="harness opt",
        usage="%(prog)s --model_file=FILE --optimize_out=STEM [options]",
        description="Convert a Paddle or ONNX model into a .nb file for the in-tree runtime.",
        allow_abbrev=False,
    )
    flag = parser.add_argument

    def switch(name: str, about: str) -> None:
        flag(f"--{name}", type=_truth, nargs="?", const=True, metavar="BOOL", help=about)

    flag("--model_file", metavar="FILE", help="a .pdmodel, .json or .onnx file")
    flag("--param_file", metavar="FILE", help="a Paddle model's weights (default: beside it)")
    flag("--model_dir", metavar="DIR", help="a folder that holds one model")
    flag("--optimize_out", metavar="STEM", help="write STEM.nb")
    flag("--optimize_out_type", choices=["naive_buffer"], help="the only type")
    flag(
        "--valid_targets",
        type=_among(TARGETS),
        default="arm",
        metavar="LIST",
        help="in order of preference: opencl, opencl_half, opencl_buffer; arm, x86 or host for "
        "any CPU (default: arm)",
    )
    switch("quant_model", "store the layers' weights as integers, with a scale for each channel")
    flag("--quant_type", type=str.upper, choices=_QUANTISED, help="(default: QUANT_INT16)")
    flag(
        "--calibration_data",
        type=Path,
        metavar="PATH",
        help="compute in INT8, fitted to these inputs: an .npy or .npz file, or a folder",
    )
    flag(
        "--max_layer_loss",
        type=float,
        default=LARGEST_LOSS,
        metavar="SHARE",
        help=f"keep in float32 a layer that INT8 would change by more (default: {LARGEST_LOSS})",
    )
    flag(
        "--target_version",
        type=lambda text: text.removeprefix("v"),
        choices=KNOWN,
        default=VERSION,
        help=f"the oldest runtime that must load the file (default: {VERSION})",
    )
    flag(
        "--disable_passes",
        type=_among(PASSES),
        action="extend",
        default=[],
        metavar="LIST",
        help="passes to leave out",
    )
    switch("print_passes", "list the passes in running order")
    switch("print_supported_ops", "list the operators that can be converted")
    switch("print_all_ops", "the same")
    switch("print_model_ops", "list the model's operators, and exit 1 if it cannot be converted")
    for name in _IGNORED_SWITCHES:
        switch(name, "accepted, with no effect")
    flag("--sparse_threshold", type=float, metavar="SHARE", help="accepted, with no effect")
    flag("--version", action="version", version=VERSION)
    return parser
