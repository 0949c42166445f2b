"""The in-tree numpy interpreter. It has no kernel in common with any engine, the in-tree's too."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from harness.core.model import Source
from harness.models.references.base import Array, Feed, Infer, Reference, rejecting

if TYPE_CHECKING:
    from harness.runtime.opt.graph import Graph


class Interpreter(Reference):
    name = "reference"
    formats: tuple[str, ...] = ("onnx", "pdmodel", "paddle-json")

    @contextmanager
    def load(self, source: Source) -> Iterator[Infer]:
        from harness.runtime.opt import reference

        with rejecting():
            graph = self.graph(source)

        def infer(feed: Feed) -> list[Array]:
            with rejecting():
                return reference.run(graph, feed)

        yield infer

    def graph(self, source: Source) -> "Graph":
        from harness.runtime.opt.readers import read_model

        return read_model(source.path, source.params).graph()
