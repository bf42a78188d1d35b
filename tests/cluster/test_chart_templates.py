"""What the chart renders: who may reach whom, which share of a route the canary gets, refusals."""

import json
import re
import subprocess

import pytest

from chart import CHART, of_kind, render, template
from stack import BIN, ROOT, SERVICES

ROUTES = json.loads(subprocess.check_output([BIN / "emberpod-api-gateway", "--routes"]))
HOST, TUNNEL_HOST = "api.example.com", "*.tunnels.example.com"
ROUTED = {"gateway": {"host": HOST, "tunnelURL": "https://*.Tunnels.example.com/"}}
INGRESS = ROUTED | {"ingress": {"enabled": True}}
HTTP_ROUTE = ROUTED | {"httpRoute": {"enabled": True, "parentRefs": [{"name": "public"}]}}
WEIGHTS = {
    "POST /sandbox/{id}/execute": 10,
    "GET /sandbox/{id}/status": 50,
    "GET /sandbox/{id}": 100,
    "DELETE /sandbox/{id}": 100,
    "POST /sandbox/{id}/stop": 0,
}
CANARY = {"canary": {"tag": "next", "routes": WEIGHTS, "weight": 1}}
BUCKET = {"provider": "s3", "bucket": "b"}
NGINX = "nginx.ingress.kubernetes.io/"


def pod_of(workload):
    return workload["spec"].get("jobTemplate", workload)["spec"]["template"]


def settings_of(deployment):
    (container,) = pod_of(deployment)["spec"]["containers"]
    return {each["name"]: each.get("value") for each in container["env"]}


def selects(selector, labels):
    expressions = selector.get("matchExpressions", [])
    assert all(each["operator"] == "In" for each in expressions)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(each["key"]) in each["values"] for each in expressions
    )


def passes(policies, direction, subject, other, port):
    """By the rules of NetworkPolicies. A pod is its namespace and its labels."""

    def is_peer(peer):
        if "namespaceSelector" in peer:
            is_there = selects(peer["namespaceSelector"], {"kubernetes.io/metadata.name": other[0]})
        else:
            is_there = other[0] == subject[0]
        return is_there and selects(peer.get("podSelector", {}), other[1])

    def allows(rule):
        peers, ports = rule.get("from" if direction == "Ingress" else "to"), rule.get("ports")
        return (not peers or any(map(is_peer, peers))) and (not ports or {"port": port} in ports)

    binding = [
        policy["spec"]
        for policy in policies
        if policy["metadata"]["namespace"] == subject[0]
        and direction in policy["spec"]["policyTypes"]
        and selects(policy["spec"]["podSelector"], subject[1])
    ]
    rules = [rule for spec in binding for rule in spec.get(direction.lower()) or []]
    return not binding or any(map(allows, rules))


def reachability(**values):
    """Gives the names of all pods, and a function that gives those that may reach a pod's port."""

    def ours(component, instance="emberpod"):
        labels = {"name": "emberpod", "instance": instance, "component": component}
        return {f"app.kubernetes.io/{key}": value for key, value in labels.items()}

    objects = render(**values)
    workloads = of_kind(objects, "Deployment") | of_kind(objects, "StatefulSet")
    workloads |= of_kind(objects, "CronJob")
    pods = {name: ("home", pod_of(each)["metadata"]["labels"]) for name, each in workloads.items()}
    pods |= {
        "sandbox": ("emberpod-sandboxes", ours("sandbox")),
        "unlabelled sandbox": ("emberpod-sandboxes", {}),
        "prometheus": ("monitoring", {"app.kubernetes.io/name": "prometheus"}),
        "grafana": ("monitoring", {"app.kubernetes.io/name": "grafana"}),
        "another release": ("home", ours("exec-proxy", "other")),
        "another namespace": ("elsewhere", ours("exec-proxy")),
    }
    policies = of_kind(objects, "NetworkPolicy").values()

    def callers(target, port):
        return {
            name
            for name, pod in pods.items()
            if passes(policies, "Egress", pod, pods[target], port)
            and passes(policies, "Ingress", pods[target], pod, port)
        }

    return set(pods), callers


def test_who_may_reach_whom():
    pods, callers = reachability(canary={"tag": "next"}, storage=BUCKET)
    gateways, sandboxes = {"api-gateway", "api-gateway-canary"}, {"sandbox", "unlabelled sandbox"}
    services = {*gateways, *SERVICES}
    expected = {
        **{(name, 9999): {"exec-proxy"} for name in sandboxes},
        **{(name, 9998): {"prometheus"} for name in sandboxes},
        **{(name, 9090): {"prometheus"} for name in services},
        **{(name, 8080): pods - sandboxes for name in gateways},
        ("exec-proxy", 8080): services - {"exec-proxy", "egress-proxy"},
        ("pool-manager", 8080): {*gateways, "worker"},
        ("egress-proxy", 15001): sandboxes,
        ("postgres", 5432): {*services, "usage-export"},
        ("redis", 6379): {*services, "usage-export"},
    }
    for target in (*services, *sandboxes, "postgres", "redis", "usage-export"):
        for port in (22, 5432, 6379, 8080, 9090, 9998, 9999, 15001):
            assert callers(target, port) == expected.get((target, port), set()), (target, port)
    for port in (53, 443):
        assert not any(sandboxes & callers(target, port) for target in pods)


def test_without_the_proxy_sandboxes_reach_nothing():
    pods, callers = reachability(egress={"enabled": False})
    assert not any("sandbox" in callers(target, port) for target in pods for port in (443, 15001))
    assert "EGRESS_PROXY_URL" not in json.dumps(render(egress={"enabled": False}))


def test_only_the_services_that_create_sandboxes_get_the_storage():
    local = {"provider": "local", "volumeClaim": "shared"}
    cloud = {"provider": "s3", "bucket": "b", "env": {"AWS_REGION": "r"}, "envSecret": "cloud-keys"}
    for storage, marks in (
        (local, ["shared", "STORAGE_DIR"]),
        (cloud, ["cloud-keys", "AWS_REGION"]),
    ):
        deployments = of_kind(render(storage=storage), "Deployment")
        for mark in marks:
            having = {name for name, each in deployments.items() if mark in json.dumps(each)}
            assert having == {"api-gateway", "pool-manager", "worker"}


def test_usage_is_exported_if_there_is_a_store_and_without_the_keys():
    assert not of_kind(render(), "CronJob")
    assert not of_kind(render(storage=BUCKET, usageExport={"enabled": False}), "CronJob")
    objects = render(storage=BUCKET, usageExport={"env": {"USAGE_RETENTION_DAYS": 180}})
    settings = settings_of(of_kind(objects, "CronJob")["usage-export"])
    assert (settings["STORAGE_BUCKET"], settings["USAGE_RETENTION_DAYS"]) == ("b", "180")
    assert "SECRET_ENCRYPTION_KEY" not in settings


def test_only_the_gateway_reads_from_a_replica():
    deployments = of_kind(render(postgres={"replicaURLSecret": "standby"}), "Deployment")
    del deployments["redis"]
    readers = [n for n, d in deployments.items() if "DATABASE_READ_REPLICA_URL" in settings_of(d)]
    assert readers == ["api-gateway"]


def test_no_prometheus_means_nobody_and_the_gateway_can_be_fenced():
    monitoring = {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}
    policy = {"prometheus": [], "gatewayClients": [{"namespaceSelector": monitoring}]}
    _, callers = reachability(networkPolicy=policy)
    assert callers("sandbox", 9998) == callers("reaper", 9090) == set()
    assert callers("api-gateway", 8080) == {"prometheus", "grafana"}


def test_an_uninstall_leaves_sandboxes_confined():
    policies = of_kind(render(sandbox={"createNamespace": False}), "NetworkPolicy")
    assert policies["sandboxes"]["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}


def requests():
    """Each route of the gateway as (route, method, path), in each spelling."""
    for route in ROUTES:
        method, path = re.sub(r"\{\w+\}", "abc123", route).split()
        for spelling in (f"/api/v1{path}", f"/api{path}/"):
            yield route, method, spelling


def release_behind(objects, service):
    return of_kind(objects, "Service")[service.removeprefix("emberpod-")]["spec"]["selector"][
        "emberpod.dev/release"
    ]


def test_http_routes_give_each_route_its_weight():
    objects = render(**HTTP_ROUTE, **CANARY)
    routes = {each["spec"]["hostnames"][0]: each for each in of_kind(objects, "HTTPRoute").values()}

    def share(rule):
        weights = {release_behind(objects, to["name"]): to["weight"] for to in rule["backendRefs"]}
        assert sum(weights.values()) == 100
        return weights.get("canary", 0)

    def fits(rule, method, path):
        (match,) = rule["matches"]
        return match.get("method", method) == method and re.fullmatch(match["path"]["value"], path)

    for route, method, path in requests():
        rule = next(each for each in routes[HOST]["spec"]["rules"] if fits(each, method, path))
        assert share(rule) == WEIGHTS.get(route, 1), route
    assert list(map(share, routes[TUNNEL_HOST]["spec"]["rules"])) == [1]


def test_ingresses_give_each_route_its_weight():
    """As ingress-nginx does it: the longest path first, and one canary for each main Service."""
    objects = render(**INGRESS, **CANARY)
    main, canaries = {}, {}
    for ingress in of_kind(objects, "Ingress").values():
        annotations = ingress["metadata"]["annotations"]
        is_canary = annotations.get(f"{NGINX}canary") == "true"
        for rule in ingress["spec"]["rules"]:
            for path in rule["http"]["paths"]:
                place, service = (rule["host"], path["path"]), path["backend"]["service"]["name"]
                assert release_behind(objects, service) == ("canary" if is_canary else "stable")
                assert path["path"] == "/" or annotations[f"{NGINX}use-regex"] == "true"
                if is_canary:
                    canaries[place] = service, int(annotations[f"{NGINX}canary-weight"])
                else:
                    main[place] = service

    shares = {(main[place], *canary) for place, canary in canaries.items()}
    assert len(shares) == len({each[0] for each in shares}) == len({each[1] for each in shares})

    def share(host, path):
        fitting = [each for each in main if each[0] == host and re.match(each[1], path)]
        service = main[max(fitting, key=lambda place: len(place[1]))]
        return next((weight for stable, _, weight in shares if stable == service), 0)

    for route, _, path in requests():
        assert share(HOST, path) == WEIGHTS.get(route, 1), route
    assert share(TUNNEL_HOST, "/api/v1/sandbox/abc123") == 1


@pytest.mark.parametrize("canary", [{}, CANARY])
def test_paths_at_the_root_reach_the_gateway_as_e2bs_sdks_need(canary):
    objects = render(**INGRESS | HTTP_ROUTE, **canary)
    (rule,) = of_kind(objects, "Ingress")["api-gateway"]["spec"]["rules"]
    assert [(each["path"], each["pathType"]) for each in rule["http"]["paths"]] == [("/", "Prefix")]
    for route in of_kind(objects, "HTTPRoute").values():
        (match,) = route["spec"]["rules"][-1]["matches"]
        assert match == {"path": {"type": "PathPrefix", "value": "/"}} or match == {
            "path": {"type": "RegularExpression", "value": "/.*"}
        }


def test_a_new_weight_moves_no_path_to_another_ingress():
    """Helm creates before it deletes, and ingress-nginx admits no second Ingress for a path."""

    def owners(percent):
        routes = {"POST /sandbox/{id}/execute": percent, "GET /sandbox/{id}": 10}
        objects = render(**INGRESS, canary={"tag": "next", "routes": routes, "weight": percent})
        return {
            (name, rule["host"], path["path"])
            for name, ingress in of_kind(objects, "Ingress").items()
            for rule in ingress["spec"]["rules"]
            for path in rule["http"]["paths"]
        }

    assert owners(0) < owners(10) == owners(50)


def test_weights_end_with_the_canary():
    objects = render(**INGRESS | HTTP_ROUTE, canary=CANARY["canary"] | {"tag": ""})
    assert "canary" not in json.dumps(objects)


def test_the_ingresses_hold_no_body_back_and_log_no_tunnels_token():
    ingress = {"enabled": True, "tlsSecret": "api", "tunnelTLSSecret": "wildcard"}
    made = of_kind(render(**ROUTED, ingress=ingress), "Ingress")
    expected = {"api-gateway": (HOST, "api", None), "tunnels": (TUNNEL_HOST, "wildcard", "false")}
    assert made.keys() == expected.keys()
    wanted = {"proxy-buffering": "off", "proxy-request-buffering": "off", "proxy-body-size": "0"}
    for name, (host, certificate, logging) in expected.items():
        spec, annotations = made[name]["spec"], made[name]["metadata"]["annotations"]
        assert [rule["host"] for rule in spec["rules"]] == [host]
        assert spec["tls"] == [{"hosts": [host], "secretName": certificate}]
        assert all(annotations[NGINX + key] == wanted[key] for key in wanted)
        assert annotations.get(f"{NGINX}enable-access-log") == logging


def test_each_service_is_spread_scaled_and_holds_only_its_own_secrets():
    objects = render(canary={"tag": "next"})
    deployments = of_kind(objects, "Deployment")
    del deployments["redis"]
    for kind in ("HorizontalPodAutoscaler", "PodDisruptionBudget"):
        assert (
            of_kind(objects, kind).keys() == deployments.keys() == {*SERVICES, "api-gateway-canary"}
        )
    for name, deployment in deployments.items():
        pod, settings = pod_of(deployment), settings_of(deployment)
        selector = deployment["spec"]["selector"]
        mine = [
            n for n, d in deployments.items() if selects(selector, pod_of(d)["metadata"]["labels"])
        ]
        assert mine == [name]
        assert "replicas" not in deployment["spec"], "an upgrade would undo the autoscaler's work"
        assert len(pod["spec"]["topologySpreadConstraints"]) == 2
        assert pod["spec"]["terminationGracePeriodSeconds"] * 1000 > int(
            settings["DRAIN_TIMEOUT_MS"]
        )
        assert pod["spec"]["automountServiceAccountToken"] == (name in ("pool-manager", "reaper"))
        assert ("EXEC_AGENT_HMAC_SECRET" in settings) == (name in ("pool-manager", "exec-proxy"))
        assert ("BOOTSTRAP_API_KEY" in settings) == name.startswith("api-gateway")
        assert ("JWT_SECRET" in settings) == name.startswith("api-gateway")
        assert ("SECRET_ENCRYPTION_KEY" in settings) == (name not in ("exec-proxy", "reaper"))
        assert settings["RELEASE"] == ("canary" if name.endswith("canary") else "stable")
    assert settings_of(deployments["api-gateway"])["REGISTRATION_OPEN"] == "false"


def test_settings_arrive_as_they_were_written():
    env = {"MAX_BODY_BYTES": 80_000_000, "WARM_POOL_ENABLED": False, "A": '$(B): "c"\n', "D": 1}
    objects = render(env=env | {"GONE": None}, services={"reaper": {"env": {"D": [{"size": 2}]}}})
    settings = settings_of(of_kind(objects, "Deployment")["reaper"])
    assert [settings[name] for name in env] == ["80000000", "false", '$$(B): "c"\n', '[{"size":2}]']
    assert "GONE" not in settings


def test_every_setting_that_the_chart_gives_is_read():
    helps = [subprocess.check_output([BIN / f"emberpod-{name}", "--help"]) for name in SERVICES]
    known = set(re.findall(r"\w+", b" ".join(helps).decode()))
    objects = render(
        gateway=ROUTED["gateway"]
        | {
            "tlsSecret": "a",
            "corsOrigins": ["https://example.com"],
            "trustedProxies": ["10.0.0.0/8"],
        },
        sandbox={"allowedImages": ["a"]},
        storage={"provider": "local", "volumeClaim": "a", "bucket": "b"},
        operator={"namespaces": ["team"]},
        redis={"urlSecret": "a", "caSecret": "a"},
    )
    given = {name for each in of_kind(objects, "Deployment").values() for name in settings_of(each)}
    assert given - known == {"PGPASSWORD"}, "which libpq reads"


@pytest.mark.parametrize(
    ("values", "word"),
    [
        ({"replicas": 3}, "replicas"),
        ({"services": {"gateway": {}}}, "gateway"),
        ({"services": {"reaper": {"replicas": {"minimum": 1}}}}, "minimum"),
        ({"services": {"reaper": {"replicas": {"min": 9}}}}, "replicas.max"),
        ({"env": {"log_level": "debug"}}, "log_level"),
        ({"env": {"REDIS_URL": "redis://cache"}}, "urlSecret"),
        ({"services": {"reaper": {"env": {"SERVICE_TOKEN": "a"}}}}, "existingSecret"),
        ({"operator": {"namespaces": ["team", "home"]}}, "operator.namespaces"),
        ({"image": {"tag": "1@sha256:" + "a" * 64}}, "sandbox.image"),
        ({"gateway": {"host": HOST, "tunnelURL": "https://Example.com"}}, "domain of its own"),
        ({"storage": {"provider": "local"}}, "ReadWriteMany"),
        ({"env": {"STORAGE_PROVIDER": "Local"}}, "storage.volumeClaim"),
        ({"storage": {"provider": "s3"}}, "storage.bucket"),
        ({"storage": {"volumeClaim": "shared"}}, "provider local"),
        ({"registrationOpen": "no"}, "registrationOpen"),
        ({"sandbox": {"namespace": "home"}}, "sandbox.namespace"),
        ({"redis": {"caSecret": "ca"}}, "redis.urlSecret"),
        ({"gateway": {"tunnelURL": "tunnels.example.com"}}, "tunnelURL"),
        ({"ingress": {"enabled": True}}, "gateway.host"),
        (ROUTED | {"httpRoute": {"enabled": True}}, "parentRefs"),
        (CANARY, "ingress.enabled"),
        (INGRESS | {"canary": {"weight": 5}}, "weight"),
        (INGRESS | {"canary": {"routes": {"execute": 10}}}, "execute"),
        (INGRESS | {"canary": {"tag": "b", "routes": {"GET /a": 1, "PUT /a": 10}}}, "methods"),
        (
            HTTP_ROUTE | {"canary": {"tag": "b", "routes": {f"GET /{n}": 1 for n in range(16)}}},
            "over 15",
        ),
    ],
)
def test_bad_values_are_named(values, word):
    done = template(values, check=False)
    assert done.returncode != 0 and word in done.stderr


def test_the_chart_is_of_the_programs_version():
    version = subprocess.check_output([BIN / "emberpod-reaper", "--version"], text=True).split()[1]
    assert f"\nappVersion: {version}\n" in (CHART / "Chart.yaml").read_text()


def test_the_plain_manifests_hold_no_secret():
    assert "\nkind: Secret\n" not in (ROOT / "deploy/kustomize/emberpod.yaml").read_text()


def test_webhooks_get_the_address_rules_of_the_egress_proxy():
    env = {"EGRESS_DENY": "*.example.com", "EGRESS_PUBLIC_ACCESS": False, "LOG_LEVEL": "debug"}
    deployments = of_kind(render(services={"egress-proxy": {"env": env}}), "Deployment")
    for name in ("api-gateway", "worker"):
        settings = settings_of(deployments[name])
        assert [settings.get(each) for each in env] == ["*.example.com", "false", None]
