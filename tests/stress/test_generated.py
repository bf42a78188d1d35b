"""Schemathesis makes requests from api/openapi.json. None may get a 5xx, or a reply off its schema.

Made-up ids would only ever get a 404, so each route is given real things to work on.
"""

import collections
import itertools
import zlib

import httpx
import hypothesis
import pytest
import requests
import schemathesis
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from accounts import organization
from api import read_events
from openapi import DOCUMENT, check_reply
from routes import ROUTES, Items, LazySandbox, fields_of, parameters_of, sample_of

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
# A header or a URL that the client itself refuses.
UNSENDABLE = (httpx.InvalidURL, httpx.LocalProtocolError, requests.exceptions.InvalidHeader)
# A request may end or remove what the next would work on.
CASES_PER_FURNISHING = 12


@pytest.fixture(scope="module")
def schema():
    # Otherwise it would make keys up, and get no further than a 401.
    return schemathesis.openapi.from_dict(DOCUMENT | {"security": []})


def generate(strategy, count, seed):
    cases = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count + 1,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategy)
    def collect(case):
        cases.append(case)

    collect()
    # The first is always the simplest, whatever the seed.
    return cases[1:] or cases


def cases_for(operation, route, count, seed):
    # Where there is nothing to get wrong, the search for a bad request takes seconds to give up.
    fields = ROUTES[route]["input"]["properties"].values()
    has_body = operation.body and not ROUTES[route]["takes_body"]
    can_be_wrong = has_body or any(field != {"type": "string"} for field in fields)
    modes = [GenerationMode.POSITIVE] + [GenerationMode.NEGATIVE] * bool(can_be_wrong)
    return [case for mode in modes for case in generate(operation.as_strategy(mode), count, seed)]


def furnish(route, sandbox):
    make = sample_of(route).furnish
    items = Items(make(sandbox) or {} if make else {})
    if "{id}" in route:
        items.setdefault("id", sandbox.id)
    return items


def ground(case, number, route, items):
    """Puts real ids in most paths. Every other request is a valid one with one field generated."""
    for name in case.path_parameters:
        if number % 6 != 5 or (name == "id" and parameters_of(route)):
            case.path_parameters[name] = items[name]
    if number % 2:
        return
    part = "body" if case.media_type == "application/json" else "query"
    generated = getattr(case, part)
    if isinstance(generated, dict):
        fields = list(generated.items())
        setattr(
            case, part, fields_of(route, items) | dict(fields[number % max(len(fields), 1) :][:1])
        )
    case.headers.clear()


def send(case, client):
    """Gives the response, and the events of a stream that ends by itself."""
    request = requests.Request(**case.as_transport_kwargs(f"{client.url}/api/v1")).prepare()
    headers = {name: value.encode("latin-1") for name, value in request.headers.items()}
    with client.stream(request.method, request.url, headers=headers, content=request.body) as reply:
        if not reply.headers.get("content-type", "").startswith("text/event-stream"):
            reply.read()
            return reply, None
        events = [] if request.method == "GET" else list(read_events(reply.iter_lines()))
        return reply, [{key: event[key] for key in event if key != "id"} for event in events]


def check(case, route, reply, events):
    if events is None:
        case.validate_response(reply, checks=CHECKS)
    # Unlike Schemathesis, this refuses a field that the file does not describe.
    if events or (events is None and reply.is_success):
        check_reply(route, reply, reply.status_code, events)


@pytest.mark.parametrize("route", ROUTES)
def test_generated_requests(request, stack, schema, route, record_property):
    method, path = route.split()
    seed = request.config.getoption("seed") + zlib.crc32(route.encode())
    count = request.config.getoption("examples")
    cases = enumerate(cases_for(schema[path][method], route, count, seed))
    statuses = collections.Counter()
    while batch := list(itertools.islice(cases, CASES_PER_FURNISHING)):
        with organization(stack, sandboxes=4) as client:
            items = furnish(route, LazySandbox(stack, client))
            for number, case in batch:
                ground(case, number, route, items)
                try:
                    reply, events = send(case, client)
                except UNSENDABLE:
                    continue
                statuses[reply.status_code] += 1
                check(case, route, reply, events)
    assert statuses.keys() - {401} or sample_of(route).is_open
    record_property("statuses", dict(statuses))
