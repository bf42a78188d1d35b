"""What a deployment still holds once its clients have given everything back."""

import time

from deployment import POOL_SIZE
from nodes import PATIENCE

QUERIES = {
    "sandboxes": "SELECT id, state, metadata FROM sandboxes WHERE ended_at IS NULL",
    "placements": "SELECT pod_id, sandbox_id FROM placements WHERE ended_at IS NULL",
    "pods outside the pool": "SELECT id, state FROM pods WHERE state <> 'ready' OR pool IS NULL",
    "keys in progress": "SELECT key, sandbox_id FROM idempotency_keys WHERE response IS NULL",
    "pauses": "SELECT id, input FROM jobs WHERE kind = 'sandbox.pause' AND finished_at IS NULL",
    "checkpoints": "SELECT id, kind FROM checkpoints WHERE review_at IS NULL",
    "deliveries": "SELECT id FROM webhook_deliveries WHERE status = 'pending'",
}


def unowned_blobs(deployment):
    """A blob has a row before it exists, so the files are listed first."""
    files = {path.name for path in (deployment.dir / "blobs").rglob("*") if path.is_file()}
    owned = "SELECT blob FROM checkpoint_packs UNION SELECT blob FROM checkpoint_loose_blobs"
    return sorted(files - {blob.rpartition("/")[2] for blob in deployment.column(owned)})


def find(deployment):
    redis, runtime = deployment.redis, deployment.runtime
    found = {name: deployment.sql(query) for name, query in QUERIES.items()}
    rows = set(deployment.column("SELECT id FROM pods"))
    pools = redis.command("KEYS", "warm-pool:*:available:*")
    words = [word for pool in pools for word in redis.command("ZRANGE", pool, "0", "-1")]
    links = [proxy.gauge("emberpod_agent_links") for proxy in deployment.replicas("exec-proxy")]
    found |= {
        "a pool of the wrong size": len(rows) != POOL_SIZE and f"{len(rows)} pods",
        "pods without rows, or the reverse": sorted(rows ^ set(runtime.pods())),
        "pods that Redis has wrong": sorted(rows ^ set(words[::3])),
        "remains of pods": runtime.remains(),
        "links to agents": [count for count in links if count > len(rows)],
        "events in Redis": redis.command("XLEN", "events:emberpod:waiting") != ["0"],
        "blobs without rows": unowned_blobs(deployment),
    }
    return {name: value for name, value in found.items() if value}


def await_none(deployment):
    """Gives those that never go."""
    deadline = time.monotonic() + PATIENCE
    while (found := find(deployment)) and time.monotonic() < deadline:
        time.sleep(0.3)
    return found
