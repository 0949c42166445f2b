"""A tiny model, and one case run on it, for the tests of adapters."""

import onnx

from harness.campaigns.session import Settings
from harness.campaigns.stress import stress
from harness.campaigns.target import Target


def doubling_model(folder):
    path = folder / "doubling.onnx"
    text = """
        <ir_version: 8, opset_import: ["" : 13]>
        doubling (float[2, 3] x) => (float[2, 3] y) { y = Add(x, x) }
    """
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def run(folder, build, *, model=None, device="local", scenarios=("steady",), duration=0, **target):
    """The results of the scenarios, with two lanes."""
    target = Target(
        device=[device], model=str(model or doubling_model(folder)), build=str(build), **target
    )
    settings = Settings(out=folder / "run")
    return stress(target, settings, scenarios=scenarios, duration=duration, lanes=2).results


def kinds(result):
    return {finding.kind for finding in result.findings}


def passed_checked(result):
    assert (result.status, result.findings) == ("pass", ())
    return result.metrics.checked == result.metrics.inferences > 0
