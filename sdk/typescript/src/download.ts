import { readable } from "./bytes.js";
import { ConflictError } from "./errors.js";
import type { Call, Transport } from "./transport.js";

/** A reply's bytes. If it is cut, they resume where the server allows it, and otherwise fail. */
export async function download(api: Transport, call: Call): Promise<ReadableStream<Uint8Array>> {
  const retries = api.newRetries();
  // Offsets count the bytes of the file, so no proxy may compress them.
  const open = (headers: Record<string, string>) =>
    api.open({ ...call, headers: { ...headers, "accept-encoding": "identity" } }, retries);
  const first = await open({});
  const version = first.headers.get("etag");
  const size = first.headers.has("content-length")
    ? Number(first.headers.get("content-length"))
    : undefined;
  let reader = (first.body as ReadableStream<Uint8Array>).getReader();
  let received = 0;

  async function resume(cause: unknown): Promise<void> {
    call.signal?.throwIfAborted();
    if (!version) throw api.lost(cause);
    await retries.after(api.lost(cause), call.signal);
    const response = await open({ range: `bytes=${received}-`, "if-range": version });
    reader = (response.body as ReadableStream<Uint8Array>).getReader();
    if (!response.headers.get("content-range")?.startsWith(`bytes ${received}-`)) {
      await reader.cancel();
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
        if (done && received < (size ?? 0) && !isCancelled) throw new Error("it ended early");
        if (done) return { done, value };
        received += value.length;
        retries.reset();
        return { value };
      } catch (error) {
        if (received === size || isCancelled) return { done: true, value: undefined };
        await resume(error);
        if (isCancelled) cancel();
      }
    }
  }

  let isCancelled = false;
  function cancel(): void {
    isCancelled = true;
    reader.cancel().catch(() => {});
  }

  return readable({ next }, cancel);
}
