"""How many defects that ordinary load hides are caught and named, in a prebuilt C runtime.

Run: python -m benchmarks.hidden [--jobs N] [--brief] [NAME...]

Each runtime gets the default suite, or with --brief the one scenario that is meant for it, for
that scenario's share of the time.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.detectors import ROOT, write_model
from benchmarks.planted.sound import WIDTH
from harness.agent.shells import native_worker
from harness.config.reader import read
from harness.config.suites import SHIPPED
from harness.core.scenario import Suite
from harness.core.toolchain import Libc

SOURCE = Path(__file__).with_name("planted") / "runtime.c"

# By scenario and the finding that is due. Those with none are the sound twins.
PLANTED = {
    ("guarded", "memory-error"): [
        *("writes-past", "writes-one-byte-past", "reads-past", "reads-past-small", "reads-before"),
        *("reads-past-input", "reads-last-input", "reads-freed", "writes-freed", "reads-unset"),
    ],
    ("life", "stack-overflow"): ["large-frame", "deep-recursion"],
    ("first-calls", "wrong-output"): ["lazy-at-load", "lazy-at-run"],
    ("life", "idle-cpu"): ["spins", "polls-hard"],
    ("life", "native-crash"): ["drops-pool-when-idle", "crashes-at-exit"],
    ("churn", "file-leak"): ["leaves-temporary-files", "leaves-working-files"],
    ("handoff", "memory-leak"): ["doubles-history"],
    ("guarded", None): ["reads-own-padding"],
    ("life", None): ["modest-frame", "spins-briefly", "polls-gently"],
    ("first-calls", None): ["lazy-once"],
    ("churn", None): ["one-cache-file"],
    ("handoff", None): ["bounded-arena"],
}


def findings(name, scenario, folder, program):
    """The kinds that one run finds."""
    folder.mkdir()
    write_model(folder / "model.onnx")
    build = {"files": [str(program)], "worker": program.name, "env": {"PLANTED": name}}
    (folder / "build.yaml").write_text(json.dumps(build))
    command = [sys.executable, "-m", "harness", "stress", "--device", "local", "--json"]
    command += ["--build", "native:.", "--model", "model.onnx", "--input-shape", f"x=1,24,{WIDTH}"]
    if scenario:
        suite = read(SHIPPED / "stress.yaml", Suite)
        shares = {each.name: each.share for each in suite.scenarios}
        seconds = suite.duration * shares[scenario] / sum(shares.values())
        command += ["--scenario", scenario, "--duration", f"{seconds}s"]
    environment = {**os.environ, "HARNESS_HOME": str(folder / "home"), "PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(f"{name} gave no verdict:\n{done.stderr}")
    found = [each for case in json.loads(done.stdout)["cases"] for each in case["findings"]]
    said = {each["kind"]: each["message"][:150] for each in reversed(found)}
    print(f"{name:24} {said or '-'}", flush=True)
    return said.keys()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these runtimes")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("--brief", action="store_true")
    options = parser.parse_args()
    abi = {"aarch64": "arm64-v8a"}.get(platform.machine(), platform.machine())
    program = native_worker("planted", abi, [SOURCE], libc=Libc.GLIBC).program
    runs = [
        (name, scenario if options.brief else None, kind)
        for (scenario, kind), names in PLANTED.items()
        for name in names
        if not options.names or name in options.names
    ]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        found = list(pool.map(lambda it: findings(*it[:2], Path(scratch, it[0]), program), runs))
    results = [(name, kind, kinds) for (name, _, kind), kinds in zip(runs, found, strict=True)]
    defects = sum(bool(kind) for _, kind, _ in results)
    missed = [name for name, kind, kinds in results if kind and kind not in kinds]
    alarms = [name for name, kind, kinds in results if kinds and not kind]
    print(f"\ncaught and named: {defects - len(missed)} of {defects}; missed: {missed}")
    print(f"false alarms: {len(alarms)} in {len(runs) - defects} runs {alarms}")
    return int(len(missed) > 0.1 * defects or bool(alarms))


if __name__ == "__main__":
    sys.exit(main())
