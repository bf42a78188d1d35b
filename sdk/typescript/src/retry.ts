const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 10_000;
/** A timer that is set for longer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const finish = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      if (signal?.aborted) reject(signal.reason);
      else resolve();
    };
    const timer = setTimeout(finish, Math.min(ms, LONGEST_TIMER_MS));
    signal?.addEventListener("abort", finish);
  });
}

/** The attempts that one call has left. A stream keeps them across its connections. */
export class Retries {
  #used = 0;
  readonly #most: number;

  constructor(most: number) {
    this.#most = most;
  }

  /** Waits until the next attempt is due, or throws `error` if there is none. */
  async after(error: { retryAfterMs: number | undefined }, signal?: AbortSignal): Promise<void> {
    if (!(this.#used < this.#most)) throw error;
    const backoff = Math.min(FIRST_WAIT_MS * 2 ** this.#used++, LONGEST_WAIT_MS);
    await sleep((error.retryAfterMs ?? 0) + backoff * (0.75 + Math.random() / 2), signal);
  }

  reset(): void {
    this.#used = 0;
  }
}

/** Slows to a rate that leaves the smallest plan half of its requests. */
export function pollDelay(attempt: number, signal: AbortSignal | undefined): Promise<void> {
  return sleep(Math.min(50 * 1.5 ** attempt, 2000), signal);
}
