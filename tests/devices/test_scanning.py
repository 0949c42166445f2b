"""`devices.yaml` is the user's, and `scan` only adds to it."""

import re

import pytest

from harness.config.devices import read_devices
from harness.core.errors import UsageError
from harness.devices.scanning import scan


@pytest.mark.parametrize(
    "text",
    [
        "# the rack\n# devices:\n#   pi: {transport: ssh, host: pi}",
        "\ufeff# the rack\r\n",
        "# the rack\ndevices:\n  # pi: {transport: ssh, host: pi}\n",
        "devices: {}  # the rack\n",
        "devices:\r\n    a:  # left\r\n        transport: adb\r\n        serial: 0123\r\n",
        "x-it: &it {transport: local, env: {A: 1.10, B: no}}\ndevices: {a: *it, b: {<<: *it}}\n",
    ],
)
def test_comments_values_permissions_and_links_are_kept(lab, tmp_path, text):
    (file := tmp_path / "rack.yaml").write_bytes(text.encode())
    file.chmod(0o600)
    (link := tmp_path / "devices.yaml").symlink_to(file)
    before = read_devices(link)
    assert scan(link) == ["pixel8"]
    after = read_devices(link)
    assert after == {**before, "pixel8": after["pixel8"]}
    assert all(comment in file.read_text() for comment in re.findall(r"#[^\r\n]*", text))
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o600)
    assert sorted(tmp_path.iterdir()) == [link, file]


@pytest.mark.parametrize("value", ["2024-13-45", "+1_0.0_0"])
def test_a_file_that_would_change_its_meaning_is_left_for_its_owner(lab, tmp_path, value):
    text = f"devices:\n  a:\n    transport: local\n    env:\n      A: {value}\n"
    (tmp_path / "devices.yaml").write_text(text)
    with pytest.raises(UsageError, match=r'Add under "devices":\n  pixel8: .*adb'):
        scan(tmp_path / "devices.yaml")
    assert (tmp_path / "devices.yaml").read_text() == text
