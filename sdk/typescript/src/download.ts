import { readable } from "./bytes.js";
import { ApiError, ConflictError, factsOf, ValidationError } from "./errors.js";
import type { Call, Transport } from "./transport.js";

export interface ByteRange {
  /** The byte to start at, which must be in the file. */
  offset?: number | undefined;
  /** The most bytes to read, from 1. */
  length?: number | undefined;
}

const startsAt = (response: Response, offset: number) =>
  response.headers.get("content-range")?.startsWith(`bytes ${offset}-`);

/** A reply's bytes. If it is cut, they resume where the server allows it, and otherwise fail. */
export async function download(
  api: Transport,
  call: Call,
  { offset = 0, length, resumes = true }: ByteRange & { resumes?: boolean } = {},
): Promise<ReadableStream<Uint8Array>> {
  if (!Number.isSafeInteger(offset + (length ?? 0)) || offset < 0 || (length ?? 1) < 1) {
    throw new ValidationError("offset must be a whole number from 0, and length one from 1");
  }
  const retries = api.newRetries();
  const rangeFrom = (start: number) => `bytes=${start}-${length ? offset + length - 1 : ""}`;
  // Offsets count the bytes of the file, so no proxy may compress them.
  const open = (headers: Record<string, string>) =>
    api.open({ ...call, headers: { ...headers, "accept-encoding": "identity" } }, retries);

  const isPart = offset > 0 || length !== undefined;
  const first = await open(isPart ? { range: rangeFrom(offset) } : {});
  const version = first.headers.get("etag");
  const size = Number(first.headers.get("content-length") ?? Number.NaN);
  let reader = (first.body as ReadableStream<Uint8Array>).getReader();
  let received = 0;
  let isCancelled = false;

  function cancel(): void {
    isCancelled = true;
    reader.cancel().catch(() => {});
  }

  async function resume(cause: unknown): Promise<void> {
    call.signal?.throwIfAborted();
    if (!version || !resumes) throw api.lost(cause);
    await retries.after(api.lost(cause), call.signal);
    const response = await open({ range: rangeFrom(offset + received), "if-range": version });
    reader = (response.body as ReadableStream<Uint8Array>).getReader();
    if (isCancelled || !startsAt(response, offset + received)) {
      cancel();
      throw new ConflictError("the download was cut, and the file has changed since", {
        status: 409,
        code: "FILE_CHANGED",
      });
    }
  }

  async function next(): Promise<IteratorResult<Uint8Array>> {
    for (;;) {
      try {
        const { done, value } = await reader.read();
        if (done && received < size) throw new Error("it ended early");
        if (done) return { done, value };
        received += value.length;
        retries.reset();
        return { value };
      } catch (error) {
        if (received === size || isCancelled) return { done: true, value: undefined };
        await resume(error);
      }
    }
  }

  if (isPart && !startsAt(first, offset)) {
    cancel();
    throw new ApiError(`${first.url} answered with more than the range`, factsOf(first));
  }
  return readable({ next }, cancel);
}
