import { toBase64 } from "./bytes.js";
import type { Delivered } from "./event-stream.js";
import type * as Api from "./generated/api.js";
import type { Options } from "./transport.js";

/** A string runs in a shell. A list is an argv, which no shell reads. */
export type Command = string | string[];
export type CommandEvent = Delivered<Api.StreamEvent>;
export type RunOptions = Options<"execute", "command" | "stream" | "stdin" | "stdin_base64"> & {
  /** Without it, the input is at its end. */
  stdin?: string | Uint8Array | undefined;
};

export function executeFields(
  command: Command,
  { stdin, ...options }: RunOptions,
): Options<"execute"> {
  const input = typeof stdin === "object" ? { stdin_base64: toBase64(stdin) } : { stdin };
  return { ...options, ...input, command };
}
