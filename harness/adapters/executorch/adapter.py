"""`executorch[@VERSION]` runs the method `forward` of a `.pte` file, which only PyTorch makes."""

from harness.adapters.wheels import WheelAdapter
from harness.core.build import Capability
from harness.core.model import Format

_TORCH_OF_1_0 = 9  # ExecuTorch 1.0 is built against PyTorch 2.9, and each later one the next


class ExecuTorch(WheelAdapter):
    name = distribution = "executorch"
    known = (
        "1.0.0",
        "1.0.1",
        "1.1.0",
        "1.2.0",
        "1.3.1",
        "1.4.0",
        "1.4.1",
        "1.5.0",
        "1.5.1",
        "1.6.0",
    )
    pythons = {"1.1.0": (3, 12), "1.4.0": (3, 13)}
    loads = (Format("pte"),)
    # The binding holds Python's lock, so lanes are processes. Each has one pool of threads.
    capabilities = frozenset({Capability.CLEAN_ERRORS})

    def requirements(self) -> tuple[tuple[str, ...], bool]:
        """From 1.6 it runs without PyTorch. Its Linux wheel links to CUDA's small runtime."""
        if self.is_before("1.6.0"):
            return (f"torch==2.{_TORCH_OF_1_0 + self.release.minor}.*",), True
        return ("numpy", "nvidia-cuda-runtime>=13,<14; sys_platform == 'linux'"), False
