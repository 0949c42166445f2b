"""Function names for the stack that the C shell prints when a worker dies."""

import re
from pathlib import Path

from harness.agent.worker import Worker

_FRAME = re.compile(r"^worker frame #\d+ \+0x([0-9a-f]+)$", re.MULTILINE)


def with_symbols(log: str, worker: Worker) -> str:
    """The log, with a name after each frame that lies in a worker program that has symbols."""
    program = worker.files.get(worker.argv[0].removeprefix("{dir}/"))
    if program is None or not _FRAME.search(log):
        return log
    functions = _functions(program)

    def named(frame: re.Match[str]) -> str:
        offset = int(frame[1], 16)
        name = next((name for span, name in functions if offset in span), None)
        return f"{frame[0]} in {name}" if name else frame[0]

    return _FRAME.sub(named, log)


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
