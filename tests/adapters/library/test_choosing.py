"""Which library of an app is run on which device, and what is said where none can be."""

import re
import shutil
from types import SimpleNamespace

import pytest

from harness.adapters.registry import resolve
from harness.core.device import DeviceFacts
from harness.core.errors import NotApplicableError, UsageError
from harness.core.toolchain import Libc, compile_program
from tests.adapters.library.libraries import archive, stand_in
from tests.adapters.running import kinds, run
from tests.flatbuffer_models import toy_tflite

DEVICE = SimpleNamespace(name="dut")
PHONE = DeviceFacts(abi="arm64-v8a", android=True, bionic=True, page_size=4096)
BOARD = DeviceFacts(abi="x86_64", glibc=True, page_size=4096)


def android(name, *flags, abi="arm64-v8a"):
    return stand_in(name, *flags, abi=abi, libc=Libc.ANDROID)


def plain(folder, name, *needs, abi="x86_64", libc=Libc.GLIBC):
    """A library that is no runtime, or with `needs` one that only claims to be."""
    text = "int helper(void) { return 0; }"
    text = (
        "int helper(void); int TfLiteInterpreterCreate(void) { return helper(); }"
        if needs
        else text
    )
    (folder / "source").mkdir(exist_ok=True)
    (source := folder / "source/plain.c").write_text(text)
    flags = ["-shared", f"-Wl,-soname,{name}", *map(str, needs)]
    return compile_program(name, abi, [source], flags=flags, libc=libc)


def worker_on(path, facts):
    return resolve(f"library:{path}").for_device(DEVICE, facts).worker(DEVICE, facts)


def test_a_librarys_own_headers_say_which_worker_opens_it(tmp_path):
    members = {
        "jni/arm64-v8a/libncnn.so": android("ncnn"),
        "jni/x86_64/libncnn.so": stand_in("ncnn"),
    }
    aar = archive(tmp_path / "both.aar", members)
    for facts, loader in [
        (PHONE, b"/system/bin/linker64"),
        (BOARD.but(android=True), b"/lib64/ld-linux-x86-64.so.2"),
    ]:
        files = worker_on(aar, facts).files
        assert loader in files["library-worker"].read_bytes()
        assert (
            files["libncnn.so"].read_bytes() == members[f"jni/{facts.abi}/libncnn.so"].read_bytes()
        )


def test_an_app_with_several_runtimes_lists_them_and_takes_a_choice(tmp_path):
    members = {f"lib/arm64-v8a/lib{name}.so": android(name) for name in ("ncnn", "tflite")}
    apk = archive(tmp_path / "app.apk", members)
    listed = re.escape("ncnn (libncnn.so), tflite (libtflite.so). Choose")
    with pytest.raises(UsageError, match=f"several runtimes: {listed}.*app.apk#ncnn$"):
        resolve(f"library:{apk}")
    with pytest.raises(UsageError, match=f'no runtime "mnn". It has {listed}'):
        resolve(f"library:{apk}#mnn")
    builds = [resolve(f"library:{apk}#{it}").build for it in ("ncnn", "tflite", "libtflite.so")]
    assert [each.runtime for each in builds] == ["ncnn", "litert", "litert"]
    assert builds[0].sha256 != builds[1].sha256 == builds[2].sha256


def test_two_builds_in_one_folder_are_not_chosen_between(tmp_path):
    for name, flags in [("old", ["-DWITHOUT_SWITCHES"]), ("new", [])]:
        (tmp_path / name).mkdir()
        shutil.copy(stand_in("ncnn", *flags), tmp_path / name)
    with pytest.raises(UsageError, match=r"several builds .*new/libncnn.so, .*old/libncnn.so"):
        resolve(f"library:{tmp_path}")


def test_a_build_is_its_libraries_and_nothing_else_of_the_app(tmp_path):
    def identity(**more):
        members = {"lib/arm64-v8a/libncnn.so": android("ncnn"), **more}
        return resolve(f"library:{archive(tmp_path / 'app.apk', members)}").build.sha256

    delegate = plain(tmp_path, "libdelegate.so", abi="arm64-v8a", libc=Libc.ANDROID)
    assert identity() == identity(**{"classes.dex": b"other"})
    assert identity() != identity(**{"lib/arm64-v8a/libdelegate.so": delegate})


REFUSALS = {
    "no runtime that the harness can drive. It looked in libui.so for OrtGetApiBase": lambda at: (
        archive(at / "app.apk", {"lib/x86_64/libui.so": plain(at, "libui.so")})
    ),
    "has no library under lib/ABI/": lambda at: archive(at / "base.apk", {"classes.dex": b""}),
    "holds no shared library": lambda at: archive(at / "a.aar", {"jni/x86_64/liba.so": b"packed"}),
    "is damaged": lambda at: shutil.copy(__file__, at / "app.apk"),
    "not a library for Linux or Android": lambda at: shutil.copy(__file__, at / "libtext.so"),
    "drives ncnn from release 20230223": lambda at: stand_in("ncnn", "-DTOO_OLD"),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_what_cannot_be_driven_is_refused_with_the_reason(tmp_path, words):
    with pytest.raises(UsageError, match=words):
        resolve(f"library:{REFUSALS[words](tmp_path)}")


def test_a_library_that_is_cut_or_damaged_anywhere_is_refused_or_read(tmp_path):
    whole, path = android("ncnn").read_bytes(), tmp_path / "libncnn.so"
    for size in range(0, 3000, 300):
        path.write_bytes(whole[:size])
        with pytest.raises(UsageError):
            resolve(f"library:{path}")
    refused = 0
    for at in range(0, 3000, 29):
        path.write_bytes(whole[:at] + b"\xff\xff" + whole[at + 2 :])
        try:
            resolve(f"library:{path}")
        except UsageError:
            refused += 1
    assert refused


def test_a_missing_dependency_is_named_and_a_folder_supplies_it(tmp_path):
    needed = plain(tmp_path, "libhelper.so")
    runtime = plain(tmp_path, "libtflite.so", needed)
    (app := tmp_path / "app").mkdir()
    aar = archive(app / "runtime.aar", {"jni/x86_64/libtflite.so": runtime})
    with pytest.raises(UsageError, match=r"libtflite.so for .*x86_64 needs libhelper.so, which"):
        resolve(f"library:{aar}")
    shutil.copy(needed, app)
    assert set(worker_on(app, BOARD).files) == {"library-worker", runtime.name, needed.name}


def test_what_a_loose_linux_library_lacks_is_named_by_the_devices_loader(tmp_path):
    runtime = plain(tmp_path, "libtflite.so", plain(tmp_path, "libelsewhere.so"))
    [result] = run(tmp_path, f"library:{runtime}", model=toy_tflite(tmp_path / "toy.tflite"))
    assert kinds(result) == {"library-missing"}
    assert "libelsewhere.so" in result.findings[0].message


@pytest.mark.parametrize(
    ("abi", "facts", "words"),
    [
        ("arm64-v8a", BOARD, "takes linux-x86_64, only for android-arm64-v8a$"),
        ("x86_64", BOARD.but(android=True), "takes linux-x86_64, only for android-x86_64$"),
        ("armeabi-v7a", PHONE, "only for android-armeabi-v7a. If it runs 32-bit programs, set"),
        ("x86_64", BOARD.but(glibc=False), "dut has neither Android's loader nor glibc's"),
    ],
)
def test_a_device_that_it_has_nothing_for_is_told_so(abi, facts, words):
    with pytest.raises(NotApplicableError, match=words):
        worker_on(android("ncnn", abi=abi), facts)


def test_a_library_aligned_to_4_kb_is_refused_on_16_kb_pages_and_warned_of_on_others(caplog):
    large = PHONE.but(page_size=16384)
    assert worker_on(android("ncnn"), large)
    assert "16 kB" not in caplog.text
    narrow = android("ncnn", "-Wl,-z,max-page-size=4096")
    with pytest.raises(NotApplicableError, match="aligned to 4 kB, and dut has pages of 16 kB"):
        worker_on(narrow, large)
    assert worker_on(narrow, PHONE)
    assert "phones with 16 kB pages will refuse it" in caplog.text


@pytest.mark.parametrize(("flags", "precision"), [((), "fp32"), (("-DWITHOUT_SWITCHES",), "fp16")])
def test_an_ncnn_that_cannot_be_kept_from_float16_is_judged_as_such_on_arm(flags, precision):
    adapter = resolve(f"library:{android('ncnn', *flags)}").for_device(DEVICE, PHONE)
    assert (adapter.places[0], adapter.places[0].traits.precision) == ("cpu", precision)
