/// <reference lib="esnext.disposable" preserve="true" />
export {
  type AgentEvent,
  type AgentRun,
  AgentRunner,
  type AgentRunnerOptions,
  type AgentTask,
} from "./agent-runner.js";
export type { AgentSessionOptions } from "./agent-sessions.js";
export type { Content } from "./bytes.js";
export { Client, type RequestOptions } from "./client.js";
export type { Command, CommandEvent, RunOptions } from "./commands.js";
export type { Screenshot } from "./computer.js";
export {
  ApiError,
  AuthenticationError,
  ConflictError,
  ConnectionError,
  EmberpodError,
  NotFoundError,
  PermissionError,
  RateLimitError,
  ServerError,
  ValidationError,
} from "./errors.js";
export type { EventStream } from "./event-stream.js";
export type { EventOptions } from "./events.js";
export type { WatchEvent } from "./files.js";
export {
  FlatClient,
  FlatClient as StateSetSandbox,
  type FlatClientOptions,
} from "./flat-client.js";
export type * as Api from "./generated/api.js";
export type { Listing, ListOptions } from "./pages.js";
export type { Logs, Terminal } from "./processes.js";
export type { CellEvent } from "./repl.js";
export { type CreateOptions, Sandbox, type TerminalOptions } from "./sandbox.js";
export type { ClientOptions } from "./settings.js";
export type { BuildEvent } from "./templates.js";
export type { CallOptions, Options } from "./transport.js";
