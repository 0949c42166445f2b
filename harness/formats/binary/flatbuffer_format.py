"""What the formats that are one FlatBuffer have in common."""

from abc import abstractmethod
from pathlib import Path

from harness.formats.base import FileFormat
from harness.formats.binary.flatbuffer import PastEndError, Table
from harness.formats.inspection import Inspection


class FlatbufferFormat(FileFormat):
    def inspect(self, data: bytes, path: Path) -> Inspection:
        try:
            return self.read(Table.root(data), data)
        except PastEndError:
            return self.found(data).truncated(1, "its tables")
        except IndexError:
            return self.found(data).corrupt("a table refers to an entry that is not there")
        except ValueError as error:
            return self.found(data).corrupt(str(error))

    @abstractmethod
    def read(self, root: Table, data: bytes) -> Inspection:
        """What the file holds. Damage may raise `ValueError` or `IndexError`."""
