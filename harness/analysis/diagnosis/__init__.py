"""Names the failure in a log, by rules that are data."""

from harness.analysis.diagnosis.weighing import Diagnosis, diagnose

__all__ = ["Diagnosis", "diagnose"]
