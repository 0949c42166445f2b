"""Function names for the stack that the C shell prints, and for the guard's reports."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from itanium_demangler import parse

from harness.agent.worker import Worker

_FRAME = re.compile(r"^worker frame #\d+ \+0x([0-9a-f]+)$", re.MULTILINE)
_PLACE = re.compile(r"\{([^{}\n]*)\+0x([0-9a-f]+) (\S*)\}")  # as the guard writes it


def with_symbols(log: str, worker: Worker) -> str:
    """The log, with names for the code that lies in the worker's files, if they have symbols."""
    functions = cache(_functions)

    def name(file: Path | None, offset: str) -> str | None:
        spans = functions(file) if file else ()
        return next((name for span, name in spans if int(offset, 16) in span), None)

    def frame(found: re.Match[str]) -> str:
        function = name(worker.program, found[1])
        return f"{found[0]} in {_readable(function)}" if function else found[0]

    def place(found: re.Match[str]) -> str:
        path, offset, exported = found.groups()
        base = path.rpartition("/")[2]
        ours = {Path(name).name: file for name, file in worker.files.items()}
        function = name(ours.get(base) if path else worker.program, offset) or exported
        function = _readable(function)
        return f"{function} ({base})" if function and base else function or f"{base}+0x{offset}"

    return _PLACE.sub(place, _FRAME.sub(frame, log))


def _readable(symbol: str) -> str:
    """A C++ function's name, without its parameters."""
    with suppress(NotImplementedError):
        if symbol.startswith("_Z") and (found := parse(symbol)):
            return str(found.name if found.kind == "func" else found)
    return symbol


def _functions(program: Path) -> list[tuple[range, str]]:
    """By their offsets from where the program is mapped."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    with program.open("rb") as file:
        try:
            elf = ELFFile(file)
        except ELFError:  # a script that starts the real worker
            return []
        table = elf.get_section_by_name(".symtab")
        if not isinstance(table, SymbolTableSection):
            return []
        base = min(segment["p_vaddr"] for segment in elf.iter_segments("PT_LOAD"))
        return [
            (range(start, start + symbol["st_size"]), symbol.name)
            for symbol in table.iter_symbols()
            if symbol["st_info"]["type"] == "STT_FUNC"
            for start in [(symbol["st_value"] & ~1) - base]  # the last bit marks Thumb code
        ]
