"""Puts a made-up record's report on disk."""

from harness.core.files import replace_file
from harness.report.files import report_files


def write_report(record, details=None):
    """Gives the page's path."""
    for name, content in report_files(record.but(details=details or record.details)).items():
        replace_file(record.run.folder / name, content)
    return record.run.folder / "index.html"
