"""The tools that every integration offers, for any framework that has none here."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from ..errors import APIConnectionError, AuthenticationError, EmberpodError
from . import _actions
from ._actions import Reply
from ._bridge import AnySandbox, awaiting, blocking

__all__ = ["Reply", "Tool", "sandbox_tools"]


@dataclass(frozen=True)
class Tool:
    """A failure that the model can mend is a reply. Others, as the sandbox's end, raise."""

    sandbox: AnySandbox
    name: str
    description: str
    schema: dict[str, Any]

    def call(self, arguments: Mapping[str, Any] | str) -> Reply:
        """`arguments` may still be JSON."""
        return blocking(self.sandbox, self._run(arguments))

    async def acall(self, arguments: Mapping[str, Any] | str) -> Reply:
        return await awaiting(self.sandbox, self._run(arguments))

    async def _run(self, arguments: Mapping[str, Any] | str) -> Reply:
        try:
            checked = _check(self.schema, arguments)
        except ValueError as error:
            return Reply(f"bad arguments: {error}", True)
        try:
            reply: Reply = await getattr(_actions, self.name)(self.sandbox, **checked)
        except (APIConnectionError, AuthenticationError):
            raise
        except EmberpodError as error:
            if error.code in ("SANDBOX_NOT_FOUND", "SANDBOX_NOT_RUNNING"):
                raise
            return Reply(error.message, True)
        return reply


def _check(schema: dict[str, Any], arguments: Mapping[str, Any] | str) -> dict[str, Any]:
    parsed = json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    if not isinstance(parsed, Mapping):
        raise ValueError("they must be a JSON object")
    checked = {}
    for name, value in parsed.items():
        if name not in schema["properties"]:
            raise ValueError(f"there is no {name}, only {', '.join(schema['properties'])}")
        if value is not None:
            checked[name] = _convert(name, schema["properties"][name]["type"], value)
    for name in schema["required"]:
        if name not in checked:
            raise ValueError(f"{name} is required")
    return checked


def _convert(name: str, kind: str, value: object) -> object:
    # Models quote numbers and flags, and Gemini makes every number a float.
    text = str(value).strip().lower()
    if kind == "integer" and (number := re.fullmatch(r"(-?\d{1,18})(\.0*)?", text)):
        return int(number[1])
    if kind == "boolean" and text in ("true", "false"):
        return text == "true"
    if kind == "string" and isinstance(value, str):
        return value.encode().decode()  # a lone surrogate raises a ValueError
    raise ValueError(f"{name} must be of the type {kind}")


def sandbox_tools(sandbox: AnySandbox) -> list[Tool]:
    definitions = json.loads(files(__package__).joinpath("tools.json").read_bytes())
    return [
        Tool(sandbox, name, each["description"], each["inputSchema"])
        for name, each in definitions.items()
    ]
