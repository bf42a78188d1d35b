import { fromBase64, toBase64, toBytes, toText } from "./bytes.js";
import type { CommandEvent } from "./commands.js";
import { EventStream } from "./event-stream.js";
import type * as Api from "./generated/api.js";
import { type CreateOptions, Sandboxes } from "./sandbox.js";
import type { ClientOptions } from "./settings.js";
import {
  type CallOptions,
  callOf,
  type Ids,
  type Operation,
  type Options,
  type Reply,
  Transport,
} from "./transport.js";

export interface FlatClientOptions extends Pick<ClientOptions, "maxRetries" | "fetch"> {
  /** By default `EMBERPOD_URL`, else the local stack. */
  baseUrl?: string | undefined;
  /** By default `EMBERPOD_API_KEY`. */
  authToken?: string | undefined;
  /** Ignored, since the key names its organization. */
  orgId?: string | undefined;
  /** The milliseconds that each call but a stream may take. By default there is no limit. */
  timeout?: number | undefined;
}

/** The basic calls, by a sandbox's id and with the API's own requests and replies. */
export class FlatClient {
  readonly #api: Transport;
  readonly #timeout: number | undefined;

  constructor({ baseUrl, authToken, timeout, maxRetries, fetch }: FlatClientOptions = {}) {
    this.#api = new Transport({ url: baseUrl, apiKey: authToken, maxRetries, fetch });
    this.#timeout = timeout;
  }

  async create(request: CreateOptions = {}): Promise<Api.Sandbox> {
    const sandboxes = new Sandboxes(this.#api);
    return (await this.#timed((timed) => sandboxes.create({ ...request, ...timed }), request)).info;
  }

  get(id: string): Promise<Api.Sandbox> {
    return this.#call("getSandbox", [id], {});
  }

  status(id: string): Promise<Api.StatusReport> {
    return this.#call("getSandboxStatus", [id], {});
  }

  async list(): Promise<Api.Sandbox[]> {
    const sandboxes = await this.#timed((timed) => new Sandboxes(this.#api).list(timed).toArray());
    return sandboxes.map((sandbox) => sandbox.info);
  }

  execute(id: string, request: Options<"execute", "stream">): Promise<Api.ExecResult> {
    return this.#call("execute", [id], request);
  }

  executeStream(id: string, request: Options<"execute", "stream">): EventStream<CommandEvent> {
    return new EventStream(this.#api, callOf("execute", [id], { ...request, stream: true }), {
      last: "exit",
    });
  }

  /** Kills a command and its descendants. */
  kill(id: string, executionId: string): Promise<Api.Process> {
    return this.#call("killProcess", [id, executionId], {});
  }

  writeFile(id: string, path: string, data: string | Uint8Array): Promise<Api.Written> {
    const content = toBase64(toBytes(data));
    return this.#call("writeFile", [id], { path, content, encoding: "base64" });
  }

  /** As text. */
  async readFile(id: string, path: string): Promise<string> {
    return toText(fromBase64((await this.#call("readFile", [id], { path })).content));
  }

  extend(id: string, seconds: number): Promise<Api.Sandbox> {
    return this.#call("extendSandbox", [id], { additional_seconds: seconds });
  }

  stop(id: string): Promise<Api.Stopped> {
    return this.#call("stopSandbox", [id], {});
  }

  delete(id: string): Promise<Api.Stopped> {
    return this.#call("deleteSandbox", [id], {});
  }

  #call<K extends Operation>(operation: K, ids: Ids<K>, options: Options<K>): Promise<Reply<K>> {
    return this.#timed(
      (timed) => this.#api.call(operation, ids, { ...options, ...timed }),
      options,
    );
  }

  async #timed<T>(
    call: (options: CallOptions) => Promise<T>,
    { signal }: CallOptions = {},
  ): Promise<T> {
    if (!this.#timeout) return call({ signal });
    const limit = AbortSignal.timeout(this.#timeout);
    // In Node 20, `any` lets a timeout that has no listener be collected, and it never fires.
    const keep = () => {};
    limit.addEventListener("abort", keep);
    try {
      return await call({ signal: signal ? AbortSignal.any([limit, signal]) : limit });
    } finally {
      limit.removeEventListener("abort", keep);
    }
  }
}
