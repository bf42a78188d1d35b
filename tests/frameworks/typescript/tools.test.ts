import assert from "node:assert/strict";
import { after, test } from "node:test";
import { AgentRunner, FlatClient, NotFoundError, Sandbox } from "@emberpod/sdk";
import { SandboxToolkit } from "@emberpod/sdk/openai";

const box = await Sandbox.create();
after(() => box.stop());
const toolkit = new SandboxToolkit(box);
const call = (name: string, input: object) => toolkit.call(name, JSON.stringify(input));

test("a long output keeps its start, its end and whole characters", async () => {
  const text = await call("run_command", {
    command: "printf a; printf '🔥%.0s' {1..50000}; printf z; exit 2",
  });
  assert.match(text, /^a🔥+\ufffd\n\[67234 characters left out\]\n\ufffd🔥+z\n\[exit code 2\]$/u);
  assert.equal(
    await call("run_command", { command: "sleep 600", timeout: " 50 " }),
    "[exit code 124, timed_out]",
  );
});

test("a cell gives what it printed, its value or its error", async () => {
  const cell = (code: string) => call("run_code", { code, language: "js" });
  assert.equal(await cell("var x = 6"), "[no output]");
  assert.match(await cell("console.log('is'); x * 7"), /^is\n.*42/);
  assert.match(await cell("throw new RangeError('mine')"), /^Error: .*mine/s);
});

test("the parts of a long file join up", async () => {
  const whole = "aé世🔥".repeat(10_001);
  await box.files.write("long", whole);
  let joined = "";
  for (let offset: string | undefined = "0"; offset; ) {
    const parts: string[] = (await call("read_file", { path: "long", offset })).split(
      /\n\[.* is (\d+)\]$/,
    );
    joined += parts[0];
    offset = parts[1];
  }
  assert.equal(joined, whole);
  await box.files.writeMany({ empty: "", binary: Uint8Array.of(255, 0, 65) });
  assert.equal(await call("read_file", { path: "empty" }), "[the file is empty]");
  assert.match(await call("read_file", { path: "binary" }), /^Error: binary is not text/);
  assert.match(await call("read_file", { path: "long", offset: -1 }), /outside the file/);
  assert.match(await call("read_file", { path: "." }), /^Error: .*directory/);
  assert.match(
    await call("edit_file", { path: "binary", old_text: "A", new_text: "" }),
    /not UTF-8/,
  );
});

test("an edit changes only what it names", async () => {
  await box.files.write("text", "\ufeffa\r\nb\r\nb\r\n");
  const edit = (fields: object) => call("edit_file", { path: "text", ...fields });
  assert.match(await edit({ old_text: "b", new_text: "c" }), /occurs 2 times/);
  assert.match(await edit({ old_text: "z", new_text: "c" }), /is not in text/);
  assert.equal(await edit({ old_text: "a\nb", new_text: "$&\nb" }), "Made 1 replacement in text");
  await edit({ old_text: "b", new_text: "c", replace_all: "True" });
  assert.equal(await box.files.readText("text"), "\ufeff$&\r\nc\r\nc\r\n");
  await box.files.write("text", "a".repeat(1 << 20));
  const swelling = { old_text: "a", new_text: "b".repeat(1000), replace_all: true };
  assert.match(await edit(swelling), /^Error: text would have over/);
});

test("edits that a framework runs at once all hold", async () => {
  await box.files.write("shared", "a b c d");
  const paths = ["shared", "./shared", "/workspace/shared", "shared"];
  await Promise.all(
    [..."abcd"].map((old_text, index) =>
      call("edit_file", { path: paths[index], old_text, new_text: old_text.toUpperCase() }),
    ),
  );
  assert.equal(await box.files.readText("shared"), "A B C D");
});

test("a listing is bounded", async () => {
  await box.run("mkdir -p d/many && cd d/many && touch {1..501}");
  assert.equal(await call("list_files", { path: "d", depth: null }), "/workspace/d/many/");
  const lines = (await call("list_files", { path: "d", depth: 2 })).split("\n");
  assert.deepEqual(
    [lines.length, lines[1], lines[500]],
    [501, "/workspace/d/many/1 (0 bytes)", "[there are more: list a smaller part]"],
  );
});

test("bad arguments go back to the model, and the sandbox's end to the program", async () => {
  for (const input of [
    "{",
    "[]",
    "null",
    "",
    '{"path": 1}',
    '{"path": "\\ud800"}',
    '{"path": "a", "toString": 1}',
  ]) {
    assert.match(await toolkit.call("read_file", input), /^Error: bad arguments: /);
  }
  assert.match(await call("fly", {}), /no tool fly, only run_command/);
  const ended = await Sandbox.create();
  await ended.stop();
  await assert.rejects(new SandboxToolkit(ended).call("list_files", ""), NotFoundError);
});

test("AgentRunner says when Claude Code is missing, and leaves no sandbox", async () => {
  const client = new FlatClient();
  const running = new AgentRunner({ sandbox: client }).run({
    prompt: "Go",
    env: { PATH: "/nowhere" },
  });
  await assert.rejects(running, { code: "PROGRAM_MISSING" });
  assert.deepEqual(
    (await client.list()).map((each) => each.sandbox_id),
    [box.id],
  );
});
