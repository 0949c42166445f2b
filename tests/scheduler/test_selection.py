import pytest

from harness.campaigns.session import Settings, open_session
from harness.core.device import Device, DeviceFacts
from harness.core.errors import LabError, UsageError
from harness.scheduler.fleet.selection import parse
from harness.scheduler.leases.reservations import reserve

PHONE = Device(name="pixel8", transport="adb", tags=["android", "fast"])
FACTS = DeviceFacts(abi="arm64-v8a", android=True, api=34, model="Pixel 8", memory_bytes=8 << 30)


@pytest.mark.parametrize(
    ("text", "admitted"),
    [
        ("abi=arm64-v8a,api>=34", True),
        ("abi=arm64-v8a, api > 34", False),
        ("api>=9", True),
        ("all:android", True),
        ("tag!=fast", False),
        ("pix*,model=pixel*", True),
        ("memory>=8GB,emulated=false,transport=adb", True),
        ("cores<99", False),  # unknown is not zero
    ],
)
def test_a_selector_reads_tags_and_facts(text, admitted):
    assert parse(text, {"pixel8": PHONE}).admits(PHONE, FACTS) is admitted


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("pixle8", 'unknown device "pixle8". Did you mean "pixel8"'),
        ("aip>=34", 'Did you mean "api"'),
        ("api>=new", "is a number"),
        ("abi>arm", "not a number"),
        ("api=>34", "cannot read"),
        ("", "unknown device"),
    ],
)
def test_a_mistake_in_a_selector_is_named(text, complaint):
    with pytest.raises(UsageError, match=complaint):
        parse(text, {"pixel8": PHONE})


def test_probed_facts_pick_one_free_device_or_all(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_USER", "somebody")
    reserve("arm64-board", None, 60, "")
    monkeypatch.setenv("HARNESS_USER", "me")
    with open_session("test", Settings()) as session:
        assert session.select(["name=arm*,abi=arm*"]) == ["armv7-board"]
        assert session.select(["all:arm*", "local"]) == ["arm64-board", "armv7-board", "local"]
        with pytest.raises(LabError, match="no device matches"):
            session.select(["android,api>=99"])
