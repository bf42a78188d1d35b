import { type Content, fromBase64 } from "./bytes.js";
import type { Command, CommandEvent } from "./commands.js";
import { ignoring } from "./errors.js";
import { EventStream } from "./event-stream.js";
import type * as Api from "./generated/api.js";
import { byOffset, type Listing, type ListOptions, list } from "./pages.js";
import {
  type CallOptions,
  callOf,
  type Options,
  SandboxResource,
  type Transport,
} from "./transport.js";

export type Logs = Omit<Api.Logs, "data"> & { data: Uint8Array };

/** Background processes. The `execution_id` of a command is a process's id too. */
export class Processes extends SandboxResource {
  start(command: Command, options: Options<"startProcess", "command"> = {}): Promise<Api.Process> {
    return this.api.call("startProcess", [this.sandboxId], { ...options, command });
  }

  get(id: string, options: CallOptions = {}): Promise<Api.Process> {
    return this.api.call("getProcess", [this.sandboxId, id], options);
  }

  list(options: ListOptions<"listProcesses"> = {}): Listing<Api.Process> {
    return list(this.api, "listProcesses", [this.sandboxId], options, (page) =>
      byOffset(page.processes, page),
    );
  }

  /** A range of what it has written so far. */
  async logs(id: string, options: Options<"getLogs"> = {}): Promise<Logs> {
    const logs = await this.api.call("getLogs", [this.sandboxId, id], options);
    return { ...logs, data: fromBase64(logs.data) };
  }

  /** Its output, by default from the start, and then its exit. */
  stream(id: string, options: Options<"streamProcess"> = {}): EventStream<CommandEvent> {
    return new EventStream(this.api, callOf("streamProcess", [this.sandboxId, id], options), {
      last: "exit",
    });
  }

  /** Gives the process once it has ended. */
  async wait(id: string, options: CallOptions = {}): Promise<Api.Process> {
    for await (const _ of this.stream(id, { ...options, from: "now" }));
    return this.get(id, options);
  }

  /** Needs `stdin_open` at the start, or a terminal. */
  stdin(id: string, data: Content, options: Options<"writeStdin"> = {}): Promise<Api.Process> {
    return this.api.call("writeStdin", [this.sandboxId, id], options, data);
  }

  /** @param name Such as `"TERM"`, or a number. */
  async signal(
    id: string,
    name: string | number,
    options: Options<"signalProcess", "signal"> = {},
  ): Promise<Api.Process> {
    // The field `signal` shares its name with the option that aborts a call.
    const json: Api.SignalRequest = { signal: name, target: options.target };
    return this.api.json({
      ...callOf("signalProcess", [this.sandboxId, id], options as never),
      json,
    });
  }

  resize(id: string, size: Options<"resizeTerminal">): Promise<Api.Process> {
    return this.api.call("resizeTerminal", [this.sandboxId, id], size);
  }

  /** Kills it and its descendants. Its record and output stay. */
  kill(id: string, options: CallOptions = {}): Promise<Api.Process> {
    return this.api.call("killProcess", [this.sandboxId, id], options);
  }
}

/** A process on a terminal. Leaving its scope kills it. */
export class Terminal implements AsyncDisposable {
  readonly #api: Transport;
  readonly #sandboxId: string;
  readonly #processes: Processes;
  #typing: Promise<unknown> = Promise.resolve();

  constructor(
    api: Transport,
    sandboxId: string,
    readonly id: string,
  ) {
    this.#api = api;
    this.#sandboxId = sandboxId;
    this.#processes = new Processes(api, sandboxId);
  }

  /** Types keys. They arrive in the order of the calls, awaited or not. */
  async write(keys: string | Uint8Array): Promise<void> {
    const written = this.#typing.then(() => this.#processes.stdin(this.id, keys));
    this.#typing = written.catch(() => {});
    await written;
  }

  /** The bytes for a terminal emulator, from the oldest that are kept, until the process ends. */
  output(options: Pick<Options<"streamProcess">, "from" | "signal"> = {}): EventStream<Uint8Array> {
    const call = callOf("streamProcess", [this.#sandboxId, this.id], {
      from: "oldest",
      ...options,
      encoding: "base64",
    });
    return new EventStream(this.#api, call, {
      last: "exit",
      convert: (event: CommandEvent) =>
        event.type === "stdout" ? fromBase64(event.data) : undefined,
    });
  }

  async resize(size: Options<"resizeTerminal">): Promise<void> {
    await this.#processes.resize(this.id, size);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#processes
      .kill(this.id)
      .catch(ignoring("SANDBOX_NOT_FOUND", "SANDBOX_NOT_RUNNING", "PROCESS_NOT_FOUND"));
  }
}
