import { lstatSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { ConnectionError } from "../errors.js";

interface Manifest {
  url: string;
  components: { pid: number | null }[];
}

function stateDirectory(): string {
  const { EMBERPOD_DIR, XDG_STATE_HOME } = process.env;
  if (EMBERPOD_DIR) return resolve(EMBERPOD_DIR.replace(/^~\//, () => `${homedir()}/`));
  if (process.geteuid?.() === 0) return "/var/lib/emberpod";
  return join(XDG_STATE_HOME || join(homedir(), ".local/state"), "emberpod");
}

const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));

function exists(pid: number | null): boolean {
  try {
    return pid !== null && process.kill(pid, 0);
  } catch {
    return false;
  }
}

function runningManifest(directory: string): Manifest | undefined {
  const run = join(directory, "run");
  // After a reboot anyone may have taken the link's target, and a copy has the original's link.
  if (lstatSync(run).uid !== statSync(run).uid) return undefined;
  if (realpathSync(join(run, "state")) !== realpathSync(directory)) return undefined;
  const manifest: Manifest = readJson(join(run, "manifest.json"));
  // A stack that was killed leaves its manifest, and some other server may now have its port.
  return manifest.components.some(({ pid }) => exists(pid)) ? manifest : undefined;
}

/** The stack that `emberpod up` runs, found as the `emberpod` command finds it. */
export function findLocalStack(): { url: string; key: string } {
  const directory = stateDirectory();
  try {
    const url = runningManifest(directory)?.url;
    if (url) return { url, key: readJson(join(directory, "secrets.json")).api_key };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") {
      // Without the cause, whose message may quote the file of secrets.
      throw new ConnectionError(
        `cannot read the stack in ${directory}. Set EMBERPOD_URL and EMBERPOD_API_KEY`,
      );
    }
  }
  throw new ConnectionError(
    `no stack is running in ${directory}. Run \`emberpod up\`, or set EMBERPOD_URL and EMBERPOD_API_KEY`,
  );
}
