"""Damages what a real agent wrote, and has the host's journal read it in pieces."""

import random
import shutil
from collections import Counter
from itertools import count
from unittest.mock import patch

from harness.agent.execute import recall
from harness.agent.journal import Journal
from harness.agent.lab_faults import runtimes_own
from harness.core.device import Device
from harness.core.errors import LabError
from harness.devices.connect import connect
from tests.agent.conftest import Rig
from tests.agent.mutations import mutated

_CASES = (
    {"defect": "nan", "at": 2},
    {"defect": "crash", "at": 2, "lanes": 2},
    {"duration": 0.05, "checks": ("memory-leak",)},
    {"duration": 0.05, "faults": ("flip",)},
)
_CONTROL = b'{"event":"control","at":9,"call":"run","fresh":1,"sample":0,"took":5}\n'


def _recorded(rig, job):
    """The agent's two files, as the host fetched them."""
    files, read = {"events": b"", "tensors": b""}, rig.connection.read

    def noting(remote, offset=0):
        name, content = remote.rpartition("/")[2], read(remote, offset)
        files[name] = files.get(name, b"")[:offset] + content
        return content

    with patch.object(rig.connection, "read", noting):
        rig.observe(job)
    return job, _CONTROL + files["events"], files["tensors"]


def _damaged(tensors, rng):
    at = rng.randint(0, len(tensors)) // 8 * 8
    number = rng.choice((0, 1, 9, 64, -1, 2**31, 2**62, rng.getrandbits(63)))
    word = number.to_bytes(8, "little", signed=True)
    return rng.choice((tensors[:at], tensors[:at] + word + tensors[at + 8 :]))


def _outcome(job, events, tensors, folder, rng):
    folder.mkdir()
    journal, outcome = Journal(folder), "read"
    try:
        for end in (rng.randint(0, len(events)), len(events)):
            for order in journal.take(events[journal.offset : end]):
                assert "/" not in order
    except LabError:
        outcome = "refused"
    try:
        # What came before the damage still counts, if it shows a defect.
        runtimes_own(journal.observation(job, tensors))
        recall(folder)
    except LabError:
        outcome = "refused"
    shutil.rmtree(folder)
    return outcome


def batches(folder):
    """Any error but a LabError is a finding."""
    with connect(Device(name="local", transport="local", workdir=f"{folder}/device")) as device:
        rig = Rig(device, folder)
        cases = [_recorded(rig, rig.job(**each)) for each in _CASES]

    def one(rng):
        job, events, tensors = rng.choice(cases)
        if rng.random() < 0.3:
            return _outcome(job, events, _damaged(tensors, rng), folder / "read", rng)
        return _outcome(job, mutated(events, b"\n", rng), tensors, folder / "read", rng)

    for rng in map(random.Random, count(1)):
        yield Counter(one(rng) for _ in range(160))
