"""What Android itself recorded of our processes."""

import re
from shlex import quote

from harness.core.secrets import redact


def script(workdir: str, since: float) -> str:
    """Android 14 lets the shell read no tombstones, and a static program leaves none."""
    return f"""
    echo @@logcat; logcat -d -b main,system,crash -v epoch -v uid -T {since:.3f}
    for file in /data/tombstones/tombstone_??; do
      [ -r $file ] && [ $(stat -c %Y $file) -ge {int(since)} ] &&
        grep -qF {quote(workdir)} $file && {{ echo; echo @@${{file##*/}}; cat $file; }}
    done
    """


def read_system_logs(said: dict[str, str], since: float) -> dict[str, str]:
    """Under a lease, the shell user's processes are the case's. Apps' lines are left out."""
    ours = []
    for line in said.get("logcat", "").splitlines():
        found = re.match(r"\s*(\d+\.\d+)\s+(\w+)", line)
        if found and float(found[1]) >= since and " adbd " not in line.replace(":", " "):
            killed = "lowmemorykiller" in line and re.search(r"\buid 2000\b", line)
            if killed or found[2] in ("shell", "2000"):
                ours.append(line)
    logs = {**said, "logcat": "\n".join(ours)}
    return {f"{name}.log": f"{redact(text)}\n" for name, text in logs.items() if text}
