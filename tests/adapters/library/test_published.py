"""Releases from a Maven repository. The repository is a local one, and its AARs are stand-ins."""

import base64
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from uuid import uuid4

import pytest

from harness.adapters.library.published import REPOSITORY, Published
from harness.core.errors import LabError, NotApplicableError
from tests.adapters.library.libraries import archive, own_onnxruntime, stand_in
from tests.adapters.running import passed_checked, run

AAR = "com/google/ai/edge/litert/litert/1.4.0/litert-1.4.0.aar"
PASSWORD = "hunter2-of-the-mirror"


@pytest.fixture
def maven(monkeypatch, tmp_path):
    """Serves `files`, to those who have the password."""
    state, root = SimpleNamespace(files={}, asked=[]), f"/{uuid4().hex}/"
    credentials = "Basic " + base64.b64encode(f"ci:{PASSWORD}".encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(name := self.path.removeprefix(root))
            known = self.headers["Authorization"] == credentials
            self.send_response((200 if name in state.files else 404) if known else 401)
            self.end_headers()
            self.wfile.write(state.files.get(name, b""))

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        state.url = f"http://ci:{PASSWORD}@127.0.0.1:{server.server_port}{root}"
        monkeypatch.setenv(REPOSITORY, state.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        members = {"jni/x86_64/libtensorflowlite_jni.so": stand_in("tflite")}
        state.files[AAR] = archive(tmp_path / "made.aar", members).read_bytes()
        yield state
        server.shutdown()


def sign(maven, name, algorithm):
    digits = hashlib.new(algorithm, maven.files[name]).hexdigest()
    maven.files[f"{name}.{algorithm}"] = f"{digits}  file.aar\n".encode()


@pytest.mark.parametrize("algorithm", ["sha512", "sha1"])
def test_a_release_is_fetched_once(maven, algorithm):
    sign(maven, AAR, algorithm)
    build, again = Published("litert", "1.4.0").build, Published("litert", "1.4.0").build
    assert (build.spec, build.version, build) == ("litert@1.4.0", "1.4.0", again)
    assert maven.asked.count(AAR) == 1


def test_a_file_that_its_checksum_does_not_vouch_for_is_neither_used_nor_kept(maven):
    with pytest.raises(LabError, match="has no checksum"):
        Published("litert", "1.4.0")
    sign(maven, AAR, "sha256")
    sound, maven.files[AAR] = maven.files[AAR], maven.files[AAR] + b"!"
    sign(maven, AAR, "sha1")
    with pytest.raises(LabError, match="does not match its sha256"):
        Published("litert", "1.4.0")
    maven.files[AAR] = sound
    assert Published("litert", "1.4.0").build.runtime == "litert"


def test_failures_name_the_address_but_not_its_password(maven, monkeypatch):
    with pytest.raises(
        NotApplicableError, match=r"there is no http://127.*litert-9.9.aar"
    ) as absent:
        Published("litert", "9.9")
    monkeypatch.setenv(REPOSITORY, maven.url.replace(PASSWORD, f"{PASSWORD}2"))
    with pytest.raises(LabError, match=f"cannot fetch http://127.*401.*{REPOSITORY}") as refused:
        Published("litert", "1.4.0")
    assert PASSWORD not in f"{absent.value} {refused.value}"


def test_on_a_phone_a_runtimes_name_means_its_aar(maven, lab, tmp_path):
    version = own_onnxruntime().name.removeprefix("libonnxruntime.so.")
    name = (
        f"com/microsoft/onnxruntime/onnxruntime-android/{version}/onnxruntime-android-{version}.aar"
    )
    members = {"jni/x86_64/libonnxruntime.so": own_onnxruntime()}
    maven.files[name] = archive(tmp_path / "made.aar", members).read_bytes()
    sign(maven, name, "sha1")
    [result] = run(tmp_path, "onnxruntime", device="pixel8")
    assert passed_checked(result)
    assert (result.build.spec, maven.asked[0]) == (f"onnxruntime@{version}", name)
