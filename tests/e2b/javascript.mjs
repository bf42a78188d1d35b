// E2B's JavaScript SDKs. test_javascript.py runs this against its stack.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createRequire } from "node:module";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

const require = createRequire(`${process.env.E2B_INSTALLED}/`);
const e2b = require("e2b");
const { Sandbox } = require("@e2b/code-interpreter");
const isCurrent = process.env.E2B_SDKS === "current";
const filesOnly = isCurrent ? { mode: "filesystem" } : { keepMemory: false };
const unsupported = /Emberpod does not support/;

const made = [];
after(() => Promise.all(made.map((sandbox) => sandbox.kill())));

async function create(...options) {
  made.push(await Sandbox.create(...options));
  return made.at(-1);
}

function resolve(sandbox, port) {
  const host = sandbox.getHost(port);
  appendFileSync(process.env.HOSTS_FILE, `127.0.0.1 ${host.split(":")[0]}\n`);
  return `${new URL(process.env.E2B_API_URL).protocol}//${host}`;
}

async function eventually(check) {
  for (const deadline = Date.now() + 30_000; !(await check()); await sleep(20)) {
    assert.ok(Date.now() < deadline, `still false: ${check}`);
  }
}

async function allOf(paginator) {
  const items = [];
  while (paginator.hasNext) items.push(...(await paginator.nextItems()));
  return items;
}

const secondsLeft = async (sandbox) => ((await sandbox.getInfo()).endAt - Date.now()) / 1000;
const box = await create({ timeoutMs: 900_000, envs: { OF_SANDBOX: "outer" } });

test("a sandbox, from create to kill", async () => {
  const sandbox = await e2b.Sandbox.create({ metadata: { team: "a" }, timeoutMs: 100_000 });
  const info = await e2b.Sandbox.getInfo(sandbox.sandboxId);
  assert.deepEqual([info.state, info.templateId, info.metadata], ["running", "base", { team: "a" }]);
  assert.deepEqual([info.cpuCount, info.memoryMB], [2, 2048]);
  await sandbox.setTimeout(2_000_000);
  assert.ok((await secondsLeft(sandbox)) > 1900);
  const [sample] = await sandbox.getMetrics();
  assert.equal(sample.memTotal, 2 ** 31);
  assert.equal(await sandbox.isRunning(), true);

  const running = await sandbox.commands.run("sleep 600", { background: true });
  const ended = assert.rejects(running.wait(), e2b.TimeoutError);
  assert.deepEqual([await sandbox.kill(), await Sandbox.kill(sandbox.sandboxId)], [true, false]);
  await ended;
  assert.equal(await sandbox.isRunning(), false);
  await assert.rejects(Sandbox.connect(sandbox.sandboxId), e2b.NotFoundError);
  await assert.rejects(sandbox.files.exists("a"), e2b.TimeoutError);
  await assert.rejects(sandbox.files.read("a"), e2b.TimeoutError);
});

test("refusals", async () => {
  await assert.rejects(Sandbox.create({ apiKey: `e2b_${"0".repeat(40)}` }), e2b.AuthenticationError);
  await assert.rejects(Sandbox.create("nothing"), /nothing/);
  await assert.rejects(Sandbox.create({ volumeMounts: { "/data": "mine" } }), unsupported);
  await assert.rejects(Sandbox.create({ mcp: { duckduckgo: {} } }), unsupported);
  await assert.rejects(e2b.Template.build(e2b.Template().fromBaseImage(), "mine"), unsupported);
  await assert.rejects(e2b.Volume.create("mine"), unsupported);
  await assert.rejects(box.pause({ keepMemory: true }), unsupported);
  await assert.rejects(box.commands.run("id", { user: "root" }), unsupported);
  await assert.rejects(box.files.write("a", "a", { metadata: { a: "b" } }), unsupported);
});

test("lists, pauses, snapshots and forks", async () => {
  const metadata = { run: randomUUID(), "a b&c.d": "100% é+/%20" };
  const first = await create({ metadata });
  await first.files.write("state", "1");
  const snapshot = await first.createSnapshot({ name: metadata.run });
  assert.deepEqual(await allOf(first.listSnapshots()), [snapshot]);
  const second = await create(snapshot.snapshotId, { metadata });
  assert.equal(await second.files.read("state"), "1");
  assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId), true);
  assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId), false);

  assert.deepEqual([await first.pause(filesOnly), await first.pause(filesOnly)], [true, false]);
  const listed = async (query) =>
    (await allOf(Sandbox.list({ query: { metadata, ...query }, limit: 1 }))).map((each) => each.sandboxId);
  assert.deepEqual(await listed(), [second.sandboxId, first.sandboxId]);
  assert.deepEqual(await listed({ state: ["paused"] }), [first.sandboxId]);
  assert.deepEqual(await listed({ state: ["running", "paused"] }), await listed());
  assert.equal(await (await first.connect()).files.read("state"), "1");
  if (isCurrent) {
    made.push(...(await first.fork({ count: 2 })));
    assert.equal(await made.at(-1).files.read("state"), "1");
  }
});

test("commands", async () => {
  const { commands } = box;
  let heard = "";
  const result = await commands.run("echo é😀 $PWD $OF_SANDBOX $OWN; echo b >&2", {
    cwd: "/tmp",
    envs: { OWN: "inner" },
    onStdout: (text) => void (heard += text),
  });
  assert.deepEqual([result.stdout, result.stderr, heard], ["é😀 /tmp outer inner\n", "b\n", result.stdout]);
  await assert.rejects(commands.run("exit 3"), { name: "CommandExitError", exitCode: 3 });
  await assert.rejects(commands.run("sleep 600", { timeoutMs: 500 }), e2b.TimeoutError);

  const cat = await commands.run("cat", { background: true, stdin: true });
  await cat.disconnect();
  assert.ok((await commands.list()).some(({ pid, args }) => pid === cat.pid && args.at(-1) === "cat"));
  const again = await commands.connect(cat.pid);
  await commands.sendStdin(cat.pid, "one");
  if (isCurrent) {
    const input = commands.streamInput(cat.pid);
    await input.send(" two");
    await input.close();
  }
  await commands.closeStdin(cat.pid);
  assert.equal((await again.wait()).stdout, isCurrent ? "one two" : "one");

  const sleeper = await commands.run("sleep 600", { background: true });
  assert.deepEqual([await sleeper.kill(), await commands.kill(sleeper.pid)], [true, false]);
  await assert.rejects(sleeper.wait(), { exitCode: -1 });
  await assert.rejects(commands.connect(999999), e2b.NotFoundError);
  await box.git.init("repository", { initialBranch: "trunk" });
  assert.equal((await box.git.status("repository")).isClean, true);
});

test("a terminal", async () => {
  let shown = "";
  const first = await box.pty.create({ cols: 80, rows: 24, envs: { NAME: "tty" }, onData() {} });
  await first.disconnect();
  const terminal = await box.pty.connect(first.pid, { onData: (bytes) => void (shown += Buffer.from(bytes)) });
  await box.pty.resize(terminal.pid, { cols: 100, rows: 30 });
  await box.pty.sendInput(terminal.pid, Buffer.from("echo $NAME $(stty size); exit\n"));
  await terminal.wait();
  assert.match(shown, /tty 30 100\r\n/);
  assert.equal(await box.pty.kill(terminal.pid), false);
});

test("files", async () => {
  const { files } = box;
  for (const how of [{}, { useOctetStream: true }, { gzip: true }]) {
    const bytes = randomBytes(500_000);
    for (const data of [new Blob([bytes]), new Blob([bytes]).stream()]) {
      assert.equal((await files.write("js/data", data, how)).path, "/home/user/js/data");
      assert.ok(bytes.equals(await files.read("js/data", { format: "bytes" })));
    }
  }
  const many = ["js/a/é.txt", 'js/quo"te', "js/empty"].map((path) => ({ path, data: path.slice(8) }));
  await files.writeFiles(many);
  for (const { path, data } of many) assert.equal(await files.read(path), data);
  assert.equal(await (await files.read("js/a/é.txt", { format: "blob" })).text(), "xt");
  assert.equal(await new Response(await files.read("js/a/é.txt", { format: "stream" })).text(), "xt");

  assert.deepEqual([await files.makeDir("js/a/b"), await files.makeDir("js/a/b")], [true, false]);
  assert.equal((await files.rename("js/a", "js/tree/a")).type, "dir");
  assert.deepEqual((await files.list("js/tree", { depth: 2 })).map(({ name }) => name), ["a", "b", "é.txt"]);
  const info = await files.getInfo("js/data");
  assert.deepEqual([info.size, info.mode, info.permissions, info.owner], [500_000, 0o644, "-rw-r--r--", "user"]);
  await files.remove("js");
  assert.equal(await files.exists("js"), false);
  await assert.rejects(files.read("js"), e2b.FileNotFoundError);
  await assert.rejects(files.read("/tmp"), e2b.InvalidArgumentError);
});

test("signed URLs", async () => {
  const body = new FormData();
  body.append("file", new Blob(["signed"]), "from a+form");
  assert.equal((await fetch(await box.uploadUrl(), { method: "POST", body })).status, 200);
  const url = await box.downloadUrl("from a+form", { useSignatureExpiration: 600 });
  assert.equal(await (await fetch(url)).text(), "signed");
  assert.equal((await fetch(url.replace("form", "farm"))).status, 401);
});

test("watching", async () => {
  await box.files.makeDir("watched/sub");
  const events = [];
  const watch = await box.files.watchDir("watched", (event) => void events.push(event), { recursive: true });
  await box.files.write("watched/sub/a", "a");
  await eventually(() => events.some(({ type, name }) => type === "write" && name === "sub/a"));
  await watch.stop();

  let ending;
  await box.files.watchDir("watched", () => {}, { timeoutMs: 2000, onExit: (error) => void (ending = error) });
  await assert.rejects(box.files.watchDir("missing", () => {}), e2b.FileNotFoundError);
  await eventually(() => ending instanceof e2b.TimeoutError);
});

test("ports and the network", async () => {
  await box.files.write("site/index.html", "served");
  const server = await box.commands.run("python3 -m http.server 8000", { background: true, cwd: "site" });
  const url = resolve(box, 8000);
  await eventually(async () => (await (await fetch(url)).text()) === "served");
  await server.kill();
  await box.updateNetwork({ allowOut: ["a.test"], denyOut: [e2b.ALL_TRAFFIC] });
  assert.deepEqual((await box.getInfo()).network.allowOut, ["a.test"]);
});

test("the code interpreter", async () => {
  resolve(box, 49999);
  const context = await box.createCodeContext({ cwd: "/tmp" });
  const run = (code, options) => box.runCode(code, { context, ...options });
  await run("import os, time; x = 6");
  const lines = [];
  const execution = await run("print(os.getcwd(), os.environ['OWN']); x * 7", {
    envs: { OWN: "inner" },
    onStdout: ({ line }) => void lines.push(line),
  });
  assert.deepEqual([execution.text, execution.executionCount, lines.join("")], ["42", 2, "/tmp inner\n"]);
  assert.equal((await run("display({'text/html': '<b>'}, raw=True)")).results[0].html, "<b>");
  assert.equal((await run("1 / 0")).error.name, "ZeroDivisionError");
  await assert.rejects(run("time.sleep(600)", { timeoutMs: 500 }), e2b.TimeoutError);
  assert.equal((await run("x")).text, "6");
  assert.equal((await box.runCode("1 + 1", { language: "js" })).text, "2");

  await box.restartCodeContext(context);
  assert.equal((await run("x")).error.name, "NameError");
  assert.ok((await box.listCodeContexts()).some(({ id }) => id === context.id));
  await box.removeCodeContext(context);
  await assert.rejects(run("x"), e2b.NotFoundError);
});
