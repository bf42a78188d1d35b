"""The load and the checker of tests/faults, with real pods and an API server that fails too."""

import contextlib
import shutil
import signal

import httpx
import pytest

from deployment import Deployment
from host import all_pids, read_proc, signal_all
from network import MANNERS
from nodes import PATIENCE
from runtime_outages import firewall, frozen_api_server, killed_api_server
from runtime_stack import KubeStack, admin, kubeconfig_text
from schedule import ROUNDS, SEED
from stack import eventually
from trial import survive

NODE = "10.244.0.1"


class KubernetesRuntime:
    fetch = "wget -qO- -T 5"
    faults = [("api-server", kind) for kind in ("kill", "freeze", *MANNERS)]
    faults += [("pod", kind) for kind in ("kill", "freeze", "delete", "evict", "drop", "reject")]

    def __init__(self, deployment):
        self.deployment = deployment
        # Never started: it has the namespace, the account and the settings.
        self.kube = KubeStack(
            SANDBOX_START_TIMEOUT_MS=30000,
            KUBE_REQUEST_TIMEOUT_MS=3000,
            LEADER_LEASE_MS=3000,
            REAPER_INTERVAL_MS=1000,
            WARM_POOL_ENABLED="true",
        )

    def settings_of(self, name):
        network = self.deployment.network
        _, port = network.route(name, ("127.0.0.1", 0), {"api-server": (NODE, 6443)})
        config = self.kube.dir / f"{name}.kubeconfig"
        config.write_text(kubeconfig_text({"tokenFile": "token"}, f"https://127.0.0.1:{port}"))
        return self.kube.settings | {"KUBECONFIG": config}

    def route_egress(self, proxies):
        return "http://{}:{}".format(*self.deployment.network.route("pods", (NODE, 0), proxies))

    def request(self, method, path, **options):
        """The schedule may have the API server down."""

        def attempt():
            with contextlib.suppress(httpx.TransportError):
                response = admin().request(method, self.kube.path + path, **options)
                return response.status_code in (200, 201, 404) and response

        return eventually(attempt, PATIENCE).json()

    def pods(self):
        return sorted(pod["metadata"]["name"] for pod in self.request("GET", "/pods")["items"])

    running_pods = pods

    def note_pods(self):
        """Kubernetes answers for what a pod leaves on its node."""

    def remains(self):
        secrets = [each["metadata"]["name"] for each in self.request("GET", "/secrets")["items"]]
        return [f"secret {name}" for name in set(secrets) - set(self.pods())]

    def api_server_fault(self, kind):
        return killed_api_server() if kind == "kill" else frozen_api_server()

    @contextlib.contextmanager
    def pod_fault(self, name, kind):
        uid = self.request("GET", f"/pods/{name}")["metadata"].get("uid")
        pids = [pid for pid in all_pids() if uid and uid in read_proc(pid, "cgroup")]
        with contextlib.ExitStack() as scope:
            if kind == "delete":
                self.request("DELETE", f"/pods/{name}", params={"gracePeriodSeconds": 0})
            elif kind == "evict":
                eviction = {"apiVersion": "policy/v1", "kind": "Eviction"}
                self.request(
                    "POST", f"/pods/{name}/eviction", json=eviction | {"metadata": {"name": name}}
                )
            elif kind == "kill":
                signal_all(pids, signal.SIGKILL)
            elif kind == "freeze":
                signal_all(pids, signal.SIGSTOP)
                scope.callback(signal_all, pids, signal.SIGCONT)
            else:
                verdict = "drop" if kind == "drop" else "reject with tcp reset"
                rule = f"ip daddr 10.244.0.2-10.244.0.254 meta l4proto tcp {verdict}"
                scope.enter_context(firewall(rule))
            yield

    def close(self):
        shutil.rmtree(self.kube.dir)
        self.request("DELETE", "")


@pytest.mark.slow
@pytest.mark.timeout(900 + 600 * ROUNDS)
def test_every_invariant_holds_while_pods_and_the_api_server_fail_too(capsys):
    with (
        Deployment(KubernetesRuntime, WARM_POOL_REUSE_PODS=SEED % 2 == 0) as deployment,
        capsys.disabled(),
    ):
        survive(deployment, SEED, ROUNDS)
