"""What processes hold, and whether that grows."""

import os
import re

from host import read_proc

# What may come and go in a process that does not leak.
MEMORY_SLACK_KIB = 512
DESCRIPTOR_SLACK = 6  # A pool of connections to Postgres grows to 8 as it is needed.


def status_kib(pid, *names):
    status = read_proc(pid, "status")
    return sum(int(re.search(rf"^{name}:\s*(\d+) kB", status, re.M)[1]) for name in names)


def memory_kib(pid):
    """Its own, without the files that it maps."""
    return status_kib(pid, "RssAnon", "VmSwap")


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def cpu_seconds(pid):
    """With that of the children that it has waited for."""
    fields = read_proc(pid, "stat").rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


class Watch:
    """Samples named processes. One that ends, as in a crash, fails the next sample."""

    def __init__(self, pids):
        self.pids = pids
        self.samples = {name: [] for name in pids}

    def sample(self):
        for name, pid in self.pids.items():
            self.samples[name].append((memory_kib(pid), descriptors(pid)))

    def levels(self, name):
        """The lowest of the second quarter, and of the last. In the first, caches and pools fill.

        Freed buffers leave a heap at whatever size, but only what is kept raises its floor.
        """
        samples = self.samples[name]
        quarter = len(samples) // 4
        for window in (samples[quarter : 2 * quarter], samples[-quarter:]):
            memory, counts = zip(*window, strict=True)
            yield min(memory), min(counts)

    def growth(self):
        """The (process, resource) pairs that are not flat."""
        grown = set()
        for name in self.pids:
            (memory, count), (later_memory, later_count) = self.levels(name)
            if later_memory > memory + MEMORY_SLACK_KIB:
                grown.add((name, "memory"))
            if later_count > count + DESCRIPTOR_SLACK:
                grown.add((name, "descriptors"))
        return grown

    def table(self):
        rows = [f"{'':14}{'KiB':>8}{'later':>8}{'descriptors':>13}{'later':>7}"]
        for name in self.pids:
            (memory, count), (later_memory, later_count) = self.levels(name)
            rows.append(f"{name:14}{memory:8}{later_memory:8}{count:13}{later_count:7}")
        return "\n".join(rows)
