"""The agent's events, gathered as they come into an observation."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from harness.agent.job import Job
from harness.agent.tensors import decode, difference
from harness.core.build import Capability
from harness.core.compiled import CacheState
from harness.core.observation import Answer, Mismatch, Observation, Phase
from harness.core.programs import SIGNALS_FROM_OUTSIDE


class Journal:
    """Writes the raw logs into `folder`, and holds only events whose number is bounded."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.offset = 0  # in the agent's file, of the first line not yet taken
        self.inferences = 0
        self.ended = False
        self._log = ""  # the agent sends only so much of it
        self._events: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def take(self, content: bytes) -> Iterator[str]:
        """Take the whole lines of what was read at `offset`. Gives the orders that are awaited."""
        for line in content.split(b"\n")[:-1]:
            self.offset += len(line) + 1
            event = json.loads(line.decode(errors="replace"))
            name = event.pop("event")
            if name == "pulse":
                self.inferences = event["inferences"]
            elif name == "log":
                self._append(f"worker-{event['worker']}.log", event["text"].encode())
                self._log += event["text"]
            else:
                self._append("events.jsonl", line + b"\n")
                self._events[name].append(event)
                self.ended |= name == "end"
                if name == "consult":
                    yield event["file"]

    def _append(self, name: str, content: bytes) -> None:
        with (self.folder / name).open("ab") as file:
            file.write(content)

    @property
    def has_tensors(self) -> bool:
        return bool(self._events["wrong"] or self._events["kept"])

    @property
    def shows_a_defect(self) -> bool:
        """Whether the runtime has failed, in a way that neither a fault nor the lab explains."""
        return any(
            event["phase"] != Phase.FAULT and event.get("signal") not in SIGNALS_FROM_OUTSIDE
            for event in (*self._events["wrong"], *self._events["failure"])
        )

    def so_far(self) -> Observation:
        events = self._events
        # What loads have said of themselves, and whether a fault was at work.
        notes = [
            (dict(note.partition("=")[::2] for note in each["text"].split("\t")), each["faulted"])
            for each in events["notes"]
        ]
        places = [(said.get("place", "cpu"), faulted) for said, faulted in notes]
        states = (said.get("cache") for said, _ in notes)
        consults = [each["at"] for each in events["consult"]]
        end = events["end"][0] if self.ended else {}
        return Observation.model_validate(
            {
                "ending": end.get("reason"),
                "agent_resident": end.get("agent_resident"),
                "consulted": consults[-1] if consults and end.get("reason") == "done" else None,
                "ticks": events["tick"],
                "usage": events["usage"],
                "failures": events["failure"],
                "controls": events["control"],
                "strikes": {each["fault"]: each["strikes"] for each in events["fault"]},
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

    def observation(self, job: Job, tensors: bytes) -> Observation:
        """With the answers that the agent saved in `tensors`, which become `.npy` files."""
        wrong = [Answer(**event) for event in self._events["wrong"]]
        kept = {event["sample"]: Answer(**event) for event in self._events["kept"]}
        samples = range(len(job.workload.samples))
        return self.so_far().but(
            mismatches=[self._mismatch(job, n, each, tensors) for n, each in enumerate(wrong, 1)],
            outputs=[self._save(f"outputs/sample-{i}", kept[i], tensors) for i in samples]
            if tensors and kept.keys() >= set(samples)
            else (),
        )

    def _save(self, stem: str, answer: Answer, tensors: bytes) -> list[Path]:
        files = []
        for number, array in enumerate(decode(tensors, answer.offset, answer.count)):
            files.append(self.folder / f"{stem}-output-{number}.npy")
            files[-1].parent.mkdir(exist_ok=True)
            np.save(files[-1], array)
        return files

    def _mismatch(self, job: Job, number: int, answer: Answer, tensors: bytes) -> Mismatch:
        workloads = [subject.workload for subject in job.subjects]
        workload, sample = [(w, each) for w in workloads for each in w.samples][answer.sample]
        if answer.count and not tensors:
            lost = "the device was lost before the answer could be fetched"
            return Mismatch(answer=answer, sample=sample.name, difference=lost)
        outputs = decode(tensors, answer.offset, answer.count)

        def against(goldens: tuple[Path, ...]) -> str | None:
            return difference(outputs, [np.load(path) for path in goldens], workload.tolerance)

        words = against(sample.goldens) or "it is just outside the tolerance"
        others = (each for each in workload.samples if each != sample)
        if twin := next((each for each in others if not against(each.goldens)), None):
            words += f". It is the right answer to another input, {twin.name}"
        files = self._save(f"wrong-{number}", answer, tensors)
        return Mismatch(answer=answer, sample=sample.name, difference=words, files=tuple(files))
