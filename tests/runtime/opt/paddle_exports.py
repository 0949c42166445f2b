"""What real Paddle versions make of the networks in `paddle_zoo.py`."""

import subprocess
from functools import cache
from pathlib import Path

from harness.core.cache import cached
from harness.core.digest import file_digest
from harness.core.environments import python_environment

ZOO = Path(__file__).with_name("paddle_zoo.py")
VERSIONS = {"pdmodel": "2.6.2", "paddle-json": "3.3.1"}


@cache
def exports(format):
    def export(folder):
        packages = [f"paddlepaddle=={VERSIONS[format]}", "setuptools"]
        python = python_environment(packages, oldest=(3, 9), newest=(3, 12)).python
        subprocess.run([python, "-I", ZOO, folder], check=True)

    return cached("test-models", format, [VERSIONS[format], file_digest(ZOO)], export)
