"""What a report shows of a case's raw files, small enough to be stored with its result."""

from harness.core.data import Frozen


class Incident(Frozen):
    """One line of a case's timeline."""

    seconds: float  # since the agent started
    until: float | None = None  # where it lasted
    text: str
    is_failure: bool = False


class Deviation(Frozen):
    index: tuple[int, ...]
    got: float
    golden: float


class TensorPictures(Frozen):
    """PNG files in base64. The answer and the golden are drawn on one scale."""

    got: str
    golden: str
    difference: str
    plane: tuple[int, ...] = ()  # the index of the part that is drawn, if that is not the whole


class WrongAnswer(Frozen):
    """One output of a wrong answer, beside its golden."""

    sample: str
    output: int
    shape: tuple[int, ...]
    golden_shape: tuple[int, ...]
    deviations: tuple[Deviation, ...] = ()  # the worst few elements
    pictures: TensorPictures | None = None


class Exhibits(Frozen):
    timeline: tuple[Incident, ...] = ()
    wrong_answer: WrongAnswer | None = None
