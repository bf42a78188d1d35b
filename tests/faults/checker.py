"""The invariants. Each reads a history and yields its violations.

Times only say which of two operations came first. How long anything took is never judged.
"""

from collections import Counter
from datetime import datetime, timedelta

COMMANDS = ("run", "fetch", "stream", "inspect")
CREATES = ("create", "overdraw")
POD_DEATHS = ("lost", "evicted")
# Besides being told to wait, these are the only refusals that the load can deserve.
REFUSALS = {("overdraw", "CONCURRENT_LIMIT_EXCEEDED"), ("forget", "CHECKPOINT_NOT_FOUND")}


def births(history):
    """Yields each sandbox's id, and the operation that made it."""
    for op in history.acknowledged(*CREATES, "abandon"):
        yield op.sandbox, op
    for op in history.acknowledged("fork"):
        yield op.reply["sandboxes"][0]["sandbox_id"], op


def by_sandbox(history):
    found = {}
    for op in sorted(history.operations, key=lambda op: op.began):
        found.setdefault(op.sandbox, []).append(op)
    return found


def one_holder(history):
    for op in history.acknowledged("inspect"):
        if op.facts["holders"] != [op.sandbox]:
            yield f"the pod of {op.sandbox} was also used by {op.facts['holders']}"
    for sandbox, count in Counter(sandbox for sandbox, _ in births(history)).items():
        if count > 1:
            yield f"{sandbox} was given out {count} times"


def at_most_once(history):
    witnesses = [(op.sandbox, op.facts["runs"]) for op in history.acknowledged("inspect")]
    for witness, runs in [*witnesses, ("the web site", history.fetched)]:
        for command, count in Counter(runs).items():
            if count > 1:
                yield f"{witness} saw command {command} run {count} times"
    for op in history.acknowledged("repeat"):
        if op.reply["sandbox_id"] != op.sandbox:
            yield f"repeating the create of {op.sandbox} made {op.reply['sandbox_id']}"
    for op, surplus in extensions(history):
        if surplus > timedelta():
            yield f"extension {op.id} of {op.sandbox} added {surplus} too much"
    for events in history.reread.values():
        unique = [e for e in events if e["type"] in ("sandbox.created", "sandbox.stopped")]
        for (kind, sandbox), count in Counter((e["type"], e["sandbox_id"]) for e in unique).items():
            if count > 1:
                yield f"{sandbox} has {count} events {kind}"


def extensions(history):
    """Yields each, and how far its new end is from the last one plus what it asked for."""
    ends = {}
    for op in history.acknowledged("create", "await", "resume", "extend"):
        end = datetime.fromisoformat(op.reply["expires_at"])
        if op.kind == "extend":
            yield op, end - ends[op.sandbox] - timedelta(seconds=op.facts["seconds"])
        ends[op.sandbox] = end


def lost_work(history):
    """An inspection must show all that was acknowledged before it, back through forks and saves."""
    lives, born = by_sandbox(history), dict(births(history))
    saves = {op.id: op for op in history.acknowledged("save")}

    def done_before(later):
        yield from (o for o in lives[later.sandbox] if o.outcome == "ok" and o.ended < later.began)
        birth = born[later.sandbox]
        if origin := birth if birth.kind == "fork" else saves.get(birth.facts.get("origin")):
            yield from done_before(origin)

    for look in history.acknowledged("inspect"):
        for op in done_before(look):
            if op.kind in COMMANDS and op.id not in look.facts["runs"]:
                yield f"{look.sandbox} has no trace of command {op.id}"
            if op.kind == "write" and look.facts["files"].get(f"file-{op.id}") != op.facts["sum"]:
                yield f"{look.sandbox} lacks the bytes of write {op.id}"


def lost_sandboxes(history):
    """One may end unasked only with its pod, at its deadline, or before it was said to run."""
    born = dict(births(history))
    for op in history.operations:
        if op.outcome != "gone":
            continue
        reason = op.reply.get("details", {}).get("reason")
        if not (
            (reason in POD_DEATHS and op.sandbox in history.condemned)
            or (reason == "failed" and op.kind == "await")
            or (reason == "expired" and born[op.sandbox].kind == "abandon")
        ):
            yield f"{op.kind} {op.id} found that {op.reply['message']}"


def lost_events(history):
    logged = {(e["type"], e.get("sandbox_id")) for log in history.reread.values() for e in log}
    due = [("sandbox.created", sandbox) for sandbox, _ in births(history)]
    types = {"stop": "sandbox.stopped", "pause": "sandbox.paused", "save": "checkpoint.created"}
    due += [(types[op.kind], op.sandbox) for op in history.acknowledged(*types)]
    for kind, sandbox in due:
        if (kind, sandbox) not in logged:
            yield f"{sandbox} has no event {kind}"
    for org, events in history.reread.items():
        posted = {event["id"] for event in history.posted[org]}
        for event in events:
            if event["id"] not in posted:
                yield f"the webhook never got {event['type']} {event['id']}"


def nothing_lost(history):
    yield from lost_work(history)
    yield from lost_sandboxes(history)
    yield from lost_events(history)
    for op, surplus in extensions(history):
        if surplus < timedelta():
            yield f"extension {op.id} found {op.sandbox} ending {-surplus} too early"
    for op in history.acknowledged("fetch"):
        if op.reply["exit_code"] == 0 and op.id not in history.fetched:
            yield f"the web site never heard of fetch {op.id}"


def no_gaps(history):
    for op in history.operations:
        if op.kind == "stream":
            ranges = op.facts["ranges"]
            is_whole = ranges == [[1, op.facts["lines"]]]
            is_prefix = [first for first, _ in ranges] in ([], [1])
            if not (is_whole if op.outcome == "ok" else is_prefix):
                yield f"stream {op.id} had the lines {ranges}"
    for org, events in history.reread.items():
        seen, logged = ([e["id"] for e in each] for each in (history.followed[org], events))
        if seen != logged:
            odd = sorted(set(seen) ^ set(logged)) or "their order or number"
            yield f"the events that {org} followed differ from its log in {odd}"


def tenures(history):
    """Yields an organization and two times between which a sandbox of its surely held a slot."""
    for life in by_sandbox(history).values():
        since = None
        for op in life:
            if op.outcome != "ok":
                continue
            if since is not None:
                yield op.org, since, op.began
            if op.kind in ("pause", "stop"):
                since = None
            elif since is not None:
                since = op.began
            elif op.kind in (*CREATES, "await", "resume") and op.reply["status"] == "running":
                since = op.ended


def quota_kept(history):
    held = Counter()
    changes = []
    for org, start, end in tenures(history):
        changes += [(start, 1, org), (end, -1, org)] if start < end else []
    for moment, change, org in sorted(changes):
        held[org] += change
        quota = history.quotas[org]
        if quota is not None and held[org] > quota:
            yield f"{org} held {held[org]} sandboxes of {quota} at {moment:.3f}"
            return


def nothing_stuck(history):
    """A slot that is never given back shows here too, since each quota is filled at the end."""
    for op in history.operations:
        if op.outcome == "stuck":
            yield f"{op.kind} {op.id} never got through; its last try: {op.attempts[-1]}"


def nothing_leaked(history):
    for kind, found in history.leftovers.items():
        yield f"{kind}: {found}"


def honest_answers(history):
    """An outage is a 503 that says when to come back, and never another error or exit code."""
    for op in history.operations:
        for attempt in op.attempts:
            status = attempt["status"] or 0
            if attempt.get("code") == "INTERNAL_ERROR" or (status >= 500 and status != 503):
                yield f"{op.kind} {op.id} got {attempt}"
            if status in (429, 503) and not attempt["retry_after"]:
                yield f"{op.kind} {op.id} got no Retry-After with {attempt}"
        if op.outcome == "refused" and (op.kind, op.reply["code"]) not in REFUSALS:
            yield f"{op.kind} {op.id} was refused: {op.attempts[-1]}"
    # A fetch may meet an outage of its own, and a pod's end may show first in its command.
    for op in history.acknowledged("run", "stream", "inspect"):
        if op.reply["exit_code"] != 0 and op.sandbox not in history.condemned:
            yield f"{op.kind} {op.id} ended with {op.reply}"


INVARIANTS = (
    one_holder,
    at_most_once,
    nothing_lost,
    no_gaps,
    quota_kept,
    nothing_stuck,
    nothing_leaked,
    honest_answers,
)


def check(history):
    """From the name of each invariant that is broken to its violations."""
    found = {invariant.__name__: list(invariant(history)) for invariant in INVARIANTS}
    return {name: violations for name, violations in found.items() if violations}
