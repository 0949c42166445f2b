"""Mutated caches for the Python readers, to which damage is a result and never an exception."""

import random
from collections import Counter
from contextlib import suppress
from itertools import count

from harness.core.errors import UsageError
from harness.formats import State, inspect_file
from harness.formats.intree_cache import CacheIdentity, cache_identity
from tests.runtime.engine.cache_files import assembled
from tests.runtime.engine.fuzzing_caches import mutated

IDENTITY = CacheIdentity(runtime="0.4", soc="acme,one", abi="arm64-v8a", isa="neon", model="12ab")
CACHE = assembled(
    IDENTITY.model_dump(),
    {"cpu/0/weights": bytes(range(200)), "cpu/1/weights": bytes(640), "opencl/a": b"ELF" * 99},
)


def fuzz(folder, seed, files):
    """How many files were found in each state."""
    rng, outcomes, path = random.Random(seed), Counter(), folder / "fuzzed.hcc"
    for _ in range(files):
        path.unlink(missing_ok=True)
        path.write_bytes(mutated(CACHE, rng))
        found = inspect_file(path)
        assert bool(found.problem) == (found.state != State.WHOLE)
        assert (found.missing_bytes > 0) == (found.state == State.TRUNCATED)
        found.model_dump_json()
        with suppress(UsageError):
            assert cache_identity(path).soc == found.details["soc"]
        outcomes[found.state] += 1
    return outcomes


def batches(folder):
    for seed in count(1):
        yield fuzz(folder, seed, 2000)
