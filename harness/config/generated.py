"""A suite of generated models: one that has the key `graphs`."""

from pydantic import PositiveInt

from harness.core.data import Frozen, Seconds
from harness.core.scenario import ONCE, Scenario


class Graphs(Frozen):
    operators: tuple[str, ...] = ()  # none: all that can be generated
    without: tuple[str, ...] = ()
    most_operators: PositiveInt = 8


class GeneratedSuite(Frozen):
    description: str = ""
    graphs: Graphs
    duration: Seconds = 30  # of the search
    shrinking: Seconds = 120  # at most, once a model has failed
    scenario: Scenario = ONCE
