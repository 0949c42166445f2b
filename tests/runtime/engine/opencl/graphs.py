from functools import cache

import numpy as np

from harness.runtime.opt import run
from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.placement import place
from harness.runtime.opt.places import BUFFER, IMAGE
from tests.runtime.engine.files import X


@cache
def classifier(*places):
    """Two operators with image kernels and one without; and the Identity that ends any graph."""
    builder = GraphBuilder()
    x = builder.input("x", (1, 3, None, None))
    y = builder.add("Conv", x, np.random.default_rng(0).standard_normal((5, 3, 3, 3)) / 4)
    y = builder.add("Softmax", builder.add("Conv", y, np.eye(5)[..., None, None]), axis=1)
    return place(builder.finish(y), places or (IMAGE, BUFFER))


def answers_rightly(engine, x=X):
    [y], [expected] = engine.run(x), run(classifier(), {"x": x})
    return np.allclose(y, expected, atol=1e-5)
