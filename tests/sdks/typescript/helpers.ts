import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

export async function all<T>(source: AsyncIterable<T>): Promise<T[]> {
  const items = [];
  for await (const item of source) items.push(item);
  return items;
}

export async function first<T>(source: AsyncIterable<T>, fits = (_: T) => true): Promise<T> {
  for await (const item of source) if (fits(item)) return item;
  assert.fail("no item fits");
}

export async function eventually<T>(check: () => Promise<T | undefined | false>): Promise<T> {
  const deadline = AbortSignal.timeout(30_000);
  for (;;) {
    const result = await check();
    if (result) return result;
    await setTimeout(20, undefined, { signal: deadline });
  }
}

export async function scratch() {
  const path = await mkdtemp(join(tmpdir(), "emberpod-ts-"));
  return {
    at: (...names: string[]) => join(path, ...names),
    [Symbol.asyncDispose]: () => rm(path, { recursive: true }),
  };
}

/** A server on loopback. Its fields are a client's options. */
export async function serve(listener: RequestListener, port = 0) {
  const server = createServer(listener).listen(port, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    apiKey: "sk-for-the-mock",
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}

/** As `serve`, where the sandbox `box` exists and `listener` gets all other requests. */
export function serveBox(listener: RequestListener) {
  return serve((request, response) => {
    if (request.url === "/api/v1/sandbox/box") response.end('{"sandbox_id": "box"}');
    else listener(request, response);
  });
}
