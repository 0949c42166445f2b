"""Running the pinned zig, which is the C compiler and the linker for every device."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from harness.core.cache import cache_dir
from harness.core.errors import StageError
from harness.core.programs import run_program


@cache
def zig_folder() -> Path:
    spec = find_spec("ziglang")
    assert spec and spec.origin
    return Path(spec.origin).parent


@cache
def zig_version() -> str:
    from importlib.metadata import version

    return version("ziglang")


def is_for_linker(option: str) -> bool:
    return option == "-s" or option.startswith(("-Wl,", "-shared", "-l"))


@dataclass(frozen=True)
class Zig:
    """zig at work on one program, which its errors name."""

    name: str
    abi: str

    def make(self, arguments: Sequence[str | Path], out: Path) -> None:
        self.run([*arguments, "-o", out], out.parent)

    def run(self, arguments: Sequence[str | Path], folder: Path) -> str:
        """Gives the end of what it printed."""
        done = run_program(
            "the C compiler",
            [zig_folder() / "zig", *arguments],
            cwd=folder,  # from above its own, zig names its files otherwise, and builds them again
            env={"ZIG_GLOBAL_CACHE_DIR": str(cache_dir() / "zig")},
        )
        if done.failed:
            what = f"{self.name} does not compile for {self.abi}"
            raise StageError(f"{what}:\n{done.log}", log=done.log)
        return done.log
