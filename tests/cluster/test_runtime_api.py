"""The runtime against an API server that is slow, busy, silent or changing its mind."""

import base64
import contextlib
import shutil
import subprocess
from pathlib import Path

import pytest

from api import at_once, ok, refused
from replica import Replica
from runtime_outages import firewall, frozen_api_server
from runtime_relay import Relay
from runtime_stack import BUSYBOX, STATE, KubeStack, admin, kubeconfig_text, make, sample
from stack import eventually, running

REQUESTS = "emberpod_kube_requests_total"
WATCHERS = 2  # the pool manager and the reaper


@pytest.fixture(scope="module")
def shared():
    with contextlib.closing(Relay()) as relay, running(KubeStack(relay.url)) as stack:
        stack.kept = stack.api.create()
        yield stack, relay


@pytest.fixture
def kube(shared):
    return shared[0]


@pytest.fixture
def relay(shared):
    relay = shared[1]
    eventually(lambda: len(relay.watches) >= WATCHERS)
    relay.requests.clear()
    yield relay
    relay.is_throttled = lambda request: False
    relay.throttling_status = 429
    relay.drops_events = False
    relay.cut_watches()


def stray_pod(kube, name, instance="emberpod"):
    """A pod without a row, which no node takes."""
    labels = {"name": "emberpod", "component": "sandbox", "instance": instance}
    metadata = {"name": name, "labels": {f"app.kubernetes.io/{k}": v for k, v in labels.items()}}
    security = {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    containers = [{"name": "a", "image": BUSYBOX, "securityContext": security}]
    spec = {"schedulerName": "nobody", "containers": containers}
    return make(f"{kube.path}/pods", name, metadata=metadata, spec=spec)


def test_a_cut_watch_resumes_and_misses_nothing(kube, relay):
    sandbox = kube.api.create()
    relay.drops_events = True
    ok(admin().delete(kube.pod_path(sandbox)))
    eventually(lambda: kube.pod_of(sandbox) not in kube.names("pods"), 60)
    assert ok(kube.api.get(sandbox.path))["status"] == "running"
    relay.cut_watches()
    relay.drops_events = False

    assert "was deleted" in kube.ending_of(sandbox)["message"]
    watches = [each.query for each in relay.requests if "watch" in each.query]
    assert watches and not relay.lists()
    assert all(int(w["resourceVersion"]) and w["allowWatchBookmarks"] == "true" for w in watches)


@pytest.mark.slow
def test_an_expired_watch_lists_again_by_pages_and_finds_only_our_orphans(kube, relay):
    relay.drops_events = True
    for i in range(110):
        stray_pod(kube, f"stray{i}")
    latest = stray_pod(kube, "neighbour", instance="other")["metadata"]["resourceVersion"]
    subprocess.run(["etcdctl", "compact", latest], check=True, capture_output=True)
    relay.cut_watches()
    relay.drops_events = False

    eventually(lambda: not [name for name in kube.names("pods") if name.startswith("stray")], 60)
    assert any("continue" in each.query for each in relay.lists())
    assert any("expired" in line["message"] for line in kube.log("reaper"))
    assert "neighbour" in kube.names("pods")
    assert kube.kept.output("echo a") == "a\n"


def test_a_pod_that_the_cache_has_not_seen_starts_and_is_not_lost(kube, relay):
    relay.drops_events = True
    sandbox = kube.api.create()
    path = kube.pod_path(sandbox)
    relay.requests.clear()
    eventually(lambda: sum(each.path == path for each in relay.requests) >= 3)
    assert sandbox.output("echo a") == "a\n"
    ok(sandbox.stop())


def test_a_missing_token_file_is_not_a_missing_pod(kube, relay):
    relay.drops_events = True
    sandbox = kube.api.create()
    earlier = len(kube.log("reaper"))
    token, aside = kube.dir / "token", kube.dir / "token.aside"

    def has_noticed():
        has_ended = not kube.api.get(sandbox.path).is_success
        return has_ended or "read the token" in str(kube.log("reaper")[earlier:])

    token.rename(aside)
    try:
        eventually(has_noticed)
    finally:
        aside.rename(token)
    assert sandbox.output("echo a") == "a\n"
    ok(sandbox.stop())


def test_a_pod_whose_deletion_the_cache_has_missed_is_no_orphan(kube, relay):
    sandbox = kube.api.create()
    name, path = kube.pod_of(sandbox), kube.pod_path(sandbox)
    eventually(lambda: kube.pod(sandbox)["status"]["phase"] == "Running")
    relay.drops_events = True
    orphans = kube.metric("reaper", "emberpod_orphan_pods_total")
    ok(sandbox.stop())
    eventually(lambda: name not in kube.pod_rows())
    relay.requests.clear()
    eventually(lambda: any(each.path == path for each in relay.requests))
    assert kube.metric("reaper", "emberpod_orphan_pods_total") == orphans


def test_a_429_is_tried_again_after_its_retry_after(kube, relay):
    def creates():
        return [r for r in relay.requests if r.method == "POST" and r.path.endswith("/pods")]

    relay.is_throttled = lambda request: request in creates()[:2]
    ok(kube.api.create().stop())
    first, second, third = (each.time for each in creates())
    assert second - first >= 1 and third - second >= 1
    assert kube.metric("pool-manager", REQUESTS, method="POST", code="429") == 2


def test_a_create_that_loses_a_race_for_a_quota_is_tried_again(kube, relay):
    def creates():
        return [r for r in relay.requests if r.method == "POST" and r.path.startswith(kube.path)]

    relay.throttling_status = 409
    relay.is_throttled = lambda request: request in creates()[::2]
    ok(kube.api.create().stop())
    assert [Path(each.path).name for each in creates()] == ["pods", "pods", "secrets", "secrets"]

    relay.is_throttled = lambda request: request in creates()
    response = kube.api.post("/sandbox/create", json={})
    assert "409" in refused(response, 503, "SANDBOX_START_FAILED")["message"]


def test_a_rotated_token_is_used_at_once(kube, relay):
    old = (kube.dir / "token").read_text().strip()
    kube.write_token("withdrawn")
    response = kube.api.post("/sandbox/create", json={})
    assert "401" in refused(response, 503, "SANDBOX_START_FAILED")["message"]

    kube.write_token(kube.new_token("successor"))
    ok(admin().delete(f"{kube.path}/serviceaccounts/services"))
    relay.cut_watches()
    sandbox = kube.api.create()
    name = kube.pod_of(sandbox)
    ok(sandbox.stop())
    eventually(lambda: name not in kube.names("pods"), 60)
    assert not [log for log in kube.dir.glob("logs/*") if old in log.read_text()]


@pytest.mark.parametrize("outage", ["frozen", "cut off"])
@pytest.mark.slow
def test_without_the_api_only_cold_creates_fail(outage):
    with contextlib.ExitStack() as scope:
        relay = scope.enter_context(contextlib.closing(Relay()))
        kube = KubeStack(
            relay.url,
            WARM_POOL_ENABLED="true",
            WARM_POOL_PROFILES='[{"size": 1}]',
            KUBE_REQUEST_TIMEOUT_MS=2000,
        )
        scope.enter_context(running(kube))
        kept, stopped = at_once(2, lambda i: kube.api.create(memory="100Mi"))
        eventually(lambda: kube.pod_rows("state = 'ready'"), 60)

        def create_cold(i=0):
            response = kube.api.post("/sandbox/create", json={"memory": "100Mi"})
            assert int(response.headers["retry-after"]) >= 1
            return refused(response, 503, "SERVICE_UNAVAILABLE")["message"]

        rule = f"tcp dport {relay.server_port} reject with tcp reset"
        with frozen_api_server() if outage == "frozen" else firewall(rule):
            assert all("Kubernetes API" in message for message in at_once(5, create_cold))
            assert kube.health("pool-manager")["breaker"] == "open"
            assert kube.metric("pool-manager", "emberpod_runtime_breaker_open") == 1
            rows = kube.pod_rows("pool IS NULL")
            create_cold()
            assert kube.pod_rows("pool IS NULL") == rows

            warm = kube.api.create()
            assert warm.created["startup_metrics"]["warm"]
            ok(stopped.stop())
            eventually(lambda: kube.health("reaper")["breaker"] == "open")
            assert kept.output("echo a") + warm.output("echo b") == "a\nb\n"

        eventually(lambda: kube.health("pool-manager")["breaker"] == "closed")
        assert kube.api.create(memory="100Mi").output("echo a") == "a\n"
        eventually(lambda: kube.pod_of(stopped) not in kube.names("pods"), 60)
        eventually(lambda: set(kube.names("pods")) == set(kube.pod_rows("state <> 'doomed'")), 60)
        assert kept.output("echo a") + warm.output("echo b") == "a\nb\n"


def test_the_pool_manager_tells_whether_network_policies_are_enforced():
    def verdict():
        return kube.health("pool-manager")["network_policy"]

    with running(KubeStack(NETWORK_POLICY_CHECK_INTERVAL_MS=200)) as kube:
        assert verdict() == "unknown"
        sandbox = kube.api.create()
        eventually(lambda: verdict() == "ignored")
        assert "NOT enforced" in kube.health("pool-manager")["warning"]
        assert kube.metric("pool-manager", "emberpod_network_policy_enforced") == 0
        errors = [line for line in kube.log("pool-manager") if line["level"] == "error"]
        assert "NOT enforced" in errors[0]["message"]

        # The exec proxy already has its link, so this keeps out everyone else.
        ip = sandbox.created["pod_ip"]
        with firewall(f"ip daddr {ip} tcp dport 9999 tcp flags syn drop"):
            eventually(lambda: verdict() == "enforced")
            assert kube.metric("pool-manager", "emberpod_network_policy_enforced") == 1
            assert sandbox.output("echo a") == "a\n"


def outcome_of_listing(kube, **settings):
    """Starts one more reaper, and gives whether it could list the pods, and its log."""
    reaper = Replica(kube, "reaper", **settings)
    try:
        reaper.ready()
        metrics = reaper.api.get(f"{reaper.metrics_url}/metrics").text
        return sample(metrics, REQUESTS, code="200"), reaper.log.read_text()
    finally:
        reaper.stop()


def inline(name):
    return base64.b64encode((STATE / name).read_bytes()).decode()


def test_each_kind_of_kubeconfig_credential_works(kube, tmp_path):
    token = kube.new_token("successor")
    authority = {"certificate-authority-data": inline("crt")}
    certificate = {"client-certificate-data": inline("crt"), "client-key-data": inline("key")}
    for text in (
        (STATE / "kubeconfig").read_text().replace("\n", "\r\n"),
        kubeconfig_text(certificate | {"exec": None}, cluster=authority),
        kubeconfig_text({"token": token}, cluster={"insecure-skip-tls-verify": True}),
    ):
        (tmp_path / "config").write_text(text)
        # Nothing listens at this proxy, so a client that used it would fail.
        has_listed, log = outcome_of_listing(
            kube, KUBECONFIG=tmp_path / "config", https_proxy="http://127.0.0.1:1"
        )
        assert has_listed, log


def test_a_server_that_the_authority_does_not_vouch_for_is_not_trusted(kube, tmp_path):
    cluster = {"certificate-authority": "/etc/ssl/certs/ca-certificates.crt"}
    (tmp_path / "config").write_text(kubeconfig_text({"token": "a"}, cluster=cluster))
    has_listed, log = outcome_of_listing(kube, KUBECONFIG=tmp_path / "config")
    assert not has_listed and "certificate" in log


def test_a_pods_service_account_is_used_without_a_kubeconfig(kube):
    account = Path("/run/secrets/kubernetes.io/serviceaccount")  # the cluster's own /run
    account.mkdir(parents=True)
    try:
        shutil.copy(STATE / "crt", account / "ca.crt")
        settings = {"KUBECONFIG": "", "KUBERNETES_SERVICE_HOST": "10.96.0.1"}
        (account / "token").write_text(kube.new_token("successor"))
        has_listed, log = outcome_of_listing(kube, **settings)
        assert has_listed, log

        (account / "token").write_text(kube.new_token("default"))
        has_listed, log = outcome_of_listing(kube, **settings)
        assert not has_listed and "cannot list resource" in log
    finally:
        shutil.rmtree(account)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"KUBECONFIG": ""}, "KUBECONFIG is not set"),
        ({"KUBECONFIG": "/absent/a:/absent/b"}, "one file"),
        ({"config": "a: [b"}, "not YAML"),
        ({"config": ""}, "no current-context"),
        ({"config": "current-context: a"}, 'no context named "a"'),
        ({"config": kubeconfig_text({"exec": {"command": "a"}})}, "kubectl create token"),
        ({"config": kubeconfig_text({"tokenFile": "absent"})}, "cannot read its tokenFile"),
        ({"config": kubeconfig_text({"client-key-data": "!"})}, "not base64"),
        ({"config": kubeconfig_text({}, "http://127.0.0.1")}, "https://"),
        ({"SANDBOX_NAMESPACE": "A/b"}, "SANDBOX_NAMESPACE"),
        ({"SANDBOX_IMAGE": ""}, "SANDBOX_IMAGE"),
        ({"AGENT_IMAGE": ""}, "AGENT_IMAGE"),
        ({"RUNTIME_CLASSES": '{"gvisor": ""}'}, "RUNTIME_CLASSES: gvisor must be the name"),
        ({"RUNTIME_CLASSES": '{"runsc": "a"}'}, '"runsc" is not one of'),
        ({"SANDBOX_POD_OPTIONS": '{"nodeSelector": {}}'}, 'no option "nodeSelector"'),
        ({"SANDBOX_POD_OPTIONS": '{"requests": {"cpu": 1}}'}, "takes cpus"),
        ({"SANDBOX_POD_OPTIONS": '{"pull_secrets": [{}]}'}, "list of names"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_setting_stops_start_up(kube, tmp_path, settings, words):
    # A kubeconfig in the usual place, which must not be picked up.
    (tmp_path / ".kube").mkdir()
    shutil.copy(STATE / "kubeconfig", tmp_path / ".kube/config")
    environment = kube.environment_of("pool-manager") | {"HOME": str(tmp_path)} | settings
    if "config" in settings:
        (tmp_path / "config").write_text(settings["config"])
        environment["KUBECONFIG"] = str(tmp_path / "config")
    program = [kube.bin / "emberpod-pool-manager", "--check"]
    done = subprocess.run(program, env=environment, capture_output=True, text=True, timeout=30)
    assert done.returncode == 78 and words in done.stderr, done.stderr
