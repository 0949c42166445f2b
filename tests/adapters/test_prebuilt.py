import shutil
import zipfile

import pytest

from harness.adapters.registry import resolve
from harness.core.device import Device, DeviceFacts
from harness.core.errors import NotApplicableError, UsageError

DEVICE = Device(name="any", transport="local")
PHONE = DeviceFacts(abi="arm64-v8a", android=True)
BOARD = DeviceFacts(abi="arm64-v8a")


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def pushed(folder, facts):
    files = resolve(f"native:{folder}").worker(DEVICE, facts).files
    return {name: path.read_text() for name, path in files.items()}


def pack(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_a_device_gets_the_folder_that_fits_it_best(tmp_path):
    lay_out(tmp_path, {"arm64-v8a/worker": "either", "android-arm64-v8a/worker": "bionic"})
    assert pushed(tmp_path, PHONE) == {"worker": "bionic"}
    assert pushed(tmp_path, BOARD) == {"worker": "either"}
    with pytest.raises(NotApplicableError, match="nothing for linux-x86_64"):
        pushed(tmp_path, DeviceFacts(abi="x86_64"))


@pytest.mark.parametrize(("name", "inside"), [("app.apk", "lib"), ("SDK.AAR", "jni")])
def test_an_archives_libraries_replace_those_of_the_folder(tmp_path, name, inside):
    lay_out(
        tmp_path,
        {"build.yaml": f"files: [., {name}]", "arm64-v8a/worker": "w", "arm64-v8a/librt.so": "sdk"},
    )
    pack(
        tmp_path / name,
        {
            f"{inside}/arm64-v8a/librt.so": "shipped",
            f"{inside}/armeabi-v7a/librt.so": "32-bit",
            f"{inside}/arm64-v8a/../../libout.so": "",
            "assets/arm64-v8a/libother.so": "",
        },
    )
    assert pushed(tmp_path, PHONE) == {"worker": "w", "librt.so": "shipped"}


def test_a_build_is_known_by_its_content_not_its_place(tmp_path):
    first = lay_out(tmp_path / "a", {"x86_64/worker": "w", "x86_64/librt.so": "1"})
    copy = shutil.copytree(first, tmp_path / "b")
    sha256 = resolve(f"native:{first}").build.sha256
    assert resolve(f"native:{copy}").build.sha256 == sha256
    lay_out(copy, {"x86_64/librt.so": "2"})
    assert resolve(f"native:{copy}").build.sha256 != sha256


@pytest.mark.parametrize(
    ("files", "target", "message"),
    [
        ({}, "gone", "there is no"),
        ({"x86_64/librt.so": ""}, "", 'no program named "worker"'),
        ({"app.apk": ""}, "app.apk", "libraries but no worker"),
        ({"worker": "", "build.yaml": "files: [., gone]"}, "", "files: there is no"),
        ({"build.yaml": "files: [., app.apk]", "app.apk": "<html>"}, "", "is damaged"),
        ({"worker": "", "build.yaml": "capabilities: [clones]"}, "", 'yaml:1.*mean "clone"'),
    ],
)
def test_a_mistake_in_a_build_is_named(tmp_path, files, target, message):
    with pytest.raises(UsageError, match=message):
        resolve(f"native:{lay_out(tmp_path, files) / target}")


def declaring(folder, manifest):
    return resolve(f"native:{lay_out(folder, {'worker': '', 'build.yaml': manifest})}")


def test_a_manifest_declares_what_an_adapter_can(tmp_path):
    places = "[cpu, {name: NPU, precision: fp16, satisfied_by: [dsp]}]"
    build = declaring(tmp_path, f"places: {places}\ncaches: true\nunoptimised: {{level: 0}}")
    cpu, npu = build.places
    assert (cpu, npu, npu.traits.precision, npu.traits.satisfied_by) == (
        "cpu",
        "npu",
        "fp16",
        ("dsp",),
    )
    assert (build.caches, build.unoptimised) == (True, {"level": "0"})


@pytest.mark.parametrize(
    ("manifest", "precision"),
    [
        ("places: [opencl]", "fp32"),
        ("places: [opencl]\nruntime: paddlelite", "fp16"),
        ("places: [{name: opencl, precision: fp32}]\nruntime: paddlelite", "fp32"),
    ],
)
def test_a_places_bare_name_means_what_it_does_to_that_runtime(tmp_path, manifest, precision):
    (place,) = declaring(tmp_path, manifest).places
    assert (place.traits.precision, "opencl-image" in place.traits.satisfied_by) == (
        precision,
        True,
    )


def test_a_build_keeps_the_hash_under_which_release_0_1_0_stored_its_failures(tmp_path):
    manifest = "runtime: mine\nformats: [onnx]\nplaces: [cpu, opencl]\nenv: {A: b}"
    assert declaring(tmp_path, manifest).build.version == "4d8f9ef16056"
