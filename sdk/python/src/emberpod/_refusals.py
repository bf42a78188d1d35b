"""Turns what a server refuses with into an exception."""

from __future__ import annotations

from typing import Any

import httpx

from . import errors

_KINDS: dict[int, type[errors.EmberpodError]] = {
    400: errors.ValidationError,
    401: errors.AuthenticationError,
    403: errors.PermissionDeniedError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.ValidationError,
    429: errors.RateLimitError,
}

# A stream's `error` event has a code and no status. Codes that end in _NOT_FOUND are 404.
_CODES = {
    400: "VALIDATION_ERROR MALFORMED_REQUEST FEATURE_DISABLED IS_A_DIRECTORY NOT_A_DIRECTORY "
    "INVALID_ARCHIVE CHECKSUM_MISMATCH PROGRAM_MISSING",
    401: "UNAUTHORIZED AUTH_INVALID_API_KEY",
    402: "INSUFFICIENT_CREDITS PAYMENT_REQUIRED BUDGET_EXHAUSTED",
    403: "FORBIDDEN PERMISSION_DENIED ORGANIZATION_SUSPENDED BLOCKED_BY_RULE",
    405: "METHOD_NOT_ALLOWED",
    408: "REQUEST_TIMEOUT",
    409: "SANDBOX_NOT_RUNNING SANDBOX_INVALID_STATE NAME_TAKEN LAST_ADMIN CHECKPOINT_IN_USE "
    "TEMPLATE_NOT_READY EMAIL_TAKEN IDEMPOTENCY_KEY_REUSED PROCESS_NOT_RUNNING STDIN_CLOSED "
    "REQUEST_CANCELLED FILE_EXISTS FILE_CHANGED DIRECTORY_NOT_EMPTY KERNEL_DEAD "
    "MCP_SERVER_NOT_RUNNING AGENT_SESSION_INVALID_STATE GIT_FAILED",
    410: "OUTPUT_DROPPED EVENT_GONE",
    413: "PAYLOAD_TOO_LARGE FILE_TOO_LARGE",
    416: "RANGE_NOT_SATISFIABLE",
    429: "CONCURRENT_LIMIT_EXCEEDED RATE_LIMIT_EXCEEDED PROCESS_LIMIT_EXCEEDED LIMIT_EXCEEDED "
    "QUEUE_FULL",
    431: "HEADERS_TOO_LARGE",
    502: "PORT_UNREACHABLE UPSTREAM_FAILED",
    503: "SERVICE_UNAVAILABLE SANDBOX_START_FAILED SANDBOX_UNREACHABLE WRONG_ENCRYPTION_KEY "
    "STORAGE_UNAVAILABLE",
    504: "MCP_SERVER_TIMEOUT",
    507: "DISK_FULL",
}


def status_of(code: str) -> int:
    if code.endswith("_NOT_FOUND"):
        return 404
    return next((status for status, codes in _CODES.items() if code in codes.split()), 500)


def from_fields(fields: dict[str, Any], status: int | None = None) -> errors.EmberpodError:
    status = status or status_of(str(fields.get("code")))
    kind = errors.ServerError if status >= 500 else _KINDS.get(status, errors.APIError)
    details = fields.get("details")
    return kind(
        str(fields.get("message") or f"the server answered with HTTP status {status}"),
        status=status,
        code=fields.get("code"),
        request_id=fields.get("request_id"),
        details=details if isinstance(details, dict) else None,
    )


def from_response(response: httpx.Response) -> errors.EmberpodError:
    try:
        fields = {**response.json()["error"]}
    except (ValueError, LookupError, TypeError, httpx.ResponseNotRead):
        fields = {}
    fields.setdefault("request_id", response.headers.get("x-request-id"))
    return from_fields(fields, response.status_code)


def from_broken_connection(url: str, cause: object) -> errors.APIConnectionError:
    return errors.APIConnectionError(f"the connection to {url} failed: {str(cause) or repr(cause)}")
