"""For frameworks that describe a tool's arguments by a class."""

from typing import Any

from pydantic import BaseModel, Field, create_model

from .tools import Tool

_TYPES = {"string": str, "integer": int, "boolean": bool}


def arguments_class(tool: Tool) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, each in tool.schema["properties"].items():
        kind, description = _TYPES[each["type"]], each["description"]
        if name in tool.schema["required"]:
            fields[name] = (kind, Field(description=description))
        else:
            fields[name] = (kind | None, Field(None, description=description))
    return create_model(tool.name, **fields)
