"""The gateway's own table of routes, and a valid request for each."""

import functools
import importlib
import json
import pkgutil
import re
import subprocess

import samples
from api import Sandbox, read_events
from stack import BIN

ROUTES = json.loads(subprocess.check_output([BIN / "emberpod-api-gateway", "--routes"]))
SAMPLES = {
    route: sample
    for module in pkgutil.iter_modules(samples.__path__)
    for route, sample in importlib.import_module(f"samples.{module.name}").SAMPLES.items()
}
ROLES = ("viewer", "operator", "owner")


def sample_of(route):
    assert route in SAMPLES, f"give {route} a Sample, in tests/e2e/samples"
    return SAMPLES[route]


def parameters_of(route):
    """Those of its path, but for the sandbox's id."""
    return [name for name in re.findall(r"\{(\w+)\}", route) if name != "id"]


def role_of(route):
    usual = "viewer" if route.startswith("GET") else "operator"
    return sample_of(route).role or (usual if "{id}" in route else None)


def scopes_of(route):
    return {ROUTES[route].get("scope", "any"), *sample_of(route).also_needs} - {"any"}


class Items(dict):
    """Makes up what it lacks, and notes what is asked for."""

    def __init__(self, *given, **named):
        super().__init__(*given, **named)
        self.used = set()

    def __getitem__(self, name):
        self.used.add(name)
        return self.get(name, "abc1")


class LazySandbox(Sandbox):
    def __init__(self, stack, api):
        self.stack = stack
        self.api = api

    @functools.cached_property
    def created(self):
        return self.api.create(idle_timeout_seconds=600, metadata={"batch": "a"}).created

    id = property(lambda self: self.created["sandbox_id"])
    path = property(lambda self: f"/sandbox/{self.id}")


def made_from(items, value):
    return value(items) if callable(value) else value


def path_of(route, items):
    return route.split()[1].format_map(items)


def fields_of(route, items):
    return made_from(items, sample_of(route).fields) or {}


def call(client, route, items, headers=None):
    """An endless stream gives `first_event`."""
    method, fields = route.split()[0], fields_of(route, items)
    if ROUTES[route]["takes_body"]:
        where = {"params": fields, "content": made_from(items, sample_of(route).body)}
    else:
        where = {"params": fields} if method in ("GET", "DELETE") else {"json": fields}
    with client.stream(method, path_of(route, items), headers=headers, **where) as response:
        if response.headers.get("content-type", "").startswith("text/event-stream"):
            response.first_event = next(read_events(response.iter_lines()))
            del response.first_event["id"]
        else:
            response.read()
        return response
