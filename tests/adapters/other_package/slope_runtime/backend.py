import os
from pathlib import Path


class Predictor:
    def __init__(self, path, place):
        self.a, self.b = map(float, Path(path).with_suffix(".gains").read_text().split())
        self.place = "npu-v2" if place == "npu" and os.environ["SLOPE"] != "no" else "cpu"

    def run(self, inputs):
        x = inputs["x"].astype("float32" if self.place == "cpu" else "float16")
        return [(self.a * x + self.b).astype("float32")]


def load(path, options):
    return Predictor(path, options["place"])
