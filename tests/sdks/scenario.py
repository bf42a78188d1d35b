"""Plays a case of scenario.yaml, whose head says what a step can hold."""

import base64
import json
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import jsonschema
import yaml

from openapi import OPERATIONS

CASES = yaml.safe_load((Path(__file__).parent / "scenario.yaml").read_text())

TESTS = {
    "$contains": lambda actual, part: part in actual,
    "$matches": lambda actual, pattern: re.search(pattern, actual),
    "$length": lambda actual, length: len(actual) == length,
    "$any_order": lambda actual, items: sorted(actual) == sorted(items),
    "$counts_to": lambda actual, last: actual == "".join(f"é{n}\n" for n in range(1, last + 1)),
    "$bytes_start": lambda actual, start: base64.b64decode(actual).hex().startswith(start),
}


def fill(node, names):
    """Puts each name's value in place of `<name>`."""
    if isinstance(node, list):
        return [fill(item, names) for item in node]
    if isinstance(node, dict):
        return {key: fill(value, names) for key, value in node.items()}
    if isinstance(node, str):
        return re.sub(r"<([a-z_]+)>", lambda found: names[found[1]], node)
    return node


def matches(actual, expected):
    """An object may have more fields than are expected. A list may not have more items."""
    if isinstance(expected, dict) and expected.keys() & TESTS.keys():
        return actual is not None and all(TESTS[name](actual, v) for name, v in expected.items())
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            matches(actual.get(key), value) for key, value in expected.items()
        )
    if isinstance(expected, list):
        same_length = isinstance(actual, list) and len(actual) == len(expected)
        return same_length and all(map(matches, actual, expected))
    return actual == expected


def check_against_openapi(request):
    """The gateway ignores fields that it does not know, so a misspelt one would pass unseen."""
    target = urlsplit(request.target)
    sent = f"{request.method} {target.path.removeprefix('/api/v1')}"
    routes = [r for r in OPERATIONS if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", r), sent)]
    assert routes, f"{sent} is no route"
    operation = OPERATIONS[min(routes, key=lambda route: route.count("{"))]
    known = {parameter["name"] for parameter in operation["parameters"]}
    for name, _ in parse_qsl(target.query):
        assert name in known or name.startswith(("metadata.", "region[")), f"{sent} has no {name}"
    described = operation.get("requestBody", {}).get("content", {}).get("application/json")
    if described and request.body:
        jsonschema.validate(json.loads(request.body), described["schema"])


def check_retries(requests, faults):
    for fault, request, again in zip(faults, requests, requests[1:], strict=False):
        if (request.method, request.target) == (again.method, again.target):
            assert request.headers["Idempotency-Key"] == again.headers["Idempotency-Key"]
            assert again.at - request.at >= fault.get("headers", {}).get("Retry-After", 0) * 0.99


def play_step(step, driver, proxy, names):
    faults = step.get("faults", [])
    proxy.arm(faults)
    reply = driver.call(step["call"], step.get("args", {}))
    told = f"{step} gave {str(reply)[:2000]}"
    if step.get("may_fail") and matches(reply, {"error": {"kind": "connection"}}):
        return

    assert ("error" in reply) == ("error" in step), told
    if "error" in step:
        assert matches(reply["error"], step["error"]), told
        assert not any(names[key] in json.dumps(reply) for key in ("key", "shared_key"))
    if "value" in step:
        assert matches(reply["value"], step["value"]), told
    if "same_files" in step:
        assert len({Path(path).read_bytes() for path in step["same_files"]}) == 1, told
    if "requests" in step:
        assert len(proxy.requests) == step["requests"], told
    assert not proxy.faults, f"{step} met only some of its faults"
    check_retries(proxy.requests, faults)
    for request in proxy.requests if not step.get("invalid") else []:
        check_against_openapi(request)
    for name, field in step.get("save", {}).items():
        names[name] = reply["value"] if field is None else reply["value"][field]


def play(steps, driver, proxy, names):
    for step in steps:
        play_step(fill(step, names), driver, proxy, names)
