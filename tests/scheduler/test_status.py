import pytest

from harness.campaigns.session import Settings, open_session
from harness.core.case import Case, Expectation
from harness.core.model import Model
from harness.core.scenario import ONCE
from tests import toy

WRONG = "y += 1"
WRONG_AT_FIRST = """
    first = os.path.join(os.path.dirname(__file__), "first")
    if not os.path.exists(first):
        open(first, "w").close()
        y += 1
"""
KNOWN = Expectation(reason="known")


@pytest.mark.parametrize(
    ("defect", "expect", "status", "kinds"),
    [
        (WRONG, None, "fail", ["wrong-output"]),
        (WRONG, KNOWN, "xfail", ["wrong-output"]),
        (WRONG, KNOWN.but(kinds=["version-mismatch"]), "fail", ["wrong-output"]),
        ("", KNOWN, "xpass", []),
        (WRONG_AT_FIRST, None, "fail", ["wrong-output", "flaky"]),
        (WRONG_AT_FIRST, KNOWN, "fail", ["wrong-output", "flaky"]),
    ],
)
def test_neither_an_expectation_nor_a_rerun_hides_a_surprise(
    tmp_path, monkeypatch, defect, expect, status, kinds
):
    monkeypatch.chdir(tmp_path)
    model = Model(name="toy", exports={"onnx": toy.model(tmp_path)[1]}, shapes={"x": "1,16"})
    build = toy.backend(tmp_path, defect)[1]
    case = Case(device="local", model=model, scenario=ONCE, build=build, reruns=1, expect=expect)
    with open_session("test", Settings()) as session:
        (result,) = session.execute([case])
    assert (result.status, [finding.kind for finding in result.findings]) == (status, kinds)
    assert result.attempts == (2 if kinds else 1)
