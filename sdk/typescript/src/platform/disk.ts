import { createReadStream, statSync } from "node:fs";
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
import { dirname } from "node:path";
import { ValidationError } from "../errors.js";
import { extract, partialOf } from "./extract.js";
import { pack } from "./pack.js";
import type { Disk } from "./platform.js";

async function* readOnce(path: string): AsyncGenerator<Uint8Array> {
  yield* createReadStream(path);
}

export const disk: Disk = {
  async openFile(path) {
    await access(path, constants.R_OK);
    const status = await stat(path);
    if (status.isDirectory()) throw new ValidationError(`${path} is a directory`);
    return {
      // A pipe cannot be read again for another attempt.
      source: status.isFile() ? () => readOnce(path) : readOnce(path),
      mode: (status.mode & 0o777).toString(8).padStart(3, "0"),
    };
  },

  async saveFile(given, download) {
    const old = statSync(given, { throwIfNoEntry: false });
    // The rename would put a file in the place of a device or a pipe.
    if (old && !old.isFile()) throw new ValidationError(`${given} is not a regular file`);
    const path = old ? await realpath(given) : given;
    await mkdir(dirname(path), { recursive: true });
    const partial = partialOf(path);
    const file = await open(partial, "wx", old && 0o600);
    try {
      if (old) await file.chmod(old.mode & 0o777);
      await writeFile(file, await download());
      await rename(partial, path);
    } finally {
      await file.close();
      await rm(partial, { force: true });
    }
  },

  async pack(directory) {
    await (await opendir(directory)).close();
    const root = await realpath(directory);
    return () => pack(root);
  },

  async unpack(directory, download) {
    const archive = await download();
    try {
      await mkdir(directory, { recursive: true });
    } catch (error) {
      await archive.cancel();
      throw error;
    }
    return extract(archive, directory);
  },
};
