"""PaddlePaddle's own inference, with its optimiser and oneDNN off."""

from harness.core.environments import Environment, python_environment
from harness.core.model import Source
from harness.models.references.isolated import IsolatedReference

# Each format is run by the last release that wrote it by default. The shipped exports use the same
# two, so the environments are shared.
_RELEASES = {"pdmodel": "2.6.2", "paddle-json": "3.3.1"}


class PaddlePaddle(IsolatedReference):
    name = "paddlepaddle"
    formats = tuple(_RELEASES)
    shares_kernels_with = ("paddlepaddle",)
    backend = "paddle_inference.py"

    def title(self, source: Source) -> str:
        return f"{self.name}@{_RELEASES[source.format]}"

    def environment(self, source: Source) -> Environment:
        packages = [f"paddlepaddle=={_RELEASES[source.format]}", "setuptools"]
        return python_environment(packages, oldest=(3, 9), newest=(3, 12))
