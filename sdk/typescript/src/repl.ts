import { type Delivered, EventStream } from "./event-stream.js";
import type * as Api from "./generated/api.js";
import { type CallOptions, callOf, type Options, SandboxResource } from "./transport.js";

export type CellEvent = Delivered<Api.CellEvent>;
type DefaultCellOptions = Options<"runCode", "code" | "stream">;
type CellOptions = Options<"executeCell", "code" | "stream">;

/** Kernels with a state of their own. */
export class ReplSessions extends SandboxResource {
  create(options: Options<"createReplSession"> = {}): Promise<Api.ReplSession> {
    return this.api.call("createReplSession", [this.sandboxId], options);
  }

  async list(options: CallOptions = {}): Promise<Api.ReplSession[]> {
    return (await this.api.call("listReplSessions", [this.sandboxId], options)).sessions;
  }

  get(id: string, options: CallOptions = {}): Promise<Api.ReplSession> {
    return this.api.call("getReplSession", [this.sandboxId, id], options);
  }

  run(id: string, code: string, options: CellOptions = {}): Promise<Api.CellResult> {
    return this.api.call("executeCell", [this.sandboxId, id], { ...options, code });
  }

  stream(id: string, code: string, options: CellOptions = {}): EventStream<CellEvent> {
    const call = callOf("executeCell", [this.sandboxId, id], { ...options, code, stream: true });
    return new EventStream(this.api, call, { first: "start", last: "result" });
  }

  /** Ends the running cell, and keeps the state. */
  interrupt(id: string, options: CallOptions = {}): Promise<Api.ReplSession> {
    return this.api.call("interruptReplSession", [this.sandboxId, id], options);
  }

  restart(id: string, options: CallOptions = {}): Promise<Api.ReplSession> {
    return this.api.call("restartReplSession", [this.sandboxId, id], options);
  }

  async delete(id: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("deleteReplSession", [this.sandboxId, id], options);
  }
}

/** Jupyter kernels. `run` and `stream` use the language's default session. */
export class Repl extends SandboxResource {
  readonly sessions = new ReplSessions(this.api, this.sandboxId);

  /** Gives the result whether or not the code raised an error. */
  run(code: string, options: DefaultCellOptions = {}): Promise<Api.CellResult> {
    return this.api.call("runCode", [this.sandboxId], { ...options, code });
  }

  stream(code: string, options: DefaultCellOptions = {}): EventStream<CellEvent> {
    const call = callOf("runCode", [this.sandboxId], { ...options, code, stream: true });
    return new EventStream(this.api, call, { first: "start", last: "result" });
  }

  async languages(options: CallOptions = {}): Promise<Api.ReplLanguageList["languages"]> {
    return (await this.api.call("listReplLanguages", [this.sandboxId], options)).languages;
  }
}
