"""What calls return. Fields are named as in the HTTP API, whose OpenAPI file describes each."""

from __future__ import annotations

import base64
from datetime import datetime
from typing import Any, Literal

from ._model import Model as Model

Json = dict[str, Any]
Outcome = Literal["exited", "signaled", "timed_out", "killed", "out_of_memory", "unknown"]
ProcessStatus = Literal["running", "exited", "killed", "timed_out", "lost"]
SessionStatus = Literal[
    "pending", "running", "rotating", "paused", "completed", "failed", "cancelled"
]


# Sandboxes


class Gpu(Model):
    count: int
    type: str | None


class StartupMetrics(Model):
    warm: bool
    total_ms: float
    pod_creation_ms: float
    pod_ready_ms: float
    phases: list[Json]


class SandboxBudget(Model):
    max_cost_cents: int | None
    max_runtime_seconds: int | None
    on_exhausted: str
    exhausted_at: datetime | None
    exhausted_reason: str | None


class Failure(Model):
    code: str
    message: str


class SandboxInfo(Model):
    sandbox_id: str
    org_id: str
    session_id: str
    status: Literal["creating", "running", "paused"]
    created_at: datetime
    expires_at: datetime
    cpus: str
    memory: str
    ephemeral_storage: str
    isolation: str
    image: str
    writable_paths: list[str] | None
    gpu: Gpu | None
    resource_class: str
    metadata: dict[str, str]
    private: bool
    idle_timeout_seconds: int | None
    pod_ip: str | None
    startup_metrics: StartupMetrics | None
    on_expiry: str | None
    pausing: bool | None
    pause_error: Failure | None
    paused_at: datetime | None
    resumed_at: datetime | None
    template: str | None
    budget: SandboxBudget | None


class QueuedRequest(Model):
    request_id: str
    status: Literal["queued", "completed", "failed", "expired", "cancelled"]
    user_id: str
    created_at: datetime
    expires_at: datetime
    position: int | None
    waits_for: str | None
    finished_at: datetime | None
    response_status: int | None
    response: Json | None


class Tunnel(Model):
    id: str
    sandbox_id: str
    url: str
    token: str | None
    port: int
    all_ports: bool | None
    public: bool
    created_at: datetime
    expires_at: datetime


# Commands


class ExecResult(Model):
    """A finished command. Its text has U+FFFD for bytes that are not UTF-8."""

    execution_id: str
    exit_code: int
    outcome: Outcome
    duration_ms: int
    stdout: str
    stderr: str
    truncated: bool

    def __init__(self, raw: Json, exact: tuple[bytes, bytes] | None = None) -> None:
        super().__init__(raw)
        self._exact = exact or (self.stdout.encode(), self.stderr.encode())

    @property
    def stdout_bytes(self) -> bytes:
        return self._exact[0]

    @property
    def stderr_bytes(self) -> bytes:
        return self._exact[1]


class OutputEvent(Model):
    """A piece of output. `data` never splits a character, and `data_bytes` is exact."""

    type: Literal["stdout", "stderr"]
    data: str
    data_bytes: bytes


class ExitEvent(Model):
    type: Literal["exit"]
    code: int
    outcome: Outcome
    duration_ms: int
    truncated: bool


class AttachedEvent(Model):
    type: Literal["attached"]
    stdout_offset: int
    stderr_offset: int


CommandEvent = OutputEvent | ExitEvent | AttachedEvent


class ProcessOutput(Model):
    stdout_bytes: int
    stderr_bytes: int


class ProcessInput(Model):
    open: bool
    bytes: int


class TerminalSize(Model):
    cols: int
    rows: int


class Process(Model):
    process_id: str
    name: str | None
    command: list[str]
    command_truncated: bool
    restart: str
    working_dir: str | None
    background: bool
    pid: int
    status: ProcessStatus
    outcome: Outcome | None
    exit_code: int | None
    last_error: str | None
    log_open: bool
    started_at: datetime
    ended_at: datetime | None
    duration_ms: int
    log: ProcessOutput
    stdin: ProcessInput
    pty: TerminalSize | None
    bytes_written: int | None


class Logs(Model):
    process_id: str
    stream: Literal["stdout", "stderr"]
    status: ProcessStatus
    data: bytes
    offset: int
    next_offset: int
    end_offset: int
    log_open: bool
    eof: bool
    truncated: bool


# Files


class Written(Model):
    path: str
    size: int


class DirectoryTransfer(Model):
    """`skipped` counts the special files and unsafe links that were left out."""

    path: str
    size: int
    entries: int
    skipped: int


class Entry(Model):
    name: str
    path: str
    type: Literal["file", "directory"]
    kind: str
    link_target: str | None
    size: int
    uid: int
    gid: int
    mode: str
    modified_at: datetime
    skipped: bool | None


class WatchEvent(Model):
    type: Literal["ready", "create", "modify", "attributes", "delete", "rename", "overflow"]
    path: str
    name: str | None
    is_directory: bool | None
    old_name: str | None
    old_path: str | None
    method: str | None
    recursive: bool | None
    reason: str | None


# REPL


class ReplLanguage(Model):
    language: str
    kernel: str
    display_name: str


class ReplSession(Model):
    id: str
    language: str
    kernel: str
    status: Literal["starting", "idle", "busy", "dead"]
    cwd: str
    default: bool
    warm: bool
    execution_count: int
    created_at: datetime


class CellOutput(Model):
    output_type: Literal["stream", "execute_result", "display_data", "error"]
    name: str | None
    text: str | None
    data: Json | None
    metadata: Json | None
    execution_count: int | None
    ename: str | None
    evalue: str | None
    traceback: list[str] | None


class CellResult(Model):
    session_id: str
    execution_id: str
    status: Literal["ok", "error", "timed_out"]
    execution_count: int
    truncated: bool
    restarted: bool
    duration_ms: int
    outputs: list[CellOutput]

    @property
    def text(self) -> str:
        """What a notebook would show as text: prints, values and tracebacks."""
        return "".join(_text_of(output) for output in self.outputs)

    @property
    def images(self) -> list[bytes]:
        """Its figures, as PNG files."""
        figures = ((output.data or {}).get("image/png") for output in self.outputs)
        return [base64.b64decode(figure) for figure in figures if figure]


def _text_of(output: CellOutput) -> str:
    if output.output_type == "error":
        return "\n".join(output.traceback or [f"{output.ename}: {output.evalue}"]) + "\n"
    if output.data and "text/plain" in output.data:
        return f"{output.data['text/plain']}\n"
    return output.text or ""


class CellEvent(Model):
    type: Literal["start", "output", "update_output", "clear_output", "result"]
    session_id: str | None
    execution_id: str | None
    output: CellOutput | None
    display_id: str | None
    wait: bool | None
    status: str | None
    execution_count: int | None
    truncated: bool | None
    restarted: bool | None
    duration_ms: int | None


# Desktop


class Screenshot(Model):
    image: bytes
    format: str
    width: int
    height: int


class Point(Model):
    x: int
    y: int


class Screen(Model):
    width: int
    height: int
    cursor: Point


# Git


class GitCloned(Model):
    url: str
    path: str
    branch: str | None
    commit: str | None


class GitCommitted(Model):
    committed: bool
    branch: str | None
    commit: str | None


class GitPushed(Model):
    url: str
    branch: str
    commit: str
    pushed: bool


class PullRequest(Model):
    created: bool
    number: int
    url: str
    provider: str
    head: str
    base: str


# MCP


class McpServer(Model):
    name: str
    status: Literal["starting", "running", "exited", "failed", "suspended"]
    exit_code: int | None
    error: str | None
    preset: str | None
    command: str | list[str]
    working_dir: str | None
    env_names: list[str]
    secrets: list[str]
    endpoint: str
    process_id: str
    created_at: datetime
    started_at: datetime
    protocol_version: str | None
    server_info: Json | None


class McpLogs(Model):
    name: str
    process_id: str
    stream: str
    logs: str
    offset: int
    next_offset: int


class McpPreset(Model):
    name: str
    description: str
    publisher: str
    package: str
    command: list[str]
    args: list[str] | None
    env: dict[str, str] | None
    secrets: list[Json]
    hosts: list[str]
    timeout: int | None
    install: Json


class McpTool(Model):
    name: str
    description: str | None
    inputSchema: Json


class ToolResult(Model):
    content: list[Json]
    isError: bool
    structuredContent: Any
    execution_id: str | None
    exit_code: int | None
    outcome: Outcome | None
    duration_ms: int | None
    stderr: str | None
    truncated: bool | None


# Checkpoints, templates and artifacts


class Checkpoint(Model):
    id: str
    sandbox_id: str
    org_id: str
    name: str
    description: str | None
    metadata: dict[str, str] | None
    created_at: datetime
    size: int
    file_count: int
    stored_bytes: int
    checksum: str
    include_env: bool
    include_paths: list[str]
    exclude_paths: list[str]
    skipped_count: int
    skipped: list[Json]
    changed_count: int
    changed: list[Json]


class Restored(Model):
    checkpoint_id: str
    env_restored: bool


class Change(Model):
    path: str
    change: Literal["added", "modified", "deleted"]
    kind: str
    size: int | None


class TemplateBuild(Model):
    id: str
    number: int
    status: Literal["queued", "building", "succeeded", "failed"]
    started_by: str
    steps_done: int
    created_at: datetime
    finished_at: datetime | None
    error: Failure | None


class Template(Model):
    name: str
    description: str | None
    builtin: bool
    status: Literal["building", "ready", "failed"]
    cpus: str | None
    memory: str | None
    ephemeral_storage: str | None
    isolation: str | None
    image: str | None
    writable_paths: list[str] | None
    gpu: Gpu | None
    checkpoint_id: str | None
    setup: list[str] | None
    env_names: list[str]
    build_secrets: list[str] | None
    build_egress: Json | None
    build_timeout_seconds: int | None
    needs_programs: list[str] | None
    pool_size: int | None
    pool_ready: int | None
    pool_error: str | None
    latest_build: TemplateBuild | None
    serving_build: TemplateBuild | None
    created_by: str | None
    created_at: datetime | None
    updated_at: datetime | None


class TemplateLog(Model):
    build_id: str
    status: str
    data: str
    offset: int
    next_offset: int
    truncated: bool
    eof: bool


class TemplateLogEvent(Model):
    type: Literal["log", "end"]
    data: str | None
    offset: int | None
    next_offset: int | None
    truncated: bool | None
    status: str | None


class Artifact(Model):
    id: str
    sandbox_id: str
    org_id: str
    path: str
    content_type: str
    metadata: dict[str, str]
    created_at: datetime
    expires_at: datetime | None
    remote_path: str
    size: int
    checksum: str


class ArtifactUrl(Model):
    url: str
    expires_at: datetime


class ArtifactPart(Model):
    part_number: int
    size: int
    checksum: str


class ArtifactUpload(Model):
    id: str
    sandbox_id: str
    org_id: str
    path: str
    content_type: str
    metadata: dict[str, str]
    created_at: datetime
    expires_at: datetime
    max_part_size: int
    parts: list[ArtifactPart]


# Secrets, egress and access


class Secret(Model):
    id: str
    name: str
    scope: str
    hosts: list[str] | None
    placeholder: str | None
    allowed_sandbox_patterns: list[str] | None
    expires_at: datetime | None
    created_at: datetime
    updated_at: datetime


class SecretAccess(Model):
    id: str
    accessed_at: datetime
    secret_id: str
    name: str
    sandbox_id: str
    user_id: str | None
    key_id: str | None
    reason: str
    host: str | None
    bound: bool


class EgressPolicy(Model):
    default: Literal["allow", "deny"]
    allow: list[str]
    deny: list[str]
    configured: bool | None


class Role(Model):
    user_id: str
    email: str
    role: Literal["viewer", "operator", "owner"]
    creator: bool


class AuditEvent(Model):
    id: str
    timestamp: datetime
    org_id: str
    sandbox_id: str
    session_id: str
    user_id: str | None
    key_id: str | None
    request_id: str | None
    action: str
    resource: str
    outcome: Literal["success", "failure"]
    error_message: str | None
    duration: int | None
    details: Json


class AuditSummary(Model):
    total_events: int
    commands_executed: int
    files_written: int
    files_read: int
    secrets_accessed: int
    errors: int
    duration: int


class Rule(Model):
    id: str
    name: str
    target: Literal["command", "file"]
    pattern: str
    action: Literal["block", "record", "off"]
    builtin: bool
    created_at: datetime | None


class RuleMatch(Model):
    rule_id: str | None
    name: str | None
    action: str
    offset: int
    undecided: bool


class RuleTrial(Model):
    blocked: bool
    matches: list[RuleMatch]


# Identity


class User(Model):
    id: str
    email: str
    first_name: str | None
    last_name: str | None
    role: Literal["admin", "member"]
    has_password: bool
    has_sso: bool
    created_at: datetime


class Organization(Model):
    id: str
    name: str
    slug: str
    plan: str


class Login(Model):
    token: str
    expires_at: datetime
    user: User
    organization: Organization


class Credential(Model):
    kind: Literal["api_key", "token"]
    key_id: str | None
    scopes: list[str]
    expires_at: datetime | None


class Caller(Model):
    user: User
    organization: Organization
    credential: Credential


class FirstUser(Model):
    id: str
    email: str
    role: str


class FirstKey(Model):
    id: str
    key: str
    key_prefix: str
    name: str


class Account(Model):
    organization: Organization
    user: FirstUser
    api_key: FirstKey


class Invitation(Model):
    id: str
    email: str
    role: str
    invited_by: str
    created_at: datetime
    expires_at: datetime


class NewInvitation(Model):
    invitation: Invitation
    token: str


class ApiKey(Model):
    id: str
    name: str
    key_prefix: str
    user_id: str
    scopes: list[str]
    created_at: datetime
    last_used_at: datetime | None
    expires_at: datetime | None


class NewApiKey(Model):
    api_key: ApiKey
    key: str


class Ticket(Model):
    ticket: str
    expires_at: datetime


class Health(Model):
    status: Literal["healthy", "degraded"]
    database: str
    redis: str
    runtime: Json | None
    service: str
    version: str
    timestamp: datetime


# Agent sessions


class AgentSession(Model):
    id: str
    organization_id: str
    org_name: str | None
    org_slug: str | None
    name: str | None
    description: str | None
    status: SessionStatus
    current_sandbox_id: str | None
    budget_config: dict[str, int]
    budget_consumed: dict[str, int]
    rotation: Json
    rotation_count: int
    total_exec_count: int
    context: Json
    on_end: str
    grace_seconds: int
    created_at: datetime
    last_activity_at: datetime
    started_at: datetime | None
    completed_at: datetime | None
    error_code: str | None
    error_message: str | None


class AgentSessionEvent(Model):
    id: str
    session_id: str
    sequence_number: int
    event_type: str
    event_subtype: str | None
    sandbox_id: str | None
    payload: Json
    duration_ms: int | None
    success: bool | None
    error_message: str | None
    created_at: datetime


class AgentSessionAttachment(Model):
    session: AgentSession
    events: list[AgentSessionEvent]
    has_more_events: bool
    calls: list[Json]


class AgentSessionSummary(Model):
    total: int
    by_status: dict[str, int]
    active_now: int
    rotations_last_hour: int
    avg_duration_seconds: int


class AgentSessionTool(Model):
    name: str
    source: str
    description: str
    input_schema: Json
    command: str | list[str] | None
    working_dir: str | None
    timeout: int | None
    server: str | None


class AgentSessionTools(Model):
    tools: list[AgentSessionTool]
    unavailable_servers: list[Json]


# Events


class Event(Model):
    """`id` is where `Client.events` can resume."""

    id: str
    type: str
    timestamp: datetime
    org_id: str
    sandbox_id: str | None
    user_id: str | None
    request_id: str | None
    audit_id: str
    outcome: str | None
    data: Json


class Webhook(Model):
    id: str
    url: str
    events: str | list[str]
    enabled: bool
    header_names: list[str]
    retry_count: int
    retry_delay_ms: int
    timeout_ms: int
    created_at: datetime
    secret: str | None
    signing_secret: str | None


class WebhookDelivery(Model):
    id: str
    webhook_id: str
    event: str
    event_id: str
    status: Literal["pending", "success", "failed"]
    attempts: int
    created_at: datetime
    next_attempt_at: datetime | None
    last_attempt_at: datetime | None
    duration_ms: int | None
    response_status: int | None
    error: str | None
    payload: Json | None


# Usage and billing


class CpuUsage(Model):
    used_seconds: float
    recent_cores: float
    recent_percent: float
    window_ms: int
    limit_cores: float
    source: str


class MemoryUsage(Model):
    used_bytes: int
    cache_bytes: int
    peak_bytes: int | None
    limit_bytes: int
    oom_kills: int
    source: str


class DiskUsage(Model):
    used_bytes: int | None
    sampled_at: datetime | None
    limit_bytes: int


class Usage(Model):
    sandbox_id: str
    sampled_at: datetime
    cpu: CpuUsage
    memory: MemoryUsage
    disk: DiskUsage
    processes: int


class SandboxCost(Model):
    sandbox_id: str
    total_cents: float
    cost_micros: int
    runtime_ms: int
    compute: Json
    storage: Json
    network: Json
    llm: Json
    budget: SandboxBudget
    quantities: dict[str, int]


class UsagePeriod(Model):
    period_start: datetime
    period_end: datetime
    cpu_hours: float
    memory_gb_hours: float
    storage_gb_hours: float
    network_gb: float
    sandbox_creations: int
    quantities: dict[str, int]
    cost_micros: int


class CurrentUsage(UsagePeriod):
    estimated_cost_cents: int
    breakdown: dict[str, int]


class UsageHistory(Model):
    granularity: str
    start_date: datetime
    end_date: datetime
    data: list[UsagePeriod]


class Price(Model):
    dimension: str
    unit: str
    price_micros: int


class PriceList(Model):
    currency: str
    prices: list[Price]


class Subscription(Model):
    id: str
    status: str
    plan: str
    current_period_start: datetime
    current_period_end: datetime
    cancel_at_period_end: bool


class BillingAccount(Model):
    plan: str
    exempt: bool
    credit: dict[str, int]
    subscription: Subscription | None
    available_plans: list[str]


class Invoice(Model):
    id: str
    number: str | None
    status: str
    currency: str | None
    amount_due: int
    amount_paid: int
    created: datetime
    period_start: datetime
    period_end: datetime
    pdf_url: str | None
    hosted_url: str | None
