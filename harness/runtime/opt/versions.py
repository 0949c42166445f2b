"""Which version this runtime is."""

import json
from pathlib import Path

VERSION: str = json.loads((Path(__file__).parents[1] / "manifest.json").read_bytes())["version"]
