"""The Python worker shell: it answers the agent's requests by calling a backend's functions.

It runs on the device, so it is one file for Python 3.7 and later that needs only numpy.
The protocol is in docs/internals/worker-protocol.md.
"""

from __future__ import annotations

import array
import builtins
import contextlib
import ctypes
import faulthandler
import gc
import importlib.machinery
import importlib.util
import io
import mmap
import os
import struct
import sys
import threading
import time
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

PROTOCOL = 1
RECORD = struct.Struct("<IIQQ8q")  # type, rank, offsets of the data and the next record, shape
ALIGNMENT = 64
DTYPES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
}
DECLARATIONS = {
    "THREAD_COUNT": "thread-count",
    "CHECKSUM": "checksum",
    "CLEAN_ERRORS": "clean-errors",
}


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


class WorkerShell:
    """What the channels of one worker share."""

    def __init__(self, backend: ModuleType, input_file: int) -> None:
        import numpy  # only now: a backend may set numpy's thread count before importing it

        self.numpy = numpy
        self.codes = {numpy.dtype(name): code for code, name in DTYPES.items()}
        self.backend = backend
        self.inputs = mmap.mmap(input_file, 0, prot=mmap.PROT_READ)
        self.inputs[:: mmap.PAGESIZE]  # touched now, so that it does not look like growth later
        self.predictors: dict[str, Any] = {}
        self.trim_heap = getattr(ctypes.CDLL(None), "malloc_trim", None)

    def read_inputs(self, offset: int, count: int) -> dict[str, Any]:
        inputs = {}
        for _ in range(count):
            code, rank, data, size, *shape = RECORD.unpack_from(self.inputs, offset)
            name = self.inputs[offset + RECORD.size : offset + data].rstrip(b"\0").decode()
            view = self.numpy.ndarray(shape[:rank], DTYPES[code], self.inputs, offset + data)
            inputs[name] = view.copy()  # the backend may write to it, or keep it
            offset += size
        return inputs

    def notes(self, predictor: Any) -> list[str]:
        facts = {
            "place": getattr(predictor, "place", "cpu"),
            "clone": int(callable(getattr(predictor, "clone", None))),
            "shared-predictor": int(bool(getattr(self.backend, "THREAD_SAFE", False))),
        }
        for constant, capability in DECLARATIONS.items():
            if hasattr(self.backend, constant):
                facts[capability] = int(bool(getattr(self.backend, constant)))
        return [f"{name}={value}" for name, value in facts.items()]


class Channel:
    """One lane's requests, answered on one thread. Each method is a request."""

    def __init__(self, shell: WorkerShell, requests: int, replies: int, output_file: int) -> None:
        self.shell = shell
        self.requests = os.fdopen(requests, "rb")
        self.replies = replies
        self.outputs = mmap.mmap(output_file, 0)
        self.timing = (0, 0)

    def timed(self, function: Any, *arguments: Any) -> Any:
        started = time.monotonic_ns()
        result = function(*arguments)
        self.timing = (started, time.monotonic_ns() - started)
        return result

    def load(self, slot: str, path: str, *pairs: str) -> list[Any]:
        options: dict[str, Any] = dict(pair.split("=", 1) for pair in pairs)
        options["threads"] = int(options["threads"])
        predictor = self.timed(self.shell.backend.load, path, options)
        if not hasattr(predictor, "run"):
            raise TypeError(f"load() must return an object with a run method, not {predictor!r}")
        self.shell.predictors[slot] = predictor
        return [0, *self.shell.notes(predictor)]

    def clone(self, slot: str, source: str) -> list[Any]:
        self.shell.predictors[slot] = self.timed(self.shell.predictors[source].clone)
        return [0]

    def run(self, slot: str, offset: str, count: str) -> list[Any]:
        inputs = self.shell.read_inputs(int(offset), int(count))
        outputs = self.timed(self.shell.predictors[slot].run, inputs)
        if not isinstance(outputs, (list, tuple)):
            raise TypeError(f"run() must return a list of arrays, not {type(outputs).__name__}")
        end = 0
        for output in outputs:
            array = self.shell.numpy.asarray(output)
            if array.dtype == float and not hasattr(output, "dtype"):
                array = array.astype("float32")  # a list has no way to name its type
            end = self._write(array, end)
        return [len(outputs)]

    def unload(self, slot: str) -> list[Any]:
        self.timed(getattr(self.shell.predictors.pop(slot), "close", lambda: None))
        # What is free but not yet collected or returned to the system would look like a leak.
        gc.collect()
        if self.shell.trim_heap:
            self.shell.trim_heap(0)
        return [0]

    def _write(self, array: Any, offset: int) -> int:
        if array.dtype not in self.shell.codes or array.ndim > 8:
            raise TypeError(f"run() returned {array.dtype}{list(array.shape)}, which is no tensor")
        data = aligned(RECORD.size + 1)
        size = data + aligned(array.nbytes)
        if offset + size > len(self.outputs):
            self.outputs.resize(offset + size)
        shape = array.shape + (0,) * (8 - array.ndim)
        code = self.shell.codes[array.dtype]
        RECORD.pack_into(self.outputs, offset, code, array.ndim, data, size, *shape)
        self.outputs[offset + RECORD.size] = 0
        self.shell.numpy.ndarray(array.shape, array.dtype, self.outputs, offset + data)[...] = array
        return offset + size

    def serve(self) -> None:
        import resource  # only here: the host imports this file too, and may be Windows

        thread = getattr(threading, "get_native_id", lambda: 0)()
        self._reply("hello", PROTOCOL, os.getpid(), thread, "prefixes")
        for line in self.requests:
            verb, *fields = os.fsdecode(line[:-1]).split("\t")
            while verb == "limit":  # where the agent may not set this process's limits
                which, value, verb, *fields = fields
                with contextlib.suppress(OSError, ValueError):
                    resource.setrlimit(int(which), (int(value), resource.getrlimit(int(which))[1]))
            if verb == "at":
                instant, verb, *fields = fields
                time.sleep(max(int(instant) - time.monotonic_ns(), 0) / 1e9)
            try:
                rest = getattr(self, verb)(*fields)
            except Exception as error:
                with contextlib.suppress(MemoryError):
                    sys.stderr.write(traceback.format_exc())
                self._reply("error", " ".join(f"{type(error).__name__}: {error}".split())[:1000])
            else:
                self._reply("ok", *self.timing, *rest)

    def _reply(self, *fields: Any) -> None:
        os.write(self.replies, "\t".join(map(str, fields)).encode(errors="replace") + b"\n")


class Trace:
    """Tells the agent of each module and file that Python reads, before a crash could hide it."""

    def __init__(self, folder: str) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        self.file = os.open(f"{folder}/python.{os.getpid()}", flags, 0o644)
        self.recent = array.array("q", bytes(8 * 4096))  # of one size, or it would look like a leak

    def install(self) -> None:
        self.note("read", sys.executable)
        for module in list(sys.modules.values()):
            self.note("module", getattr(module, "__file__", None))
        machinery = importlib.machinery
        for loader in (machinery.SourceFileLoader, machinery.SourcelessFileLoader):
            self.follow(loader)
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self.audit)
        else:
            plain = io.open

            def traced(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
                self.note("wrote" if set(mode) & set("wax+") else "read", file)
                return plain(file, mode, *arguments, **keywords)

            builtins.open = io.open = traced

    def follow(self, loader: Any) -> None:
        plain = loader.get_code

        def get_code(instance: Any, name: str) -> Any:
            self.note("module", instance.path)
            return plain(instance, name)

        loader.get_code = get_code

    def audit(self, event: str, arguments: Any) -> None:
        if event == "open":
            self.note("wrote" if arguments[2] & os.O_ACCMODE else "read", arguments[0])
        elif event == "ctypes.dlopen":
            self.note("read", arguments[0])
        elif event == "subprocess.Popen":
            self.note("read", arguments[0], folders=os.get_exec_path(arguments[3]))
            for word in arguments[1]:
                self.note("read", word)

    def note(self, kind: str, name: Any, folders: Any = ("",)) -> None:
        """What the worker has written is not noted when it reads it again."""
        with contextlib.suppress(OSError, TypeError, ValueError, MemoryError):
            for folder in folders:
                path = os.path.join(os.getcwd(), folder, os.fsdecode(name))  # noqa: PTH109, PTH118
                key = hash(path)
                if self.recent[key % len(self.recent)] == key or "/__pycache__/" in path:
                    return
                if kind == "wrote" or os.path.isfile(path):  # noqa: PTH113
                    self.recent[key % len(self.recent)] = key
                    if kind != "wrote":
                        os.write(self.file, os.fsencode(f"{kind}: {path}\n"))
                    return


def import_backend(path: Path) -> ModuleType:
    # Under a name of its own, so that a backend in onnxruntime.py can import onnxruntime.
    sys.path[:] = [*(entry for entry in sys.path if entry != str(path.parent)), str(path.parent)]
    spec = importlib.util.spec_from_file_location("harness_backend", path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path.name} is not a Python file")
    backend = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(backend)
    if not hasattr(backend, "load"):
        raise ImportError(f"{path.name} must define load(path, options)")
    return backend


def serve_or_die(channel: Channel) -> None:
    """`sys.exit` in a backend would otherwise end just one thread, and look like a hang."""
    try:
        channel.serve()
    except BaseException:
        try:
            traceback.print_exc()
        finally:
            os._exit(1)


def main() -> None:
    faulthandler.enable()
    descriptors = [int(word) for word in os.environ["HARNESS_DESCRIPTORS"].split()]
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    if "HARNESS_TRACES" in os.environ:
        Trace(os.environ["HARNESS_TRACES"]).install()
    process = ctypes.CDLL(None)
    shell = WorkerShell(import_backend(Path(sys.argv[1])), descriptors[0])
    getattr(process, "harness_guard_arm", int)()
    first, *others = (
        Channel(shell, *descriptors[i : i + 3]) for i in range(1, len(descriptors), 3)
    )
    gc.freeze()  # makes the collection after each unload cheap
    sys.setswitchinterval(1e-4)  # at the usual 5 ms, short calls would never interleave
    threads = [threading.Thread(target=serve_or_die, args=(channel,)) for channel in others]
    for thread in threads:
        thread.start()
    serve_or_die(first)
    for thread in threads:
        thread.join()
    getattr(process, "harness_guard_check", int)()
    # A whole exit is slow, and would wait for the threads that the backend left running.
    left = [each for each in threading.enumerate()[1:] if not each.daemon]
    if left or "HARNESS_WHOLE_EXIT" not in os.environ:
        os._exit(0)


if __name__ == "__main__":
    main()
