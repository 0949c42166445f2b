"""Mutates a sound cache, mostly with its checksums repaired, and has the engine load and run it."""

import random
import struct
from collections import Counter
from itertools import count

from harness.formats import State, intree_cache
from harness.runtime.opt.versions import VERSION
from tests.runtime import nb_bytes
from tests.runtime.engine.cache_files import X, assembled, packed_graph, resealed, taken_apart
from tests.runtime.engine.driver import Driver, EngineError, Status, sanitized

_EDGES = (0, 1, 63, 64, 65, 128, 4096, 2**26, 2**31, 2**32 - 64, 2**32 - 1, 2**63, 2**64 - 63)
_WORDS = ("", "portable", "avx2", "avx512", "neon", "none", "%s%n", "=\n=", "\0", "é" * 300)


def _patched(data, rng):
    """Numbers and names in the header, the identity and the directory."""
    _, _, identity_size, _, entries, *_ = intree_cache.HEADER.unpack_from(data)
    start, data = intree_cache.HEADER.size + identity_size, bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4))):
        record = start + rng.randrange(entries) * intree_cache.RECORD.size
        at, size = rng.choice(((8, 4), (12, 4), (16, 8), (24, 4), (record, 8), (record, 8)))
        near = int.from_bytes(data[at : at + size], "little") + rng.choice((-64, -4, -1, 1, 4, 64))
        match rng.randrange(4):
            case 0 | 1:
                number = rng.choice((near, rng.choice(_EDGES))) % 2**64
                data[at : at + size] = struct.pack("<Q", number)[:size]
            case 2:
                data[rng.randrange(8, record + intree_cache.RECORD.size)] = rng.randrange(256)
            case 3:
                at = rng.choice((rng.randrange(intree_cache.HEADER.size, start), record + 12))
                data[at : at + 52] = rng.choice((b"a", b"\n", b"=", b"\xff")) * 52
    return resealed(bytes(data))


def _reassembled(data, rng):
    """A well-formed file with hostile content, which gets past the parser to the kernels."""
    identity, entries = taken_apart(data)
    name, other = rng.choices(list(entries), k=2)
    size = len(entries[name])
    match rng.randrange(6):
        case 0:
            identity[rng.choice(["isa", *identity])] = rng.choice(_WORDS)
        case 1:
            entries[name] = rng.randbytes(rng.choice((0, size - 4, size + 4, rng.randrange(size))))
        case 2:
            entries[name], entries[other] = entries[other], entries.pop(name)
        case 3:
            entries = dict(rng.sample(list(entries.items()), len(entries) - rng.randrange(2)))
        case 4:
            entries[name] = rng.choice((b"\xff", b"\x80", b"\x7f")) * size
        case 5:
            entries = {name: rng.randbytes(len(value)) for name, value in entries.items()}
    return assembled(identity, entries)


def _damaged(data, rng):
    at = rng.randrange(rng.choice((80, 1000, len(data))))
    return data[:at] + rng.choice((b"", rng.randbytes(1) + data[at + 1 :], data[at // 2 :]))


def mutated(data, rng):
    return rng.choice((_patched, _patched, _reassembled, _reassembled, _damaged))(data, rng)


def fuzz(engine, seed, files):
    """How many caches were used, and how many refused in each way.

    A crash or a sanitizer's report raises, and so does a verdict that `inspect` does not share.
    """
    rng, outcomes = random.Random(seed), Counter()
    path, model = engine.folder / "model.hcc", nb_bytes.write(packed_graph(), VERSION)
    path.unlink(missing_ok=True)
    engine.ask("cache", path.name)
    engine.ask("cache-required", 0)
    engine.load(model)
    sound = path.read_bytes()
    for _ in range(files):
        data = mutated(sound, rng)
        path.unlink()
        path.write_bytes(data)
        engine.ask("cache-required", int(rng.random() < 0.8))
        try:
            engine.ask("load", engine.isa, 1, "model.nb")
            engine.run(X)
            outcome = engine.ask("cache-state")
        except EngineError as error:
            assert error.status == Status.CACHE_MISMATCH
            outcome = error.message.split(": ")[1]
        if outcome in ("used", "cache damaged") and data.startswith(intree_cache.MAGIC):
            assert (intree_cache.InTreeCache().inspect(data, path).state == State.WHOLE) == (
                outcome == "used"
            )
        outcomes[outcome] += 1
    return outcomes


def batches(folder):
    with Driver([sanitized("address,undefined,float-cast-overflow")], folder) as engine:
        for seed in count(1):
            yield fuzz(engine, seed, 500)
