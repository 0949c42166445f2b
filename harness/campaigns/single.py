"""One inference on the user's own input, with its answer brought back."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from harness.campaigns.session import Session, Settings, open_session
from harness.campaigns.target import Target
from harness.core.case import Case
from harness.core.errors import LabError, NotApplicableError, StageError, UsageError
from harness.core.files import writing
from harness.core.made import is_replaceable, remember
from harness.core.model import SampleFiles
from harness.core.record import Record
from harness.formats import inspected


def run_once(
    target: Target, settings: Settings, inputs: Sequence[str], outputs: Sequence[Path]
) -> Record:
    """`inputs` are files, or `NAME=FILE` for a model with several.

    The answer is judged as in any case, and saved even where it is wrong.
    """
    sample = _sample(inputs)
    for path in outputs:
        if not path.absolute().parent.is_dir() or path.is_dir():
            raise UsageError(f"--output: cannot write {path}. Name a file in a folder that exists.")
    with open_session("run", settings) as session:
        cases = target.cases(session)
        if len(cases) > 1:
            raise UsageError("there is one answer to save, so name one --device.")
        (case,) = cases
        case = case.but(model=case.model.but(samples=[sample]), keep_outputs=True)
        for path in _unnamed(outputs, _output_count(session, case)):
            if not is_replaceable(path):
                raise UsageError(
                    f"{path} is not a file that the harness made, and the model's next output "
                    "would replace it. Give --output once for each output."
                )
        (result,) = session.execute([case])
        answer = sorted(
            (session.run.folder / result.case.folder).glob("outputs/sample-0-output-*.npy"),
            key=lambda path: int(path.stem.rpartition("-")[2]),
        )
        return session.finish(*_save(answer, outputs))


def _sample(inputs: Sequence[str]) -> SampleFiles:
    if len(inputs) == 1 and (Path(inputs[0]).is_file() or "=" not in inputs[0]):
        sample = SampleFiles(input=Path(inputs[0]))
    elif all("=" in each for each in inputs):
        sample = SampleFiles.model_validate({"inputs": dict(it.split("=", 1) for it in inputs)})
    else:
        raise UsageError("--input: name each of several inputs, as in --input x=X.npy.")
    for path in filter(None, (sample.input, *sample.inputs.values())):
        if not path.is_file():
            raise UsageError(f"--input: there is no file {path}. Give a .npy file or a picture.")
    return sample


def _output_count(session: Session, case: Case) -> int:
    """As far as the model's file tells."""
    with suppress(LabError, NotApplicableError, StageError):
        return len(inspected(session.preparer.source(case).path).outputs)
    return 0


def _unnamed(paths: Sequence[Path], count: int) -> list[Path]:
    """Outputs beyond the paths given go beside the last one: Y.npy, Y-1.npy, Y-2.npy."""
    return [paths[-1].with_stem(f"{paths[-1].stem}-{n}") for n in range(len(paths), count)]


def _save(answer: Sequence[Path], paths: Sequence[Path]) -> list[str]:
    unnamed, said = _unnamed(paths, len(answer)), []
    for number, (kept, path) in enumerate(zip(answer, [*paths, *unnamed], strict=False)):
        array = np.load(kept)
        what = f"Output {number}, {array.dtype} of shape {array.shape},"
        if number >= len(paths) and not is_replaceable(path):
            said.append(f"{what} is in {kept}, since {path} is not a file that the harness made.")
            continue
        with writing(path), path.open("wb") as file:
            np.save(file, array)
        if number >= len(paths):
            remember(path)
        said.append(f"{what} is in {path}.")
    spare = paths[len(answer) :] if answer else ()
    return said + [f"{path} was not written: the model has no further output." for path in spare]
