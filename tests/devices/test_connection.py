"""One contract, held against each real server."""

import io
import random
import threading
import time
from shlex import quote

import pytest

from harness.core.device import Device
from harness.core.errors import LabError, UsageError
from harness.devices.connect import connect, open_link
from harness.devices.connection import Connection
from harness.devices.link import UNREACHABLE
from harness.devices.recovery import restart
from harness.lab import mishaps
from harness.lab.lab import namespace_trouble

EVERY = pytest.mark.parametrize("name", ["local", "pixel8", "small-board", "armv7-board"])
BYTES = random.Random(0).randbytes(200_000)


def eventually(condition):
    for _ in range(600):
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError("it never happened")


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model").write_bytes(BYTES)
    return tmp_path / "model"


@EVERY
def test_a_command_may_be_longer_than_its_server_takes(own, name):
    with connect(own(name)) as connection:
        done = connection.run(f"word={'x' * 70_000}; echo ${{#word}}; exit 7 # and a comment")
    assert (done.status, done.text) == (7, "70000\n")


def test_probing_finds_each_devices_abi_and_says_that_it_is_emulated(lab):
    facts = {}
    for name, device in lab.items():
        with connect(device) as connection:
            facts[name] = connection.facts
    assert facts["arm64-board"].abi == "arm64-v8a"
    assert facts["armv7-board"].abi == "armeabi-v7a"
    assert facts["loongarch-board"].abi == "loongarch64"
    assert facts["small-board"].memory_bytes == 256 << 20
    assert (facts["pixel8"].model, facts["pixel8"].api) == ("Pixel 8", 34)
    assert all(each.emulated and each.cores and each.free_bytes for each in facts.values())
    assert len({each.boot_id for each in facts.values()}) == len(lab)


def test_a_phone_is_known_as_emulated_whatever_its_entry_says(own):
    with connect(own("pixel8", emulated=False)) as connection:
        assert connection.facts.emulated


@EVERY
def test_commands_and_files_arrive_unchanged(own, name):
    with connect(own(name)) as connection:
        done = connection.run("echo out; cat; echo err >&2; exit 7")
        assert (done.status, done.stdout, done.stderr) == (7, b"out\n", b"err\n")
        remote = f"{connection.workdir}/new/a $name"
        assert connection.read(remote) == b""
        connection.write(remote, BYTES)
        assert connection.read(remote) == BYTES
        assert connection.read(remote, 150_001) == BYTES[150_001:]


@EVERY
def test_a_command_that_never_ends_meets_its_deadline(own, name):
    with connect(own(name)) as connection:
        with pytest.raises(LabError, match="no answer within") as error:
            connection.run("while echo talking; do sleep 0.1; done", timeout=0.3)
        assert error.value.kind == "device-timeout"
        assert connection.run("echo still here").text == "still here\n"


@EVERY
def test_a_spawned_program_outlives_its_connection(own, name):
    device = own(name, env={"FROM": "the entry"})
    with connect(device) as connection:
        folder = connection.workdir
        script = 'until [ -e go ]; do sleep 0.1; done; echo "$FROM, $AND"'
        connection.spawn(
            ["sh", "-c", script], cwd=folder, env={"AND": "the call"}, log=f"{folder}/log"
        )
    with connect(device) as connection:
        connection.write(f"{folder}/go", b"")
        said = eventually(lambda: connection.read(f"{folder}/log"))
    assert said == b"the entry, the call\n"


@pytest.mark.parametrize("name", ["pixel8", "small-board"])
def test_staged_files_are_pushed_once_unless_they_are_damaged(own, name, model):
    def stage():
        with connect(own(name)) as connection:
            path = connection.stage({"deep/a model": model}) + "/deep/a model"
            assert connection.read(path) == BYTES
            return connection.pushed_bytes, path

    pushed, path = stage()
    assert (pushed, stage()[0]) == (len(BYTES), 0)
    with connect(own(name)) as connection:
        connection.write(path, BYTES[:-1])
    assert stage()[0] == len(BYTES)


def test_the_files_used_longest_ago_make_room_but_never_the_cases_own(tmp_path):
    device = Device(name="local", transport="local", workdir=str(tmp_path), max_staged="500kB")
    files = [tmp_path / str(number) for number in range(4)]
    for number, file in enumerate(files):
        file.write_bytes(BYTES + bytes([number]))
    with connect(device) as connection:
        folders = [connection.stage({"model": file}) for file in files[:3]]
        assert len(list((tmp_path / "staged").iterdir())) == 3
        connection.health()
        connection.stage({"model": files[0]})
        last = connection.stage({"model": files[3]})
    assert {str(each) for each in (tmp_path / "staged").iterdir()} == {folders[0], last}


def test_files_that_another_run_removed_are_pushed_again(own, model):
    with connect(own("pixel8")) as connection:
        folder = connection.stage({"model": model})
        connection.run(f"rm -r {quote(connection.workdir)}")
        connection.health()
        assert connection.read(connection.stage({"model": model}) + "/model") == BYTES
        assert connection.run(f"test -x {quote(folder)}/model").status == 0


def test_a_full_disk_is_named_and_leaves_nothing_half_written(own, model):
    with connect(own("small-board", min_free=0)) as connection:
        filler = quote(f"{connection.workdir}/filler")
        connection.run(f"cat /dev/zero >{filler}")
        try:
            for action in (
                lambda: connection.stage({"model": model}),
                lambda: connection.write(f"{connection.workdir}/plan", BYTES),
            ):
                with pytest.raises(LabError, match="Free some space") as error:
                    action()
                assert error.value.kind == "disk-full"
        finally:
            connection.run(f"rm {filler}")
        assert connection.run(f"ls {quote(connection.workdir)}/staged").text == ""


@pytest.mark.parametrize("name", ["pixel8", "small-board"])
def test_a_folder_that_cannot_be_written_is_named(own, name):
    with pytest.raises(LabError, match=r'/nowhere.*Set "workdir"'):
        connect(own(name, workdir="/nowhere"))
    with connect(own(name)) as connection, pytest.raises(LabError, match="Read-only"):
        connection.write("/file", BYTES)


def test_the_screen_stays_on_and_the_users_setting_survives_a_killed_run(own):
    with connect(own("pixel8")) as connection:

        def settings():
            keys = "global stay_on_while_plugged_in", "system screen_off_timeout"
            return [connection.run(f"settings get {key}").text.strip() for key in keys]

        connection.run("settings put system screen_off_timeout 15000")
        killed = connection.awake()
        killed.__enter__()
        with connection.awake():
            assert settings() == ["7", "2147483647"]
        assert settings() == ["null", "15000"]


@pytest.mark.parametrize(
    ("name", "service"),
    [("pixel8", "pixel8"), ("pixel8", "adb-server"), ("small-board",) * 2, ("armv7-board",) * 2],
)
def test_a_killed_server_is_waited_for(own, running_lab, caplog, name, service):
    caplog.set_level("INFO")
    with connect(own(name)) as connection:
        mishaps.kill_server(running_lab, service)
        assert connection.run("echo back").text == "back\n"
    assert "reconnecting" in caplog.text


@pytest.mark.parametrize("name", ["pixel8", "small-board"])
def test_a_reboot_is_told_from_a_dropped_connection(own, name):
    with connect(own(name)) as connection:
        restart(own(name), threading.Event()).close()
        with pytest.raises(LabError) as error:
            connection.health()
    assert error.value.kind == "device-rebooted"


class Failing:
    """A link whose Nth call is lost: before it is done, or with only its answer lost."""

    def __init__(self, link, countdown, when):
        self.link, self.countdown, self.when = link, countdown, when
        self.default_workdir = self.link.default_workdir

    def call(self, whole, half):
        if next(self.countdown) != 0:
            return whole()
        {"during": half, "after": whole}[self.when]()
        raise LabError("cut", kind=UNREACHABLE)

    def run(self, command, timeout, stdin=b""):
        return self.call(lambda: self.link.run(command, timeout, stdin), lambda: None)

    def send(self, source, remote, timeout):
        return self.call(
            lambda: self.link.send(source, remote, timeout),
            lambda: self.link.send(io.BytesIO(source.read(5)), remote, timeout),
        )

    def close(self):
        """The real link stays, since to log in again is the slowest part."""


@pytest.mark.parametrize(
    ("name", "when"),
    [("local", "during"), ("pixel8", "after"), ("small-board", "after")],
)
def test_losing_the_nth_call_changes_nothing_for_any_n(own, model, name, when, request):
    real = open_link(own(name))
    after = Connection(own(name), lambda _: real, threading.Event())
    request.addfinalizer(after.close)
    for n in range(100):
        device = own(name)
        device = device.but(workdir=f"{device.workdir}/{n}")
        countdown = iter(range(-n, 1000))

        def link(device, countdown=countdown):
            return Failing(real, countdown, when)

        with Connection(device, link, threading.Event()) as connection, connection.awake():
            folder = connection.workdir
            connection.health()
            staged = connection.stage({"model": model})
            connection.write(f"{folder}/plan", b"echo started >>starts")
            connection.spawn(["sh", "plan"], cwd=folder, log=f"{folder}/log")
            assert connection.read(f"{staged}/model") == BYTES
        spared = next(countdown) <= 0
        assert eventually(lambda path=f"{folder}/starts": after.read(path)) == b"started\n"
        left = after.run(f"cd {quote(folder)}; echo staged/* screen/*").text.split()
        assert left == [staged.removeprefix(f"{folder}/"), "screen/*"]
        if spared:
            break
    assert 8 < n < 99


def test_a_device_that_stays_away_is_given_up_once(own):
    opened = []

    def link(device):
        opened.append(device)
        if len(opened) > 1:
            raise LabError("gone", kind=UNREACHABLE)
        return Failing(open_link(device), iter(range(-1, 9)), "during")

    connection = Connection(own("local", reconnect=0), link, threading.Event())
    for _ in range(3):
        with pytest.raises(LabError, match="gone"):
            connection.run("true")
    assert len(opened) == 2


def test_only_linux_is_a_local_device(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    with pytest.raises(UsageError, match=r"only a Linux machine.*--device"):
        connect(Device(name="local", transport="local"))
    assert "needs Linux" in namespace_trouble()
