"""The converter's one error."""


class ConversionError(ValueError):
    """A model cannot be read, run or converted. The message is one line, for the user."""
