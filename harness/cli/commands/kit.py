from pathlib import Path
from typing import Annotated

from typer import Argument, echo


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write the kit.")],
) -> None:
    """Write the kit that puts a C or C++ runtime under test, with two examples."""
    from harness.adapters.native.writing import write_kit

    write_kit(folder)
    echo(
        f"Wrote the kit to {folder}. Copy the example in {folder / 'onnxruntime'} for your own "
        f"runtime, or build {folder / 'paddlelite'} as it is. Each CMakeLists.txt says how."
    )
