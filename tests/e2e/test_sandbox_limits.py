"""Each limit holds in the way that /health says."""

import os

import pytest

from api import ok, refused
from host import agent_of, cgroups_of, read_proc
from stack import eventually

FORK_UNTIL_REFUSED = """import os, time
for count in range(200):
    try:
        if os.fork() == 0:
            time.sleep(600)
    except BlockingIOError:
        break
print(count, flush=True)
"""


@pytest.fixture
def stack(each_users_stack):
    return each_users_stack


@pytest.fixture
def limits(stack):
    def reported():
        return ok(stack.api.get(f"{stack.url}/health")).get("runtime")

    return eventually(reported)["limits"]


def allocate(mib):
    return f"python3 -c 'import time; block = b\"x\" * ({mib} << 20); time.sleep(30)'"


def test_health_says_what_is_enforced(stack, sandbox, limits):
    cgroups = cgroups_of(stack, stack.pod_of(sandbox))
    assert limits == {
        "cpu": "hard" if "cpu" in cgroups else "none",
        "memory": "hard" if "memory" in cgroups else "soft",
        "processes": "hard",
        "disk": "soft",
    }
    if stack.identity:
        assert not cgroups
        assert os.stat(f"/proc/{stack.component('reaper')['pid']}").st_uid == stack.identity["user"]


def test_the_cpu_quota_is_set_or_its_absence_is_explained(stack, limits):
    pod = stack.pod_of(stack.api.create(cpus=0.5))
    if limits["cpu"] == "none":
        assert "cgroup" in stack.health("pool-manager")["runtime"]["advice"]
        return
    group = cgroups_of(stack, pod)["cpu"]
    files = [group / name for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    quota, period = " ".join(file.read_text() for file in files if file.exists()).split()
    assert int(quota) / int(period) == 0.5
    assert f"/{group.name}\n" in read_proc(agent_of(stack, pod), "cgroup")


def test_a_command_runs_out_of_memory_and_the_next_one_works(api):
    sandbox = api.create(memory="256Mi")
    result = sandbox.run(allocate(400))
    assert (result["outcome"], result["exit_code"]) == ("out_of_memory", 137)
    assert sandbox.run("kill -9 $$")["outcome"] == "signaled"

    workers = f"for n in 1 2 3 4; do {allocate(128)} & done; wait -n"
    assert sandbox.run(workers)["outcome"] == "out_of_memory"
    assert sandbox.output("echo alive") == "alive\n"
    ok(sandbox.stop())


def test_a_fork_loop_stops_at_the_limit_and_spares_other_sandboxes(api, sandbox):
    forked = int(sandbox.output(["python3", "-c", FORK_UNTIL_REFUSED]))
    assert 32 < forked < 64
    other = api.create()
    assert other.output("echo $(echo alive)") == "alive\n"
    ok(other.stop())
    ok(sandbox.write({"note": b"the agent still works"}))
    ok(sandbox.stop())


def test_no_file_grows_past_the_disk_limit(api):
    sandbox = api.create(ephemeral_storage="8Mi")
    result = sandbox.run("trap '' XFSZ; truncate -s 9M big || fallocate -l 9M big")
    assert result["exit_code"] != 0 and "File too large" in result["stderr"]
    refused(sandbox.write({"big": bytes(9 << 20)}), 413, "FILE_TOO_LARGE")


@pytest.mark.parametrize(
    "fill",
    [
        "for place in . ~ /tmp /var/tmp; do head -c 3M /dev/zero > $place/part; done",
        "for n in 1 2 3; do (exec > $n; rm $n; head -c 3M /dev/zero; sleep 60) & done",
    ],
    ids=["files", "deleted files"],
)
def test_a_sandbox_over_its_disk_limit_is_evicted(api, fill):
    modest, greedy = api.create(ephemeral_storage="8Mi"), api.create(ephemeral_storage="8Mi")
    modest.output("head -c 6M /dev/zero > part")
    greedy.execute(fill)
    eventually(lambda: api.get(greedy.path).status_code == 404)
    error = refused(greedy.execute("true"), 404, "SANDBOX_NOT_FOUND")
    assert error["details"] == {"reason": "evicted"} and "8Mi" in error["message"]
    assert modest.output("echo alive") == "alive\n"
    ok(modest.stop())


def test_deleted_mapped_files_count_where_the_runtime_is_root(stack, api):
    sandbox = api.create(ephemeral_storage="8Mi")
    hold = """
import ctypes, os, time
for name in "abc":
    with open(name, "wb+") as file:
        os.unlink(name)
        file.write(bytes(3 << 20))
        file.flush()
        ctypes.CDLL(None).mmap(None, 4096, 1, 1, file.fileno(), 0)
time.sleep(3)
"""
    is_root = os.geteuid() == 0 and not stack.identity
    sandbox.execute(["python3", "-c", hold])
    eventually(lambda: api.get(sandbox.path).status_code == (404 if is_root else 200))


def test_the_agent_itself_has_the_process_limit(sandbox):
    assert sandbox.output("grep 'Max processes' /proc/1/limits").split()[2:4] == ["80", "80"]
