import re
from graphlib import TopologicalSorter
from pathlib import Path

from harness import agent


def test_the_agents_includes_form_no_circle():
    """A module is a header with its source, so no two call each other either."""
    uses = {}
    for path in Path(agent.__file__).with_name("program").glob("*.[ch]"):
        included = re.findall(r'^#include "(\w+)\.h"', path.read_text(), re.MULTILINE)
        uses.setdefault(path.stem, set()).update(set(included) - {path.stem})
    layers = list(TopologicalSorter(uses).static_order())  # raises at a circle
    assert (layers[0], layers[-1]) == ("base", "main")
