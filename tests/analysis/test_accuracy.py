import pytest

from harness.analysis.accuracy import detect_low_accuracy
from harness.core.accuracy import LabelledAccuracy
from harness.core.model import AccuracyBounds


@pytest.mark.parametrize(
    ("right", "lost", "gained", "wrong", "bounds", "complaint"),
    [
        (900, 0, 0, 100, {}, None),
        (900, 9, 0, 91, {}, None),  # within the drop that is allowed
        (900, 30, 2, 68, {}, "less accurate than the golden"),
        (900, 30, 2, 68, {"max_drop": 0.05}, None),
        (900, 30, 2, 68, {"at_least": 0.5}, "less accurate than the golden"),
        (80, 9, 6, 5, {}, None),  # as likely by chance
        (4, 2, 0, 0, {}, "less accurate than the golden"),
        (2, 1, 0, 0, {}, None),
        (0, 0, 0, 1, {}, "contradict 1 of the labels"),
        (49, 0, 0, 51, {}, "contradict 51 of the labels"),
        (50, 0, 0, 50, {}, None),
        (40, 0, 0, 60, {"at_least": 0.4}, None),
        (89, 0, 0, 11, {"at_least": 0.9}, "the catalog asks for 90.0%"),
    ],
)
def test_accuracy_is_held_to_the_golden_a_bound_or_the_labels(
    right, lost, gained, wrong, bounds, complaint
):
    pairs = [(0, 0)] * right + [(0, 1)] * lost + [(1, 0)] * gained + [(1, 1)] * wrong
    golden, own = zip(*pairs, strict=True)
    measured = LabelledAccuracy(
        measure="top-1", data="", weights=[1] * len(own), errors=own, golden_errors=golden
    )
    finding = detect_low_accuracy(measured, AccuracyBounds(**bounds))
    assert complaint in finding.message if complaint else finding is None


def test_lines_with_a_wrong_character_each_still_bear_their_labels_out():
    measured = LabelledAccuracy(measure="", data="", weights=[20] * 9, errors=[1] * 9)
    assert measured.score == 0.95
    assert detect_low_accuracy(measured, AccuracyBounds()) is None
    assert detect_low_accuracy(measured.but(errors=[11] * 9), AccuracyBounds())
