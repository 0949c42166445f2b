import socket

import pytest

from harness.lab.ports import Ports


def test_no_port_is_drawn_twice_even_by_two_labs():
    # Of 600 ports that are let go at once, some two are all but sure to be the same.
    with Ports() as one, Ports() as other:
        drawn = {each.reserve() for each in (one, other) for _ in range(300)}
    assert len(drawn) == 600


def test_a_port_is_kept_before_and_after_its_server():
    with Ports() as ports:
        address = "127.0.0.1", ports.reserve()
        for _ in range(2):
            with socket.socket() as stranger, pytest.raises(OSError, match="in use"):
                stranger.bind(address)
            socket.create_server(address).close()
