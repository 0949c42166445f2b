import json
import os
import re

import jsonschema
import pytest
from ruamel.yaml import YAML

from harness.config.reader import read
from harness.config.schemas import KINDS, schema
from harness.config.starter import RUNNER, write_starter
from harness.config.suites import SHIPPED


def as_an_editor_reads(path):
    return json.loads(json.dumps(YAML(typ="safe").load(path), default=str))


def test_each_starter_file_opens_and_names_a_schema_that_it_meets(tmp_path):
    typed = [path for path in write_starter(tmp_path) if path.suffix == ".yaml"]
    assert len(typed) == len(KINDS)
    for path in typed:
        named = (
            path.parent / re.match(r"# yaml-language-server: \$schema=(.*)", path.read_text())[1]
        )
        jsonschema.validate(as_an_editor_reads(path), json.loads(named.read_text()))
        read(path, KINDS[named.stem])


def test_the_workflow_needs_nothing_from_this_checkout(tmp_path):
    write_starter(tmp_path)
    workflow = (tmp_path / ".github/workflows/nightly.yml").read_text()
    assert f"{RUNNER} harness" in workflow and "bootstrap" not in workflow
    assert os.access(tmp_path / RUNNER, os.X_OK)


def test_the_user_s_own_files_are_kept(cli, tmp_path):
    (tmp_path / "devices.yaml").write_text("mine")
    assert "kept  devices.yaml" in cli("init").stdout
    assert (tmp_path / "devices.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("kind", "name"), [("catalog", "catalog"), ("stress", "faults"), ("matrix", "paddlelite")]
)
def test_a_schema_takes_the_shipped_files_and_refuses_a_mistyped_key(kind, name):
    content = as_an_editor_reads(SHIPPED / f"{name}.yaml")
    jsonschema.validate(content, schema(kind))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**content, "descripton": ""}, schema(kind))
