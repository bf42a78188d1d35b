import { fromBase64, toBase64, toBytes, toText } from "./bytes.js";
import type { CommandEvent } from "./commands.js";
import { EventStream } from "./event-stream.js";
import type * as Api from "./generated/api.js";
import { type CreateOptions, Sandboxes } from "./sandbox.js";
import type { ClientOptions } from "./settings.js";
import { type CallOptions, callOf, type Options, Transport } from "./transport.js";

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
    return (await new Sandboxes(this.#api).create(this.#timed(request))).info;
  }

  get(id: string): Promise<Api.Sandbox> {
    return this.#api.call("getSandbox", [id], this.#timed({}));
  }

  status(id: string): Promise<Api.StatusReport> {
    return this.#api.call("getSandboxStatus", [id], this.#timed({}));
  }

  async list(): Promise<Api.Sandbox[]> {
    const sandboxes = await new Sandboxes(this.#api).list(this.#timed({})).toArray();
    return sandboxes.map((sandbox) => sandbox.info);
  }

  execute(id: string, request: Options<"execute", "stream">): Promise<Api.ExecResult> {
    return this.#api.call("execute", [id], this.#timed(request));
  }

  executeStream(id: string, request: Options<"execute", "stream">): EventStream<CommandEvent> {
    return new EventStream(this.#api, callOf("execute", [id], { ...request, stream: true }), {
      last: "exit",
    });
  }

  writeFile(id: string, path: string, data: string | Uint8Array): Promise<Api.Written> {
    const content = toBase64(toBytes(data));
    return this.#api.call("writeFile", [id], {
      ...this.#timed({}),
      path,
      content,
      encoding: "base64",
    });
  }

  /** As text. */
  async readFile(id: string, path: string): Promise<string> {
    const { content } = await this.#api.call("readFile", [id], { ...this.#timed({}), path });
    return toText(fromBase64(content));
  }

  extend(id: string, seconds: number): Promise<Api.Sandbox> {
    return this.#api.call("extendSandbox", [id], {
      ...this.#timed({}),
      additional_seconds: seconds,
    });
  }

  stop(id: string): Promise<Api.Stopped> {
    return this.#api.call("stopSandbox", [id], this.#timed({}));
  }

  delete(id: string): Promise<Api.Stopped> {
    return this.#api.call("deleteSandbox", [id], this.#timed({}));
  }

  #timed<T extends CallOptions>(options: T): T {
    if (!this.#timeout) return options;
    const signals = [AbortSignal.timeout(this.#timeout), options.signal ?? []].flat();
    return { ...options, signal: signals.length > 1 ? AbortSignal.any(signals) : signals[0] };
  }
}
