"""The `harness` command in a process of its own, forked from one that has done the imports.

They take longer than most commands do.
"""

import multiprocessing
import os
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

_STREAMS = ("stdin", "stdout", "stderr")
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded"])


def start(arguments, cwd, streams=()):
    """In a session of its own. `streams` are the files for its input, output and errors."""
    words = [str(argument) for argument in arguments]
    child = _CONTEXT.Process(target=_main, args=(words, cwd, dict(os.environ), streams))
    child.start()
    return child


def status(child):
    child.join()
    return child.exitcode


def run(arguments, cwd, input=""):
    with TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in _STREAMS]
        for file, text in zip(files, (input, "", ""), strict=True):
            file.write_text(text)
        child = start(arguments, cwd, files)
        try:
            ended = status(child)
        finally:
            child.terminate()  # if the tests were interrupted
        return CompletedProcess(arguments, ended, *(file.read_text() for file in files[1:]))


def _main(arguments, cwd, environment, streams):
    from harness.cli import main

    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number, file in enumerate(streams):
        os.dup2(os.open(file, os.O_RDWR | os.O_APPEND), number)
        setattr(sys, _STREAMS[number], os.fdopen(number, "w" if number else "r", closefd=False))
    sys.argv = ["harness", *arguments]
    main()
