"""Requests that are wrong get an error that says how."""

import pytest

from api import ok, refused
from routes import ROUTES, Items, call, fields_of, parameters_of, path_of

SAMPLES = {"string": "x", "number": 1.5, "boolean": True, "array": [{}], "object": {"a": "b"}}
WRONG_TYPES = [
    (route, name, [value for kind, value in SAMPLES.items() if kind not in str(schema["type"])])
    for route, row in ROUTES.items()
    for name, schema in row["input"]["properties"].items()
    if route.startswith(("POST", "PUT", "PATCH")) and not row["takes_body"]
    if schema.get("type", "null") != "null"
]
ODD_IDS = ("%27%20OR%201=1", "%00", "%ff", "é", "a" * 5000)


@pytest.mark.parametrize(
    "body, word",
    [
        (b"{", "ends too soon"),
        (b'{"a": 1,}', "byte 9"),
        (b"{'a': 1}", "double quotes"),
        (b"cpus=2", "not valid JSON"),
        (b"{}junk", "follows"),
        (b'{"a": 01}', "not valid JSON"),
        (b'{"a": NaN}', "not valid JSON"),
        (b'{"a": 1, "a": 2}', "twice"),
        (b'{"a": "\xff"}', "UTF-8"),
        (b'{"a": "\n"}', "line break"),
        (b'{"a": "\\uZZZZ"}', "escape"),
        (b'{"a": "\\ud800"}', "surrogate"),
        (b'{"timeout_seconds": 1e999}', "timeout_seconds"),
        (b"[]", "object"),
        (b"null", "object"),
        (b'{"a":' + b"[" * 64 + b"]" * 64 + b"}", "64"),
        (b"[" * 1_000_000, "64"),
        (b'{"a": [' + b"0," * 100_000 + b"0]}", "100000"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_broken_json(api, body, word):
    error = refused(api.post("/sandbox/create", content=body), 400, "VALIDATION_ERROR")
    assert word in error["message"]


def test_nesting_at_the_limit_is_accepted(api, sandbox):
    body = b'{"command": "true", "a":' + b"[" * 63 + b"]" * 63 + b"}"
    ok(api.post(f"{sandbox.path}/execute", content=body))


@pytest.mark.parametrize("route, name, values", WRONG_TYPES)
def test_every_field_refuses_every_wrong_type(api, route, name, values):
    method, path, fields = route.split()[0], path_of(route, Items()), fields_of(route, Items())
    for value in values:
        response = api.request(method, path, json=fields | {name: value})
        assert ok(response, 400)["error"]["details"] == {"field": name}
        assert name in response.json()["error"]["message"]


@pytest.mark.parametrize(
    "query, word",
    [
        ("limit=0", "limit"),
        ("limit=1001", "1000"),
        ("limit=ten", "ten"),
        ("offset=-1", "offset"),
        ("offset=" + "9" * 30, "offset"),
        ("status=asleep", "running"),
        ("limit=1&limit=2", "twice"),
        ("metadata=a&metadata.a=b", "twice"),
        ("metadata.a=%00", "NUL"),
        ("metadata.a=%ff", "UTF-8"),
        ("&".join(f"a{n}=" for n in range(101)), "100"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_queries(api, query, word):
    assert word in refused(api.get(f"/sandboxes?{query}"), 400, "VALIDATION_ERROR")["message"]


@pytest.mark.parametrize("route", [route for route in ROUTES if "{id}" in route])
def test_unknown_ids(api, route):
    for unknown in ("sbx" + "a" * 20, "undefined", *ODD_IDS):
        response = call(api, route, Items(id=unknown))
        assert refused(response, 404, "SANDBOX_NOT_FOUND")["details"] == {}


@pytest.mark.parametrize("route", [route for route in ROUTES if parameters_of(route)])
def test_unknown_items(owner, target, route):
    for name in parameters_of(route):
        for unknown in ODD_IDS:
            response = call(owner, route, Items({name: unknown}, id=target.id))
            assert 400 <= response.status_code < 500, response.text
            assert response.json()["error"]["message"]


@pytest.mark.parametrize(
    "path", ["/", "/sandboxes", "/api/v1", "/api/v2/sandboxes", "/api/v1/sandbox/a/b", "/api//x"]
)
def test_unknown_routes(api, path):
    assert path in refused(api.get(api.url + path), 404, "ROUTE_NOT_FOUND")["message"]


@pytest.mark.parametrize("path", ["//api/v1/sandboxes", "/api/v1//sandboxes", "//health/"])
def test_a_base_url_may_end_in_a_slash(api, path):
    ok(api.get(api.url + path))


@pytest.mark.parametrize(
    "method, path, allowed",
    [
        ("GET", "/api/v1/sandbox/create", {"POST"}),
        ("DELETE", "/api/v1/sandbox/create", {"POST"}),
        ("PUT", "/api/v1/sandbox/a/files", {"GET", "POST", "DELETE"}),
        ("POST", "/api/sandboxes", {"GET", "DELETE"}),
        ("POST", "/health", {"GET"}),
        ("DELETE", "/openapi.json", {"GET"}),
    ],
)
def test_wrong_methods(api, method, path, allowed):
    response = api.request(method, api.url + path)
    refused(response, 405, "METHOD_NOT_ALLOWED")
    assert set(response.headers["allow"].split(", ")) == allowed


@pytest.mark.parametrize("empty", ["", {}, [], False])
def test_an_empty_url_is_a_missing_one(api, box, empty):
    response = api.post(f"{box.path}/git/clone", json={"url": empty})
    assert refused(response, 400, "VALIDATION_ERROR")["details"] == {"field": "url"}
