"""A caller that repeats a request at either gateway until it is answered, and records all of it."""

import contextlib
import itertools
import random
import time
import uuid

import httpx

from api import read_events
from history import Operation
from nodes import PATIENCE, local_client


class Gone(Exception):
    """An operation did not succeed, so the client is done with that sandbox."""


class Client:
    def __init__(self, deployment, history, admin, gateways=None):
        self.history = history
        self.org = admin.org_id
        self.dice = random.Random()
        self.first_timeout = 3
        self.gateways = {
            node.name: local_client(
                node.socket,
                base_url="http://localhost/api/v1",
                headers=admin.headers,
                timeout=PATIENCE,
            )
            for node in gateways or deployment.replicas("api-gateway")
        }

    def close(self):
        for gateway in self.gateways.values():
            gateway.close()

    @contextlib.contextmanager
    def operation(self, kind, sandbox=None, **facts):
        op = Operation(uuid.uuid4().hex[:12], kind, self.org, sandbox, time.monotonic())
        op.facts, op.outcome = facts, "stuck"
        try:
            yield op
        finally:
            op.ended = time.monotonic()
            self.history.operations.append(op)
        if op.outcome not in ("ok", "unknown"):
            raise Gone

    def attempts(self, op):
        """Yields a gateway and a timeout, which grows so that a slow machine only takes longer."""
        deadline = time.monotonic() + PATIENCE
        for number in itertools.count():
            if time.monotonic() > deadline:
                return
            name = self.dice.choice(list(self.gateways))
            op.attempts.append({"gateway": name, "status": None})
            yield self.gateways[name], self.first_timeout + number
            time.sleep(min(0.05 * 2**number, 0.4))

    def settle(self, op, response, waits_for_quota=True):
        """Records a reply. False if the request should be repeated."""
        status, body = response.status_code, response.json()
        op.attempts[-1]["status"] = status
        if response.is_success:
            op.outcome, op.reply = "ok", body
            return True
        op.reply = body["error"]
        op.attempts[-1] |= {
            "code": op.reply["code"],
            "message": op.reply["message"],
            "retry_after": response.headers.get("retry-after"),
        }
        if status >= 500 or (status == 429 and waits_for_quota):
            return False
        op.outcome = "gone" if op.reply["code"] == "SANDBOX_NOT_FOUND" else "refused"
        return True

    def send(self, op, method, path, body=None, *, key=None, waits_for_quota=True, **options):
        headers = {"Idempotency-Key": key or op.id}
        for gateway, timeout in self.attempts(op):
            with contextlib.suppress(httpx.TransportError):
                response = gateway.request(
                    method, path, json=body, headers=headers, timeout=timeout, **options
                )
                if self.settle(op, response, waits_for_quota):
                    break
        return op.reply

    def send_once(self, op, path, body):
        """With no idempotency key, so a failure leaves it unknown whether it took effect."""
        gateway, timeout = next(self.attempts(op))
        op.outcome = "unknown"
        with contextlib.suppress(httpx.TransportError):
            self.settle(op, gateway.post(path, json=body, timeout=timeout))

    def follow(self, op, method, path, body=None, after=None):
        """Yields a stream's events, and resumes it from the last of them whenever it breaks."""
        headers = {"Idempotency-Key": op.id}
        while True:
            for gateway, timeout in self.attempts(op):
                before = after
                resumed = headers | ({"Last-Event-ID": after} if after else {})
                with (
                    contextlib.suppress(httpx.TransportError),
                    gateway.stream(
                        method, path, json=body, headers=resumed, timeout=timeout
                    ) as response,
                ):
                    if not response.is_success:
                        response.read()
                        if self.settle(op, response):
                            return
                        continue
                    op.attempts[-1]["status"] = response.status_code
                    for event in read_events(whole_lines(response)):
                        if event["type"] in ("error", "done"):
                            op.attempts[-1]["code"] = event.get("code")
                            break
                        after = event["id"] or after
                        yield event
                if after != before:
                    break
            else:
                return


def whole_lines(response):
    """A connection may end in the middle of one."""
    rest = ""
    for text in response.iter_text():
        *lines, rest = (rest + text).split("\n")
        yield from lines
