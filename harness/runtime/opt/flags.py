"""The converter's flags: those of `paddle_lite_opt`, and a few of its own."""

from __future__ import annotations

import argparse
import difflib
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from .passes import PASSES
from .places import TARGETS
from .quantisation.calibration import LARGEST_LOSS
from .versions import KNOWN, VERSION

QUANTISED = {"QUANT_INT8": "int8", "QUANT_INT16": "int16"}
IGNORED_SWITCHES = ("enable_fp16", "sparse_model", "record_tailoring_info")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """Exits 2 for wrong usage."""
    parser = _parser()
    flags = parser.parse_args(arguments)
    if flags.print_supported_ops or flags.print_all_ops or flags.print_passes:
        return flags
    if not (flags.model_file or flags.model_dir):
        parser.error("name the model, with --model_file or --model_dir")
    if not (flags.optimize_out or flags.print_model_ops):
        parser.error("name the file to write, with --optimize_out")
    if flags.calibration_data and flags.quant_type == "QUANT_INT16":
        parser.error("--calibration_data gives INT8, and cannot go with --quant_type=QUANT_INT16")
    if not flags.valid_targets:
        parser.error("--valid_targets names no target; give arm, for example")
    return flags


def _size(text: str) -> int:
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", text.lower())
    if not found:
        raise argparse.ArgumentTypeError(f"expected a size such as 256M or 1GiB, not '{text}'")
    power = "kmgt".index(found[2]) + 1 if found[2] else 0
    return int(float(found[1]) * (1024 if found[3] else 1000) ** power)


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
    flag("--quant_type", type=str.upper, choices=QUANTISED, help="(default: QUANT_INT16)")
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
        "--max_memory",
        "--max-memory",
        type=_size,
        metavar="SIZE",
        help="refuse a model that cannot be converted in this much memory, such as 256M",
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
    for name in IGNORED_SWITCHES:
        switch(name, "accepted, with no effect")
    flag("--sparse_threshold", type=float, metavar="SHARE", help="accepted, with no effect")
    flag("--version", action="version", version=VERSION)
    return parser
