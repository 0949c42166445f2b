"""A graph as the bytes of a `.nb` file."""

import io

from harness.runtime.opt.nb import write_to


def write(graph, converter_version):
    write_to(stream := io.BytesIO(), graph, converter_version)
    return stream.getvalue()
