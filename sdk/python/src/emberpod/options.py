"""The shapes of arguments that are dictionaries, or that several calls share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

Command = str | Sequence[str]
Strings = Mapping[str, str]


class Egress(TypedDict, total=False):
    default: Literal["allow", "deny"]
    allow: Sequence[str]
    deny: Sequence[str]


class Gpu(TypedDict, total=False):
    count: int
    type: str


class Budget(TypedDict, total=False):
    max_cost_cents: int
    max_runtime_seconds: int


class Pty(TypedDict, total=False):
    cols: int
    rows: int


class Region(TypedDict, total=False):
    x: int
    y: int
    width: int
    height: int


class _Machine(TypedDict, total=False):
    cpus: float | str | None
    memory: int | str | None
    ephemeral_storage: int | str | None
    isolation: Literal["container", "gvisor", "kata", "firecracker", "wasm"] | None
    image: str | None
    writable_paths: Sequence[str] | None
    gpu: Gpu | None
    env: Strings | None
    checkpoint_id: str | None


class SandboxOptions(_Machine, total=False):
    template: str | None
    timeout_seconds: int | None
    idle_timeout_seconds: int | None
    on_expiry: Literal["stop", "pause"] | None
    metadata: Strings | None
    private: bool | None
    egress: Egress | None
    budget: Budget | None
    wait: bool | None
    queue: bool | None
    queue_timeout_seconds: int | None


class TemplateOptions(_Machine, total=False):
    description: str | None
    pool_size: int | None
    setup: Command | None
    build_secrets: Sequence[str] | None
    build_egress: Egress | None
    build_timeout_seconds: int | None


class CommandOptions(TypedDict, total=False):
    """`timeout` is in seconds. By default it is ten minutes."""

    working_dir: str | None
    env: Strings | None
    timeout: float | None
    stdin: str | bytes | None


class SessionBudget(TypedDict, total=False):
    cost_cap_cents: int
    iteration_limit: int
    duration_limit_seconds: int


class Rotation(TypedDict, total=False):
    interval_seconds: int
    preserve_files: bool


class SessionOptions(TypedDict, total=False):
    name: str | None
    description: str | None
    budget: SessionBudget | None
    rotation: Rotation | None
    on_end: Literal["stop", "pause", "keep"] | None
    grace_seconds: int | None
    working_dir: str | None
    custom_state: Mapping[str, Any] | None
    mcp_servers: Sequence[Mapping[str, Any]] | None


class WebhookOptions(TypedDict, total=False):
    events: str | Sequence[str] | None
    secret: str | None
    headers: Strings | None
    enabled: bool | None
    retry_count: int | None
    retry_delay_ms: int | None
    timeout_ms: int | None
