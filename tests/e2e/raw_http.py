"""Clients that send the test stack exactly what a test says, when it says."""

import json
import socket
from urllib.parse import urlsplit

import h2.connection
import h2.events
import httpx


def connect(stack):
    url = urlsplit(stack.url)
    return socket.create_connection((url.hostname, url.port), timeout=30)


class Http1:
    def __init__(self, stack):
        self.socket = connect(stack)
        self.reader = self.socket.makefile("rb")
        self.key = stack.key

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reader.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data.encode("latin-1") if isinstance(data, str) else data)

    def head(self, method, path, *headers, version="1.1"):
        lines = [f"{method} /api/v1{path} HTTP/{version}", "Host: a", f"X-API-Key: {self.key}"]
        return "\r\n".join([*lines, *headers, "", ""])

    def post(self, path, fields, version="1.1"):
        body = json.dumps(fields)
        return self.head("POST", path, f"Content-Length: {len(body)}", version=version) + body

    def reply(self, has_body=True):
        """One that is not chunked."""
        first = self.reader.readline()
        assert first.startswith(b"HTTP/1.1 "), first
        lines = iter(self.reader.readline, b"\r\n")
        headers = httpx.Headers([tuple(line.strip().split(b": ", 1)) for line in lines])
        body = self.reader.read(int(headers.get("content-length", -1))) if has_body else b""
        return httpx.Response(int(first.split()[1]), headers=headers, content=body)

    def is_closed(self):
        return self.reader.read(1) == b""


class Http2:
    def __init__(self, stack):
        self.socket = connect(stack)
        self.key = stack.key
        self.h2 = h2.connection.H2Connection()
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(1 << 30)
        self.heads, self.bodies, self.ended, self.others = {}, {}, set(), []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def start(self, method, path, *headers):
        stream = self.h2.get_next_available_stream_id()
        target = [(":scheme", "http"), (":authority", "a"), (":path", f"/api/v1{path}")]
        self.h2.send_headers(
            stream, [(":method", method), *target, ("x-api-key", self.key), *headers]
        )
        self.bodies[stream] = b""
        return stream

    def post(self, path, fields):
        stream = self.start("POST", path)
        self.h2.send_data(stream, json.dumps(fields).encode(), end_stream=True)
        return stream

    def upload(self, stream, size):
        """Sends spaces as flow control allows, and leaves the stream open."""
        while size > 0:
            self.until(lambda: self.h2.local_flow_control_window(stream) > 0)
            piece = min(size, self.h2.local_flow_control_window(stream), 16384)
            self.h2.send_data(stream, b" " * piece)
            size -= piece

    def until(self, check):
        """Exchanges frames. It opens no stream's window, so a reply stalls after 64 KiB."""
        self.socket.sendall(self.h2.data_to_send())
        while not check():
            data = self.socket.recv(1 << 16)
            assert data, "the connection was closed"
            for event in self.h2.receive_data(data):
                if isinstance(event, h2.events.ResponseReceived):
                    self.heads[event.stream_id] = dict(event.headers)
                elif isinstance(event, h2.events.DataReceived):
                    self.bodies[event.stream_id] += event.data
                elif isinstance(event, h2.events.StreamEnded):
                    self.ended.add(event.stream_id)
                else:
                    self.others.append(event)
            self.socket.sendall(self.h2.data_to_send())

    def await_event(self, kind):
        self.until(lambda: any(isinstance(event, kind) for event in self.others))
        return next(event for event in self.others if isinstance(event, kind))

    def reply(self, stream):
        self.until(lambda: stream in self.ended)
        headers = dict(self.heads[stream])
        status = int(headers.pop(b":status"))
        return httpx.Response(status, headers=headers, content=self.bodies[stream])
