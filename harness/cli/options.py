"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option


def seconds(text: str) -> float:
    """The parser of a flag that takes a duration."""
    from harness.core.data import parse_seconds

    try:
        return parse_seconds(text)
    except ValueError as error:
        raise BadParameter(str(error)) from None


def size(text: str) -> int:
    """The parser of a flag that takes a number of bytes."""
    from pydantic import ByteSize, TypeAdapter, ValidationError

    try:
        return int(TypeAdapter(ByteSize).validate_python(text))
    except ValidationError:
        raise BadParameter(f"{text!r} is not a size; write it like 256M or 2G") from None


# Every command that runs cases
Devices = Annotated[
    Path | None,
    Option("--devices", metavar="FILE", help="The lab's devices.  [default: ./devices.yaml]"),
]
Catalog = Annotated[
    Path | None,
    Option(
        "--catalog",
        metavar="FILE",
        help="Your models and builds.  [default: ./catalog.yaml or ./suites/catalog.yaml]",
    ),
]
Out = Annotated[
    Path | None,
    Option("--out", metavar="DIR", help="This run's folder.  [default: a new one under reports/]"),
]
Seed = Annotated[int, Option("--seed", min=0, metavar="N", help="Seeds inputs and their order.")]
Priority = Annotated[
    str | None,
    Option(
        "--priority",
        metavar="NAME",
        help="high, normal or low: who gets a device first.  [default: normal; low for a matrix]",
    ),
]
Resume = Annotated[
    str | None,
    Option("--resume", metavar="RUN", help="Go on with a run: only its cases with no verdict run."),
]
Json = Annotated[bool, Option("--json", help="Print the summary, alone, on standard output.")]

# The target
Device = Annotated[
    list[str],
    Option(
        "--device",
        metavar="NAME",
        help="A device's name; or one that fits, like 'abi=arm64-v8a,api>=34'; "
        "or each, like all:android. May be repeated.",
    ),
]
Model = Annotated[
    str | None, Option("--model", metavar="NAME|PATH", help="A catalog name, a file or a folder.")
]
Build = Annotated[
    str | None,
    Option(
        "--build",
        metavar="SPEC",
        help="The runtime: intree, onnxruntime, litert, paddlelite@2.12, library:app.apk, "
        "python:backend.py...  [default: that of the model's format, or intree]",
    ),
]
Converter = Annotated[
    str | None,
    Option("--converter", metavar="SPEC", help="Another build's converter, to mismatch versions."),
]
Export = Annotated[
    str | None,
    Option("--export", metavar="NAME", help="Which of the model's exports to convert."),
]
Precision = Annotated[
    str,
    Option("--precision", metavar="NAME", help="fp32, fp16, int8-weights, int16-weights or int8."),
]
Place = Annotated[
    str,
    Option(
        "--place",
        metavar="NAME",
        help="cpu, or another place that the build declares, such as opencl or nnapi.",
    ),
]
Cache = Annotated[
    str | None,
    Option(
        "--cache",
        metavar="own|host|FILE",
        help="Load with a compiled cache: the device's own, one that the host makes, or yours.",
    ),
]
Threads = Annotated[int, Option("--threads", min=1, metavar="N", help="Threads of one predictor.")]
InputShape = Annotated[
    list[str] | None,
    Option("--input-shape", metavar="NAME=1,3,48,320", help="An input's usual shape."),
]
InputValue = Annotated[
    list[str] | None,
    Option(
        "--input-value",
        metavar="NAME=VALUE",
        help="An input's value, in place of seeded ones: sr=16000, size=640,480 or ids=0..999.",
    ),
]
