import { Roles } from "./access.js";
import type { AgentSessionOptions } from "./agent-sessions.js";
import { SandboxArtifacts } from "./artifacts.js";
import { type Command, type CommandEvent, executeFields, type RunOptions } from "./commands.js";
import { Computer } from "./computer.js";
import { ConflictError, ignoring, ValidationError } from "./errors.js";
import { EventStream } from "./event-stream.js";
import { Files } from "./files.js";
import type * as Api from "./generated/api.js";
import { Git } from "./git.js";
import { McpServers } from "./mcp.js";
import { SandboxEgress, Tunnels } from "./network.js";
import { byOffset, type Listing, type ListOptions, list } from "./pages.js";
import { Processes, Terminal } from "./processes.js";
import { Queue } from "./queue.js";
import { Repl } from "./repl.js";
import { SandboxSecrets } from "./secrets.js";
import type { ClientOptions } from "./settings.js";
import { type CallOptions, callOf, type Options, Resource, Transport } from "./transport.js";

export type CreateOptions = Options<"createSandbox">;
export type TerminalOptions = Options<"startProcess", "pty" | "stdin_open"> &
  Api.StartRequest["pty"];

/** Leaving the scope of `await using` stops it. */
export class Sandbox implements AsyncDisposable {
  readonly id: string;
  /** As the server last described it. `refresh` asks again. */
  info: Api.Sandbox;
  readonly #api: Transport;

  /** Creates one through a client of its own. */
  static async create(options: CreateOptions & ClientOptions = {}): Promise<Sandbox> {
    const { url, apiKey, maxRetries, fetch, ...fields } = options;
    return new Sandboxes(new Transport({ url, apiKey, maxRetries, fetch })).create(fields);
  }

  /** Finds an existing one through a client of its own. */
  static async get(id: string, options: CallOptions & ClientOptions = {}): Promise<Sandbox> {
    return new Sandboxes(new Transport(options)).get(id, { signal: options.signal });
  }

  constructor(api: Transport, info: Api.Sandbox) {
    this.#api = api;
    this.id = info.sandbox_id;
    this.info = info;
  }

  get files(): Files {
    return new Files(this.#api, this.id);
  }

  get processes(): Processes {
    return new Processes(this.#api, this.id);
  }

  get repl(): Repl {
    return new Repl(this.#api, this.id);
  }

  get computer(): Computer {
    return new Computer(this.#api, this.id);
  }

  get git(): Git {
    return new Git(this.#api, this.id);
  }

  get mcp(): McpServers {
    return new McpServers(this.#api, this.id);
  }

  get tunnels(): Tunnels {
    return new Tunnels(this.#api, this.id);
  }

  get egress(): SandboxEgress {
    return new SandboxEgress(this.#api, this.id);
  }

  get artifacts(): SandboxArtifacts {
    return new SandboxArtifacts(this.#api, this.id);
  }

  get secrets(): SandboxSecrets {
    return new SandboxSecrets(this.#api, this.id);
  }

  get roles(): Roles {
    return new Roles(this.#api, this.id);
  }

  /** Gives the result whatever the exit code. */
  run(command: Command, options: RunOptions = {}): Promise<Api.ExecResult> {
    return this.#api.call("execute", [this.id], executeFields(command, options));
  }

  /** Starts the command at the first iteration, and gives its output and then its exit. */
  stream(command: Command, options: RunOptions = {}): EventStream<CommandEvent> {
    const fields = { ...executeFields(command, options), stream: true };
    return new EventStream(this.#api, callOf("execute", [this.id], fields), { last: "exit" });
  }

  /** Starts a shell, or `command`, on a terminal. */
  async terminal({ cols, rows, ...options }: TerminalOptions = {}): Promise<Terminal> {
    const started = await this.#api.call("startProcess", [this.id], {
      ...options,
      pty: { cols, rows },
    });
    return new Terminal(this.#api, this.id, started.process_id);
  }

  refresh(options: CallOptions = {}): Promise<Api.Sandbox> {
    return this.#keep(this.#api.call("getSandbox", [this.id], options));
  }

  /** What it uses of its CPUs, memory and disk. */
  usage(options: CallOptions = {}): Promise<Api.Usage> {
    return this.#api.call("getUsage", [this.id], options);
  }

  extend(seconds: number, options: CallOptions = {}): Promise<Api.Sandbox> {
    return this.#keep(
      this.#api.call("extendSandbox", [this.id], { ...options, additional_seconds: seconds }),
    );
  }

  /** Keeps its files, and ends its processes. */
  pause(options: Options<"pauseSandbox"> = {}): Promise<Api.Sandbox> {
    return this.#keep(this.#api.call("pauseSandbox", [this.id], options));
  }

  resume(options: Options<"resumeSandbox"> = {}): Promise<Api.Sandbox> {
    return this.#keep(this.#api.call("resumeSandbox", [this.id], options));
  }

  /** New sandboxes with its files. `await using` on the list stops them all. */
  async fork(options: Options<"forkSandbox"> = {}): Promise<Sandbox[] & AsyncDisposable> {
    const { sandboxes } = await this.#api.call("forkSandbox", [this.id], options);
    const forks = sandboxes.map((info) => new Sandbox(this.#api, info));
    return Object.assign(forks, {
      async [Symbol.asyncDispose]() {
        await Promise.all(forks.map((fork) => fork[Symbol.asyncDispose]()));
      },
    });
  }

  checkpoint(
    name: string,
    options: Options<"createCheckpoint", "name"> = {},
  ): Promise<Api.Checkpoint> {
    return this.#api.call("createCheckpoint", [this.id], { ...options, name });
  }

  restore(
    checkpointId: string,
    options: Options<"restoreCheckpoint", "checkpoint_id"> = {},
  ): Promise<Api.Operations["restoreCheckpoint"]["reply"]> {
    return this.#api.call("restoreCheckpoint", [this.id], {
      ...options,
      checkpoint_id: checkpointId,
    });
  }

  /** Go on with `client.agentSessions`. */
  async startAgentSession(
    options: Omit<AgentSessionOptions, "sandbox"> = {},
  ): Promise<Api.AgentSession> {
    return (await this.#api.call("sandboxAgentSessionStart", [this.id], options)).session;
  }

  /** Ends it, and deletes its files. One that has already ended is no error. */
  async stop(options: CallOptions = {}): Promise<void> {
    await this.#api.call("stopSandbox", [this.id], options).catch(ignoring("SANDBOX_NOT_FOUND"));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  async #keep(reply: Promise<Api.Sandbox>): Promise<Api.Sandbox> {
    this.info = await reply;
    return this.info;
  }
}

export class Sandboxes extends Resource {
  /** If the server queues the request, this waits for its turn, and an abort withdraws it. */
  async create(options: CreateOptions = {}): Promise<Sandbox> {
    const reply = await this.api.call("createSandbox", [], options);
    if ("sandbox_id" in reply) return new Sandbox(this.api, reply);
    try {
      return new Sandbox(
        this.api,
        await new Queue(this.api).wait(reply.request_id, { signal: options.signal }),
      );
    } catch (error) {
      if (options.signal?.aborted) await this.#withdraw(reply.request_id).catch(() => {});
      throw error;
    }
  }

  async get(id: string, options: CallOptions = {}): Promise<Sandbox> {
    return new Sandbox(this.api, await this.api.call("getSandbox", [id], options));
  }

  status(id: string, options: CallOptions = {}): Promise<Api.StatusReport> {
    return this.api.call("getSandboxStatus", [id], options);
  }

  list(options: ListOptions<"listSandboxes"> = {}): Listing<Sandbox> {
    return list(this.api, "listSandboxes", [], options, (page) =>
      byOffset(
        page.sandboxes.map((info) => new Sandbox(this.api, info)),
        page,
      ),
    );
  }

  /** Stops those that have all of this metadata, and gives their ids. */
  async stopMatching(
    metadata: Record<string, string>,
    options: CallOptions = {},
  ): Promise<string[]> {
    // A query leaves such a filter out, and more would then be stopped than was meant.
    const unset = Object.keys(metadata).find((name) => typeof metadata[name] !== "string");
    if (unset !== undefined) throw new ValidationError(`metadata.${unset} must be a string`);
    return (await this.api.call("stopSandboxes", [], { ...options, metadata })).sandbox_ids;
  }

  async #withdraw(requestId: string): Promise<void> {
    const queue = new Queue(this.api);
    try {
      await queue.cancel(requestId);
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
      await new Sandbox(this.api, await queue.wait(requestId)).stop();
    }
  }
}
