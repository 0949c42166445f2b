"""The `.json` program of Paddle 3, and the weights beside it.

In the file, "#" is a kind, "A" attributes, "O" results, "TT" a type and "D" data.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.formats.base import FileFormat, Role
from harness.formats.inspection import Inspection, Tensor, counted
from harness.formats.pdiparams import weights_file, with_weights

_WEIGHT, _INPUTS, _OUTPUT = "p", ("1.data", "1.feed"), "1.fetch"
_NO_OPERATOR = (_WEIGHT, *_INPUTS, _OUTPUT, "0.combine", "0.split", "0.slice")
_KINDS = {"f": "float", "bf": "bfloat", "i": "int", "ui": "uint"}
_DAMAGE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


class PaddleJson(FileFormat):
    name = "paddle-json"
    suffixes = (".json",)
    mark = rb'(\xef\xbb\xbf)?\s*\{\s*"(base_code|program)"'
    role = Role.SOURCE

    def is_named_like(self, path: Path) -> bool:
        """Most such files are settings, which have neither weights beside them nor the mark."""
        if not super().is_named_like(path):
            return False
        with path.open("rb") as file:
            return weights_file(path).exists() or self.recognises(file.read(64), path)

    def companions(self, path: Path) -> list[Path]:
        weights = weights_file(path)
        needed = weights.is_file() or re.search(rb'"#"\s*:\s*"p"', path.read_bytes())
        return [weights] if needed else []

    def inspect(self, data: bytes, path: Path) -> Inspection:
        found = self.found(data)
        try:
            document = json.loads(data)
            version, ops = document["base_code"]["version"], list(_ops(document["program"]))
            weights = [_tensor(op["A"][3], op["O"]) for op in ops if op["#"] == _WEIGHT]
            # A kind follows its dialect's number, and ends in an underscore if it works in place.
            kinds = [op["#"] for op in ops if op["#"] not in _NO_OPERATOR]
            found = found.but(
                format_version=version if type(version) is int else None,
                inputs=[_port(op) for op in ops if op["#"] in _INPUTS],
                outputs=[_port(op) for op in ops if op["#"] == _OUTPUT],
                operators=counted(kind.partition(".")[2].rstrip("_") for kind in kinds),
            )
        except _DAMAGE as error:
            structure = re.sub(rb'"(?:[^"\\]|\\.)*+(?:"|\\?\Z)', b"", data)
            unclosed = sum(map(structure.count, b"[{")) - sum(map(structure.count, b"]}"))
            if unclosed > 0:
                return found.truncated(unclosed, "the program")
            return found.corrupt(f"it is not a Paddle program ({error})")
        return with_weights(found, weights, self.companions(path))


def _ops(holder: Any) -> Iterator[Any]:
    """Every operation of a program, those of its branches and loops included."""
    for region in holder.get("regions", ()):
        for block in region["blocks"]:
            for op in block["ops"]:
                yield op
                yield from _ops(op)


def _port(op: Any) -> Tensor:
    return _tensor({each["N"]: each["AT"] for each in op["A"]}["name"]["D"], op["O"][0])


def _tensor(name: str, value: Any) -> Tensor:
    if value["TT"]["#"] != "0.t_dtensor":
        return Tensor(name=name, dtype="unknown", shape=None)
    element, sizes = value["TT"]["D"][:2]
    dtype = element["#"].removeprefix("0.t_")
    dtype = re.sub(r"^(b?f|u?i)(?=\d)", lambda kind: _KINDS[kind[1]], dtype)
    return Tensor(name=name, dtype=dtype, shape=[size if size >= 0 else None for size in sizes])
