"""Relays that carry every connection between the parts of a deployment, and can be cut."""

import asyncio
import contextlib
import multiprocessing
import os
import random
import select
import threading
import time
from multiprocessing.managers import BaseManager
from typing import NamedTuple

MANNERS = (
    "refuse",  # resets what is open, and takes nothing new
    "stall",  # holds everything back, and delivers it late
    "silence",  # the same for what is open, as when a host vanishes; new connections work
    "flaky",  # resets a connection in place of some replies, so their requests have taken effect
)
# Not in the schedule: like "silence", but for replies alone.
DEAFEN = "deafen"
LOST_REPLIES = 0.15


class Passage(NamedTuple):
    ends: set
    opened: float


def connect(address):
    """An address is a socket's path, or a host and a port."""
    if isinstance(address, tuple):
        return asyncio.open_connection(*address)
    return asyncio.open_unix_connection(address)


def has_hung_up(writer):
    poll = select.poll()
    poll.register(writer.get_extra_info("socket"), select.POLLRDHUP)
    return bool(poll.poll(0))


class Relays:
    def __init__(self):
        self.cuts = {}
        self.servers = []
        self.passages = {}  # by the task that carries each
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    def manners(self, passage):
        return {
            manner
            for began, (node, peers, manner) in list(self.cuts.items())
            if node in passage.ends and (not peers or passage.ends.intersection(peers))
            if manner not in ("silence", DEAFEN) or passage.opened < began
        }

    def route(self, source, address, backends):
        """Listens for `source`, and gives the address. Like a Kubernetes Service, it passes each
        connection to the next of `backends`, a dict from names to addresses, that takes it."""
        order = list(backends)

        async def serve(reader, writer):
            order.append(order.pop(0))
            with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
                # On a busy machine, serving those who have given up would keep the rest waiting.
                if has_hung_up(writer):
                    return
                for name in list(order):
                    passage = Passage({source, name}, time.monotonic())
                    if "refuse" in self.manners(passage):
                        continue
                    try:
                        backend = await connect(backends[name])
                    except OSError:
                        continue
                    return await self.carry(passage, (reader, writer), backend)

        if isinstance(address, tuple):
            self.servers.append(self.run(asyncio.start_server(serve, *address)))
            return self.servers[-1].sockets[0].getsockname()
        self.servers.append(self.run(asyncio.start_unix_server(serve, address)))
        os.chmod(address, 0o666)
        return address

    async def carry(self, passage, caller, backend):
        self.passages[asyncio.current_task()] = passage
        pumps = [
            asyncio.create_task(self.pump(passage, caller[0], backend[1], is_reply=False)),
            asyncio.create_task(self.pump(passage, backend[0], caller[1], is_reply=True)),
        ]
        try:
            await asyncio.gather(*pumps)
        finally:
            del self.passages[asyncio.current_task()]
            backend[1].close()
            for pump in pumps:
                pump.cancel()

    async def pump(self, passage, reader, writer, is_reply):
        holding = {"stall", "silence", DEAFEN} if is_reply else {"stall", "silence"}
        while True:
            piece = await reader.read(1 << 16)
            while holding & self.manners(passage):
                await asyncio.sleep(0.02)
            if is_reply and "flaky" in self.manners(passage) and random.random() < LOST_REPLIES:
                raise ConnectionResetError
            if not piece:
                return writer.write_eof()
            writer.write(piece)
            await writer.drain()

    async def reset_refused(self):
        for task, passage in list(self.passages.items()):
            if "refuse" in self.manners(passage):
                task.cancel()

    def begin_cut(self, node, peers, manner):
        self.cuts[began := time.monotonic()] = node, peers, manner
        self.run(self.reset_refused())
        return began

    def end_cut(self, began):
        del self.cuts[began]


class Host(BaseManager):
    pass


Host.register("Relays", Relays)


class Network:
    """The relays, in a process of their own so that they never wait for the clients' threads."""

    def __init__(self):
        self.host = Host(ctx=multiprocessing.get_context("spawn"))
        self.host.start()
        self.relays = self.host.Relays()
        self.route = self.relays.route

    @contextlib.contextmanager
    def cut(self, node, manner, peers=()):
        """Between the node and those peers, or else all others."""
        began = self.relays.begin_cut(node, tuple(peers), manner)
        try:
            yield
        finally:
            self.relays.end_cut(began)

    def close(self):
        self.host.shutdown()
