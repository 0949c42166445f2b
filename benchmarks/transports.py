"""Connect, push 10 MB and run 100 commands: the harness beside labgrid, devlib and Mobly.

    pip install labgrid devlib mobly
    harness lab run -- python -m benchmarks.transports

Each library is used through its lowest public layer, which is its fastest. The harness also probes
the device and verifies the file there, which the others do not. Mobly has no SSH, and labgrid no
ADB. Exits 1 if another library is faster.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from shlex import quote

import adbutils

from harness.config.devices import load_devices
from harness.devices.connect import connect

ROUNDS = 7
COMMANDS = 100


def commands(run):
    for number in range(COMMANDS):
        assert run(f"echo {number}").strip() == str(number)


def harness(device, file, _folder):
    with connect(device) as connection:
        connection.stage({"payload": file})
        commands(lambda command: connection.run(command).text)


def devlib_adb(device, file, folder):
    from devlib.utils import android

    android.android_home = "unused"  # or it searches for an SDK, to install apps with
    connection = android.AdbConnection(device.address)
    connection.push([str(file)], f"{folder}/payload")
    commands(connection.execute)
    connection.close()


def mobly_adb(device, file, folder):
    from mobly.controllers.android_device_lib.adb import AdbProxy

    AdbProxy().connect(device.address)
    adb = AdbProxy(device.address)
    adb.push([str(file), f"{folder}/payload"])
    commands(lambda command: adb.shell(command).decode())


def devlib_ssh(device, file, folder):
    from devlib.utils.ssh import SshConnection

    connection = SshConnection(
        device.host, device.user, keyfile=str(device.key), port=device.port, strict_host_check=False
    )
    connection.push([str(file)], f"{folder}/payload")
    commands(connection.execute)
    connection.close()


def labgrid_ssh(device, file, folder):
    from labgrid import Target
    from labgrid.driver import SSHDriver
    from labgrid.resource import NetworkService

    target = Target("board")
    NetworkService(target, None, address=device.host, username=device.user, port=device.port)
    driver = SSHDriver(target, None, keyfile=str(device.key), explicit_sftp_mode=True)
    target.activate(driver)
    driver.put(str(file), f"{folder}/payload")
    commands(lambda command: driver.run_check(command)[0])
    target.deactivate(driver)


def race(device, contenders, file):
    """Median seconds. The contenders take turns; the first round, with its imports, is dropped."""
    seconds = {contender.__name__: [] for contender in contenders}
    for _ in range(ROUNDS + 1):
        for contender in contenders:
            with connect(device) as connection:
                folder = connection.workdir
                connection.run(f"rm -rf {quote(folder)}/*")
            file.write_bytes(os.urandom(10_000_000))
            started = time.perf_counter()
            contender(device, file, folder)
            seconds[contender.__name__].append(time.perf_counter() - started)
    return {name: statistics.median(each[1:]) for name, each in seconds.items()}


def main():
    devices = load_devices(None)
    if "small-board" not in devices:
        sys.exit(__doc__)
    os.environ["PATH"] += os.pathsep + str(Path(adbutils.adb_path()).parent)
    races = {
        "ADB": (devices["pixel8"], "/data/local/tmp/race", (harness, devlib_adb, mobly_adb)),
        # The board that is not under qemu, whose cost would hide the libraries' own.
        "SSH": (devices["small-board"], "~/race", (harness, devlib_ssh, labgrid_ssh)),
    }
    worst = 0
    with tempfile.TemporaryDirectory() as scratch:
        for transport, (device, workdir, contenders) in races.items():
            medians = race(device.but(workdir=workdir), contenders, Path(scratch, "payload"))
            ratio = medians["harness"] / min(s for name, s in medians.items() if name != "harness")
            figures = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in medians.items())
            print(f"{transport}: {figures}; harness takes {ratio:.2f} of the fastest other's time")
            worst = max(worst, ratio)
    sys.exit(worst > 1)


if __name__ == "__main__":
    main()
