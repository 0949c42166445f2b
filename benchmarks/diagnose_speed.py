"""How the time of `diagnose` grows with a log, beside one bare regular expression a line.

Run: python -m benchmarks.diagnose_speed
"""

import random
import re
import time

from harness.analysis.diagnosis import diagnose

FAILURE = "02-03 04:05:06.700  41  47 F Paddle-Lite: Check failed: Failed to read 4112 bytes."
WORDS = ("frame", "battery", "wifi", "scan", "took", "error", "model", "cache", "open", "0x7f")


def noisy_log(lines: int) -> str:
    chance = random.Random(0)
    log = [
        f"02-03 04:05:{index % 60:02}.100  {chance.randrange(9999)}  47 I Noise: "
        + " ".join(chance.choices(WORDS, k=chance.randrange(3, 14)))
        for index in range(lines)
    ]
    log[lines // 2] = FAILURE
    return "\n".join(log)


def main() -> None:
    diagnose(FAILURE)  # compiles the rules
    bare = re.compile(r"failed to read \d+ bytes", re.IGNORECASE)
    print("    lines  diagnose  one regex  ratio  kind")
    for lines in (10_000, 100_000, 1_000_000):
        log = noisy_log(lines)
        start = time.process_time()
        kind = diagnose(log).kind
        middle = time.process_time()
        list(filter(bare.search, log.splitlines()))
        ours, theirs = middle - start, time.process_time() - middle
        print(f"{lines:9,}  {ours:7.2f}s  {theirs:8.2f}s  {ours / theirs:5.1f}  {kind}")


if __name__ == "__main__":
    main()
