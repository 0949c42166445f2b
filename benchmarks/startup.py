"""How long `harness --help` takes, beside a Python that does nothing."""

import subprocess
import sys
import time
from statistics import median

COMMANDS = {"python": ["-c", "pass"], "harness --help": ["-m", "harness", "--help"]}


def seconds(arguments: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def main() -> None:
    rounds = [[seconds(arguments) for arguments in COMMANDS.values()] for _ in range(21)]
    bare, ours = map(median, zip(*rounds, strict=True))
    print(f"harness --help: {ours:.3f} s, {ours / bare:.1f} times a bare Python ({bare:.3f} s)")


if __name__ == "__main__":
    main()
