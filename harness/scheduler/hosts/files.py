"""Builds, models, cases and logs on their way between machines, by the hash of their content."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import fsspec
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from harness.core.cache import cached
from harness.core.data import Frozen
from harness.core.digest import file_digest
from harness.core.errors import LabError, UsageError

Sent = TypeVar("Sent", bound=Frozen)

_FILE = "$sha256"


class SharedFiles:
    def __init__(self, url: str) -> None:
        try:
            self._fs, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise UsageError(f'shared.yaml: cannot use "files": {error}') from None
        self._sent: set[str] = set()

    def send(self, value: Frozen) -> str:
        """Put a frozen value there, with every file that it names. Gives its digest."""
        content = json.dumps(to_jsonable_python(self._packed(value.model_dump()))).encode()
        digest = hashlib.sha256(content).hexdigest()
        self.write(f"content/{digest}", content)
        return digest

    def receive(self, digest: str, kind: type[Sent], folder: Path | None = None) -> Sent:
        """The value that was sent. Its files are in `folder`, or else in this machine's cache."""

        def fetched(value: dict[str, Any]) -> object:
            if _FILE not in value:
                return value
            content, name = value[_FILE], Path(value["name"]).name

            def fill(place: Path) -> None:
                (place / name).write_bytes(self._content(content))

            if not folder:
                return cached("received", name, (content, name), fill) / name
            place = folder / uuid.uuid4().hex
            place.mkdir()
            fill(place)
            return place / name

        try:
            return kind.model_validate(json.loads(self._content(digest), object_hook=fetched))
        except ValidationError as error:
            raise LabError(
                "the submitter and the host do not understand each other "
                f"({error.errors()[0]['loc']}). Install one version of the harness on both."
            ) from None

    def write(self, name: str, content: bytes) -> None:
        """Readers see all of it or none."""
        path = f"{self._root}/{name}"
        aside = f"{path}.{uuid.uuid4().hex}.part"
        with self._working():
            self._fs.makedirs(path.rpartition("/")[0], exist_ok=True)
            self._fs.pipe_file(aside, content)
            self._fs.mv(aside, path)

    def read(self, pattern: str) -> list[bytes]:
        found = []
        with self._working():
            for path in self._fs.glob(f"{self._root}/{pattern}"):
                with suppress(FileNotFoundError):  # its writer has just removed it
                    found.append(self._fs.cat_file(path))
        return found

    def parsed(self, pattern: str, kind: type[Sent]) -> list[Sent]:
        """The same as values. What another version of the harness has left there is passed over."""
        found = []
        for content in self.read(pattern):
            with suppress(ValidationError):
                found.append(kind.model_validate_json(content))
        return found

    def remove(self, name: str) -> None:
        with self._working(), suppress(FileNotFoundError):
            self._fs.rm_file(f"{self._root}/{name}")

    def _packed(self, value: object) -> object:
        if isinstance(value, Path) and value.is_file():
            digest = file_digest(value)
            with self._working():
                there = digest in self._sent or self._fs.exists(f"{self._root}/content/{digest}")
            if not there:
                self.write(f"content/{digest}", value.read_bytes())
            self._sent.add(digest)
            return {_FILE: digest, "name": value.name}
        if isinstance(value, dict):
            return {key: self._packed(each) for key, each in value.items()}
        if isinstance(value, set | frozenset):
            return sorted(value)  # one value has one digest, in any process
        return [self._packed(each) for each in value] if isinstance(value, list | tuple) else value

    def _content(self, digest: str) -> bytes:
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise LabError(f"{digest!r} is not a digest.")
        path = f"{self._root}/content/{digest}"
        with self._working():
            content: bytes = self._fs.cat_file(path)
        if hashlib.sha256(content).hexdigest() != digest:
            raise LabError(f"{path} is damaged. Delete it, and it is sent again.")
        return content

    @contextmanager
    def _working(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LabError(
                f'cannot use the shared files at {self._root}: {error}. Check "files" in '
                "shared.yaml, and its space."
            ) from None
