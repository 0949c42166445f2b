import os
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from harness.core.device import Device, DeviceFacts
from harness.core.locks import held
from harness.scheduler.cancel import CancelledError, in_background
from harness.scheduler.leases.lease import DeviceQueue, Requester, Reservation, Ticket, turns
from harness.scheduler.leases.presence import Presence, running

NEVER = threading.Event()


def lease(case, cancel=NEVER, **claim):
    return DeviceQueue("phone").lease(Requester(**claim), "phone", case, cancel)


def queue_up(order, case, **keys):
    """Waits in the background, and adds `case` to `order` when its turn comes."""

    def wait():
        with lease(case, **keys):
            order.append(case)

    future = in_background(wait)
    while not future.done() and case not in [each.case for each in DeviceQueue("phone").queue]:
        time.sleep(0.005)
    return future


def test_turns_go_by_priority_and_then_by_arrival():
    order = []
    with lease("holder", priority="low"):
        waiting = [
            queue_up(order, case, priority=priority)
            for case, priority in [
                ("night", "low"),
                ("a", "normal"),
                ("b", "normal"),
                ("!", "high"),
            ]
        ]
        listed = [(turn, ticket.case) for turn, ticket in turns()]
    for future in waiting:
        future.result()
    assert order == ["!", "a", "b", "night"]
    assert listed == list(enumerate(["holder", *order]))
    assert turns() == []


def test_the_nightly_run_does_not_slip_in_between_a_persons_cases(monkeypatch):
    monkeypatch.setattr("harness.scheduler.leases.lease._GRACE_SECONDS", 1000)
    order = []
    with lease("first"):
        night = queue_up(order, "night", priority="low")
    time.sleep(0.1)
    queue_up(order, "second").result()
    assert order == ["second"]
    monkeypatch.undo()
    night.result()


def test_a_waiter_that_is_stopped_holds_nobody_up(home):
    path = home / "leases/phone/queue/stopped.json"
    with held(path, Ticket(case="stopped", since=datetime.now(UTC)).model_dump_json()):
        assert len(DeviceQueue("phone").queue) == 1
        os.utime(path, (0, 0))
        with lease("behind"):
            assert DeviceQueue("phone").holder.case == "behind"


def test_a_cancelled_waiter_leaves_the_queue():
    cancel = threading.Event()
    with lease("holder"):
        waiting = queue_up([], "waiter", cancel=cancel)
        cancel.set()
        with pytest.raises(CancelledError):
            waiting.result()
        assert DeviceQueue("phone").queue == []


def test_a_reservation_lets_its_user_past_the_queue_until_it_expires():
    order, queue = [], DeviceQueue("phone")
    mine = Reservation(user="me", until=datetime.now(UTC) + timedelta(hours=1))
    assert queue.reserve(mine) == mine
    assert queue.reserve(mine.but(user="you")) == mine
    yours = queue_up(order, "yours", user="you", priority="high")
    queue_up(order, "mine", user="me").result()
    queue.reserve(mine.but(until=datetime.now(UTC)))
    yours.result()
    assert order == ["mine", "yours"]


def test_the_next_holder_hears_of_a_lease_that_ended_badly():
    with pytest.raises(RuntimeError), lease("first") as abandoned:
        assert not abandoned
        raise RuntimeError
    for expected in (True, False):
        with lease("next") as abandoned:
            assert abandoned == expected


def test_two_entries_for_one_phone_share_a_desk_even_while_it_is_away():
    facts = DeviceFacts(abi="arm64-v8a", unit="A1")
    cable = Device(name="cable", transport="adb", serial="A1")
    radio = Device(name="radio", transport="adb", address="phone:5555")
    assert (
        DeviceQueue.of(cable, facts).key
        == DeviceQueue.of(radio, facts).key
        == DeviceQueue.remembered(radio).key
    )
    assert DeviceQueue.of(cable, facts.but(unit="B2")).key != DeviceQueue.remembered(radio).key


def test_only_what_a_dead_run_left_is_cleared_away(home):
    files = {"mine.json": '{"command": "make"}', "notes.json": "text"}
    files["dead.json"] = Presence(run="dead", command="harness").model_dump_json()
    (home / "running").mkdir()
    for name, text in files.items():
        (home / "running" / name).write_text(text)
    assert running() == []
    assert {path.name for path in (home / "running").iterdir()} == {"mine.json", "notes.json"}


def test_one_serial_number_has_one_lease_however_the_phone_is_reached():
    facts = DeviceFacts(abi="arm64-v8a", android=True, unit="1A2B")
    ways = [
        {"transport": "adb", "serial": "1A2B"},
        {"transport": "adb", "address": "phone.invalid:5555"},
        {"transport": "ssh", "host": "phone.invalid"},
    ]
    assert len({DeviceQueue.of(Device(name="a", **way), facts).key for way in ways}) == 1
