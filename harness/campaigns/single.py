"""One inference on the user's own input, with its answer brought back."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harness.campaigns.session import Settings, open_session
from harness.campaigns.target import Target
from harness.core.errors import UsageError
from harness.core.files import writing
from harness.core.model import SampleFiles
from harness.core.record import Record
from harness.core.scenario import ONCE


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
        cases = target.cases(session, [ONCE])
        if len(cases) > 1:
            raise UsageError("there is one answer to save, so name one --device.")
        (case,) = cases
        case = case.but(model=case.model.but(samples=[sample]), keep_outputs=True)
        (result,) = session.execute([case])
        answer = sorted(
            (session.run.folder / result.case.folder).glob("outputs/sample-0-output-*.npy"),
            key=lambda path: int(path.stem.rpartition("-")[2]),
        )
        return session.finish(*_save([np.load(path) for path in answer], outputs))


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


def _save(arrays: Sequence[np.ndarray], paths: Sequence[Path]) -> list[str]:
    """Outputs beyond the paths given go beside the last one: Y.npy, Y-1.npy, Y-2.npy."""
    last = paths[-1]
    more = [last.with_stem(f"{last.stem}-{n}") for n in range(len(paths), len(arrays))]
    said = []
    for number, (array, path) in enumerate(zip(arrays, [*paths, *more], strict=False)):
        with writing(path), path.open("wb") as file:
            np.save(file, array)
        said.append(f"Output {number}, {array.dtype} of shape {array.shape}, is in {path}.")
    spare = paths[len(arrays) :] if arrays else ()
    return said + [f"{path} was not written: the model has no further output." for path in spare]
