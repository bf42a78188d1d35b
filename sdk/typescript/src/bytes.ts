/** What can be sent as bytes. Text is sent as UTF-8. */
export type Content = string | Uint8Array | Blob | ReadableStream<Uint8Array> | Chunks;
export type Chunks = AsyncIterable<Uint8Array | string>;

export function toBytes(data: string | Uint8Array): Uint8Array {
  return typeof data === "string" ? new TextEncoder().encode(data) : data;
}

/** Keeps a byte order mark, so that text which is written back is unchanged. */
export function toText(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}

export function toBase64(bytes: Uint8Array): string {
  const mostArguments = 8192;
  let binary = "";
  for (let start = 0; start < bytes.length; start += mostArguments) {
    binary += Reflect.apply(
      String.fromCharCode,
      null,
      bytes.subarray(start, start + mostArguments),
    );
  }
  return btoa(binary);
}

export function fromBase64(text: string): Uint8Array {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

export async function collect(stream: ReadableStream<Uint8Array>): Promise<Uint8Array> {
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Reads nothing from `source` before it is read itself. */
export function readable(
  source: Pick<AsyncIterator<Uint8Array | string>, "next">,
  cancel: () => void = () => {},
): ReadableStream<Uint8Array> {
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await source.next();
        if (done) controller.close();
        else controller.enqueue(toBytes(value));
      },
      cancel,
    },
    { highWaterMark: 0 },
  );
}
