import { ApiError, ConnectionError, errorFrom, factsOf } from "./errors.js";
import type * as Api from "./generated/api.js";
import type { Retries } from "./retry.js";
import { type Call, parseJson, type Transport } from "./transport.js";

/** The events that reach a caller: an error is thrown, and `done` ends the iteration. */
export type Delivered<E> = Exclude<E, Api.ErrorEvent | Api.DoneEvent>;

export interface StreamRules<E> {
  /** The event that opens every connection, and is delivered only once. */
  first?: string;
  /** The event after which nothing is missing. Resuming after it would repeat it. */
  last?: string;
  /** For a stream that has no ids, and so fails when it is cut. */
  cannotResume?: true;
  /** For a stream without an end, which moves on from a gateway that is stopping. */
  outlivesGateway?: true;
  lastEventId?: string | undefined;
  /** Changes an event, or drops it by giving nothing. */
  convert?: (event: never) => E | undefined;
}

interface Frame {
  id?: string;
  data?: string;
}

/** The messages of a server-sent stream. A heartbeat is one without data. */
async function* framesOf(body: ReadableStream<Uint8Array>): AsyncGenerator<Frame> {
  const decoder = new TextDecoder();
  let unfinished = "";
  let frame: Frame = {};
  for await (const chunk of body) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("id:")) frame.id = line.slice(3).trim();
      else if (line.startsWith("data:")) frame.data = (frame.data ?? "") + line.slice(5);
      else if (line === "" || line === "\r") {
        yield frame;
        frame = {};
      }
    }
  }
}

/** Events from the server, across cut connections. It can be iterated once. */
export class EventStream<E> implements AsyncIterable<E>, AsyncDisposable {
  /** The id of the command or the cell, once the stream is open. */
  executionId: string | undefined;
  /** Where the stream has come to. Keep it to resume later. */
  lastEventId: string | undefined;
  readonly #api: Transport;
  readonly #call: Call;
  readonly #rules: StreamRules<E>;
  readonly #retries: Retries;
  readonly #connection = new AbortController();
  readonly #abort = () => this.#connection.abort(this.#call.signal?.reason);
  readonly #events = this.#read();
  #response: Promise<Response> | undefined;

  constructor(api: Transport, call: Call, rules: StreamRules<E>) {
    this.#api = api;
    this.#call = call;
    this.#rules = rules;
    this.#retries = api.newRetries();
    this.lastEventId = rules.lastEventId;
  }

  [Symbol.asyncIterator](): AsyncIterator<E> {
    return this.#events;
  }

  /** Connects now, rather than at the first iteration. */
  async open(): Promise<this> {
    await this.#connect();
    return this;
  }

  /** Ends the iteration, even one that is waiting. A command runs on. */
  close(): void {
    this.#call.signal?.removeEventListener("abort", this.#abort);
    this.#connection.abort();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.close();
  }

  #connect(): Promise<Response> {
    this.#response ??= this.#request().catch((error) => {
      this.#call.signal?.removeEventListener("abort", this.#abort);
      throw error;
    });
    return this.#response;
  }

  async #request(): Promise<Response> {
    this.#call.signal?.throwIfAborted();
    this.#call.signal?.addEventListener("abort", this.#abort);
    const headers: Record<string, string> = {};
    if (this.executionId) headers["x-execution-id"] = this.executionId;
    if (this.lastEventId) headers["last-event-id"] = this.lastEventId;
    const call = { ...this.#call, headers, signal: this.#connection.signal };
    const response = await this.#api.open(call, this.#retries);
    if (!response.headers.get("content-type")?.startsWith("text/event-stream")) {
      await response.body?.cancel();
      throw new ApiError(`${response.url} answered with no stream of events`, factsOf(response));
    }
    this.executionId ??= response.headers.get("x-execution-id") ?? undefined;
    return response;
  }

  async *#read(): AsyncGenerator<E> {
    const { signal } = this.#connection;
    try {
      for (;;) {
        const interruption = yield* this.#readResponse(await this.#connect());
        if (!interruption) return;
        if (this.#rules.cannotResume) throw interruption;
        await this.#retries.after(interruption, signal);
        this.#response = undefined;
      }
    } catch (error) {
      this.#call.signal?.throwIfAborted();
      if (!signal.aborted) throw error;
    } finally {
      this.close();
    }
  }

  /** Returns why another connection is needed, or nothing at the stream's end. */
  async *#readResponse(response: Response) {
    const { first, last, outlivesGateway, convert = (event: E) => event } = this.#rules;
    const frames = framesOf(response.body as ReadableStream<Uint8Array>);
    let isComplete = false;
    try {
      for (;;) {
        const next = await frames.next().catch((error) => this.#api.lost(error));
        this.#connection.signal.throwIfAborted();
        if (next instanceof ConnectionError) return isComplete ? undefined : next;
        if (next.done) return isComplete ? undefined : this.#api.lost(new Error("it ended early"));

        const { id, data } = next.value;
        const event = data ? parseJson<{ type: string }>(data, response) : undefined;
        if (event?.type === "error") {
          const error = errorFrom(event as Api.ErrorEvent);
          if (outlivesGateway && error.status === 503) return error;
          throw error;
        }
        if (first && event?.type === first && this.lastEventId !== undefined) continue;
        // An event that only repeats the position, as one that opens a stream does, is no progress.
        if (id === undefined || id !== this.lastEventId) this.#retries.reset();
        this.lastEventId = id ?? this.lastEventId;
        if (!event) continue;
        isComplete ||= event.type === last || event.type === "done";
        const delivered = event.type === "done" ? undefined : convert(event as never);
        if (delivered) yield delivered;
      }
    } finally {
      await frames.return(undefined).catch(() => {});
    }
  }
}
