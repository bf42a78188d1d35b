"""The base of replies, which reads JSON by a class's annotations."""

from __future__ import annotations

import base64
import functools
import re
from collections.abc import Callable
from datetime import datetime
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

_CREDENTIALS = {"key", "token", "ticket", "secret", "signing_secret"}
_LONGEST_SHOWN = 200


class Model:
    """A reply. A field that it lacks is None, and `raw` has the JSON, with any unknown fields."""

    def __init__(self, raw: dict[str, Any]) -> None:
        self.raw = raw
        for name, kind in fields_of(type(self)).items():
            setattr(self, name, _convert(kind, raw.get(name)))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        shown = (
            f"{name}={_show(name, value)}"
            for name in fields_of(type(self))
            if (value := getattr(self, name)) is not None
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def _show(name: str, value: object) -> str:
    if name in _CREDENTIALS:
        return "<hidden>"
    if isinstance(value, str | bytes) and len(value) > _LONGEST_SHOWN:
        return f"{value[:_LONGEST_SHOWN]!r}..."
    return repr(value)


fields_of: Callable[[type], dict[str, Any]] = functools.cache(get_type_hints)


def _parse_time(text: str) -> datetime:
    # Python 3.10 reads neither Z nor a fraction of any length.
    text = re.sub(r"\.(\d+)", lambda match: "." + match[1][:6].ljust(6, "0"), text)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def _convert(kind: Any, value: Any) -> Any:
    if value is None or kind in (str, int, bool):
        return value
    if NoneType in get_args(kind):
        kind = get_args(kind)[0]
    origin = get_origin(kind)
    if origin is list:
        return [_convert(get_args(kind)[0], item) for item in value]
    if kind is datetime:
        return _parse_time(value)
    if kind is bytes:
        return base64.b64decode(value)
    if origin is None and isinstance(kind, type) and issubclass(kind, Model):
        return kind(value)
    return value
