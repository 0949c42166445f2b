"""A model as a list of steps, and which of them a part of it needs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

Sizes = tuple[int | None, ...]


@dataclass(frozen=True)
class Step:
    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class Cut:
    steps: tuple[int, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


class Program(ABC):
    steps: Sequence[Step]
    inputs: Sequence[str]
    outputs: Sequence[str]
    floats: Collection[str]

    @abstractmethod
    def write(self, cut: Cut, shapes: Mapping[str, Sizes], folder: Path) -> None:
        """`shapes` are those of the cut's inputs that were not inputs of the whole."""

    @cached_property
    def seams(self) -> dict[str, int]:
        """The tensors at which a cut can be made, each with the step that makes it.

        Constants and arithmetic on shapes are left out: converters fold them away.
        """
        seams: dict[str, int] = {}
        varying = set(self.inputs)
        used = {name for step in self.steps for name in step.inputs} | set(self.outputs)
        for index, step in enumerate(self.steps):
            if step.operator.lower() != "shape" and varying.intersection(step.inputs):
                varying.update(step.outputs)
                seams |= {
                    name: index for name in step.outputs if name in self.floats and name in used
                }
        return seams

    def through(self, last: int) -> Cut:
        """Everything up to a step. All that later steps would read is an output."""
        later = {name for step in self.steps[last + 1 :] for name in step.inputs}
        made = [name for name, index in self.seams.items() if index <= last]
        return self.making([name for name in made if name in later or name in self.outputs])

    def ending_at(self, last: int, *, first: int = 0) -> Cut:
        """What one step needs. Tensors from before `first` are inputs."""
        return self.making([name for name, index in self.seams.items() if index == last], first)

    def making(self, outputs: Sequence[str], first: int = 0) -> Cut:
        given = [*self.inputs, *(name for name, index in self.seams.items() if index < first)]
        needed, kept = set(outputs), []
        for index in reversed(range(len(self.steps))):
            if needed.intersection(self.steps[index].outputs).difference(given):
                needed.update(self.steps[index].inputs)
                kept.append(index)
        return Cut(tuple(kept[::-1]), tuple(it for it in given if it in needed), tuple(outputs))
