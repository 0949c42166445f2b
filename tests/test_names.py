import re
from collections import defaultdict
from pathlib import Path

import harness


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in Path(harness.__file__).parent.rglob("*.py"):
        for name in re.findall(r"^\s*class (\w+)[(:\[]", path.read_text("utf-8"), re.MULTILINE):
            homes[name].append(str(path))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
