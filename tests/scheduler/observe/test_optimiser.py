import pytest

import harness
from tests import toy

BACKEND = """
UNOPTIMISED = {{"fuse": "off"}}

class Predictor:
    def __init__(self, options):
        self.is_broken = {always} or options.get("fuse") != "off"

    def run(self, inputs):
        y = 2 * inputs["x"] + 1
        if self.is_broken:
            {defect}
        return [y]

def load(path, options):
    return Predictor(options)
"""

MISMATCH = "raise ValueError('INVALID_ARGUMENT : Got invalid dimensions for input: x')"


@pytest.mark.parametrize(
    ("defect", "always", "kind", "is_cured"),
    [
        (MISMATCH, False, "optimiser-defect", True),
        (MISMATCH, True, "valid-input-refused", False),
        ("y = -y", False, "wrong-output", True),
    ],
)
def test_an_input_that_a_reference_takes_is_not_blamed(tmp_path, defect, always, kind, is_cured):
    (backend := tmp_path / "backend.py").write_text(BACKEND.format(defect=defect, always=always))
    options = {"build": f"python:{backend}", "duration": 0.1, "out": tmp_path / "out"}
    results = harness.stress("local", toy.model(tmp_path)[1], scenario="churn", **options)
    (finding,) = results.summary["cases"][0]["findings"]
    assert (results.exit_code, finding["kind"]) == (1, kind)
    assert ("optimiser off, it passes" in finding["message"]) == is_cured
