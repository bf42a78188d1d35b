import time
import uuid
from datetime import UTC, datetime, timedelta

import e2b
import pytest
from e2b import SandboxQuery, SandboxState

from api import ok
from sdk import FILES_ONLY, IS_CURRENT, all_of, current_only, unsupported
from stack import eventually


def seconds_left(sandbox):
    return (sandbox.get_info().end_at - datetime.now(UTC)).total_seconds()


def ids(paginator):
    return [each.sandbox_id for each in all_of(paginator)]


def test_a_sandbox_from_create_to_kill(Sandbox, create):
    sandbox = create(timeout=600, metadata={"team": "a"}, envs={"GREETING": "hello"})
    assert sandbox.is_running()
    info = Sandbox.get_info(sandbox.sandbox_id)
    assert (info.sandbox_id, info.template_id) == (sandbox.sandbox_id, "base")
    assert (info.state, info.metadata) == (SandboxState.RUNNING, {"team": "a"})
    assert (info.cpu_count, info.memory_mb) == (2, 2048)
    assert 599 < (info.end_at - info.started_at).total_seconds() < 660
    assert info.lifecycle["on_timeout"] == "kill"
    assert Sandbox.connect(sandbox.sandbox_id).commands.run("echo $GREETING").stdout == "hello\n"

    assert sandbox.kill() is True
    assert Sandbox.kill(sandbox.sandbox_id) is False
    assert not sandbox.is_running()
    for call in (sandbox.get_info, sandbox.connect, sandbox.get_metrics):
        with pytest.raises(e2b.NotFoundException):
            call()
    with pytest.raises(e2b.NotFoundException):
        sandbox.set_timeout(10)
    # Not "no such file", and not "no such process".
    for call in (
        lambda: sandbox.commands.run("true"),
        lambda: sandbox.commands.kill(1),
        lambda: sandbox.files.exists("a"),
        lambda: sandbox.files.read("a"),
    ):
        with pytest.raises(e2b.TimeoutException, match="was not found.*stopped"):
            call()


def test_the_plain_sdk_as_a_context_manager():
    with e2b.Sandbox.create() as sandbox:
        assert 240 < seconds_left(sandbox) <= 300
    assert not sandbox.is_running()


def test_a_timeout_moves_either_way_and_a_connect_only_lengthens_it(create):
    sandbox = create(timeout=100)
    sandbox.set_timeout(2000)
    assert 1900 < seconds_left(sandbox) <= 2000
    sandbox.connect(timeout=500)
    assert seconds_left(sandbox) > 1900
    sandbox.connect(timeout=3000)
    assert 2900 < seconds_left(sandbox) <= 3000
    sandbox.set_timeout(1)
    eventually(lambda: not sandbox.is_running())


def test_lists_filter_and_page(Sandbox, create):
    awkward = {"run": uuid.uuid4().hex, "a b&c.d": "100% é+/%20"}
    made = [create(metadata=awkward | {"n": str(n)}) for n in range(3)]
    first, second, third = (each.sandbox_id for each in made)

    def listed(**query):
        return ids(Sandbox.list(SandboxQuery(**{"metadata": awkward} | query)))

    assert listed(metadata=awkward | {"n": "1"}) == [second]
    made[1].pause(**FILES_ONLY)
    assert listed() == listed(state=list(SandboxState)) == [third, second, first]
    assert listed(state=[SandboxState.RUNNING]) == [third, first]
    assert listed(state=[SandboxState.PAUSED]) == [second]
    if IS_CURRENT:
        assert ids(Sandbox.list(SandboxQuery(awkward), order="asc", limit=2)) == listed()[::-1]
        assert listed(started_after=made[1].get_info().started_at) == [third, second]
        assert listed(template="base") == listed()
        assert listed(template="python-basic") == []

    # Killing what a page shows must not make the next one skip any.
    pages, seen = Sandbox.list(SandboxQuery(metadata=awkward), limit=1), []
    while pages.has_next:
        (info,) = pages.next_items()
        seen.append(info.sandbox_id)
        Sandbox.kill(info.sandbox_id)
    assert seen == [third, second, first]


def test_metrics_are_the_present_sample(box):
    (sample,) = box.get_metrics(start=datetime.now(UTC) - timedelta(hours=1))
    assert (sample.cpu_count, sample.mem_total, sample.disk_total) == (2, 2 << 30, 10 << 30)
    assert 0 < sample.mem_used < sample.mem_total
    assert abs(sample.timestamp.timestamp() - time.time()) < 120
    assert box.get_metrics(end=datetime.now(UTC) - timedelta(hours=1)) == []


def test_a_pause_keeps_files_and_a_connect_resumes(Sandbox, create):
    sandbox = create(envs={"KEPT": "yes"})
    sandbox.files.write("kept.txt", "files")
    sandbox.commands.run("sleep 600", background=True).disconnect()
    with unsupported("memory.*keep_memory=False"):
        sandbox.pause(**{"mode": "full"} if IS_CURRENT else {})
    assert sandbox.pause(**{} if IS_CURRENT else FILES_ONLY) is True
    assert sandbox.pause(**FILES_ONLY) is False
    assert sandbox.get_info().state == SandboxState.PAUSED
    assert not sandbox.is_running()
    assert sandbox.get_metrics() == []

    Sandbox.connect(sandbox.sandbox_id, timeout=1000)
    assert 900 < seconds_left(sandbox) <= 1000
    assert sandbox.commands.run("cat kept.txt; echo $KEPT").stdout == "filesyes\n"
    assert sandbox.commands.list() == []


def test_a_timeout_may_pause(create):
    sandbox = create(timeout=1, lifecycle={"on_timeout": {"action": "pause"} | FILES_ONLY})
    assert sandbox.get_info().lifecycle["on_timeout"] == "pause"
    eventually(lambda: sandbox.get_info().state == SandboxState.PAUSED)


def test_snapshots(Sandbox, create):
    sandbox, name = create(envs={"KEPT": "yes"}), f"my/{uuid.uuid4().hex}"
    sandbox.files.write("state", "1")
    unnamed = sandbox.create_snapshot()
    sandbox.files.write("state", "2")
    named = sandbox.create_snapshot(name=name)
    assert (unnamed.names, named.names) == ([], [name])
    assert all_of(sandbox.list_snapshots(limit=1)) == [named, unnamed]
    if IS_CURRENT:
        assert all_of(Sandbox.list_snapshots(name=name)) == [named]
        with unsupported("memory"):
            sandbox.create_snapshot(mode="full")

    assert create(unnamed.snapshot_id).commands.run("cat state; echo $KEPT").stdout == "1yes\n"
    assert create(name).files.read("state") == "2"
    assert Sandbox.delete_snapshot(unnamed.snapshot_id) is True
    assert Sandbox.delete_snapshot(unnamed.snapshot_id) is False
    assert Sandbox.delete_snapshot(name if IS_CURRENT else named.snapshot_id) is True
    with pytest.raises(e2b.SandboxException, match="404"):
        create(named.snapshot_id)


def test_a_snapshots_name_must_lead_back_to_it(box):
    with pytest.raises(e2b.SandboxException, match="is a template's name"):
        box.create_snapshot(name="base")
    assert box.create_snapshot(name="snapshot").names == ["snapshot"]


@current_only
def test_forks(create):
    parent = create(metadata={"family": "a"}, network={"allow_public_traffic": False})
    parent.files.write("shared", "parent")
    first, second = parent.fork(count=2, timeout=100)
    first.files.write("shared", "first")
    assert [each.files.read("shared") for each in (parent, second)] == ["parent"] * 2
    assert second.get_info().metadata == {"family": "a"}
    assert second.get_info().network["allow_public_traffic"] is False
    assert seconds_left(second) <= 100
    assert [first.kill(), second.kill()] == [True, True]


@current_only
def test_a_size_and_an_idempotency_key(create):
    options = {"cpu_count": 1, "memory_mb": 512, "idempotency_key": str(uuid.uuid4())}
    first, again = create(**options), create(**options)
    assert again.sandbox_id == first.sandbox_id
    assert (again.get_info().cpu_count, again.get_info().memory_mb) == (1, 512)
    assert again.commands.run("echo a").stdout == "a\n"


def test_templates_are_emberpods(stack, Sandbox, create):
    name = uuid.uuid4().hex
    ok(stack.api.post("/templates", json={"name": name, "env": {"FROM": "template"}}), 201)
    eventually(lambda: ok(stack.api.get(f"/templates/{name}"))["status"] == "ready")
    sandbox = create(name)
    assert sandbox.commands.run("echo $FROM").stdout == "template\n"
    assert sandbox.get_info().template_id == name
    assert [e2b.Template.exists(each) for each in (name, "base", "nothing")] == [True, True, False]
    with pytest.raises(e2b.SandboxException, match="404.*nothing"):
        create("nothing")
    with unsupported("deleting a template"):
        Sandbox.delete_snapshot(name)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"volume_mounts": {"/data": "mine"}}, "volumeMounts"),
        ({"mcp": {"duckduckgo": {}}}, "mcp"),
        ({"lifecycle": {"on_timeout": "pause", "auto_resume": True}}, "auto"),
        ({"network": {"mask_request_host": "app.test"}}, "maskRequestHost"),
        ({"network": {"rules": {"a.test": [{"transform": {"headers": {"a": "b"}}}]}}}, "rules"),
        ({"network": {"allow_out": ["127.77.0.1"], "deny_out": ["127.77.0.0/16"]}}, "allowOut"),
        *(
            pytest.param(options, named, marks=current_only)
            for options, named in [
                ({"iam": {"tokens": {"a": {"audience": "b", "token_type": "JWT-SVID"}}}}, "iam"),
                ({"lifecycle": {"paused_retention": 86400}}, "pausedRetentionSeconds"),
                ({"network": {"dns_servers": ["127.0.0.1"]}}, "dnsServers"),
                ({"network": {"egress_proxy": {"address": "127.0.0.1:1"}}}, "egressProxy"),
                ({"network": {"https_ports": [8443]}}, "httpsPorts"),
                ({"network": {"expose_localhost_ports": False}}, "localhost"),
            ]
        ),
    ],
)
def test_a_create_refuses_what_cannot_be_done(options, named):
    with unsupported(named):
        e2b.Sandbox.create(**options)


def test_other_services_of_e2b_are_refused():
    with unsupported("template builder"):
        e2b.Template.build(e2b.Template().from_base_image(), "mine")
    with unsupported("volumes"):
        e2b.Volume.create("mine")
    with unsupported("volumes"):
        e2b.Volume.list()


@current_only
def test_newer_services_of_e2b_are_refused(box):
    with unsupported("secrets"):
        e2b.Secret.create("mine", "value")
    with unsupported("retention"):
        box.set_paused_retention(86400)
    with unsupported("cpuCount"):
        box.connect(on_resume={"action": "reboot", "cpu_count": 4})
