import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs/promises";
import { after, test } from "node:test";
import { ConnectionError, NotFoundError, Sandbox } from "@emberpod/sdk";
import { Header, type HeaderData } from "tar";
import { scratch, serveBox } from "./helpers.js";

const box = await Sandbox.create();
after(() => box.stop());

const LISTING = "find . -mindepth 1 -printf '%p %y %m %l\\n' -type f -exec cksum {} ';' | sort";

test("a tree comes back as it went", { timeout: 120_000 }, async () => {
  await using dir = await scratch();
  const shell = (script: string, cwd: string) =>
    execFileSync("sh", ["-c", script], { cwd, encoding: "utf8" });
  shell(
    `mkdir -p in/empty in/a/b && cd in && echo 1 > .hidden && echo 2 > @at && echo 3 > "a/é ${"n".repeat(200)}"
     head -c 3000000 /dev/urandom > a/b/big && chmod 755 a/b/big && ln .hidden hard && : > nothing
     ln -s ../../.hidden a/b/up && ln -s a/b down && ln -s in ../linked
     ln -s down/up via && ln -s loop loop && echo 4 > c:d && echo 5 > '\\e' && chmod 444 c:d
     mkdir many && (cd many && seq 30 | split -l 1) && cp -al many same && cp -al many a
     deep=$(printf '${"d".repeat(60)}/%.0s' 1 2 3 4 5) && mkdir -p $deep && ln .hidden $deep && ln -s $deep far`,
    dir.at(),
  );
  await box.files.uploadDirectory(dir.at("linked"), "tree");
  for (const _ of ["new", "over the last"]) {
    assert.deepEqual(await box.files.downloadDirectory("tree", dir.at("out/new")), { skipped: [] });
    assert.equal(shell(LISTING, dir.at("out/new")), shell(LISTING, dir.at("in")));
  }
  await box.files.uploadDirectory(dir.at("in/empty"), "void");
  await box.files.downloadDirectory("void", dir.at("void"));
  assert.deepEqual(await fs.readdir(dir.at("void")), []);
});

test("a download over the last replaces each file whole, or not at all", async () => {
  await using dir = await scratch();
  await box.run("mkdir -p twice/was-dir && cd twice && echo old | tee file was-file");
  await box.files.downloadDirectory("twice", dir.at());
  await box.run("cd twice && chmod 500 file && rm -r was-* && mkdir was-file && touch was-dir");
  await box.files.downloadDirectory("twice", dir.at());
  assert.equal((await fs.stat(dir.at("file"))).mode & 0o777, 0o500);
  assert.ok((await fs.stat(dir.at("was-file"))).isDirectory());
  assert.ok((await fs.stat(dir.at("was-dir"))).isFile());

  const cut = Buffer.concat([member({ path: "file", size: 2000 }), Buffer.alloc(512, "new")]);
  await using server = await serveBox((_, response) => response.end(cut));
  const { files } = await Sandbox.get("box", server);
  await assert.rejects(files.downloadDirectory("any", dir.at()), { code: "INVALID_ARCHIVE" });
  assert.equal(await fs.readFile(dir.at("file"), "utf8"), "old\n");
  assert.deepEqual((await fs.readdir(dir.at())).sort(), ["file", "was-dir", "was-file"]);
});

test("links that could lead outside, FIFOs and set-id bits are left out", async () => {
  await using dir = await scratch();
  await box.run(`mkdir -p odd/d && cd odd && ln -s /usr/bin/python3 absolute && ln -s ../.. d/up && ln -s .. d/top
    ln -s d/top/.. chain && mkfifo fifo && echo > program && chmod 6755 program && ln -s mine/new through`);
  await fs.symlink("..", dir.at("mine"));
  const { skipped } = await box.files.downloadDirectory("odd", dir.at());
  assert.deepEqual(skipped.sort(), ["absolute", "chain", "d/up", "fifo", "through"]);
  assert.deepEqual(await fs.readdir(dir.at("d")), ["top"]);
  const { mode, uid } = await fs.stat(dir.at("program"));
  assert.deepEqual([mode & 0o7777, uid], [0o755, process.getuid?.()]);
});

function member(fields: HeaderData): Buffer {
  const block = Buffer.alloc(512);
  new Header({ type: "File", mode: 0o644, size: 0, mtime: new Date(), ...fields }).encode(block);
  return block;
}

test("no archive writes outside the directory, or passes for whole when it is cut", async () => {
  await using dir = await scratch();
  await fs.mkdir(dir.at("outside"));
  await fs.mkdir(dir.at("into"));
  await fs.symlink("../outside", dir.at("into/mine"));
  const end = Buffer.alloc(1024);
  const archives = [
    [member({ path: "../outside/file" }), end],
    [member({ path: dir.at("outside/file") }), end],
    [member({ path: "mine/file" }), end],
    [member({ path: "hard", type: "Link", linkpath: "../outside/file" }), end],
    [member({ path: "hard", type: "Link", linkpath: "mine/file" }), end],
    [member({ path: ".", type: "SymbolicLink", linkpath: "outside" }), end],
    [member({ path: "whole" })],
    [member({ path: "part", size: 2000 }), end],
    [Buffer.alloc(512, "no tar"), end],
  ];
  for (const archive of archives) {
    await using server = await serveBox((_, response) => response.end(Buffer.concat(archive)));
    const { files } = await Sandbox.get("box", server);
    await assert.rejects(files.downloadDirectory("any", dir.at("into")), {
      code: "INVALID_ARCHIVE",
    });
    assert.deepEqual(await fs.readdir(dir.at("outside")), []);
  }
});

test("a hard link cannot move a symbolic link to where it points outside", async () => {
  await using dir = await scratch();
  const archive = Buffer.concat([
    member({ path: "d/a" }),
    member({ path: "./d/a", type: "SymbolicLink", linkpath: "../x" }),
    member({ path: "moved", type: "Link", linkpath: "d/a" }),
    Buffer.alloc(1024),
  ]);
  await using server = await serveBox((_, response) => response.end(archive));
  const { files } = await Sandbox.get("box", server);
  assert.deepEqual(await files.downloadDirectory("any", dir.at()), { skipped: ["moved"] });
});

test("a large file passes in little memory", async () => {
  const [count, size] = [256, 1 << 20];
  let most = 0;
  const measure = (index: number) => {
    if (index % 64) return;
    globalThis.gc?.();
    globalThis.gc?.();
    most = Math.max(most, process.memoryUsage().arrayBuffers);
  };
  async function* pieces() {
    for (let index = 1; index <= count; index++) {
      measure(index);
      yield new Uint8Array(size);
    }
  }
  await box.files.write("large", pieces());
  let received = 0;
  for await (const piece of await box.files.readStream("large")) {
    const before = Math.floor(received / size);
    received += piece.length;
    if (Math.floor(received / size) > before) measure(before);
  }
  assert.equal(received, count * size);
  assert.ok(most < (count * size) / 4, `${most} bytes were held`);
});

test("a source that fails gives its own error, and leaves the old file", async () => {
  await box.files.write("kept", "old");
  async function* failing() {
    yield "new";
    throw new RangeError("mine");
  }
  await assert.rejects(box.files.write("kept", failing()), RangeError);
  await assert.rejects(box.files.upload("/no/such/file", "kept"), { code: "ENOENT" });
  await assert.rejects(box.files.uploadDirectory("/no/such/directory", "d"), { code: "ENOENT" });
  assert.equal(await box.files.readText("kept"), "old");
});

test("a refusal in the middle of an upload is reported as such", async () => {
  await using dir = await scratch();
  await fs.writeFile(dir.at("file"), new Uint8Array(30 << 20));
  await assert.rejects(box.files.upload(dir.at("file"), "/tmp"), { code: "IS_A_DIRECTORY" });
});

test("a download that fails leaves the local file alone", async () => {
  await using dir = await scratch();
  await fs.writeFile(dir.at("file"), "old");
  await assert.rejects(box.files.download("missing", dir.at("file")), NotFoundError);
  // It answers the Range with all of another version.
  await using server = await serveBox((_, response) => {
    response.writeHead(200, { etag: `"${crypto.randomUUID()}"`, "content-length": 10 });
    response.write("new", () => response.destroy());
  });
  const { files } = await Sandbox.get("box", server);
  await assert.rejects(files.download("file", dir.at("file")), { code: "FILE_CHANGED" });
  assert.deepEqual(await fs.readdir(dir.at()), ["file"]);
  assert.equal(await fs.readFile(dir.at("file"), "utf8"), "old");
});

test("a download keeps a local file's mode and links, and replaces nothing but a file", async () => {
  await using dir = await scratch();
  await box.files.write("secret", "new");
  await fs.writeFile(dir.at("private"), "old", { mode: 0o600 });
  await fs.symlink("private", dir.at("link"));
  await box.files.download("secret", dir.at("link"));
  assert.equal(await fs.readFile(dir.at("private"), "utf8"), "new");
  assert.equal((await fs.stat(dir.at("private"))).mode & 0o777, 0o600);
  execFileSync("mkfifo", [dir.at("pipe")]);
  await assert.rejects(box.files.download("secret", dir.at("pipe")), { name: "ValidationError" });
});

test("a refused attempt that is still being read takes no bytes from the next", async () => {
  await using dir = await scratch();
  await fs.writeFile(dir.at("file"), new Uint8Array(1 << 20));
  await using server = await serveBox(() => {});
  let refused: ReadableStream | undefined;
  const { files } = await Sandbox.get("box", {
    ...server,
    async fetch(url, init) {
      if (init.method !== "PUT") return fetch(url, init);
      if (!refused) {
        refused = init.body as ReadableStream;
        const error = { code: "RATE_LIMIT_EXCEEDED", message: "later" };
        return Response.json({ error }, { status: 429 });
      }
      await refused
        .getReader()
        .read()
        .catch(() => {});
      return Response.json({ size: (await new Response(init.body).arrayBuffer()).byteLength });
    },
  });
  assert.equal((await files.upload(dir.at("file"), "file")).size, 1 << 20);
});

test("a download resumes for as long as it makes progress, and only if it has a version", async () => {
  const text = "abcdef";
  await using server = await serveBox((request, response) => {
    const start = Number(request.headers.range?.match(/\d+/)?.[0] ?? 0);
    response.writeHead(start ? 206 : 200, {
      ...(request.url?.includes("versioned") && { etag: '"1"' }),
      "content-length": text.length - start,
      "content-range": `bytes ${start}-5/6`,
    });
    response.write(text.slice(start, start + 2), () => response.socket?.end());
  });
  const { files } = await Sandbox.get("box", { ...server, maxRetries: 1 });
  assert.equal(await files.readText("versioned"), text);
  assert.equal(await files.readText("versioned", { offset: 1 }), "bcdef");
  await assert.rejects(files.readText("versioned", { length: 0 }), { name: "ValidationError" });
  await assert.rejects(files.readText("other"), ConnectionError);
});

test("after a 429, a local file is sent again but a stream that was read is not", async () => {
  await using dir = await scratch();
  await fs.writeFile(dir.at("file"), "all of it");
  const bodies: string[] = [];
  await using server = await serveBox(async (request, response) => {
    const isRefused = bodies.push((await request.toArray()).join("")) % 2;
    response.statusCode = isRefused ? 429 : 200;
    response.end(JSON.stringify({ error: { code: "RATE_LIMIT_EXCEEDED", message: "later" } }));
  });
  const { files } = await Sandbox.get("box", server);
  await files.upload(dir.at("file"), "file");
  await assert.rejects(files.write("file", new Blob(["once"]).stream()), {
    name: "RateLimitError",
  });
  assert.deepEqual(bodies, ["all of it", "all of it", "once"]);

  bodies.length = 0;
  execFileSync("mkfifo", [dir.at("pipe")]);
  await Promise.all([
    assert.rejects(files.upload(dir.at("pipe"), "file"), { name: "RateLimitError" }),
    fs.writeFile(dir.at("pipe"), "piped"),
  ]);
  assert.deepEqual(bodies, ["piped"]);
});
