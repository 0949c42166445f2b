"""Defects that ordinary load hides, in the benchmark's C runtime. Each has a sound twin."""

import json
import subprocess
import sys
import threading

import numpy as np
import pytest

from benchmarks.planted.habits import SOURCES
from benchmarks.planted.sound import WEIGHTS, WIDTH
from harness.agent import guarding
from harness.agent.shells import native_worker
from harness.core.device import DeviceFacts
from harness.core.errors import NotApplicableError
from harness.core.toolchain import Libc
from harness.scheduler.observe.trial import Leased, trial

GUARDED = {"guard": True, "duration": 0.1, "reload_every": 4}
SMALL_STACK = {"stack_kb": 1024, "lanes": 2}
BOTH_SIDES = {"guard": True, "lanes": 2, "processes": 2, "duration": 0.05}
CHURN = {"reload_every": 1, "duration": 0.3, "checks": ["file-leak"]}


def findings(rig, job):
    leased = Leased(rig.connection, rig.folder / "case", threading.Event(), lambda _: None)
    return trial(job, leased).judgement.findings


@pytest.fixture
def planted(rig):
    inputs = [np.full((8, WIDTH), number / 9, np.float32) for number in range(3)]
    rig.workload = rig.samples([({"x": x}, [1 / (1 + np.exp(-x @ WEIGHTS))]) for x in inputs])

    def run(name, libc=Libc.STATIC, **scenario):
        worker = native_worker("planted", rig.connection.facts.abi, SOURCES, libc=libc)
        return findings(rig, rig.job(**scenario).but(worker=worker.but(env={"PLANTED": name})))

    return run


@pytest.mark.parametrize("libc", [Libc.STATIC, Libc.GLIBC])
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("writes-one-byte-past", "a write 0 bytes past the end of a block of 21 bytes, found when"),
        ("reads-past", "a read 4 bytes past the end of a block of 1024 bytes, in touch"),
        ("reads-before", "a read 4 bytes before a block of 1024 bytes, in touch"),
        ("writes-freed", "a write 160 bytes into a freed block of 1032 bytes, in touch"),
        ("reads-past-input", "a read 0 bytes past the end of a block of 1024 bytes, in touch"),
        ("reads-unset", "a read of memory that was never set"),
    ],
)
def test_a_memory_error_is_named_with_its_place(planted, libc, name, words):
    (finding,) = planted(name, libc, **GUARDED)
    assert finding.kind == "memory-error"
    assert finding.message.startswith(words)


@pytest.mark.parametrize(
    ("name", "scenario", "kinds"),
    [
        ("reads-own-padding", GUARDED, []),
        ("reads-past", {}, []),  # the guard is linked in, and off
        ("reads-past-table", BOTH_SIDES, ["memory-error"]),
        ("reads-before-table", BOTH_SIDES, ["memory-error"]),
        ("pools-over-unset", BOTH_SIDES, ["memory-error"]),
        ("computes-on-own-padding", BOTH_SIDES, []),
        ("large-sparse-frame", SMALL_STACK, ["stack-overflow"]),
        ("deep-recursion", SMALL_STACK, ["stack-overflow"]),
        ("modest-frame", SMALL_STACK, []),
        ("crashes-at-exit", SMALL_STACK, ["native-crash"]),
        ("leaves-temporary-files", CHURN, ["file-leak"]),
        ("one-cache-file", CHURN, []),
        ("spins", {"rests": True, "duration": 0.1}, ["idle-cpu"]),
        ("spins-briefly", {"rests": True, "duration": 0.1}, []),
    ],
)
def test_only_what_would_hurt_a_user_is_a_finding(planted, name, scenario, kinds):
    assert [each.kind for each in planted(name, **scenario)] == kinds


BACKEND = """
import atexit, ctypes, os, threading, time
{top}
class Doubler:
    def run(self, inputs):
        {call}
        return [2 * inputs["x"]]
def load(path, options):
    time.sleep(0.05 * (threading.current_thread() is threading.main_thread()))
    return Doubler()
"""


def python(rig, top="", call="pass", **scenario):
    return findings(rig, rig.job(backend=BACKEND.format(top=top, call=call), **scenario))


def test_native_code_in_a_python_worker_is_guarded(rig):
    overrun = "block = ctypes.create_string_buffer(4096); ctypes.memset(block, 1, 4100)"
    (finding,) = python(rig, call=overrun, guard=True)
    assert finding.kind == "memory-error"
    assert "past the end of a block of 4096 bytes" in finding.message


def test_an_overrun_in_memset_is_traced_to_its_caller_by_a_readable_name(rig, require):
    source = """#include <string.h>
    namespace fast { int clear(char *block, size_t size) { memset(block, 0, size); return 0; } }"""
    library = rig.folder / "libfast.so"
    command = [require("g++"), "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    top = f"clear = ctypes.CDLL({str(library)!r})._ZN4fast5clearEPcm"
    call = "clear(ctypes.create_string_buffer(4096), 4100)"
    (finding,) = python(rig, top, call, guard=True)
    assert finding.message.endswith("seems to be called from fast::clear (libfast.so)")


def test_a_python_workers_exit_is_whole_where_it_has_a_life(rig):
    (finding,) = python(rig, "atexit.register(os.abort)", rests=True)
    assert "SIGABRT while exiting" in finding.message


def test_first_calls_wait_for_the_slowest_load(rig):
    notes = rig.folder / "notes"
    top = f"notes = open({str(notes)!r}, 'a', buffering=1); loads = []"
    backend = BACKEND.format(top=top, call="notes.write(f'{len(loads)}\\n')").replace(
        "    return Doubler()", "    loads.append(1)\n    return Doubler()"
    )
    job = rig.job(backend=backend, lanes=3, restart_every=2, together=True, disturb=True)
    assert rig.judge(job).metrics.process_starts == 3
    assert set(notes.read_text().split()) == {"3"}


@pytest.fixture
def with_new_shapes(rig):
    stream = [[[rows, 4]] for rows in range(99, 39, -1)]
    (path := rig.folder / "new-shapes.json").write_text(json.dumps(stream))
    rig.workload = rig.workload.but(new_shapes=path)
    return {"vary_shapes": True, "new_shapes": 0.75, "duration": 0.3}


def test_each_new_shape_comes_once_and_is_not_counted_as_checked(rig, with_new_shapes):
    notes = rig.folder / "notes"
    top = f"notes = open({str(notes)!r}, 'a', buffering=1)"
    backend = BACKEND.format(top=top, call="print(len(inputs['x']), file=notes)")
    metrics = rig.judge(rig.job(backend=backend, lanes=2, **with_new_shapes)).metrics
    new = [rows for rows in map(int, notes.read_text().split()) if rows != 3]
    assert new == list(range(99, 39, -1))[: len(new)]
    assert metrics.inferences - metrics.checked == metrics.new_shapes == len(new) > 0


def test_a_failure_at_a_new_shape_names_it(rig, with_new_shapes):
    (finding,) = python(rig, call="len(inputs['x']) == 98 and os.abort()", **with_new_shapes)
    assert "in an inference on lane 0 with inputs of shape 98,4," in finding.message


def test_a_worker_that_the_guard_cannot_reach_is_skipped_with_the_reason(rig):
    job = rig.job(backend=BACKEND.format(top="", call="pass"), guard=True)
    aloof = job.worker.but(argv=["env", "-u", "LD_PRELOAD", sys.executable, *job.worker.argv[1:]])
    with pytest.raises(NotApplicableError, match="cannot be guarded"):
        rig.observe(job.but(worker=aloof))


def test_the_guard_builds_for_android(rig):
    phone = DeviceFacts(abi="arm64-v8a", android=True)
    script = rig.job(backend="load = None").worker
    assert b"libdl.so" in guarding.preloaded(script, phone).read_bytes()


def test_a_library_that_binds_to_the_c_library_first_is_no_memory_error(rig, require):
    source = "#include <stdlib.h>\nvoid drop(void *block) { free(block); }"
    library = rig.folder / "libdeep.so"
    command = [require("gcc"), "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    top = (
        f"deep, own = ctypes.CDLL({str(library)!r}, os.RTLD_DEEPBIND), ctypes.CDLL(None)\n"
        "own.malloc.restype = ctypes.c_void_p"
    )
    assert python(rig, top, "deep.drop(ctypes.c_void_p(own.malloc(4096)))", guard=True) == ()
