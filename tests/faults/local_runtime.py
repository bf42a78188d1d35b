"""What a deployment needs to know of pods under bubblewrap, and how they fail."""

import contextlib
import os
import signal

from host import agent_of, cgroups_of, family, is_alive, signal_all


class LocalRuntime:
    fetch = "curl -fsS --max-time 5"
    faults = [("pod", "kill"), ("pod", "freeze")]

    def __init__(self, deployment):
        self.deployment = deployment
        self.directory = deployment.dir / "sandboxes"
        self.traces = {}  # of each pod that was seen: its agent's pid, and its cgroups

    def settings_of(self, name):
        return {"LOCAL_RUNTIME_DIR": self.directory, "SANDBOX_START_TIMEOUT_MS": 5000}

    def route_egress(self, proxies):
        door = self.deployment.dir / "egress/egress-proxy.sock"
        door.parent.mkdir(0o755)
        return f"unix://{self.deployment.network.route('pods', door, proxies)}"

    def pods(self):
        """The ids of all that exist, whatever Postgres says."""
        pods = sorted(os.listdir(self.directory / "pods"))
        for pod in set(pods) - set(self.traces):
            # It may be starting, or being removed.
            with contextlib.suppress(OSError, LookupError, ValueError):
                cgroups = cgroups_of(self.deployment, pod).values()
                self.traces[pod] = agent_of(self.deployment, pod), list(cgroups)
        return pods

    def running_pods(self):
        return [pod for pod in self.pods() if self.processes_of(pod)]

    def note_pods(self):
        """So that `remains` knows where to look."""
        self.pods()

    def remains(self):
        """What the host still has of pods that are gone."""
        pods = self.pods()
        sockets = [path.name for path in self.directory.glob("sockets/*")]
        found = [f"socket {name}" for name in sockets if not name.startswith(tuple(pods))]
        for pod, (agent, cgroups) in self.traces.items():
            if pod not in pods:
                found += [f"cgroup {path}" for path in cgroups if path.exists()]
                found += [f"agent {agent} of {pod}"] * (self.processes_of(pod) != [])
        return found

    def processes_of(self, pod):
        """Its pid may have passed to another process, but not with its mounts."""
        with contextlib.suppress(OSError, KeyError):
            agent = self.traces[pod][0]
            with open(f"/proc/{agent}/mountinfo") as mounts:
                if pod in mounts.read() and is_alive(agent):
                    return family(agent)
        return []

    @contextlib.contextmanager
    def pod_fault(self, pod, kind):
        pids = self.processes_of(pod)
        signal_all(pids, signal.SIGKILL if kind == "kill" else signal.SIGSTOP)
        try:
            yield
        finally:
            if kind == "freeze":
                signal_all(pids, signal.SIGCONT)

    def close(self):
        pass
