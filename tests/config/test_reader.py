import pytest

from harness.config.reader import read
from harness.core.build import Precision
from harness.core.data import FilePath, Frozen, Seconds, Shape
from harness.core.errors import UsageError


class Entry(Frozen):
    version: str
    port: int = 22
    precision: Precision = Precision.FP32
    duration: Seconds = 0
    shape: Shape = ()
    key: FilePath | None = None


class File(Frozen):
    entries: dict[str, Entry] = {}


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        path = tmp_path / "我的 lab.yaml"
        path.write_bytes(text.encode(encoding))
        return read(path, File).entries

    return load


def test_scalars_mean_what_their_field_says(load):
    entries = load("entries:\n  no: {version: 2.10, port: 0022}\n  0123: {version: 0123456789}\n")
    assert (entries["no"].version, entries["no"].port) == ("2.10", 22)
    assert entries["0123"].version == "0123456789"


def test_values_take_their_usual_spellings(load):
    entry = load("entries: {a: {version: 1, precision: INT8, duration: 1m30s, shape: 1x3}}")["a"]
    assert (entry.precision, entry.duration, entry.shape) == (Precision.INT8, 90, (1, 3))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_editors_encodings_read_alike(load, encoding, newline):
    assert list(load(f"entries:{newline}  手机: {{version: 1}}{newline}", encoding)) == ["手机"]


def test_paths_are_relative_to_the_file(load, tmp_path):
    assert load("entries: {a: {version: 1, key: keys/lab}}")["a"].key == tmp_path / "keys/lab"


def test_a_tilde_that_names_no_user_is_part_of_the_path(load, tmp_path):
    assert load("entries: {a: {version: 1, key: ~.ssh/a}}")["a"].key == tmp_path / "~.ssh/a"


def test_anchors_merge_and_own_keys_win(load):
    text = "x-base: &base {version: 1, port: 1}\nentries:\n  a: {<<: *base, port: 2}\n  b: *base"
    assert {name: entry.port for name, entry in load(text).items()} == {"a": 2, "b": 1}


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "entries:\n"])
def test_what_is_left_empty_takes_its_default(load, text):
    assert load(text) == {}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("entries:\n  a:\n    verison: 1\n", r':3: unknown key "verison". Did you mean "version"'),
        ("entries:\n  a: {version: 1}\n  a: {version: 2}\n", r':3: "a" is already set on line 2'),
        ("entries:\n  a:\n    port: 1\n", r':2: entries.a: add the key "version"'),
        ("entries:\n  a: {version: 1, port: x}\n", r":2: entries.a.port: 'x' should be a whole"),
        ("entries:\n  a: {version: 1, precision: fp23}\n", r':2: .*Did you mean "fp32"'),
        ("entries:\n  a: {version: 1, duration: -1}\n", r":2: .*write it like 30s"),
        ("entries:\n\ta: 1\n", r":2: not valid YAML.*plain spaces to indent"),
        ("entries: &loop {a: *loop}\n", r"nested 64 deep"),
        ('entries: {a: {version: 1, key: "C:\\0"}}', r":1: a backslash"),
        ('entries: "\\UFFFFFFFF"', r"a backslash"),
        ("- " * 2000, r"nest 64 deep"),
        pytest.param(f"entries: [{'1,' * 1_900_000}]", r"500,000 values", id="long list"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, text, complaint):
    with pytest.raises(UsageError, match=rf"lab\.yaml.*{complaint}"):
        load(text)


def test_aliases_cannot_blow_a_file_up(load):
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 12)]
    with pytest.raises(UsageError, match="aliases expanded"):
        load("\n".join(["l0: &l0 x", *levels]))


def test_a_file_in_another_encoding_is_refused_with_the_cure(load):
    with pytest.raises(UsageError, match="Save the file as UTF-8"):
        load("entries: {手机: {version: 1}}", "gbk")
