"""The CPU quotas that containers and systemd set through Linux's control groups."""

from contextlib import suppress
from functools import cache
from pathlib import Path

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@cache
def cpu_quotas() -> list[int]:
    """In cores, rounded up, of the process's control groups and of those above them.

    joblib and loky read only the topmost, and cannot be imported once the main thread has ended.
    """
    quotas = []
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2
            root, names = CGROUPS, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, names = CGROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group = Path(path.lstrip("/"))
        for folder in group, *group.parents:
            with suppress(OSError):  # a container sees its own group as the root, and no other
                quota, period = " ".join((root / folder / n).read_text() for n in names).split()
                if quota.isdecimal():  # "max" or -1 for none
                    quotas.append(-(-int(quota) // int(period)))
    return quotas
