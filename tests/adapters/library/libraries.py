"""The makers' Linux libraries, stand-ins for those that have none, and archives of either."""

import zipfile
from pathlib import Path

import onnxruntime

from harness.adapters.registry import resolve
from harness.core.toolchain import Libc, compile_program

_STAND_INS = Path(__file__).with_name("stand_ins")


def stand_in(name, *flags, abi="x86_64", libc=Libc.GLIBC):
    source = _STAND_INS / f"{name}.c"
    return compile_program(f"lib{name}.so", abi, [source], flags=["-shared", *flags], libc=libc)


def own_onnxruntime():
    return next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))


def in_wheel(spec, pattern):
    """A library from the environment in which the harness keeps that release."""
    return next(resolve(spec).package.python.parents[1].glob(f"lib/*/site-packages/*/{pattern}"))


def archive(path, members):
    """Each member is a file's path, or else its bytes."""
    with zipfile.ZipFile(path, "w") as packed:
        for name, each in members.items():
            data = each.read_bytes() if isinstance(each, Path) else each
            packed.writestr(zipfile.ZipInfo(name), data)  # undated, so that it is unpacked once
    return path
