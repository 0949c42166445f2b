"""`lab setup`, with the real apt, against a small archive on loopback."""

import hashlib
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.lab import packages


def index(archive, architecture):
    """Builds the one package of an architecture, and gives the index that lists it."""
    tree, file = archive / architecture, archive / f"busybox-static_1_{architecture}.deb"
    control = f"Package: busybox-static\nVersion: 1\nArchitecture: {architecture}\n"
    for name, text in {"DEBIAN/control": control, "usr/bin/busybox": architecture}.items():
        (tree / name).parent.mkdir(parents=True, mode=0o755)
        (tree / name).write_text(text)
    subprocess.run(["dpkg-deb", "--nocheck", "-b", tree, file], check=True, capture_output=True)
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    return f"{control}Filename: {file.name}\nSize: {file.stat().st_size}\nSHA256: {digest}\n"


@pytest.mark.parametrize("served", [(), ("armhf",)])
def test_a_source_that_lists_foreign_indexes_and_lacks_them_is_enough(
    require, tmp_path, monkeypatch, served
):
    require("apt-get")
    native = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    archive, every = tmp_path / "archive", {native, "arm64", "armhf"}
    release = "Codename: noble\nDate: Thu, 25 Apr 2024 15:10:33 UTC\nComponents: main\n"
    release += f"Architectures: {' '.join(every)}\nSHA256:\n"
    for architecture in every:
        name, text = f"main/binary-{architecture}/Packages", index(archive, architecture)
        release += f" {hashlib.sha256(text.encode()).hexdigest()} {len(text)} {name}\n"
        if architecture in (native, *served):
            (archive / "dists/noble" / name).parent.mkdir(parents=True)
            (archive / "dists/noble" / name).write_text(text)
    (archive / "dists/noble/Release").write_text(release)

    handler = partial(SimpleHTTPRequestHandler, directory=archive)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        (tmp_path / "sources").write_text(f"deb http://127.0.0.1:{server.server_port} noble main")
        (tmp_path / "apt.conf").write_text(f"""
            Dir::Etc "{tmp_path}"; Dir::Etc::sourcelist "sources"; Dir::Cache "{tmp_path}";
            Acquire::http::Proxy "DIRECT"; Acquire::AllowInsecureRepositories "true";
            APT::Get::AllowUnauthenticated "true";""")
        monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
        monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("platform.freedesktop_os_release", lambda: {"UBUNTU_CODENAME": "noble"})
        monkeypatch.setattr(packages, "_NATIVE", ("busybox-static",))
        monkeypatch.setattr(packages, "_EMULATORS", ())
        try:
            programs = packages.fetch()
        finally:
            server.shutdown()
    assert programs.busybox().read_text() == native
    assert programs.busybox("armhf").exists() == bool(served)
