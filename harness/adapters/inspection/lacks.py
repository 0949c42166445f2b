"""What a build lacks to take a file. Each build is asked itself, in a process of its own."""

import os
import platform
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.adapters.base import Adapter
from harness.adapters.inspection.inspection import FileFormat, Inspection
from harness.adapters.intree.adapter import InTree
from harness.adapters.intree.trees import PACKAGE
from harness.adapters.onnxruntime.adapter import OnnxRuntime
from harness.adapters.paddlelite.adapter import PaddleLite
from harness.core.errors import LabError, UsageError

_TIME_LIMIT = 120

# Each script prints one lack a line.
_INTREE_ARTIFACT = f"""
import json, pathlib, sys
from {PACKAGE}.opt import nb
from {PACKAGE}.opt.operators import OPERATORS
features = json.loads(pathlib.Path(sys.argv[2]).read_bytes()).get("precisions", [])
file = nb.describe(pathlib.Path(sys.argv[1]).read_bytes())
if file.state == "newer-format":
    print("file format", file.header.format)
for name in file.needs:
    if name not in OPERATORS and name not in features:
        print("operator" if name[0].isupper() else "feature", name)
"""
_INTREE_SOURCE = f"""
import pathlib, sys
from {PACKAGE}.opt import ConversionError, read_model
try:
    for name in read_model(pathlib.Path(sys.argv[1])).unsupported:
        print("operator", name)
except ConversionError as error:
    print("a reader for this file:", error)
"""
_ONNXRUNTIME = """
import sys, onnxruntime
try:
    onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
except Exception as error:
    print(" ".join(str(error).split()))
"""


def lacks(adapter: Adapter, path: Path, found: Inspection) -> list[str]:
    """Empty if the build has all that the file needs, which is not yet a right answer."""
    paddle = (FileFormat.PDMODEL, FileFormat.PADDLELITE_NB)
    sources = (FileFormat.ONNX, FileFormat.PDMODEL, FileFormat.PADDLE_JSON)
    match adapter:
        case InTree() if found.format in (FileFormat.INTREE_NB, *sources):
            script = _INTREE_SOURCE if found.format in sources else _INTREE_ARTIFACT
            command = [sys.executable, "-c", script, path, adapter.tree / "manifest.json"]
            return _ask(adapter, command, {"PYTHONPATH": str(adapter.tree.parent)})
        case InTree() if found.format == FileFormat.INTREE_CACHE:
            made_by = found.details["runtime"]
            fits = made_by == adapter.build.version
            return [] if fits else [f"version {made_by}: a cache serves only the one that made it"]
        case PaddleLite() if found.format in paddle:
            return _paddlelite_lacks(adapter, found)
        case OnnxRuntime() if found.format == FileFormat.ONNX:
            command = [adapter.package.python, "-I", "-c", _ONNXRUNTIME, path]
            return _ask(adapter, command, {"ORT_DISABLE_TELEMETRY": "1"})
        case InTree() | PaddleLite() | OnnxRuntime():
            return [f"a reader for the format {found.format}"]
    raise UsageError(
        f"{adapter.build.spec} cannot say what it supports. Try the file with `harness stress`."
    )


def _paddlelite_lacks(adapter: PaddleLite, found: Inspection) -> list[str]:
    own = "x86" if platform.machine() == "x86_64" else "arm"
    targets = [each for each in (found.target or own).split(",") if each != "host"] or [own]
    python = adapter.package.python
    command = [python, "-I", python.with_name("paddle_lite_opt"), "--print_supported_ops=true"]
    table = _ask(adapter, [*command, f"--valid_targets={','.join(targets)}"], {})
    supported = {row.split()[0] for row in table}
    return [
        *(f"kernels for {each}: this wheel runs on {own}" for each in targets if each != own),
        *(f"operator {name}" for name in found.operators if name not in supported),
    ]


def _ask(adapter: Adapter, command: Sequence[object], env: Mapping[str, str]) -> list[str]:
    try:
        done = subprocess.run(
            list(map(str, command)),
            env={**os.environ, **env},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
            check=True,
        )
    except subprocess.SubprocessError as error:
        said = str(getattr(error, "stderr", None) or error).strip().splitlines()[-1]
        raise LabError(f"{adapter.build.spec} did not say what it supports: {said}") from None
    return [line.strip() for line in done.stdout.splitlines() if line.strip()]
