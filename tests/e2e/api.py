"""A thin client of the public API, for tests."""

import base64
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status, code):
    """Checks the shape that every error has, and gives its `error` object."""
    error = ok(response, status)["error"]
    assert error["code"] == code, error
    assert error["message"]
    assert error["request_id"] == response.headers["x-request-id"]
    return error


def read_events(lines):
    """Yields each server-sent event's JSON, with its SSE id under "id"."""
    event_id = None
    for line in lines:
        if line.startswith("id: "):
            event_id = line.removeprefix("id: ")
        elif line.startswith("data: "):
            yield json.loads(line.removeprefix("data: ")) | {"id": event_id}
            event_id = None


def joined(events, kind="stdout"):
    return "".join(event["data"] for event in events if event["type"] == kind)


def at_once(count, call):
    """The results of call(0) to call(count - 1), each made in its own thread."""
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(call, range(count)))


class Api(httpx.Client):
    """Paths start after /api/v1."""

    def __init__(self, url, key=None, http2=False):
        super().__init__(
            base_url=f"{url}/api/v1",
            headers={"Authorization": f"ApiKey {key}"} if key else {},
            http1=not http2,
            http2=http2,
            timeout=60,
            trust_env=False,
            verify=False,  # Nothing here is TLS, and loading the roots is slow.
        )
        self.url = url
        self.key = key

    def create(self, **fields):
        return Sandbox(self, ok(self.post("/sandbox/create", json=fields), 201))

    def register(self):
        """A client of a new organization, on the plan hobby."""
        fields = {"email": f"{uuid.uuid4()}@example.com", "organization_name": "Example"}
        account = ok(self.post("/register", json=fields), 201)
        client = Api(self.url, account["api_key"]["key"])
        client.org_id = account["organization"]["id"]
        return client


class Sandbox:
    def __init__(self, api, created):
        self.api = api
        self.created = created
        self.id = created["sandbox_id"]
        self.path = f"/sandbox/{self.id}"

    def execute(self, command, headers=None, **fields):
        body = {"command": command, **fields}
        return self.api.post(f"{self.path}/execute", json=body, headers=headers)

    def run(self, command, **fields):
        return ok(self.execute(command, **fields))

    def output(self, command, **fields):
        """The stdout of a command that must succeed."""
        result = self.run(command, **fields)
        assert result["exit_code"] == 0, result
        return result["stdout"]

    def stream(self, command, headers=None, **fields):
        """A context manager that gives the response, for read_events(response.iter_lines())."""
        body = {"command": command, "stream": True, **fields}
        return self.api.stream("POST", f"{self.path}/execute", json=body, headers=headers)

    def events(self, command, headers=None, **fields):
        """A whole stream."""
        with self.stream(command, headers, **fields) as response:
            assert response.status_code == 200, response.read()
            return list(read_events(response.iter_lines()))

    def write(self, files):
        """`files` maps paths to bytes."""
        listed = [{"path": p, "content": base64.b64encode(c).decode()} for p, c in files.items()]
        return self.api.post(f"{self.path}/files", json={"files": listed})

    def read(self, path):
        reply = ok(self.api.get(f"{self.path}/files", params={"path": path}))
        return base64.b64decode(reply["content"], validate=True)

    def stop(self):
        return self.api.post(f"{self.path}/stop")
