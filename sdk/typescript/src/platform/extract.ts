// Only the parser is `tar`'s. Its extractor refuses a link to a link and names like `a:b`, and
// rewrites files in place, which fails on read-only ones and ruins them when a download is cut.
import * as fs from "node:fs";
import { dirname, join, sep } from "node:path";
import { Parser, type ReadEntry } from "tar";
import { ApiError } from "../errors.js";

const namesIn = (path: string) => path.split("/").filter((name) => name && name !== ".");
const found = (path: string) => fs.lstatSync(path, { throwIfNoEntry: false });

/** Where to make what will be renamed to `path` once it is whole. */
export const partialOf = (path: string) => join(dirname(path), `.emberpod-${crypto.randomUUID()}`);

function replace(partial: string, path: string): void {
  try {
    if (found(path)?.isDirectory()) fs.rmdirSync(path);
    fs.renameSync(partial, path);
  } finally {
    fs.rmSync(partial, { force: true });
  }
}

/** Puts members, which the sandbox chooses, under `root`. It blocks, so that no bytes pile up. */
class Tree {
  readonly skipped: string[] = [];
  readonly #root: string;
  #unfinished: { fd: number; partial: string } | undefined;

  constructor(root: string) {
    this.#root = root;
  }

  add(entry: ReadEntry): void {
    const path = this.#locate(entry.path);
    const { type, linkpath = "" } = entry;
    const mode = (entry.mode ?? 0o644) & 0o777;
    if (type === "Directory") {
      if (!found(path)?.isDirectory()) {
        fs.rmSync(path, { force: true });
        fs.mkdirSync(path, mode | 0o700);
      }
    } else if (path === this.#root) {
      throw new Error("a member has no name");
    } else if (type === "File") {
      this.#write(entry, path, mode);
    } else if (type === "SymbolicLink" && this.#staysInside(entry.path, linkpath)) {
      const partial = partialOf(path);
      fs.symlinkSync(linkpath, partial);
      replace(partial, path);
    } else if (type === "Link" && found(this.#locate(linkpath))?.isFile()) {
      // Only to a file: a symbolic link that got another name could point outside from there.
      const partial = partialOf(path);
      fs.linkSync(this.#locate(linkpath), partial);
      replace(partial, path);
    } else {
      this.skipped.push(entry.path);
    }
    entry.resume();
  }

  /** Drops a file whose end never came. */
  close(): void {
    if (!this.#unfinished) return;
    fs.closeSync(this.#unfinished.fd);
    fs.rmSync(this.#unfinished.partial, { force: true });
  }

  /** A member's local path, whose parents are then real directories. */
  #locate(member: string): string {
    const names = namesIn(member);
    if (member.startsWith("/") || names.includes("..") || (sep !== "/" && member.includes(":"))) {
      throw new Error(`${JSON.stringify(member)} leads outside`);
    }
    let parent = this.#root;
    for (const name of names.slice(0, -1)) {
      parent = join(parent, name);
      const status = found(parent);
      if (!status) fs.mkdirSync(parent);
      else if (!status.isDirectory()) {
        throw new Error(`${JSON.stringify(member)} leads through a link or a file`);
      }
    }
    return join(parent, names.at(-1) ?? "");
  }

  /** `..` may only lead, up real directories, so that it holds through the archive's other links. */
  #staysInside(member: string, target: string): boolean {
    const parents = namesIn(member).slice(0, -1);
    const names = namesIn(target);
    const climbs = names.lastIndexOf("..") + 1;
    if (target.startsWith("/") || (sep !== "/" && target.includes(":"))) return false;
    if (climbs > parents.length || names.slice(0, climbs).some((name) => name !== "..")) {
      return false;
    }
    // A link that was here before may point anywhere.
    let reached = join(this.#root, ...parents);
    for (const name of names) {
      reached = join(reached, name);
      if (!fs.existsSync(reached)) break;
      if (!join(fs.realpathSync(reached), sep).startsWith(join(this.#root, sep))) return false;
    }
    return true;
  }

  #write(entry: ReadEntry, path: string, mode: number): void {
    const partial = partialOf(path);
    const fd = fs.openSync(partial, "wx", mode);
    this.#unfinished = { fd, partial };
    entry.on("end", () => {
      if (entry.mtime) fs.futimesSync(fd, entry.mtime, entry.mtime);
      this.#unfinished = undefined;
      fs.closeSync(fd);
      replace(partial, path);
    });
    entry.on("data", (bytes) => fs.writeFileSync(fd, bytes));
  }
}

/** Gives the names of the members that were left out. */
export async function extract(
  archive: AsyncIterable<Uint8Array>,
  directory: string,
): Promise<string[]> {
  const invalid = (why: string, cause?: unknown) =>
    new ApiError(`cannot extract into ${directory}: ${why}`, { code: "INVALID_ARCHIVE", cause });
  const tree = new Tree(fs.realpathSync(directory));
  // It calls back from within `write`, which therefore throws its errors and the tree's.
  const parser = new Parser({ strict: true, onReadEntry: (entry) => tree.add(entry) });
  let hasEnded = false;
  parser.on("ignoredEntry", (entry: ReadEntry) => tree.skipped.push(entry.path));
  parser.on("eof", () => {
    hasEnded = true;
  });
  try {
    for await (const chunk of archive) {
      try {
        parser.write(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
      } catch (error) {
        const { syscall, message } = error as NodeJS.ErrnoException;
        // A full disk or the like is no fault of the archive.
        throw syscall ? error : invalid(message, error);
      }
    }
  } finally {
    tree.close();
  }
  if (!hasEnded) throw invalid("it was cut");
  return tree.skipped;
}
