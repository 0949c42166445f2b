"""A YAML file as plain data that remembers its line numbers.

Scalars stay as they were typed, and the type that receives them decides what they mean. So version
`2.10` is not 2.1, serial `0123` keeps its zero, and a device may be named `no`.
"""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import yaml
from ruamel.yaml import YAML, MappingNode, Node, SequenceNode
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from harness.core.errors import UsageError

MAX_BYTES = 4 << 20
MAX_VALUES = 500_000  # with aliases expanded
MAX_DEPTH = 64

_BACKSLASH = "a backslash between double quotes makes no usable character. Use single quotes."

_TOO_MUCH = (
    f"with its aliases expanded, a file may hold {MAX_VALUES:,} values, nested {MAX_DEPTH} deep, "
    "at most."
)

Location = tuple[str | int, ...]


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[Location, int] = {}
        self.empty: dict[Location, int] = {}  # the keys that have no value, and their lines
        root = self._compose()
        self.data = {} if root is None or _is_null(root) else self._plain(root, ())

    def error(self, line: int, message: str) -> UsageError:
        return UsageError(f"{self.path}:{line}: {message}")

    def _compose(self) -> Node | None:
        try:
            with self.path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise UsageError(
                    f"{self.path}: a YAML file may have {MAX_BYTES >> 20} MiB at most."
                )
            self._check_size(content)
            return _composed(content)
        except OSError as error:
            raise UsageError(f"cannot read {self.path}: {error.strerror}.") from None
        except ReaderError as error:
            raise UsageError(
                f"{self.path}: unreadable character at offset {error.position}. "
                "Save the file as UTF-8 text."
            ) from None
        except MarkedYAMLError as error:
            problem = " ".join(filter(None, (error.context, error.problem)))
            cure = "Use plain spaces to indent and after colons, and quote values with punctuation."
            line = error.problem_mark.line + 1
            raise self.error(line, f"not valid YAML: {problem}. {cure}") from None
        except (OverflowError, ValueError):
            raise UsageError(f"{self.path}: {_BACKSLASH}") from None
        except RecursionError:
            raise self.error(1, f"values may nest {MAX_DEPTH} deep at most.") from None

    def _check_size(self, content: bytes) -> None:
        """libyaml counts fifty times faster than ruamel reads, but knows only YAML 1.1."""
        values, mappings = 0.0, list[bool]()
        with suppress(yaml.YAMLError):
            for event in yaml.parse(content, yaml.CSafeLoader):
                if isinstance(event, yaml.NodeEvent):  # every other one in a mapping is a key
                    values += 0.5 if mappings[-1:] == [True] else 1
                if isinstance(event, yaml.CollectionStartEvent):
                    mappings.append(isinstance(event, yaml.MappingStartEvent))
                elif isinstance(event, yaml.CollectionEndEvent):
                    mappings.pop()
                if len(mappings) > MAX_DEPTH + 1:
                    raise RecursionError
                if values > MAX_VALUES:
                    raise self.error(getattr(event.start_mark, "line", 0) + 1, _TOO_MUCH)

    def _plain(self, node: Node, at: Location) -> object:
        line = self.lines.setdefault(at, node.start_mark.line + 1)
        if len(at) > MAX_DEPTH or len(self.lines) > MAX_VALUES:
            raise self.error(line, _TOO_MUCH)
        if isinstance(node, SequenceNode):
            return [self._plain(item, (*at, index)) for index, item in enumerate(node.value)]
        if not isinstance(node, MappingNode):
            return self._text(node)
        plain = {}
        for name, (key, value) in self._entries(node, {}).items():
            # A key left empty takes its default. `x-` keys only hold anchors, as in Compose files.
            if _is_null(value):
                self.empty[(*at, name)] = key.start_mark.line + 1
            elif at or not name.startswith("x-"):
                self.lines[(*at, name)] = key.start_mark.line + 1
                plain[name] = self._plain(value, (*at, name))
        return plain

    def _text(self, node: Node) -> str:
        if re.search("[\0\ud800-\udfff]", node.value):
            raise self.error(node.start_mark.line + 1, _BACKSLASH)
        return str(node.value)

    def _entries(self, node: Node, seen: dict[int, None]) -> dict[str, tuple[Node, Node]]:
        """A mapping's keys and values, with `<<` merged in. `seen` stops repeated merges."""
        if not isinstance(node, MappingNode):
            raise self.error(node.start_mark.line + 1, "`<<` merges mappings only.")
        seen[id(node)] = None
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key.value, str):
                raise self.error(line, "a key must be a plain name.")
            if key.tag == "tag:yaml.org,2002:merge":
                for each in value.value if isinstance(value, SequenceNode) else [value]:
                    if id(each) not in seen:
                        merged = self._entries(each, seen) | merged
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                raise self.error(line, f'"{key.value}" is already set on line {first}. Keep one.')
            else:
                own[self._text(key)] = key, value
        return merged | own


@lru_cache(maxsize=8)
def _composed(content: bytes) -> Node | None:
    """A command reads a suite twice, first to see what kind it is."""
    root: Node | None = YAML(typ="safe", pure=True).compose(content)
    return root


def _is_null(node: Node) -> bool:
    return bool(node.tag == "tag:yaml.org,2002:null")
