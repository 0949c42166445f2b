import os
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

from harness.agent.execute import end_leftovers
from harness.config.reader import read
from harness.config.suites import SHIPPED
from harness.core.build import Capability
from harness.core.errors import LabError
from harness.core.result import Outcome, Stage
from harness.core.scenario import Suite
from harness.devices.connect import connect


def kinds(judgement):
    return [finding.kind for finding in judgement.findings]


def cases(rig):
    return list(Path(rig.connection.workdir, "cases").iterdir())


def agent_pid(rig):
    return int((cases(rig)[0] / "agent.pid").read_text())


@pytest.mark.parametrize(
    "scenario", read(SHIPPED / "stress.yaml", Suite).scenarios, ids=lambda each: each.name
)
def test_a_sound_runtime_passes_with_every_output_checked(rig, scenario):
    judgement = rig(**dict(scenario.but(duration=0.05, checks=())))
    assert judgement.outcome == Outcome.WORKS
    assert judgement.metrics.checked == judgement.metrics.inferences >= scenario.lanes
    assert judgement.metrics.process_starts == scenario.processes or scenario.restart_every
    assert cases(rig) == []


def test_with_no_duration_each_sample_runs_once_and_its_answer_can_be_kept(rig):
    observation = rig.observe(rig.job())
    assert sum(tick.inferences for tick in observation.ticks) == 5
    for (output,), sample in zip(observation.outputs, rig.workload.samples, strict=True):
        assert np.array_equal(np.load(output), np.load(sample.goldens[0]))


def test_samples_without_goldens_run_unchecked(rig):
    rig.workload = rig.samples([({"x": np.ones((3, 4), np.float32)}, [])])
    metrics = rig("nan").metrics
    assert (metrics.inferences, metrics.checked, metrics.max_error) == (1, 0, None)


def test_lanes_become_processes_where_the_build_has_no_threads(rig):
    assert rig(lanes=3, lacks=[Capability.THREAD_LANES]).metrics.process_starts == 3


def test_cold_starts_take_a_process_for_each_inference(rig):
    metrics = rig(restart_every=1).metrics
    assert metrics.process_starts == metrics.loads == metrics.first_inference.count == 5


def test_warm_up_is_checked_but_not_timed(rig):
    metrics = rig(warmup=7).metrics
    assert (metrics.checked, metrics.latency.count) == (12, 5)


@pytest.mark.parametrize(("predictor", "together"), [("handoff", False), ("shared", True)])
def test_overlap_tells_turns_from_calls_at_once(rig, predictor, together):
    metrics = rig("slow", lanes=4, predictor=predictor).metrics
    assert metrics.loads == 1
    assert (metrics.overlap > 1.001) == together


def test_each_of_several_models_is_checked_against_its_own_goldens(rig):
    x = np.ones((3, 4), np.float32)
    other = rig.job().model.but(workload=rig.samples([({"x": x}, [3 * x])]))
    metrics = rig.judge(rig.job().but(beside=[other])).metrics
    assert (metrics.checked, metrics.wrong) == (6, 1)


def test_a_rate_paces_the_requests_and_a_backlog_breaks_the_bound(rig):
    assert rig(rate=100, duration=0.2).metrics.inferences <= 21
    late = rig("slow", rate=2000, duration=0.2, latency_bound=0.02)
    assert kinds(late) == ["latency-bound"]
    assert late.metrics.response.max > late.metrics.latency.max


def test_a_ramp_offers_rising_rates(rig):
    ticks = rig.observe(rig.job("slow", ramp=3, duration=0.4)).ticks
    gaps = list(dict.fromkeys(tick.arrival_gap for tick in ticks if tick.arrival_gap))
    assert [round(gaps[0] / gap) for gap in gaps] == [1, 2, 3]


@pytest.mark.parametrize(
    ("defect", "words"),
    [
        ("nan", "output 0 has nan at [1, 1], not 90; 1 of 12 elements"),
        ("shape", "output 0 is float32[12], not float32[3, 4]"),
        ("type", "output 0 is int32[3, 4], not float32[3, 4]"),
        ("extra", "it has 2 outputs, not 1"),
    ],
)
def test_a_wrong_answer_is_described_and_kept(rig, defect, words):
    judgement = rig(defect, 3)
    assert (judgement.outcome, kinds(judgement)) == (Outcome.WRONG, ["wrong-output"])
    assert (
        "3 of 5 answers wrong. The first: lane 0, input sample-2" in judgement.findings[0].message
    )
    assert words in judgement.findings[0].message
    assert np.load(rig.folder / "case/wrong-1-output-0.npy").size == 12


def test_each_thread_count_reaches_the_runtime(rig):
    judgement = rig("three-threads", lanes=3, thread_counts=[1, 2, 3])
    assert judgement.metrics.wrong == 5
    assert "3 threads" in judgement.findings[0].message


def test_a_crash_has_its_signal_last_words_and_a_stack_with_names(rig):
    judgement = rig("crash", 3, duration=60)
    (finding,) = judgement.findings
    assert (judgement.outcome, judgement.failed_stage) == (Outcome.CRASHED, Stage.STRESS)
    assert finding.kind == "native-crash"
    assert "SIGSEGV in an inference on lane 0, after 2 inferences" in finding.message
    assert finding.evidence[0] == "last words"
    assert finding.evidence[1].endswith(" in trip_over_null")
    assert "last words" in (rig.folder / "case/worker-0.log").read_text()


def test_an_error_is_a_refusal_in_the_runtimes_words(rig):
    judgement = rig("error")
    assert (judgement.outcome, judgement.failed_stage) == (Outcome.REFUSED, Stage.RUN)
    assert "no good" in judgement.findings[0].message


def test_an_abort_is_named_by_its_log(rig):
    rig.model.write_text("cut sho")
    judgement = rig("aborts")
    assert (kinds(judgement), judgement.failed_stage) == (["model-truncated"], Stage.LOAD)


def test_one_hung_lane_is_found_while_another_runs(rig):
    judgement = rig("hang", 20, lanes=2, duration=0.2, patience=0.5)
    assert kinds(judgement) == ["hang"]
    assert "while other lanes finished" in judgement.findings[0].message


def test_a_cache_that_churn_is_too_slow_to_fill_is_no_leak(rig):
    judgement = rig("cache", reload_every=1, duration=1, checks=["memory-leak"])
    assert judgement.findings == ()


def test_a_leak_is_confirmed_in_overtime(rig):
    judgement = rig("leak", duration=0.6, checks=["memory-leak"], memory_cap_mb=500)
    assert kinds(judgement) == ["memory-leak"]
    assert judgement.metrics.seconds >= 1.2


@pytest.mark.parametrize(
    ("defect", "kind"), [("leak", "memory-leak"), ("descriptors", "descriptor-leak")]
)
def test_a_fast_leak_is_stopped_and_named(rig, defect, kind):
    assert kinds(rig(defect, duration=1, checks=[kind], memory_cap_mb=5))[0] == kind


def test_a_worker_slower_than_its_fresh_twin_has_slowed_down(rig):
    assert kinds(rig("creep", duration=1.5, checks=["slowdown"])) == ["slowdown"]


def test_a_worker_may_withdraw_a_capability(rig):
    judgement = rig("no-clone", predictor="clone", duration=60)
    assert judgement.outcome == Outcome.NOT_APPLICABLE
    assert judgement.reason == "the worker does not declare clone"


def test_cancelling_ends_the_case_and_keeps_what_was_seen(rig):
    cancel = threading.Event()
    job = rig.job(duration=600)
    observation = rig.observe(job, cancel=cancel, on_progress=lambda n: n and cancel.set())
    assert observation.ending == "cancelled"
    assert sum(tick.checked for tick in observation.ticks) > 0


def agent_killer(rig, number=signal.SIGKILL):
    killed = []

    def kill_once(inferences):
        if inferences and not killed:
            killed.append(os.kill(agent_pid(rig), number))

    return kill_once


def test_a_vanished_agent_is_the_labs_fault(rig):
    with pytest.raises(LabError, match="the agent vanished"):
        rig.observe(rig.job("slow", duration=600), on_progress=agent_killer(rig))
    assert (rig.folder / "case/events.jsonl").read_text()


def test_a_case_that_the_device_cut_short_is_no_pass(rig):
    with pytest.raises(LabError, match="stopped the agent"):
        rig.observe(rig.job("slow", duration=600), on_progress=agent_killer(rig, signal.SIGTERM))


def test_a_wrong_answer_stands_though_the_agent_then_vanishes(rig):
    job = rig.job("nan", duration=600)
    assert kinds(rig.judge(job, on_progress=agent_killer(rig))) == ["wrong-output"]


def test_leftovers_are_ended_but_a_stranger_with_their_number_is_not(rig):
    def next_run_begins(inferences):
        if inferences and cases(rig):
            stale = Path(rig.connection.make_folder("cases"))
            (stale / "agent.pid").write_text(f"{os.getpid()}\n")
            end_leftovers(rig.connection)

    with pytest.raises(LabError, match="the agent vanished"):
        rig.observe(rig.job("slow", duration=600), on_progress=next_run_begins)
    assert cases(rig) == []


def test_what_somebody_put_deep_in_a_dead_run_s_folder_stays(rig):
    stale = Path(rig.connection.make_folder("cases"))
    shutil.copytree(rig.connection.stage({"m.bin": rig.model}), stale / "models" / "0")
    theirs = [stale / folder / "notes.txt" for folder in ("models/0", "traces", "work")]
    for path in (*theirs, stale / "plan", stale / "traces" / "loader.12"):
        path.parent.mkdir(exist_ok=True)
        path.parent.chmod(0o755)
        path.touch()
    end_leftovers(rig.connection)
    left = sorted(path for path in stale.rglob("*") if path.is_file())
    shutil.rmtree(stale)
    assert left == theirs


def test_a_missing_interpreter_is_the_labs_fault(rig):
    job = rig.job()
    with pytest.raises(LabError, match=r"cannot start no-such-python.*devices\.yaml"):
        rig.observe(job.but(worker=job.worker.but(argv=["no-such-python"])))


def test_an_interpreter_without_numpy_is_the_labs_fault(rig):
    job = rig.job(backend="load = None")
    python, *rest = job.worker.argv
    with pytest.raises(LabError, match="has no numpy"):
        rig.observe(job.but(worker=job.worker.but(argv=[python, "-S", *rest])))


@pytest.mark.parametrize("device", ["pixel8", "armv7-board"])
def test_wrong_answers_faults_and_cancelling_work_on_the_labs_devices(lab, rig_on, device):
    with connect(lab[device]) as connection:
        rig = rig_on(connection)
        assert rig("nan", 3, lanes=2).metrics.wrong == 8
        judgement = rig(faults=["unreadable"], reload_every=1, duration=0.2)
        cancel = threading.Event()
        cancel.set()
        assert rig.observe(rig.job(duration=600), cancel=cancel).ending == "cancelled"
    assert judgement.findings == ()
    assert "clean error" in judgement.notes[0]
