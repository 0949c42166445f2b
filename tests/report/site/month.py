"""A made-up month of a lab: thirty nights, a regression, a killed run, a benchmark and a no-go."""

import threading
from contextlib import contextmanager
from datetime import date
from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np

from harness.analysis.exhibits import exhibits
from harness.campaigns.matrix import past
from harness.campaigns.rewrite import recall
from harness.core.case import Expectation
from harness.core.files import replace_file
from harness.core.observation import Mismatch, Observation, SavedAnswer, Tick
from harness.core.record import Record
from harness.core.run import CaseRef, Excerpt, Invocation
from harness.core.signoff import Exclusion, GateCheck, Retraction, Signoff
from harness.report.files import report_files
from harness.report.manifest import attestation, write_manifest
from harness.report.signoff.story import reason
from harness.report.site.server import create_app, listen
from harness.store.folders import RunFolder
from tests.records import START, build, lab_fault, metrics, result, run

BROKE_ON = 27  # the night, from 0, since which `det` answers wrongly on the phone
_WITH_FOLDERS = 3  # the last nights; those before are only in the database
OLD, NEW = "rt@1.0", "rt@1.1"
LAB = {"Devices": [("device", "state"), ("phone", "free"), ("spare", "offline")]}


def wrong_mask(folder, **fields):
    """A case whose answer, a picture, has a wrong stripe. Its files are in the run's `folder`."""
    made = result("wrong", metrics=metrics(wrong=50), **fields)
    names = ("wrong-1-output-0.npy", "golden-1-output-0.npy", "worker-0.log", "events.jsonl")
    logs = [f"{made.case.folder}/{name}" for name in names]
    got, golden, log, events = (folder / name for name in logs)
    replace_file(log, "<script>alert(1)</script>")
    replace_file(events, "{}\n")
    rows, columns = np.ogrid[-24:24, -32:32]
    mask = np.exp(-(rows**2 + columns**2) / 300, dtype=np.float32)[None, None]
    np.save(golden, mask)
    mask[..., 20:24, :] = 0
    np.save(got, mask)
    answer = SavedAnswer(
        at=4e8, phase="load", lane=1, sample=0, threads=1, run=7, offset=0, count=1
    )
    mismatch = Mismatch(answer=answer, sample="page", difference="", files=[got], goldens=[golden])
    tick = Tick(at=1e9, span=1e9, phase="load", inferences=100, wrong=50)
    return made.but(logs=logs, exhibits=exhibits(Observation(ticks=[tick], mismatches=[mismatch])))


def _night(number, folder):
    known = Expectation(reason="a newer format")
    for device, model in product(("phone", "board"), ("det", "rec")):
        cell = {"device": device, "model": model, "emulated": device == "board"}
        new = build(NEW, number >= BROKE_ON)
        yield result("refused", build=OLD, converter=NEW, expect=known, **cell)
        if (device, model) == ("phone", "det") and number >= BROKE_ON:
            yield wrong_mask(folder, build=NEW, **cell).but(build=new, converter=new)
        elif device == "board" and number == 10:
            yield lab_fault(build=NEW, **cell)
        else:
            slow = model == "rec" and number >= BROKE_ON
            made = result(build=NEW, metrics=metrics(20 if slow else 10), **cell)
            yield made.but(build=new, converter=new)


def _stored(store, it, results, details=None, conclusions=()):
    store.save_run(it)
    for each in results:
        store.add(it.id, each)
    record = Record(run=it, results=results)
    if it.ended:
        record = record.finished(details, conclusions)
        record = record.but(run=record.run.but(ended=it.ended))
        store.finish(record)
        folder = RunFolder(it.folder, it.id)
        folder.begin()
        folder.write(report_files(record))
    return record


def no_go(evidence, **fields):
    failure = next(each for each in evidence.results if each.status == "fail")
    ref = {"run": evidence.run.id, "case": failure.case.id}
    check = partial(GateCheck, device="phone", model="det")
    usual = {
        "build": failure.build,
        "last_release": build(OLD),
        "policy_name": "release.yaml",
        "policy": "devices: [phone]\n",
        "today": date(2030, 2, 1),
        "checks": [
            check(gate="suites", standing="failed", message="wrong-output", cases=[CaseRef(**ref)]),
            check(gate="growth", standing="unproven", message="no conclusive evidence"),
            check(gate="model_size", standing="met", message="1.00 kB, within 5 MB"),
        ],
        "waivers": [],
        "evidence": [Excerpt(run=evidence.run, results=evidence.results)],
        "not_reused": [Exclusion(**ref, why="the build changed: librt.so")],
        "not_counted": [Exclusion(**ref, why="the policy does not ship to board")],
        "retractions": [Retraction(**ref, reason="a loose cable", user="ci", made=START)],
    }
    return Signoff(**usual | fields)


def fill(store, root, nights=30):
    """Gives the records by name."""
    made, earlier = SimpleNamespace(nights=[]), []
    for number in range(nights):
        it = run(root / f"night-{number}", "matrix", invocation=Invocation(suite="nightly"))
        cells = list(_night(number + 30 - nights, it.folder))
        found = past.compare(it, cells, store, earlier)
        if number < nights - _WITH_FOLDERS:
            made.nights.append(Record(run=it, results=cells, details=found))
            store.take_in(made.nights[-1])
        else:
            made.nights.append(_stored(store, it, cells, found))
        earlier.append((it, store.briefs(it.id)))
    it = run(root / "stress", suite="stress", command="harness stress <b>")
    cases = [
        wrong_mask(it.folder, model="det", scenario="steady", build=NEW),
        result(model="det", scenario="loads", build=NEW, warnings=["an old file"]),
        result("not-applicable", model="det", scenario="clones", build=NEW),
    ]
    made.stress = _stored(store, it, cases)
    it = run(root / "killed", suite="stress", ended=None)
    made.killed = _stored(store, it, [result("crashed", device="tablet", scenario="steady")])
    starts = [
        result(build=spec, scenario="bench", repeat=round_, metrics=metrics(ms + round_ / scale))
        for round_ in range(9)
        for spec, ms, scale in ((OLD, 10, 50), (NEW, 12, 10))
    ]
    made.bench = _stored(store, run(root / "bench", "bench", suite=None), starts)
    decided = no_go(made.stress)
    it = run(root / "signoff", "signoff", suite="release")
    made.signoff = _stored(store, it, [], decided, [reason(decided)])
    RunFolder(it.folder, it.id).reserve(["manifest.json"])
    write_manifest(it.folder, attestation(decided))
    return made


def application(store, private=True):
    return create_app(store, partial(recall, store=store), lambda: LAB, private)


@contextmanager
def serving(store):
    """Gives the site's address."""
    server = listen("127.0.0.1", 0, partial(application, store))
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()
