"""The gates, one to a file. Each is a function from a `Review` to its assessments."""

from harness.campaigns.signoff.gates.accuracy import accuracy
from harness.campaigns.signoff.gates.failure_rate import failure_rate
from harness.campaigns.signoff.gates.growth import growth
from harness.campaigns.signoff.gates.latency import latency
from harness.campaigns.signoff.gates.model_size import model_size
from harness.campaigns.signoff.gates.peak_memory import peak_memory
from harness.campaigns.signoff.gates.regression import regression
from harness.campaigns.signoff.gates.slowdown import slowdown
from harness.campaigns.signoff.gates.suites import suites
from harness.campaigns.signoff.gates.versions import versions
from harness.core.signoff import Gate

GATES = {
    Gate.SUITES: suites,
    Gate.REGRESSION: regression,
    Gate.ACCURACY: accuracy,
    Gate.FAILURE_RATE: failure_rate,
    Gate.GROWTH: growth,
    Gate.LATENCY: latency,
    Gate.SLOWDOWN: slowdown,
    Gate.PEAK_MEMORY: peak_memory,
    Gate.MODEL_SIZE: model_size,
    Gate.VERSIONS: versions,
}
