"""What a client does: one sandbox after another, each with a random life.

Each command appends its operation's id to the file `runs` and its sandbox's id to /tmp/holders, and
each file is written once. So an inspection shows all that has happened in a sandbox and its pod.
"""

import contextlib
import hashlib
import random
import time

from client import Gone

REST_SECONDS = 0.1
LIFETIME = 3600
LINES, BURSTS = 3000, 6
INSPECTION = "sort -u /tmp/holders; echo -; cat runs; echo -; md5sum file-* 2>/dev/null; true"


def ranges_of(text):
    """Lines of numbers as [first, last] of each unbroken count. Anything else stays as it is."""
    found = []
    for line in text.split("\n")[:-1]:
        number = int(line) if line.isdigit() else line
        if found and line.isdigit() and found[-1][1] == number - 1:
            found[-1][1] = number
        else:
            found.append([number, number])
    return found


class Tenant:
    def __init__(self, client, seed, fetch=None):
        """`fetch` is a command that gets a URL, less the last part of its path."""
        self.client = client
        self.dice = random.Random(seed)
        self.fetch_command = fetch
        self.checkpoints = []
        self.steps = [self.run] * 2 + [self.run_once, self.stream, self.stream, self.fetch]
        self.steps += [self.write, self.extend, self.extend, self.pause_and_resume, self.save]
        if client.history.quotas[client.org] is None:
            self.steps.append(self.fork)

    def create(self, kind="create", waits_for_quota=True, **fields):
        origin = fields.pop("origin", None)
        with self.client.operation(kind, origin=origin) as op:
            body = {"timeout_seconds": LIFETIME, "metadata": {"op": op.id}} | fields
            self.client.send(op, "POST", "/sandbox/create", body, waits_for_quota=waits_for_quota)
            op.sandbox = op.reply.get("sandbox_id")
        if self.dice.random() < 0.2:
            with self.client.operation("repeat", op.sandbox) as again:
                self.client.send(again, "POST", "/sandbox/create", body, key=op.id)
        if op.reply["status"] == "creating":
            self.await_start(op.sandbox)
        return op.sandbox

    def await_start(self, sandbox):
        with self.client.operation("await", sandbox) as op:
            while self.client.send(op, "GET", f"/sandbox/{sandbox}").get("status") == "creating":
                op.outcome = "stuck"
                if time.monotonic() > op.began + LIFETIME / 20:
                    break
                time.sleep(REST_SECONDS)

    def create_any(self):
        ways = [{}, {}, {}, {"memory": "200Mi"}, {"env": {"A": "b"}}, {"wait": False}]
        if self.checkpoints:
            saved = self.dice.choice(self.checkpoints)
            ways.append({"checkpoint_id": saved.reply["id"], "origin": saved.id})
        return self.create(**self.dice.choice(ways))

    def command(self, op, rest):
        return {"command": f"echo {op.id} >> runs; echo {op.sandbox} >> /tmp/holders; {rest}"}

    def run(self, sandbox, kind="run", rest="sleep 0.1"):
        with self.client.operation(kind, sandbox) as op:
            body = self.command(op, rest.replace("OP", op.id))
            self.client.send(op, "POST", f"/sandbox/{sandbox}/execute", body)
        return op

    def run_once(self, sandbox):
        with self.client.operation("run", sandbox) as op:
            self.client.send_once(op, f"/sandbox/{sandbox}/execute", self.command(op, "sleep 0.1"))

    def fetch(self, sandbox):
        return self.run(sandbox, "fetch", f"{self.fetch_command}/OP")

    def inspect(self, sandbox):
        op = self.run(sandbox, "inspect", INSPECTION)
        holders, runs, sums = (part.split() for part in op.reply.pop("stdout").split("-\n"))
        files = dict(zip(sums[1::2], sums[::2], strict=True))
        op.facts = {"holders": holders, "runs": runs, "files": files}

    def stream(self, sandbox):
        size, text = LINES // BURSTS, ""
        bursts = [f"seq {first + 1} {first + size}" for first in range(0, LINES, size)]
        with self.client.operation("stream", sandbox, lines=LINES) as op:
            body = self.command(op, "; sleep 0.1; ".join(bursts)) | {"stream": True}
            for event in self.client.follow(op, "POST", f"/sandbox/{sandbox}/execute", body):
                if event["type"] == "exit":
                    op.outcome, op.reply = "ok", {"exit_code": event["code"]}
                    break
                text += event["data"]
            op.facts["ranges"] = ranges_of(text)

    def write(self, sandbox):
        content = self.dice.randbytes(self.dice.choice((10, 5000, 300_000)))
        with self.client.operation("write", sandbox, sum=hashlib.md5(content).hexdigest()) as op:
            path = f"/sandbox/{sandbox}/files/upload?path=file-{op.id}"
            self.client.send(op, "PUT", path, content=content)

    def ask(self, kind, sandbox, route, body=None, **facts):
        with self.client.operation(kind, sandbox, **facts) as op:
            self.client.send(op, "POST", f"/sandbox/{sandbox}/{route}", body or {})
        return op

    def extend(self, sandbox):
        seconds = self.dice.randint(1, 60)
        self.ask("extend", sandbox, "extend", {"additional_seconds": seconds}, seconds=seconds)

    def pause_and_resume(self, sandbox):
        self.ask("pause", sandbox, "pause")
        self.ask("resume", sandbox, "resume")

    def save(self, sandbox):
        self.checkpoints.append(self.ask("save", sandbox, "checkpoints", {"name": "saved"}))

    def fork(self, sandbox):
        (child,) = self.ask("fork", sandbox, "fork").reply["sandboxes"]
        self.finish(child["sandbox_id"])

    def stop(self, sandbox):
        self.ask("stop", sandbox, "stop")

    def finish(self, sandbox, steps=()):
        with contextlib.suppress(Gone):
            for step in (*steps, self.inspect):
                time.sleep(self.dice.uniform(0, 2 * REST_SECONDS))
                step(sandbox)
        with contextlib.suppress(Gone):
            self.stop(sandbox)

    def live_once(self):
        with contextlib.suppress(Gone):
            if self.dice.random() < 0.1:
                self.create("abandon", timeout_seconds=1)
            else:
                steps = self.dice.choices(self.steps, k=self.dice.randint(1, 7))
                self.finish(self.create_any(), steps)

    def forget_checkpoints(self):
        """A repeated delete finds nothing, so each is first shown to be there."""
        for saved in self.checkpoints:
            for kind, method in (("look up", "GET"), ("forget", "DELETE")):
                with contextlib.suppress(Gone), self.client.operation(kind) as op:
                    self.client.send(op, method, f"/checkpoints/{saved.reply['id']}")

    def fill_quota(self, quota):
        """Takes every slot, asks for one more, and gives them back."""
        held = []
        with contextlib.suppress(Gone):
            for _ in range(quota):
                held.append(self.create())
            held.append(self.create("overdraw", waits_for_quota=False))
        for sandbox in held:
            self.finish(sandbox)
