"""Runs the commands of the manual in a fresh clone, with the emulated lab for phones and boards.

    python -m benchmarks.manual [PAGE...]        # such as README or matrix; by default all

Exits 1 unless each ends as tests/manual/ways.py expects. That also lists what cannot be run.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import adbutils

from tests.manual import ways
from tests.manual.pages import CHECKOUT, PAGES, commands


def trouble_with(typed, status, clone, environment):
    ways.furnish(clone, typed)
    if re.search(r"pixel8|-board|^adb |harness (devices|serve)", typed) and "lab run" not in typed:
        typed = f"harness lab run -- sh -c {shlex.quote(typed)}"
    done = subprocess.run(
        typed,
        shell=True,
        cwd=clone,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode != status or "Traceback" in done.stdout:
        return f"{typed}\nexits with {done.returncode}, not {status}:\n{done.stdout[-1500:]}"
    return None


def run_page(page, clone, environment, seen):
    """Gives each command's outcome. A page starts with a clean folder."""
    subprocess.run(["git", "clean", "-fdxq", "--exclude", ".venv"], cwd=clone, check=True)
    prepared = set()
    for command in commands(page):
        began, trouble = time.monotonic(), None
        if reason := ways.why_not(page, command):
            outcome = f"not run: {reason}"
        elif command in seen and "harness kit" not in command and "signoff" not in command:
            outcome = "as on an earlier page"
        else:
            seen.add(command)
            *before, last = ways.steps(page, command)
            steps = [*(step for step in before if step not in prepared), last]
            prepared.update(before)
            if all(" adb " in f" {typed}" for typed, _ in steps):  # a phone's log ends with the lab
                steps = [(" && ".join(typed for typed, _ in steps), last[1])]
            trouble = next(
                filter(None, (trouble_with(*s, clone, environment) for s in steps)), None
            )
            outcome = "FAILED" if trouble else "ok"
        print(
            f"{page.stem}: {command}\n    {outcome}, {time.monotonic() - began:.0f} s", flush=True
        )
        if trouble:
            print(trouble, flush=True)
        yield outcome


def main(names):
    tally, seen = Counter(), set()
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch, "clone")
        subprocess.run(["git", "clone", "--quiet", CHECKOUT, clone], check=True)
        path = [clone / ".venv/bin", *os.get_exec_path(), Path(adbutils.adb_path()).parent]
        environment = os.environ | {"PATH": os.pathsep.join(map(str, path)), "PYTHONPATH": ""}
        environment["HARNESS_HOME"] = str(Path(scratch, "home"))
        subprocess.run(["./bootstrap"], cwd=clone, env=environment, check=True)
        for page in PAGES:
            if not names or page.stem in names:
                tally.update(run_page(page, clone, environment, seen))
    print(*(f"{number:4} {outcome}" for outcome, number in tally.most_common()), sep="\n")
    sys.exit(bool(tally["FAILED"]))


if __name__ == "__main__":
    main(sys.argv[1:])
