"""A workload put together: samples are chosen, the references vote, and the files are written."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness.analysis.comparison import Outputs, allowances
from harness.core.digest import digest_of, file_digest
from harness.core.errors import UsageError
from harness.core.model import Format, Source
from harness.core.workload import GoldenKind, Sample, Spread, Workload
from harness.formats import inspected
from harness.models.datasets.labelled import labelled_set
from harness.models.datasets.listing import SampleList
from harness.models.edges import edge_samples
from harness.models.goldens import Agreement, Goldens, ReferencePanel, Voter
from harness.models.labels import class_names
from harness.models.new_shapes import new_shapes
from harness.models.pictures import thumbnail
from harness.models.references.base import Feed
from harness.models.samples import SampleArrays, save_sample
from harness.models.selection import (
    InputsRejectedError,
    SampleChoice,
    SampleRequest,
    is_open,
    is_setting,
)
from harness.models.shapes import Shapes, spell


class Assembly:
    """`tested` is the file that the case runs, and `original` the one that the references do."""

    def __init__(
        self, request: SampleRequest, tested: Source, original: Source, panel: ReferencePanel
    ) -> None:
        self._request, self._model, self._panel = request, request.model, panel
        self._tested, self._original = tested, original
        self._names = class_names(request.model, (original, tested))
        self._rounding: dict[str, Spread] = {}
        self._taker: Voter | None = None  # of every sample
        # Whether the goldens are the original's own answers. A user's may be a float model's.
        self._is_faithful = False
        self._choice, self._goldens = self._chosen()
        self._samples = [*self._settled(), *self._edges()]

    def saved(self, folder: Path) -> Workload:
        model, goldens = self._model, self._goldens
        samples = [self._saved(each, folder / str(n)) for n, each in enumerate(self._samples)]
        has_users = any(each.goldens for each in self._choice.samples)
        sources = ["user files"] * has_users + [goldens.source] * bool(goldens.outputs)
        kind = GoldenKind.INDEPENDENT if has_users else goldens.kind
        shapes, labels = {spell(each.shapes) for each in self._samples}, None
        if self._names:
            (labels := folder / "labels.json").write_text(json.dumps(self._names))
        content = [
            (
                [(name, file_digest(path)) for name, path in each.inputs.items()],
                [file_digest(path) for path in each.goldens],
                each.label,
            )
            for each in samples
        ]
        stream = None
        if others := [list(each.values()) for each in self._new_shapes()]:
            (stream := folder / "new-shapes.json").write_text(json.dumps(others))
        precision = inspected(self._tested.path).precision
        is_alike = self._is_faithful and precision == inspected(self._original.path).precision
        return Workload(
            samples=tuple(samples),
            golden_source=" and ".join(filter(None, sources)) or None,
            golden_kind=kind,
            taken_by=self._taker.title if self._taker else None,
            sha256=digest_of((content, others, self._names, model.pixels, model.values, kind)),
            tolerance=model.tolerance,
            precision=precision,
            has_exact_goldens=is_alike and _only_stores_halves(self._original),
            rounding=self._rounding if is_alike else {},
            warnings=(*self._choice.warnings, *self._doubts(kind)),
            only_shape=min(shapes) if self._request.vary_shapes and len(shapes) == 1 else None,
            new_shapes=stream,
            labels=labels,
        )

    def labelled(self, listing: SampleList, folder: Path) -> Workload:
        few, trusted = self.saved(folder), self._goldens.trusted
        choice = SampleChoice(self._request, trusted.infer if trusted else None)
        found = labelled_set(self._request, listing, self._names, choice.read)
        source = "your labels" + (f" and {trusted.title}" if trusted else "")
        marks = [each.golden for each in found.samples]
        return few.but(
            labelled=found,
            golden_source=source,
            golden_kind=GoldenKind.INDEPENDENT,
            taken_by=trusted and trusted.title,
            sha256=digest_of((found.sha256, marks, self._names, self._model.pixels)),
            warnings=self._choice.warnings,
        )

    def _chosen(self) -> tuple[SampleChoice, Goldens]:
        """The quickest reference that takes the inputs chooses the samples."""
        rejections: list[InputsRejectedError] = []
        for voter in self._panel.voters():
            try:
                choice = SampleChoice(self._request, voter.infer)
            except InputsRejectedError as error:
                rejections.append(error)
                self._panel.obstacles.append(f"{voter.title} rejects the inputs")
                continue
            goldens = self._voted(choice, voter)
            # numpy broadcasts where a runtime rightly refuses, so one word does not clear a guess.
            if not rejections or len(goldens.voters) > 1 or not self._has_guesses():
                self._taker = voter
                return choice, goldens
        if rejections:
            raise rejections[0]
        doubt = "; ".join(self._panel.obstacles)
        return SampleChoice(self._request, None), Goldens(GoldenKind.NONE, doubt=doubt)

    def _has_guesses(self) -> bool:
        model, asked = self._model, self._request.asked
        return any(
            (is_open(each) and each.name not in model.shapes | asked and not model.samples)
            or (is_setting(each) and each.name not in model.values and not model.samples)
            for each in self._request.inputs
        )

    def _voted(self, choice: SampleChoice, first: Voter) -> Goldens:
        if not first.gives_goldens:
            return Goldens(GoldenKind.NONE, doubt="; ".join(self._panel.obstacles))
        if (precision := _computed_in(self._original)) not in ("fp32", "fp16"):
            from harness.models.jitter import rounding_noise  # it imports onnx

            fixed = [name for name, value in self._model.values.items() if not value.range]
            asked = _feeds_and_answers(choice.samples)
            self._rounding = rounding_noise(self._original, first.infer, *asked, fixed)
        agreement = Agreement(self._model.tolerance, precision, self._rounding)
        users = [each for each in choice.samples if each.goldens]
        theirs = [each.goldens for each in users]
        self._is_faithful = not agreement.difference([each.answer for each in users], theirs)
        if not (open_to_vote := [each for each in choice.samples if not each.goldens]):
            return Goldens(GoldenKind.NONE)
        feeds, answers = _feeds_and_answers(open_to_vote)
        return self._panel.vote(feeds, first, answers, agreement)

    def _settled(self) -> list[SampleArrays]:
        """Each sample with its golden. Beside the user's, there is no place for one without."""
        samples, outputs = self._choice.samples, iter(self._goldens.outputs)
        if self._goldens.outputs:
            return [it if it.goldens else replace(it, goldens=(*next(outputs),)) for it in samples]
        if not any(each.goldens for each in samples):
            return samples
        if bare := [each.name for each in samples if not (each.goldens or each.is_seeded)]:
            raise UsageError(
                f"{self._model.name}: {bare[0]} has no goldens, and none can be computed for this "
                "file. Give them for every sample, or for none."
            )
        return [each for each in samples if each.goldens]

    def _edges(self) -> Iterator[SampleArrays]:
        """A quantised model is calibrated for none of them."""
        voters, precision = self._goldens.voters, _computed_in(self._original)
        if self._request.edge_inputs and voters and precision == "fp32":
            agreement = Agreement(self._model.tolerance, precision)
            yield from edge_samples(self._request, self._choice.usual, voters, agreement)

    def _new_shapes(self) -> list[Shapes]:
        if not (self._request.vary_shapes and self._taker):
            return []
        files = (self._original.path, *self._original.companions)
        weight = sum(path.stat().st_size for path in files)
        return new_shapes(self._request, self._samples[0].inputs, self._taker.infer, weight)

    def _saved(self, sample: SampleArrays, folder: Path) -> Sample:
        made = save_sample(sample, folder)
        first = next(iter(sample.inputs.values()))
        if self._model.task and (image := thumbnail(first, self._model.pixels)):
            image.save(picture := folder / "picture.png")
            return made.but(picture=picture)
        return made

    def _doubts(self, kind: GoldenKind) -> Iterator[str]:
        model, samples = self._model, [each for each in self._samples if not each.is_edge]
        if kind != GoldenKind.INDEPENDENT and self._goldens.doubt:
            yield f"there is no independent golden, because {self._goldens.doubt}"
        if len({b"".join(x.tobytes() for x in each.inputs.values()) for each in samples}) == 1:
            yield "every call has the same input, so an answer left over from another would pass"
        for each in self._request.inputs:
            if is_setting(each) and each.name not in model.values and samples[0].is_seeded:
                yield (
                    f'the input "{each.name}" was given 0 and 1; if it is a setting, give its '
                    f"value with --input-value {each.name}=NUMBER"
                )
        if model.task is None and any(each.label for each in model.samples):
            yield "the samples' labels were not counted, because the model has no `task`"
        goldens = [each.goldens for each in samples]
        allowed = allowances(goldens, model.tolerance)
        for index, pairs in enumerate(zip(*map(zip, goldens, allowed), strict=False)):
            if all((abs(golden * 1.0) <= limit).all() for golden, limit in pairs):
                yield (
                    f"all zeros would match the golden of output {index}, so these inputs prove "
                    "little; give samples on which the model answers strongly"
                )


def _feeds_and_answers(samples: Sequence[SampleArrays]) -> tuple[list[Feed], Outputs]:
    return [each.inputs for each in samples], [each.answer for each in samples]


def _computed_in(source: Source) -> str:
    return "fp32" if _only_stores_halves(source) else inspected(source.path).precision or "fp32"


def _only_stores_halves(source: Source) -> bool:
    """Float16 weights are widened on loading. In ONNX, they mean that the layers compute so too."""
    found = inspected(source.path)
    ports = {each.dtype for each in (*found.inputs, *found.outputs)}
    return found.precision == "fp16" and source.format != Format.ONNX and "float16" not in ports
