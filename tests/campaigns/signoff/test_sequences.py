"""Random edits, runs and sign-offs, held against a sign-off from an empty store.

HARNESS_SEQUENCES=50 tries that many sequences.
"""

import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

START = """
import importlib
fast = importlib.import_module("kernels" + ".fast")
table = int(open(HERE + "/table.txt").read())
"""
DEFECT = "y += fast.OFFSET + table + int(os.environ['SKEW']) + (inputs['x'] > 99) + {own}"

# Each sets one thing right (0) or wrong (1).
EDITS = {
    "backend": lambda it, bad: it.backend(DEFECT.format(own=bad), start=START),
    "module": lambda it, bad: it.write("rt/kernels/fast.py", f"OFFSET = {bad}"),
    "data": lambda it, bad: it.write("rt/table.txt", str(bad)),
    "env": lambda it, bad: it.devices(f", env: {{SKEW: '{bad}'}}"),
    "sample": lambda it, bad: np.save("samples/a.npy", np.full((1, 16), 100 * bad, "float32")),
}


def shuffled(luck):
    """Everything is broken in its turn, among runs and sign-offs, and most of it mended again."""
    steps = []
    for name in luck.sample(sorted(EDITS), len(EDITS)):
        steps += [({name: 1}, "stress")] * (luck.random() < 0.3)
        steps.append(({name: 1}, luck.choice(["judge", "sign_off"])))
        if luck.random() < 0.9:
            steps.append(({name: 0}, luck.choice(["judge", "sign_off", "stress"])))
    return steps


@settings(max_examples=int(os.environ.get("HARNESS_SEQUENCES", 1)))
@given(st.randoms(use_true_random=True).map(shuffled))
def test_history_never_makes_a_go(new_project, tmp_path_factory, sequence):
    folder = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("HARNESS_HOME", str(folder / "home"))
        project = new_project(folder)
        (folder / "samples").mkdir()
        project.catalog(", samples: [samples]")
        state, from_nothing = {}, {}
        for number, (edits, action) in enumerate(
            [(dict.fromkeys(EDITS, 0), "sign_off"), *sequence]
        ):
            state |= edits
            for name, bad in edits.items():
                EDITS[name](project, bad)
            if action == "stress":
                project.stress("checks: []")
            elif getattr(project, action)().decision == "go":
                assert (project.sign_off().decision, project.record.results) == ("go", ())
                if number and (key := tuple(state.items())) not in from_nothing:
                    with patch.context() as other:
                        other.setenv("HARNESS_HOME", str(folder / f"empty-{number}"))
                        from_nothing[key] = project.sign_off().decision
                assert from_nothing.get(tuple(state.items()), "go") == "go"
                assert not any(state.values())
            else:
                assert number, "the sound project was refused"
