"""`serve.py DESCRIPTOR BACKEND MODEL [COMPANION...]` answers the requests on that descriptor.

The first is to load the model, and each later one holds inputs. A reply is a list of outputs, or
an error's text.
"""

from __future__ import annotations

import io
import runpy
import sys
from multiprocessing.connection import Connection
from typing import Any

import numpy as np


def _saved(array: Any) -> bytes:
    file = io.BytesIO()
    np.save(file, np.asarray(array), allow_pickle=False)
    return file.getvalue()


def main(descriptor: str, backend: str, model: str, *companions: str) -> None:
    pipe, infer = Connection(int(descriptor)), None
    outputs: list[Any] = []
    while True:
        request = pipe.recv()
        try:
            if infer is None:
                infer = runpy.run_path(backend)["load"](model, list(companions))
            else:
                outputs = infer({name: np.load(io.BytesIO(it)) for name, it in request.items()})
            pipe.send([_saved(each) for each in outputs])
        except Exception as error:
            pipe.send(str(error) or type(error).__name__)


if __name__ == "__main__":
    main(*sys.argv[1:])
