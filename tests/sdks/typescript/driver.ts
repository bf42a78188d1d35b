// Turns each line of JSON into one call of the SDK. ../README.md has the protocol.
import { createInterface } from "node:readline";
import * as sdk from "@emberpod/sdk";

type TextName =
  | "url"
  | "api_key"
  | "method"
  | "path"
  | "idempotency_key"
  | "checkpoint_id"
  | "sandbox"
  | "cwd"
  | "stdin"
  | "process"
  | "text"
  | "signal"
  | "content"
  | "local"
  | "source"
  | "destination"
  | "code"
  | "session"
  | "language"
  | "key"
  | "name"
  | "checkpoint"
  | "artifact"
  | "value";
type NumberName =
  | "max_retries"
  | "timeout_seconds"
  | "page_size"
  | "take"
  | "seconds"
  | "count"
  | "scale"
  | "x"
  | "y";
type Args = Record<TextName, string> &
  Record<NumberName, number> &
  Record<"queue" | "stdin_open" | "close" | "recursive", boolean> &
  Record<"env" | "metadata" | "query", Record<string, string>> & {
    command: sdk.Command;
    body: unknown;
    names: string[];
    scope: sdk.Api.Secret["scope"];
  };

const KINDS = {
  validation: sdk.ValidationError,
  authentication: sdk.AuthenticationError,
  permission: sdk.PermissionError,
  not_found: sdk.NotFoundError,
  conflict: sdk.ConflictError,
  rate_limit: sdk.RateLimitError,
  server: sdk.ServerError,
  api: sdk.ApiError,
  connection: sdk.ConnectionError,
};

let client = new sdk.Client();
const handles = new Map<string, sdk.Sandbox>();

function keep(sandbox: sdk.Sandbox): sdk.Api.Sandbox {
  handles.set(sandbox.id, sandbox);
  return sandbox.info;
}

function box({ sandbox }: Args): sdk.Sandbox {
  const handle = handles.get(sandbox);
  if (!handle) throw new Error(`no call has returned ${sandbox}`);
  return handle;
}

async function take<T>(source: AsyncIterable<T>, most?: number): Promise<T[]> {
  const items: T[] = [];
  for await (const item of source) if (items.push(item) === most) break;
  return items;
}

async function column<T>(source: AsyncIterable<T>, field: keyof T, most?: number) {
  return (await take(source, most)).map((item) => item[field]);
}

async function output(events: AsyncIterable<sdk.CommandEvent>, most?: number) {
  const seen = { stdout: "", stderr: "", exit_code: null as number | null };
  for (const event of await take(events, most)) {
    if (event.type === "stdout" || event.type === "stderr") seen[event.type] += event.data;
    if (event.type === "exit") seen.exit_code = event.code;
  }
  return seen;
}

async function scoped(): Promise<string> {
  try {
    await using sandbox = await client.sandboxes.create();
    throw new RangeError(sandbox.id);
  } catch (error) {
    if (error instanceof RangeError) return error.message;
    throw error;
  }
}

const paged = (a: Args) => ({ pageSize: a.page_size });

const CALLS: Record<string, (a: Args) => unknown> = {
  connect: (a) => {
    client = new sdk.Client({ url: a.url, apiKey: a.api_key, maxRetries: a.max_retries });
  },
  request: (a) =>
    client.request(a.method, a.path, {
      query: a.query,
      body: a.body,
      idempotencyKey: a.idempotency_key,
    }),
  create: async ({ timeout_seconds, env, metadata, checkpoint_id, queue }) =>
    keep(await client.sandboxes.create({ timeout_seconds, env, metadata, checkpoint_id, queue })),
  scoped,
  get: async (a) => keep(await client.sandboxes.get(a.sandbox)),
  pause: (a) => box(a).pause(),
  resume: (a) => box(a).resume(),
  list: (a) => column(client.sandboxes.list({ metadata: a.metadata, ...paged(a) }), "id", a.take),
  extend: (a) => box(a).extend(a.seconds),
  fork: async (a) => (await box(a).fork({ count: a.count })).map((fork) => keep(fork).sandbox_id),
  stop: (a) => box(a).stop(),
  run: (a) =>
    box(a).run(a.command, {
      cwd: a.cwd,
      env: a.env,
      stdin: a.stdin,
      timeout: a.timeout_seconds && a.timeout_seconds * 1000,
    }),
  stream: (a) => output(box(a).stream(a.command), a.take),
  "process.start": (a) => box(a).processes.start(a.command, { stdin_open: a.stdin_open }),
  "process.get": (a) => box(a).processes.get(a.process),
  "process.kill": (a) => box(a).processes.kill(a.process),
  "process.list": (a) => column(box(a).processes.list(paged(a)), "process_id"),
  "process.stdin": (a) => box(a).processes.stdin(a.process, a.text, { close: a.close }),
  "process.signal": (a) => box(a).processes.signal(a.process, a.signal),
  "process.stream": (a) => output(box(a).processes.stream(a.process), a.take),
  "process.logs": (a) => box(a).processes.logs(a.process),
  "file.write": (a) => box(a).files.write(a.path, Buffer.from(a.content, "base64")),
  "file.read": (a) => box(a).files.read(a.path),
  "file.upload": (a) => box(a).files.upload(a.local, a.path),
  "file.download": (a) => box(a).files.download(a.path, a.local),
  "file.list": (a) => column(box(a).files.list(a.path, paged(a)), "name"),
  "file.stat": (a) => box(a).files.stat(a.path),
  "file.mkdir": (a) => box(a).files.mkdir(a.path),
  "file.delete": (a) => box(a).files.delete(a.path, { recursive: a.recursive }),
  "file.move": (a) => box(a).files.move(a.source, a.destination),
  "repl.run": (a) =>
    a.session ? box(a).repl.sessions.run(a.session, a.code) : box(a).repl.run(a.code),
  "repl.create": (a) => box(a).repl.sessions.create({ language: a.language }),
  "repl.delete": (a) => box(a).repl.sessions.delete(a.session),
  "computer.screen": (a) => box(a).computer.screen(),
  "computer.screenshot": (a) => box(a).computer.screenshot({ scale: a.scale }),
  "computer.click": (a) => box(a).computer.mouse({ action: "click", x: a.x, y: a.y }),
  "computer.type": (a) => box(a).computer.keyboard({ action: "type", text: a.text }),
  "computer.press": (a) => box(a).computer.keyboard({ action: "key", key: a.key }),
  "checkpoint.create": (a) => box(a).checkpoint(a.name),
  "checkpoint.restore": (a) => box(a).restore(a.checkpoint),
  "checkpoint.get": (a) => client.checkpoints.get(a.checkpoint),
  "checkpoint.delete": (a) => client.checkpoints.delete(a.checkpoint),
  "checkpoint.list": (a) => column(client.checkpoints.list(paged(a)), "id"),
  "artifact.list": (a) => column(client.artifacts.list(paged(a)), "id"),
  "artifact.upload": (a) => box(a).artifacts.upload(a.path),
  "artifact.get": (a) => client.artifacts.get(a.artifact),
  "artifact.url": (a) => client.artifacts.url(a.artifact),
  "artifact.delete": (a) => client.artifacts.delete(a.artifact),
  "artifact.download": (a) => client.artifacts.download(a.artifact, a.local),
  "secret.create": (a) => client.secrets.create(a.name, a.value, { scope: a.scope }),
  "secret.update": (a) => client.secrets.update(a.name, a.value),
  "secret.list": (a) => column(client.secrets.list(paged(a)), "name"),
  "secret.delete": (a) => client.secrets.delete(a.name),
  "secret.inject": (a) => box(a).secrets.inject(a.names),
};

async function answer({ call, args }: { call: string; args: Args }) {
  const perform = CALLS[call];
  if (!perform) throw new Error(`there is no call ${call}`);
  try {
    return { value: (await perform(args)) ?? null };
  } catch (error) {
    if (!(error instanceof sdk.EmberpodError)) throw error;
    const kind = Object.entries(KINDS).find(([, type]) => error instanceof type)?.[0];
    const { status, code, message, requestId, details } = error;
    return { error: { kind, status, code, message, request_id: requestId, details } };
  }
}

const encode = (_: string, value: unknown) =>
  value instanceof Uint8Array ? Buffer.from(value).toString("base64") : value;

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(JSON.parse(line)), encode));
}
