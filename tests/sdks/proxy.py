"""Stands between an SDK and the gateway. It records each request, and can spoil the next ones."""

import http.client
import json
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

OF_ONE_HOP = {
    *("connection", "content-length", "expect", "http2-settings"),
    *("keep-alive", "transfer-encoding", "upgrade"),
}


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    at: float


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass  # clients may leave a stream

    def read_body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(pieces)

    def serve(self):
        request = Request(self.command, self.path, self.headers, self.read_body(), time.monotonic())
        self.server.requests.append(request)
        fault = self.server.faults.pop(0) if self.server.faults else {}
        if "status" in fault:
            self.refuse(fault)
            return
        upstream = http.client.HTTPConnection(self.server.upstream)
        try:
            headers = {k: v for k, v in self.headers.items() if k.lower() not in OF_ONE_HOP}
            for path in fault.get("delete_first", []):
                key = {"Authorization": self.headers["Authorization"]}
                upstream.request("DELETE", f"/api/v1{path}", headers=key)
                upstream.getresponse().read()
            upstream.request(self.command, self.path, request.body or None, headers)
            self.relay(upstream.getresponse(), fault)
        finally:
            upstream.close()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def refuse(self, fault):
        """With a `code`, as the gateway would. Without, as a load balancer would."""
        kind, body = "text/html", b"<h1>No</h1>"
        if "code" in fault:
            error = {"code": fault["code"], "message": "not now", "request_id": "reqproxy"}
            kind, body = "application/json", json.dumps({"error": error}).encode()
        self.send_response(fault["status"])
        for name, value in fault.get("headers", {}).items():
            self.send_header(name, str(value))
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def relay(self, reply, fault):
        if fault.get("lose_reply"):
            reply.read()
            self.close_connection = True
            return
        chunked = reply.length is None
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in OF_ONE_HOP:
                self.send_header(name, value)
        if chunked:
            self.send_header("Transfer-Encoding", "chunked")
        else:
            self.send_header("Content-Length", str(reply.length))
        self.end_headers()

        left = fault.get("cut_after", float("inf"))
        damage = fault.get("damage")
        while left and (piece := reply.read1(min(left, fault.get("piece", 65536)))):
            left -= len(piece)
            if damage:
                piece, damage = bytes([piece[0] ^ 1]) + piece[1:], False
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece) if chunked else piece)
        if not left:
            self.close_connection = True
        if chunked and (left or fault.get("cleanly")):
            self.wfile.write(b"0\r\n\r\n")


class Proxy(ThreadingHTTPServer):
    def __init__(self, upstream_url):
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream = urlsplit(upstream_url).netloc
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.arm([])
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def arm(self, faults):
        """Forgets the requests so far. Each fault is for one of the next, in order."""
        self.faults = list(faults)
        self.requests = []

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
