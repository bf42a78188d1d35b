"""Calls every method with every argument, and holds what it sends to the OpenAPI file."""

import collections.abc
import functools
import inspect
import json
import re
import typing
from contextlib import suppress
from datetime import date

import emberpod
import httpx
import jsonschema
import pytest
from emberpod import _refusals, models
from emberpod._resource import Resource

from openapi import DOCUMENT, inline

NO_METHOD = {
    "For probes and tools, not for programs": "getReadiness getOpenApi",
    "Other spellings": "listSandboxesAlias deleteSandbox getScreenshot",
    "`refresh` gives all of it": "getSandboxStatus",
    "Files travel as bytes, with no limit of size": "readFile readFileByPost writeFile",
    "The address that `artifacts.url` gives, for any HTTP client": "downloadSignedArtifact",
    "The same as under /agent-sessions, where an admin sees every session": """
        sandboxAgentSessionGet sandboxAgentSessionDelete sandboxAgentSessionPause
        sandboxAgentSessionResume sandboxAgentSessionStop sandboxAgentSessionCancel
        sandboxAgentSessionReattach sandboxAgentSessionRegisterTool sandboxAgentSessionListTools
        sandboxAgentSessionFiles adminAgentSessionList adminAgentSessionGet
        adminAgentSessionEvents adminAgentSessionCancel""",
}
NO_ARGUMENT = {
    "Other spellings": "cwd orgName firstName lastName type createApiKey.expires_in_days",
    "Paging, which the iterator does": "offset cursor starting_after",
    "They can have only one value": "restart resource_class createSandbox.region org_id",
    "`stdin` is sent so if it is bytes": "stdin_base64",
}
SAMPLES = {str: "x", bytes: b"x", bool: True, int: 30, float: 1, date: date(2030, 1, 2)}
SAMPLES_BY_NAME = {"memory": "1Gi", "count": 2, "mode": 0o644, "scale": 0.5, "retry_delay_ms": 1000}
OPERATIONS = {
    operation["operationId"]: (method.upper(), path, inline(operation), inline(item))
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if isinstance(operation, dict)
}


def sample(kind, name=""):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if name in SAMPLES_BY_NAME:
        return SAMPLES_BY_NAME[name]
    if typing.is_typeddict(kind):
        return {name: sample(each, name) for name, each in typing.get_type_hints(kind).items()}
    if origin is typing.Literal:
        return arguments[0]
    if origin is collections.abc.Mapping:
        return {"x": "x"}
    if origin is collections.abc.Sequence:
        return [sample(arguments[0])]
    if kind.__class__ is type and issubclass(kind, date):
        return "2030-01-02T00:00:00Z"
    return sample(arguments[0]) if arguments else SAMPLES[kind]


def methods_of(resource):
    for name in dir(resource):
        member = getattr(resource, name)
        if name.startswith("_") or name in ("request", "close"):
            continue
        if isinstance(member, Resource):
            yield from methods_of(member)
        elif inspect.ismethod(member) and member.__self__ is resource:
            yield member


def call_with_everything(method):
    hints = typing.get_type_hints(method)
    hints.pop("return")
    arguments = {name: sample(kind, name) for name, kind in hints.items()}
    arguments |= arguments.pop("options", {})
    if method.__name__ in ("upload", "upload_dir"):
        arguments["source"] = b"x" if method.__name__ == "upload" else "."
    with suppress(emberpod.ConflictError):
        returned = method(**arguments)
        if inspect.isgenerator(returned):
            next(returned)


def operation_of(request):
    fitting = [
        (path.count("{"), name)
        for name, (method, path, *_) in OPERATIONS.items()
        if method == request.method
        and re.fullmatch(
            re.sub(r"\{\w+\}", "[^/]+", path), request.url.path.removeprefix("/api/v1")
        )
    ]
    assert fitting, f"{request} is not in the API"
    return min(fitting)[1]


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    """The requests of each operation."""
    requests = collections.defaultdict(list)

    def refuse(request):
        requests[operation_of(request)].append(request)
        return httpx.Response(409)

    http = httpx.Client(transport=httpx.MockTransport(refuse))
    client = emberpod.Client("http://127.0.0.1", "key", http_client=http)
    sandbox = emberpod.Sandbox(client._transport, models.SandboxInfo({"sandbox_id": "x"}))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("calls"))
        for method in [*methods_of(client), *methods_of(sandbox)]:
            call_with_everything(method)
    return requests


def names_in(exceptions):
    return set(" ".join(exceptions.values()).split())


def test_every_operation_has_a_method(sent):
    assert OPERATIONS.keys() - sent.keys() == names_in(NO_METHOD)


def test_arguments_are_the_fields_of_the_api(sent):
    faults, excused = [], names_in(NO_ARGUMENT)
    for name, requests in sent.items():
        *_, operation, item = OPERATIONS[name]
        parameters = item.get("parameters", []) + operation.get("parameters", [])
        content = operation.get("requestBody", {}).get("content", {})
        schema = content.get("application/json", {}).get("schema", {})
        wanted = {each["name"] for each in parameters if each["in"] == "query"}
        wanted |= schema.get("properties", {}).keys()
        is_keyed = any(each["name"] == "Idempotency-Key" for each in parameters)
        given = set()
        for request in requests:
            body = json.loads(request.content) if schema else {}
            given |= {key.partition(".")[0] for key in request.url.params} | body.keys()
            errors = jsonschema.Draft202012Validator(schema).iter_errors(body)
            faults += [f"{name}: {e.message}" for e in errors if e.validator in ("type", "enum")]
            if is_keyed != ("Idempotency-Key" in request.headers):
                faults.append(f"{name} is wrong about Idempotency-Key")
        faults += [f"{name} has no {field}" for field in given - wanted]
        missing = [field for field in wanted - given if not {field, f"{name}.{field}"} & excused]
        faults += [f"{name}.{field} cannot be given" for field in missing]
    assert faults == []


@functools.cache
def shapes_of_the_api():
    """The fields of each object that the file describes, and of each union of objects."""
    found = []

    def walk(node):
        if isinstance(node, dict):
            variants = [each for each in node.get("oneOf", [node]) if "properties" in each]
            plain = [each for each in variants if "request_id" not in each.get("required", [])]
            for group in (variants, plain):
                found.append({name for each in group for name in each["properties"]})
        for child in node.values() if isinstance(node, dict) else node:
            if isinstance(child, dict | list):
                walk(child)

    walk(inline(DOCUMENT))
    return found


def test_replies_have_the_fields_of_the_api():
    # The protocol's own, which the API passes on as it is.
    classes = set(models.Model.__subclasses__()) - {models.McpTool} | {models.CurrentUsage}
    added = {"Event": {"id"}, "OutputEvent": {"data_bytes"}}
    left_out = {"Gpu": {"memory_gb"}} | dict.fromkeys(
        ["Written", "DirectoryTransfer", "Restored"], {"success"}
    )
    odd = [
        model.__name__
        for model in classes
        if (typing.get_type_hints(model).keys() | left_out.get(model.__name__, set()))
        - added.get(model.__name__, set())
        not in shapes_of_the_api()
    ]
    assert odd == []


def test_an_error_event_gets_the_status_of_its_code():
    (groups,) = (
        v for v in DOCUMENT["components"]["schemas"]["ErrorCode"].values() if v != "string"
    )
    statuses = {code: int(group["title"]) for group in groups for code in group["enum"]}
    assert {code: _refusals.status_of(code) for code in statuses} == statuses
