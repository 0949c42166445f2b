"""What the converter's fuzzers share: a damaged model is converted or refused, and nothing else."""

import random
import re
import resource
import shutil
import time
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from harness.runtime.opt import ConversionError, nb, read_model
from harness.runtime.opt.conversion import convert
from tests.runtime import nb_bytes
from tests.runtime.opt.paddle_exports import exports

BATCH = 20
NUMBERS = (0, 1, 2, 3, 4, -1, -2, -7, 255, 65536, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, -(2**63))
REALS = (0.0, -1.0, 0.5, 1e-40, 1e30, float("inf"), float("nan"))

_NETWORKS = ("layers", "tensors", "transformer", "quantisation_aware")
_MOST_BYTES, _HANG_SECONDS = 400 << 20, 10


def flip_bytes(data, dice):
    damaged = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        at, kind = dice.randrange(len(damaged)), dice.randrange(10)
        if kind < 8:
            damaged[at] = dice.choice([0, 1, 2, 5, 127, 255, dice.randrange(256)])
        elif kind == 8:
            damaged[at:at] = damaged[at : at + dice.randint(1, 40)]
        else:
            del damaged[at + 1 :]
    return bytes(damaged)


def change_a_field(message, dice):
    """Still protobuf, so that the damage gets past the parser."""
    field, value = dice.choice(message.ListFields())
    repeated = hasattr(value, "extend")
    index = dice.randrange(len(value)) if repeated else None
    old = value[index] if repeated else value
    if field.message_type and old.ListFields() and dice.random() < 0.95:
        change_a_field(old, dice)
    elif field.message_type or dice.random() < 0.1:
        message.ClearField(field.name) if not repeated else value.pop(index)
    else:
        with suppress(ValueError):  # It does not fit the field.
            if repeated:
                value[index] = _other(old, dice)
            else:
                setattr(message, field.name, _other(old, dice))


def _other(value, dice):
    if isinstance(value, str | bytes):
        return value[:-1] + dice.choice([value[:0], value[:1], value[-2:-1]])
    return dice.choice(REALS if isinstance(value, float) else NUMBERS)


@contextmanager
def bounded(what):
    """Too much memory raises `MemoryError`."""
    used = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10
    before, start = resource.getrlimit(resource.RLIMIT_DATA), time.thread_time()
    resource.setrlimit(resource.RLIMIT_DATA, (used + _MOST_BYTES, before[1]))
    try:
        yield
        assert time.thread_time() - start < _HANG_SECONDS
    except Exception as error:
        error.add_note(f"found by {what}")
        raise
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def paddle_files(format, name, folder):
    """That file in a copy of each network."""
    return [shutil.copytree(exports(format) / each, folder / each) / name for each in _NETWORKS]


def conversions(files, damage):
    """The outcomes of one seeded batch after another, each model with one of `files` damaged."""
    whole = {file: file.read_bytes() for file in files}
    for first in count(0, BATCH):
        outcomes = Counter()
        for seed in range(first, first + BATCH):
            dice = random.Random(seed)
            file = dice.choice(files)
            file.write_bytes(damage(whole[file], dice))
            with bounded(f"seed {seed}, in {file}"):
                outcomes[_outcome(file.parent, dice.choice(["float32", "int8"]))] += 1
        yield outcomes


def _outcome(folder, weights):
    try:
        data = nb_bytes.write(convert(read_model(folder), weights=weights), "test")
    except ConversionError as error:
        assert str(folder) in str(error)
        return "refused"
    assert nb.describe(data).state == "whole"
    return "converted"
