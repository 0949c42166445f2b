"""What a version of the in-tree runtime lacks to take a file. That version itself is asked."""

import sys
from pathlib import Path

from harness.adapters.base import Adapter, no_reader
from harness.adapters.intree.recipe import engine_version
from harness.adapters.intree.trees import PACKAGE
from harness.formats import Inspection
from harness.formats.intree_cache import InTreeCache
from harness.formats.intree_nb import InTreeNb

# Each script prints one lack a line.
_ARTIFACT = f"""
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
_SOURCE = f"""
import pathlib, sys
from {PACKAGE}.opt import ConversionError, read_model
try:
    for name in read_model(pathlib.Path(sys.argv[1])).unsupported:
        print("operator", name)
except ConversionError as error:
    print("a reader for this file:", error)
"""


def lacks(adapter: Adapter, tree: Path, path: Path, found: Inspection) -> list[str]:
    if found.format == InTreeCache.name:
        made_by = found.details["runtime"]
        fits = made_by == engine_version(tree)
        return [] if fits else [f"version {made_by}: a cache serves only the one that made it"]
    if found.format not in (InTreeNb.name, *adapter.formats):
        return no_reader(found)
    script = _ARTIFACT if found.format == InTreeNb.name else _SOURCE
    command = [sys.executable, "-c", script, path, tree / "manifest.json"]
    return adapter.ask(command, {"PYTHONPATH": str(tree.parent)})
