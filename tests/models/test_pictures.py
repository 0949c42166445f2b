import numpy as np
import pytest
from PIL import Image

from harness.core.errors import UsageError
from harness.core.model import Pixels
from harness.models import pictures

LEVELS = np.arange(256, dtype=np.uint8).reshape(16, 16)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("stretched.png", LEVELS.astype("<u2") * 257),
        ("shifted.png", LEVELS.astype("<u2") << 8),
        ("unscaled.png", LEVELS.astype("<u2")),
        ("big-endian.tif", (LEVELS.astype("u2") * 257).astype(">u2")),
        ("wide.tif", LEVELS.astype("i4") * 257),
        ("unit.tif", LEVELS.astype("f4") / 255),
        ("levels.tif", LEVELS.astype("f4")),
    ],
)
def test_a_deep_picture_is_read_as_its_eight_bit_twin(tmp_path, name, values):
    Image.fromarray(values).save(tmp_path / name)
    np.testing.assert_array_equal(pictures.load(tmp_path / name), np.dstack([LEVELS] * 3))


@pytest.mark.parametrize("values", [LEVELS / 128 - 1, LEVELS * 100.0, LEVELS / 64, LEVELS * np.nan])
def test_a_picture_whose_white_is_unclear_is_refused(tmp_path, values):
    Image.fromarray(values.astype("f4")).save(tmp_path / "a.tif")
    with pytest.raises(UsageError, match=r"a\.tif has values from .* floats from 0 to 1"):
        pictures.load(tmp_path / "a.tif")


def test_pixels_do_not_wrap_around_in_a_signed_input():
    x = pictures.tensor([Image.fromarray(LEVELS)], (1, 16, 16, 1), "int8", Pixels())
    assert x.ravel().tolist() == list(range(-128, 128))


def test_a_crop_keeps_the_middle_at_the_inputs_aspect():
    image = pictures.middle(Image.fromarray(LEVELS[4:12]), 1, 0.5)
    np.testing.assert_array_equal(image, LEVELS[6:10, 6:10])
