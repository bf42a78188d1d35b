"""Emberpod's sandboxes from Python.

with Sandbox.create() as sandbox:
    print(sandbox.run("python3 -V").stdout)
"""

from . import models, options
from ._client import AsyncClient, Client
from ._sandbox import AsyncSandbox, Sandbox
from ._version import __version__
from .errors import (
    APIConnectionError,
    APIError,
    AuthenticationError,
    ConfigurationError,
    ConflictError,
    EmberpodError,
    NotFoundError,
    PermissionDeniedError,
    RateLimitError,
    ServerError,
    ValidationError,
)

__all__ = [
    "APIConnectionError",
    "APIError",
    "AsyncClient",
    "AsyncSandbox",
    "AuthenticationError",
    "Client",
    "ConfigurationError",
    "ConflictError",
    "EmberpodError",
    "NotFoundError",
    "PermissionDeniedError",
    "RateLimitError",
    "Sandbox",
    "ServerError",
    "ValidationError",
    "__version__",
    "models",
    "options",
]
