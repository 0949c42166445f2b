"""The lab of many hosts: cases go by Temporal, and files by an fsspec URL.

The submitter prepares a case and stores its result, exactly as on one host. Only the time on the
device happens elsewhere, so a host never writes a result, and a late one has none to overwrite.
"""

from importlib.util import find_spec

from harness.core.errors import UsageError


def require_extra() -> None:
    if missing := [name for name in ("temporalio", "psycopg", "fsspec") if not find_spec(name)]:
        raise UsageError(
            f"a lab of many hosts needs {', '.join(missing)}. "
            "In the project's folder, run: pip install '.[shared]'"
        )
