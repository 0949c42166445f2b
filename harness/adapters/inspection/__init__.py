"""What a model file is, going by its content."""

from harness.adapters.inspection.formats import inspect_file
from harness.adapters.inspection.inspection import FileFormat, Inspection, State

__all__ = ["FileFormat", "Inspection", "State", "inspect_file"]
