"""Runtimes with one defect each, and the finding that names it."""

import ctypes
import itertools
import mmap
import os
import random
import threading
import time

import numpy as np

from benchmarks.planted.sound import WEIGHTS, Plain, ballast

DEFECTS = {}
_process_calls, _process_loads = itertools.count(1), itertools.count(1)
_kept = []
_state = {}
_lock_a, _lock_b = threading.Lock(), threading.Lock()
_libc = ctypes.CDLL(None)


def planted(kind):
    def register(runtime):
        DEFECTS[runtime] = kind
        return runtime

    return register


def segfault():
    ctypes.string_at(8)


# Races


@planted("wrong-output")
class GlobalScratch(Plain):
    def multiply(self, x):
        _state["scratch"] = x @ WEIGHTS

    def activate(self, _):
        return super().activate(_state["scratch"])


@planted("wrong-output")
class NotReallyThreadSafe(Plain):
    def multiply(self, x):
        self.scratch = x @ WEIGHTS

    def activate(self, _):
        return super().activate(self.scratch)


@planted("wrong-output")
class ClonesShareScratch(NotReallyThreadSafe):
    thread_safe = False

    def clone(self):
        twin = super().clone()
        twin.__dict__ = self.__dict__
        return twin


@planted("wrong-output")
class WeightsInThreadLocal(Plain):
    def __init__(self, path, options):
        super().__init__(path, options)
        self.local = threading.local()
        self.local.weights = WEIGHTS

    def multiply(self, x):
        return x @ getattr(self.local, "weights", 0 * WEIGHTS)


@planted("wrong-output")
class LoadsShareABuffer(Plain):
    def __init__(self, path, options):
        _state["reader"] = self
        super().__init__(path, options)
        self.weights = WEIGHTS if _state["reader"] is self else WEIGHTS.T

    def multiply(self, x):
        return x @ self.weights


@planted("native-crash")
class UnloadFreesWhatOthersUse(Plain):
    def multiply(self, x):
        _state["table"] = True
        return x @ WEIGHTS

    def activate(self, hidden):
        if not _state["table"]:
            segfault()
        return super().activate(hidden)

    def close(self):
        _state["table"] = False


# Corruption, and state carried between calls


@planted("wrong-output")
class RareBitFlip(Plain):
    def activate(self, hidden):
        y = super().activate(hidden)
        if random.random() < 1 / 2000:
            y.reshape(-1).view(np.uint32)[random.randrange(y.size)] ^= 1 << 30
        return y


@planted("wrong-output")
class NanAfterManyCalls(Plain):
    def activate(self, hidden):
        if self.calls == 1024:
            hidden[0, -1, -1] = np.nan
        return super().activate(hidden)


@planted("wrong-output")
class FirstCallUninitialised(Plain):
    def multiply(self, x):
        return x @ WEIGHTS + np.float32(self.calls == 1)


@planted("wrong-output")
class SometimesStale(Plain):
    def multiply(self, x):
        if self.calls % 300 or self.calls < 2:
            self.last = x
        return self.last @ WEIGHTS

    thread_safe = False


@planted("wrong-output")
class DriftingWeights(Plain):
    def multiply(self, x):
        return x @ WEIGHTS + np.float32(self.calls * 6e-6)


@planted("wrong-output")
class DirtyAfterShrinking(Plain):
    rows = 0

    def multiply(self, x):
        hidden = x @ WEIGHTS
        hidden[0, -1] += x.shape[1] < self.rows
        self.rows = x.shape[1]
        return hidden


@planted("native-crash")
class PlannedForTheFirstShape(Plain):
    def multiply(self, x):
        if x.size > 1.5 * self.__dict__.setdefault("planned", x.size):
            segfault()
        return x @ WEIGHTS


@planted("wrong-output")
class ThreeThreadsDropARow(Plain):
    def multiply(self, x):
        hidden = x @ WEIGHTS
        hidden[0, -1] *= self.options["threads"] != 3
        return hidden


@planted("wrong-output")
class WidensItsType(Plain):
    def multiply(self, x):
        return (x @ WEIGHTS).astype(np.float64 if self.calls > 500 else np.float32)


# Leaks


@planted("memory-leak")
class LeaksEachCall(Plain):
    def multiply(self, x):
        _kept.append(ballast(100_000))
        return x @ WEIGHTS


@planted("memory-leak")
class LeaksALittle(Plain):
    def multiply(self, x):
        _kept.append(ballast(300))
        return x @ WEIGHTS


@planted("memory-leak")
class LeaksSeldom(Plain):
    def multiply(self, x):
        if next(_process_calls) % 400 == 0:
            _kept.append(ballast(1 << 20))
        return x @ WEIGHTS


@planted("memory-leak")
class LeaksEachLoad(Plain):
    def close(self):
        _kept.append(ballast(8000))


@planted("memory-leak")
class LeaksEachClone(Plain):
    def clone(self):
        _kept.append(ballast(30_000))
        return super().clone()


@planted("memory-leak")
class LeaksEachReshape(Plain):
    shape = None

    def multiply(self, x):
        if self.shape not in (None, x.shape):
            _kept.append(ballast(10_000))
        self.shape = x.shape
        return x @ WEIGHTS


@planted("memory-leak")
class LeaksMappings(Plain):
    def close(self):
        _kept.append(mmap.mmap(-1, 1 << 20))


@planted("descriptor-leak")
class LeaksTheModelFile(Plain):
    def __init__(self, path, options):
        super().__init__(path, options)
        os.open(path, os.O_RDONLY)


@planted("descriptor-leak")
class LeaksAPipeNowAndThen(Plain):
    def multiply(self, x):
        if self.calls % 200 == 0:
            os.pipe()
        return x @ WEIGHTS


@planted("thread-leak")
class LeaksItsPool(Plain):
    def __init__(self, path, options):
        super().__init__(path, options)
        threading.Thread(target=threading.Event().wait).start()


@planted("thread-leak")
class LeaksAThreadNowAndThen(Plain):
    def multiply(self, x):
        if self.calls % 100 == 0:
            threading.Thread(target=threading.Event().wait).start()
        return x @ WEIGHTS


# Late crashes


@planted("native-crash")
class CrashesAfterManyCalls(Plain):
    def multiply(self, x):
        if next(_process_calls) == 4096:
            segfault()
        return x @ WEIGHTS


@planted("native-crash")
class AbortsAfterManyLoads(Plain):
    def __init__(self, path, options):
        super().__init__(path, options)
        if next(_process_loads) == 256:
            os.abort()


@planted("native-crash")
class DoubleFreeOnUnload(Plain):
    def close(self):
        if self.calls > 100:
            _libc.malloc.restype = ctypes.c_void_p
            block = ctypes.c_void_p(_libc.malloc(64))
            _libc.free(block)
            _libc.free(block)


# Deadlocks


@planted("hang")
class LocksInTwoOrders(Plain):
    def multiply(self, x):
        with _lock_a, _lock_b:
            return x @ WEIGHTS

    def close(self):
        with _lock_b:
            time.sleep(0.0002)
            with _lock_a:
                pass


@planted("hang")
class OneLaneMissesItsWakeUp(Plain):
    def multiply(self, x):
        if next(_process_calls) == 3000:
            threading.Event().wait()
        return x @ WEIGHTS


@planted("hang")
class SpinsForEver(Plain):
    def __init__(self, path, options):
        super().__init__(path, options)
        if next(_process_loads) == 200:
            while True:
                pass


# Creeping latency


@planted("slowdown")
class CreepsWithCalls(Plain):
    def multiply(self, x):
        time.sleep(self.calls * 1e-6)
        return x @ WEIGHTS


@planted("slowdown")
class FallsOffItsFastPath(Plain):
    def multiply(self, x):
        time.sleep(0.002 * (next(_process_calls) > 300))
        return x @ WEIGHTS


@planted("slowdown")
class LoadsCreep(Plain):
    def __init__(self, path, options):
        super().__init__(path, options)
        time.sleep(next(_process_loads) * 2e-5)
