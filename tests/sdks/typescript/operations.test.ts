// Calls every method on a real stack, and then looks for operations that no request reached.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { Client, FlatClient, NotFoundError, StateSetSandbox } from "@emberpod/sdk";
import { all, eventually, first } from "./helpers.js";

const WITHOUT_A_METHOD: [RegExp, string][] = [
  [
    /^(listSandboxesAlias|readFileByPost|getScreenshot)$/,
    "another spelling of a route that has one",
  ],
  [/^sandboxAgentSession(?!Start$)/, "the routes of /agent-sessions, beneath a sandbox"],
  [/^downloadSignedArtifact$/, "for whoever is given the URL, and has no key"],
  [/^getOpenApi$/, "the SDK is built from that file"],
];

type Paths = Record<string, Record<string, { operationId?: string }>>;
const paths: Paths = JSON.parse(readFileSync(process.env.OPENAPI_FILE as string, "utf8")).paths;
const operations = Object.entries(paths)
  .sort(([a], [b]) => a.split("{").length - b.split("{").length)
  .flatMap(([path, item]) =>
    Object.entries(item).flatMap(([method, { operationId: name }]) => {
      const route = `^${method.toUpperCase()} (/api/v1)?${path.replace(/{\w+}/g, "[^/]+")}$`;
      return name ? { name, route: new RegExp(route) } : [];
    }),
  );
const unreached = new Set(operations.map(({ name }) => name));

function recording(url: string, init: RequestInit): Promise<Response> {
  const sent = `${init.method} ${new URL(url).pathname}`;
  unreached.delete(operations.find(({ route }) => route.test(sent))?.name ?? "");
  return fetch(url, init);
}

const clientWith = (apiKey?: string | null) => new Client({ apiKey, fetch: recording });
const client = clientWith();

/** Ends a stream after one message, and a resumed one after two. */
const stuttering = new Client({
  async fetch(url, init) {
    const response = await recording(url, init);
    if (!response.headers.get("content-type")?.includes("event-stream")) return response;
    const count = new Headers(init.headers).has("last-event-id") ? 2 : 1;
    const messages = (await response.text()).split(/(?<=\n\n)/);
    return new Response(messages.slice(0, count).join(""), response);
  },
});

const box = await client.sandboxes.create();
after(() => box.stop());

test("health", async () => {
  assert.equal((await client.health()).status, "healthy");
  assert.equal((await client.ready()).status, "ready");
});

test("a sandbox's life", async () => {
  await using own = await client.sandboxes.create({ metadata: { job: "life" } });
  const { expires_at } = own.info;
  await own.extend(60);
  assert.equal(Date.parse(own.info.expires_at) - Date.parse(expires_at), 60_000);
  await own.pause();
  assert.equal((await client.sandboxes.status(own.id)).status, "paused");
  await own.resume();
  assert.ok((await own.usage()).memory.limit_bytes > 0);
  let forkId: string;
  {
    await using forks = await own.fork();
    forkId = forks[0]?.id ?? "";
    assert.equal((await client.sandboxes.get(forkId)).info.status, "running");
  }
  await assert.rejects(client.sandboxes.get(forkId), NotFoundError);
  assert.equal((await first(client.sandboxes.list({ metadata: { job: "life" } }))).id, own.id);
  await assert.rejects(
    client.sandboxes.stopMatching({ job: "life", run: undefined as never }),
    /metadata.run/,
  );
  assert.deepEqual(await client.sandboxes.stopMatching({ job: "life" }), [own.id]);
  await assert.rejects(own.refresh(), NotFoundError);
  assert.equal((await client.usage.cost(own.id)).sandbox_id, own.id);
});

test("processes", async () => {
  const { processes } = box;
  const { process_id: id } = await processes.start("cat; sleep 600", { stdin_open: true });
  await processes.stdin(id, Uint8Array.of(255, 0), { close: true });
  await first(processes.stream(id));
  assert.deepEqual((await processes.logs(id)).data, Uint8Array.of(255, 0));
  assert.equal((await first(processes.list({ status: "running" }))).process_id, id);
  await processes.signal(id, "TERM");
  assert.equal((await processes.wait(id)).exit_code, 143);
  assert.equal((await box.run("od -An -tx1", { stdin: Uint8Array.of(255, 0) })).stdout, " ff 00\n");
});

test("a terminal", async () => {
  let id: string;
  {
    await using terminal = await box.terminal({ command: "read a; stty size; echo got-$a; cat" });
    id = terminal.id;
    await terminal.resize({ cols: 99, rows: 33 });
    await Promise.all([..."0123456789\r"].map((key) => terminal.write(key)));
    let screen = "";
    await first(terminal.output(), (bytes) => {
      screen += Buffer.from(bytes);
      return /got-\d+\r/.test(screen);
    });
    assert.match(screen, /33 99\r\ngot-0123456789/);
  }
  assert.equal((await box.processes.get(id)).outcome, "killed");
});

test("files", async () => {
  const { files } = box;
  await files.mkdir("f");
  await using changes = await files.watch("f");
  await files.write("f/a.txt", "\ufeffé", { mode: "600" });
  await first(changes, (change) => change.type === "create" && change.name === "a.txt");
  await files.writeMany({ "f/b.txt": "b", "f/c.bin": new Uint8Array(20_000).fill(200) });
  assert.deepEqual(await files.read("f/c.bin"), new Uint8Array(20_000).fill(200));
  await files.copy("f/a.txt", "f/d");
  await files.move("f/d", "f/e.txt");
  await files.delete("f/b.txt");
  await files.writeArchive("g", await files.readArchive("f"));
  assert.equal(await files.readText("g/e.txt"), "\ufeffé");
  assert.equal((await files.stat("g/e.txt")).mode, "0600");
  const found = await files.glob("g/*.txt", { pageSize: 1 }).toArray();
  assert.deepEqual(
    found.map(({ name }) => name),
    ["a.txt", "e.txt"],
  );
  assert.equal((await files.list("g").toArray()).length, 3);
});

test("the REPL", async () => {
  const { repl } = await stuttering.sandboxes.get(box.id);
  assert.ok((await repl.languages()).some(({ language }) => language === "javascript"));
  const events = await all(repl.stream("var x = 6", { language: "js" }));
  assert.deepEqual(
    events.map(({ type }) => type),
    ["start", "result"],
  );
  const id = (await repl.sessions.list())[0]?.id ?? "";
  const printed = await first(
    repl.sessions.stream(id, "console.log(x)"),
    (e) => e.type === "output",
  );
  assert.match(JSON.stringify(printed), /"6\\n"/);
  assert.equal((await repl.sessions.run(id, "x")).status, "ok");
  assert.equal((await repl.sessions.get(id)).language, "javascript");
  assert.equal((await repl.sessions.interrupt(id)).id, id);
  await repl.sessions.delete(id);
  await assert.rejects(repl.sessions.restart(id), { code: "REPL_SESSION_NOT_FOUND" });
  await assert.rejects(repl.sessions.create({ language: "cobol" }), /cobol/);
});

// The shared scenario uses a real desktop, which is slow to start.
test("computer use", async () => {
  const ended = await client.sandboxes.create();
  await ended.stop();
  const { computer } = ended;
  const gone = { code: "SANDBOX_NOT_FOUND" };
  await assert.rejects(computer.screen(), gone);
  await assert.rejects(computer.screenshot(), gone);
  await assert.rejects(computer.mouse({ action: "click" }), gone);
  await assert.rejects(computer.keyboard({ action: "type", text: "a" }), gone);
});

test("tunnels and egress", async () => {
  const tunnel = await box.tunnels.create(8000, { public: true });
  assert.deepEqual(await box.tunnels.list(), [tunnel]);
  await box.tunnels.delete(tunnel.id);
  assert.deepEqual(await box.tunnels.list(), []);

  await box.egress.set({ default: "deny", allow: ["example.test"] });
  assert.deepEqual((await box.egress.get()).allow, ["example.test"]);
  await client.egress.set({ default: "deny" });
  assert.equal((await client.egress.get()).configured, true);
  assert.equal((await client.egress.delete()).configured, false);
});

test("checkpoints", async () => {
  const { checkpoints } = client;
  const before = await box.checkpoint("before");
  await box.files.writeMany({ one: "1", two: "2" });
  const later = await box.checkpoint("later");
  const changes = await checkpoints.diff(before.id, later.id, { pageSize: 1 }).toArray();
  assert.deepEqual(
    changes.map(({ path }) => path),
    ["/workspace/one", "/workspace/two"],
  );
  await box.restore(before.id, { exact: true });
  await assert.rejects(box.files.stat("one"), NotFoundError);
  const clone = await checkpoints.clone(later.id, "clone");
  await checkpoints.delete(later.id);
  assert.equal((await checkpoints.get(clone.id)).checksum, later.checksum);
  assert.equal((await first(checkpoints.list())).name, "clone");
});

test("templates", async () => {
  const { templates } = client;
  await templates.create("app", { setup: "echo built | tee mark" });
  assert.deepEqual((await all(stuttering.templates.follow("app"))).at(-1), {
    type: "end",
    status: "succeeded",
  });
  assert.match((await templates.logs("app")).data, /^built$/m);
  assert.equal((await templates.wait("app")).status, "ready");
  assert.equal((await templates.update("app", { description: "new" })).description, "new");
  await templates.replace("app", { setup: "exit 7" });
  await assert.rejects(templates.wait("app"), { code: "TEMPLATE_NOT_READY", message: /7/ });
  assert.equal((await templates.rebuild("app")).latest_build?.number, 3);
  await first(templates.list({ pageSize: 2 }), ({ name }) => name === "app");
  await templates.delete("app");
});

test("artifacts", async () => {
  const { artifacts } = client;
  await box.files.write("report", "all is well");
  const kept = await box.artifacts.upload("report", { metadata: { "a.b": "c d" } });
  assert.deepEqual(await artifacts.list({ metadata: { "a.b": "c d" } }).toArray(), [
    await artifacts.get(kept.id),
  ]);
  assert.equal(await (await fetch((await artifacts.url(kept.id)).url)).text(), "all is well");
  await artifacts.delete(kept.id);

  const { id } = await box.artifacts.startUpload("parts");
  await artifacts.uploads.sendPart(id, 2, new Blob(["two"]));
  await artifacts.uploads.sendPart(id, 1, "one");
  assert.equal((await artifacts.uploads.get(id)).parts.length, 2);
  const joined = await artifacts.uploads.complete(id, { part_count: 2 });
  assert.equal(Buffer.from(await artifacts.read(joined.id)).toString(), "onetwo");
  await artifacts.uploads.abort((await box.artifacts.startUpload("dropped")).id);
});

test("secrets", async () => {
  await client.secrets.create("TOKEN", "old");
  await client.secrets.update("TOKEN", "new");
  assert.deepEqual(await box.secrets.inject("all"), ["TOKEN"]);
  assert.equal((await box.run("echo $TOKEN")).stdout, "new\n");
  assert.equal((await first(client.secrets.list())).name, "TOKEN");
  assert.equal(
    (
      await eventually(
        async () => (await client.secrets.accessLog({ reason: "inject" }).toArray())[0],
      )
    ).sandbox_id,
    box.id,
  );
  await client.secrets.delete("TOKEN");
});

test("git", async () => {
  await box.run("git init -q repo && echo 1 > repo/file");
  const author = { author_name: "Ada", author_email: "ada@example.test" };
  const { commit } = await box.git.commit("Start", { path: "repo", ...author });
  assert.equal((await box.run("git -C repo log --format='%H %s'")).stdout, `${commit} Start\n`);
  await assert.rejects(box.git.clone("not a URL"), { code: "VALIDATION_ERROR", message: /url/ });
  await assert.rejects(box.git.push({ path: "repo", remote: "nowhere" }), /nowhere/);
  await assert.rejects(
    box.git.pullRequest("Start", { path: "repo", remote: "nowhere" }),
    /nowhere/,
  );
});

test("MCP servers", async () => {
  const { mcp } = box;
  assert.ok((await client.mcp.presets()).some(({ name }) => name === "filesystem"));
  await box.files.upload(process.env.MCP_SERVER_FILE as string, "server.sh");
  await mcp.start({ name: "small", command: "echo started >&2; exec bash server.sh" });
  assert.deepEqual(await mcp.list(), [await mcp.get("small")]);
  assert.match((await mcp.logs("small")).logs, /started/);
  const [tool] = await mcp.tools("small");
  assert.equal((await mcp.call("small", String(tool?.name), { arguments: {} })).isError, false);
  assert.equal((await mcp.restart("small")).status, "running");
  await mcp.stop("small");
});

test("agent sessions", async () => {
  const sessions = client.agentSessions;
  const { id } = await sessions.create({ name: "tour", sandbox: { env: { WHO: "me" } } });
  const { current_sandbox_id: firstSandbox } = await sessions.start(id);
  await sessions.run(id, "mkdir d; echo $WHO > d/note");
  await sessions.updateContext(id, { working_dir: "/workspace/d" });
  assert.notEqual((await sessions.rotate(id)).current_sandbox_id, firstSandbox);
  assert.deepEqual((await all(stuttering.agentSessions.stream(id, "cat note")))[0], {
    type: "stdout",
    data: "me\n",
  });
  assert.equal((await first(sessions.files(id))).name, "note");

  await sessions.tools.register(id, { name: "echo", command: "cat" });
  assert.equal((await sessions.tools.list(id)).tools[0]?.name, "echo");
  assert.match(
    String((await sessions.tools.call(id, "echo", { arguments: { a: 1 } })).content[0]?.text),
    /"a":1/,
  );
  await sessions.tools.remove(id, "echo");
  assert.equal((await sessions.pause(id)).status, "paused");
  assert.equal((await sessions.resume(id)).status, "running");
  assert.equal((await sessions.reattach(id)).session.id, (await sessions.get(id)).id);
  assert.equal((await sessions.stop(id)).status, "completed");

  const { admin } = sessions;
  assert.deepEqual(
    await sessions.events(id, { pageSize: 5 }).toArray(),
    await admin.events(id).toArray(),
  );
  assert.equal((await first(sessions.list({ search: "tour" }))).id, (await first(admin.list())).id);
  assert.equal((await admin.get(id)).session.name, "tour");
  assert.equal((await admin.summary()).by_status.completed, 1);
  await sessions.delete(id);
  assert.equal((await sessions.cancel((await box.startAgentSession()).id)).status, "cancelled");
  assert.equal((await admin.cancel((await sessions.create()).id)).status, "cancelled");
});

test("events", async () => {
  const filter = { sandbox_id: box.id, types: ["command.failed", "artifact.*"] };
  const events = await client.events.stream(filter);
  await box.run("exit 41");
  await first(events, ({ data }) => data.exit_code === 41);
  await box.run("exit 42");
  const resumed = await client.events.stream({ ...filter, last_event_id: events.lastEventId });
  assert.equal((await first(resumed)).data.exit_code, 42);
});

test("webhooks", async () => {
  const { webhooks } = client;
  const url = process.env.RECEIVER_URL as string;
  const { id } = await webhooks.create(url, { events: "sandbox.error", retry_count: 0 });
  await webhooks.update(id, { timeout_ms: 5000 });
  assert.equal((await webhooks.get(id)).timeout_ms, (await first(webhooks.list())).timeout_ms);
  const sent = [(await webhooks.test(id)).delivery.id, (await webhooks.test(id)).delivery.id];
  const listed = await webhooks.deliveries.list(id, { pageSize: 1 }).toArray();
  assert.deepEqual(listed.map((delivery) => delivery.id).reverse(), sent);
  assert.equal((await webhooks.deliveries.get(id, sent[0] ?? "")).status, "success");
  await assert.rejects(webhooks.deliveries.retry(id, "none"), { code: "DELIVERY_NOT_FOUND" });
  await webhooks.delete(id);
});

test("usage, and billing on a stack without Stripe", async () => {
  assert.ok((await client.usage.current()).cost_micros >= 0);
  assert.equal((await client.usage.history({ granularity: "monthly" })).granularity, "monthly");
  assert.equal((await client.usage.prices()).currency, "usd");
  const page = "https://example.test/";
  const disabled = { code: "FEATURE_DISABLED" };
  await assert.rejects(client.billing.subscription(), disabled);
  await assert.rejects(
    client.billing.upgrade({ plan: "pro", success_url: page, cancel_url: page }),
    disabled,
  );
  await assert.rejects(client.billing.portal({ return_url: page }), disabled);
  await assert.rejects(client.billing.invoices().toArray(), disabled);
});

test("logins, users and roles", async () => {
  const anonymous = clientWith(null);
  const email = (name: string) => `${name}-${crypto.randomUUID()}@example.test`;
  const login = { email: email("ada"), password: "a long enough password" };
  await anonymous.auth.signUp({ ...login, organization_name: "Engines" });
  const ada = clientWith((await anonymous.auth.logIn(login)).token);
  assert.equal((await ada.auth.me()).user.email, login.email);
  const changed = await ada.auth.setPassword({
    current_password: login.password,
    password: "another long password",
  });
  await clientWith(changed.token).auth.logOut();
  await assert.rejects(clientWith(changed.token).auth.me(), { status: 401 });
  const account = await anonymous.auth.register({ email: email("eve"), organization_name: "Keys" });
  assert.ok((await clientWith(account.api_key.key).auth.ticket()).ticket);

  await client.invitations.revoke((await client.invitations.create(email("none"))).invitation.id);
  const { token, invitation } = await client.invitations.create(email("bob"));
  assert.deepEqual(await client.invitations.list().toArray(), [invitation]);
  const { user } = await anonymous.invitations.accept(token, { password: login.password });
  await box.roles.grant(user.id, "viewer");
  assert.equal(
    (await box.roles.list()).roles.find((each) => each.user_id === user.id)?.role,
    "viewer",
  );
  await box.roles.revoke(user.id);
  assert.equal((await box.roles.setPrivate(false)).private, false);
  assert.equal((await client.users.update(user.id, { role: "admin" })).role, "admin");
  await first(client.users.list({ pageSize: 1 }), ({ id }) => id === user.id);
  await client.users.remove(user.id);

  const { key, api_key } = await client.apiKeys.create("reader", { scopes: ["sandbox:read"] });
  await assert.rejects(clientWith(key).sandboxes.create(), { name: "PermissionError" });
  await first(client.apiKeys.list(), ({ name }) => name === "reader");
  await client.apiKeys.revoke(api_key.id);
});

test("rules and the audit log", async () => {
  const { rules, audit } = client;
  const { id } = await rules.create({
    name: "no",
    target: "command",
    pattern: "forbidden",
    action: "block",
  });
  assert.equal((await rules.test({ text: "echo forbidden" })).blocked, true);
  await rules.update(id, { action: "off" });
  assert.deepEqual(await first(rules.list(), (rule) => rule.id === id), await rules.get(id));
  await rules.delete(id);
  const created = () => audit.list({ action: "checkpoint.create", pageSize: 1 }).toArray();
  await eventually(async () => (await created()).length === 2);
  assert.ok((await audit.summary(box.id)).commands_executed > 0);
});

test("a create that is aborted leaves the queue", async () => {
  const full = clientWith(process.env.KEY_FOR_ONE_SANDBOX);
  await using _only = await full.sandboxes.create();
  const impatience = new AbortController();
  const waiting = full.sandboxes.create({ queue: true, signal: impatience.signal });
  const { request_id } = await eventually(
    async () => !unreached.has("getRequest") && first(full.queue.list()),
  );
  impatience.abort();
  await assert.rejects(waiting, { name: "AbortError" });
  await assert.rejects(full.queue.wait(request_id), {
    name: "ConflictError",
    code: "REQUEST_CANCELLED",
  });
});

test("the flat client", async () => {
  assert.equal(StateSetSandbox, FlatClient);
  const flat = new FlatClient({
    baseUrl: client.url,
    authToken: process.env.EMBERPOD_API_KEY,
    orgId: "any",
    timeout: 120_000,
    fetch: recording,
  });
  const { sandbox_id: id } = await flat.create({
    cpus: "1",
    memory: "512Mi",
    timeout_seconds: 300,
  });
  await flat.writeFile(id, "/workspace/hello.sh", "echo é");
  assert.equal(await flat.readFile(id, "hello.sh"), "echo é");
  assert.equal((await flat.execute(id, { command: "sh hello.sh" })).stdout, "é\n");
  assert.deepEqual(await first(flat.executeStream(id, { command: "sh hello.sh" })), {
    type: "stdout",
    data: "é\n",
  });
  assert.equal((await flat.extend(id, 60)).expires_at, (await flat.get(id)).expires_at);
  assert.equal((await flat.status(id)).status, "running");
  assert.ok((await flat.list()).some((each) => each.sandbox_id === id));
  await assert.rejects(new FlatClient({ timeout: 50 }).execute(id, { command: "sleep 600" }), {
    name: "TimeoutError",
  });
  assert.equal((await flat.delete(id)).success, true);
  await assert.rejects(flat.stop(id), NotFoundError);
});

test("every operation has a method, or a reason for having none", () => {
  const excused = operations
    .map(({ name }) => name)
    .filter((name) => WITHOUT_A_METHOD.some(([names]) => names.test(name)));
  assert.deepEqual([...unreached], excused);
});
