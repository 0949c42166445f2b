"""What the agent costs: in throughput, beside a bare loop, and in memory, however long it runs.

Run: python -m benchmarks.agent
"""

import os
import tempfile
import time
import tracemalloc
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime

from harness.adapters.registry import resolve
from harness.agent.execute import execute
from harness.agent.shells import native_worker
from harness.analysis.measures import measure
from harness.core.device import Device
from harness.core.scenario import Scenario
from harness.core.tolerance import Tolerance
from harness.core.workload import Sample, Workload
from harness.devices.connect import connect
from tests import ppocr, records

ROUNDS, SECONDS = 9, 2


def job_of(worker, artifact, pairs, folder):
    folder.mkdir()
    samples = []
    for number, (x, y) in enumerate(pairs):
        np.save(x_file := folder / f"x{number}.npy", x)
        np.save(y_file := folder / f"y{number}.npy", y)
        samples.append(Sample(name=str(number), inputs={"x": x_file}, goldens=(y_file,)))
    workload = Workload(samples=samples, golden_source="benchmark", tolerance=Tolerance())
    scenario = Scenario(name="steady", duration=SECONDS, warmup=3, checks=())
    return records.prepared(worker, artifact, workload, scenario)


def checked_rate(connection, job, folder):
    """Inferences a second, and the agent's peak memory."""
    observation = execute(connection, job, folder / "case")
    metrics = measure(observation, job.case.scenario)
    assert metrics.checked == metrics.inferences
    assert not metrics.wrong
    return metrics.latency.count / metrics.seconds, observation.agent_resident


def bare_rate(session, inputs):
    count, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < SECONDS:
        session.run(None, {"x": inputs[count % len(inputs)]})
        count += 1
    return count / elapsed


def idle(connection, folder):
    worker = native_worker(
        "idle", connection.facts.abi, [Path(__file__).with_name("idle_worker.c")]
    )
    inputs = [np.full((1, 1000), number, np.float32) for number in range(6)]
    job = job_of(worker, Path(__file__), zip(inputs, inputs, strict=True), folder / "idle")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # across two, most of the time goes on waking the other
    rate = median(checked_rate(connection, job, folder)[0] for _ in range(3))
    os.sched_setaffinity(0, cores)
    print(f"a worker that does nothing: {rate:,.0f} checked inferences a second on one core")
    for seconds in (6, 60):
        tracemalloc.start()
        longer = job.but(case=job.case.but(scenario=Scenario(name="steady", duration=seconds)))
        agent = checked_rate(connection, longer, folder)[1]
        host = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{seconds} s of that: agent {agent / 1e6:.2f} MB, host {host / 1e6:.2f} MB at most")


def recognition(connection, folder):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(ppocr.onnx_file("rec"), options)
    inputs = [ppocr.text_image(ppocr.SHAPES["rec"], f"Line {number} of 6") for number in range(6)]
    pairs = [(x, session.run(None, {"x": x})[0]) for x in inputs]
    worker = resolve("onnxruntime").worker(connection.device, connection.facts)
    job = job_of(worker, ppocr.onnx_file("rec"), pairs, folder / "recognition")
    rounds = [
        (bare_rate(session, inputs), *checked_rate(connection, job, folder)) for _ in range(ROUNDS)
    ]
    shares = sorted(ours / bare for bare, ours, _ in rounds)
    print(
        f"PP-OCRv4 recognition on onnxruntime: {median(shares):.1%} of a bare loop's throughput "
        f"(median of {ROUNDS} alternating rounds, from {shares[0]:.1%} to {shares[-1]:.1%})"
    )
    tensors = sum(y.nbytes for _, y in pairs) + pairs[0][1].nbytes  # the goldens, and one answer
    peak = max(agent for *_, agent in rounds)
    print(f"the agent then: {peak / 1e6:.2f} MB, of which {tensors / 1e6:.2f} MB are tensors")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        connect(Device(name="local", transport="local", workdir=folder)) as connection,
    ):
        idle(connection, Path(folder))
        recognition(connection, Path(folder))


if __name__ == "__main__":
    main()
