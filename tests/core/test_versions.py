import pytest

from harness.core.versions import same_version


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("v2.14-rc", "2.14rc0", True),
        ("v2.9", "2.9.0", True),
        ("6a1b2c3", "6a1b2c3d4e5f", True),
        ("v2.9", "2.9.1", False),
        ("2.1", "2.10", False),
        ("v2.13-rc", "2.13", False),
        ("6a1b2c3", "6a1b2c4d", False),
    ],
)
def test_spellings_of_one_version_are_the_same(one, other, same):
    assert same_version(one, other) == same_version(other, one) == same
