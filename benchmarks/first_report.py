"""The wait before a first report, over that of an earlier commit.

Run: python -m benchmarks.first_report [--against COMMIT] [--rounds 3] [--warm-rounds 15]

It needs git, the network and an idle machine. Each round clones both commits, and gives each empty
caches, pip's and uv's too. A warm or empty-cache run has one second of load, which is taken off.
"""

import argparse
import math
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median, stdev

from scipy.stats import t as student

from benchmarks.bench_peers import processor

CHECKOUT = Path(__file__).parents[1]
STRESS = ("harness", "stress", "--device", "local", "--model", "ocr_rec")
LOAD = 1
CONFIDENCE = 0.99


class Clone:
    def __init__(self, folder: Path, commit: str) -> None:
        self.folder, self.tree = folder, folder / "tree"
        subprocess.run(["git", "clone", "--quiet", CHECKOUT, self.tree], check=True)
        subprocess.run(["git", "-C", self.tree, "checkout", "--quiet", commit], check=True)

    def seconds(self, cache: str, *arguments: str) -> float:
        places = {"HARNESS_CACHE": cache, "HARNESS_HOME": f"{cache}-home"}
        places |= {"PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv"}
        environment = os.environ | {name: str(self.folder / it) for name, it in places.items()}
        for name in ("VIRTUAL_ENV", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
            environment.pop(name, None)
        command = ["./bootstrap", *STRESS, *arguments]
        began = time.perf_counter()
        done = subprocess.run(command, cwd=self.tree, env=environment, capture_output=True)
        if done.returncode:
            raise SystemExit(done.stderr.decode(errors="replace"))
        return time.perf_counter() - began

    def beyond_the_load(self) -> float:
        return self.seconds("second", "--duration", f"{LOAD}s") - LOAD

    def megabytes(self) -> float:
        return (
            int(subprocess.check_output(["du", "-sk", self.tree / ".venv"]).split()[0]) * 1.024e-3
        )


def ratio(ours: list[float], theirs: list[float]) -> str:
    """The geometric mean over the rounds, with Student's interval."""
    logs = [math.log(new / old) for new, old in zip(ours, theirs, strict=True)]
    middle = fmean(logs)
    margin = student.ppf((1 + CONFIDENCE) / 2, len(logs) - 1) * stdev(logs) / len(logs) ** 0.5
    return "{:.2f} ({:.2f} to {:.2f})".format(*(math.exp(middle + k * margin) for k in (0, -1, 1)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="a692ab7")
    parser.add_argument("--rounds", type=int, default=3, help="two at least")
    parser.add_argument("--warm-rounds", type=int, default=15, help="in all")
    options = parser.parse_args()
    head = subprocess.check_output(["git", "-C", CHECKOUT, "rev-parse", "HEAD"], text=True).strip()
    commits = (head, options.against)
    figures: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))

    def measure(what: str, how, clones: list[Clone]) -> None:
        """The one that goes first alternates."""
        for side in (1, 0) if len(figures[what][0]) % 2 else (0, 1):
            figures[what][side].append(how(clones[side]))
        print(what, *(f"{each[-1]:.2f}" for each in figures[what]), flush=True)

    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as scratch:
            clones = [Clone(Path(scratch, str(side)), it) for side, it in enumerate(commits)]
            measure("fresh clone to first report, s", lambda it: it.seconds("first"), clones)
            measure("the environment, MB", Clone.megabytes, clones)
            measure("empty cache to first report, s", Clone.beyond_the_load, clones)
            for _ in range(options.warm_rounds // options.rounds):
                measure("a warm run, s", Clone.beyond_the_load, clones)
    print(f"\n{processor()}\n\n| | now | {options.against} | ratio |\n|---|---|---|---|")
    for what, (ours, theirs) in figures.items():
        print(f"| {what} | {median(ours):.2f} | {median(theirs):.2f} | {ratio(ours, theirs)} |")


if __name__ == "__main__":
    main()
