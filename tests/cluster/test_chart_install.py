"""The chart on a cluster: permissions, secrets, TLS on every side, and the plain manifests."""

import base64
import json
import os
import re
import shutil
from pathlib import Path

import httpx
import pytest
import yaml

from api import Sandbox, ok, refused
from certificates import Identity
from chart import (
    CHART,
    IMAGE_PREFIX,
    IMAGE_TAG,
    Release,
    apply,
    kubectl,
    merged,
    of_kind,
    render,
    require_own_cluster,
    run,
    small_values,
)
from stack import ROOT, SERVICES, eventually
from test_chart_templates import CANARY, HTTP_ROUTE, INGRESS, pod_of


@pytest.fixture(scope="module")
def installed():
    with Release() as own:
        yield own.install()


def rights(release, account, namespace):
    """As (resource, verb)."""
    who = f"system:serviceaccount:{release.namespace}:{account}"
    listed = kubectl("auth", "can-i", "--list", "--no-headers", "--as", who, "-n", namespace).stdout
    rows = re.findall(r"^(\S+) .*\[(.*)\]$", listed, re.MULTILINE)
    return {(resource, verb) for resource, verbs in rows for verb in verbs.split()}


def test_each_service_may_do_only_what_it_needs(installed):
    def may(resource, verbs):
        return {(resource, verb) for verb in verbs.split()}

    manager = may("pods", "create get list watch patch") | may("secrets", "create get")
    manager |= may("leases.coordination.k8s.io", "create get patch")
    for kind in ("warmpools.emberpod.dev", "statesandboxes.emberpod.dev"):
        manager |= may(kind, "list watch patch") | may(f"{kind}/status", "patch")
    anywhere = {"pool-manager": may("nodes", "list watch")}
    needed = {
        "pool-manager": manager | anywhere["pool-manager"],
        "reaper": may("pods", "get list watch delete"),
    }
    everyones = rights(installed, "default", installed.namespace)
    for service in SERVICES:
        own = rights(installed, f"emberpod-{service}", installed.sandbox_namespace)
        assert own - everyones == needed.get(service, set())
        at_home = rights(installed, f"emberpod-{service}", installed.namespace)
        assert at_home == everyones | anywhere.get(service, set())
        (pod,) = installed.pods(service)
        assert ("serviceAccountToken" in json.dumps(pod["spec"])) == (service in needed)


def test_the_sandboxes_namespace_admits_only_restricted_pods(installed):
    options = ("--image", "any", "--dry-run=server", "--namespace", installed.sandbox_namespace)
    assert 'PodSecurity "restricted' in kubectl("run", "plain", *options, check=False).stderr


def test_registration_is_closed(installed):
    account = {"email": "a@example.com", "organization_name": "A"}
    refused(installed.api.post("/register", json=account), 403, "FORBIDDEN")


def test_the_notes_lead_to_a_first_command(installed):
    notes = installed.helm("get", "notes", "emberpod").splitlines()
    commands = [line for line in notes if line.startswith(("  export", "  api", "  id="))]
    script = "\n".join(commands).replace("http://localhost:8080", installed.url)
    assert '"stdout":"42\\n"' in run("bash", "-ec", script).stdout


def test_the_notes_show_that_this_cluster_ignores_network_policies(installed):
    require_own_cluster()
    notes = installed.helm("get", "notes", "emberpod").splitlines()
    (command,) = [line for line in notes if " logs " in line]
    assert eventually(lambda: run("bash", "-c", command).stdout, 60) == (
        "NetworkPolicies are NOT enforced\n"
    )


def test_the_quota_refuses_a_sandbox_and_says_so(installed):
    response = installed.api.post("/sandbox/create", json={"memory": "128Mi"})
    ok(Sandbox(installed.api, ok(response, 201)).stop())
    installed.helm("upgrade", "emberpod", CHART, "--reuse-values", "--set", "sandbox.quota.pods=0")

    def create():
        return installed.api.post("/sandbox/create", json={"memory": "128Mi"}).json().get("error")

    assert "quota" in eventually(create)["message"]
    installed.helm("rollback", "emberpod")


def test_no_revision_holds_the_encryption_key_for_a_rollback_to_change(installed):
    assert "SECRET_ENCRYPTION_KEY" in installed.secrets()
    manifest = yaml.safe_load_all(installed.helm("get", "manifest", "emberpod", "--revision", "1"))
    assert of_kind(filter(None, manifest), "Secret").keys() == {"emberpod"}


def test_the_key_and_the_data_outlive_an_uninstall(installed):
    before, organization = installed.secrets(), installed.api.create().created["org_id"]
    installed.helm("uninstall", "emberpod", "--wait", "--cascade", "foreground")
    # Helm does not always outwait it.
    namespace = ("namespace", installed.sandbox_namespace, "--ignore-not-found")
    eventually(lambda: not kubectl("get", *namespace).stdout, 120)
    installed.install()
    assert installed.secrets() == before
    assert installed.api.create().created["org_id"] == organization


def secret(release, name, **texts):
    data = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
    metadata = {"name": name, "namespace": release.namespace}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}


def stores_that_insist_on_tls(release):
    """The chart's bundled ones, with other commands, as external-redis and external-postgres."""
    objects = render(**merged(small_values(), {"postgres": {"bundled": {"storage": ""}}}))
    redis = of_kind(objects, "Deployment")["redis"]
    postgres = of_kind(objects, "StatefulSet")["postgres"]
    redis_tls = "--tls-auth-clients no --tls-cert-file /tls/tls.crt --tls-key-file /tls/tls.key"
    postgres_tls = "-c ssl=on -c ssl_cert_file=/tls/tls.crt -c ssl_key_file=/tmp/key"
    for workload, old, new in (
        (redis, "--save", f"--port 0 --tls-port 6379 {redis_tls} --save"),
        (postgres, "'host all", "'hostssl all"),
        (
            postgres,
            "exec postgres",
            f"install -m 600 /tls/tls.key /tmp/key; exec postgres {postgres_tls}",
        ),
    ):
        command = pod_of(workload)["spec"]["containers"][0]["command"]
        assert old in command[-1]
        command[-1] = command[-1].replace(old, new)
    for workload in (redis, postgres):
        pod = pod_of(workload)["spec"]
        pod.setdefault("volumes", []).append({"name": "tls", "secret": {"secretName": "tls"}})
        mount = {"name": "tls", "mountPath": "/tls"}
        pod["containers"][0].setdefault("volumeMounts", []).append(mount)

    services = of_kind(objects, "Service")
    for each in (redis, postgres, services["redis"], services["postgres"]):
        name = each["metadata"]["name"].replace("emberpod", "external")
        yield each | {"metadata": {"name": name, "namespace": release.namespace}}


def test_external_stores_an_existing_secret_a_sidecar_and_the_gateways_own_tls(release, tmp_path):
    root = Identity.authority(tmp_path)
    server = root.issue("DNS:external-postgres,DNS:external-redis,DNS:api.example.com")
    names = ("SERVICE_TOKEN", "EXEC_AGENT_HMAC_SECRET", "POSTGRES_PASSWORD", "REDIS_PASSWORD")
    own = {name: os.urandom(20).hex() for name in (*names, "BOOTSTRAP_API_KEY")}
    apply(
        secret(release, "emberpod", **own),
        secret(
            release,
            "tls",
            **{"tls.crt": server.cert.read_text(), "tls.key": server.key.read_text()},
        ),
        secret(release, "ca", **{"ca.crt": root.cert.read_text()}),
        secret(
            release,
            "postgres",
            url=f"postgres://emberpod:{own['POSTGRES_PASSWORD']}@external-postgres/postgres",
        ),
        secret(release, "redis", url=f"rediss://:{own['REDIS_PASSWORD']}@external-redis:6379"),
        *stores_that_insist_on_tls(release),
    )
    wait = "trap exit TERM; sleep infinity & wait"
    sidecar = {
        "name": "proxy",
        "image": f"{IMAGE_PREFIX}/services:{IMAGE_TAG}",
        "command": ["bash", "-c", wait],
    }
    release.install(
        existingSecret="emberpod",
        postgres={"urlSecret": "postgres", "caSecret": "ca"},
        redis={"urlSecret": "redis", "caSecret": "ca"},
        gateway={"tlsSecret": "tls"},
        services={"reaper": {"sidecars": [sidecar]}},
    )
    assert release.secrets() == own
    assert "StatefulSet" not in release.helm("get", "manifest", "emberpod")
    assert release.pods("reaper")[0]["status"]["initContainerStatuses"][0]["started"]

    with httpx.Client(verify=root.trusting(), trust_env=False) as client:
        named = {"sni_hostname": "api.example.com"}
        eventually(
            lambda: (
                client.get(f"{release.url}/health", extensions=named).json()["redis"] == "connected"
            )
        )
    # A warm pod has come by way of Redis.
    sandbox = eventually(
        lambda: (new := release.api.create()).created["startup_metrics"]["warm"] and new
    )
    assert sandbox.output("echo alive") == "alive\n"


def test_the_plain_manifests_apply(release, tmp_path):
    """With the changes that a user would make, and in the test's namespaces."""
    require_own_cluster()
    folder = Path(shutil.copytree(ROOT / "deploy/kustomize", tmp_path / "kustomize"))
    (folder / "secrets.env").unlink(missing_ok=True)
    run(folder / "make-secrets")
    for file in folder.glob("*.yaml"):
        text = file.read_text().replace("emberpod-sandboxes", release.sandbox_namespace)
        text = text.replace("emberpod:emberpod-", f"{release.namespace}:emberpod-")
        pattern = (
            r'((?:namespace|metadata\.name): "?|Namespace\nmetadata:\n  name: )emberpod(?![-\w])'
        )
        file.write_text(re.sub(pattern, rf"\g<1>{release.namespace}", text))

    small = small_values()
    images = [
        {
            "name": f"localhost/emberpod/{old}",
            "newName": f"{IMAGE_PREFIX}/{new}",
            "newTag": IMAGE_TAG,
        }
        for old, new in (("services", "services"), ("sandbox", "sandbox-slim"))
    ]
    if stand_in := small["redis"]["bundled"].get("image"):
        name, tag = stand_in.rsplit(":", 1)
        images += [
            {"name": store, "newName": name, "newTag": tag} for store in ("postgres", "redis")
        ]
    no_requests = [{"op": "remove", "path": "/spec/template/spec/containers/0/resources"}]
    one_replica = [{"op": "replace", "path": "/spec/minReplicas", "value": 1}]
    kustomization = yaml.safe_load((folder / "kustomization.yaml").read_text()) | {
        "images": images,
        "patches": [
            {"target": {"kind": "Deployment|StatefulSet"}, "patch": json.dumps(no_requests)},
            {"target": {"kind": "HorizontalPodAutoscaler"}, "patch": json.dumps(one_replica)},
        ],
    }
    (folder / "kustomization.yaml").write_text(json.dumps(kustomization))

    kubectl("apply", "--kustomize", folder)
    release.kubectl("rollout", "status", "deployment", "--timeout", "150s")
    assert release.attach().api.create().output("echo alive") == "alive\n"


def test_the_api_server_accepts_every_optional_object(release):
    require_own_cluster()
    files = ("--filename", ROOT / "build/definitions")
    kubectl("apply", "--server-side", *files)
    kubectl("wait", "--for", "condition=Established", *files)

    monitoring = {"enabled": True, "sandboxes": True, "dashboard": {"enabled": True}}
    objects = render(**INGRESS | HTTP_ROUTE | CANARY, monitoring=monitoring)
    objects = [each for each in objects if each["kind"] != "Namespace"]
    for each in objects:
        each["metadata"]["namespace"] = release.namespace
    done = apply(*objects, options=("--dry-run=server", "--validate=strict", "--server-side"))
    assert not done.stderr
    kinds = {line.split("/")[0].split(".")[0] for line in done.stdout.splitlines()}
    assert {"httproute", "ingress", "servicemonitor", "podmonitor", "prometheusrule"} <= kinds
