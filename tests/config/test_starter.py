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
from tests import toy
from tests.flatbuffer_models import toy_pte, toy_tflite
from tests.released.conftest import released  # noqa: F401


def names_in(folder):
    return sorted(each.name for each in folder.iterdir())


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


def test_only_a_schema_that_init_provably_wrote_is_renewed(tmp_path, monkeypatch):
    write_starter(tmp_path)
    schemas = {kind: tmp_path / f".harness/schemas/{kind}.json" for kind in KINDS}
    edited = schemas["policy"].read_text().replace("Policy", "Ours")
    schemas["policy"].write_text(edited)
    schemas["matrix"].write_text('{"mine": true}')
    schemas["stress"].write_bytes(b"\xff no JSON")
    (tmp_path / "shared.json").write_text(schemas["devices"].read_text())
    schemas["devices"].unlink()
    schemas["devices"].symlink_to(tmp_path / "shared.json")
    before = {kind: path.read_bytes() for kind, path in schemas.items()}

    monkeypatch.setattr("harness.config.starter.schema", lambda kind: {"upgraded": True})
    write_starter(tmp_path)
    assert [kind for kind, path in schemas.items() if path.read_bytes() != before[kind]] == [
        "catalog"
    ]
    assert json.loads(schemas["catalog"].read_text())["upgraded"]
    assert schemas["devices"].is_symlink()


def test_the_first_release_s_schemas_are_renewed_and_its_suites_kept(released):  # noqa: F811
    actions = write_starter(released / "starter")
    renewed = {path.name for path, action in actions.items() if action == "wrote"}
    assert renewed == {f"{kind}.json" for kind in KINDS}


def test_a_link_to_nowhere_is_the_user_s(tmp_path):
    (tmp_path / "devices.yaml").symlink_to("unmounted/devices.yaml")
    write_starter(tmp_path)
    assert str((tmp_path / "devices.yaml").readlink()) == "unmounted/devices.yaml"


def test_the_user_s_own_reports_are_not_hidden_from_git(tmp_path):
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/q3.md").write_text("mine")
    write_starter(tmp_path)
    assert names_in(tmp_path / "reports") == ["q3.md"]


def test_a_file_where_a_folder_belongs_stops_it_before_anything_is_written(in_process, tmp_path):
    (tmp_path / ".harness").write_text("mine")
    done = in_process("init")
    assert done.returncode == 2 and ".harness is not a folder" in done.stderr
    assert names_in(tmp_path) == [".harness"]


def test_it_starts_from_the_user_s_model_and_runtime(in_process, tmp_path, monkeypatch):
    (tmp_path / "a b: #c").mkdir()
    flags = [*toy.model(tmp_path / "a b: #c"), *toy.backend(tmp_path)]
    in_process("init", "repo")
    done = in_process("init", "repo", *flags)
    assert "cd repo && harness stress --device local --model toy --build shipped" in done.stdout
    written = {path: path.read_text() for path in (tmp_path / "repo/suites").iterdir()}
    assert str(tmp_path) not in "".join(written.values())

    assert (
        "wrote" not in in_process("init", "repo", *flags).stdout + in_process("init", "repo").stdout
    )
    policy = read(tmp_path / "repo/suites/release.yaml", KINDS["policy"])
    assert (policy.build, [each.name for each in policy.models]) == ("shipped", ["toy"])
    nightly = tmp_path / "repo/suites/nightly.yaml"
    nightly.write_text(nightly.read_text().replace("stress: 5s", ""))
    monkeypatch.chdir("repo")
    cases = json.loads(in_process("matrix", "--json").stdout)["cases"]
    assert [(it["id"], it["status"]) for it in cases] == [("local/toy/shipped/once", "pass")]


def test_each_model_gets_the_runtime_of_its_format(in_process, tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
    models = toy_tflite(tmp_path / "a/m.tflite"), toy_pte(tmp_path / "b/m.pte")
    assert in_process("init", "--model", models[0], "--model", models[1]).returncode == 0
    suite = read(tmp_path / "suites/nightly.yaml", KINDS["matrix"])
    assert (suite.matrix.model, suite.matrix.runtime) == (("m", "m_2"), ("litert", "executorch"))
    excluded = [(*each.model, *each.runtime) for each in suite.exclude]
    assert excluded == [("m", "executorch"), ("m_2", "litert")]
    assert "cannot run m_2" in (tmp_path / "suites/release.yaml").read_text()


@pytest.mark.parametrize("name", ["catalog.yaml", "suites/catalog.yaml"])
def test_the_user_s_catalog_is_kept_and_they_are_told_what_to_add(in_process, tmp_path, name):
    (tmp_path / "suites").mkdir()
    (tmp_path / name).write_text("builds: {old: intree@0.2}")
    done = in_process("init", "--model", toy_tflite(tmp_path / "m.tflite"))
    assert (tmp_path / name).read_text() == "builds: {old: intree@0.2}"
    assert f"Add this to {name}:" in done.stdout
    assert f"source: {'../' * name.count('/')}m.tflite" in done.stdout


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--model missing.tflite", "no model file"),
        ("--model m.tflite --build litret", 'Did you mean "litert"'),
        ("--model m.tflite --build ncnn", "no build can run m"),
        ("--model m.tflite --build pnnx", "only converts"),
        ("--model m.tflite --input-shape x=1,3", "cannot take x=1,3"),
        ("--model m.tflite --input-shape y=1,3", 'unknown input "y"'),
        ("--model cut.tflite", "cut short"),
    ],
)
def test_a_mistake_writes_nothing(in_process, tmp_path, flags, complaint):
    (tmp_path / "cut.tflite").write_bytes(toy_tflite(tmp_path / "m.tflite").read_bytes()[:99])
    done = in_process("init", *flags.split())
    assert done.returncode == 2 and complaint in done.stderr
    assert names_in(tmp_path) == ["cut.tflite", "m.tflite"]
