"""Memory and descriptors stay flat under a mixed load."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from footprint import Watch, cpu_seconds
from mixed_load import MixedLoad, small_requests

from host import agent_of, family, supervisor_of
from replica import Replica
from stack import BIN, SERVICES, Stack, running

ROUND_SECONDS = 1
FEW_ROUNDS = 16


def watch_all(stack, sandbox):
    pids = {name: stack.pid_of(name) for name in (*SERVICES, "redis")}
    agent = agent_of(stack, stack.pod_of(sandbox))
    return Watch(pids | {"supervisor": supervisor_of(stack), "agent": agent})


def cpu_of_all(stack):
    return sum(map(cpu_seconds, [os.getpid(), *family(supervisor_of(stack))]))


@pytest.mark.timeout(0)
def test_the_soak(request):
    seconds = request.config.getoption("minutes") * 60
    own = Stack(WARM_POOL_PROFILES='[{"size": 2}]')
    with running(own) as stack, contextlib.ExitStack() as exits:
        load = MixedLoad(stack, exits)
        watch = watch_all(stack, load.box)
        if seconds:
            load.fill_history()
        started, cpu_before = time.monotonic(), cpu_of_all(stack)
        while load.rounds < FEW_ROUNDS or time.monotonic() < started + seconds:
            if seconds:
                time.sleep(max(started + load.rounds * ROUND_SECONDS - time.monotonic(), 0))
            load.round()
            watch.sample()
        elapsed, cpu = time.monotonic() - started, cpu_of_all(stack) - cpu_before

    (BIN.parent / "soak.json").write_text(json.dumps(watch.samples))
    print(f"\n{load.rounds} rounds in {elapsed:.0f} s, with {cpu:.0f} s of CPU\n{watch.table()}")
    # A few rounds end before the heaps have found their size.
    judged = {"memory", "descriptors"} if seconds else {"descriptors"}
    assert not {(name, kind) for name, kind in watch.growth() if kind in judged}


@pytest.mark.parametrize("leaks", [False, True])
def test_a_leak_is_seen(stack, tmp_path, leaks):
    library, source = tmp_path / "leak.so", Path(__file__).with_name("leak.c")
    subprocess.check_call(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source])
    gateway = Replica(stack, "api-gateway", LD_PRELOAD=library if leaks else "")
    try:
        gateway.ready().key = stack.key
        watch = Watch({"gateway": gateway.process.pid})
        for _ in range(40):
            small_requests(gateway)
            watch.sample()
    finally:
        gateway.stop()
    both = {("gateway", "memory"), ("gateway", "descriptors")}
    assert watch.growth() == (both if leaks else set()), watch.table()
