"""A read-only site: the lab's tables on one page, and the stored runs' folders."""

import ipaddress
import shutil
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from harness.core.errors import HarnessError, UsageError
from harness.report.listing import entry
from harness.report.pages import render
from harness.store.results import Store

Tables = Mapping[str, Sequence[Sequence[str]]]

_RUNS = 100
# `--out` may name a folder that holds other things too, so only what a run writes is served.
_PAGES = {"index.html", "history.html"}
_DATA = {"summary.json", "summary.md", "junit.xml", "matrix.csv", "manifest.json", "cases", "lost"}


class Site(ThreadingHTTPServer):
    def __init__(self, host: str, port: int, store: Store, tables: Callable[[], Tables]) -> None:
        try:
            super().__init__((host, port), _Handler)
        except (OSError, OverflowError) as error:
            raise UsageError(
                f"cannot listen on {host}:{port}: {error}. Choose another --host or --port."
            ) from None
        self.store, self.tables = store, tables
        self.private = ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback

    def front_page(self) -> bytes:
        runs = [(listing, entry(listing)) for listing in self.store.runs(limit=_RUNS)]
        return render("lab.html", tables=self.tables(), runs=runs, now=datetime.now(UTC)).encode()

    def file(self, run: str, name: str) -> Path | None:
        folders = [each.run.folder for each in self.store.runs() if each.run.id == run]
        if not folders:
            return None
        folder = folders[0].resolve()
        path = (folder / name).resolve()
        inside = path != folder and path.is_relative_to(folder)
        served = inside and path.relative_to(folder).parts[0] in _PAGES | _DATA
        return path if served and path.is_file() else None


class _Handler(BaseHTTPRequestHandler):
    server: Site
    timeout = 30

    def do_GET(self) -> None:
        # Another site's page can reach loopback by pointing a name of its own there.
        name = self.headers.get("Host", "").partition(":")[0]
        if self.server.private and name not in ("localhost", self.server.server_address[0]):
            return self.send_error(HTTPStatus.MISDIRECTED_REQUEST)
        try:
            match unquote(urlsplit(self.path).path).replace("\0", "").split("/", 3):
                case ["", ""]:
                    page = self.server.front_page()
                    self._begin("text/html")
                    self.wfile.write(page)
                case ["", "runs", run, name] if path := self.server.file(run, name or "index.html"):
                    # A log is a device's text, and must never be taken for a page.
                    self._begin("text/html" if (name or "index.html") in _PAGES else "text/plain")
                    with path.open("rb") as file:
                        shutil.copyfileobj(file, self.wfile)
                case _:
                    self.send_error(HTTPStatus.NOT_FOUND, explain="It is not on this host.")
        except HarnessError as error:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, explain=str(error))
        except ConnectionError:
            pass  # the reader has gone
        return None

    def _begin(self, media: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{media}; charset=utf-8")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
