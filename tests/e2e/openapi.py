"""api/openapi.json, to hold real replies to."""

import json

import jsonschema

from stack import ROOT

DOCUMENT = json.loads((ROOT / "api/openapi.json").read_text())


def inline(node):
    """Without references, and with objects closed, so that an undescribed field is an error."""
    if isinstance(node, list):
        return [inline(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        return inline(DOCUMENT["components"][section][name])
    closed = {"additionalProperties": False} if "properties" in node else {}
    return closed | {key: inline(value) for key, value in node.items()}


OPERATIONS = {
    f"{method.upper()} {path}": operation
    | {"parameters": item.get("parameters", []) + operation.get("parameters", [])}
    for path, item in inline(DOCUMENT["paths"]).items()
    for method, operation in item.items()
    if method not in ("parameters", "servers")
}


def check_reply(route, response, status, body=None):
    assert response.status_code == status, response.text
    described = OPERATIONS[route]["responses"][str(status) if status < 400 else "default"]
    for name, header in described.get("headers", {}).items():
        assert name in response.headers or not header.get("required")
    if "content" not in described:
        assert 300 <= status < 400, "every success has a body"
        return

    kind = response.headers["content-type"].split(";")[0]
    schema = described["content"][kind if kind in described["content"] else "*/*"]["schema"]
    if hasattr(response, "first_event"):
        body = [response.first_event]
    if schema.get("format") != "binary":
        is_json = kind == "application/json"
        # Unlike jsonschema.validate(), this does not check the schema itself each time.
        validator = jsonschema.Draft202012Validator(schema)
        validator.validate(body or (response.json() if is_json else response.text))
