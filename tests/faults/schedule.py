"""Which faults a seed gives, and how each is done to a deployment."""

import collections
import contextlib
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from network import MANNERS
from stack import SERVICES

SEED = int(os.environ.get("FAULT_SEED", 1))
ROUNDS = int(os.environ.get("FAULT_ROUNDS", 1))
AT_ONCE = 2
STORES = ("postgres", "redis")
# After which a service drops its connection to a peer. No setting shortens it.
SILENCE_SECONDS = 3.5
FATAL_TO_PODS = ("kill", "delete", "evict")


@dataclass
class Fault:
    target: str
    kind: str
    seconds: float
    choice: int  # settles what can be chosen only when it strikes, such as a pod
    peers: tuple = ()
    pod: str = None
    began: float = None
    ended: float = None


def plan(seed, rounds, runtime_faults):
    """Each round has every fault once. In the second and third of three they last longer."""
    dice = random.Random(seed)
    for number in range(rounds):
        deck = [(store, kind) for store in STORES for kind in ("kill", "freeze", *MANNERS)]
        deck += [("redis", "empty"), ("redis", "roll back"), *runtime_faults]
        for service in SERVICES:
            for kind in ("kill", "freeze", "drain", dice.choice(MANNERS)):
                deck.append((f"{service}-{dice.choice((1, 2))}", kind))
        dice.shuffle(deck)
        for target, kind in deck:
            seconds = dice.uniform(0.1, 1.9) * 2 ** (number % 3)
            if kind == "freeze" and target.startswith(("exec-proxy", "pool-manager")):
                seconds += SILENCE_SECONDS
            fault = Fault(target, kind, seconds, dice.getrandbits(30))
            if kind in MANNERS and target.startswith(SERVICES):
                fault.peers = dice.choice([(), (), ("postgres",), ("redis",)])
            yield fault


class Nemesis:
    def __init__(self, deployment):
        self.deployment = deployment
        self.turns = collections.defaultdict(threading.Lock)
        self.dumps = [deployment.redis.save()]

    @contextlib.contextmanager
    def emptied_redis(self):
        assert self.deployment.redis.command("FLUSHALL") == ["OK"]
        yield

    @contextlib.contextmanager
    def rolled_back_redis(self, choice):
        self.dumps.append(self.deployment.redis.save())
        yield
        self.deployment.redis.roll_back(self.dumps[choice % len(self.dumps)])

    def outage(self, fault):
        deployment, runtime = self.deployment, self.deployment.runtime
        if fault.target == "pod":
            if not (pods := runtime.running_pods()):
                return contextlib.nullcontext()
            fault.pod = pods[fault.choice % len(pods)]
            return runtime.pod_fault(fault.pod, fault.kind)
        if fault.kind in MANNERS:
            return deployment.network.cut(fault.target, fault.kind, fault.peers)
        if fault.kind == "empty":
            return self.emptied_redis()
        if fault.kind == "roll back":
            return self.rolled_back_redis(fault.choice)
        if fault.target == "api-server":
            return runtime.api_server_fault(fault.kind)
        node = deployment.nodes[fault.target]
        return {"kill": node.killed, "freeze": node.frozen, "drain": node.drained}[fault.kind]()

    def strike(self, fault):
        with self.turns[fault.target]:
            node = self.deployment.nodes.get(fault.target)
            fault.began = time.monotonic()
            with self.outage(fault):
                time.sleep(fault.seconds)
            # A service may wait for a store that the other fault holds, but only while that lasts.
            if node:
                node.await_ready()
            fault.ended = time.monotonic()

    def run(self, faults, await_progress):
        """The load gets on between two faults, so a slow machine meets them in as many states."""

        def take_turn(fault):
            await_progress()
            self.strike(fault)

        threads = ThreadPoolExecutor(AT_ONCE)
        try:
            list(threads.map(take_turn, faults))
        finally:
            threads.shutdown(cancel_futures=True)
