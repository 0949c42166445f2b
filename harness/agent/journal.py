"""The agent's events, gathered as they come into an observation."""

import json
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from harness.agent.prepared import Prepared
from harness.agent.tensors import decode, difference
from harness.core.build import Capability
from harness.core.compiled import CacheState
from harness.core.errors import LabError
from harness.core.observation import (
    Answer,
    Control,
    Event,
    Failure,
    Mismatch,
    Observation,
    Phase,
    Tick,
    Usage,
)
from harness.core.programs import SIGNALS_FROM_OUTSIDE
from harness.core.scenario import MAX_LANES, Fault


class _Pulse(Event):
    inferences: int


class _Notes(Event):
    text: str
    faulted: bool


class _Log(Event):
    text: str
    worker: Annotated[int, Field(ge=0, le=MAX_LANES)]


class _Consult(Event):
    file: Annotated[str, Field(pattern=r"^order-\d+$")]


class _Strikes(Event):
    fault: Fault
    strikes: int


class _End(Event):
    reason: Literal["done", "failed", "not-applicable", "cancelled"]
    agent_resident: int | None = None


_EVENTS: dict[str, type[Event]] = {
    "pulse": _Pulse,
    "log": _Log,
    "notes": _Notes,
    "consult": _Consult,
    "fault": _Strikes,
    "end": _End,
    "tick": Tick,
    "usage": Usage,
    "failure": Failure,
    "control": Control,
    "wrong": Answer,
    "kept": Answer,
}


def _damaged(what: object) -> LabError:
    return LabError(
        f"the agent's events arrived damaged ({str(what)[:120]}). Check the device's storage, and "
        "that its shell prints nothing when it starts.",
        kind="agent-lost",
    )


def _parsed(line: bytes) -> tuple[str, Event]:
    try:
        fields = json.loads(line.decode(errors="replace"))
        name = fields.pop("event")
        return name, _EVENTS[name].model_validate(fields)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise _damaged(line) from None


def _outputs(answer: Answer, tensors: bytes) -> list[np.ndarray] | None:
    """None unless they arrived whole."""
    if not (0 <= answer.offset <= len(tensors) and answer.count <= len(tensors)):
        return None if answer.count else []
    try:
        return decode(tensors, answer.offset, answer.count)
    except (struct.error, OverflowError):
        return None


class Journal:
    """Writes the raw logs into `folder`, and holds only events whose number is bounded."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.offset = 0  # in the agent's file, of the first line not yet taken
        self.inferences = 0
        self.ended = False
        self._log = ""  # the agent sends only so much of it
        self._events: dict[str, list[Any]] = defaultdict(list)

    def take(self, content: bytes) -> Iterator[str]:
        """Take the whole lines of what was read at `offset`. Gives the orders that are awaited."""
        for line in content.split(b"\n")[:-1]:
            self.offset += len(line) + 1
            name, event = _parsed(line)
            if isinstance(event, _Pulse):
                self.inferences = event.inferences
            elif isinstance(event, _Log):
                self._append(f"worker-{event.worker}.log", event.text.encode(errors="replace"))
                self._log += event.text
            else:
                self._append("events.jsonl", line + b"\n")
                self._events[name].append(event)
                self.ended |= name == "end"
                if isinstance(event, _Consult):
                    yield event.file

    def _append(self, name: str, content: bytes) -> None:
        with (self.folder / name).open("ab") as file:
            file.write(content)

    @property
    def has_tensors(self) -> bool:
        return bool(self._events["wrong"] or self._events["kept"])

    @property
    def shows_a_defect(self) -> bool:
        """Whether the runtime has failed, in a way that neither a fault nor the lab explains."""
        ours = [each for each in self._events["failure"] if each.signal not in SIGNALS_FROM_OUTSIDE]
        return any(each.phase != Phase.FAULT for each in (*self._events["wrong"], *ours))

    def so_far(self) -> Observation:
        events = self._events
        # What loads have said of themselves, and whether a fault was at work.
        notes = [
            (dict(note.partition("=")[::2] for note in each.text.split("\t")), each.faulted)
            for each in events["notes"]
        ]
        places = [(said.get("place", "cpu"), faulted) for said, faulted in notes]
        states = (said.get("cache") for said, _ in notes)
        consults = [each.at for each in events["consult"]]
        end = next(iter(events["end"]), None)
        return Observation.model_validate(
            {
                "ending": end and end.reason,
                "agent_resident": end and end.agent_resident,
                "consulted": consults[-1] if consults and end and end.reason == "done" else None,
                "ticks": events["tick"],
                "usage": events["usage"],
                "failures": events["failure"],
                "controls": events["control"],
                "strikes": {each.fault: each.strikes for each in events["fault"]},
                "declared": {
                    name: said[name] != "0"
                    for said, _ in notes
                    for name in said.keys() & Capability
                },
                "places": [place for place, faulted in places if not faulted],
                "faulted_places": [place for place, faulted in places if faulted],
                "cache_states": {each: 0 for each in states if each in set(CacheState)}.keys(),
                "log": self._log,
            }
        )

    def observation(self, prepared: Prepared, tensors: bytes) -> Observation:
        """With the answers that the agent saved in `tensors`, which become `.npy` files."""
        wrong = self._events["wrong"]
        kept = {each.sample: _outputs(each, tensors) for each in self._events["kept"]}
        firsts = [kept.get(sample) for sample in range(len(prepared.model.workload.samples))]
        whole = [outputs for outputs in firsts if outputs is not None]
        return self.so_far().but(
            mismatches=[
                self._mismatch(prepared, n, each, tensors) for n, each in enumerate(wrong, 1)
            ],
            outputs=[self._save(f"outputs/sample-{i}", each) for i, each in enumerate(whole)]
            if tensors and len(whole) == len(firsts)
            else (),
        )

    def _save(self, stem: str, outputs: list[np.ndarray]) -> list[Path]:
        files = []
        for number, array in enumerate(outputs):
            files.append(self.folder / f"{stem}-output-{number}.npy")
            files[-1].parent.mkdir(exist_ok=True)
            np.save(files[-1], array)
        return files

    def _mismatch(
        self, prepared: Prepared, number: int, answer: Answer, tensors: bytes
    ) -> Mismatch:
        workloads = [each.workload for each in prepared.models]
        samples = [(workload, each) for workload in workloads for each in workload.samples]
        if not 0 <= answer.sample < len(samples):
            raise _damaged(answer)
        workload, sample = samples[answer.sample]
        if (outputs := _outputs(answer, tensors)) is None:
            lost = "the device was lost before the answer could be fetched"
            return Mismatch(answer=answer, sample=sample.name, difference=lost)

        def against(goldens: tuple[Path, ...]) -> str | None:
            return difference(outputs, [np.load(path) for path in goldens], workload.tolerance)

        words = against(sample.goldens) or "it is just outside the tolerance"
        others = (each for each in workload.samples if each != sample)
        if twin := next((each for each in others if not against(each.goldens)), None):
            words += f". It is the right answer to another input, {twin.name}"
        files = self._save(f"wrong-{number}", outputs)
        return Mismatch(answer=answer, sample=sample.name, difference=words, files=tuple(files))
