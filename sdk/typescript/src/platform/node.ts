import { findLocalStack } from "./local-stack.js";
import type { Platform } from "./platform.js";

interface Dispatcher {
  dispatch(options: object, handler: unknown): boolean;
}

/** Where the undici inside Node keeps its dispatcher. The number changed with undici 8. */
const GLOBAL_DISPATCHER = Symbol.for(
  `undici.globalDispatcher.${Number.parseInt(process.versions.undici ?? "", 10) >= 8 ? 2 : 1}`,
);

/**
 * Node's fetch waits 300 s for headers or for the next bytes, and a command may take a day.
 * Going through the process's own dispatcher keeps its proxy and its certificates.
 */
const patient: Dispatcher = {
  dispatch: (options, handler) =>
    (Reflect.get(globalThis, GLOBAL_DISPATCHER) as Dispatcher).dispatch(
      { ...options, headersTimeout: 0, bodyTimeout: 0 },
      handler,
    ),
};

export const platform: Platform = {
  fetch: (url, init) => fetch(url, { ...init, dispatcher: patient as never }),
  variable: (name) => process.env[name],
  findLocalStack,
  disk: async () => (await import("./disk.js")).disk,
};
