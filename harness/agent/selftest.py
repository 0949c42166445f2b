"""What the agent assumes of a device, tried there by the agent itself."""

import re

from harness.agent.plan import agent_program
from harness.core.errors import LabError
from harness.devices.connection import Connection


def self_test(connection: Connection) -> dict[str, bool]:
    """Whether each assumption holds, by the names in program/selftest.c. It needs no lease."""
    done = connection.call(agent_program(connection.facts.abi), "--self-test")
    if done.status:
        said = done.stderr.decode(errors="replace").strip() or f"exit status {done.status}"
        raise LabError(f"{connection.device.name}: the agent does not run there ({said[-300:]}).")
    return {name: it == "1" for name, it in re.findall(r"^([a-z-]+)=([01])$", done.text, re.M)}
