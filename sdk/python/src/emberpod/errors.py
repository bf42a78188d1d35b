"""What a call can raise. The class follows the HTTP status, and `code` gives the exact cause."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class EmberpodError(Exception):
    """The base of every error. `status` is None if no server answered."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        code: str | None = None,
        request_id: str | None = None,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.code = code
        self.request_id = request_id
        self.details = dict(details or {})

    def __str__(self) -> str:
        facts = ", ".join(filter(None, [self.code, self.request_id]))
        return f"{self.message} ({facts})" if facts else self.message


class ConfigurationError(EmberpodError):
    """The URL or the key is missing or unusable."""


class APIConnectionError(EmberpodError):
    """No answer came, or it was cut short."""


class ValidationError(EmberpodError):
    """400 or 413."""


class AuthenticationError(EmberpodError):
    """401."""


class PermissionDeniedError(EmberpodError):
    """403."""


class NotFoundError(EmberpodError):
    """404."""


class ConflictError(EmberpodError):
    """409."""


class RateLimitError(EmberpodError):
    """429: too many requests, sandboxes or processes."""


class ServerError(EmberpodError):
    """5xx."""


class APIError(EmberpodError):
    """Any other status, or a reply that makes no sense."""
