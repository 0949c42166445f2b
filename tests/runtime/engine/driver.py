"""Builds driver.c for a target, and talks to it."""

import os
import subprocess
from enum import IntEnum
from functools import cache
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from harness.adapters.intree.recipe import engine_version, recipe
from harness.adapters.intree.trees import WORKING_TREE
from harness.core.cache import cached
from harness.core.digest import file_digest, tree_digest
from harness.core.toolchain import Libc, compile_program
from harness.runtime.opt.versions import VERSION
from tests.runtime import nb_bytes

ENGINE_VERSION = engine_version(WORKING_TREE)
_SOURCE = Path(__file__).with_name("driver.c")
_DTYPES = {1: np.float32, 6: np.int32, 7: np.int64}

Status = IntEnum(
    "Status",
    "OK INVALID_ARGUMENT MODEL_MISSING MODEL_UNREADABLE MODEL_TRUNCATED MODEL_CORRUPT "
    "UNSUPPORTED INPUT_MISMATCH OUT_OF_MEMORY OUT_OF_THREADS CACHE_MISMATCH DEVICE_FAILED",
    start=0,
)


class EngineError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status.name}: {message}")
        self.status, self.message = status, message


def _recipe(abi, libc, tree=WORKING_TREE):
    _, sources, include, flags = recipe(tree, abi, libc)
    flags += [
        '-DCPU_FOLDER="cpu"',
        '-DSOC_ROOT="system"',
        *(f"-D{name}=counted_{name}" for name in ("calloc", "posix_memalign")),
    ]
    return [_SOURCE, *sources], include, flags


@cache
def as_shipped(abi, *more_flags, libc=Libc.STATIC, tree=WORKING_TREE):
    sources, include, flags = _recipe(abi, libc, tree)
    return compile_program(
        "engine-driver", abi, sources, include=include, flags=[*flags, *more_flags], libc=libc
    )


@cache
def sanitized(sanitizers):
    sources, include, flags = _recipe("host", Libc.GLIBC)
    # Unoptimised, it compiles several times faster, and no check is optimised away.
    flags += ["-O0", "-g", f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all"]

    def make(folder):
        paths = [*(f"-I{each}" for each in include), *sources]
        subprocess.run(["gcc", *paths, *flags, "-o", folder / "driver"], check=True)

    key = (tree_digest(WORKING_TREE / "engine"), file_digest(_SOURCE), flags)
    return cached("programs", f"engine-driver-{sanitizers}", key, make) / "driver"


class Driver:
    """One process with one predictor. Leaving the block fails on any sanitizer report."""

    def __init__(self, command, folder, isa="best", env=()):
        self.folder, self.isa = folder, isa
        self._process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | dict(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    @property
    def pid(self):
        return self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()
        assert self._process.returncode == 0

    def ask(self, *words):
        self._process.stdin.write(" ".join(map(str, words)).encode() + b"\n")
        self._process.stdin.flush()
        line = self._process.stdout.readline().decode(errors="replace")
        assert line, f"the engine died with status {self._process.wait()} in {words}"
        status, message = line.rstrip("\n").split(" ", 1)
        if int(status):
            raise EngineError(Status(int(status)), message)
        return message

    def load(self, model, threads=1, how="load"):
        """`model` is a graph or the bytes of a file."""
        data = model if isinstance(model, bytes) else nb_bytes.write(model, VERSION)
        self._replace("model.nb", data)
        self.ask(how, self.isa, threads, "model.nb")

    def set_input(self, index, x):
        self._replace("tensor", x.tobytes())
        code = next(code for code, dtype in _DTYPES.items() if dtype == x.dtype)
        self.ask("input", index, code, x.ndim, *x.shape)

    def output(self, index):
        (self.folder / "tensor").unlink(missing_ok=True)
        code, *shape = map(int, self.ask("output", index).split())
        return np.fromfile(self.folder / "tensor", _DTYPES[code]).reshape(shape)

    def run(self, *inputs):
        for index, x in enumerate(inputs):
            self.set_input(index, x)
        self.ask("run")
        return [self.output(index) for index in range(int(self.ask("output-count")))]

    def notices(self):
        return list(takewhile(bool, (self.ask("notice", index) for index in count())))

    def _replace(self, name, data):
        # Some file systems flush a file that is truncated and rewritten, which is slow.
        (self.folder / name).unlink(missing_ok=True)
        (self.folder / name).write_bytes(data)
