import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { inspect } from "node:util";
import {
  AgentRunner,
  type Api,
  ApiError,
  AuthenticationError,
  Client,
  ConnectionError,
  FlatClient,
  Sandbox,
  ValidationError,
} from "@emberpod/sdk";
import { all, first, serve, serveBox } from "./helpers.js";

const EVENTS = { "content-type": "text/event-stream" };
const frame = (event: object, id = "1") => `id: ${id}\ndata: ${JSON.stringify(event)}\n\n`;

test("fetch's own timeouts cut neither a long command nor a quiet stream", async () => {
  await using server = await serveBox(async (request, response) => {
    if (request.url?.endsWith("/stream")) response.writeHead(200, EVENTS).write(":\n\n");
    // Past the coarse timers of fetch.
    await setTimeout(2200);
    response.end(response.headersSent ? frame({ type: "exit" }) : '{"exit_code": 0}');
  });
  const box = await Sandbox.get("box", { ...server, maxRetries: 0 });
  const slots = [2, 1].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));
  const slot = slots.find((each) => each in globalThis) as symbol;
  const usual = Reflect.get(globalThis, slot);
  Reflect.set(globalThis, slot, new usual.constructor({ headersTimeout: 1, bodyTimeout: 1 }));
  const timedOut = (code: string) => (error: Error) => Object(error.cause).code === code;
  try {
    const [result, events] = await Promise.all([
      box.run("slow"),
      all(box.processes.stream("quiet")),
      assert.rejects(fetch(server.url), timedOut("UND_ERR_HEADERS_TIMEOUT")),
      assert.rejects(
        fetch(`${server.url}/stream`).then((reply) => reply.text()),
        timedOut("UND_ERR_BODY_TIMEOUT"),
      ),
    ]);
    assert.deepEqual([result, events], [{ exit_code: 0 }, [{ type: "exit" }]]);
  } finally {
    Reflect.set(globalThis, slot, usual);
  }
});

test("a stream that was never read is sent once the server is up", async () => {
  const gone = await serveBox(() => {});
  let attempts = 0;
  let back: AsyncDisposable | undefined;
  const { files } = await Sandbox.get("box", {
    ...gone,
    async fetch(url, init) {
      if (init.method === "PUT" && ++attempts === 2) {
        const port = Number(new URL(url).port);
        back = await serve(
          async (request, response) =>
            response.end(JSON.stringify({ path: (await request.toArray()).join("") })),
          port,
        );
      }
      return fetch(url, {
        ...init,
        headers: [...new Headers(init.headers), ["connection", "close"]],
      });
    },
  });
  await gone[Symbol.asyncDispose]();
  try {
    assert.equal((await files.write("file", new Blob(["whole"]).stream())).path, "whole");
  } finally {
    await back?.[Symbol.asyncDispose]();
  }
});

test("an exit is not repeated when the stream is cut just after it", async () => {
  await using server = await serveBox((_, response) =>
    response.writeHead(200, EVENTS).end(frame({ type: "exit" }).replaceAll("\n", "\r\n")),
  );
  const box = await Sandbox.get("box", server);
  assert.deepEqual(await all(box.stream("any")), [{ type: "exit" }]);
  await assert.rejects(all(await box.files.watch()), ConnectionError);
});

test("the event stream moves on from a gateway that stops, but not from a key that ended", async () => {
  const resumedFrom: unknown[] = [];
  await using server = await serve((request, response) => {
    const code =
      resumedFrom.push(request.headers["last-event-id"]) === 1
        ? "SERVICE_UNAVAILABLE"
        : "AUTH_INVALID_API_KEY";
    response
      .writeHead(200, EVENTS)
      .end(frame({ type: "position" }, "7") + frame({ type: "error", code, message: "over" }, "8"));
  });
  await assert.rejects(first(await new Client(server).events.stream()), AuthenticationError);
  assert.deepEqual(resumedFrom, [undefined, "7"]);
});

test("a waiting stream ends at close and throws at an abort, and its command runs on", async () => {
  await using box = await Sandbox.create();
  const abort = new AbortController();
  const closed = await box.stream("sleep 600", { signal: abort.signal }).open();
  const reading = all(closed);
  closed.close();
  assert.deepEqual(await reading, []);
  assert.deepEqual(getEventListeners(abort.signal, "abort"), []);

  const id = closed.executionId ?? "";
  const aborted = all(await box.processes.stream(id, { signal: abort.signal }).open());
  abort.abort(new RangeError("enough"));
  await assert.rejects(aborted, RangeError);
  assert.equal((await box.processes.get(id)).status, "running");
});

test("an abort ends the wait for a retry", async () => {
  await using server = await serve((_, response) =>
    response.writeHead(503, { "retry-after": "99999999" }).end(),
  );
  await assert.rejects(new Client(server).health({ signal: AbortSignal.timeout(200) }), {
    name: "TimeoutError",
  });
});

test("the flat client's timeout outlives a garbage collection", async () => {
  await using server = await serve(async (_, response) => {
    await setTimeout(1500, undefined, { ref: false });
    response.end("{}");
  });
  const flat = new FlatClient({ baseUrl: server.url, authToken: server.apiKey, timeout: 500 });
  const { signal } = new AbortController();
  await Promise.all([
    assert.rejects(flat.execute("box", { command: "any", signal }), { name: "TimeoutError" }),
    setTimeout(0).then(() => globalThis.gc?.()),
  ]);
});

test("AgentRunner kills an agent that it gives up on, or that floods it", async () => {
  await using box = await Sandbox.create();
  const script = `#!/bin/sh\nyes '{"type": "any"}' | head -n $EVENTS; sleep 600`;
  await box.files.write("claude", script, { mode: "755" });
  const runner = new AgentRunner({ sandbox: new FlatClient() });
  const task = (EVENTS: string) => ({
    prompt: "Go",
    sandbox: box.id,
    env: { PATH: "/workspace:/usr/bin:/bin", EVENTS },
  });
  const abort = new AbortController();
  const onEvent = () => abort.abort(new RangeError("enough"));
  await assert.rejects(runner.run({ ...task("1"), onEvent, signal: abort.signal }), RangeError);
  assert.deepEqual(await all(box.processes.list({ status: "running" })), []);
  await assert.rejects(runner.run(task("100001")), /more than 100000 events/);
  assert.deepEqual(await all(box.processes.list({ status: "running" })), []);
});

test("a page in place of the API is an error", async () => {
  await using server = await serveBox((_, response) => response.end("<h1>Welcome</h1>"));
  const box = await Sandbox.get("box", server);
  await assert.rejects(box.run("any"), ApiError);
  await assert.rejects(all(box.stream("any")), ApiError);
});

test("a proxy's 404 does not pass for a stop", async () => {
  await using server = await serveBox((_, response) => response.writeHead(404).end());
  await assert.rejects((await Sandbox.get("box", server)).stop(), { status: 404 });
});

test("invoices are paged by the last one's id", async () => {
  await using server = await serve((request, response) => {
    const isFirst = request.url === "/api/v1/billing/invoices?limit=1";
    response.end(
      JSON.stringify({ invoices: [{ id: isFirst ? "in_1" : request.url }], has_more: isFirst }),
    );
  });
  const invoices = await new Client(server).billing.invoices({ pageSize: 1 }).toArray();
  assert.match(invoices[1]?.id ?? "", /starting_after=in_1/);
});

test("bad settings are named, and the key is never shown", async () => {
  for (const url of ["localhost:8080", "127.0.0.1", "http://me:secret@127.0.0.1"]) {
    assert.throws(() => new Client({ url }), ValidationError);
  }
  const hides = (value: unknown) =>
    !inspect(value, { depth: 9, showHidden: true, getters: true }).includes("secret-key");
  assert.throws(
    () => new Client({ apiKey: "secret-key\nmore" }),
    (error) => error instanceof AuthenticationError && hides(error),
  );
  const client = new Client({ apiKey: "secret-key" });
  assert.ok(hides(client.sandboxes));
  await assert.rejects(client.sandboxes.create(), hides);
});

/** Never called: compiling it shows that the types are those of the API, and not `any`. */
export async function misuse(box: Sandbox, event: Api.StreamEvent) {
  // @ts-expect-error: the field is `timeout`
  await box.run("true", { timeoutMs: 1 });
  // @ts-expect-error: not one of the actions
  await box.computer.mouse({ action: "jump" });
  // @ts-expect-error: null while it runs
  (await box.processes.get("id")).exit_code.toFixed();
  // @ts-expect-error: only output has data
  return event.data;
}
