import { platform } from "#platform";
import {
  ApiError,
  ConnectionError,
  EmberpodError,
  factsOf,
  NotFoundError,
  refusalIn,
} from "./errors.js";
import type { Operations } from "./generated/api.js";
import { ROUTES } from "./generated/tables.js";
import { Retries } from "./retry.js";
import { type ClientOptions, findServer } from "./settings.js";
import { type Source, Upload } from "./upload.js";

export interface CallOptions {
  /** Gives up on the call. What it started in the sandbox runs on. */
  signal?: AbortSignal | undefined;
  /** In place of the random one, on the routes that take a key. */
  idempotencyKey?: string | undefined;
}

export type Operation = keyof Operations;
export type Ids<K extends Operation> = Operations[K]["ids"];
export type Reply<K extends Operation> = Operations[K]["reply"];
/** An operation's body or query, without the fields that its method takes as arguments. */
export type Options<K extends Operation, Taken extends keyof Fields<K> = never> = Omit<
  Fields<K>,
  Taken
> &
  CallOptions;
export type Fields<K extends Operation> = Operations[K]["fields"];

export interface Call extends CallOptions {
  method: string;
  /** From the server's root, and escaped. */
  path: string;
  query?: object | undefined;
  json?: unknown;
  body?: Source | undefined;
  headers?: Record<string, string>;
}

function segment(id: string): string {
  // A URL drops these however they are escaped, and would then name another route.
  if (!id || id === "." || id === "..") {
    throw new NotFoundError(`nothing has the id ${JSON.stringify(id)}`, { status: 404 });
  }
  return encodeURIComponent(id);
}

function queryPairs(fields: object, prefix = ""): string[] {
  return Object.entries(fields).flatMap(([name, value]) => {
    if (value === undefined || value === null) return [];
    const given = value instanceof Date ? value.toISOString() : value;
    if (typeof given === "object" && !Array.isArray(given)) return queryPairs(given, `${name}.`);
    return `${encodeURIComponent(prefix + name)}=${encodeURIComponent(String(given))}`;
  });
}

/** The request for an operation of the OpenAPI file. */
export function callOf<K extends Operation>(operation: K, ids: Ids<K>, options: Options<K>): Call {
  const { method, path, takesJson, takesKey } = ROUTES[operation];
  const { signal, idempotencyKey, ...rest } = options;
  const unused: string[] = [...ids];
  return {
    method,
    path: path.replace(/{\w+}/g, () => segment(unused.shift() ?? "")),
    [takesJson ? "json" : "query"]: rest,
    signal,
    idempotencyKey: takesKey ? (idempotencyKey ?? crypto.randomUUID()) : undefined,
  };
}

type NetworkFailure = Partial<Record<"message" | "code" | "syscall", string | undefined>> & {
  cause?: NetworkFailure;
  errors?: NetworkFailure[];
};

function rootCause(error: NetworkFailure): NetworkFailure {
  const inner = error.cause ?? error.errors?.[0];
  return inner ? rootCause(inner) : error;
}

function isSafeToRepeat(call: Call, error: EmberpodError): boolean {
  if (error.status === 429) return error.code === "RATE_LIMIT_EXCEEDED";
  const isIdempotent = call.method === "GET" || Boolean(call.idempotencyKey);
  if (!(error instanceof ConnectionError)) {
    return isIdempotent && [502, 503, 504].includes(error.status ?? 0);
  }
  const { syscall, code } = rootCause(Object(error));
  const neverConnected =
    syscall === "connect" || syscall === "getaddrinfo" || code === "UND_ERR_CONNECT_TIMEOUT";
  return isIdempotent || neverConnected;
}

export function parseJson<T>(text: string, response: Response): T {
  try {
    return JSON.parse(text);
  } catch {
    throw new ApiError(
      `${response.url} answered with something other than JSON`,
      factsOf(response),
    );
  }
}

/** Sends requests, and repeats those that it safely can. */
export class Transport {
  readonly url: string;
  readonly #key: string | undefined;
  readonly #maxRetries: number;
  readonly #fetch: NonNullable<ClientOptions["fetch"]>;

  constructor(options: ClientOptions) {
    const { url, key } = findServer(options);
    this.url = url;
    this.#key = key;
    this.#maxRetries = options.maxRetries ?? 4;
    this.#fetch = options.fetch ?? platform.fetch;
  }

  async call<K extends Operation>(
    operation: K,
    ids: Ids<K>,
    options: Options<K>,
    body?: Source,
  ): Promise<Reply<K>> {
    return this.json({ ...callOf(operation, ids, options), body });
  }

  json<T>(call: Call): Promise<T> {
    return this.#send(call, this.newRetries(), async (response) =>
      parseJson<T>(await response.text(), response),
    );
  }

  /** Gives a successful response, with its body still to be read. */
  open(call: Call, retries: Retries): Promise<Response> {
    return this.#send(call, retries, async (response) => response);
  }

  newRetries(): Retries {
    return new Retries(this.#maxRetries);
  }

  lost(cause: unknown): ConnectionError {
    const { message } = rootCause(Object(cause));
    return new ConnectionError(`the connection to ${this.url} failed: ${message}`, { cause });
  }

  #headersOf(call: Call): Headers {
    const headers = new Headers(call.headers);
    if (this.#key) headers.set("authorization", `Bearer ${this.#key}`);
    if (call.idempotencyKey) headers.set("idempotency-key", call.idempotencyKey);
    if (call.json !== undefined) headers.set("content-type", "application/json");
    if (call.body !== undefined) headers.set("content-type", "application/octet-stream");
    return headers;
  }

  async #send<T>(call: Call, retries: Retries, read: (response: Response) => Promise<T>) {
    const { method, path, signal } = call;
    const query = queryPairs(call.query ?? {}).join("&");
    const url = this.url + path + (query && (path.includes("?") ? "&" : "?") + query);
    const init = { method, headers: this.#headersOf(call), signal: signal ?? null };
    const source = call.json === undefined ? call.body : JSON.stringify(call.json);
    const upload = source === undefined ? undefined : new Upload(source);
    const fetch = this.#fetch;
    try {
      for (;;) {
        try {
          const response = await fetch(url, {
            ...init,
            redirect: "manual",
            ...upload?.forAttempt(),
          });
          if (!response.ok) throw await refusalIn(response);
          return await read(response);
        } catch (caught) {
          signal?.throwIfAborted();
          if (upload?.failure) throw upload.failure.error;
          const error = caught instanceof EmberpodError ? caught : this.lost(caught);
          if (!isSafeToRepeat(call, error) || upload?.isRepeatable === false) throw error;
          await retries.after(error, signal);
        }
      }
    } finally {
      upload?.close();
    }
  }
}

/** A group of an organization's operations. */
export abstract class Resource {
  constructor(protected readonly api: Transport) {}
}

/** A group of one sandbox's operations. */
export abstract class SandboxResource {
  constructor(
    protected readonly api: Transport,
    protected readonly sandboxId: string,
  ) {}
}
