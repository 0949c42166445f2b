import numpy as np
import pytest

from harness.analysis.comparison import HALF_DRIFT, allowances, difference, drift
from harness.core.build import Arithmetic
from harness.core.tolerance import Tolerance


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def heads(anchors=50, top=0.5, samples=6):
    """[samples, 1, anchors, 6]: four coordinates up to 640, then two scores under `top`."""
    return sigmoid(noise(samples, 1, anchors, 6)) * np.float32([640] * 4 + [top] * 2)


def verdicts(goldens, outputs, tolerance=None, arithmetic=Arithmetic.FP32):
    """For each sample of a model with one output, whether its answer is wrong."""
    allowed = allowances([[each] for each in goldens], tolerance or Tolerance(), arithmetic)
    return [
        bool(difference([got], [golden], limits))
        for got, golden, limits in zip(outputs, goldens, allowed, strict=True)
    ]


LAYOUTS = {
    "last axis": lambda y: y,
    "middle axis": lambda y: y.swapaxes(2, 3),
    "first axis": lambda y: y[:, 0].swapaxes(1, 2),
    "grid": lambda y: y.reshape(-1, 1, 2, 5, 5, 6).transpose(0, 1, 2, 5, 3, 4),
    "interleaved": lambda y: y.reshape(len(y), -1),
    "end to end": lambda y: y.swapaxes(2, 3).reshape(len(y), 1, -1),
    "one box": lambda y: y[:, :, 0],
    "float64": lambda y: y.astype(float),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("top", [0.5, 0.01])
@pytest.mark.parametrize("factor", [0, 1.01])
def test_scores_are_judged_at_their_own_scale_wherever_they_lie(layout, top, factor):
    arranged, goldens = LAYOUTS[layout], heads(top=top)
    damaged = goldens * np.float32([1] * 5 + [factor])
    assert any(verdicts(arranged(goldens), arranged(damaged)))
    assert not any(verdicts(arranged(goldens), arranged(goldens * np.float32(1.0005))))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_sample_is_enough_to_miss_the_scores(layout):
    arranged, goldens = LAYOUTS[layout], heads(samples=1)
    assert all(verdicts(arranged(goldens), arranged(goldens * np.float32([1] * 4 + [0] * 2))))


def test_channels_whose_scales_leave_no_gap_are_each_judged_at_their_own():
    goldens = noise(6, 1, 16, 8, 8) * np.geomspace(0.01, 1000, 16, dtype="f").reshape(16, 1, 1)
    for channel in range(16):
        damaged = goldens.copy()
        damaged[:, :, channel] *= 1.01
        assert any(verdicts(goldens, damaged)), channel


def test_scores_that_no_one_axis_sets_apart_are_missed_too():
    goldens, lost = (
        each.reshape(6, 50, 2, 3) for each in (heads(), heads() * np.float32([1] * 4 + [0] * 2))
    )
    assert all(verdicts(goldens, lost))


def test_boxes_that_hardly_move_do_not_hide_their_scores():
    goldens = np.float32([320] * 4 + [0.25] * 2) + noise(6, 1, 50, 6) / 20
    assert any(verdicts(goldens, goldens * np.float32([1] * 5 + [1.01])))


@pytest.mark.parametrize("filling", [-1e4, -1e9, np.finfo("f").min, -np.inf])
def test_a_masks_filling_is_not_the_scale_of_what_it_leaves(filling):
    kept = np.tri(12, dtype=bool)
    goldens = np.where(kept, noise(6, 1, 12, 12), np.float32(filling))
    assert all(verdicts(goldens, np.where(kept, goldens + np.float32(0.03), goldens)))
    assert not any(verdicts(goldens, goldens * np.float32(0.9999)))


def in_order(x, weights):
    """A float32 product that is summed term by term: the least exact honest way."""
    return np.cumsum(x[..., None] * weights, axis=-2, dtype=np.float32)[..., -1, :]


def long_products():
    x, weights = noise(6, 4, 8192) * 30, noise(8192, 24)
    x[..., 4096:] = x[..., :4096]
    weights[4096:, 0] = -weights[:4096, 0]  # a whole channel cancels
    return x @ weights, in_order(x, weights)


def softmax_tails():
    logits = noise(6, 1, 20, 300) * 3 + np.linspace(-90, 20, 300, dtype="f")
    rounded = softmax(logits * (1 + 1e-5 * noise(6, 1, 20, 300, seed=1)))
    return softmax(logits), np.where(rounded < 1e-7, 0, rounded)


def with_rounding(goldens, after=lambda y: y, share=3e-6):
    """By default the error of a deep network: fifty times float32's own, at the largest value."""
    error = share * np.abs(goldens).max() * noise(*goldens.shape, seed=1)
    return after(goldens), after(goldens + error)


def flat_border():
    pictures = noise(6, 1, 1, 20, 20) * 100
    pictures[..., :3, :] = 0.01
    return with_rounding(pictures, share=1e-7)


HONEST = {
    "long dot products": long_products,
    "softmax tails": softmax_tails,
    "logits that hardly vary": lambda: with_rounding(50 * noise(1, 5000) + noise(6, 1, 5000) / 100),
    "logits of one sample": lambda: with_rounding(50 * noise(1, 1, 5000)),
    "logits of two samples": lambda: with_rounding(50 * noise(2, 1, 5000)),
    "dead and dying channels": lambda: with_rounding(
        50 * (noise(6, 1, 400, 4, 4) - np.linspace(0, 6, 400, dtype="f").reshape(-1, 1, 1)),
        lambda y: np.maximum(y, 0),
    ),
    "a flat border": flat_border,
    "all zeros": lambda: (np.zeros((6, 4, 4), "f"), 1e-6 * noise(6, 4, 4)),
    "float16 outputs": lambda: (heads().astype("e"), (heads() * 1.002).astype("e")),
    "scalars": lambda: with_rounding(noise(6)),
    "nothing": lambda: (np.zeros((6, 0, 4), "f"),) * 2,
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_rounding_passes(name):
    assert not any(verdicts(*HONEST[name]()))


def test_nothing_is_allowed_more_than_a_thousandth_of_its_goldens_largest_value():
    goldens = [heads()[0], heads()[1] / 100, heads(20)[0]]
    allowed = allowances([[each] for each in goldens], Tolerance())
    for golden, (limits,) in zip(goldens, allowed, strict=True):
        assert limits.max() == pytest.approx(1e-5 + 1e-3 * golden.max())


@pytest.mark.parametrize(
    ("written", "wrong"),
    [
        ({}, True),
        ({"relative": 1e-3}, False),
        ({"absolute": 1e-5, "relative": 1e-3}, False),  # as the first release stored its default
        ({"relative": 0.01, "per_quantity": True}, True),
    ],
)
def test_a_users_figures_are_for_the_whole_tensor_unless_they_say_otherwise(written, wrong):
    tolerance = Tolerance.model_validate(written)
    assert Tolerance.model_validate_json(tolerance.model_dump_json()) == tolerance
    assert any(verdicts(heads(), heads() * np.float32([1] * 4 + [0] * 2), tolerance)) == wrong


@pytest.mark.parametrize(
    ("make", "error", "passes"),
    [
        (lambda x: sigmoid(12 * x), lambda p: 0.016 * p * (1 - p), True),
        (lambda x: sigmoid(12 * x), lambda p: 0.04 * p * (1 - p), False),
        (lambda x: sigmoid(12 * x), lambda p: 0.002 * p, False),
        (lambda x: sigmoid(x), lambda p: 0.016 * p * (1 - p), False),
        (lambda x: np.clip(x, 0, 1), lambda p: 0.016 * p * (1 - p), False),
    ],
)
def test_only_large_logits_excuse_a_little_more_where_the_curve_is_steep(make, error, passes):
    goldens = [[make(each)] for each in noise(6, 1, 40, 40)]
    (golden,), allowed = goldens[0], allowances(goldens, Tolerance())[0]
    assert (difference([golden + error(golden)], [golden], allowed) is None) == passes


def test_integers_are_exact_however_large():
    goldens = np.array([[2**62, 5]])
    assert verdicts(goldens, goldens + np.array([1, 0])) == [True]


def test_the_element_that_is_named_is_the_worst_at_its_own_scale():
    (golden,) = heads(samples=1)
    got = golden.copy()
    got[0, 3, 0] += 1
    got[0, 7, 5] = 0
    found = difference([got], [golden], allowances([[golden]], Tolerance())[0])
    assert (found.output, found.element) == (0, 7 * 6 + 5)
    assert "has 0 at [0, 7, 5]" in found.words


def test_float16_is_allowed_its_rounding_and_no_lost_scores():
    rounded = heads() * (1 + 1e-3 * noise(*heads().shape, seed=1))
    assert any(verdicts(heads(), rounded))
    assert not any(verdicts(heads(), rounded, arithmetic=Arithmetic.FP16))
    assert all(verdicts(heads(), rounded * np.float32([1] * 5 + [0]), arithmetic=Arithmetic.FP16))


@pytest.mark.parametrize(
    ("goldens", "factors", "words"),
    [
        (heads(), 1.01, None),
        (heads(), 1.1, "output 0 has an RMS error"),
        (heads(), [1] * 4 + [0] * 2, "output 0, at index 4 and 1 more of axis 2,"),
        (noise(6, 1, 1000), [1] * 999 + [0], "at index 999 of axis 1"),
        (softmax(noise(6, 1, 50) + np.float32([20] + [0] * 49)), [1] + [0] * 49, None),
    ],
)
def test_in_low_precision_each_quantity_must_keep_its_shape(goldens, factors, words):
    found = drift(goldens[:, None], (goldens * np.float32(factors))[:, None], HALF_DRIFT)
    assert words in found if words else found is None
