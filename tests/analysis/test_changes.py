import pytest

from harness.analysis.matrix.changes import change
from harness.core.case import Expectation
from tests.records import build, lab_fault, latency, metrics, result

KNOWN = Expectation(reason="known", kinds=["version-mismatch"])


@pytest.mark.parametrize(
    ("before", "now", "kind"),
    [
        (result(), result(), None),
        (result(), result("warning"), None),
        (result(), result("wrong"), "newly-broken"),
        (result("wrong"), result("wrong"), None),
        (result("refused", expect=KNOWN), result("crashed"), "newly-broken"),
        (result("crashed"), result(), "fixed"),
        (result(), result("not-applicable"), "no-longer-tested"),
        (result(), lab_fault(), None),
        (lab_fault(), result("wrong"), None),
        (result(), result(metrics=metrics(20)), "slower"),
        (result(), result(metrics=metrics(15)), None),
        (result(), result(metrics=metrics(15)).but(build=build("intree", "edited")), "slower"),
        (result(), result(metrics=metrics(20), emulated=True), None),
        (result(), result(metrics=metrics(latency=latency(20).but(min=9))), None),
    ],
)
def test_the_kind_of_a_change(before, now, kind):
    found = change(before, now, "last")
    assert (found and found.kind) == kind


def test_a_change_says_that_the_device_changed_too():
    before, now = result(), result("wrong")
    now = now.but(facts=now.facts.but(unit="B2", fingerprint="os/2"))
    assert change(before, now, "last").also == (
        "phone is another unit",
        "the OS of phone changed, to os/2",
    )


def test_a_new_converter_is_no_suspect_if_it_wrote_the_same_file():
    edited = build("intree", "edited")
    now = result("wrong").but(build=edited, converter=edited)
    assert change(result(), now, "last").also == ("runtime intree changed",)
    now = now.but(artifact=now.artifact.but(sha256="other"))
    assert "converter intree changed" in change(result(), now, "last").also
