"""Runtimes with no defect, several with habits that look like one.

Each computes sigmoid(x @ WEIGHTS) in two stages, with a wait between them that stands for an
accelerator's, so that many can run side by side.
"""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

WIDTH = 32
WEIGHTS = np.cos(np.arange(WIDTH * WIDTH, dtype=np.float32) ** 2 % 97).reshape(WIDTH, WIDTH) / 2


def ballast(size):
    """Memory that is really in use."""
    return b"\1" * size


class Plain:
    thread_safe = True
    wait = 0.002

    def __init__(self, path, options):
        self.path, self.options, self.calls = path, options, 0
        Path(path).read_bytes()
        time.sleep(2 * self.wait)

    def run(self, inputs):
        self.calls += 1
        hidden = self.multiply(inputs["x"])
        time.sleep(self.wait)
        return [self.activate(hidden)]

    def multiply(self, x):
        return x @ WEIGHTS

    def activate(self, hidden):
        return 1 / (1 + np.exp(-hidden))

    def clone(self):
        return type(self)(self.path, self.options)


class FillingCache(Plain):
    """Keeps 64 kB for each of the process's first 800 calls."""

    cache = []

    def multiply(self, x):
        if len(self.cache) < 800:
            self.cache.append(ballast(64 << 10))
        return super().multiply(x)


class FillingPools(Plain):
    """Opens up to 40 files and starts up to 12 threads, one every few calls, and frees them."""

    def __init__(self, path, options):
        super().__init__(path, options)
        self.files, self.closing = [], threading.Event()

    def multiply(self, x):
        if self.calls % 10 == 0 and len(self.files) < 40:
            self.files.append(Path(self.path).open("rb"))  # noqa: SIM115
        if self.calls % 30 == 0 and self.calls <= 360:
            threading.Thread(target=self.closing.wait).start()
        return super().multiply(x)

    def close(self):
        self.closing.set()
        for file in self.files:
            file.close()


class Sawtooth(Plain):
    """Gathers 20 kB a call, and lets it all go every 150 calls."""

    garbage = ()

    def multiply(self, x):
        self.garbage = (*self.garbage, ballast(20_000)) if self.calls % 150 else ()
        return super().multiply(x)


class SlowStart(Plain):
    """Compiles for a second at the first call, and is slow for the next hundred."""

    served = 0

    def multiply(self, x):
        SlowStart.served += 1
        time.sleep(1 if self.served == 1 else 0.004 if self.served < 100 else 0)
        return super().multiply(x)


class Jittery(Plain):
    """Has stalls, a wide spread of latencies, and rounding noise within the tolerance."""

    def multiply(self, x):
        time.sleep(0.3 if random.random() < 0.002 else random.expovariate(1000))
        return super().multiply(x) * np.float32(1 + random.uniform(-1e-4, 1e-4))


class Throttled(Plain):
    """Stands for a device that heats up: for 20 s on end, every process gets slower alike."""

    def multiply(self, x):
        time.sleep(time.monotonic() % 20 / 2000)
        return super().multiply(x)


class Pooled(Plain):
    """Has a thread pool, and a buffer for each of the last 16 shapes that it has seen."""

    def __init__(self, path, options):
        super().__init__(path, options)
        self.pool, self.plans = ThreadPoolExecutor(options["threads"]), {}

    def multiply(self, x):
        self.plans = dict([*self.plans.items()][-15:]) | {x.shape: ballast(1 << 20)}
        parts = np.array_split(x, self.options["threads"], axis=1)
        return np.concatenate(list(self.pool.map(super().multiply, parts)), axis=1)

    def close(self):
        self.pool.shutdown()


SOUND = (Plain, FillingCache, FillingPools, Sawtooth, SlowStart, Jittery, Throttled, Pooled)
