"""How many defects that ordinary load hides are caught, beside valgrind and the sanitizers.

Run: python -m benchmarks.hidden [--jobs N] [--scenario NAME] [NAME...]

The harness gets each runtime prebuilt, runs the default suite on it, and must give the right name.
Valgrind gets it prebuilt too, and the sanitizers get its source. They watch planted/driver.c, and
any report counts for them. It needs gcc and valgrind.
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
from benchmarks.planted.habits import HABITS, SOURCES, Habit
from benchmarks.planted.sound import WIDTH
from harness.agent.shells import INCLUDE, native_worker
from harness.config.reader import read
from harness.config.suites import SHIPPED
from harness.core.scenario import Suite
from harness.core.toolchain import Libc

DRIVER = Path(__file__).with_name("planted") / "driver.c"
REPORTED = 99
LEAKS = ("--leak-check=full", "--errors-for-leak-kinds=definite")
# Flags for gcc, and what starts the program. TSan does not know every kernel's address layout.
TOOLS = {
    "valgrind": (
        [],
        ["valgrind", "-q", "--fair-sched=yes", f"--error-exitcode={REPORTED}", *LEAKS],
    ),
    "ASan": (["-fsanitize=address"], []),
    "TSan": (["-fsanitize=thread"], ["setarch", "-R"]),
}
TOOL_SECONDS, TOOL_PATIENCE = 1, 15


def findings(habit: Habit, scenario: str | None, folder: Path, program: Path) -> dict[str, str]:
    """The first message of each kind that one run of the default suite finds."""
    write_model(folder / "model.onnx")
    build = {"files": [str(program)], "worker": program.name, "env": {"PLANTED": habit.name}}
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
        sys.exit(f"{habit.name} gave no verdict:\n{done.stderr}")
    cases = json.loads(done.stdout)["cases"]
    found = [(case["scenario"], each) for case in cases for each in case["findings"]]
    return {each["kind"]: f"{where}: {each['message'][:110]}" for where, each in reversed(found)}


def watched_programs(folder: Path) -> dict[str, list[str]]:
    for tool, (flags, _) in TOOLS.items():
        command = ["gcc", "-O1", "-g", f"-I{INCLUDE}", *flags, DRIVER, *SOURCES, "-lm", "-pthread"]
        subprocess.run([*command, "-o", folder / tool], check=True)
    return {tool: [*launcher, str(folder / tool)] for tool, (_, launcher) in TOOLS.items()}


def reports(command: list[str], habit: Habit, folder: Path) -> bool:
    """Whether the tool says anything, or the program dies. None of them reports a hang."""
    options = f"exitcode={REPORTED}:halt_on_error=1:atexit_sleep_ms=0"
    environment = {"PLANTED": habit.name, "TMPDIR": str(folder), "PATH": os.environ["PATH"]}
    environment |= {"ASAN_OPTIONS": options, "TSAN_OPTIONS": options}
    try:
        done = subprocess.run(
            [*command, str(TOOL_SECONDS)],
            cwd=folder,
            env=environment,
            capture_output=True,
            timeout=TOOL_PATIENCE,
        )
    except subprocess.TimeoutExpired as hung:
        return bool(hung.stderr)
    return bool(done.returncode)


def print_table(caught: dict[Habit, set[str]]) -> None:
    columns = {"harness": {"harness"}, **{tool: {tool} for tool in TOOLS}, "any tool": set(TOOLS)}
    defects = [habit for habit in caught if habit.kind]
    rows = {it.family: [each for each in defects if each.family == it.family] for it in defects}
    rows |= {"all": defects, "alarms on sound twins": [it for it in caught if not it.kind]}
    print("\n| family | runtimes |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 2) + "|")
    for family, habits in rows.items():
        counts = (sum(bool(caught[it] & tools) for it in habits) for tools in columns.values())
        print(f"| {family} | {len(habits)} |", " | ".join(map(str, counts)), "|")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these runtimes or families")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("--scenario", help="only this one, for its share of the time, and no tools")
    options = parser.parse_args()
    abi = {"aarch64": "arm64-v8a"}.get(platform.machine(), platform.machine())
    program = native_worker("planted", abi, SOURCES, libc=Libc.GLIBC).program
    habits = [it for it in HABITS if not options.names or {it.name, it.family} & {*options.names}]

    def catchers(habit: Habit) -> set[str]:
        (folder := Path(scratch, habit.name)).mkdir()
        said = findings(habit, options.scenario, folder, program)
        found = {tool for tool, command in watched.items() if reports(command, habit, folder)}
        found |= {"harness"} if habit.kind in said or (said and not habit.kind) else set()
        print(f"{habit.name:30} {' '.join(sorted(found)) or '-':28} {said or ''}", flush=True)
        return found

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        watched = {} if options.scenario else watched_programs(Path(scratch))
        caught = dict(zip(habits, pool.map(catchers, habits), strict=True))
    print_table(caught)
    missed = [it.name for it in habits if it.kind and "harness" not in caught[it]]
    alarms = [it.name for it in habits if not it.kind and "harness" in caught[it]]
    print(f"\nmissed: {missed}; false alarms: {alarms}")
    return int(len(missed) > 0.1 * sum(bool(it.kind) for it in habits) or bool(alarms))


if __name__ == "__main__":
    sys.exit(main())
