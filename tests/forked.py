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
_CONTEXT.set_forkserver_preload(
    [
        *("pytest", "onnx", "alembic.command", "paramiko", "adbutils"),
        *("harness.cli.closing", "harness.cli.progress", "harness.campaigns.conduct"),
        *("harness.adapters.intree.adapter", "harness.runtime.opt"),
    ]
)


def run(arguments, cwd, input=""):
    with TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in _STREAMS]
        for file, text in zip(files, (input, "", ""), strict=True):
            file.write_text(text)
        child = _CONTEXT.Process(target=_main, args=(arguments, cwd, dict(os.environ), files))
        child.start()
        child.join()
        return CompletedProcess(arguments, child.exitcode, *(f.read_text() for f in files[1:]))


def _main(arguments, cwd, environment, files):
    from harness.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number, (name, file) in enumerate(zip(_STREAMS, files, strict=True)):
        os.dup2(os.open(file, os.O_RDWR | os.O_APPEND), number)
        setattr(sys, name, os.fdopen(number, "w" if number else "r", closefd=False))
    sys.argv = ["harness", *arguments]
    main()
