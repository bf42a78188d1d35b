"""Each invariant can fail: in a history that is spoiled, and in a system that is broken."""

import contextlib

import pytest

import leftovers
from checker import INVARIANTS, check
from history import History, Operation
from trial import Trial

SUCCESS = {"exit_code": 0}


class Story(History):
    """A sound history, whose parts have names so that a test can spoil one."""

    def __init__(self):
        super().__init__(quotas={"org": 1}, fetched=["fetch"], condemned=["c"])
        running = {"status": "running", "expires_at": "2030-01-01T00:00:00Z"}
        extended = {"expires_at": "2030-01-01T00:00:05Z"}
        self.add("create", "a", running)
        self.add("repeat", "a", {"sandbox_id": "a"})
        self.add("run", "a", SUCCESS)
        self.add("unsure", "a", kind="run").outcome = "unknown"
        self.add("fetch", "a", SUCCESS)
        self.add("stream", "a", SUCCESS, lines=9, ranges=[[1, 9]])
        self.add("write", "a", sum="right")
        self.add("extend", "a", extended, seconds=5)
        self.add("save", "a")
        self.add("pause", "a")
        self.add("restore", "b", running, kind="create", origin="save")
        self.look("look at copy", "b")
        self.add("stop copy", "b", kind="stop")
        self.add("resume", "a", running)
        self.look("look", "a")
        self.add("stop", "a")
        self.add("create doomed", "c", running, kind="create")
        lost = {"message": "it has ended", "details": {"reason": "lost"}}
        self.add("cut short", "c", lost, kind="stream", lines=9, ranges=[[1, 4]]).outcome = "gone"

        pairs = [("sandbox.created", each) for each in "abc"] + [("sandbox.paused", "a")]
        pairs += [("checkpoint.created", "a"), ("sandbox.stopped", "b"), ("sandbox.stopped", "a")]
        events = [{"id": f"{s} {type}", "type": type, "sandbox_id": s} for type, s in pairs]
        self.followed, self.reread, self.posted = ({"org": list(events)} for _ in range(3))

    def add(self, name, sandbox, reply=None, kind=None, **facts):
        now = len(self.operations)
        op = Operation(name, kind or name, "org", sandbox, now, now + 0.5, "ok", dict(reply or {}))
        op.facts = facts
        op.attempts = [{"status": 503, "retry_after": "1"}, {"status": None}, {"status": 200}]
        self.operations.append(op)
        return op

    def look(self, name, sandbox):
        runs, files = ["run", "fetch", "stream", name], {"file-write": "right"}
        self.add(name, sandbox, SUCCESS, kind="inspect", holders=[sandbox], runs=runs, files=files)

    def __getitem__(self, name):
        return next(op for op in self.operations if op.id == name)

    def logs(self):
        return self.followed["org"], self.reread["org"]


def change(op, **fields):
    vars(op).update(fields)


SPOILERS = {
    "one_holder": [
        lambda h: h["look"].facts["holders"].append("b"),
        lambda h: change(h["create doomed"], sandbox="a"),
    ],
    "at_most_once": [
        lambda h: h["look"].facts["runs"].append("run"),
        lambda h: h["look"].facts["runs"].extend(["unsure"] * 2),
        lambda h: h.fetched.append("fetch"),
        lambda h: h["repeat"].reply.update(sandbox_id="another"),
        lambda h: h["extend"].reply.update(expires_at="2030-01-01T00:00:10Z"),
        lambda h: [log.append(log[-1]) for log in h.logs()],
    ],
    "nothing_lost": [
        lambda h: h["look"].facts["runs"].remove("run"),
        lambda h: h["look"].facts["files"].clear(),
        lambda h: h["look at copy"].facts["files"].update({"file-write": "wrong"}),
        lambda h: h["extend"].reply.update(expires_at="2030-01-01T00:00:00Z"),
        lambda h: h.condemned.clear(),
        lambda h: h["cut short"].reply["details"].update(reason="expired"),
        lambda h: [log.pop() for log in h.logs()],
        lambda h: h.posted["org"].pop(),
        lambda h: h.fetched.clear(),
    ],
    "no_gaps": [
        lambda h: h["stream"].facts.update(ranges=[[1, 4], [6, 9]]),
        lambda h: h["stream"].facts.update(ranges=[[1, 4], [4, 9]]),
        lambda h: h["stream"].facts.update(ranges=[[1, 8]]),
        lambda h: h["cut short"].facts.update(ranges=[[2, 4]]),
        lambda h: h.followed["org"].pop(2),
        lambda h: h.followed["org"].reverse(),
    ],
    "quota_kept": [
        lambda h: change(h["pause"], outcome="unknown"),
        lambda h: change(h["stop copy"], began=13.9),
    ],
    "nothing_stuck": [lambda h: change(h["stop"], outcome="stuck")],
    "nothing_leaked": [lambda h: h.leftovers.update(pods=["pod1"])],
    "honest_answers": [
        lambda h: h["run"].attempts[0].update(status=500),
        lambda h: h["stream"].reply.update(exit_code=137),
        lambda h: h["run"].attempts[0].update(retry_after=None),
        lambda h: change(h["unsure"], outcome="refused", reply={"code": "SANDBOX_NOT_RUNNING"}),
    ],
}


def test_a_sound_history_passes():
    assert check(Story()) == {}


@pytest.mark.parametrize("name", [invariant.__name__ for invariant in INVARIANTS])
def test_each_invariant_fails_for_its_own_violations(name):
    for spoil in SPOILERS[name]:
        spoil(history := Story())
        assert name in check(history), spoil


@contextlib.contextmanager
def miscounted_quota(deployment):
    """The function by which Postgres counts an organization's sandboxes finds none."""
    (sound,) = deployment.column("SELECT pg_get_functiondef('lock_and_count_sandboxes'::regproc)")
    deployment.sql(sound.replace("count(*)", "0 * count(*)"))
    try:
        yield
    finally:
        deployment.sql(sound)


def test_a_running_system_that_miscounts_a_quota_and_loses_a_file_is_caught(deployment):
    with Trial(deployment, organizations=[(1, 1)]) as trial:
        (tenant,) = trial.tenants
        with miscounted_quota(deployment):
            tenant.fill_quota(1)

        sandbox = tenant.create()
        tenant.write(sandbox)
        (pod,) = deployment.column(f"SELECT pod_id FROM sandboxes WHERE id = '{sandbox}'")
        (written,) = deployment.dir.glob(f"sandboxes/pods/{pod}/files/workspace/file-*")
        written.unlink()
        tenant.finish(sandbox)

        assert {"sandboxes", "placements"}.isdisjoint(leftovers.find(deployment))
        kept = tenant.create()
        assert {"sandboxes", "placements"} <= set(leftovers.find(deployment))
        tenant.stop(kept)
        violations = check(trial.conclude())
    assert set(violations) == {"quota_kept", "nothing_lost"}, violations
