import { ValidationError } from "../errors.js";
import type { Platform } from "./platform.js";

export const platform: Platform = {
  fetch: (url, init) => fetch(url, init),
  variable: (name) => globalThis.process?.env[name],
  findLocalStack() {
    throw new ValidationError("outside Node, the client needs a url");
  },
  async disk() {
    throw new ValidationError("local files need Node; use the methods that take and give streams");
  },
};
