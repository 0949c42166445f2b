"""The command line: flags in, tables out, no logic."""

import atexit
import errno
import gc
import importlib
import pkgutil
import sys
import traceback
from typing import Annotated

import typer

from harness.cli import commands
from harness.cli.resuming import with_resumed_flags
from harness.core.errors import ExitCode, HarnessError, require_posix


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"harness {version('harness')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """A device-lab test harness for on-device inference.

    Exit codes: 0 passed, 1 the runtime or the model failed, 2 wrong usage, 3 the lab failed.
    """


def application(typed: str = "") -> typer.Typer:
    """Every command, or only the one that was typed, since each takes time to set up."""
    app = typer.Typer(
        name="harness",
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    names = [found.name for found in pkgutil.iter_modules(commands.__path__)]
    for name in [typed] if typed in names else names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name, **getattr(module, "SETTINGS", {}))(module.command)
    return app


def main() -> None:
    from harness.cli.terminal import complain, show_progress_messages

    # Imports make many objects and no garbage, and at the end the system frees all at once.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    show_progress_messages()
    try:
        if not {"-h", "--help", "--version"} & {*sys.argv[1:]}:
            require_posix()
        application(*sys.argv[1:2])(with_resumed_flags(sys.argv[1:]), prog_name="harness")
    except HarnessError as error:
        complain(str(error))
        sys.exit(error.exit_code)
    except OSError as error:
        cure = " Free some space, and run it again." if error.errno == errno.ENOSPC else ""
        complain(f"{error}.{cure}")
        sys.exit(ExitCode.LAB)
    except Exception:
        from harness.core.secrets import redact

        # Python would exit with 1, which means that the runtime under test failed.
        print(redact(traceback.format_exc()), end="", file=sys.stderr)
        complain("this is a defect of the harness itself, so there is no verdict.")
        sys.exit(ExitCode.LAB)
