import os

import e2b
import httpx
import pytest

from api import ok
from internet import Site
from sdk import FILES_ONLY, resolve
from stack import eventually

# It answers with the headers that it got.
SERVER = """python3 -c '
import http.server as h
class Echo(h.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers(); self.wfile.write(bytes(self.headers))
server = h.HTTPServer(("127.0.0.1", 8000), Echo); print("up", flush=True); server.serve_forever()'
"""


@pytest.fixture(scope="module")
def browser():
    with httpx.Client() as client:
        yield client


def serve(sandbox):
    handle = sandbox.commands.run(SERVER, background=True)
    next(iter(handle))
    handle.disconnect()
    return resolve(sandbox, 8000)


def test_every_port_has_a_host_name(stack, browser):
    with e2b.Sandbox.create() as sandbox:
        url = serve(sandbox)
        assert "localhost:8000" in browser.get(url).text
        assert browser.get(resolve(sandbox, 8001)).status_code == 502
        sandbox.pause(**FILES_ONLY)
        assert browser.get(serve(sandbox.connect())).status_code == 200

        # The sandbox's own services ask for its token under their host names too.
        assert browser.get(resolve(sandbox, 49983) + "/files?path=a").status_code == 401
        assert browser.get(resolve(sandbox, 49999) + "/contexts").status_code == 401
    eventually(lambda: browser.get(url).status_code == 404)


def test_private_ports_need_the_traffic_token(browser):
    private = {"allow_public_traffic": False}
    with e2b.Sandbox.create(network=private) as sandbox, e2b.Sandbox.create() as other:
        url = serve(sandbox)

        def get(token):
            return browser.get(url, headers={"e2b-traffic-access-token": token})

        assert browser.get(url).status_code == get(other.traffic_access_token).status_code == 401
        token = e2b.Sandbox.connect(sandbox.sandbox_id).traffic_access_token
        assert get(token).status_code == 200
        assert token not in get(token).text

        # It is handed to visitors, so it must not run commands or code.
        headers = {"E2b-Sandbox-Id": sandbox.sandbox_id, "X-Access-Token": token}
        headers["E2B-Traffic-Access-Token"] = token
        for path in ("/process.Process/List", "/execute", "/files"):
            refused = browser.post(os.environ["E2B_SANDBOX_URL"] + path, headers=headers, json={})
            assert refused.status_code == 401


def test_connecting_does_not_open_the_ports_of_another_clients_sandbox(stack, browser):
    native = stack.api.create()
    with e2b.Sandbox.connect(native.id) as sandbox:
        url = serve(sandbox)
        assert browser.get(url).status_code == 404
        ok(stack.api.post(f"{native.path}/tunnels", json={"all_ports": True, "public": True}), 201)
        eventually(lambda: browser.get(url).status_code == 200)


def test_egress_rules(create):
    with Site() as first, Site() as second:

        def reachable(sandbox):
            fetch = "curl -s -o /dev/null -w '%{http_code} ' "
            codes = sandbox.commands.run(f"{fetch}{first.url}; {fetch}{second.url}").stdout
            return [code != "403" for code in codes.split()]

        name = httpx.URL(first.url).host
        sandbox = create(network={"allow_out": [name], "deny_out": [e2b.ALL_TRAFFIC]})
        assert reachable(sandbox) == [True, False]
        network = sandbox.get_info().network
        assert (network["allow_out"], network["deny_out"]) == ([name], [e2b.ALL_TRAFFIC])
        for update, expected in [
            ({"deny_out": [name]}, [False, True]),
            ({"allow_internet_access": False}, [False, False]),
            ({}, [True, True]),
        ]:
            sandbox.update_network(update)
            assert reachable(sandbox) == expected

        offline = create(allow_internet_access=False)
        assert reachable(offline) == [False, False]
        assert offline.get_info().allow_internet_access is False
        assert (len(first.requests), len(second.requests)) == (2, 2)
