"""The file that tells `worker.c` how to part the outputs that a program writes end to end."""

from pathlib import Path

from harness.agent.shell.harness_worker import DTYPES
from harness.core.build import Artifact
from harness.core.cache import cached
from harness.core.errors import NotApplicableError
from harness.formats import inspected
from harness.formats.inspection import Tensor

_CODES = {name: code for code, name in DTYPES.items()}
_BATCH = -1  # stands for the first size of the first input


def with_output_layout(artifact: Artifact) -> Artifact:
    """Adds `MODEL.outputs`, with a line for each output: its type's number, its rank, its sizes."""
    text = "".join(map(_line, inspected(artifact.path).outputs))
    name = f"{artifact.path.name}.outputs"

    def make(folder: Path) -> None:
        (folder / name).write_text(text)

    layout = cached("layouts", name, (name, text), make) / name
    return artifact.but(companions=(*artifact.companions, layout))


def _line(output: Tensor) -> str:
    if output.shape is None or None in output.shape[1:] or output.dtype not in _CODES:
        raise NotApplicableError(
            f"the tool does not tell the shape or type of its output {output}, so that cannot be "
            "checked. Test the runtime's library instead, with a library:PATH build"
        )
    sizes = [_BATCH if size is None else size for size in output.shape]
    return " ".join(map(str, (_CODES[output.dtype], len(sizes), *sizes))) + "\n"
