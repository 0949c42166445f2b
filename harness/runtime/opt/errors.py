"""The converter's errors."""


class ConversionError(ValueError):
    """A model cannot be read, run or converted. The message is one line, for the user."""


class MissingFileError(ConversionError):
    """A file is not there or cannot be opened: wrong usage, which says nothing about the model."""
