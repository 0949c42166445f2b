"""How each command of the manual is run: by the tests, by `benchmarks.manual`, or not at all.

A command that nothing here mentions is run as written, by the benchmark, and must exit with 0.
"""

import re
import shutil

import numpy as np

from harness.core.environments import conda_prefix
from tests import ppocr
from tests.adapters.library.libraries import archive, in_wheel
from tests.flatbuffer_models import toy_tflite
from tests.manual.pages import CHECKOUT, blocks

NOT_RUN = {
    r"python -m benchmarks": "a measurement, which is run for its figure",
    r"intree\.release": "it would make a release",
    r"builtin\.train": "it would replace the built-in model's weights",
    r'^pip install "git': "it installs the harness, which `benchmarks.install` does",
    r"@first-hour": "test_first_hour.py runs the page from top to bottom",
    r"bootstrap pytest": "the test suite itself",
    r"ANDROID_NDK|^cmake --build build@paddle-lite|native:build/dist.*@paddle-lite": (
        "needs a Paddle-Lite distribution, and for a phone the NDK"
    ),
    r"PADDLE_LITE_HEADERS": "needs Paddle-Lite's headers",
    r"benchmark_bin:": "needs Paddle-Lite's benchmark_bin",
}

QUICK = (
    r"^harness (init|kit|runs|report|queue|prune|devices --json|diagnose --rules)",
    r"^harness inspect (FILE|\w+\.nb)@",
    r"^harness opt (?!.*calibration)",
    r"^harness .*--dry-run",
    r"^harness --help",
)

# They show a failure.
EXIT_1 = (
    r"^harness matrix --suite (paddlelite|ncnn|fixed-shapes)",
    r"paddlelite@2.14rc0 .*(int8-weights|shapes|rewrite|paddle@3.3)",
    r"^harness bisect graph",
    r"^harness (investigate|repro latest smallest --times)",
    r"^harness inspect .*--against",
)

# What stands for a word that the reader fills in, and what would take too long as it is.
REWRITES = {
    r"NAME\\\|FILE|NAME\|FILE": "stress --device local --model ocr_rec --duration 2s",
    r"cache verify FILE": "cache verify ocr.hcc --model ocr_rec --device arm64-board",
    r"--rules FILE": "--rules rules.yaml app.log",
    r"catalog FILE": "catalog ppocr.yaml",
    r".*--install-completion": r"HOME=$PWD bash -c '\g<0> && ls .bash_completions'",
    r"--for 1h": "--for 1s",
    r"\bNAME\b": "pixel8",
    r"\bFILE\b": "det.nb",
    r"\bFOLDER\b": "rec/",
    r"\bDIR\b": "kit",
    r"\bSIZE\b": "1GB",
    r"\bCOMMAND\b": "true",
    r"\bADDRESS\b": "127.0.0.1",
    r"^harness cancel RUN": (
        "harness stress --device local --model ocr_rec --out going & "
        "until harness queue | grep -q steady; do sleep 1; done; harness cancel latest && wait"
    ),
    r"^harness serve.*": r"timeout --preserve-status --signal INT 10 \g<0>; [ $? = 130 ]",
    r"^harness lab up": "harness lab up && harness lab down",
    r"\bRUN\b": "latest",
    r"\bCASE\b": "steady",
    r"reports/\d+-\d+-signoff-\w+": "reports/*-signoff-*",
    r"/opt/onnxruntime": "$PWD/onnxruntime",
    r"--duration 10m": "--duration 30s",
    r"-- harness matrix$": "-- harness matrix --shard 1/16",
    r"--suite accelerators": r"\g<0> --shard 1/4",
}

_RUN = "harness stress --device local --model ocr_rec --scenario steady --duration 0.1s --out"
_FAILURE = "Check failed: (fread(dst, 1, size, file_) == size): 0!==4112 Failed to read 4112 bytes."

# What a command takes for granted, and a command that brings it about.
BEFORE = {
    r"latest(?!.*@investigate)|steady@investigate|^harness runs": f"{_RUN} reports/earlier",
    r"downloads/nightly": f"{_RUN} downloads/nightly",
    r"reports/nightly int8": "harness matrix --device local --out reports/nightly --cell "
    "local/ocr_rec/intree/once,precision=int8",
    r"\b(det|rec)\.nb": "harness opt --model_dir=rec/ --optimize_out=det",
    r"rec\.nb --against": "harness opt --model_dir=rec/ --optimize_out=rec",
    r"intree@my-fix": "git branch --force my-fix",
    r"intree@v1.4.0": "git tag --force v1.4.0",
    r"^adb logcat": f"adb shell \"log '{_FAILURE}'\"",
}


def _fits(pattern, page, command):
    return re.search(pattern, f"{command}@{page.stem}")


def why_not(page, command):
    return next((why for pattern, why in NOT_RUN.items() if _fits(pattern, page, command)), None)


def is_quick(page, command):
    return not why_not(page, command) and any(_fits(pattern, page, command) for pattern in QUICK)


def steps(page, command):
    """What is typed for it, each with the exit status that it must have."""
    status = int(any(_fits(pattern, page, command) for pattern in EXIT_1))
    for pattern, replacement in REWRITES.items():
        command = re.sub(pattern, replacement, command)
    before = [(first, 0) for pattern, first in BEFORE.items() if _fits(pattern, page, command)]
    return [*before, (command, status)]


def furnish(folder, command):
    """Put the reader's own files that the command names into the folder."""

    def example(page):
        return lambda path: path.write_text(blocks(CHECKOUT / "docs" / page, "yaml")[0])

    def paddle(path):
        shutil.copytree(ppocr.paddle_folder("cls"), path, dirs_exist_ok=True)

    def pages(path):
        path.mkdir()
        np.save(path / "page.npy", ppocr.text_image((1, 3, 96, 160)))

    def detector(path):
        path.parent.mkdir(exist_ok=True)
        toy_tflite(path)

    def app(path):
        library = in_wheel("litert", "libLiteRt.so")
        model = toy_tflite(path.with_name("in-app.tflite"))
        archive(path, {"lib/x86_64/libLiteRt.so": library, "assets/detector.tflite": model})

    for name, make in {
        "models/detector.tflite": detector,
        "app-release.apk": app,
        "inference.pdmodel": lambda path: paddle(path.parent),
        "rec/": paddle,
        "det.onnx": lambda path: shutil.copy(ppocr.onnx_file("det"), path),
        "new.onnx": lambda path: shutil.copy(ppocr.onnx_file("cls"), path),
        "pages/": pages,
        "mine.yaml": example("matrix.md"),
        "rules.yaml": example("failures.md"),
        "app.log": lambda path: path.write_text(f"{_FAILURE}\n"),
        "/onnxruntime": lambda path: path.symlink_to(conda_prefix(["onnxruntime-cpp"])),
    }.items():
        if name in command and not (path := folder / name.strip("/")).exists():
            make(path)
