"""Tells a file's format by its first bytes, and hands it to that format's reader."""

import re
from pathlib import Path

from harness.adapters.inspection import hcc, intree_nb, nnc, paddle_model, paddlelite_nb
from harness.adapters.inspection.inspection import FileFormat, Inspection, State
from harness.core.errors import UsageError
from harness.core.model import check_size
from harness.runtime.opt import format_of, nb

_START = 512
_IMPOSTORS = (
    (
        rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|!--|html|head|body|\?xml|error)",
        FileFormat.HTML,
        "a web page, probably a server's error or login page. Download the model again",
    ),
    (
        rb"version https://git-lfs",
        FileFormat.GIT_LFS,
        "a Git LFS pointer. Run `git lfs pull` to get the model",
    ),
    (rb"PK\x03\x04|\x1f\x8b|.{257}ustar", FileFormat.UNKNOWN, "an archive. Unpack it first"),
    (rb".{4}TFL3", FileFormat.UNKNOWN, "a LiteRT model, which inspect does not read"),
    (rb"\Z", FileFormat.UNKNOWN, "empty. Copy or download it again"),
    (rb"", FileFormat.UNKNOWN, "in no format that inspect knows"),
)


def inspect_file(path: Path) -> Inspection:
    """Damage is a result. Only a file that cannot be read at all is an error."""
    try:
        check_size(path)
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Name a model's file.") from None
    start = data[:_START]

    def starts(mark: bytes) -> bool:
        return bool(re.match(mark, start, re.DOTALL))

    if start and nb.MAGIC.startswith(start[: len(nb.MAGIC)]):
        return intree_nb.inspect(data)
    if start and hcc.MAGIC.startswith(start[: len(hcc.MAGIC)]):
        return hcc.inspect(data)
    if starts(paddlelite_nb.MARK):
        return paddlelite_nb.inspect(data)
    if starts(nnc.MARK):
        return nnc.inspect(data)
    if starts(paddle_model.WEIGHTS_MARK):
        return paddle_model.inspect_weights(data)
    match format_of(start):
        case "onnx":
            from harness.adapters.inspection import onnx_model  # onnx is slow to import

            return onnx_model.inspect(data, path)
        case "pdmodel":
            return paddle_model.inspect_pdmodel(data, path)
        case "paddle-json":
            return paddle_model.inspect_json(data, path)
    kind, what = next((kind, what) for mark, kind, what in _IMPOSTORS if starts(mark))
    return Inspection(
        format=kind, size=len(data), state=State.NOT_A_MODEL, problem=f"the file is {what}"
    )
