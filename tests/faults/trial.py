"""One run: clients at work, a schedule of faults, and the history that results."""

import contextlib
import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import leftovers
from accounts import Organization
from checker import check
from client import Client, Gone
from history import History
from internet import Site
from load import Tenant
from nodes import PATIENCE
from schedule import FATAL_TO_PODS, Nemesis, plan
from stack import ROOT

# Each organization's quota, and how many clients compete for it.
ORGANIZATIONS = ((2, 3), (None, 2))
EVENT_TYPES = "sandbox.*,checkpoint.*"


def wait_until(condition):
    """What has not happened by then is for the checker to find."""
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)


class Trial(contextlib.ExitStack):
    def __init__(self, deployment, seed=0, organizations=ORGANIZATIONS):
        super().__init__()
        self.deployment = deployment
        self.history = History()
        self.last_sandbox = {}  # by organization: its stop is the last event
        self.site = self.enter_context(Site())
        self.threads = ThreadPoolExecutor(16)
        self.callback(self.threads.shutdown, wait=False)
        self.is_over = threading.Event()
        self.callback(self.is_over.set)
        self.admins, self.tenants, self.followers = {}, [], []
        for quota, clients in organizations:
            org = self.add_organization(quota)
            for _ in range(clients):
                self.tenants.append(self.tenant(org, f"{seed} {len(self.tenants)}"))

    def client(self, org, gateways=None):
        client = Client(self.deployment, self.history, self.admins[org], gateways)
        return self.enter_context(contextlib.closing(client))

    def tenant(self, org, seed=0, gateways=None):
        fetch = f"{self.deployment.runtime.fetch} {self.site.url}/fetch"
        return Tenant(self.client(org, gateways), seed, fetch)

    def add_organization(self, quota):
        organization = Organization(self.deployment, quota or "NULL", lifetime=86400)
        organization.save()
        org = organization.id
        self.admins[org] = self.enter_context(organization.admin)
        self.history.quotas[org] = quota

        client = self.client(org)
        hook = {"url": f"{self.site.url}/{org}", "events": EVENT_TYPES, "timeout_ms": 2000}
        with client.operation("subscribe") as op:
            client.send(op, "POST", "/webhooks", hook | {"retry_count": 20, "retry_delay_ms": 100})
        events = self.history.followed[org] = []
        self.followers.append(self.threads.submit(self.read_log, client, events))
        return org

    def read_log(self, client, events):
        """From its start to the stop of the organization's last sandbox."""
        with contextlib.suppress(Gone), client.operation("read events") as op:
            for event in client.follow(op, "GET", f"/events?types={EVENT_TYPES}", after="0"):
                if event["type"] != "position":
                    events.append({key: event.get(key) for key in ("id", "type", "sandbox_id")})
                last = ("sandbox.stopped", self.last_sandbox.get(client.org))
                if (event["type"], event.get("sandbox_id")) == last:
                    op.outcome = "ok"
                    break

    def keep_working(self, tenant):
        while not self.is_over.is_set():
            tenant.live_once()
            self.deployment.runtime.note_pods()

    def await_progress(self):
        operations = self.history.operations
        wanted = len(operations) + 6
        wait_until(lambda: len(operations) >= wanted)

    def suffer(self, faults):
        self.history.faults = list(faults)
        workers = [self.threads.submit(self.keep_working, tenant) for tenant in self.tenants]
        try:
            Nemesis(self.deployment).run(self.history.faults, self.await_progress)
        finally:
            self.is_over.set()
        for worker in workers:
            worker.result()

    def close_books(self, org):
        tenant = self.tenant(org)
        if quota := self.history.quotas[org]:
            tenant.fill_quota(quota)
        # One that was left to expire must have its last event before this one.
        live = f"SELECT FROM sandboxes WHERE org_id = '{org}' AND ended_at IS NULL"
        wait_until(lambda: not self.deployment.sql(live))
        with contextlib.suppress(Gone):
            self.last_sandbox[org] = tenant.create()
            tenant.stop(self.last_sandbox[org])
            self.read_log(tenant.client, self.history.reread.setdefault(org, []))

    def posted_to(self, org):
        posts = [request for request in list(self.site.requests) if request.path == f"/{org}"]
        return [{"id": json.loads(request.body)["id"]} for request in posts]

    def has_posted_all(self, org):
        posted = {event["id"] for event in self.posted_to(org)}
        return all(event["id"] in posted for event in self.history.reread.get(org, []))

    def conclude(self):
        """Gives everything back, waits for the system to come to rest, and gives the history."""
        history = self.history
        list(self.threads.map(Tenant.forget_checkpoints, self.tenants))
        list(self.threads.map(self.close_books, self.admins))
        wait_until(lambda: all(follower.done() for follower in self.followers))
        wait_until(lambda: all(map(self.has_posted_all, self.admins)))
        history.posted = {org: self.posted_to(org) for org in self.admins}
        paths = [request.path.split("/") for request in self.site.requests]
        history.fetched = [path[2] for path in paths if path[1] == "fetch"]
        history.leftovers = leftovers.await_none(self.deployment)

        destroyed = {fault.pod for fault in history.faults if fault.kind in FATAL_TO_PODS}
        placements = self.deployment.sql("SELECT pod_id, sandbox_id FROM placements")
        history.condemned = [row["sandbox_id"] for row in placements if row["pod_id"] in destroyed]
        return history


def summarize(history):
    operations = history.operations
    repeated = sum(len(op.attempts) > 1 for op in operations)
    return (
        f"{len(history.faults)} faults, {len(operations)} operations, {repeated} of them repeated"
    )


def survive(deployment, seed, rounds):
    """Runs a schedule and fails if an invariant broke. The history and the logs are then kept."""
    with Trial(deployment, seed) as trial:
        trial.suffer(plan(seed, rounds, deployment.runtime.faults))
        history = trial.conclude()
    print(f"\nseed {seed}: {summarize(history)}")
    if violations := check(history):
        kept = ROOT / f"build/faults/seed-{seed}"
        shutil.copytree(deployment.dir / "logs", kept, dirs_exist_ok=True)
        history.save(kept / "history.json")
        lines = [f"{name}: {each}" for name, found in violations.items() for each in found[:10]]
        raise AssertionError("\n".join([f"seed {seed} broke these; see {kept}", *lines]))
    # A load that met no fault, or was never looked at, would prove nothing.
    assert any(len(op.attempts) > 1 for op in history.operations if op.sandbox)
    assert len(history.acknowledged("inspect")) > 5
    assert history.fetched
