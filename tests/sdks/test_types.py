"""An SDK's reply types have the fields of the OpenAPI file, and no others."""

import copy
import re
from datetime import datetime

import pytest

from driver import CHECKED_BY_COMPILER, SDKS
from openapi import DOCUMENT, inline

COMPONENTS = DOCUMENT["components"]
SCHEMAS = {
    name: inline(COMPONENTS["schemas"][name])
    for name in (
        *("Sandbox", "ExecResult", "Process", "Logs", "Entry", "CellResult", "ReplSession"),
        *("Checkpoint", "Artifact", "ArtifactUrl", "Secret"),
    )
} | {
    name: inline(COMPONENTS["responses"][name]["content"]["application/json"]["schema"])
    for name in ("Screen", "Screenshot")
}
# No reply has it: a request that names it is refused.
del SCHEMAS["Sandbox"]["properties"]["gpu"]["properties"]["memory_gb"]

LARGE = re.compile("size|bytes|offset|_ms$")
EMPTY = (None, "", [], {}, False, 0)


def kinds_of(schema):
    kinds = schema.get("type", [])
    return kinds if isinstance(kinds, list) else [kinds]


def sample(schema, full, name=""):
    """With every field, or else with the fewest and with null wherever that may be."""
    if "anyOf" in schema:
        return sample(schema["anyOf"][0 if full else -1], full, name)
    if "const" in schema:
        return schema["const"]
    kinds = kinds_of(schema)
    match "null" if "null" in kinds and not full else kinds[0]:
        case "null":
            return None
        case "object" if "properties" in schema:
            wanted = schema["properties"] if full else schema.get("required", [])
            return {key: sample(schema["properties"][key], full, key) for key in wanted}
        case "object":
            typed = isinstance(schema.get("additionalProperties"), dict)
            return {"Some_Key": "text" if typed else {"innerKey": [1, "two"]}}
        case "array":
            items = schema["items"]
            return [sample(each, full, name) for each in items.get("oneOf", [items])]
        case "integer":
            return 5_000_000_000 if LARGE.search(name) else 7
        case "number":
            return 1.5
        case "boolean":
            return True
    if schema.get("format") == "date-time":
        return "2030-01-02T03:04:05.678Z"
    if schema.get("contentEncoding") == "base64":
        return "AP+A/g=="
    return schema["enum"][-1 if full else 0] if "enum" in schema else f"the {name}"


def differences(schema, sent, back, path=""):
    schema = schema.get("anyOf", [schema])[0]
    variants = schema.get("oneOf", [schema])
    fields = {key: field for each in variants for key, field in each.get("properties", {}).items()}
    if fields and isinstance(sent, dict) and isinstance(back, dict):
        yield from (f"{path}.{key} is not in the API" for key in back.keys() - fields.keys())
        for key, field in fields.items():
            if key in sent:
                yield from differences(field, sent[key], back.get(key), f"{path}.{key}")
            elif back.get(key) not in EMPTY:
                yield f"{path}.{key} was absent, and became {back[key]!r}"
    elif isinstance(sent, list) and isinstance(back, list) and len(sent) == len(back):
        for item, item_back in zip(sent, back, strict=True):
            yield from differences(schema["items"], item, item_back, f"{path}[]")
    elif schema.get("format") == "date-time" and sent and back:
        if datetime.fromisoformat(sent) != datetime.fromisoformat(back):
            yield f"{path} became {back}"
    elif sent != back:
        yield f"{path} was {sent!r}, and became {back!r}"


@pytest.mark.parametrize(
    "sdk",
    [
        pytest.param(sdk, marks=pytest.mark.sdk(name=sdk))
        for sdk in SDKS
        if sdk not in CHECKED_BY_COMPILER
    ],
    indirect=True,
)
def test_types(driver):
    found = []
    for name, schema in SCHEMAS.items():
        for full in (True, False):
            sent = sample(schema, full)
            reply = driver.call("decode", {"type": name, "value": sent | {"of_a_later_release": 1}})
            found += differences(schema, sent, reply.get("value", reply), name)
    assert found == []


@pytest.mark.parametrize(
    "drift",
    [
        lambda back: back.pop("stdin"),
        lambda back: back.update(owner=None),
        lambda back: back["log"].update(stdout_bytes=705032704),
        lambda back: back.update(pid="7"),
        lambda back: back.update(ended_at="2030-01-02T03:04:05Z"),
    ],
)
def test_a_drift_is_found(drift):
    sent = sample(SCHEMAS["Process"], full=True)
    back = copy.deepcopy(sent)
    assert not list(differences(SCHEMAS["Process"], sent, back))
    drift(back)
    assert len(list(differences(SCHEMAS["Process"], sent, back))) == 1
