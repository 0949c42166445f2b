"""Running a command of the user's while the lab is up."""

import os
import shutil
import signal
import subprocess
import sysconfig
from collections.abc import Sequence

from harness.core.errors import UsageError
from harness.lab.lab import Lab


def run_with(lab: Lab, command: Sequence[str]) -> int:
    """The command's exit status, as a shell would give it."""
    # `harness` must mean this one, even if its environment was never activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if not shutil.which(command[0], path=path):
        raise UsageError(f'cannot run "{command[0]}": there is no such program.')
    with lab.in_use():
        child = subprocess.Popen(command, env={**os.environ, **lab.environment, "PATH": path})
        _forward_signals(child)
        status = child.wait()
    return status if status >= 0 else 128 - status


def _forward_signals(child: subprocess.Popen[bytes]) -> None:
    """Let the command end in its own way, while its devices are still there."""
    numbers = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    while child.poll() is None:
        got = signal.sigtimedwait(numbers, 1)
        # What the terminal sends (it has no process id) has reached the command already.
        if got and got.si_pid and got.si_signo != signal.SIGCHLD:
            child.send_signal(got.si_signo)
