"""Model files. Each module here that defines a `FileFormat` knows one format."""

from harness.formats.base import FileFormat, Role
from harness.formats.inspection import Inspection, State
from harness.formats.registry import all_formats, file_format, file_formats, is_converted
from harness.formats.sniffer import format_by_suffix, inspect_file, inspected, recognise

__all__ = [
    "FileFormat",
    "Inspection",
    "Role",
    "State",
    "all_formats",
    "file_format",
    "file_formats",
    "format_by_suffix",
    "inspect_file",
    "inspected",
    "is_converted",
    "recognise",
]
