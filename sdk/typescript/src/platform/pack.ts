// Only the headers are `tar`'s. Its packer never ends on a tree with many hard links.
import { createReadStream } from "node:fs";
import { lstat, readdir, readlink } from "node:fs/promises";
import { join } from "node:path";
import { Header, type HeaderData, Pax } from "tar";
import { ConflictError } from "../errors.js";

const BLOCK = 512;

function headerOf(member: HeaderData): Uint8Array {
  const block = Buffer.alloc(BLOCK);
  const needsPax = new Header(member).encode(block);
  return needsPax ? Buffer.concat([new Pax(member).encode(), block]) : block;
}

async function* contentOf(path: string, size: number): AsyncGenerator<Uint8Array> {
  if (size === 0) return;
  const file = createReadStream(path, { end: size - 1 });
  yield* file;
  if (file.bytesRead < size) {
    throw new ConflictError(`${path} shrank while it was read`, { code: "FILE_CHANGED" });
  }
  if (size % BLOCK) yield new Uint8Array(BLOCK - (size % BLOCK));
}

/** The files, directories and links under `root`, as a tar stream. */
export async function* pack(root: string): AsyncGenerator<Uint8Array> {
  const firstNames = new Map<string, string>();

  async function* membersOf(prefix: string): AsyncGenerator<Uint8Array> {
    for (const name of await readdir(join(root, prefix))) {
      const path = prefix + name;
      const local = join(root, path);
      const status = await lstat(local, { bigint: true });
      const member = { path, mode: Number(status.mode) & 0o777, mtime: status.mtime, size: 0 };
      const inode = `${status.dev}:${status.ino}`;
      const linkpath = firstNames.get(inode);
      if (status.isDirectory()) {
        yield headerOf({ ...member, type: "Directory" });
        yield* membersOf(`${path}/`);
      } else if (status.isSymbolicLink()) {
        yield headerOf({ ...member, type: "SymbolicLink", linkpath: await readlink(local) });
      } else if (linkpath) {
        yield headerOf({ ...member, type: "Link", linkpath });
      } else if (status.isFile()) {
        if (status.nlink > 1) firstNames.set(inode, path);
        const size = Number(status.size);
        yield headerOf({ ...member, type: "File", size });
        yield* contentOf(local, size);
      }
    }
  }

  yield* membersOf("");
  yield new Uint8Array(2 * BLOCK);
}
