"""A Python backend with every optional part. It doubles its input."""

THREAD_SAFE = True


class Predictor:
    def __init__(self, place):
        self.place = place

    def run(self, inputs):
        return [(2 * inputs["x"]).tolist()]

    def clone(self):
        return Predictor(self.place)

    def close(self):
        pass


def load(path, options):
    assert options["threads"] >= 1
    return Predictor(options["place"])
