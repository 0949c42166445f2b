"""Choosing a workload's samples, and giving each its golden."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice

import numpy as np

from harness.core.errors import UsageError
from harness.core.model import Input, Model, SampleFiles
from harness.models import samples, shapes
from harness.models.oracle import Array, Oracle, RejectedError
from harness.models.samples import Draft
from harness.models.shapes import Shapes, spell

SAMPLES = 6  # more than the usual lanes, so that no two of those share an input
USER_FILES = "user files"

_USUAL_AMONG_VARIED = 2


class Selection:
    """`drafts`, their `golden_source` and `warnings`. `model.samples` holds no folders."""

    def __init__(
        self, model: Model, oracle: Oracle, asked: Shapes, *, vary_shapes: bool, seed: int
    ) -> None:
        self._model, self._oracle, self._seed = model, oracle, seed
        self._indices = count()
        self._inputs = oracle.inputs or self._undeclared_inputs(asked)
        self.warnings: list[str] = []
        self._check_inputs(model.shapes | asked)

        usual = self._usual(self._sample_shapes() | model.shapes | asked)
        own = list(self._own(usual, asked))
        has_goldens = [bool(draft.goldens) for draft in own]
        if not oracle.name and any(has_goldens) and not all(has_goldens):
            raise UsageError(
                f"{model.name}: {own[has_goldens.index(False)].name} has no goldens, and none can "
                "be computed for this file. Give them for every sample, or for none."
            )
        self.drafts = [self._answered_for_user(draft) for draft in own]
        # Beside the user's goldens there is no place for a sample that has none.
        may_add = bool(oracle.name) or not any(has_goldens)
        if may_add and len(own) < 2:
            self._fill(usual, _USUAL_AMONG_VARIED if vary_shapes else SAMPLES)
        if may_add and vary_shapes and oracle.run:
            self.drafts += islice(self._varied(usual), SAMPLES)
        if may_add and len(own) < 2:
            self._fill(usual, SAMPLES)

        sources = [USER_FILES] * any(has_goldens)
        if oracle.name and sum(has_goldens) < len(self.drafts):
            sources.append(oracle.name)
        self.golden_source = " and ".join(sources) or None
        self.warnings += self._doubts(vary_shapes)

    def _undeclared_inputs(self, asked: Shapes) -> tuple[Input, ...]:
        """For a file that cannot be read, the user's word is all there is."""
        model = self._model
        files = model.samples[0].inputs if model.samples else {}
        names = [*(files or model.shapes or asked)]
        if not names:
            reason = f" ({self._oracle.obstacle})" if self._oracle.obstacle else ""
            raise UsageError(
                f"cannot tell which inputs {model.name} has{reason}. Name each with its shape, "
                "like --input-shape x=1,3,48,320, or under `shapes` in a catalog."
            )
        inputs = [Input(name=name) for name in names]
        paths = samples.named_files(model, inputs, model.samples[0]) if model.samples else {}
        arrays = {name: path for name, path in paths.items() if samples.is_array(path)}
        dtypes = {name: samples.load_array(path).dtype.name for name, path in arrays.items()}
        return tuple(each.but(dtype=dtypes.get(each.name, each.dtype)) for each in inputs)

    def _check_inputs(self, given: Shapes) -> None:
        shapes.check(self._model.name, self._inputs, given)
        for each in self._inputs:
            if not each.dtype.startswith(("float", "int", "uint", "bool")):
                raise UsageError(
                    f'{self._model.name}: the input "{each.name}" holds {each.dtype}. '
                    "Only tensors of numbers can be tested."
                )

    def _sample_shapes(self) -> Shapes:
        if not self._model.samples:
            return {}
        paths = samples.named_files(self._model, self._inputs, self._model.samples[0])
        return {
            each.name: samples.load_input(paths[each.name], each).shape
            for each in self._inputs
            if samples.is_array(paths[each.name])
        }

    def _usual(self, given: Shapes) -> Shapes:
        """The first guess that the model takes, or else the likeliest, to complain about."""
        guesses = shapes.guesses(self._model.name, self._inputs, given)
        for guess in guesses if len(guesses) > 1 else ():
            with suppress(RejectedError):
                self._seeded(guess)
                return guess
        return guesses[0]

    def _fill(self, usual: Shapes, total: int) -> None:
        try:
            self.drafts += [self._seeded(usual) for _ in range(total - len(self.drafts))]
        except RejectedError as error:
            raise UsageError(
                f"{self._model.name} rejects {spell(usual)}: {error}\nGive a shape that it takes "
                "with --input-shape, or at least two samples of your own in a catalog."
            ) from None

    def _own(self, usual: Shapes, asked: Shapes) -> Iterator[Draft]:
        model = self._model
        changed = {name: it for name, it in asked.items() if it != model.shapes.get(name)}
        left_out = 0
        for files in model.samples:
            draft = samples.from_files(model, self._inputs, files, usual)
            if changed and not self._survives(files, draft, changed):
                left_out += 1
            else:
                yield draft
        if left_out:
            self.warnings.append(f"{left_out} of the model's samples do not suit {spell(changed)}")

    def _survives(self, files: SampleFiles, draft: Draft, changed: Shapes) -> bool:
        """An array has its own shape, and a picture's golden holds only for the catalog's."""
        paths = samples.named_files(self._model, self._inputs, files)
        resized = any(not samples.is_array(paths[name]) for name in changed)
        stale = resized and files.goldens and self._model.shapes
        return not stale and all(draft.shapes[name] == it for name, it in changed.items())

    def _varied(self, usual: Shapes) -> Iterator[Draft]:
        tried = [usual]
        for alternatives in shapes.variations(self._inputs, usual):
            for candidate in alternatives:
                if candidate in tried:
                    continue
                tried.append(candidate)
                try:
                    yield self._seeded(candidate)
                except RejectedError:
                    continue
                break

    def _seeded(self, at: Shapes) -> Draft:
        draft = samples.seeded(self._model, self._inputs, at, self._seed, next(self._indices))
        outputs = self._outputs(draft)
        if not _finite(outputs):  # as from a root or a logarithm of the input
            draft = replace(draft, inputs={name: abs(x) for name, x in draft.inputs.items()})
            outputs = self._outputs(draft)
        if not _finite(outputs) or (outputs and not any(y.size for y in outputs)):
            raise RejectedError("on seeded inputs its outputs are empty, NaN or infinite.")
        return replace(draft, goldens=outputs if self._oracle.name else ())

    def _answered_for_user(self, draft: Draft) -> Draft:
        where = f"{self._model.name}: the sample {draft.name}"
        try:
            outputs = self._outputs(draft)
        except RejectedError as error:
            raise UsageError(f"{where} ({spell(draft.shapes)}) is rejected: {error}") from None
        if not draft.goldens:
            if not _finite(outputs):
                raise UsageError(f"{where} gives NaN or infinity, which no output can match.")
            return replace(draft, goldens=outputs if self._oracle.name else ())
        if not outputs:
            return draft
        if [y.squeeze().shape for y in outputs] != [y.squeeze().shape for y in draft.goldens]:
            raise UsageError(
                f"{where} has goldens of shapes {[y.shape for y in draft.goldens]}, but the "
                f"model gives {[y.shape for y in outputs]}. List a file for each output, in order."
            )
        pairs = zip(draft.goldens, outputs, strict=True)
        return replace(draft, goldens=tuple(g.reshape(y.shape).astype(y.dtype) for g, y in pairs))

    def _outputs(self, draft: Draft) -> tuple[Array, ...]:
        outputs = tuple(self._oracle.run(draft.inputs)) if self._oracle.run else ()
        if any(y.dtype.kind not in "biuf" for y in outputs):
            raise UsageError(f"{self._model.name} has an output that is not a tensor of numbers.")
        return outputs

    def _doubts(self, vary_shapes: bool) -> Iterator[str]:
        drafts, tolerance = self.drafts, self._model.tolerance
        if self._oracle.obstacle and not self.golden_source:
            yield f"there is no independent golden, because {self._oracle.obstacle}"
        if len({b"".join(x.tobytes() for x in draft.inputs.values()) for draft in drafts}) == 1:
            yield "every call has the same input, so an answer left over from another would pass"
        if vary_shapes and all(draft.shapes == drafts[0].shapes for draft in drafts):
            yield f"shapes were not varied: {spell(drafts[0].shapes)} is the only one known to fit"
        peaks = [[float(abs(y * 1.0).max(initial=0)) for y in draft.goldens] for draft in drafts]
        for index, output in enumerate(zip(*peaks, strict=False)):
            if all(peak <= tolerance.absolute + tolerance.relative * peak for peak in output):
                yield (
                    f"all zeros would match the golden of output {index}, so these inputs prove "
                    "little; give samples on which the model answers strongly"
                )


def _finite(outputs: Sequence[Array]) -> bool:
    return all(np.isfinite(y).all() for y in outputs)
