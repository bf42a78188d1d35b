import { createReadStream } from "node:fs";
import {
  access,
  constants,
  mkdir,
  open,
  opendir,
  realpath,
  rename,
  rm,
  stat,
  writeFile,
} from "node:fs/promises";
import { dirname, join } from "node:path";
import { Pack, type ReadEntry, UnpackSync } from "tar";
import { ApiError, ValidationError } from "../errors.js";
import type { Disk } from "./platform.js";

const namesIn = (path: string) => path.split("/").filter((name) => name && name !== ".");
const plain = (path: string) => namesIn(path).join("/");

/** Whether it stays inside, also through other links: `..` may only lead, up real directories. */
function linksInside(path: string, target: string): boolean {
  const names = namesIn(target);
  const climbs = names.lastIndexOf("..") + 1;
  return (
    !target.startsWith("/") &&
    names.slice(0, climbs).every((name) => name === "..") &&
    climbs < namesIn(path).length
  );
}

function isHarmless({ type, path, linkpath = "" }: ReadEntry): boolean {
  if (type === "SymbolicLink") return linksInside(path, linkpath);
  return type === "File" || type === "Directory" || type === "Link";
}

/** The sandbox chooses the members. `tar` refuses names that leave the directory or pass a link. */
function extractor(cwd: string, skipped: string[]): UnpackSync {
  const files = new Set<string>();
  // Each file is written before more bytes are read, so nothing piles up in memory.
  return new UnpackSync({
    cwd,
    strict: true,
    preserveOwner: false,
    filter(path, member) {
      const entry = member as ReadEntry;
      // A hard link to a symbolic link would move that to where it points outside.
      const isKept =
        isHarmless(entry) && (entry.type !== "Link" || files.has(plain(entry.linkpath ?? "")));
      if (!isKept) skipped.push(path);
      if (isKept && entry.type === "File") files.add(plain(path));
      else files.delete(plain(path));
      entry.mode = (entry.mode ?? 0o644) & 0o777;
      return isKept;
    },
  });
}

export const disk: Disk = {
  async openFile(path) {
    await access(path, constants.R_OK);
    const status = await stat(path);
    if (status.isDirectory()) throw new ValidationError(`${path} is a directory`);
    return {
      read: () => createReadStream(path),
      mode: (status.mode & 0o777).toString(8).padStart(3, "0"),
    };
  },

  async saveFile(path, download) {
    await mkdir(dirname(path), { recursive: true });
    const partial = join(dirname(path), `.emberpod-${crypto.randomUUID()}`);
    const file = await open(partial, "wx");
    try {
      await writeFile(file, await download());
      await rename(partial, path);
    } finally {
      await file.close();
      await rm(partial, { force: true });
    }
  },

  async pack(directory) {
    await (await opendir(directory)).close();
    const cwd = await realpath(directory);
    return () => new Pack({ cwd, strict: true }).end(".");
  },

  async unpack(directory, download) {
    const archive = await download();
    await mkdir(directory, { recursive: true });
    const skipped: string[] = [];
    const unpack = extractor(await realpath(directory), skipped);
    let failure: NodeJS.ErrnoException | undefined;
    let hasEnded = false;
    unpack.on("error", (error) => {
      failure ??= error;
    });
    unpack.on("eof", () => {
      hasEnded = true;
    });
    for await (const chunk of archive) {
      unpack.write(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
      if (failure) break;
    }
    // A full disk or the like is no fault of the archive.
    if (failure?.errno) throw failure;
    if (failure || !hasEnded) {
      throw new ApiError(`cannot extract into ${directory}: ${failure?.message ?? "it was cut"}`, {
        code: "INVALID_ARCHIVE",
        cause: failure,
      });
    }
    return skipped;
  },
};
