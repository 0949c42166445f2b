from pathlib import Path

from ruamel.yaml import YAML

WORKFLOW = Path(__file__).parents[2] / ".github/workflows/nightly.yml"


def test_all_that_a_night_restores_is_saved_anew_even_after_a_failure():
    steps = YAML(typ="safe").load(WORKFLOW)["jobs"]["emulated"]["steps"]

    def caches(action):
        return {it["with"]["path"]: it for it in steps if it.get("uses", "").startswith(action)}

    saved = caches("actions/cache/save@")
    assert saved.keys() == caches("actions/cache").keys() >= {"~/.cache/harness"}
    for path, restore in caches("actions/cache/restore@").items():
        assert "!cancelled()" in saved[path]["if"]
        assert "github.run_id" in saved[path]["with"]["key"]
        assert saved[path]["with"]["key"].startswith(restore["with"]["restore-keys"])
