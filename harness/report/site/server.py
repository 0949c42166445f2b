"""The site as a Flask application, and the server that runs it."""

import ipaddress
import socket
from collections.abc import Callable
from http import HTTPStatus
from urllib.parse import urlsplit

from flask import Flask, Response, abort, g, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from harness.core.errors import HarnessError, UsageError
from harness.core.record import Record
from harness.core.run import Run
from harness.report.pages import render
from harness.report.site import across_runs, front, one_run
from harness.report.site.links import SiteLinks
from harness.store.results import Store


def create_app(
    store: Store, recall: Callable[[Run], Record], tables: Callable[[], front.Tables], private: bool
) -> Flask:
    """`recall` gives a run's whole record, and `tables` the lab's devices and queue as they are.

    A `private` site answers only to loopback's own names.
    """
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(front.routes(store, tables))
    app.register_blueprint(one_run.routes(store, recall))
    app.register_blueprint(across_runs.routes(store))
    app.register_error_handler(HTTPException, _error_page)
    app.register_error_handler(HarnessError, _error_page)
    app.after_request(_with_safe_headers)
    if private:
        app.before_request(_refuse_foreign_names)
    return app


def listen(host: str, port: int, app: Callable[[bool], Flask]) -> BaseWSGIServer:
    """A server for the application, which is told whether its address is on loopback."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # Werkzeug would exit the process if it could not bind.
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise UsageError(
            f"cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from None
    with listener:
        address, port = listener.getsockname()[:2]
        made = app(ipaddress.ip_address(address).is_loopback)
        return make_server(
            address, port, made, threaded=True, request_handler=_Handler, fd=listener.fileno()
        )


class _Handler(WSGIRequestHandler):
    timeout = 30  # so that an idle connection holds no thread for good

    def log(self, type: str, message: str, *args: object) -> None:
        """Requests are not logged: the terminal is for what goes wrong."""


def _refuse_foreign_names() -> None:
    """Another site's page can reach loopback by pointing a name of its own there."""
    try:
        name = urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
        is_ours = name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        is_ours = False
    if not is_ours:
        abort(HTTPStatus.MISDIRECTED_REQUEST, "This site answers only as localhost.")


def _with_safe_headers(response: Response) -> Response:
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["X-Frame-Options"] = "DENY"
    return response


def _error_page(error: Exception) -> tuple[str, int]:
    if isinstance(error, HTTPException):
        status, why = HTTPStatus(error.code or 500), error.description
    else:
        status, why = HTTPStatus.SERVICE_UNAVAILABLE, str(error)
    if status is HTTPStatus.METHOD_NOT_ALLOWED:
        why = "This site is read-only."
    elif status is HTTPStatus.NOT_FOUND and request.url_rule is None:
        why = "There is no page at this address."
    run = g.get("run")  # the one in the address, if that was found
    return render("site/error.html", SiteLinks(), status=status, why=why, run=run), status
