import { type Chunks, type Content, readable } from "./bytes.js";

/** A function opens its bytes anew for each attempt. */
export type Source = Content | (() => Chunks);

/** A request's raw body, across the attempts to send it. */
export class Upload {
  /** What the source threw, which fetch reports as a failure of the network. */
  failure: { error: unknown } | undefined;
  readonly #source: Source;
  #chunks: AsyncIterator<Uint8Array | string> | undefined;
  #closes = 0;

  constructor(source: Source) {
    this.#source = source;
  }

  get isRepeatable(): boolean {
    return !this.#chunks || typeof this.#source === "function";
  }

  forAttempt(): RequestInit {
    this.close();
    const source = this.#source;
    if (typeof source === "string" || source instanceof Blob) return { body: source };
    if (ArrayBuffer.isView(source)) return { body: source as Uint8Array<ArrayBuffer> };

    const attempt = this.#closes;
    const next = async () => {
      // fetch may read on after an attempt's end, and would take bytes from the next attempt.
      if (attempt !== this.#closes) throw new Error("the attempt is over");
      try {
        this.#chunks ??= (typeof source === "function" ? source() : source)[Symbol.asyncIterator]();
        return await this.#chunks.next();
      } catch (error) {
        if (attempt === this.#closes) this.failure = { error };
        throw error;
      }
    };
    // Unless redirects are errors and there is no window, fetch keeps a copy of all that it sends.
    return { body: readable({ next }), duplex: "half", redirect: "error", window: null };
  }

  close(): void {
    this.#closes++;
    this.#chunks?.return?.().catch(() => {});
    this.#chunks = undefined;
  }
}
