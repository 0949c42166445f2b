from harness.runtime.opt.placement import preferred, with_copies
from harness.runtime.opt.shapes import infer


def place_eagerly(graph, places):
    """On the device wherever it has a kernel, though the trip costs more than the work."""
    return with_copies(graph, preferred(graph, places), infer(graph))
