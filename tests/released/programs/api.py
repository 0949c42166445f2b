"""The Python API. It runs in the archive's folder."""

import harness

done = harness.stress(
    "local", "toy", build="python:good.py", suite="brief.yaml", scenario=["steady"], duration="0.1s"
)
print(done.cases[["scenario", "status", "inferences", "latency_ms.p99"]])
assert done.verdict == "pass", done.findings
assert done.exit_code == 0 and (done.folder / "index.html").is_file()
assert harness.results().summary == done.summary
assert len(harness.runs()) == 7

failed = harness.results("runs/stress")
assert list(failed.findings.columns) == ["id", "kind", "message", "evidence", "advice"]
assert list(failed.findings["kind"]) == ["wrong-output"]

assert harness.matrix("cells.yaml", cell="*good*").verdict == "pass"
assert harness.signoff("python:wrong.py", policy="policy.yaml", no_run=True).verdict == "fail"

said = harness.diagnose("std::bad_alloc")
print(said.kind, said.evidence, said.advice, said.warnings)
assert harness.inspect("toy.onnx").inputs[0].name == "x"

try:
    harness.stress("no-such-device", "toy")
except harness.UsageError as error:
    assert isinstance(error, harness.HarnessError)
else:
    raise AssertionError("a wrong argument raised nothing")
assert issubclass(harness.LabError, harness.HarnessError)
