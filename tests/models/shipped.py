"""A converted file, as a team would ship it."""

from harness.adapters.base import Conversion
from harness.adapters.registry import resolve
from harness.models.sources import source


def shipped_nb(model, precision="fp32"):
    conversion = Conversion(abi="x86_64", precision=precision)
    return resolve("intree").convert(source(model), conversion).path
