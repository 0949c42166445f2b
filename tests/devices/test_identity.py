import hashlib
import threading
from shlex import quote

import pytest

from harness.devices.connect import connect, open_link
from harness.devices.connection import Connection
from harness.devices.recovery import restart


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("name", ["local", "pixel8", "small-board"])
def test_any_paths_are_hashed_by_content(own, name):
    with connect(own(name)) as connection:
        root = connection.workdir
        files = {f"{root}/{it}": it.encode() for it in ("a b", "back\\slash", "new\nline", "é$x*")}
        for path, content in files.items():
            connection.write(path, content)
        connection.run(f"cd {quote(root)} && ln -s 'a b' link && ln -s nowhere broken")
        absent = [root, f"{root}/broken", *(f"{root}/{number}" for number in range(450))]
        wanted = {path: sha256(content) for path, content in files.items()}
        wanted |= {f"{root}/link": sha256(b"a b"), **dict.fromkeys(absent)}
        assert connection.digests(wanted) == wanted


@pytest.mark.parametrize("name", ["pixel8", "small-board"])
def test_a_file_is_read_again_only_when_it_changed_even_with_its_old_size_and_date(
    own, name, monkeypatch
):
    monkeypatch.setattr("harness.devices.hashing._SETTLED", 0)
    said = []

    def recording(device):
        link = open_link(device)
        run = link.run
        link.run = lambda *arguments: said.append(repr(arguments)) or run(*arguments)
        return link

    with Connection(own(name), recording, threading.Event()) as connection:
        path = f"{connection.workdir}/library"
        date = f"touch -t 202001010000 {quote(path)}"
        connection.run(f"echo -n old >{quote(path)}; {date}")
        assert connection.digests([path]) == {path: sha256(b"old")}
        said.clear()
        assert connection.digests([path]) == {path: sha256(b"old")}
        assert len(said) == 1
        assert "sha256sum" not in said[0]
        connection.run(f"sleep 1; echo -n new >{quote(path)}; {date}")
        assert connection.digests([path]) == {path: sha256(b"new")}


def test_units_differ_and_each_outlasts_its_reboot(lab):
    def identity(name):
        with connect(lab[name]) as connection:
            return connection.identity()

    before = {name: identity(name) for name in ("pixel8", "small-board", "loongarch-board")}
    assert len({each.unit for each in before.values()}) == len(before)
    restart(lab["small-board"], threading.Event()).close()
    assert identity("small-board") == before["small-board"]


def test_each_part_changes_with_its_own_cause(own, monkeypatch, tmp_path):
    library = tmp_path / "libc.so.6"
    for what in ("LIBRARIES", "DRIVERS"):  # climbing out of whichever folder is searched
        names = (f"../../..{library}.{what}",)
        monkeypatch.setattr(f"harness.devices.identity._LINUX_{what}", names)
    with connect(own("local")) as connection:

        def changed_by(action):
            before = connection.identity()
            action()
            return [part for part, value in connection.identity() if getattr(before, part) != value]

        for what in ("LIBRARIES", "DRIVERS"):
            file = tmp_path / f"{library.name}.{what}"
            file.write_text("1.0")
            assert changed_by(lambda file=file: file.write_text("1.1")) == [what.lower()]
        assert changed_by(lambda: monkeypatch.setenv("LD_LIBRARY_PATH", "/new")) == ["variables"]
        for name in ("CI_JOB", "ORT_DISABLE_TELEMETRY"):
            assert changed_by(lambda name=name: monkeypatch.setenv(name, "7")) == []


def test_an_update_of_a_phones_vendor_image_is_another_os(own):
    with connect(own("pixel8")) as connection:
        before, file = connection.identity(), "/data/system/properties"
        connection.run(f"echo ro.vendor.build.fingerprint=new >>{file}")
        after = connection.identity()
        connection.run(f"sed -i /ro.vendor.build/d {file}")
    assert after.os != before.os
    assert after.but(os=before.os) == before
