"""The interpreter on an in-tree `.nb`, whose graph has been through the converter under test."""

from typing import TYPE_CHECKING

from harness.core.model import Source
from harness.models.references.interpreter import Interpreter

if TYPE_CHECKING:
    from harness.runtime.opt.graph import Graph


class ConvertedGraph(Interpreter):
    formats = ("intree-nb",)
    gives_goldens = False

    def graph(self, source: Source) -> "Graph":
        from harness.runtime.opt.nb import reader

        return reader.read(source.path.read_bytes())
