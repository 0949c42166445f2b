"""Whether the workers had the cores that the scenario names, on which their times depend."""

from harness.analysis.detectors import Detection, DetectorInput

ORDER = 85


def detect(given: DetectorInput) -> Detection:
    if not given.observation.cores:
        return Detection()
    had, asked = list(given.observation.cores), list(given.scenario.cpus)
    return Detection(warnings=(f"a worker ran on the cores {had}, and not on {asked}",))
