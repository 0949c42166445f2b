import os
import subprocess

import pytest

from harness.adapters.native.writing import write_kit


def pytest_collection_modifyitems(config, items):
    """Paddle-Lite's wheels have no headers, so its worker is tested only by those who have them."""
    chosen = os.environ.get("PADDLE_LITE_HEADERS")
    left_out = [each for each in items if each.path.name == "test_paddlelite_worker.py"]
    if left_out and not chosen:
        config.hook.pytest_deselected(items=left_out)
        items[:] = [each for each in items if each not in left_out]


@pytest.fixture(scope="session")
def build_example(tmp_path_factory, require):
    """Builds one of the kit's examples as its CMakeLists.txt says, and gives the build's folder."""

    def build(example, *settings):
        cmake, kit = require("cmake"), tmp_path_factory.mktemp("kit")
        write_kit(kit)
        strict = ["-DCMAKE_C_FLAGS=-Werror", "-DCMAKE_CXX_FLAGS=-Werror"]
        for arguments in (["-S", ".", "-B", "build", *strict, *settings], ["--build", "build"]):
            subprocess.run([cmake, *arguments], cwd=kit / example, check=True)
        return kit / example / "build" / "dist"

    return build
