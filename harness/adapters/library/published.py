"""A runtime's release as its makers publish it for Android: an AAR in a Maven repository."""

import hashlib
import logging
import os
from http import HTTPStatus
from pathlib import Path

import requests

from harness.adapters.library.adapter import Library
from harness.core.cache import cached
from harness.core.errors import LabError, NotApplicableError, UsageError
from harness.core.secrets import redact

log = logging.getLogger(__name__)

REPOSITORY = "HARNESS_MAVEN_REPOSITORY"

# For each runtime: its usual repository, its group and its artifact.
_PUBLISHED = {
    "onnxruntime": (
        "https://repo.maven.apache.org/maven2",
        "com/microsoft/onnxruntime",
        "onnxruntime-android",
    ),
    "litert": ("https://dl.google.com/dl/android/maven2", "com/google/ai/edge/litert", "litert"),
}
_CHECKSUMS = ("sha512", "sha256", "sha1")  # best first; older releases have only the last
_SECONDS = 60  # of silence


class Published(Library):
    def __init__(self, name: str, version: str) -> None:
        try:
            super().__init__(str(_fetched(name, version)))
        except UsageError as error:  # which is no slip of the user's
            raise NotApplicableError(f"the AAR of {name}@{version}: {error}") from None
        self._spec, self._version = f"{name}@{version}", version


def _fetched(name: str, version: str) -> Path:
    usual, group, artifact = _PUBLISHED[name]
    file = f"{artifact}-{version}.aar"
    repository = (os.environ.get(REPOSITORY) or usual).rstrip("/")
    url = f"{repository}/{group}/{artifact}/{version}/{file}"

    def fetch(folder: Path) -> None:
        log.info("fetching %s (once)", redact(url))
        try:
            _download(url, folder / file)
            _verify(url, folder / file)
        except requests.RequestException as error:
            raise LabError(
                f"cannot fetch {redact(url)}: {redact(str(error))}. Set {REPOSITORY} to a "
                f"mirror, or download the file and give it as library:{file}."
            ) from None

    return cached("maven", file, redact(url), fetch) / file


def _download(url: str, to: Path) -> None:
    with requests.get(url, stream=True, timeout=_SECONDS) as response, to.open("wb") as file:
        if response.status_code == HTTPStatus.NOT_FOUND:
            raise NotApplicableError(
                f"there is no {redact(url)}. Name a release that has an AAR, or give one as "
                "library:PATH"
            )
        response.raise_for_status()
        file.writelines(response.iter_content(1 << 20))


def _verify(url: str, path: Path) -> None:
    for algorithm in _CHECKSUMS:
        response = requests.get(f"{url}.{algorithm}", timeout=_SECONDS)
        if response.status_code == HTTPStatus.NOT_FOUND:
            continue
        response.raise_for_status()
        with path.open("rb") as file:
            found = hashlib.file_digest(file, algorithm).hexdigest()
        if response.text.lower().split()[:1] == [found]:  # the file's name may follow
            return
        raise LabError(f"{redact(url)} does not match its {algorithm} checksum. Try again.")
    raise LabError(
        f"{redact(url)} has no checksum beside it, so it is not used. If you trust the file, "
        "download it and give it as library:PATH."
    )
