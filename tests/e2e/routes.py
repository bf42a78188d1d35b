"""The gateway's own table of routes, and a valid request for each."""

import json
import subprocess
import uuid

from stack import BIN

ROUTES = json.loads(subprocess.check_output([BIN / "emberpod-api-gateway", "--routes"]))


def call(client, route, sandbox_id, headers=None):
    """File reads need a file write first, and the batch stop takes the metadata batch=<id>."""
    method, path = route.split()
    fields = {
        "POST /register": {"email": f"{uuid.uuid4()}@example.com", "organization_name": "A"},
        "DELETE /sandboxes": {"metadata.batch": sandbox_id},
        "POST /sandbox/{id}/extend": {"additional_seconds": 60},
        "POST /sandbox/{id}/execute": {"command": "echo hello"},
        "POST /sandbox/{id}/files": {"files": [{"path": "note", "content": "aGk="}]},
        "GET /sandbox/{id}/files": {"path": "note"},
    }.get(route, {})
    where = {"json": fields} if method == "POST" else {"params": fields}
    return client.request(method, path.format(id=sandbox_id), headers=headers, **where)
