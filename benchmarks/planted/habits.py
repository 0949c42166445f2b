"""The habits of the C runtime in native/, with the finding that each is due."""

from pathlib import Path
from typing import NamedTuple

SOURCES = sorted(Path(__file__).with_name("native").glob("*.c"))


class Habit(NamedTuple):
    name: str
    family: str
    kind: str | None  # None for a sound twin


_BY_FAMILY = {
    "memory": {
        "memory-error": "writes-past writes-one-byte-past writes-past-aligned "
        "writes-past-at-rare-shapes reads-past reads-past-small reads-past-weights "
        "reads-past-table reads-past-global reads-past-input reads-before reads-before-table "
        "reads-last-input reads-freed writes-freed reads-before-realloc reads-unset "
        "pools-over-unset",
        None: "reads-own-padding computes-on-own-padding",
    },
    "stacks": {
        "stack-overflow": "large-frame large-sparse-frame large-frame-in-own-thread "
        "frame-by-shape deep-recursion deep-parser",
        None: "modest-frame",
    },
    "races": {
        "wrong-output": "lazy-at-load lazy-at-run passes-input-through-global",
        "native-crash": "lazy-flag-first counts-without-lock",
        "hang": "lazy-lost-wake-up",
        None: "lazy-once counts-under-lock",
    },
    "life": {
        "idle-cpu": "spins spins-once-idle yields polls-hard",
        "native-crash": "drops-pool-when-idle crashes-at-exit outlives-its-memory",
        "wrong-output": "forgets-scale-when-idle",
        "hang": "never-wakes hangs-at-exit",
        None: "spins-briefly polls-gently wakes-slowly exits-slowly",
    },
    "files": {
        "file-leak": "leaves-temporary-files leaves-working-files leaves-folders "
        "leaves-a-dump-now-and-then",
        None: "one-cache-file rotates-cache-files removes-its-files",
    },
    "edges": {
        "wrong-output": "divides-by-peak divides-by-range overflows-when-saturated "
        "underflows-when-saturated skips-a-short-tail",
        "native-crash": "needs-two-rows",
        None: "divides-with-epsilon",
    },
    "growth": {
        "memory-leak": "doubles-history adds-a-slab-at-each-doubling adds-a-slab-at-each-square "
        "plan-for-each-shape small-plan-for-each-shape code-for-each-shape",
        None: "bounded-arena arena-for-the-widest plans-for-the-last-shapes",
    },
}
HABITS = [
    Habit(name, family, kind)
    for family, kinds in _BY_FAMILY.items()
    for kind, names in kinds.items()
    for name in names.split()
]
