"""Rounds of work that pass through every service, with the mistakes and exits of real clients."""

import random
import uuid

import checkpoints
import ws_client
from accounts import organization
from api import Api, joined, ok, refused
from egress import Door, ask
from events import Receiver, following
from internet import Site
from raw_http import Http1, Http2
from stack import eventually
from tunnels import Tunnel, start_app

CONTENT = random.Random(1).randbytes(200_000)


def small_requests(server):
    """Many and cheap, so that a leak of a few bytes in each adds up."""
    with Http1(server) as client:
        heads = [client.head("GET", f"/sandboxes?limit={n}") for n in range(20)]
        heads += [client.head("GET", f"/sandbox/{uuid.uuid4().hex}") for _ in range(10)]
        client.key = uuid.uuid4().hex
        client.send("".join(heads) + client.head("GET", "/sandboxes") + "NOT HTTP\r\n\r\n")
        statuses = [client.reply().status_code for _ in range(32)]
    # A wrong key gets a 429 once its address has sent many.
    assert statuses.pop(30) in (401, 429)
    assert statuses == [400] + [200] * 19 + [404] * 10 + [400]


class MixedLoad:
    def __init__(self, stack, exits):
        self.stack = stack
        self.api = exits.enter_context(organization(stack))
        self.box = start_app(self.api.create(timeout_seconds=3600))
        self.tunnel = Tunnel(self.box, public=True)
        self.site = exits.enter_context(Site())
        self.door = Door(stack, self.box)
        self.receiver = exits.enter_context(Receiver(self.api, events=["sandbox.*"]))
        self.rounds = 0

    def fill_history(self):
        """An agent remembers 1,024 commands, and rightly grows until it has them."""
        for _ in range(1024 // 4):
            self.commands()

    def round(self):
        small_requests(self.stack)
        self.commands()
        self.files()
        self.connections()
        self.abandoned_calls()
        [self.short_life, self.checkpoint, self.pause, self.expiry][self.rounds % 4]()
        self.rounds += 1

    def commands(self):
        assert self.box.output(["echo", "a"]) == "a\n"
        assert joined(self.box.events(["cat"], stdin="b" * 1000)) == "b" * 1000
        assert self.box.run(["sleep", "600"], timeout=1)["outcome"] == "timed_out"
        with ws_client.opened(self.api) as socket:
            call = socket.start("execute", sandbox_id=self.box.id, command=["echo", "c"])
            call.finish()
            assert call.stdout() == "c\n"

    def files(self):
        files, path = f"{self.box.path}/files", {"path": f"file{self.rounds}"}
        ok(self.api.put(f"{files}/upload", params=path, content=CONTENT))
        assert self.api.get(f"{files}/download", params=path).content == CONTENT
        assert self.box.read(path["path"]) == CONTENT
        ok(self.api.get(f"{files}/list"))
        ok(self.api.delete(files, params=path))
        refused(self.api.get(files, params=path), 404, "FILE_NOT_FOUND")

    def connections(self):
        with self.tunnel.websocket():
            pass
        with self.door.open() as out:
            assert ask(out, f"GET {self.site.url}/ HTTP/1.1\r\n\r\n").body == b"hello"
        with self.door.tunnel(self.site.authority) as out:
            assert ask(out, "GET / HTTP/1.1\r\nHost: a\r\n\r\n").body == b"hello"
        assert self.door.outcome(f"{uuid.uuid4().hex}.test:443") == "dns"

    def abandoned_calls(self):
        with Http1(self.stack) as client:
            client.key = self.api.key
            upload = f"{self.box.path}/files/upload?path=half"
            client.send(client.head("PUT", upload, "Content-Length: 99999") + "x" * 50_000)
        with Http2(self.stack) as client:
            client.key = self.api.key
            watch = client.start("GET", f"{self.box.path}/files/watch")
            client.upload(client.start("POST", f"{self.box.path}/execute"), 50_000)
            client.until(lambda: watch in client.heads)
            assert client.heads[watch][b":status"] == b"200"
        with following(self.api):
            pass

    def short_life(self):
        """In an organization of its own, so that whatever is kept for each one is seen.

        Not on a plan of its own: only an operator makes those, and each rightly has its metrics.
        """
        with (
            organization(self.stack, plan=self.api.org_id) as other,
            Api(other.url, other.key, http2=True) as api,
        ):
            sandbox = api.create(env={"A": "b"})
            assert sandbox.output(["printenv", "A"]) == "b\n"
            with Door(self.stack, sandbox).tunnel(self.site.authority):
                ok(sandbox.stop())

    def checkpoint(self):
        ok(self.box.write({"changing": uuid.uuid4().bytes}))
        saved = checkpoints.save(self.box, f"round{self.rounds}")
        checkpoints.restore(self.box, saved)
        checkpoints.delete(self.api, saved)
        made = self.api.post(f"{self.box.path}/artifacts/upload", json={"path": "changing"})
        ok(self.api.delete(f"/artifacts/{ok(made, 201)['id']}"))

    def pause(self):
        sandbox = self.api.create()
        ok(self.api.post(f"{sandbox.path}/pause"))
        ok(self.api.post(f"{sandbox.path}/resume"))
        ok(sandbox.stop())

    def expiry(self):
        self.api.create(timeout_seconds=1)
        ok(self.api.post(f"{self.box.path}/extend", json={"additional_seconds": 600}))
        eventually(lambda: self.receiver.requests, 60)
        self.receiver.requests.clear()
