"""Choosing a workload's samples: the user's, and seeded ones that the model takes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice

import numpy as np

from harness.core.errors import UsageError
from harness.core.model import Input, InputValue, Model, SampleFiles
from harness.models import arrays, samples, shapes
from harness.models.references.base import Array, Infer, RejectedError
from harness.models.samples import SampleArrays
from harness.models.shapes import Shapes, spell

SAMPLES = 6  # more than the usual lanes, so that no two of those share an input

_USUAL_AMONG_VARIED = 2


class InputsRejectedError(UsageError):
    """One reference does not take the inputs. Another may."""


@dataclass(frozen=True)
class SampleRequest:
    model: Model  # whose `samples` holds no folders and no label files
    inputs: tuple[Input, ...]
    asked: Shapes
    vary_shapes: bool
    widen: bool
    seed: int
    edge_inputs: bool

    @property
    def varying(self) -> list[Input]:
        """The inputs whose shapes may change: a list of values has its length."""
        listed = {name for name, value in self.model.values.items() if len(value.numbers) > 1}
        return [each for each in self.inputs if each.name not in listed]


class SampleChoice:
    """`samples`, each with the answer of `infer` if there is one, and `warnings`."""

    def __init__(self, request: SampleRequest, infer: Infer | None) -> None:
        self._request, self._infer = request, infer
        self._model, self._inputs = request.model, request.inputs
        self._indices = count()
        self.warnings: list[str] = []

        self._given = self._value_shapes() | self._sample_shapes() | self._model.shapes
        self._given |= request.asked
        self.usual = usual = self._usual()
        self.samples = list(self._own())
        few = len(self.samples) < 2
        if infer is None and any(each.goldens for each in self.samples):
            return  # beside the user's goldens there is no place for a sample that has none
        if few:
            self._fill(usual, _USUAL_AMONG_VARIED if request.vary_shapes else SAMPLES)
        if request.vary_shapes and infer:
            self.samples += islice(self._varied(usual), SAMPLES)
        if few:
            self._fill(usual, SAMPLES)

    def read(self, files: SampleFiles) -> SampleArrays:
        """A sample of the user's. Its own goldens were made for the usual shape."""
        model, inputs = self._model, self._inputs
        widen = self._request.widen and not files.goldens
        sample = samples.from_files(model, inputs, files, self.usual, widen=widen)
        try:
            return self._answered_for_user(sample)
        except InputsRejectedError:
            if not widen or sample.shapes == self.usual:
                raise
        # A file may declare an open width, and yet take only one.
        return self._answered_for_user(samples.from_files(model, inputs, files, self.usual))

    def _value_shapes(self) -> Shapes:
        """A list of numbers says how long a vector is."""
        lengths = {name: len(value.numbers) for name, value in self._model.values.items()}
        vectors = (each.name for each in self._inputs if each.shape == (None,))
        return {name: (lengths[name],) for name in vectors if lengths.get(name, 0) > 1}

    def _sample_shapes(self) -> Shapes:
        if not self._model.samples:
            return {}
        paths = samples.named_files(self._model, self._inputs, self._model.samples[0])
        return {
            each.name: samples.load_input(paths[each.name], each).shape
            for each in self._inputs
            if each.name in paths and arrays.is_array(paths[each.name])
        }

    def _usual(self) -> Shapes:
        """The first guess that the model takes, or else the likeliest, to complain about."""
        guesses = shapes.guesses(self._model.name, self._inputs, self._given)
        for guess in guesses if len(guesses) > 1 else ():
            with suppress(RejectedError):
                self._seeded(self._model, guess)
                return guess
        return guesses[0]

    def _fill(self, usual: Shapes, total: int) -> None:
        model = self._model
        try:
            self.samples += [self._seeded(model, usual) for _ in range(total - len(self.samples))]
        except RejectedError as error:
            raise InputsRejectedError(
                f"{model.name} rejects {spell(usual)}: {error}\n{self._trouble(usual, str(error))}"
            ) from None

    def _trouble(self, usual: Shapes, complaint: str) -> str:
        """Which input a rejection is down to, and the cure."""
        model = self._model
        free = [each for each in self._inputs if each.name not in model.values]
        for each in free:
            for number in (1, 0):
                trial = model.but(values=model.values | {each.name: InputValue(numbers=(number,))})
                with suppress(RejectedError):
                    for _ in range(SAMPLES):
                        self._seeded(trial, usual)
                    return (
                        f'The values of "{each.name}" are the trouble, since it takes {number} '
                        f"there. {_ask_for_value(each.name)}"
                    )
        settings = [each.name for each in free if is_setting(each)]
        guessed = [it.name for it in self._inputs if it.name not in self._given and is_open(it)]
        chosen = [it.name for it in self._inputs if is_open(it)]
        cures = [
            f'"{name}" holds one number, which had to be guessed. {_ask_for_value(name)}'
            for name in settings
        ]
        if suspects := [name for name in chosen if repr(name) in complaint] or guessed or chosen:
            example = spell({suspects[0]: usual[suspects[0]]})
            how = "guessed" if suspects[0] in guessed else "given"
            cures.append(
                f"Check the shape of {' and '.join(map(_quoted, suspects))}, {how} as {example}. "
                "Give one that the model takes with --input-shape, or under `shapes` in a catalog."
            )
        if not cures:
            names = [each.name for each in free or self._inputs]
            cures.append(
                f"The values of {' or '.join(map(_quoted, names))} are the trouble. "
                + _ask_for_value(names[0])
            )
        return "\n".join([*cures, "Or give at least two samples of your own in a catalog."])

    def _own(self) -> Iterator[SampleArrays]:
        model = self._model
        changed = {n: it for n, it in self._request.asked.items() if it != model.shapes.get(n)}
        suited = [files for files in model.samples if not changed or self._suits(files, changed)]
        if left_out := len(model.samples) - len(suited):
            self.warnings.append(f"{left_out} of the model's samples do not suit {spell(changed)}")
        return map(self.read, suited)

    def _suits(self, files: SampleFiles, changed: Shapes) -> bool:
        """An array has its own shape, and a picture's golden holds only for the catalog's."""
        paths = samples.named_files(self._model, self._inputs, files)
        resized = any(name not in paths or not arrays.is_array(paths[name]) for name in changed)
        if resized and files.goldens and self._model.shapes:
            return False
        found = samples.from_files(self._model, self._inputs, files, self.usual).shapes
        return all(found[name] == it for name, it in changed.items())

    def _varied(self, usual: Shapes) -> Iterator[SampleArrays]:
        tried = [usual]
        for alternatives in shapes.variations(self._request.varying, usual):
            for candidate in alternatives:
                if candidate in tried:
                    continue
                tried.append(candidate)
                try:
                    yield self._seeded(self._model, candidate)
                except RejectedError:
                    continue
                break

    def _seeded(self, model: Model, at: Shapes) -> SampleArrays:
        sample = samples.seeded(model, self._inputs, at, self._request.seed, next(self._indices))
        answer = self._answer(sample)
        if not _finite(answer):  # as from a root or a logarithm of the input
            feed = sample.inputs.items()
            positive = {name: x if name in model.values else np.asarray(abs(x)) for name, x in feed}
            sample = replace(sample, inputs=positive)
            answer = self._answer(sample)
        if not _finite(answer) or (answer and not any(y.size for y in answer)):
            raise RejectedError("on seeded inputs its outputs are empty, NaN or infinite.")
        return replace(sample, answer=answer)

    def _answered_for_user(self, sample: SampleArrays) -> SampleArrays:
        where = f"{self._model.name}: the sample {sample.name}"
        try:
            answer = self._answer(sample)
        except RejectedError as error:
            raise InputsRejectedError(
                f"{where} ({spell(sample.shapes)}) is rejected: {error}"
            ) from None
        if not sample.goldens:
            if not _finite(answer):
                raise InputsRejectedError(
                    f"{where} gives NaN or infinity, which no output can match."
                )
            return replace(sample, answer=answer)
        if answer and [y.squeeze().shape for y in answer] != [
            y.squeeze().shape for y in sample.goldens
        ]:
            raise UsageError(
                f"{where} has goldens of shapes {[y.shape for y in sample.goldens]}, but the "
                f"model gives {[y.shape for y in answer]}. List a file for each output, in order."
            )
        goldens = (
            arrays.converted(golden.reshape(y.shape), dtype, f"{where} has a golden that")
            for golden, y in zip(sample.goldens, answer or sample.goldens, strict=True)
            for dtype in [y.dtype.name if answer else arrays.usual_type(golden)]
        )
        return replace(sample, goldens=tuple(goldens), answer=answer)

    def _answer(self, sample: SampleArrays) -> tuple[Array, ...]:
        outputs = tuple(self._infer(sample.inputs)) if self._infer else ()
        if any(y.dtype.kind not in "biuf" for y in outputs):
            raise UsageError(f"{self._model.name} has an output that is not a tensor of numbers.")
        return outputs


def is_setting(declared: Input) -> bool:
    """One whole number, such as a sampling rate or a length, for which 0 and 1 are poor guesses."""
    return declared.shape in ((), (1,)) and "int" in declared.dtype


def is_open(declared: Input) -> bool:
    return declared.shape is None or None in declared.shape


def _ask_for_value(name: str) -> str:
    return (
        f"Give it with --input-value {name}=NUMBER or {name}=LOW..HIGH, "
        "or under `values` in a catalog."
    )


def _quoted(name: str) -> str:
    return f'"{name}"'


def _finite(outputs: Sequence[Array]) -> bool:
    return all(np.isfinite(y).all() for y in outputs)
